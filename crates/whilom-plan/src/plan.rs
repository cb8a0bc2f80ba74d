//! A plan: the relations that a goal reaches, in strata, and the tasks that derive them.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use whilom_core::{Interval, Name, Place, Value};
use whilom_lang::checked;

use crate::lower::Lowering;
use crate::task::components;
use crate::{Aggregation, Member, Reach, Rule, Rulebook, Site, Target, Task, Trace, demand, reach};

/// A position in [`Plan::relations`].
pub type RelationId = usize;

/// A relation that the source holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stored {
    /// Its name.
    pub name: Name,
    /// Its columns, counting the id if it has one.
    pub arity: usize,
    /// Whether each statement is its own tuple, with its id as one more column at the end.
    pub with_ids: bool,
    /// Which of its rows. Only a plan for a change reads any but the current ones.
    pub version: Version,
}

/// Which rows of a stored relation to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Version {
    /// Those of the state asked about, which is the one after a change.
    Current,
    /// Those of the state before the change.
    Before,
    /// Some of the current ones, among them all that did not hold before.
    Gained,
    /// Some of the earlier ones, among them all that no longer hold.
    Lost,
    /// What the rules concluded before the change, as the store has kept it.
    Believed,
}

/// A value that is fixed for one evaluation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// This value.
    Value(Value),
    /// A position in [`Plan::parameters`].
    Parameter(usize),
    /// `now`.
    Now,
}

/// Where a relation's tuples come from.
#[derive(Clone, Debug)]
pub enum Definition {
    /// The source.
    Stored(Stored),
    /// A list, as a program's facts are.
    Facts(Vec<(Vec<Value>, Interval)>),
    /// The union of rules.
    Rules(Vec<Rule>),
    /// All columns but the last are group keys, and the last is the aggregate at each instant.
    Aggregate {
        /// Which aggregate.
        function: Aggregation,
        /// The keys, then the locals. The last column is the value, unless this is a count.
        input: RelationId,
        /// The aggregate's text.
        place: Place,
        /// The rule that it stands in.
        rule: Place,
        /// Where to note its failures, if they matter.
        site: Option<Site>,
    },
}

/// A relation of the user's, or one that stands for part of a body.
#[derive(Clone, Debug)]
pub struct Relation {
    /// The user's name for it, if it has one.
    pub name: Option<Name>,
    /// How many columns it has.
    pub arity: usize,
    /// Where its tuples come from.
    pub definition: Definition,
    /// The columns without which it cannot be derived, ascending.
    pub needs: Vec<usize>,
    /// Whether it stands for part of a body.
    pub is_part: bool,
    /// Whether it holds what a change may have touched, and so is where to start.
    pub is_change: bool,
    /// How far beyond the instants asked for it must be right.
    pub reach: Reach,
    /// Its position in [`Plan::strata`].
    pub stratum: usize,
    /// What a traced evaluation does with it.
    pub trace: Trace,
}

impl Relation {
    pub(crate) fn new(arity: usize, definition: Definition) -> Self {
        let is_change =
            matches!(definition, Definition::Stored(Stored { version: Version::Gained | Version::Lost, .. }));
        Self {
            name: None,
            arity,
            definition,
            needs: Vec::new(),
            is_part: false,
            is_change,
            reach: Reach::NONE,
            stratum: 0,
            trace: Trace::Off,
        }
    }

    /// Its rules, if it has any.
    pub fn rules(&self) -> &[Rule] {
        if let Definition::Rules(rules) = &self.definition { rules } else { &[] }
    }

    /// The relations that it reads.
    pub fn inputs(&self) -> impl Iterator<Item = RelationId> {
        let aggregated = if let Definition::Aggregate { input, .. } = self.definition { Some(input) } else { None };
        let read = self.rules().iter().flat_map(Rule::atoms).filter_map(|atom| match atom.target {
            Target::Relation(input) => Some(input),
            Target::Member(_) => None,
        });
        read.chain(aggregated)
    }
}

/// A goal and the rules that it reaches, ready to run any number of times on any thread.
///
/// Which columns a join binds is known only as it runs, so tasks are made when first asked for, and kept.
pub struct Plan {
    /// The relations, among them [`Plan::goal`].
    pub relations: Vec<Relation>,
    /// The relation that holds the answer.
    pub goal: RelationId,
    /// Sets of relations that depend on each other, each sorted, and each after those that it reads.
    pub strata: Vec<Vec<RelationId>>,
    /// What [`Term::Constant`](crate::Term::Constant) refers to.
    pub constants: Vec<Constant>,
    pub(crate) parameters: Vec<Name>,
    /// For a plan of a change, the relations of the plain plan, which sites refer to.
    pub(crate) plain: Option<Vec<Relation>>,
    full_tasks: Vec<OnceLock<Task>>,
    keyed_tasks: Vec<Mutex<TasksByColumns>>,
}

type TasksByColumns = HashMap<Vec<usize>, Arc<[Task]>>;

impl Plan {
    /// Plans a goal, whose one head gives the columns and may have a time suffix. The head's name is not read.
    pub fn new(goal: &checked::Rule, rulebook: &dyn Rulebook) -> Self {
        let mut lowering = Lowering::new(rulebook, goal);
        let goal = lowering.goal(goal);
        lowering.into_plan(goal)
    }

    pub(crate) fn assemble(
        mut relations: Vec<Relation>,
        goal: RelationId,
        constants: Vec<Constant>,
        parameters: Vec<Name>,
    ) -> Self {
        let edges = relations.iter().enumerate().flat_map(|(id, relation)| relation.inputs().map(move |to| (id, to)));
        let strata = components(relations.len(), edges);
        for (at, stratum) in strata.iter().enumerate() {
            stratum.iter().for_each(|&id| relations[id].stratum = at);
        }
        reach::assign(&mut relations, &strata);
        let full_tasks = strata.iter().map(|_| OnceLock::new()).collect();
        let keyed_tasks = relations.iter().map(|_| Mutex::default()).collect();
        Self { relations, goal, strata, constants, parameters, plain: None, full_tasks, keyed_tasks }
    }

    /// The parameters that it reads.
    pub fn parameters(&self) -> &[Name] {
        &self.parameters
    }

    /// The stored relations that it may read.
    pub fn stored(&self) -> impl Iterator<Item = &Stored> {
        self.relations.iter().filter_map(|relation| match &relation.definition {
            Definition::Stored(stored) => Some(stored),
            _ => None,
        })
    }

    /// The task that derives a whole stratum of rules. Its members are the stratum's relations, in order.
    pub fn in_full(&self, stratum: usize) -> &Task {
        self.full_tasks[stratum].get_or_init(|| {
            let member = |&id: &RelationId| {
                let mut rules = self.relations[id].rules().to_vec();
                for atom in rules.iter_mut().flat_map(|rule| &mut rule.body).filter_map(|l| l.condition.atom_mut()) {
                    if let Target::Relation(input) = atom.target
                        && let Ok(at) = self.strata[stratum].binary_search(&input)
                    {
                        atom.target = Target::Member(at);
                    }
                }
                Member { relation: Some(id), ..Member::new(self.relations[id].arity, rules) }
            };
            Task::new(self.strata[stratum].iter().map(member).collect(), Vec::new())
        })
    }

    /// Ways to derive a relation with rules for given values of `columns`, which are ascending and include its
    /// `needs`. Any one of them will do, and none means that deriving it in full costs no more.
    pub fn for_keys(&self, relation: RelationId, columns: &[usize]) -> Arc<[Task]> {
        let mut known = self.keyed_tasks[relation].lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(tasks) = known.get(columns) {
            return tasks.clone();
        }
        known.entry(columns.to_vec()).or_insert(demand::tasks(self, relation, columns).into()).clone()
    }

    /// The relation that `target` names, if it is in the same stratum as `head`.
    pub(crate) fn recursive_input(&self, head: RelationId, target: Target) -> Option<RelationId> {
        let Target::Relation(input) = target else { return None };
        (self.relations[input].stratum == self.relations[head].stratum).then_some(input)
    }
}
