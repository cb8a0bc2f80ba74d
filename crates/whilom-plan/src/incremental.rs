//! A recursion whose inputs are members too, so that it can go on when they get more rows.

use whilom_core::Comparison;

use crate::rule::{Atom, Condition, RelationRef, Role, Rule, Term, Timing};
use crate::task::{Group, Member, Task, TaskKind};

/// The recursive rules of one group, with a member in the place of each relation that they join.
///
/// For `path(A, C) :- path(A, B), edge(B, C)`, both atoms are then recursive, and a new edge is a delta as a new path is.
#[derive(Debug)]
pub struct Incremental {
    /// The members of the task that it was made from keep their positions. It has one group.
    pub task: Task,
    /// What each further member stands for.
    pub inputs: Vec<RelationRef>,
}

impl Task {
    /// The incremental form of a recursive group. It has one if its rules treat all instants alike, make no values,
    /// and search no atom by a comparison.
    pub fn incremental<'t>(&self, group: &'t Group) -> Option<&'t Incremental> {
        group.incremental.get_or_init(|| Incremental::new(self, group).map(Box::new)).as_deref()
    }
}

impl Incremental {
    fn new(task: &Task, group: &Group) -> Option<Self> {
        let mut members = Vec::from_iter(task.members.iter().map(|member| Member::new(member.arity, Vec::new())));
        let mut inputs = Vec::new();
        for &at in &group.members {
            let member = Some(&task.members[at]).filter(|own| own.selection.is_none() && own.node.is_none())?;
            if member.rules.iter().any(|rule| rule.role != Role::Conclude) {
                return None;
            }
            for rule in member.rules.iter().filter(|rule| group.is_read_by(rule)) {
                let mut rule = is_pointwise(rule).then(|| rule.clone())?;
                for literal in &mut rule.body {
                    let Condition::Join(atom, _) = &mut literal.condition else { continue };
                    if group.position(atom.relation).is_none() {
                        let input = inputs.iter().position(|&own| own == atom.relation).unwrap_or_else(|| {
                            inputs.push(atom.relation);
                            members.push(Member::new(atom.terms.len(), Vec::new()));
                            inputs.len() - 1
                        });
                        atom.relation = RelationRef::Member(task.members.len() + input);
                    }
                }
                members[at].rules.push(rule);
            }
        }
        let all = group.members.iter().copied().chain(task.members.len()..members.len()).collect();
        let groups = vec![Group::new(&mut members, all)];
        Some(Self { task: Task { members, groups, key_columns: Vec::new(), kind: TaskKind::Direct }, inputs })
    }
}

fn is_pointwise(rule: &Rule) -> bool {
    let fits = |condition: &Condition| match condition {
        Condition::Join(atom, Timing::Same) | Condition::Subtract(atom) => atom.needs.is_empty(),
        Condition::Compare(..) | Condition::Test(..) | Condition::Between(..) => {
            !condition.invents() && !is_searched(rule, condition)
        }
        Condition::Join(..) | Condition::From(_) | Condition::To(_) | Condition::At(_) => false,
    };
    rule.shift.is_none() && rule.body.iter().all(|literal| fits(&literal.condition))
}

/// Whether a comparison picks the rows of one atom by those of another. A member that grows cannot be searched so.
fn is_searched(rule: &Rule, condition: &Condition) -> bool {
    let has_all = |atom: &Atom| condition.vars().into_iter().all(|var| atom.terms.contains(&Term::Var(var)));
    condition.is_searchable() && condition.compares(Comparison::NotEqual).is_none() && !rule.atoms().any(has_all)
}
