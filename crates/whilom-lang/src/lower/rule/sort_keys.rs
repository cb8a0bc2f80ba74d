//! The end of a goal. A key that is no column becomes one more argument of the goal's head.

use whilom_core::ErrorCode;

use super::RuleBuilder;
use super::variables::{has, minus, variables_in};
use crate::checked::{Expr, Var};
use crate::diagnostics::excerpt;
use crate::syntax::{self, Term, TermKind};
use crate::{Order, SortKey};

impl RuleBuilder<'_> {
    /// The order of a goal whose body binds `bound`, and the arguments that it adds after the `columns`.
    pub(super) fn sort_keys(
        &mut self,
        order: &syntax::Order<'_>,
        columns: &[Var],
        bound: &[Var],
    ) -> (Option<Order>, Vec<Expr>) {
        let (mut keys, mut added, mut reads_hidden) = (Vec::new(), Vec::new(), false);
        for (term, is_descending) in &order.keys {
            let key = self.expr(term);
            let variables = variables_in([&key]);
            if variables.is_empty() && !matches!(term.kind, TermKind::Anonymous) {
                let message = "this is the same in every row, so it orders nothing: name a variable, with its capital";
                self.error(ErrorCode::Syntax, term.span, message);
            }
            for var in minus(&variables, bound) {
                let name = excerpt(&self.variables.all[var].name);
                let message = format!("the goal does not bind `{name}`, so it cannot order by it: use it in an atom");
                self.error(ErrorCode::Unsafe, term.span, message);
            }
            reads_hidden |= variables.iter().any(|var| !has(columns, *var));
            let column = columns.iter().position(|var| key.as_var() == Some(*var)).unwrap_or_else(|| {
                added.push(key);
                columns.len() + added.len() - 1
            });
            keys.push(SortKey { column, is_descending: *is_descending });
        }
        let limit = order.limit.as_ref().and_then(|term| self.limit(term));
        ((!order.is_absent()).then_some(Order { keys, added: added.len(), reads_hidden, limit }), added)
    }

    fn limit(&mut self, term: &Term<'_>) -> Option<Expr> {
        let place = self.place(term.span);
        match &term.kind {
            TermKind::Parameter(_) => Some(self.expr(term)),
            TermKind::Const(value) => self.diagnostics.take(Order::rows_kept(value), &place).map(|_| self.expr(term)),
            _ => {
                self.error(ErrorCode::Syntax, term.span, "`limit` takes a number or a parameter, as in `limit 10`");
                None
            }
        }
    }
}
