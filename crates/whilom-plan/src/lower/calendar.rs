//! Lowers `every` to a range over the numbers of periods.

use whilom_core::{Comparison, Function, Place};
use whilom_lang::checked;

use super::Lowering;
use crate::rule::{Condition, Expr, Rule, Term};

impl Lowering {
    /// `every(U, From, To, T)` is `between(first(U, From, To), last(U, From, To), N), T = start(U, N), N = starting(U, T)`.
    /// The last of those is returned.
    ///
    /// Whichever of `N` and `T` has values first gives them to the other, so testing a `T` lists no range.
    pub(super) fn every(
        &mut self,
        [unit, from, to]: &[checked::Expr; 3],
        zone: Option<&checked::Expr>,
        each: &checked::Expr,
        rule: &mut Rule,
        place: &Place,
    ) -> Condition {
        let (unit, ends, zone) = (self.expr(unit), [self.expr(from), self.expr(to)], zone.map(|zone| self.expr(zone)));
        let call = |function, own: &[Expr]| {
            Expr::Apply(function, std::iter::once(&unit).chain(own).chain(&zone).cloned().collect())
        };
        let (number, start) = (rule.fresh(), self.matched(each, rule, place));
        rule.require(
            Condition::Between(call(Function::FirstPeriod, &ends), call(Function::LastPeriod, &ends), number),
            place,
        );
        let [number, start] = [number, start].map(|var| [Expr::Term(Term::Var(var))]);
        rule.require(
            Condition::Compare(Comparison::Equal, start[0].clone(), call(Function::PeriodStart, &number)),
            place,
        );
        Condition::Compare(Comparison::Equal, number[0].clone(), call(Function::PeriodStarting, &start))
    }
}
