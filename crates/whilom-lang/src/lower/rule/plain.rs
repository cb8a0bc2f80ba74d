//! The parts of a write that has no body: its time, and a pattern's columns.

use whilom_core::ErrorCode;

use super::RuleBuilder;
use super::body::Blank;
use super::variables::variables_in;
use crate::checked::Expr;
use crate::diagnostics::excerpt;
use crate::span::Span;
use crate::syntax::{Suffix, Term};
use crate::{Match, Timing};

impl RuleBuilder<'_> {
    pub fn timing(&mut self, suffix: &Suffix<'_>, span: Span) -> Timing {
        let timing = match suffix {
            Suffix::At(instant) => Timing::At(self.expr(instant)),
            Suffix::During(period) => {
                Timing::Between(Some(Expr::Const(period.from.into())), Some(Expr::Const(period.to.into())))
            }
            Suffix::Between(from, to) => {
                Timing::Between(from.as_ref().map(|end| self.expr(end)), to.as_ref().map(|end| self.expr(end)))
            }
        };
        self.require(timing.expressions(), &[], span, true);
        timing
    }

    pub fn matches(&mut self, terms: &[Term<'_>]) -> Vec<Match> {
        let expr = |term: &Term<'_>| Some(self.pattern(term, Blank::Projected)).filter(|expr| *expr != Expr::Any);
        let exprs: Vec<_> = terms.iter().map(expr).collect();
        let column = |(position, term): (usize, &Term<'_>)| match &exprs[position] {
            None => Match::Any,
            same @ Some(Expr::Var(var)) => {
                if exprs.iter().filter(|other| *other == same).count() == 1 {
                    let name = excerpt(&self.variables.all[*var].name);
                    let message = format!(
                        "`{name}` is a variable that occurs once, so it would match every value: write \"{name}\" for \
                         the string, or `_` if every value is meant"
                    );
                    self.error(ErrorCode::Unsafe, term.span, message);
                }
                exprs[..position].iter().position(|other| other == same).map_or(Match::Any, Match::SameAs)
            }
            Some(expr) => {
                if expr.is_pattern() {
                    let message = "a list is matched whole here: to take one apart, give `retract` a body, as in \
               `retract p(L) :- p(L), L = [1, _].`";
                    self.error(ErrorCode::Unsafe, term.span, message);
                } else if !variables_in([expr]).is_empty() {
                    let message = "a pattern cannot compute with a variable: write `retract head :- Body.`";
                    self.error(ErrorCode::Unsafe, term.span, message);
                }
                Match::Value(expr.clone())
            }
        };
        terms.iter().enumerate().map(column).collect()
    }
}
