//! Aggregates in a head, and where they may stand.

use whilom_core::ErrorCode;

use super::RuleBuilder;
use super::body::Blank;
use crate::aggregates::{HeadAggregate, takes_each_binding};
use crate::checked::{self, Aggregation, Expr};
use crate::names;
use crate::span::Span;
use crate::syntax::{Head, Term};

impl RuleBuilder<'_> {
    /// What a `_` is in the body of a rule with these heads.
    pub(super) fn blank_under(&mut self, heads: &[Head<'_>]) -> Blank {
        let has = |head: &Head<'_>, test| head.atom.arguments.iter().any(|term| term.has_aggregate(test));
        if let Some(head) = heads.iter().find(|head| heads.len() > 1 && has(head, |_, _| true)) {
            let message = "a head with an aggregate must be its rule's only one: give it a rule of its own";
            self.error(ErrorCode::Syntax, head.span, message);
        }
        if heads.iter().any(|head| has(head, takes_each_binding)) { Blank::Counted } else { Blank::Projected }
    }

    pub(super) fn head_argument(&mut self, term: &Term<'_>) -> Expr {
        self.head_argument = Some(term.span);
        let argument = self.expr(term);
        self.head_argument = None;
        argument
    }

    pub(super) fn require_keys_beside_aggregates(&mut self, head: &checked::Head, span: Span) {
        if !head.aggregates().is_empty()
            && let Err(var) = head.of_row()
        {
            let name = &self.variables.all[var].name;
            let message = format!(
                "`{name}` may have many values in one group, and stands beside an aggregate: move it inside, give it \
                 a column of its own, or compute this in a rule that reads the result"
            );
            self.error(ErrorCode::Unsafe, span, message);
        }
    }

    pub(super) fn head_aggregate(&mut self, function: Aggregation, value: Option<&Term<'_>>, span: Span) -> Expr {
        let Some(argument) = self.head_argument.take() else {
            let name = self.source.text.get(span.range()).and_then(|text| text.split('(').next()).unwrap_or_default();
            let (name, form) = (name.trim_end(), names::brace_form(name.trim_end()));
            let message = format!(
                "`{name}(…)` is an aggregate, and stands only in the head of a rule, outside any other: in a body, \
                 write `{form}` and use `N`"
            );
            self.error(ErrorCode::Syntax, span, message);
            // Its variables were counted with all the others, so they must be met too.
            return value.map_or(Expr::Const(0.into()), |value| self.expr(value));
        };
        let value = value.map(|value| self.expr(value));
        self.head_argument = Some(argument);
        Expr::Aggregate(
            HeadAggregate { function, value, place: self.place(span), argument: self.place(argument) }.into(),
        )
    }
}
