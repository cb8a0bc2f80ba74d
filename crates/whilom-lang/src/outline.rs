//! What an editor needs of a text that may be unfinished: its tokens, and whether more must come.

use std::ops::Range;

use crate::lexer::{Flaw, Kind, Lexer, Token};
use crate::names;

/// The words that mean something only in some places, and are neither operators nor the start of a statement.
const CONTEXTUAL: &[&str] = &[
    "from", "to", "at", "during", "as", "of", "key", "count", "sum", "min", "max", "mean", "median", "top", "bottom",
    "collect", "order", "by", "asc", "desc", "limit", "add", "rename", "with", "into",
];

/// The part that a token plays, as far as it shows without parsing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenClass {
    /// A word of the language.
    Keyword,
    /// A name before its arguments.
    Relation,
    /// Any other word in lower case.
    Word,
    /// `X` or `_`.
    Variable,
    /// `$name`.
    Parameter,
    /// A quoted string.
    String,
    /// A number, time, duration, statement or node.
    Literal,
    /// Punctuation or an operator's sign.
    Symbol,
    /// A comment.
    Comment,
    /// Text that is no token.
    Flaw,
}

fn lex(text: &str) -> impl Iterator<Item = Token> {
    let mut lexer = Lexer::new(text);
    std::iter::repeat_with(move || lexer.token()).take_while(|token| token.kind != Kind::End)
}

/// Each token of any text, and where it stands.
pub fn tokens(text: &str) -> impl Iterator<Item = (TokenClass, Range<usize>)> {
    lex(text).map(|Token { kind, span }| {
        let (word, rest) = (&text[span.range()], &text[span.range().end..]);
        let class = match kind {
            Kind::Word if names::is_operator(word) => TokenClass::Keyword,
            Kind::Word | Kind::Variable if rest.starts_with('(') => TokenClass::Relation,
            Kind::Word if names::is_keyword(word) || CONTEXTUAL.contains(&word) => TokenClass::Keyword,
            Kind::Word => TokenClass::Word,
            Kind::Variable => TokenClass::Variable,
            Kind::Parameter => TokenClass::Parameter,
            Kind::String | Kind::Flawed(Flaw::OpenString) => TokenClass::String,
            Kind::Quantity | Kind::Date | Kind::StatementId | Kind::Node => TokenClass::Literal,
            Kind::Comment | Kind::Flawed(Flaw::OpenComment) => TokenClass::Comment,
            Kind::Flawed(_) => TokenClass::Flaw,
            _ => TokenClass::Symbol,
        };
        (class, span.range())
    })
}

/// What a text still lacks, if it stops inside a statement, a program or a comment.
pub fn awaited(text: &str) -> Option<&'static str> {
    let (mut braces, mut is_program, mut lacks) = (0_usize, false, None);
    for Token { kind, span } in lex(text) {
        if braces == 0 && lacks.is_none() {
            is_program = &text[span.range()] == "program";
        }
        match kind {
            Kind::Comment => continue,
            Kind::Flawed(Flaw::OpenComment) => return Some("*/"),
            Kind::OpenBrace => braces += 1,
            Kind::CloseBrace => braces = braces.saturating_sub(1),
            _ => {}
        }
        // A string ends with its line, so nothing that follows could mend an open one.
        let ends = matches!(kind, Kind::Dot | Kind::Flawed(Flaw::OpenString | Flaw::Directive));
        lacks = if ends || (kind == Kind::CloseBrace && is_program) { None } else { Some(".") };
    }
    if braces > 0 { Some("}") } else { lacks }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_finished_at_a_dot_or_at_the_end_of_a_program() {
        for text in ["", "% c", "p(1).", "p(1.5). % c", "program a { p(1). }", "p(1). program a {}", "p(\"a)."] {
            assert_eq!(awaited(text), None, "{text}");
        }
        for text in ["p(1)", "p(\"a.\")", "p(X) :- % q.", "p(1). q", "?- N = count : { p(_) }"] {
            assert_eq!(awaited(text), Some("."), "{text}");
        }
        assert_eq!(awaited("program a { n(N) :- N = count : { p(_) }."), Some("}"));
        assert_eq!(awaited("p(1). /* c."), Some("*/"));
    }

    #[test]
    fn a_keyword_before_arguments_is_a_relation() {
        use TokenClass::*;
        let classes: Vec<_> = tokens("not(from(X) from 2020-01-01 % é").map(|(class, _)| class).collect();
        assert_eq!(classes, [Keyword, Symbol, Relation, Symbol, Variable, Symbol, Keyword, Literal, Comment]);
    }
}
