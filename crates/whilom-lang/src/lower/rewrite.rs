//! `alter`, `drop relation`, `replace` and `merge`.

use whilom_core::{ErrorCode, Result};

use super::Lowering;
use crate::checked::Expr;
use crate::span::Span;
use crate::syntax::{Atom, Statement, Term};
use crate::{Alteration, Write, names};

impl Lowering<'_> {
    pub(super) fn alter(
        &mut self,
        name: &str,
        change: &Alteration<Term<'_>>,
        statement: &Statement<'_>,
        span: Span,
    ) -> Result<()> {
        names::check_writable(name)?;
        let change = match change {
            Alteration::AddColumn(column, value) => {
                Alteration::AddColumn(column.clone(), self.ground(value, statement).pop())
            }
            Alteration::DropColumn(column) => Alteration::DropColumn(column.clone()),
            Alteration::Rename(new) => {
                names::check_writable(new)?;
                self.relations.insert(new);
                Alteration::Rename(new.clone())
            }
            Alteration::Drop => Alteration::Drop,
        };
        self.parsed.writes.push(Write::Alter(name.into(), change, span.place(self.source)));
        Ok(())
    }

    pub(super) fn replace(
        &mut self,
        id: &Term<'_>,
        fact: &Atom<'_>,
        statement: &Statement<'_>,
        span: Span,
    ) -> Result<()> {
        names::check_writable(&fact.relation)?;
        let mut arguments = self.ground([id].into_iter().chain(&fact.arguments), statement);
        let (id, relation, place) = (arguments.remove(0), (*fact.relation).into(), span.place(self.source));
        self.parsed.writes.push(Write::Replace { id, relation, arguments, place });
        Ok(())
    }

    pub(super) fn merge(&mut self, from: &Term<'_>, into: &Term<'_>, statement: &Statement<'_>, span: Span) {
        if let Ok([from, into]) = <[Expr; 2]>::try_from(self.ground([from, into], statement)) {
            self.parsed.writes.push(Write::Merge(from, into, span.place(self.source)));
        }
    }

    /// All of a statement's terms, each of which must have a value with no body to bind its variables.
    fn ground<'t>(
        &mut self,
        terms: impl IntoIterator<Item = &'t Term<'t>> + Clone,
        statement: &Statement<'_>,
    ) -> Vec<Expr> {
        for term in terms.clone() {
            self.constant_arguments(std::slice::from_ref(term));
        }
        let mut builder = self.builder(statement, true);
        let lower = |term: &Term<'_>| {
            let (expr, mut has_variable) = (builder.expr(term), false);
            expr.for_each_leaf(&mut |leaf| has_variable |= matches!(leaf, Expr::Var(_) | Expr::Any));
            if has_variable {
                let message = "this has a variable that no earlier fact binds with `as`: give a value, and quote a \
                               string that starts with a capital";
                builder.error(ErrorCode::Unsafe, term.span, message);
            }
            expr
        };
        terms.into_iter().map(lower).collect()
    }
}
