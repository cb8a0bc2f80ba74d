//! Lowers aggregates in heads that do not recurse: one relation for the members of each, and one for its results.

use whilom_core::{Comparison, Place, Value};
use whilom_lang::aggregates::{leave_out_null, members};
use whilom_lang::checked::{self, Aggregation};

use super::Lowering;
use crate::relation::{Definition, Relation, add};
use crate::rule::{Atom, Condition, Expr, RelationId, RelationRef, Rule, Term, Timing, first_vars};

impl Lowering {
    /// The one rule of a relation whose `sources` aggregate.
    ///
    /// One aggregate lists the groups, and the others are asked for those. It must be one that has a value whenever a
    /// group has a member, so where each may meet only `null`, a `count()` is added.
    pub(super) fn grouped(&mut self, sources: &[&checked::Rule]) -> Rule {
        let (head, place) = (&sources[0].heads[0], &sources[0].place);
        let (aggregates, keys) = (head.aggregates(), head.keys().len());
        let may_be_null = |at: usize| {
            let is_doubtful = |rule: &&checked::Rule| {
                rule.heads[0].aggregates()[at].value.as_ref().is_some_and(|value| self.nulls.may_be_null(rule, value))
            };
            sources.iter().any(is_doubtful)
        };
        let may_be_null = Vec::from_iter((0..aggregates.len()).map(may_be_null));
        let may_lack_value = |at: usize| {
            !matches!(aggregates[at].function, Aggregation::Count | Aggregation::Sum | Aggregation::Collect)
        };
        let lister =
            (0..aggregates.len()).find(|&at| !may_be_null[at] || (aggregates.len() == 1 && may_lack_value(at)));

        let mut rule = Rule::empty(keys + aggregates.len() + 1, place);
        for which in [lister].into_iter().chain((0..aggregates.len()).map(Some).filter(|&at| at != lister)) {
            let (function, text) =
                which.map_or((Aggregation::Count, place), |at| (aggregates[at].function, &aggregates[at].place));
            let (is_grouping, skips_null) = (which == lister, which.is_some_and(|at| may_be_null[at]));
            let input = self.members(sources, which, |member| {
                if skips_null && function == Aggregation::Count {
                    leave_out_null(member);
                }
            });
            let (text, rule_text) = (text.clone(), place.clone());
            let definition = Definition::Aggregate {
                function,
                input,
                items: None,
                place: text.clone(),
                rule: rule_text,
                site: None,
                is_grouping,
            };
            let needs = Vec::from_iter((0..keys).filter(|_| !is_grouping));
            let mut id = add(&mut self.relations, Relation::new(keys + 1, definition).auxiliary(needs.clone()));
            if skips_null && !is_grouping && which.is_some_and(may_lack_value) {
                id = self.or_null(id, keys, place);
            }
            let result = Term::Var(keys + which.unwrap_or(aggregates.len()));
            let terms = [first_vars(keys), vec![result]].concat();
            rule.join(Atom { relation: RelationRef::Plan(id), terms, needs }, Timing::Same, &text);
            if is_grouping && function == Aggregation::Count {
                // A count over classes is a sum of sizes, which may come to 0 though it has terms.
                let zero = self.constant(Value::Int(0));
                rule.require_hidden(Condition::Compare(Comparison::NotEqual, Expr::Term(result), zero));
            }
        }
        self.conclude_results(head, &mut rule);
        rule
    }

    /// Gives a rule the head of a relation that aggregates. Its first variables are the keys, and the next the results.
    pub(super) fn conclude_results(&mut self, head: &checked::Head, rule: &mut Rule) {
        let place = rule.place.clone();
        for value in head.of_row().unwrap_or_else(|_| unreachable!("only checked rules are planned")) {
            let term = self.term(&value, rule, &place);
            rule.head.push(term);
        }
    }

    /// Adds the relation of the [members] of one aggregate, whose rules are first given to `adjust`.
    pub(super) fn members(
        &mut self,
        sources: &[&checked::Rule],
        which: Option<usize>,
        adjust: impl FnMut(&mut checked::Rule),
    ) -> RelationId {
        let counting = Vec::from_iter(sources.iter().map(|source| self.copies.count_in(source)));
        let sources = Vec::from_iter(counting.iter().zip(sources).map(|(own, &source)| own.as_ref().unwrap_or(source)));
        let mut rules = members(&sources, which);
        rules.iter_mut().for_each(adjust);
        let (head, rules) = (&rules[0].heads[0], Vec::from_iter(&rules));
        let definition = self.all_of(&head.relation, head.arguments.len(), &rules, None);
        add(&mut self.relations, Relation::new(head.arguments.len(), definition))
    }

    /// A relation that is like an aggregate, and has `null` where that has no row.
    fn or_null(&mut self, aggregate: RelationId, keys: usize, place: &Place) -> RelationId {
        let needs = Vec::from_iter(0..keys);
        let atom = |result| Atom {
            relation: RelationRef::Plan(aggregate),
            terms: [first_vars(keys), vec![result]].concat(),
            needs: needs.clone(),
        };
        let mut with_value = Rule { head: first_vars(keys + 1), ..Rule::empty(keys + 1, place) };
        let mut without = Rule { head: first_vars(keys), ..with_value.clone() };
        with_value.require_hidden(Condition::Join(atom(Term::Var(keys)), Timing::Same));
        without.require_hidden(Condition::Subtract(atom(Term::Any)));
        without.head.extend(self.constant(Value::Null).term());
        add(&mut self.relations, Relation::of_rules(keys + 1, vec![with_value, without]).auxiliary(needs))
    }
}
