//! No relationship may stand twice in one match.
//!
//! Two rows of one relation are the same relationship if they agree in every column. A test of that for each two of a
//! pattern would cost more than its joins, so those that others imply are left out. A triangle needs just one.

use whilom_core::Comparison;
use whilom_lang::syntax::FormulaKind;

use crate::compiler::Compiler;
use crate::tree::{self, Term, all, any, differs, equal, list};

/// The pairs of terms that are equal where two relationships are the same.
pub struct Clash(Vec<(Term, Term)>);

impl Clash {
    pub fn new(own: &[Term], other: &[Term]) -> Self {
        Self(own.iter().cloned().zip(other.iter().cloned()).filter(|(a, b)| !tree::is_same(a, b)).collect())
    }

    /// Whether it makes two terms equal, if only through others.
    fn equates(&self, a: &Term, b: &Term) -> bool {
        let (mut class, mut done) = (vec![a.clone()], 0);
        while let Some(member) = class.get(done).cloned() {
            for (own, other) in self.0.iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
                if tree::is_same(own, &member) && !tree::contains(&class, other) {
                    class.push(other.clone());
                }
            }
            done += 1;
        }
        tree::contains(&class, b)
    }
}

impl Compiler<'_> {
    /// Drops the rows that have any of these clashes.
    pub fn rule_out(&mut self, mut clashes: Vec<Clash>) {
        while let Some(clash) = clashes.pop() {
            let is_impossible = self.rows.body.iter().any(|literal| match &*literal.kind {
                FormulaKind::Compare(Comparison::NotEqual | Comparison::Less | Comparison::Greater, a, b) => {
                    clash.equates(a, b)
                }
                _ => false,
            });
            if is_impossible || clashes.iter().any(|other| other.0.iter().all(|(a, b)| clash.equates(a, b))) {
                continue;
            }
            // Sides that exclude each other let the engine count each apart, and the second is nearly empty.
            self.add(match &clash.0[..] {
                [] => tree::never(),
                [(a, b)] => differs(a, b),
                [(a, b), (c, d)] => any(vec![differs(a, b), all(vec![equal(a, b), differs(c, d)])]),
                [(a, b), rest @ ..] => {
                    let others =
                        differs(&list(rest.iter().map(|pair| &pair.0)), &list(rest.iter().map(|pair| &pair.1)));
                    any(vec![differs(a, b), all(vec![equal(a, b), others])])
                }
            });
        }
    }
}
