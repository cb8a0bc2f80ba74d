//! Parses what sorts: the end of a goal, and the count of `top[N]`.
//!
//! Their words stand where a body could not go on, so none of them is reserved.

use whilom_core::{Result, Value};

use super::Parser;
use crate::checked::Aggregation;
use crate::lexer::Kind;
use crate::span::Span;
use crate::syntax::{Order, TermKind};
use crate::{limits, names};

impl<'a> Parser<'a> {
    /// `[order by E [asc | desc], …] [limit N]`.
    pub(super) fn order(&mut self) -> Result<Order<'a>> {
        let mut order = Order { span: self.token().span, ..Order::default() };
        if self.word() == "order" && self.is_word(self.position + 1, "by") {
            self.position += 2;
            while order.keys.is_empty() || self.eat(Kind::Comma) {
                if order.keys.len() == limits::ARITY {
                    return Err(self.past_limit("more than 255 keys to order by, the limit: leave some out"));
                }
                self.literal_depth = 0;
                let key = self.term()?;
                let is_descending = !self.eat_word("asc") && self.eat_word("desc");
                order.keys.push((key, is_descending));
            }
        }
        // `limit(…)` is more likely an atom that lacks its comma.
        if self.kind_at(self.position + 1) != Kind::OpenParen && self.eat_word("limit") {
            order.limit = Some(self.leaf()?);
        }
        Ok(order)
    }

    /// Advice for a token that stands near those words, where the grammar has no place for it.
    pub(super) fn order_hint(&self) -> Option<&'static str> {
        let word = |position: usize| self.tokens.get(position).map(|token| self.text(token.span).to_lowercase());
        let is_atom = self.kind_at(self.position + 1) == Kind::OpenParen;
        let is_count = matches!(self.kind(), Kind::Quantity | Kind::Parameter);
        match (word(self.position.wrapping_sub(1))?.as_str(), word(self.position)?.as_str()) {
            (_, "offset") if !is_atom => return Some("to skip rows, give the call its option `offset`"),
            (_, "order" | "limit" | "asc" | "desc") if !is_atom => {}
            ("order", "by") => {}
            ("limit", _) if is_count => {}
            _ => return None,
        }
        Some(
            "only a whole goal may end in `order by X desc, Y limit 10`, in lower case and with no comma before either \
             part; a rule ranks with `Top = top[10] X : { Body }`",
        )
    }

    /// The aggregate that `word` names, with the `[N]` after it if it takes one.
    pub(super) fn with_count(&mut self, function: Aggregation, word: Span) -> Result<Aggregation> {
        let of_count = match function {
            Aggregation::Top(_) => Aggregation::Top,
            Aggregation::Bottom(_) => Aggregation::Bottom,
            _ => return Ok(function),
        };
        if self.eat(Kind::OpenBracket)
            && self.kind() == Kind::Quantity
            && let TermKind::Const(Value::Int(count @ 1..)) = self.leaf()?.kind
            && self.eat(Kind::CloseBracket)
        {
            // No list is that long.
            return Ok(of_count(u32::try_from(count).unwrap_or(u32::MAX)));
        }
        let form = names::brace_form(self.text(word));
        let message = format!(
            "this aggregate is written `{form}`, with a constant from 1 in the brackets: for a number that varies, \
             take more, and compare the `Index` of `member(X, N, Index)`"
        );
        Err(self.refuse(word, message))
    }
}
