//! Gathers all of a text's errors and warnings.

use std::borrow::Cow;

use whilom_core::{Error, ErrorCode, Message, Place, Result, Warning};

/// The most errors, and the most warnings, that one pass reports.
const MOST: usize = 50;

#[derive(Clone, Debug, Default)]
pub(crate) struct Diagnostics {
    errors: Vec<Error>,
    warnings: Vec<Warning>,
    /// Whether warnings are dropped, as they are for programs that an earlier script stored.
    pub is_quiet: bool,
}

impl Diagnostics {
    /// Whether further errors would be dropped, so that looking for them is wasted.
    pub fn is_full(&self) -> bool {
        self.errors.len() >= MOST
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    pub fn has_room_for_warnings(&self) -> bool {
        !self.is_quiet && self.warnings.len() < MOST
    }

    pub fn push(&mut self, error: Error) {
        let start = |error: &Error| error.place.as_ref().map(|place| place.range.start);
        let repeats = |seen: &Error| start(seen) == start(&error) && seen.message == error.message;
        if !self.is_full() && !self.errors.iter().any(repeats) {
            self.errors.push(error);
        }
    }

    pub fn error(&mut self, code: ErrorCode, place: &Place, message: impl Into<Message>) {
        self.push(Error::new(code, message).at(place));
    }

    /// The value, or `None` once the error is recorded.
    pub fn take<T>(&mut self, outcome: Result<T>, place: &Place) -> Option<T> {
        outcome.map_err(|error| self.push(error.at(place))).ok()
    }

    pub fn warn(&mut self, place: &Place, message: impl Into<String>) {
        let message = message.into();
        let start = |warning: &Warning| warning.place.as_ref().map(|place| place.range.start);
        let repeats = |seen: &Warning| start(seen) == Some(place.range.start) && seen.message == message;
        if self.has_room_for_warnings() && !self.warnings.iter().any(repeats) {
            self.warnings.push(Warning::new(message, Some(place.clone())));
        }
    }

    /// The first error in the text's order, with the rest inside it.
    pub fn outcome(&self) -> Result<()> {
        let mut errors = self.errors.clone();
        errors.sort_by_key(|error| error.place.as_ref().map(|place| place.range.start));
        let mut errors = errors.into_iter();
        let Some(mut first) = errors.next() else { return Ok(()) };
        first.more.extend(errors);
        if self.is_full() {
            first.more.push(Error::new(ErrorCode::Limit, format!("stopped after {MOST} errors: fix these first")));
        }
        Err(first)
    }

    pub fn finish(mut self) -> Result<Vec<Warning>> {
        self.outcome()?;
        self.warnings.sort_by_key(|warning| warning.place.as_ref().map(|place| place.range.start));
        Ok(self.warnings)
    }
}

/// Users' text cut to a length that suits a message, and to its first line.
pub(crate) fn excerpt(text: &str) -> Cow<'_, str> {
    match text.char_indices().enumerate().find(|&(count, (_, c))| count == 60 || c.is_control()) {
        Some((_, (end, _))) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}
