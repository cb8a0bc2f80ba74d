//! Gives the atoms of a finished case named columns, or `as of`.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::Case;
use crate::oracle::syntax::{Atom, Expr, Item, Rule};
use crate::oracle::value::Value;

/// Has most atoms of the declared relations name their columns, in any order, and leave out what they can.
pub(super) fn name_columns(case: &mut Case, seed: u64) {
    let declared = |item: &Item| if let Item::Declare(own) = item { Some(own.relation.clone()) } else { None };
    let declared: BTreeSet<_> = case.scripts.iter().flat_map(|script| &script.0).filter_map(declared).collect();
    let mut name = |atom: &mut Atom, is_concluded: bool| {
        // An atom is spelled alike wherever it stands, so that a constraint that is repeated stays the same one.
        let spelling = format!("{atom:?}").bytes().fold(seed, |hash, byte| hash.wrapping_mul(31) ^ u64::from(byte));
        let (mut random, implied) =
            (Rng::with_seed(spelling), if is_concluded { Expr::Const(Value::Null) } else { Expr::Wild });
        if declared.contains(&atom.relation) && random.u8(..4) > 0 {
            atom.named = (0..atom.arguments.len()).filter(|&at| atom.arguments[at] != implied).collect();
            random.shuffle(&mut atom.named);
        }
    };
    let scripts = case.scripts.iter_mut().flat_map(|script| &mut script.0);
    scripts.chain(&mut case.local).for_each(|item| each_atom(item, &mut name));
    case.goals.iter_mut().for_each(|(goal, _)| goal.change_atoms(&mut |atom| name(atom, false)));
}

/// Has some atoms of the goals and the local rules read one of two transactions up to `latest`.
pub(super) fn read_the_past(case: &mut Case, latest: u64, seed: u64) {
    let mut random = Rng::with_seed(seed);
    let transactions = [random.u64(1..=latest.min(4)), random.u64(1..=latest)];
    let mut date = |atom: &mut Atom| atom.as_of = transactions.get(random.usize(..4)).copied();
    case.goals.iter_mut().for_each(|(goal, _)| goal.change_atoms(&mut date));
    for item in &mut case.local {
        if let Item::Rule(rule) = item {
            rule.body.change_atoms(&mut date);
        }
    }
}

/// Visits each atom with whether it is a fact or a conclusion.
fn each_atom(item: &mut Item, visit: &mut dyn FnMut(&mut Atom, bool)) {
    let is_concluded = !matches!(item, Item::Retract(_) | Item::RetractWhere(_));
    match item {
        Item::Assert(atom) | Item::Retract(atom) => visit(atom, is_concluded),
        Item::AssertWhere(rule) | Item::RetractWhere(rule) | Item::Rule(rule) | Item::Extend(rule) => {
            let Rule { heads, body } = rule;
            heads.iter_mut().for_each(|head| visit(&mut head.atom, is_concluded));
            body.change_atoms(&mut |atom| visit(atom, false));
        }
        Item::Constraint(constraint) => {
            for formula in constraint.consequent.iter_mut().chain([&mut constraint.body]) {
                formula.change_atoms(&mut |atom| visit(atom, false));
            }
        }
        Item::Program(_, items) => items.iter_mut().for_each(|item| each_atom(item, visit)),
        Item::Declare(_)
        | Item::RetractStatement(..)
        | Item::DropProgram(_)
        | Item::Materialize(_)
        | Item::Searchable(_) => {}
    }
}
