//! Finds the next row by a `min`, where a rule says only that no row lies between.
//!
//! `r(T), r(U), T < U, not (r(M), T < M, M < U)` would try every pair. But `U` is itself one of the `M` that pass
//! `r(M), T < M`, and none of those is less, so it is the least. In place of the negation, the rule gets
//! `U = min M : { r(M), T < M }`. It also gets the like `max` for `T`, so that a join may start from either end.

use whilom_core::Comparison;
use whilom_lang::checked::Aggregation;

use super::{Rewrite, conditions, connects, free_join, has_variable};
use crate::relation::{Definition, Relation};
use crate::rule::{Atom, Condition, Expr, Literal, RelationId, RelationRef, Role, Rule, Term, Timing, Var, terms_of};

/// A variable of a rule that can only be the least or the greatest of some values.
struct Extreme {
    function: Aggregation,
    var: Var,
    /// What those values satisfy, with `var` standing for each: as the negation says it, and as the rule does.
    bodies: [Vec<Literal>; 2],
}

impl Rewrite {
    pub(super) fn add_nearest(&mut self, id: RelationId) {
        let is_wanted = |rule: &Rule| {
            let subtracts = conditions(rule).any(|own| matches!(own, Condition::Subtract(_)));
            subtracts && rule.role == Role::Conclude && conditions(rule).any(|own| ordered(own).is_some())
        };
        let rules = self.map_rules(id, is_wanted, |rewrite, original| {
            let (mut rule, mut found) = (original.clone(), Vec::new());
            rule.body.retain(|literal| {
                let (before, negated) = (found.len(), negated(&rewrite.plan.relations, original, &literal.condition));
                found.extend(negated.into_iter().flat_map(|negated| extremes(original, &negated)));
                found.len() == before
            });
            if found.is_empty() {
                return None;
            }
            found.into_iter().for_each(|extreme| rewrite.require_extreme(&mut rule, extreme));
            Some(vec![rule])
        });
        self.define(id, rules);
    }

    fn require_extreme(&mut self, rule: &mut Rule, Extreme { function, var, bodies }: Extreme) {
        let (body, place) = (&bodies[0], bodies[0][0].place.clone());
        let is_key = |&key: &Var| key != var && body.iter().any(|own| own.condition.vars().contains(&key));
        let keys = Vec::from_iter((0..rule.variables).filter(is_key));
        let is_bound =
            |key: Var| body.iter().filter_map(|own| free_join(&own.condition)).any(|own| has_variable(own, key));
        let needs = (0..keys.len()).filter(|&column| !is_bound(keys[column])).collect();
        // The two rules have the same tuples. One notes a failed comparison at its site inside the negation, and the
        // other at its site outside, as either may be the one at which it is an error.
        let head = terms_of(&[&keys[..], &[var]].concat());
        let rules = bodies.map(|body| Rule { head: head.clone(), body, ..Rule::empty(rule.variables, &rule.place) });
        let input = self.add_alone(Relation::of_rules(head.len(), rules.into()).auxiliary(needs));
        let (items, site, is_grouping) = (None, None, false);
        let (own, rule_place) = (place.clone(), rule.place.clone());
        let aggregate =
            Definition::Aggregate { function, input, items, place: own, rule: rule_place, site, is_grouping };
        let id = self.add_alone(Relation::new(head.len(), aggregate).auxiliary((0..keys.len()).collect()));
        let terms = terms_of(&[&keys[..], &[rule.alias(Expr::Term(Term::Var(var)), &place)]].concat());
        rule.join(Atom { relation: RelationRef::Plan(id), terms, needs: keys }, Timing::Same, &place);
    }
}

/// The one rule of what a condition subtracts, in the variables of the `outer` rule. Its own come after those.
fn negated(relations: &[Relation], outer: &Rule, condition: &Condition) -> Option<Rule> {
    let Condition::Subtract(atom) = condition else { return None };
    let relation = Some(&relations[atom.relation.id()?]).filter(|own| !own.is_in_selection())?;
    let [rule] = relation.rules() else { return None };
    let mut rule = Some(rule).filter(|own| own.is_plain())?.renamed(outer.variables);
    let mut names = Vec::from_iter(0..rule.variables);
    for (own, given) in rule.head.iter().zip(&atom.terms).filter(|(_, given)| **given != Term::Any) {
        let own = own.var().filter(|&own| names[own] == own)?;
        names[own] = given.var()?;
    }
    rule.rename(&|var| names[var]);
    Some(rule)
}

/// The lesser and the greater variable of a `<` or a `>`.
fn ordered(condition: &Condition) -> Option<[Var; 2]> {
    let greater = || condition.compares(Comparison::Greater).map(|[high, low]| [low, high]);
    let [low, high] = condition.compares(Comparison::Less).or_else(greater)?;
    Some([low.var()?, high.var()?])
}

fn extremes(outer: &Rule, negated: &Rule) -> Vec<Extreme> {
    let extreme = |(at, literal): (usize, &Literal)| {
        let (function, local, var) = match ordered(&literal.condition)? {
            [low, high] if low >= outer.variables && high < outer.variables => (Aggregation::Min, low, high),
            [low, high] if high >= outer.variables && low < outer.variables => (Aggregation::Max, high, low),
            _ => return None,
        };
        let mut renamed = negated.clone();
        renamed.rename(&|own| if own == local { var } else { own });
        let mut bodies = [Vec::new(), Vec::new()];
        for (_, (written, own)) in negated.body.iter().zip(renamed.body).enumerate().filter(|(other, _)| *other != at) {
            let twin = outer.body.iter().find(|twin| implies(&twin.condition, &own.condition))?;
            match [local, var].map(|var| written.condition.vars().contains(&var)) {
                [true, true] => return None,
                [true, false] => {
                    bodies[1].push(if own.condition.atom().is_some() { own.clone() } else { twin.clone() });
                    bodies[0].push(own);
                }
                [false, _] => {}
            }
        }
        let all = || bodies[0].iter().map(|own| &own.condition);
        let shared = Vec::from_iter(all().filter(|own| free_join(own).is_some()).flat_map(Condition::vars));
        // Values that all pass one comparison have one type, so their extreme cannot fail.
        let other = all().filter_map(ordered).filter(|sides| sides.contains(&var)).flatten().find(|&own| own != var)?;
        let is_searched = all().all(|own| !connects(own) || own.atom().is_some() || ordered(own).is_some());
        let pays = is_searched && !shared.is_empty() && !leads_to(outer, [var, other], &shared);
        pays.then_some(Extreme { function, var, bodies })
    };
    negated.body.iter().enumerate().filter_map(extreme).collect()
}

/// Whether joins and equalities lead from one variable to another, through none of those that all their rows share.
/// The rule then tries few pairs as it is.
fn leads_to(rule: &Rule, [from, to]: [Var; 2], shared: &[Var]) -> bool {
    let ties = |own: &&Condition| matches!(own, Condition::Join(..) | Condition::Compare(Comparison::Equal, ..));
    let (mut reached, mut at) = (vec![from], 0);
    while let Some(&var) = reached.get(at) {
        for own in conditions(rule).filter(ties).map(Condition::vars).filter(|own| own.contains(&var)).flatten() {
            if !reached.contains(&own) && !shared.contains(&own) {
                reached.push(own);
            }
        }
        at += 1;
    }
    reached.contains(&to)
}

/// Whether `own` holds wherever `given` does.
fn implies(given: &Condition, own: &Condition) -> bool {
    match (free_join(given), free_join(own), own) {
        (Some(given), Some(own), _) => {
            given.relation == own.relation
                && own.terms.iter().zip(&given.terms).all(|(own, term)| [&Term::Any, term].contains(&own))
        }
        (.., Condition::Compare(how, left, right)) => {
            given == own || *given == Condition::Compare(how.mirrored(), right.clone(), left.clone())
        }
        (.., Condition::Test(..)) => given == own,
        _ => false,
    }
}
