//! Recursion through `sum` and `count`: the rules that say which groups depend on which, before any total is known.

use whilom_core::Result;

use super::recursion::{Recursion, refusal};
use super::variables_of;
use crate::checked::{Atom, AtomTime, Body, Expr, Formula, Head, HeadTime, Literal, Rule};

impl Recursion<'_> {
    /// A recursive rule without the values that it reads, and without each literal that uses one. Its head has only
    /// keys. It holds of at least the groups that the rule adds to. The recursion must have totals.
    ///
    /// That of `need(S, sum(N * E)) :- need(P, N), uses(P, S, E), N > 0.` is `need(S) :- need(P, _), uses(P, S, E).`
    pub fn skeleton(&self, rule: &Rule, head: &Head) -> Rule {
        let (body, bound) =
            self.without_values(rule, head).unwrap_or_else(|_| unreachable!("a recursion is checked as it is made"));
        let has_time = head.time.expressions().flat_map(variables_of).all(|var| bound[var]);
        let arguments = self.keys(&head.relation).iter().map(|&column| head.arguments[column].clone()).collect();
        let time = if has_time { head.time.clone() } else { HeadTime::Same };
        Rule { heads: vec![Head { relation: head.relation.clone(), arguments, time }], body, ..rule.clone() }
    }

    /// Takes from the keys of each plain relation the columns that totals flow into.
    pub(super) fn find_keys(&mut self, clauses: &[(&Rule, &Head)]) -> Result<()> {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &(rule, head) in clauses {
                let (_, bound) = self.without_values(rule, head)?;
                let is_known = |column: &usize| {
                    head.arguments.get(*column).is_none_or(|own| variables_of(own).iter().all(|&var| bound[var]))
                };
                let Some(relation) = self.relations.get_mut(&*head.relation) else { continue };
                if relation.keys.iter().all(is_known) {
                    continue;
                } else if rule.aggregating_head().is_some() {
                    let cause = "the group that this rule adds to depends on a total that is not yet known";
                    return Err(refusal(&head.relation, &rule.place, cause, "use the total only inside the aggregate"));
                }
                relation.keys.retain(is_known);
                has_changed = true;
            }
        }
        Ok(())
    }

    /// The literals that can run with no total, and for each variable whether they bind it.
    fn without_values(&self, rule: &Rule, head: &Head) -> Result<(Body, Vec<bool>)> {
        let (mut is_value, mut pending) = (vec![false; rule.variables.len()], rule.body.clone());
        for (written, literal) in rule.body.iter().zip(&mut pending).filter(|(own, _)| self.is_read_by(own)) {
            let plain = self.atom(written).filter(|(atom, _)| atom.time == AtomTime::Same);
            let Some((atom, relation)) = plain.filter(|_| !matches!(head.time, HeadTime::Throughout(..))) else {
                let cause =
                    "a recursive total is worked out for each instant alone, from atoms that stand by themselves";
                let fix = "leave out the time operator, or give each side of the `;` a rule of its own";
                return Err(refusal(&head.relation, &written.place, cause, fix));
            };
            let mut keys = Atom { copy: None, ..atom.clone() };
            for (_, argument) in keys.arguments.iter_mut().enumerate().filter(|(at, _)| !relation.keys.contains(at)) {
                let pattern = argument.take().filter(Expr::is_pattern);
                pattern.iter().flat_map(variables_of).for_each(|var| is_value[var] = true);
            }
            let shares = Literal::new(Formula::Atom(keys.clone()), &written.place).shares;
            keys.joined.retain(|var| shares.contains(var));
            literal.needs.retain(|var| shares.contains(var));
            (literal.formula, literal.shares) = (Formula::Atom(keys), shares);
        }
        let (mut body, mut bound) = (Vec::new(), vec![false; rule.variables.len()]);
        while let Some(at) = pending.iter().position(|literal| {
            literal.needs.iter().all(|&var| bound[var]) && !literal.shares.iter().any(|&var| is_value[var])
        }) {
            body.push_mut(pending.remove(at)).shares.iter().for_each(|&var| bound[var] = true);
        }
        if let Some(literal) = pending.iter().find(|literal| self.is_read_by(literal)) {
            let cause = "the group that this reads depends on a total that is not yet known";
            return Err(refusal(&head.relation, &literal.place, cause, "find its keys without that total"));
        }
        Ok((body, bound))
    }
}
