//! Refuses the writes that would let in what the store refuses today, for callers that must keep its constraints.

use foldhash::HashSet;
use whilom_core::{Error, ErrorCode, Message, Name, Result, hinted};
use whilom_lang::{Alteration, Column, Constraint, Relation, RuleSet, Script, Write};
use whilom_store::View;

use super::Writing;

impl Writing<'_> {
    /// Holds a script against the state before the transaction, if the options ask for that.
    pub(super) fn refuse_weakening(&self, script: &Script) -> Result<()> {
        if !self.call.options.keep_constraints {
            return Ok(());
        }
        if self.call.options.allow_existing {
            return Err(refusal(
                hinted("", "<allow_existing> stores a constraint that the data breaks"),
                "mend the data first",
            ));
        }
        let mut changes_programs = false;
        for write in &script.writes {
            match write {
                Write::Declare(relation, place) => {
                    self.keep_columns(relation).map_err(|error| error.at(place))?;
                    // New names for the columns may point a rule that names one at another.
                    changes_programs |= !script.stored.has_programs_of(&self.rules_before);
                }
                Write::Alter(name, change, place) => {
                    self.keep_relation(name, change).map_err(|error| error.at(place))?
                }
                Write::Define(_) | Write::Drop(..) => changes_programs = true,
                _ => {}
            }
        }
        if changes_programs { keep_constraints(&self.rules_before, &script.stored) } else { Ok(()) }
    }

    /// A key, and the columns of a relation that a key or a constraint rests on.
    fn keep_columns(&self, new: &Relation) -> Result<()> {
        let Some(old) = self.writer.before().relation(&new.name)? else { return Ok(()) };
        let mut key = new.key.clone();
        key.sort_unstable();
        if old.key.as_ref().is_some_and(|old_key| *old_key != key || old.arity() != new.columns.len()) {
            return Err(refusal(format!("this drops or alters the key of `{}`", new.name), "declare it as it was"));
        }
        let is_altered = |(at, column): (usize, &whilom_store::Column)| {
            let is_looser = |own: &Column| own.kind != column.kind || (own.nullable && !column.nullable);
            let is_retyped = old.declared && column.kind.is_some() && new.columns.get(at).is_none_or(is_looser);
            // Imports find columns by name.
            let moves = |(other, own): (usize, &Column)| other != at && own.name.is_some() && own.name == column.name;
            is_retyped || new.columns.iter().enumerate().any(moves)
        };
        if old.columns.iter().enumerate().any(is_altered)
            && (old.key.is_some() || supports(&self.rules_before).any(|(_, name)| name == new.name))
        {
            let cause =
                format!("this retypes or reorders the columns of `{}`, on which a key or a constraint rests", new.name);
            return Err(refusal(cause, "keep their types and their order"));
        }
        Ok(())
    }

    /// The name and the columns of a relation that a key or a constraint rests on. A column may be added.
    fn keep_relation(&self, name: &Name, change: &Alteration) -> Result<()> {
        let what = match change {
            Alteration::AddColumn(..) => return Ok(()),
            Alteration::DropColumn(_) => "drops a column of",
            Alteration::Rename(_) => "renames",
            Alteration::Drop => "drops",
        };
        let is_keyed = self.writer.before().relation(name)?.is_some_and(|old| old.key.is_some());
        let reads = |constraint: &Constraint| {
            let mut is_read = false;
            self.rules_before.reach([], [&constraint.rule], |_, read| {
                is_read |= read.atom.relation == *name;
                read.follows_rules()
            });
            is_read
        };
        if is_keyed || self.rules_before.constraints().any(|constraint| reads(constraint)) {
            let cause = format!("this {what} `{name}`, on which a key or a constraint rests");
            return Err(refusal(cause, "leave it as it is, and `retract` what no longer holds"));
        }
        Ok(())
    }

    /// A first statement in a relation that only rules had filled is one more rule for it.
    pub(super) fn refuse_forged_conclusions(&self, after: &View) -> Result<()> {
        if !self.call.options.keep_constraints {
            return Ok(());
        }
        for (constraint, name) in supports(&self.rules_before).filter(|(_, name)| self.rules_before.defines(name)) {
            let statements = |view: &View| Ok::<_, Error>(view.relation(&name)?.map_or(0, |found| found.statements));
            if statements(self.writer.before())? == 0 && statements(after)? > 0 {
                let cause = format!("only rules conclude `{name}`, which the constraint `{}` reads", constraint.name);
                return Err(refusal(cause, "assert the facts that it follows from"));
            }
        }
        Ok(())
    }
}

fn keep_constraints(before: &RuleSet, after: &RuleSet) -> Result<()> {
    let kept: HashSet<_> = after.constraints().collect();
    for constraint in before.constraints() {
        let name = &constraint.name;
        if !kept.contains(constraint) {
            let fix = "a version replaces the whole program, so repeat the constraint as it was";
            return Err(refusal(format!("this drops or alters the constraint `{name}`"), fix));
        }
    }
    let differs =
        |relation: &str| HashSet::from_iter(before.rules(relation)) != HashSet::from_iter(after.rules(relation));
    match supports(before).find(|(_, relation)| differs(relation)) {
        None => Ok(()),
        Some((Constraint { name, .. }, relation)) => {
            let cause =
                format!("this changes the rules or program facts of `{relation}`, which the constraint `{name}` reads");
            Err(refusal(cause, "leave them as they were, and give new rules a head of their own"))
        }
    }
}

/// Each relation that a constraint reads through any chain of rules, with the first constraint that does.
fn supports(rules: &RuleSet) -> impl Iterator<Item = (&Constraint, Name)> {
    let mut seen = HashSet::default();
    rules.constraints().flat_map(move |constraint| {
        let reached = rules
            .reach([], [&constraint.rule], |_, read| read.follows_rules() && seen.insert(read.atom.relation.clone()));
        reached.into_iter().map(move |name| (&**constraint, name))
    })
}

fn refusal(cause: impl Into<Message>, fix: &str) -> Error {
    let message = cause.into().hint(", and only an administrator (<admin>) may weaken a constraint: ").and(fix);
    Error::new(ErrorCode::Constraint, message)
}

#[cfg(test)]
mod tests {
    use crate::{Database, ErrorCode, Options, Transaction};

    const STORE: &str = "
        relation pay(person, amount) key(person). edge(1, 2). old(1). spare(1). relation frozen(who, is: bool).
        relation badge(who, n) key(who).
        program base { link(X, Y) :- edge(X, Y), % X != Y,\n X > 0. cap(9). }
        program paths { path(X, Y) :- link(X, Y). }
        program guard {
          constraint no_loop :- path(X, X), not old(X).
          constraint small warn :- pay(_, A), cap(C), A > C.
          constraint thawed :- frozen(_, true).
          constraint stated :- spare(2) as _.
        }";

    fn guarded(script: &str, options: Options) -> crate::Result<u64> {
        let db = Database::memory();
        db.execute(STORE).unwrap();
        let outcome = db.execute_with(script, &options.keep_constraints().allow_drop());
        assert_eq!(db.schema(&Options::new()).unwrap().tx, if outcome.is_ok() { 2 } else { 1 });
        outcome.map(|outcome| outcome.tx().unwrap())
    }

    #[test]
    fn every_way_to_weaken_a_constraint_is_refused() {
        for (script, cause) in [
            ("drop program guard.", "the constraint `no_loop`"),
            ("program guard { constraint no_loop warn :- path(X, X), not old(X). }", "the constraint `no_loop`"),
            ("relation pay(person, amount).", "key of `pay`"),
            ("relation pay(person, amount) key(person, amount).", "key of `pay`"),
            ("relation pay(person, amount). relation pay(person, amount) key(person).", "key of `pay`"),
            ("program more { relation pay(person, amount) key(amount). }", "key of `pay`"),
            ("program paths { path(X, Y) :- link(X, Y), X != Y. }", "of `path`"),
            ("relation path(a, b). drop program paths.", "of `path`"),
            ("program base { link(X, Y) :- edge(X, Y), %\n X != Y,\n X > 0. cap(9). }", "of `link`"),
            ("program base { link(X, Y) :- edge(X, Y), X > 0. cap(99). }", "of `cap`"),
            ("program more { old(X) :- edge(X, _). }", "of `old`"),
            ("program more { other(2), old(2). }", "of `old`"),
            ("relation pay(amount, person) key(amount).", "columns of `pay`"),
            ("relation frozen(who, is).", "columns of `frozen`"),
            ("relation frozen(who, is: bool?).", "columns of `frozen`"),
            ("drop relation badge.", "drops `badge`"),
            ("alter relation pay rename to wage. relation pay(person, amount) key(person).", "renames `pay`"),
            ("alter relation pay drop amount. alter relation pay add amount = 0.", "a column of `pay`"),
            ("alter relation frozen drop is. alter relation frozen add is = false.", "a column of `frozen`"),
            ("drop relation edge. edge(a, b).", "drops `edge`"),
            ("alter relation spare rename to kept. spare(3).", "renames `spare`"),
            ("path(7, 8).", "only rules conclude `path`"),
            ("assert cap(X) :- between(1, 3, X).", "only rules conclude `cap`"),
        ] {
            let error = guarded(script, Options::new()).unwrap_err();
            assert!(error.code == ErrorCode::Constraint && error.message.contains(cause), "{script}: {error:?}");
        }
        let error = guarded("program more { constraint none :- edge(_, _). }", Options::new().allow_existing());
        assert!(error.unwrap_err().message.contains("only an administrator (a call without `keep_constraints`)"));
    }

    #[test]
    fn what_weakens_nothing_is_allowed() {
        for script in [
            "old(5). retract edge(1, 2).",
            "alter relation badge add since: time?.",
            "merge 2 into 3. replace #2 with old(4).",
            "free(1). alter relation free add note. alter relation free rename to loose. drop relation loose.",
            "relation pay(who, euros: number) key(who). relation old(n) key(n).",
            "program more { far(Y) :- path(1, Y). constraint near :- far(9). spare(X) :- old(X). }",
            "program base { cap( 9 ). link(X,Y) :- edge(X,Y), X>0. extra(1). }",
            "drop program paths. program routes { path(X, Y) :- link(X, Y). }",
        ] {
            assert_eq!(guarded(script, Options::new()).map_err(|error| error.message.clone()), Ok(2), "{script}");
        }
    }

    #[test]
    fn typed_writes_and_definitions_are_held_to_it_too() {
        let (db, options, mut writes) = (Database::memory(), Options::new().keep_constraints(), Transaction::new());
        db.execute(STORE).unwrap();
        writes.drop_program("guard");
        assert_eq!(db.commit_with(&writes, &options).unwrap_err().code, ErrorCode::Constraint);
        assert_eq!(db.define_with("guard", "", &options).unwrap_err().code, ErrorCode::Constraint);
        assert!(db.commit(&writes).is_ok());
    }
}
