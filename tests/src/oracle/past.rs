//! `as of`: each transaction that is read lends a world its statements and its rules, under names of their own.

use std::collections::BTreeSet;

use super::store::State;
use super::syntax::{Atom, Formula, Item};
use super::world::World;

/// Gives `world` all that `goal` and the `local` rules read with `as of`. `states` has each transaction's, and `stored`
/// are the relations known in all. With `fixed`, that state's rules apply in each. `None` if a transaction is to come.
pub fn lend(
    world: &mut World,
    (goal, local): (&Formula, &[Item]),
    states: &[State],
    fixed: Option<&State>,
    stored: &BTreeSet<String>,
) -> Option<()> {
    let own = State::default().rules(local);
    let mut pending = Vec::from_iter(own.iter().map(|rule| &rule.body).chain([goal]).flat_map(Formula::atoms).cloned());
    let (mut lent, mut copied) = (BTreeSet::new(), BTreeSet::new());
    while let Some(atom) = pending.pop() {
        let Some(tx) = atom.as_of.filter(|_| lent.insert(atom.source().into_owned())) else { continue };
        let state = states.get(tx as usize)?;
        state.lend_statements(world, |relation| (*relation == atom.relation).then(|| atom.source().into_owned()));
        if atom.relation == "search" {
            super::search::lend(world, state, &atom.source());
        }
        if stored.contains(&atom.relation) || matches!(&*atom.relation, "sys_statement" | "sys_value") {
            world.know(&atom.source());
        }
        for (at, mut rule) in fixed.unwrap_or(state).rules(local).into_iter().enumerate() {
            if rule.heads.iter().any(|head| head.atom.relation == atom.relation) && copied.insert((tx, at)) {
                for head in rule.heads.iter_mut().map(|head| &mut head.atom) {
                    head.relation = Atom { as_of: Some(tx), ..head.clone() }.source().into_owned();
                    world.know(&head.relation);
                }
                rule.body.change_atoms(&mut |atom| atom.as_of = atom.as_of.or(Some(tx)));
                pending.extend(rule.body.atoms().cloned());
                world.add_rule(rule);
            }
        }
    }
    Some(())
}
