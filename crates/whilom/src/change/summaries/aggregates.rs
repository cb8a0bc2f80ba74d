//! The aggregates of some rules, each with a name for its summaries and a goal for its rows.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use whilom_core::{Code, Dictionary, Name, Place, Rows, Value};
use whilom_lang::RuleSet;
use whilom_lang::aggregates::members_goal;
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
    pub place: Place,
    origin: Origin,
}

enum Origin {
    /// Its rule, with nothing else in the body.
    Braces(Rule),
    /// The rules of its relation, and its position in their heads. That of the count which lists the groups is `None`.
    Heads(Vec<Rule>, Option<usize>),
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

    /// Whether it has the same groups as `other`, given the same relations.
    pub fn is_like(&self, other: &Self) -> bool {
        match (&self.origin, &other.origin) {
            (Origin::Braces(own), Origin::Braces(other)) => {
                own.body[0] == other.body[0] && own.body[0].needs == other.body[0].needs
            }
            (Origin::Heads(own, _), Origin::Heads(other, _)) => own == other,
            _ => false,
        }
    }

    /// The goal whose rows are those of the listed groups: the keys, the other variables, and then any value.
    pub fn input(&self, rulebook: &dyn Rulebook) -> Rule {
        let counting =
            |rule: &Rule| rule.counting_copies(&|name| rulebook.has_copies(name)).unwrap_or_else(|| rule.clone());
        let mut rule = match &self.origin {
            Origin::Braces(alone) => counting(alone),
            Origin::Heads(rules, which) => {
                let rules = Vec::from_iter(rules.iter().map(counting));
                let mut goal = members_goal(&Vec::from_iter(&rules), *which);
                let keys = Vec::from_iter(goal.heads[0].arguments[..self.keys].iter().filter_map(Expr::as_var));
                goal.body.extend(Rule::join(&keys, &[(&self.name, &keys, false)]).body);
                return goal;
            }
        };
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
        let reached = BTreeSet::from_iter(rules.reach(kept, constraints, |_, read| read.follows_rules()));
        let mut aggregates = Self::default();
        for (name, program) in rules.programs() {
            let own = program
                .rules
                .iter()
                .map(|rule| (&**rule, rule.heads.iter().any(|head| reached.contains(&head.relation))));
            aggregates.add(name, own.chain(program.constraints.iter().map(|constraint| (&constraint.rule, true))));
        }
        for relation in reached.iter().filter(|name| rules.aggregating_rule(name).is_some()) {
            aggregates.add_heads(rules.rules(relation).map(|rule| (**rule).clone()).collect());
        }
        aggregates
    }

    /// Those of some rules, under names that last only as long as they do.
    pub fn of<'r>(rules: impl Iterator<Item = &'r Rule>) -> Self {
        let (mut aggregates, mut seen, rules) = (Self::default(), HashSet::default(), Vec::from_iter(rules));
        aggregates.add("", rules.iter().map(|&rule| (rule, seen.insert(std::ptr::from_ref(rule)))));
        let mut by_relation = BTreeMap::<_, Vec<_>>::new();
        for (rule, head) in rules.into_iter().filter_map(|rule| Some((rule, rule.aggregating_head()?))) {
            by_relation.entry(&head.relation).or_default().push(rule.clone());
        }
        by_relation.into_values().for_each(|rules| aggregates.add_heads(rules));
        aggregates
    }

    /// Adds the aggregates in the heads of one relation's rules.
    fn add_heads(&mut self, rules: Vec<Rule>) {
        let (head, has_time) = (&rules[0].heads[0], rules.iter().any(|rule| rule.heads[0].time != HeadTime::Same));
        let (keys, lister) = (head.keys().len(), (None, Aggregation::Count, &rules[0].place));
        let written = head.aggregates().into_iter().enumerate().map(|(at, own)| (Some(at), own.function, &own.place));
        for (number, (which, function, place)) in [lister].into_iter().chain(written).enumerate() {
            let Some(fold) = fold_of(function).filter(|_| !has_time) else { continue };
            let (name, origin) =
                (format!("{GROUPS}{number} of {}", head.relation).into(), Origin::Heads(rules.clone(), which));
            self.push(Aggregate { name, function, fold, keys, is_open: false, place: place.clone(), origin });
        }
    }

    fn push(&mut self, aggregate: Aggregate) {
        self.by_range.entry(aggregate.place.range.clone()).or_default().push(self.all.len());
        self.all.push(aggregate);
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
                let (place, origin) = (literal.place.clone(), Origin::Braces(alone));
                self.push(Aggregate { name, function: *function, fold, keys: keys.len(), is_open, place, origin });
            }
        }
    }

    /// The position of the one that stands at a place, unless several do.
    pub fn at(&self, place: &Place) -> Option<usize> {
        let mut found = self.by_range.get(&place.range)?.iter().copied().filter(|&at| self.all[at].place == *place);
        found.next().filter(|_| found.next().is_none())
    }

    /// The position of the one with this name.
    pub fn named(&self, name: &str) -> Option<usize> {
        self.all.iter().position(|aggregate| *aggregate.name == *name)
    }
}

/// Where each aggregate of a rule stands.
pub(crate) fn places_in(rule: &Rule) -> impl Iterator<Item = &Place> {
    let in_head = |head| Head::aggregates(head).into_iter().map(|own| &own.place).chain([&rule.place]);
    let in_body = aggregates_in(rule).into_iter().map(|literal| &literal.place);
    in_body.chain(rule.aggregating_head().into_iter().flat_map(in_head))
}

/// The aggregates of a rule's body, from the last to the first, and each after those inside it.
fn aggregates_in(rule: &Rule) -> Vec<&Literal> {
    let (mut found, mut pending) = (Vec::new(), Vec::from_iter(rule.body.iter().rev()));
    while let Some(literal) = pending.pop() {
        found.extend(matches!(literal.formula, Formula::Aggregate { .. }).then_some(literal));
        pending.extend(Vec::from_iter(literal.formula.bodies().flatten()).into_iter().rev());
    }
    found.reverse();
    found
}
