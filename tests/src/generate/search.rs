//! Texts to search, indexes that come and go, and goals that search.

use super::Generator;
use crate::oracle::search::QUERIES;

/// The bodies of goals. `{q}` and `{r}` are queries, `{t}` is an instant and `{n}` a transaction.
const GOALS: [&str; 20] = [
    "search({q}, S, X)",
    "search({q}, S, X) as of {n}",
    "search({q}, S, X) at time({t})",
    "search({q}, S, X) from F to T",
    "ever search({q}, S, X), sys_statement(S, R, _)",
    "search({q}, S, X), note(N, _) as S",
    "note(N, _) as S, search({q}, S, X), not search({r}, S, _)",
    "e0(A, _) as S, search({q}, S, _X)",
    "search(Q, S, X), member(Q, [{q}, {r}, 1, null])",
    "search({q}, S, X), search({r}, S, Y), X >= Y",
    "search({q}, S, X), search({q}, S, Y) as of {n}",
    "search({q}, S, X) ; search({r}, S, X)",
    "search({q}, S, _), not search({q}, S, _) as of {n}",
    "asked(Q), N = count : { search(Q, _, _) }",
    "asked(Q), not search(Q, _, _)",
    "asked(Q), past[0ms, 3ms] search(Q, S, _)",
    "X = max Y : { search({q}, _, Y) }, search({q}, S, X)",
    "search(concat({q}, \"\"), S, X), note(N, _) as S, Y = X / N",
    "hit(Q, S, X)",
    "linked(Q) as of {n}",
];

/// Local rules for those goals. In `linked`, each query leads to the next within a recursion.
const RULES: &str = "asked(Q) :- member(Q, [{q}, \"nothing\"]). asked(Q) from time({t}) :- Q = {r}.
    hit(Q, S, X) :- asked(Q), search(Q, S, X).
    linked(Q) :- Q = {q}. linked(R) :- linked(Q), search(Q, S, _), asked(R), search(R, S, _).";

impl Generator {
    fn filled(&mut self, text: &str) -> String {
        let [q, r] = [(); 2].map(|()| format!("\"{}\"", self.pick(&QUERIES[..QUERIES.len() - 1])));
        let (instant, tx) = (self.instant().to_string(), self.random.u8(1..5).to_string());
        text.replace("{q}", &q).replace("{r}", &r).replace("{t}", &instant).replace("{n}", &tx)
    }

    /// A statement with a few words.
    pub(super) fn note(&mut self) -> String {
        let words = Vec::from_iter((0..self.random.usize(..6)).map(|_| self.pick(&["a", "b", "B", "c", "c,", "d"])));
        format!("note({}, \"{}\"){}.", self.random.u8(..4), words.join(" "), self.validity())
    }

    /// Writes that change what a search finds, or how it finds that.
    pub(super) fn writes_to_search(&mut self) -> String {
        let other = match self.random.u8(..10) {
            0..3 => format!("retract note({}, _){}.", self.random.u8(..4), self.validity()),
            3..7 => format!(
                "program index {{ {} }}",
                self.pick(&["searchable _.", "searchable _.", "searchable note.", ""])
            ),
            _ => self.note(),
        };
        format!("{} {other}", self.note())
    }

    /// Local rules, and some goals that may read them.
    pub(super) fn searches(&mut self, first: usize) -> (String, Vec<String>) {
        let goals = (first..first + 5).map(|at| self.filled(GOALS[at % GOALS.len()])).collect();
        (self.filled(RULES), goals)
    }
}
