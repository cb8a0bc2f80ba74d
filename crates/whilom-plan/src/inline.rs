//! Puts the body of a relation's rule in place of an atom that reads it.
//!
//! The rules in between are *loose*: a variable may occur twice in one join. That makes them easy to compare and to
//! take apart. [`Rule::tightened`] gives the core form again.

use whilom_core::Comparison;

use crate::relation::Relation;
use crate::rule::{Condition, Expr, Literal, RelationId, Role, Rule, Term, Timing, Var};

/// How many more rules a relation may get when the `;`s in them are multiplied out.
const MOST_BRANCHES: usize = 16;

/// A relation's rules, loose, with one for each branch of each `;` whose auxiliary relation `is_wanted`. `None` if
/// there would be too many.
pub(crate) fn branches(
    relations: &[Relation],
    id: RelationId,
    is_wanted: impl Fn(RelationId) -> bool,
) -> Option<Vec<Rule>> {
    let union = |literal: &Literal| {
        let input = literal.condition.plain_join().filter(|atom| atom.needs.is_empty())?.relation.id()?;
        let rules = relations[input].rules();
        (relations[input].is_auxiliary && !rules.is_empty() && rules.iter().all(Rule::is_plain) && is_wanted(input))
            .then_some(rules)
    };
    let (mut pending, mut done) = (Vec::from_iter(relations[id].rules().iter().rev().cloned()), Vec::new());
    while let Some(mut rule) = pending.pop() {
        let found = rule.body.iter().enumerate().find_map(|(at, literal)| Some((at, union(literal)?)));
        let Some((at, sources)) = found.filter(|_| rule.is_plain()) else {
            rule.merge_equal_variables();
            done.push(rule);
            continue;
        };
        for source in sources.iter().rev() {
            pending.push_mut(rule.clone()).inline(at, source);
        }
        if done.len() + pending.len() > relations[id].rules().len() + MOST_BRANCHES {
            return None;
        }
    }
    Some(done)
}

impl Condition {
    /// `left = right`.
    pub(crate) fn equality(left: Term, right: Term) -> Self {
        Self::Compare(Comparison::Equal, Expr::Term(left), Expr::Term(right))
    }

    /// The two sides, if it compares two terms in this way.
    pub(crate) fn compares(&self, how: Comparison) -> Option<[Term; 2]> {
        let Self::Compare(own, left, right) = self else { return None };
        Some([left.term()?, right.term()?]).filter(|_| *own == how)
    }

    /// Whether it is `a != b`, either way round.
    pub(crate) fn tells_apart(&self, a: Term, b: Term) -> bool {
        self.compares(Comparison::NotEqual).is_some_and(|sides| sides == [a, b] || sides == [b, a])
    }

    /// Each occurrence of a variable.
    pub(crate) fn vars(&self) -> Vec<Var> {
        let mut vars = Vec::new();
        self.each_var(|var| vars.push(var));
        vars
    }
}

impl Rule {
    /// Whether it concludes its tuples at just the instants at which its body holds.
    pub(crate) fn is_plain(&self) -> bool {
        self.role == Role::Conclude && self.shift.is_none()
    }

    /// Replaces the join at `at` with the body of `source`, which is a plain rule of its relation.
    pub(crate) fn inline(&mut self, at: usize, source: &Self) {
        let Literal { condition, place, .. } = self.body.remove(at);
        let mut source = source.renamed(self.variables);
        self.variables = source.variables;
        for (&own, &given) in source.head.iter().zip(condition.atom().into_iter().flat_map(|atom| &atom.terms)) {
            if given != Term::Any {
                self.require(Condition::equality(own, given), &place);
            }
        }
        let hidden = source.body.iter_mut().filter(|literal| literal.place.range.is_empty());
        hidden.for_each(|literal| literal.place = place.clone());
        self.body.splice(at..at, source.body);
    }

    /// Makes one variable of any two that an `=` ties. Then it numbers them all in the order in which they occur, so
    /// that two rules that differ only in their names become equal.
    pub(crate) fn merge_equal_variables(&mut self) {
        let ends = self.body.iter().flat_map(|literal| match literal.condition {
            Condition::Join(_, Timing::Episode { from, to, .. }) => [from, to],
            _ => [None; 2],
        });
        let episode_ends = Vec::from_iter(ends.flatten());
        let tie = |(at, literal): (usize, &Literal)| {
            let [a, b] = literal.condition.compares(Comparison::Equal)?.map(Term::var);
            Some((at, [a?, b?])).filter(|(_, vars)| !vars.iter().any(|var| episode_ends.contains(var)))
        };
        while let Some((at, [a, b])) = self.body.iter().enumerate().find_map(tie) {
            self.body.remove(at);
            self.rename(&|var| if var == a { b } else { var });
        }
        let (mut numbers, mut count) = (vec![usize::MAX; self.variables], 0);
        let in_head = self.head.iter().filter_map(|term| term.var());
        for var in in_head.chain(self.body.iter().flat_map(|literal| literal.condition.vars())) {
            if numbers[var] == usize::MAX {
                (numbers[var], count) = (count, count + 1);
            }
        }
        self.rename(&|var| numbers[var]);
        self.variables = count;
    }

    /// The same rule with no variable twice in one join.
    pub(crate) fn tightened(mut self) -> Self {
        for Literal { condition, place, site } in std::mem::take(&mut self.body) {
            match condition {
                Condition::Join(atom, timing) => self.join(atom, timing, &place),
                other => self.require(other, &place),
            }
            self.body.last_mut().into_iter().for_each(|literal| literal.site = site);
        }
        self
    }
}
