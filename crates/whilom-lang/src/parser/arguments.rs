//! Parses what is an atom's own: arguments that may name their columns, and `as of`.

use std::borrow::Cow;

use whilom_core::{Result, Value};

use super::{Parser, literal};
use crate::lexer::{Kind, Token};
use crate::syntax::{Atom, Label, Term};

impl<'a> Parser<'a> {
    /// `term, …, column: term, …)`, after the `(`.
    pub(super) fn atom_arguments(&mut self, atom: &mut Atom<'a>) -> Result<()> {
        atom.arguments = self.list(Self::argument)?;
        let count = atom.arguments.len();
        if let Some(positional) = count.checked_sub(self.labels.len()).filter(|_| !self.labels.is_empty()) {
            let unnamed = atom.arguments[..positional].iter().map(|term| (None, term.span));
            let named = self.labels.drain(..).map(|(name, span)| (Some(name), span));
            let label = |(position, (name, span))| Label { name, span, position };
            atom.labels = unnamed.chain(named).enumerate().map(label).collect();
            self.has_named_columns = true;
        }
        Ok(())
    }

    fn argument(&mut self) -> Result<Term<'a>> {
        let Token { kind, span } = self.token();
        let may_name = kind == Kind::String || self.at_identifier(self.position);
        match self.kind_at(self.position + 1) {
            Kind::Colon if may_name => {
                let name = match kind {
                    Kind::String => literal::value(kind, self.text(span), false)
                        .map(|name| Cow::Owned(Value::as_str(&name).unwrap_or_default().to_owned()))
                        .map_err(|error| error.at(&span.place(self.source)))?,
                    _ => self.text(span).into(),
                };
                self.labels.push((name, span));
                self.position += 2;
            }
            Kind::If if may_name && matches!(self.kind_at(self.position + 2), Kind::Quantity | Kind::Date) => {
                let message = "`:-` starts a body: put a space between a column's `:` and a `-`, as in `level: -1`";
                return Err(self.refuse(self.tokens[self.position + 1].span, message));
            }
            _ if !self.labels.is_empty() && !matches!(kind, Kind::CloseParen | Kind::End) => {
                let message = "an argument with no name follows one with a name: name its column too, or put it first";
                return Err(self.refuse(span, message));
            }
            _ => {}
        }
        self.term()
    }

    pub(super) fn at_as_of(&self) -> bool {
        self.word() == "as" && self.is_word(self.position + 1, "of")
    }

    /// Reads `as of T`, if that comes next.
    pub(super) fn as_of(&mut self, atom: &mut Atom<'a>) -> Result<()> {
        while self.at_as_of() {
            if atom.as_of.is_some() {
                return Err(self.refuse(self.token().span, "an atom is read as of one transaction: keep one `as of`"));
            }
            self.position += 2;
            if matches!(self.kind(), Kind::Dot | Kind::End | Kind::Comma | Kind::CloseParen | Kind::CloseBrace) {
                return Err(self.unexpected("a transaction's number or a time, as in `as of 12`"));
            }
            atom.as_of = Some(self.term()?);
        }
        Ok(())
    }

    /// Fails at the `as of` of a head, a fact or a pattern.
    pub(super) fn refuse_as_of(&self) -> Result<()> {
        if self.at_as_of() {
            let message = "`as of` reads the past, which no write or rule can change: put it on an atom of a body, as \
                           in `assert p(X) :- p(X) as of 12.`, and date a fact with `from`";
            return Err(self.refuse(self.token().span, message));
        }
        Ok(())
    }
}
