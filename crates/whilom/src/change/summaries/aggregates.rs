//! The aggregates of some rules, each with a name for its summaries and a goal for its rows.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use whilom_core::{Code, Dictionary, Name, Place, Rows, Value};
use whilom_lang::RuleSet;
use whilom_lang::checked::{Aggregation, Expr, Formula, Head, HeadTime, Literal, Rule};
use whilom_plan::Rulebook;
use whilom_store::{Fold, MAX_ARITY, Piece};

use crate::call::beliefs::is_kept;

/// What starts the name of each relation that lists summarized groups. No text can spell it.
const GROUPS: &str = "#groups ";

/// The longest `top` or `bottom` that gets a summary, each node of which holds such a list.
const MOST_RANKED: u32 = 100;

/// Whether a relation lists the groups of an aggregate that have summaries.
pub(crate) fn lists_groups(relation: &str) -> bool {
    relation.starts_with(GROUPS)
}

/// The rows of each of some groups, by the codes of its keys.
pub(crate) type Groups = BTreeMap<SmallVec<[Code; 4]>, Vec<Piece>>;

pub(crate) struct Aggregate {
    /// The relation that lists those of its groups that have a summary.
    pub name: Name,
    pub function: Aggregation,
    fold: Fold,
    /// How many keys it has.
    pub keys: usize,
    /// Whether it takes a key from outside its braces, as `count : { pay(_, A), A > Limit }` does. One row may then lie
    /// in any number of groups.
    pub is_open: bool,
    /// Its rule, with nothing else in the body.
    alone: Rule,
}

/// How an aggregate is summarized, if it can be. A median needs all its values in order, and `collect` has them all.
fn fold_of(function: Aggregation) -> Option<Fold> {
    Some(match function {
        Aggregation::Count => Fold::Count,
        Aggregation::Sum | Aggregation::Mean => Fold::Sum,
        Aggregation::Min => Fold::Min,
        Aggregation::Max => Fold::Max,
        Aggregation::Top(most @ ..=MOST_RANKED) => Fold::Top(most as usize),
        Aggregation::Bottom(most @ ..=MOST_RANKED) => Fold::Bottom(most as usize),
        Aggregation::Top(_) | Aggregation::Bottom(_) | Aggregation::Collect | Aggregation::Median => return None,
    })
}

impl Aggregate {
    /// What the store is told to keep.
    pub fn kept(&self) -> (&str, Fold) {
        (&self.name, self.fold)
    }

    pub fn place(&self) -> &Place {
        &self.alone.body[0].place
    }

    /// Whether it has the same groups as `other`, given the same relations.
    pub fn is_like(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|aggregate| &aggregate.alone.body[0]);
        own == other && own.needs == other.needs
    }

    /// The goal whose rows are those of the listed groups: the keys, the other variables, and then any value.
    pub fn input(&self, rulebook: &dyn Rulebook) -> Rule {
        let mut rule =
            self.alone.counting_copies(&|name| rulebook.has_copies(name)).unwrap_or_else(|| self.alone.clone());
        if let Some(Literal { formula: Formula::Aggregate { value, body, .. }, needs: keys, .. }) = rule.body.pop() {
            let mut locals = Vec::from_iter(body.iter().flat_map(|own| &own.shares).filter(|var| !keys.contains(var)));
            locals.sort_unstable();
            locals.dedup();
            let arguments = keys.iter().chain(locals).copied().map(Expr::Var).chain(value).collect();
            rule.heads = vec![Head { relation: "".into(), arguments, time: HeadTime::Same }];
            rule.body = [Rule::join(&keys, &[(&self.name, &keys, false)]).body, body].concat();
        }
        rule
    }

    /// Adds rows of [`Aggregate::input`] to their groups, each as `count` values. Only `count` takes a `null`.
    pub fn add_rows(&self, groups: &mut Groups, rows: &Rows, count: i64, dictionary: &Dictionary) {
        let values = rows.columns.last().filter(|_| self.function != Aggregation::Count);
        for row in (0..rows.len).filter(|&row| values.is_none_or(|values| values[row] != Dictionary::NULL)) {
            let value = values.map_or(Value::Null, |values| dictionary.value(values[row]));
            let piece = Piece { span: rows.span(row), count, value };
            groups.entry(rows.tuple(row).take(self.keys).collect()).or_default().push(piece);
        }
    }
}

#[derive(Default)]
pub(crate) struct Aggregates {
    /// One that stands inside another comes before it.
    pub all: Vec<Aggregate>,
    by_range: HashMap<Range<usize>, Vec<usize>>,
}

impl Aggregates {
    /// Those that a constraint or a materialized relation reaches. Each is named by its program, and its number there.
    pub fn stored(rules: &RuleSet) -> Self {
        let kept = rules.materialized().iter().filter(|name| is_kept(rules, name));
        let constraints = rules.constraints().map(|constraint| &constraint.rule);
        let reached = HashSet::from_iter(rules.reach(kept, constraints, |_, read| read.follows_rules()));
        let mut aggregates = Self::default();
        for (name, program) in rules.programs() {
            let own = program
                .rules
                .iter()
                .map(|rule| (&**rule, rule.heads.iter().any(|head| reached.contains(&head.relation))));
            aggregates.add(name, own.chain(program.constraints.iter().map(|constraint| (&constraint.rule, true))));
        }
        aggregates
    }

    /// Those of some rules, under names that last only as long as they do.
    pub fn of<'r>(rules: impl Iterator<Item = &'r Rule>) -> Self {
        let (mut aggregates, mut seen) = (Self::default(), HashSet::default());
        aggregates.add("", rules.map(|rule| (rule, seen.insert(std::ptr::from_ref(rule)))));
        aggregates
    }

    /// Numbers the aggregates of all the rules, and adds those of the rules that are wanted.
    fn add<'r>(&mut self, program: &str, rules: impl Iterator<Item = (&'r Rule, bool)>) {
        let all =
            rules.flat_map(|(rule, is_wanted)| aggregates_in(rule).into_iter().map(move |own| (rule, own, is_wanted)));
        for (number, (rule, literal, is_wanted)) in all.enumerate() {
            let (Formula::Aggregate { function, body, .. }, keys) = (&literal.formula, &literal.needs) else {
                continue;
            };
            if let Some(fold) = fold_of(*function).filter(|_| is_wanted && keys.len() <= MAX_ARITY) {
                let first_use = |key| body.iter().find(|own| own.shares.contains(key));
                let is_open = keys.iter().any(|key| first_use(key).is_none_or(|own| own.needs.contains(key)));
                let (name, mut alone) = (format!("{GROUPS}{number} {program}").into(), rule.clone());
                alone.body = vec![literal.clone()];
                self.by_range.entry(literal.place.range.clone()).or_default().push(self.all.len());
                self.all.push(Aggregate { name, function: *function, fold, keys: keys.len(), is_open, alone });
            }
        }
    }

    /// The position of the one that stands at a place, unless several do.
    pub fn at(&self, place: &Place) -> Option<usize> {
        let mut found = self.by_range.get(&place.range)?.iter().copied().filter(|&at| self.all[at].place() == place);
        found.next().filter(|_| found.next().is_none())
    }

    /// The position of the one with this name.
    pub fn named(&self, name: &str) -> Option<usize> {
        self.all.iter().position(|aggregate| *aggregate.name == *name)
    }
}

/// The aggregates of a rule, from the last to the first, and each after those inside it.
pub(crate) fn aggregates_in(rule: &Rule) -> Vec<&Literal> {
    let (mut found, mut pending) = (Vec::new(), Vec::from_iter(rule.body.iter().rev()));
    while let Some(literal) = pending.pop() {
        found.extend(matches!(literal.formula, Formula::Aggregate { .. }).then_some(literal));
        pending.extend(Vec::from_iter(literal.formula.bodies().flatten()).into_iter().rev());
    }
    found.reverse();
    found
}
