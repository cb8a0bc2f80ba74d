//! Demand for a recursive total: only the groups that were asked for, and those that they depend on.
//!
//! ```text
//! wanted(G) :- keys(G), groups(G).
//! wanted(P) :- edges(_, P).
//! edges(G, P) :- wanted(G), depends(G, P).
//! ```
//!
//! Each rule of the recursion is then joined with `wanted`.

use crate::plan::Plan;
use crate::rule::{RelationId, RelationRef, Rule, Term, first_vars, terms_of};
use crate::selection::Node;
use crate::task::{Member, Task, TaskKind};

/// `None` if the `columns` have none of the relation's keys.
pub(super) fn rewrite(plan: &Plan, relation: RelationId, node: &Node, columns: &[usize]) -> Option<Task> {
    columns.iter().find(|&&column| node.terms.contains(&Term::Var(column)))?;
    let own = &plan.relations[relation];
    let others = plan.strata[own.stratum].iter().copied().filter(|&id| id != relation);
    let ids = Vec::from_iter([relation].into_iter().chain(others));
    let mut members = vec![Member::new(columns.len(), Vec::new())];
    members.extend(plan.members(&ids, |id| Some(Task::ANSWER + ids.iter().position(|&own| own == id)?)));
    let [wanted, edges] = [0, 1].map(|offset| RelationRef::Member(members.len() + offset));
    for Member { rules, node, .. } in &mut members {
        let Some(node) = node else { continue };
        node.edges = edges;
        rules.iter_mut().for_each(|rule| rule.join_hidden(wanted, node.of(&rule.head)));
    }

    let (width, place) = (node.terms.len(), &own.rules().first()?.place);
    let rule = |head: &[Term], body: &[(RelationRef, &[Term])]| {
        let mut rule = Rule { head: head.to_vec(), reach: own.reach, ..Rule::empty(own.arity.max(2 * width), place) };
        body.iter().for_each(|&(relation, terms)| rule.join_hidden(relation, terms.to_vec()));
        rule
    };
    let (keys, edge) = ((RelationRef::Member(Task::KEYS), &terms_of(columns)[..]), first_vars(2 * width));
    let (group, dependency) = edge.split_at(width);
    let asked = rule(&node.terms, &[keys, (RelationRef::Plan(node.groups), &node.terms)]);
    members.push(Member::new(width, vec![asked, rule(dependency, &[(edges, &edge)])]));
    members.push(Member::new(2 * width, vec![rule(&edge, &[(wanted, group), (node.edges, &edge)])]));
    Some(Task::new(members, columns.to_vec(), TaskKind::Magic))
}
