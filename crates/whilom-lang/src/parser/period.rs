//! Parses `during 2023-05`.

use whilom_core::{Interval, Result};

use super::Parser;
use crate::diagnostics::excerpt;
use crate::lexer::Kind;

impl Parser<'_> {
    /// Whether `during` at `position` starts a suffix. Elsewhere it is a name or a string.
    pub(super) fn at_period(&self, position: usize) -> bool {
        self.is_word(position, "during")
            && matches!(self.kind_at(position + 1), Kind::Quantity | Kind::Date | Kind::Minus)
    }

    /// The year, month or day after `during`. It is no value, so `2023-05` means it nowhere else.
    pub(super) fn period(&mut self) -> Result<Interval> {
        const FORMS: &str = "a year, a month or a day, as in `during 2023`, `during 2023-05` or `during 2023-05-17`";
        let start = self.token().span;
        let sign = if self.eat(Kind::Minus) { "-" } else { "" };
        if !matches!(self.kind(), Kind::Quantity | Kind::Date) {
            return Err(self.unexpected(&format!("{FORMS} (a time that varies takes `at`, or `from` and `to`)")));
        }
        let digits = self.advance().span;
        let text = format!("{sign}{}", self.text(digits));
        let refusal = || self.refuse(start.to(digits), format!("`{}` is no period: write {FORMS}", excerpt(&text)));
        Interval::parse_period(&text).ok_or_else(refusal)
    }
}
