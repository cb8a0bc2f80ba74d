//! The functions that a query is rewritten to call. Their IRIs have spaces, so no query can call them itself.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use oxrdf::{Literal, NamedNode, Term};
use spareval::{ExpressionTerm, QueryEvaluator};
use spargebra::algebra::{Expression, Function};
use whilom::Value;
use whilom_core::json::{to_line, value_from_text};
use whilom_import::rdf::term_of;

use super::meter::{Meter, or_stop};

#[derive(Clone, Copy)]
pub(super) enum Own {
    /// The blank node whose value has this JSON.
    Node,
    /// A number that sorts literals of different kinds apart. The library alone compares them by their text, which
    /// makes its order circular: 9 < 10 < "5" < 9.
    Kind,
    /// Its argument, which `GROUP_CONCAT` keeps. It loses any language tag, as the standard says and the library does not.
    Kept,
    /// Its argument, which is the text of a `REPLACE`.
    Searched,
    /// Its argument, which is the replacement. The budget must have room for it at each position of the text.
    Replacement,
}

impl Own {
    fn iri(self) -> NamedNode {
        NamedNode::new_unchecked(format!(" {}", self as u8))
    }

    pub fn of(self, argument: Expression) -> Expression {
        Expression::FunctionCall(Function::Custom(self.iri()), vec![argument])
    }

    pub fn wrap(self, expression: &mut Expression) {
        *expression = self.of(std::mem::replace(expression, Literal::from(false).into()));
    }
}

/// An expression that has a value.
pub(super) fn constant(value: &Value) -> Expression {
    match term_of(value) {
        Some(Term::NamedNode(iri)) => iri.into(),
        Some(Term::Literal(literal)) => literal.into(),
        _ => Own::Node.of(Literal::from(to_line(value)).into()),
    }
}

/// An evaluator that has these functions, and no service.
pub(super) fn evaluator(meter: &Meter) -> QueryEvaluator {
    let searched_bytes = Arc::new(AtomicUsize::new(0));
    [Own::Node, Own::Kind, Own::Kept, Own::Searched, Own::Replacement].into_iter().fold(
        QueryEvaluator::new(),
        |all, own| {
            let (meter, searched_bytes) = (meter.clone(), searched_bytes.clone());
            all.with_custom_function(own.iri(), move |arguments| {
                let term = arguments.first()?;
                let text = if let Term::Literal(literal) = term { literal.value() } else { "" };
                match own {
                    Own::Node => return term_of(&value_from_text(text).ok()?),
                    Own::Kind => return kind_of(term).map(|kind| Literal::from(kind).into()),
                    Own::Kept => {
                        or_stop(meter.hold_bytes(text.len()));
                        if matches!(term, Term::Literal(literal) if literal.language().is_some()) {
                            return Some(Literal::from(text).into());
                        }
                    }
                    Own::Searched => searched_bytes.store(text.len(), Relaxed),
                    Own::Replacement => {
                        // Each `$0` in it may stand for the whole text, but then it is put in only once.
                        or_stop(meter.has_room_for((searched_bytes.load(Relaxed) + 1).saturating_mul(text.len())))
                    }
                }
                Some(term.clone())
            })
        },
    )
}

/// `None`, which sorts first, for all but literals.
fn kind_of(term: &Term) -> Option<i64> {
    Some(match ExpressionTerm::from(term.clone()) {
        ExpressionTerm::NamedNode(_) | ExpressionTerm::BlankNode(_) => return None,
        ExpressionTerm::FloatLiteral(float) if float.is_nan() => 1,
        ExpressionTerm::DoubleLiteral(double) if double.is_nan() => 1,
        ExpressionTerm::IntegerLiteral(_) | ExpressionTerm::DecimalLiteral(_) => 0,
        ExpressionTerm::FloatLiteral(_) | ExpressionTerm::DoubleLiteral(_) => 0,
        ExpressionTerm::StringLiteral(_) | ExpressionTerm::LangStringLiteral { .. } => 2,
        ExpressionTerm::BooleanLiteral(_) => 3,
        ExpressionTerm::DateTimeLiteral(_) => 4,
        ExpressionTerm::DateLiteral(_) => 5,
        ExpressionTerm::TimeLiteral(_) => 6,
        ExpressionTerm::OtherTypedLiteral { .. } => 8,
        _ => 7,
    })
}
