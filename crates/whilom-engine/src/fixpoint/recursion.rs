//! A recursive group: its rules, and how its members are stored.

use std::sync::OnceLock;

use smallvec::{SmallVec, smallvec};
use whilom_core::{Error, ErrorCode, Result};
use whilom_plan::{Condition, Group, Member, Role, Rule, Task, TaskKind, Timing};

use super::scope::{MemberState, Scope};
use crate::data::growing::GrowingRelation;
use crate::data::tuple_set::{SetOptions, TupleSet};
use crate::planner::Catalog;

/// A recursion that computes new values may run this many times `max_growth` rounds beyond the size of its input.
const INVENTION_ROUNDS: usize = 30;

/// What all rounds of a recursive group have in common, in all of its partitions.
pub(super) struct Recursion<'t> {
    pub group: &'t Group,
    pub members: Vec<&'t Member>,
    /// The rules that read the group, each with its head's position in the group.
    pub rules: Vec<(usize, &'t Rule)>,
    /// Whether it takes more keys after it has come to rest.
    is_shared: bool,
    pub timed: bool,
    pub moves_in_time: bool,
    /// For each member, whether some rule reads more of it than its delta.
    reads_history: SmallVec<[bool; 8]>,
    /// For each member, a better way to store it, once one partition has found one.
    pub layouts: Vec<OnceLock<SetOptions>>,
}

impl<'t> Recursion<'t> {
    pub fn new(task: &'t Task, group: &'t Group, scope: &Scope) -> Self {
        let members: Vec<&Member> = group.members.iter().map(|&member| &task.members[member]).collect();
        let all =
            || members.iter().enumerate().flat_map(|(at, member)| member.rules.iter().map(move |rule| (at, rule)));
        let rules: Vec<_> = all().filter(|(_, rule)| group.is_read_by(rule)).collect();
        let mut reads_history = smallvec![false; members.len()];
        for (_, rule) in &rules {
            let has_several = recursive_joins(rule, group).nth(1).is_some();
            for (_, input, timing) in recursive_joins(rule, group) {
                reads_history[input] |= has_several || timing != Timing::Same;
            }
        }
        Self {
            timed: all().any(|(_, rule)| rule.is_timed(|input| scope.is_timed(input))),
            moves_in_time: rules.iter().any(|(_, rule)| rule.shift.is_some()),
            is_shared: task.kind == TaskKind::SharedMagic,
            layouts: members.iter().map(|_| OnceLock::new()).collect(),
            reads_history,
            group,
            members,
            rules,
        }
    }

    /// The same for rows that have no time, with the history of every member kept.
    pub fn timeless_and_watched(self) -> Self {
        Self { timed: false, reads_history: smallvec![true; self.members.len()], ..self }
    }

    /// Makes a member readable as it grows, and returns the set for its tuples.
    pub fn open<'a>(&self, scope: &mut Scope<'_, 'a>, at: usize) -> TupleSet<'a> {
        let (member, context) = (self.members[at], scope.context);
        let timed = self.timed && member.rules.iter().any(|rule| rule.role == Role::Conclude);
        // The keys and the answers of a shared run are read from outside while they grow.
        let is_watched = self.is_shared && (at == Task::ANSWER || member.keys_of.is_some());
        let growing = GrowingRelation::new(timed, self.reads_history[at] || is_watched, context.env);
        scope.members[self.group.members[at]] = MemberState::Growing(Box::new(growing));
        if let Some(&options) = self.layouts[at].get() {
            return TupleSet::new(SetOptions { round: 0, ..options }, context.env);
        }
        let is_passed_through = |column: usize| self.group.partitions.iter().any(|columns| columns[at] == column);
        let set_column = (0..member.arity).max_by_key(|&column| !is_passed_through(column));
        let max_growth = self.moves_in_time.then_some(context.max_growth);
        let maximal_intervals = member.needs_maximal_intervals;
        TupleSet::new(
            SetOptions { maximal_intervals, max_growth, ..SetOptions::new(member.arity, timed, set_column) },
            context.env,
        )
    }

    /// Stops a recursion that counts upward without end. It adds only a few bytes a round, so the memory budget would
    /// take hours to stop it.
    pub fn check_invention(&self, scope: &Scope, round: usize) -> Result<()> {
        let spare = INVENTION_ROUNDS.saturating_mul(scope.context.settings.max_growth as usize);
        if round < spare || !round.is_multiple_of(1024) {
            return Ok(());
        }
        let outside = self
            .rules
            .iter()
            .flat_map(|(_, rule)| rule.atoms())
            .filter(|atom| self.group.position(atom.relation).is_none());
        let input: usize = outside.map(|atom| scope.rows(atom.relation)).fold(0, usize::saturating_add);
        let invents = |rule: &Rule| rule.body.iter().any(|literal| literal.condition.invents());
        match self.rules.iter().find(|(_, rule)| round - spare > input && invents(rule)) {
            None => Ok(()),
            Some((_, rule)) => {
                let message = whilom_core::hinted(
                    format!("this recursion still makes new values after {round} rounds; bound them with a comparison"),
                    ", or raise <max_growth>",
                );
                Err(Error::new(ErrorCode::Limit, message).at(&rule.place))
            }
        }
    }
}

/// Each join with the group: its position in the body, its member's position in the group, and its timing.
pub(super) fn recursive_joins(rule: &Rule, group: &Group) -> impl Iterator<Item = (usize, usize, Timing)> {
    rule.body.iter().enumerate().filter_map(|(at, literal)| match &literal.condition {
        Condition::Join(atom, timing) => Some((at, group.position(atom.relation)?, *timing)),
        _ => None,
    })
}
