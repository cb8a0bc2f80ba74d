//! A goal whose changes are sought: the rules and stored relations that it reaches, and its plans.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;

use foldhash::HashSet;
use whilom_core::{Name, Place, Value};
use whilom_lang::checked::{Expr, Rule};
use whilom_plan::{Change, Method, Plan, Rulebook, Sought, Stored, Tag};
use whilom_store::Part;

use super::summaries::places_in;
use crate::call::cache::Cache;
use crate::call::state::tag_of;

/// How many plans one goal keeps, each for the changes with one set of signs.
const MOST_PLANS: u64 = 64;

/// The union of the relations of one component. No text can spell it.
const COMPONENT: &str = "#component";

/// Stored rows that a goal reads.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Input {
    pub name: Name,
    pub part: Part,
    /// Counting the tag, if it has one.
    pub arity: usize,
}

/// For each input, whether it gained rows and whether it lost any.
pub(crate) type Signs = Vec<[bool; 2]>;

pub(crate) struct Tracked {
    pub goal: Rule,
    /// Sorted.
    pub inputs: Vec<Input>,
    /// Where the aggregates that it reaches stand.
    pub aggregates: Vec<Place>,
    /// For how many more changes [`Method::BackwardForward`] goes first, since the other lately ran over its budget.
    pub backward_first: AtomicU8,
    /// Each relation that it reaches, but for those that are read as beliefs.
    rules: BTreeMap<Name, Vec<Arc<Rule>>>,
    /// For each input, the columns in which it may have `null`.
    null_columns: Vec<Vec<usize>>,
    sought: Sought,
    /// The relations that are derived after a change, and were believed before it.
    revised: Vec<Name>,
    plans: Cache<(Signs, Method), Option<Arc<Plan>>>,
}

impl Tracked {
    /// The relations that `is_believed` accepts count as stored, and their rules are not followed.
    pub fn new(goal: Rule, rulebook: &dyn Rulebook, is_believed: &dyn Fn(&str) -> bool, sought: Sought) -> Self {
        let (mut inputs, mut rules) = (Vec::new(), BTreeMap::<Name, Vec<_>>::new());
        let rules_of = |name: &Name| rules.entry(name.clone()).or_insert_with(|| rulebook.rules(name)).clone();
        whilom_lang::reach([], [&goal], rules_of, |_, read| {
            let (name, arity) = (read.atom.relation.clone(), read.atom.arguments.len());
            let (part, arity) = match read.follows_rules() {
                false => (Part::WithIds, arity + 1),
                true if is_believed(&name) => (Part::Beliefs, arity),
                true => (Part::Tuples, arity),
            };
            if read.counts_copies && rulebook.has_copies(&name) {
                inputs.push(Input { name: name.clone(), part: Part::WithCopies, arity: arity + 1 });
            }
            inputs.push(Input { name, part, arity });
            part == Part::Tuples
        });
        inputs.sort_unstable();
        inputs.dedup();
        inputs.retain(|Input { name, part, .. }| {
            *part != Part::Tuples || rules[name].is_empty() || rulebook.is_stored(name)
        });
        let nulls = |Input { name, part, .. }: &Input| match part {
            Part::Beliefs => whilom_plan::null_columns(name, rulebook),
            _ => rulebook.null_columns(name),
        };
        let null_columns = inputs.iter().map(nulls).collect();
        let all = rules.values().flatten().map(|rule| &**rule).chain([&goal]);
        let aggregates = all.flat_map(places_in).cloned().collect();
        let (revised, plans) = (Vec::new(), Cache::new(MOST_PLANS));
        Self { goal, inputs, aggregates, backward_first: AtomicU8::new(0), rules, null_columns, sought, revised, plans }
    }

    /// All the tuples of some relations that depend on each other, each given with its arity, where the state before a
    /// change has their beliefs. If there are several, a row has its relation's position, then the tuple, then zeros.
    pub fn of_beliefs(
        relations: &[(Name, usize)],
        rulebook: &dyn Rulebook,
        is_believed: &dyn Fn(&str) -> bool,
    ) -> Self {
        let mut tracked = Self::new(Rule::all_of(&relations[0].0, relations[0].1), rulebook, is_believed, Sought::Both);
        tracked.revised = relations.iter().map(|(name, _)| name.clone()).collect();
        if relations.len() > 1 {
            let (union, width) = (Name::from(COMPONENT), 1 + relations.iter().map(|own| own.1).max().unwrap_or(0));
            let copy = |((name, arity), position): (&(Name, usize), i64)| {
                let mut rule = Rule::all_of(name, *arity).concluding("", &union);
                rule.heads[0].arguments.insert(0, Expr::Const(Value::Int(position)));
                rule.heads[0].arguments.resize(width, Expr::Const(Value::Int(0)));
                Arc::new(rule)
            };
            tracked.rules.insert(union.clone(), relations.iter().zip(0..).map(copy).collect());
            tracked.goal = Rule::all_of(&union, width);
        }
        tracked
    }

    /// The relations whose beliefs it is for, if any.
    pub fn revised(&self) -> &[Name] {
        &self.revised
    }

    /// How many relations it reaches, beside those that are read as beliefs.
    pub fn relations_reached(&self) -> usize {
        self.rules.len()
    }

    /// Whether it reaches a recursion that is not read as beliefs.
    pub fn is_recursive(&self) -> bool {
        let plan = self.plan_for(vec![[true; 2]; self.inputs.len()], Method::Forward);
        plan.is_some_and(|plan| plan.reaches_recursion(plan.goal))
    }

    /// Whether it reads scores, every one of which may change with any commit.
    pub fn searches(&self) -> bool {
        self.position(whilom_lang::SEARCH, None).is_some()
    }

    /// How many columns its answer has.
    pub fn arity(&self) -> usize {
        self.goal.heads.first().map_or(0, |head| head.arguments.len())
    }

    /// The goal and all the rules that it reaches.
    pub fn all_rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.values().flatten().map(|rule| &**rule).chain([&self.goal])
    }

    /// Whether the goal reads a relation, through any chain of rules.
    pub fn reaches(&self, relation: &Name) -> bool {
        self.rules.contains_key(relation) || self.inputs.iter().any(|input| input.name == *relation)
    }

    /// Whether its plans also serve the state that `earlier` was made for. They may not once a relation is altered,
    /// since that forgets where the relation had `null`, whether it had copies, or that it was stored at all.
    pub fn covers(&self, earlier: &Self) -> bool {
        earlier.inputs.iter().zip(&earlier.null_columns).all(|(input, nulls)| {
            let own = self.inputs.binary_search(input).map(|at| &self.null_columns[at]);
            own.is_ok_and(|own| nulls.iter().all(|column| own.contains(column)))
        })
    }

    /// Whether `other` has the same rules for each relation that this reaches.
    pub fn has_rules_of(&self, other: &dyn Rulebook) -> bool {
        // A rule that is written twice adds twice to a total.
        let are_same = |own: &[Arc<Rule>], others: &[Arc<Rule>]| {
            let aggregates = own.iter().any(|rule| rule.aggregating_head().is_some());
            own == others || (!aggregates && HashSet::from_iter(own) == HashSet::from_iter(others))
        };
        self.rules.iter().all(|(name, own)| **name == *COMPONENT || are_same(own, &other.rules(name)))
    }

    /// Whether `other` has the same goal, and the same rules for it.
    pub fn is_like(&self, other: &Self) -> bool {
        self.goal == other.goal && self.has_rules_of(other)
    }

    /// Whether the goal gives a value for some argument, so that its whole answer is likely to be cheap.
    pub fn is_bound(&self) -> bool {
        let mut arguments = self.goal.reads().into_iter().flat_map(|read| &read.atom.arguments).flatten();
        arguments.any(|argument| matches!(argument, Expr::Const(_) | Expr::Param(_)))
    }

    /// Where a relation of one of its plans stands among the inputs.
    pub fn position(&self, name: &str, tag: Option<Tag>) -> Option<usize> {
        let first = self.inputs.partition_point(|input| *input.name < *name);
        let mut named = self.inputs[first..].iter().take_while(|input| *input.name == *name);
        named.position(|input| tag_of(input.part) == tag).map(|at| first + at)
    }

    /// The plan for any change with these signs; `None` if none can make a difference of the kind sought.
    pub fn plan_for(&self, signs: Signs, method: Method) -> Option<Arc<Plan>> {
        let key = (signs, method);
        self.plans.get(&key).unwrap_or_else(|| {
            let change = Signed { tracked: self, signs: &key.0, method };
            let plan = Plan::for_change(&self.goal, self, &change, self.sought).map(Arc::new);
            self.plans.insert(key, plan.clone(), 0);
            plan
        })
    }
}

impl Rulebook for Tracked {
    fn rules(&self, relation: &str) -> Vec<Arc<Rule>> {
        self.rules.get(relation).cloned().unwrap_or_default()
    }

    fn null_columns(&self, relation: &str) -> Vec<usize> {
        let inputs = [None, Some(Tag::Id)].into_iter().filter_map(|tag| self.position(relation, tag));
        inputs.flat_map(|at| &self.null_columns[at]).copied().collect()
    }

    fn is_stored(&self, relation: &str) -> bool {
        self.position(relation, None).is_some()
    }

    fn has_copies(&self, relation: &str) -> bool {
        self.position(relation, Some(Tag::Copy)).is_some()
    }

    fn is_believed(&self, relation: &str) -> bool {
        self.position(relation, None).is_some_and(|at| self.inputs[at].part == Part::Beliefs)
    }
}

struct Signed<'a> {
    tracked: &'a Tracked,
    signs: &'a [[bool; 2]],
    method: Method,
}

impl Signed<'_> {
    fn of(&self, relation: &Stored) -> [bool; 2] {
        self.tracked.position(&relation.name, relation.tag).map_or([false; 2], |at| self.signs[at])
    }
}

impl Change for Signed<'_> {
    fn gained(&self, relation: &Stored) -> bool {
        self.of(relation)[0]
    }

    fn lost(&self, relation: &Stored) -> bool {
        self.of(relation)[1]
    }

    fn was_believed(&self, relation: &str) -> bool {
        self.tracked.revised.iter().any(|name| **name == *relation)
    }

    fn method(&self) -> Method {
        self.method
    }
}
