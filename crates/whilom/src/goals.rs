//! Goals that no text stands for.

use std::sync::Arc;

use whilom_core::{Name, Place, SourceText};
use whilom_lang::checked::{Atom, AtomTime, Expr, Formula, Head, HeadTime, Literal, Rule, Var};

/// The goal whose rows are the `columns` of a join. Each atom is a relation, its variables, and whether it reads
/// statements only.
pub(crate) fn join(columns: &[Var], atoms: &[(&Name, &[Var], bool)]) -> Rule {
    let place = Place { source: Arc::new(SourceText { name: String::new(), text: String::new() }), range: 0..0 };
    let literal = |&(relation, variables, only_statements): &(&Name, &[Var], bool)| {
        let arguments = variables.iter().map(|&variable| Some(Expr::Var(variable))).collect();
        let mut shares = variables.to_vec();
        shares.sort_unstable();
        shares.dedup();
        let (relation, statement) = (relation.clone(), only_statements.then_some(None));
        let formula = Formula::Atom(Atom { relation, arguments, statement, time: AtomTime::Same });
        Literal { formula, needs: Vec::new(), shares, place: place.clone() }
    };
    let arguments = columns.iter().copied().map(Expr::Var).collect();
    let heads = vec![Head { relation: "".into(), arguments, time: HeadTime::Same }];
    Rule { heads, body: atoms.iter().map(literal).collect(), variables: vec!["_".into(); columns.len()], place }
}

/// The goal whose rows are all of a relation's.
pub(crate) fn all_of(relation: &Name, arity: usize) -> Rule {
    let columns = Vec::from_iter(0..arity);
    join(&columns, &[(relation, &columns, false)])
}
