#!/bin/sh
# A tour of a store: facts, a rule, a refused commit, and an answer as of the past.
# It builds the command with cargo, unless WHILOM names one, and removes its store at the end.
set -eu

if [ -z "${WHILOM:-}" ]; then
  cd "$(dirname "$0")/.."
  cargo build --locked --bin whilom
  WHILOM=${CARGO_TARGET_DIR:-target}/debug/whilom
fi
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

# step TITLE VERB ARGUMENT… shows a command, and runs it on the tour's store.
step() {
  printf '\n# %s\n$ whilom %s hr.whilom' "$1" "$2"
  verb=$2
  shift 2
  for argument; do
    case $argument in *" "*) printf " '%s'" "$argument" ;; *) printf ' %s' "$argument" ;; esac
  done
  echo
  "$WHILOM" "$verb" "$folder/hr.whilom" "$@" 2>&1
}

step 'Facts say when they hold.' \
  exec -e 'job(alice, acme) from 2020-01-01. job(bob, acme) from 2021-03-01.'

step 'A program stores a rule and a constraint.' \
  define org -e '
    colleague(A, B) :- job(A, C), job(B, C), A != B.
    constraint one_job: job(P, A), job(P, B) => A = B.'

# A refusal has the exit status 3.
step 'Alice would have two jobs at once, so this commit is refused.' \
  exec -e 'job(alice, globex) from 2022-06-01.' && exit 1 || [ $? = 3 ]

step 'It goes through once her old job ends.' \
  exec -e 'retract job(alice, acme) from 2022-06-01. job(alice, globex) from 2022-06-01.'

step 'What the store believes now:' \
  query 'colleague(alice, Who)' --ever

step 'What it believed before it learnt that she had left:' \
  query 'colleague(alice, Who)' --ever --as-of 2
