//! Syntax errors that guess what was meant.

use whilom_core::{Comparison, Error, ErrorCode, Function, Type};

use super::Parser;
use crate::diagnostics::excerpt;
use crate::lexer::{CURLY_QUOTES, Flaw, Kind, Lexer, Token};
use crate::names;
use crate::span::Span;
use crate::syntax::{Operator, Term, TermKind};

const COMMENT_IS_NO_OPERATOR: &str =
    "`%` and `//` start comments, so write `mod` for a remainder and `div` for a floored quotient";

impl Parser<'_> {
    /// The current token is not what the grammar wants.
    #[cold]
    pub(super) fn unexpected(&self, expected: &str) -> Error {
        if let Some(error) = self.flaw() {
            return error;
        }
        let Token { kind, span } = self.token();
        let found = if kind == Kind::End { "nothing".into() } else { format!("`{}`", excerpt(self.text(span))) };
        let hint = self.hint().map(|hint| format!(": {hint}")).unwrap_or_default();
        self.refuse(span, format!("expected {expected}, found {found}{hint}"))
    }

    /// A statement goes on where it could have ended.
    #[cold]
    pub(super) fn unfinished(&self) -> Error {
        let end = self.tokens[self.position.saturating_sub(1)].span.end;
        if self.is_on_a_new_line() && self.hint().is_none() && !matches!(self.kind(), Kind::Flawed(_)) {
            let message = "expected `.` here: a statement ends with `.`, and a body's parts are joined by `,`";
            return self.refuse(Span { start: end, end }, message);
        }
        self.unexpected("`,` or `.`")
    }

    /// Whether the current token starts a line, or the statement has no more.
    pub(super) fn is_on_a_new_line(&self) -> bool {
        self.kind() == Kind::End || self.gap().contains('\n')
    }

    /// The blanks and comments before the current token.
    fn gap(&self) -> &str {
        let start = self.tokens[self.position.saturating_sub(1)].span.end as usize;
        let end = if self.kind() == Kind::End { self.source.text.len() } else { self.token().span.start as usize };
        self.source.text.get(start..end).unwrap_or_default()
    }

    /// Whether the last token read is followed as `X` is in `X % 2`.
    fn comment_looks_like_operator(&self) -> bool {
        let gap = self.gap().trim_start_matches(' ');
        let comment = gap.strip_prefix('%').or(gap.strip_prefix("//")).unwrap_or_default().trim_start_matches(' ');
        let mut operand = Lexer::new(comment);
        matches!(self.kind_at(self.position.wrapping_sub(1)), Kind::Variable | Kind::Quantity | Kind::CloseParen)
            && match operand.token().kind {
                Kind::Quantity | Kind::Variable => !matches!(operand.token().kind, Kind::Word | Kind::Variable),
                _ => false,
            }
    }

    /// With no last `.`, a goal that ends in `Y = X % 2` parses, as `Y = X`.
    pub fn doubt(&self) -> Option<(Span, &'static str)> {
        let last = self.tokens[self.position.saturating_sub(1)];
        let is_doubtful = matches!(last.kind, Kind::Variable | Kind::Quantity) && self.comment_looks_like_operator();
        is_doubtful.then_some((last.span, COMMENT_IS_NO_OPERATOR))
    }

    fn hint(&self) -> Option<&'static str> {
        let Token { kind, span } = self.token();
        let next = self.kind_at(self.position + 1);
        if self.comment_looks_like_operator() {
            return Some(COMMENT_IS_NO_OPERATOR);
        }
        Some(match (kind, self.text(span)) {
            (Kind::Word, "is") => "write `=`, which both computes and compares",
            (Kind::Word | Kind::Variable, "and" | "AND") => "write `,` for \"and\"",
            (Kind::Word | Kind::Variable, "or" | "OR") => "write `;` for \"or\"",
            (Kind::Word, "if") => "write `:-` for \"if\"",
            (Kind::Word, "in") => "write `member(X, [a, b])` or `between(Lo, Hi, X)`",
            (Kind::Word, "since" | "until") => "`since` and `until` belong in bodies; a fact takes `from T` and `to T`",
            (Kind::Word, "at" | "from" | "to" | "as" | "during") => "a suffix belongs directly after one atom",
            (Kind::Compare(Comparison::Less), _) if next == Kind::Minus => "write `:-` between a head and its body",
            (Kind::Minus, _) if next == Kind::Compare(Comparison::Greater) => "write `=>` in a constraint",
            (Kind::Implies, _) => "`=>` belongs in a constraint; a rule is `head :- Body.`, and \"at least\" is `>=`",
            (Kind::If, _) if self.position == 0 => "a denial is `constraint NAME :- Body.`, and a goal `?- Body.`",
            (Kind::If | Kind::Ask, _) => "a `.` may be missing before this statement, or a `)` in it",
            (Kind::OpenBracket, _) => "to take an item of a list, write `member(X, List, Index)` or `[A, B] = List`",
            (Kind::Question, _) => "a goal is `?- Body.`",
            (Kind::OpenBrace, _) => {
                "an aggregate is `N = count : { Body }`, or has `sum E`, `min E`, `max E`, `mean E`, `median E`, \
                 `top[5] E`, `bottom[5] E` or `collect E`"
            }
            _ if self.is_word(self.position.wrapping_sub(1), "avg") => "write `mean` for an average",
            (Kind::Dot, _) if next != Kind::End => "quote a string that has a `.` in it, and write 0.5 for .5",
            (Kind::Semicolon, _) if !self.tokens.iter().any(|token| token.kind == Kind::If) => {
                "`;` means \"or\" in a body"
            }
            (Kind::Compare(_), _) if !self.has_goal && self.literals == 0 => "a goal starts with `?-`",
            _ => return self.order_hint(),
        })
    }

    /// The statement's first text that is no token, which explains more than whatever it made the parser miss.
    fn flaw(&self) -> Option<Error> {
        let flawed = |token: &Token| if let Kind::Flawed(flaw) = token.kind { Some((flaw, token.span)) } else { None };
        let (flaw, span) = self.tokens.iter().find_map(flawed)?;
        let text = self.text(span);
        let message = match flaw {
            Flaw::TooMany if span != self.token().span => return None,
            Flaw::TooMany => return Some(self.past_limit("more than 1,048,576 tokens, the limit: split the statement")),
            Flaw::OpenString if text.contains(CURLY_QUOTES) => {
                "this string has no closing quote on its line, and curly quotes (“ ” ‘ ’) close none: use a straight one".into()
            }
            Flaw::OpenString => "this string has no closing quote on its line: add one, and write `\\n` for a new line".into(),
            Flaw::OpenComment => "this comment never ends: close it with `*/`".into(),
            Flaw::CurlyQuotes => {
                "curly quotes (“ ” ‘ ’), which word processors put in, do not make a string: use straight ones (\" or ')".into()
            }
            Flaw::Directive => format!(
                "`{}` is Soufflé's, where lower-case words are variables. Here they are strings, and variables start \
                 with a capital: declare with `relation edge(a: number, b: number).` and ask with `?- edge(X, Y).`",
                text.split_whitespace().next().unwrap_or(text)
            ),
            Flaw::Stray => stray(text),
        };
        Some(self.refuse(span, message))
    }

    #[cold]
    pub(super) fn missing_comparison(&self, left: &Term<'_>) -> Error {
        match left.kind {
            TermKind::Variable(_) if self.hint().is_none() => self.lone_variable(left.span),
            _ => self.unexpected("a comparison such as `=` or `<`"),
        }
    }

    #[cold]
    pub(super) fn lone_variable(&self, span: Span) -> Error {
        let name = excerpt(self.text(span));
        let message = match self.kind() {
            Kind::Word | Kind::Variable if names::is_keyword(&name.to_lowercase()) => {
                format!("`{name}` is a variable: keywords are in lower case, as in `{}`", name.to_lowercase())
            }
            _ => format!("`{name}` alone is a variable: a relation with a capital needs its parentheses, `{name}()`"),
        };
        self.flaw().unwrap_or_else(|| self.refuse(span, message))
    }

    #[cold]
    pub(super) fn unknown_function(&self, span: Span) -> Error {
        let name = excerpt(self.text(span));
        let fix = match &*name.to_lowercase() {
            "avg" | "average" => "write `mean`".into(),
            word @ ("count" | "sum" | "mean") => format!("write `{word}`"),
            word @ ("div" | "mod") => format!("write `X {word} Y`"),
            word @ ("top" | "bottom") => format!("write `{}` in the body", names::brace_form(word)),
            "now" => "write `now` with no parentheses".into(),
            _ if matches!(self.word_at(0), "assert" | "retract") && self.kind_at(1) == Kind::OpenParen => {
                format!("write `{} {name}(…).` with no parentheses around the fact", self.word_at(0))
            }
            _ => match names::nearest(&name, Function::named().map(Function::name)) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!(
                    "values do not nest, so read a relation as a literal of its own, or invent an entity with \
                     `node({name}, …)`"
                ),
            },
        };
        self.refuse(span, format!("there is no function `{name}`: {fix}"))
    }

    #[cold]
    pub(super) fn misplaced_aggregate(&self) -> Error {
        let message = "an aggregate stands alone and binds a variable: write `N = count : { Body }`, then use `N`";
        self.refuse(self.token().span, message)
    }

    #[cold]
    pub(super) fn operator_in_head(&self, operator: Operator, span: Span) -> Error {
        let message = if operator == Operator::Not {
            "a fact or head cannot be negated: end a fact with `retract`, or forbid it with `constraint NAME :- Body.`"
        } else {
            "only `always_past` and `always_future` may stand before a head: a goal starts with `?-`"
        };
        self.refuse(span, message)
    }

    #[cold]
    pub(super) fn unknown_type(&self, span: Span) -> Error {
        let word = excerpt(self.text(span));
        let fix = match &*word.to_lowercase() {
            "int" | "integer" | "float" | "double" | "real" | "unsigned" | "i64" | "f64" | "number" => {
                "`number`".into()
            }
            "symbol" | "str" | "text" | "varchar" | "string" => "`string`".into(),
            "boolean" | "bool" => "`bool`".into(),
            "date" | "datetime" | "timestamp" | "instant" | "time" => "`time`".into(),
            _ => format!("one of {}, or no type to take any", Type::ALL.map(Type::name).join(", ")),
        };
        self.error(ErrorCode::Syntax, span, format!("`{word}` is not a type: write {fix}"))
    }
}

fn stray(text: &str) -> String {
    let fix = match text {
        "<>" | "=\\=" | "\\==" | "≠" => "write `!=`",
        "=:=" => "write `=`",
        "≤" => "write `<=`",
        "≥" => "write `>=`",
        "&" | "&&" | "∧" => "write `,` for \"and\"",
        "|" | "||" | "∨" => "write `;` for \"or\", or `concat` to join strings",
        "~" | "¬" => "write `not`",
        "^" | "**" => "write `pow(X, Y)`",
        "←" => "write `:-`",
        "−" | "–" | "—" => "write a plain `-`",
        "#" => "a comment starts with `%` or `//`, and a statement's id is `#42`",

        "$" => "a parameter is `$name`",
        "@" => "a time is `at T` or `from A to B`; quote a string that has it",
        "`" => "quote a string with `\"`, and leave out any Markdown fence",
        "\0" => "the file may be in UTF-16, so save it as UTF-8",
        _ => "remove it, or quote the string that has it",
    };
    match text.chars().next() {
        Some(c) if !c.is_ascii_graphic() => {
            format!("`{}` (U+{:04X}) is not in the language: {fix}", c.escape_debug(), u32::from(c))
        }
        _ => format!("`{text}` is not in the language: {fix}"),
    }
}
