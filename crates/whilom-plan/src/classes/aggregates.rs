//! Aggregates over the members of classes, once for each class.

use whilom_core::{Comparison, Function, Value};
use whilom_lang::checked::Aggregation;

use super::sides::{Side, is_safe, parts_of, without};
use super::{Rewrite, joining};
use crate::relation::{Constant, Definition, Relation, add};
use crate::rule::{Atom, Condition, Expr, RelationId, RelationRef, Rule, Term, Timing, Var, first_vars, terms_of};

/// The most sizes that a count multiplies. The product of two fits in 64 bits.
const MOST_FACTORS: usize = 2;

impl Rewrite {
    /// Rewrites a relation if it is an aggregate whose input reads classes.
    pub(super) fn aggregate(&mut self, id: RelationId) {
        let original = self.relations[id].clone();
        let Definition::Aggregate { input, is_grouping, .. } = original.definition else { return };
        let Some(rule) = self.expanded.get(&input).cloned() else { return };
        let (width, needs) = (original.arity - 1, self.relations[input].needs.clone());
        self.relations[id].definition = self.over(&original.definition, &rule, width, needs.clone());
        let Some(shared) = (needs.is_empty() && !is_grouping).then(|| self.by_class(&original, &rule)).flatten() else {
            return;
        };

        // Keys that are in no class, and those whose aggregate fails, get their own. They pass through a relation, so
        // that no order of the joins can ask for more of those.
        let (own, place) = (self.relations[id].clone(), &rule.place);
        let (own, keys, result) = (add(&mut self.relations, own), first_vars(width), Term::Var(2 * width));
        let copies = terms_of(&Vec::from_iter(width..2 * width));
        let mut left = joining(keys.repeat(2), Vec::new(), width, place);
        left.require_hidden(Condition::Subtract(keyed(shared, &keys, &[Term::Any])));
        let left = add(&mut self.relations, Relation::of_rules(2 * width, vec![left]).auxiliary(original.needs));
        let bodies =
            [vec![keyed(shared, &keys, &[result])], vec![keyed(left, &keys, &copies), keyed(own, &copies, &[result])]];
        let rules = bodies.map(|atoms| {
            let mut rule = joining([&keys[..], &[result]].concat(), Vec::new(), 2 * width + 1, place);
            atoms.into_iter().for_each(|atom| rule.require_hidden(Condition::Join(atom, Timing::Same)));
            rule
        });
        self.relations[id].definition = Definition::Rules(rules.into());
    }

    /// A relation with the number of the goal's tuples, if that can be had from the sizes of classes.
    pub(super) fn count_of(&mut self, goal: RelationId) -> Option<RelationId> {
        let rule = self.expanded.get(&goal)?.clone();
        let rules = self.weighed(&rule, 0)?;
        let input = add(&mut self.relations, Relation::of_rules(rules[0].head.len(), rules));
        Some(add(&mut self.relations, Relation::new(1, counting(Aggregation::Sum, input, &rule))))
    }

    /// The aggregate with a new input for the loose `rule`, whose first `width` columns are the keys.
    fn over(&mut self, aggregate: &Definition, rule: &Rule, width: usize, needs: Vec<usize>) -> Definition {
        let mut aggregate = aggregate.clone();
        if let Definition::Aggregate { function, input, .. } = &mut aggregate {
            let rules = match (*function, rule.head.last()) {
                (Aggregation::Min | Aggregation::Max, Some(&value)) => {
                    let rule = Rule { head: [&rule.head[..width], &[value]].concat(), ..rule.clone() };
                    vec![self.split(&rule, true, value.var())]
                }
                (Aggregation::Count, _) if let Some(rules) = self.weighed(rule, width) => {
                    *function = Aggregation::Sum;
                    rules
                }
                _ => vec![self.split(rule, true, None)],
            };
            *input = add(&mut self.relations, Relation::of_rules(rules[0].head.len(), rules).auxiliary(needs));
        }
        aggregate
    }

    /// If some keys matter only through their classes, a relation that gives each key the aggregate of its class.
    fn by_class(&mut self, original: &Relation, rule: &Rule) -> Option<RelationId> {
        let (keys, locals) = rule.head.split_at(original.arity - 1);
        let side = self.sides(rule).into_iter().find(|side| self.is_free(rule, side, keys, locals, keys))?;
        let kept = keys.iter().copied().filter(|&key| side.members_in(&[key]) == 0);
        let new_keys = Vec::from_iter(kept.chain(terms_of(&side.labels)));
        let inner = Rule { head: [&new_keys[..], locals].concat(), ..without(rule, &side.literals) };
        if !is_safe(&inner) {
            return None;
        }
        let mut definition = self.over(&original.definition, &inner, new_keys.len(), Vec::new());
        if let Definition::Aggregate { site, .. } = &mut definition {
            // Its keys are not those of the text. Where it fails, they are left to their own aggregate.
            *site = None;
        }
        let mut outer = Rule::empty(rule.variables, &rule.place);
        let atom = self.detach(rule, &side);
        outer.require_hidden(Condition::Join(atom, Timing::Same));
        let result = self.join_aggregate(&mut outer, definition, &new_keys);
        outer.head = [keys, &[result]].concat();
        let relation = Relation::of_rules(original.arity, vec![outer.tightened()]).auxiliary(original.needs.clone());
        Some(add(&mut self.relations, relation))
    }

    /// Rules whose last column adds up to the number of bindings of `rule`, for each value of its first `width`. A side
    /// that only adds to that number gives way to its size.
    fn weighed(&mut self, rule: &Rule, width: usize) -> Option<Vec<Rule>> {
        let (parts, (keys, locals)) = (self.parts(rule), rule.head.split_at(width));
        // The bindings that an `X != Y` rules out are few. So they are counted with the others, and then taken off.
        let exception = rule.body.iter().position(|literal| {
            self.rules_out_one(&literal.condition)
                && parts_of(&literal.condition, &parts).len() > 1
                && literal.condition.vars().into_iter().all(|var| is_given(rule, var, &rule.head))
        });
        let all = without(rule, exception.as_slice());
        let sides = self.sides(&all).into_iter().filter(|side| self.is_free(&all, side, locals, keys, &all.head));
        let sides = Vec::from_iter(sides.take(MOST_FACTORS));
        let labels = Vec::from_iter(sides.iter().flat_map(|side| terms_of(&side.labels)));
        let minus_one = Term::Constant(self.constants.len());
        self.constants.push(Constant::Value(Value::Int(-1)));

        let mut sum = without(&all, &Vec::from_iter(sides.iter().flat_map(|side| side.literals.iter().copied())));
        let mut sizes = Vec::new();
        for side in &sides {
            let mut atom = self.detach(&all, side);
            let size = counting(Aggregation::Count, atom.relation.id()?, rule);
            atom.terms[side.labels.len()..].fill(Term::Any);
            sum.require(Condition::Join(atom, Timing::Same), &all.body[side.literals[0]].place);
            sizes.push(Expr::Term(self.join_aggregate(&mut sum, size, &terms_of(&side.labels))));
            // Any constant will do in place of a member. It keeps the columns in line with those of the exceptions.
            sum.head.iter_mut().filter(|term| side.members_in(&[**term]) > 0).for_each(|term| *term = minus_one);
        }
        let weight = sizes.into_iter().reduce(|a, b| Expr::Apply(Function::Multiply, vec![a, b]))?;
        let weight = weight.term().unwrap_or_else(|| Term::Var(sum.alias(weight, &rule.place)));
        sum.head.extend(labels.iter().copied().chain([weight]));
        let mut rules = vec![self.split(&sum, true, None)];
        if let Some(at) = exception {
            let mut rule = Rule { head: [&rule.head[..], &labels, &[minus_one]].concat(), ..rule.clone() };
            rule.body[at].condition = match rule.body[at].condition.clone() {
                Condition::Subtract(hole) => Condition::Join(hole, Timing::Same),
                Condition::Compare(_, left, right) => Condition::Compare(Comparison::Equal, left, right),
                other => other,
            };
            self.simplify(&mut rule);
            rules.push(self.split(&rule, true, None));
        }
        Some(rules)
    }

    /// Whether a side's members are all `among` some columns and serve nothing else, neither a test nor the `others`;
    /// and whether its labels have just one value once the `given` terms do.
    fn is_free(&self, rule: &Rule, side: &Side, among: &[Term], others: &[Term], given: &[Term]) -> bool {
        let is_given = |term: &Term| term.var().is_some_and(|var| is_given(rule, var, given));
        let follows = |label: Term| {
            let mut atoms = self.class_atoms(rule).into_iter().filter_map(|atom| atom.terms.split_last());
            is_given(&label) || atoms.any(|(class, node)| *class == label && node.iter().all(is_given))
        };
        !side.members.is_empty()
            && (side.members_in(among), side.members_in(others)) == (side.members.len(), 0)
            && side.tests(rule).is_empty()
            && terms_of(&side.labels).into_iter().all(follows)
    }

    /// Adds an aggregate's relation, joins it by `keys`, and returns its result.
    fn join_aggregate(&mut self, rule: &mut Rule, aggregate: Definition, keys: &[Term]) -> Term {
        let relation = Relation::new(keys.len() + 1, aggregate).auxiliary((0..keys.len()).collect());
        let result = Term::Var(rule.fresh());
        rule.require_hidden(Condition::Join(keyed(add(&mut self.relations, relation), keys, &[result]), Timing::Same));
        result
    }
}

/// Whether a variable is one of the `given` terms, or equals a constant.
fn is_given(rule: &Rule, var: Var, given: &[Term]) -> bool {
    let mut equalities = rule.body.iter().filter_map(|literal| literal.condition.compares(Comparison::Equal));
    given.contains(&Term::Var(var))
        || equalities.any(|sides| sides.contains(&Term::Var(var)) && sides.iter().any(|side| side.var().is_none()))
}

/// An atom whose relation needs its `keys`.
fn keyed(id: RelationId, keys: &[Term], rest: &[Term]) -> Atom {
    let needs = keys.iter().filter_map(|key| key.var()).collect();
    Atom { relation: RelationRef::Plan(id), terms: [keys, rest].concat(), needs }
}

/// An aggregate that stands for no text, and cannot fail.
fn counting(function: Aggregation, input: RelationId, rule: &Rule) -> Definition {
    Definition::Aggregate {
        function,
        input,
        items: None,
        is_grouping: false,
        place: rule.place.clone(),
        rule: rule.place.clone(),
        site: None,
    }
}
