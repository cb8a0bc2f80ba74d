//! Tasks: the rules to run for one request, grouped in the order in which they must run.

use std::sync::OnceLock;

use whilom_core::Shift;

use crate::incremental::Incremental;
use crate::relation::Relation;
use crate::rule::{Condition, RelationId, RelationRef, Rule, Timing};
use crate::selection::{Node, Selection};
use crate::strata::components;

/// The rules that derive a stratum in full, or one relation for some keys.
///
/// A task has relations of its own, its members, which last for one run of it. To derive `path` for given values of
/// its first column, a task has the members `keys` and `answer`:
///
/// ```text
/// answer(A, B) :- edge(A, B), keys(A).
/// answer(A, C) :- answer(A, B), edge(B, C).
/// ```
#[derive(Debug)]
pub struct Task {
    /// The relations that it derives. With keys, [`Task::KEYS`] holds them and [`Task::ANSWER`] gets the result.
    pub members: Vec<Member>,
    /// Each group reads only itself and earlier ones.
    pub groups: Vec<Group>,
    /// The columns that the keys are for, ascending; none for a task in full.
    pub key_columns: Vec<usize>,
    /// How its cost compares with that of the whole relation.
    pub kind: TaskKind,
}

/// The kinds of [`Task`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskKind {
    /// It costs about what the tuples of its keys cost in the whole relation. A task in full is one too.
    Direct,
    /// It walks from each key, and so repeats work where the walks meet.
    Walk,
    /// It finds further keys that it needs, and derives their tuples too.
    Magic,
    /// The same, with all members in one recursive group. One run can then take the keys of many requests, and
    /// [`Task::ANSWER`] has the tuples of just those in [`Task::KEYS`].
    SharedMagic,
}

/// A relation that lasts for one run of a task.
#[derive(Debug)]
pub struct Member {
    /// How many columns it has.
    pub arity: usize,
    /// The rules that conclude it.
    pub rules: Vec<Rule>,
    /// Whether its own group reads its maximal intervals, as an episode or an `always` does. A round's delta must then
    /// hold each interval that grew, whole, and not only the new instants.
    pub needs_maximal_intervals: bool,
    /// The relation of the plan whose tuples it holds some or all of, for a trace.
    pub relation: Option<RelationId>,
    /// If it holds keys for magic sets, the relation and the columns that they are for.
    pub keys_of: Option<(RelationId, Vec<usize>)>,
    /// As [`Relation::selection`].
    pub selection: Option<Box<Selection>>,
    /// As [`Relation::node`].
    pub node: Option<Box<Node>>,
}

/// Members that depend on each other, and so are derived together.
#[derive(Debug)]
pub struct Group {
    /// Positions in [`Task::members`], ascending.
    pub members: Vec<usize>,
    /// Whether it runs in rounds: its rules read its members, or one of those has a selection.
    pub recursive: bool,
    /// The ways to partition the recursion. Each names, for every member, a column that the rules pass through
    /// unchanged, as `path(X, Z) :- path(X, Y), edge(Y, Z)` does with `X`. Tuples that differ there never meet, so
    /// each value can have a fixpoint of its own.
    pub partitions: Vec<Vec<usize>>,
    pub(crate) incremental: OnceLock<Option<Box<Incremental>>>,
}

impl Member {
    pub(crate) fn new(arity: usize, rules: Vec<Rule>) -> Self {
        Self {
            arity,
            rules,
            needs_maximal_intervals: false,
            relation: None,
            keys_of: None,
            selection: None,
            node: None,
        }
    }

    /// One that holds some or all tuples of the relation `id`.
    pub(crate) fn of(id: RelationId, relation: &Relation, rules: Vec<Rule>) -> Self {
        let (selection, node) = (relation.selection.clone(), relation.node.clone());
        Self { relation: Some(id), selection, node, ..Self::new(relation.arity, rules) }
    }
}

impl Task {
    /// The member that holds the keys.
    pub const KEYS: usize = 0;
    /// The member that gets at least every tuple with one of the keys, each with all its validity.
    pub const ANSWER: usize = 1;

    pub(crate) fn new(mut members: Vec<Member>, key_columns: Vec<usize>, kind: TaskKind) -> Self {
        if kind == TaskKind::SharedMagic {
            let all = (0..members.len()).collect();
            let groups = vec![Group { partitions: Vec::new(), ..Group::new(&mut members, all) }];
            return Self { members, groups, key_columns, kind };
        }
        let edges = members.iter().enumerate().flat_map(|(at, member)| {
            member.rules.iter().flat_map(Rule::atoms).filter_map(move |atom| Some((at, atom.relation.member()?)))
        });
        let components = components(members.len(), edges);
        let groups = components.into_iter().map(|group| Group::new(&mut members, group)).collect();
        Self { members, groups, key_columns, kind }
    }
}

impl Group {
    pub(crate) fn new(all: &mut [Member], members: Vec<usize>) -> Self {
        let recursive = members.iter().any(|&member| all[member].selection.is_some());
        let mut group = Self { members, recursive, partitions: Vec::new(), incremental: OnceLock::new() };
        let mut whole = Vec::new();
        for rule in group.members.iter().flat_map(|&member| &all[member].rules) {
            for literal in &rule.body {
                if let Condition::Join(atom, timing) = &literal.condition
                    && let Some(at) = group.position(atom.relation)
                {
                    group.recursive = true;
                    if matches!(timing, Timing::Episode { .. }) || matches!(rule.shift, Some(Shift::Within(..))) {
                        whole.push(group.members[at]);
                    }
                }
            }
        }
        whole.into_iter().for_each(|member| all[member].needs_maximal_intervals = true);
        if group.recursive {
            group.partitions =
                (0..all[group.members[0]].arity).filter_map(|column| group.passed_through(all, column)).collect();
        }
        group
    }

    /// Where `relation` stands in `members`.
    pub fn position(&self, relation: RelationRef) -> Option<usize> {
        self.members.binary_search(&relation.member()?).ok()
    }

    /// Whether `rule` reads one of its members.
    pub fn is_read_by(&self, rule: &Rule) -> bool {
        rule.atoms().any(|atom| self.position(atom.relation).is_some())
    }

    /// Follows `column` of the first member from each head into the atoms that it reads.
    fn passed_through(&self, all: &[Member], column: usize) -> Option<Vec<usize>> {
        let mut columns = vec![None; self.members.len()];
        columns[0] = Some(column);
        let mut pending = vec![(0, column)];
        while let Some((at, column)) = pending.pop() {
            // A group must not be split, and totals wait for each other in one order.
            let member = &all[self.members[at]];
            if member.node.is_some() || member.selection.as_ref().is_some_and(|own| column >= own.keys) {
                return None;
            }
            for rule in &all[self.members[at]].rules {
                for atom in rule.atoms() {
                    let Some(input) = self.position(atom.relation) else { continue };
                    let found = atom.terms.iter().position(|&term| term == rule.head[column])?;
                    match columns[input].replace(found) {
                        None => pending.push((input, found)),
                        Some(known) if known != found => return None,
                        Some(_) => {}
                    }
                }
            }
        }
        columns.into_iter().collect()
    }
}
