//! The formatter. It changes only blanks, and escapes what a terminal would obey, so it cannot change a meaning.

use std::borrow::Cow;
use std::sync::Arc;

use whilom_core::{Result, SourceText, is_unprintable, printable};

use crate::diagnostics::Diagnostics;
use crate::lexer::{Kind, Lexer, Token};
use crate::names;
use crate::parser::{Parser, TextKind};
use crate::span::Span;
use crate::syntax::Statement;

/// A statement that is wider than this has each part of its body on a line of its own.
const WIDTH: usize = 100;
const INDENT: &str = "  ";
/// Words after which a `(` or `-` may start an expression, though each may also be a name.
const BEFORE_TERMS: &[&str] = &[
    "from", "to", "at", "during", "of", "div", "mod", "sum", "min", "max", "mean", "median", "collect", "by", "merge",
    "into",
];

/// The text in the standard layout, with its comments; or its syntax errors.
pub fn format(source: Arc<SourceText>) -> Result<String> {
    let mut parser = Parser::new(&source, TextKind::Script)?;
    let mut printer =
        Printer { text: &source.text, lexer: Lexer::new(&source.text), out: String::new(), end: 0, level: 0 };
    let mut diagnostics = Diagnostics::default();
    while let Some(statement) = parser.next_statement().filter(|_| !diagnostics.is_full()) {
        match statement {
            Ok(read) => printer.statement(parser.span(), parser.opens_program(), &read),
            Err(error) => diagnostics.push(error),
        }
    }
    diagnostics.outcome()?;
    let end = source.text.len();
    printer.comments_before(Span::new(end, end));
    Ok(if printer.out.is_empty() { printer.out } else { printer.out + "\n" })
}

struct Printer<'a> {
    text: &'a str,
    /// At the first token not yet printed.
    lexer: Lexer<'a>,
    out: String,
    /// Where the last token printed ends.
    end: usize,
    /// How many programs are open.
    level: usize,
}

/// A token, and what goes before it.
struct Piece {
    token: Token,
    has_space: bool,
    /// Whether it starts a line when the statement takes several.
    may_break: bool,
}

impl<'a> Printer<'a> {
    fn text(&self, token: Token) -> &'a str {
        &self.text[token.span.range()]
    }

    /// The next token, if it starts before `end`.
    fn token_before(&mut self, end: u32) -> Option<Token> {
        let mut ahead = self.lexer.clone();
        let token = Some(ahead.token()).filter(|token| token.span.start < end && token.kind != Kind::End)?;
        self.lexer = ahead;
        Some(token)
    }

    fn line_breaks_before(&self, token: Token) -> usize {
        let gap = &self.text[self.end..token.span.start as usize];
        gap.matches('\n').count().max(gap.matches('\r').count())
    }

    fn shown(&self, token: Token) -> Cow<'a, str> {
        let comment_line = |line: &str| line.trim_end().split('\t').map(printable).collect::<Vec<_>>().join("\t");
        match (token.kind, self.text(token)) {
            (Kind::Comment, text) => {
                text.lines().flat_map(|line| line.split('\r')).map(comment_line).collect::<Vec<_>>().join("\n").into()
            }
            (Kind::String, text) if text.contains(is_unprintable) => printable(text),
            (_, text) => text.into(),
        }
    }

    fn put(&mut self, token: Token) {
        self.out.push_str(&self.shown(token));
        self.end = token.span.end as usize;
    }

    fn start_line(&mut self, level: usize, after_blank_line: bool) {
        if !self.out.is_empty() {
            self.out.push_str(if after_blank_line { "\n\n" } else { "\n" });
        }
        // Only a text that no check would pass nests programs, and its output must not grow quadratically.
        self.out.push_str(&INDENT.repeat(level.min(3)));
    }

    fn comments_before(&mut self, statement: Span) {
        while let Some(token) = self.token_before(statement.start) {
            match (token.kind, self.line_breaks_before(token)) {
                // The `.` that may follow a program's `}`.
                (Kind::Dot, _) => continue,
                (_, 0) if !self.out.is_empty() => self.out.push_str(INDENT),
                (_, breaks) => self.start_line(self.level, breaks > 1),
            }
            self.put(token);
        }
    }

    fn statement(&mut self, span: Span, opens_program: bool, read: &Statement<'_>) {
        self.comments_before(span);
        let tokens: Vec<_> = std::iter::from_fn(|| self.token_before(span.end)).collect();
        let mut pieces = self.pieces(&tokens, matches!(read, Statement::Merge(..)));
        if let Statement::Goal(_, order) = read
            && !order.is_absent()
        {
            // `order by … limit …` is one part.
            for piece in pieces.iter_mut().filter(|piece| piece.token.span.start >= order.span.start) {
                piece.may_break = piece.token.span.start == order.span.start;
            }
        }
        let closes_program = tokens[0].kind == Kind::CloseBrace;
        self.level -= usize::from(closes_program && self.level > 0);
        let width: usize =
            pieces.iter().map(|piece| self.shown(piece.token).chars().count() + usize::from(piece.has_space)).sum();
        let is_broken =
            width + self.level * INDENT.len() > WIDTH || tokens.iter().any(|token| token.kind == Kind::Comment);
        self.start_line(self.level, !closes_program && self.line_breaks_before(tokens[0]) > 1);
        let mut must_break = false;
        for Piece { token, has_space, may_break } in pieces {
            let is_comment = token.kind == Kind::Comment;
            if must_break || (is_broken && may_break) || (is_comment && self.line_breaks_before(token) > 0) {
                self.start_line(self.level + 1, false);
            } else if has_space {
                self.out.push_str(if is_comment { INDENT } else { " " });
            }
            self.put(token);
            must_break = is_comment && !self.text(token).starts_with("/*");
        }
        self.level += usize::from(opens_program);
    }

    fn pieces(&self, tokens: &[Token], is_merge: bool) -> Vec<Piece> {
        let mut pieces = Vec::with_capacity(tokens.len());
        let (mut previous, mut before_previous): (Option<Token>, Option<Token>) = (None, None);
        let (mut depth, mut in_body) = (0_usize, false);
        let is_declaration = self.text(tokens[0]) == "relation" && tokens.iter().all(|token| token.kind != Kind::If);
        for (position, &token) in tokens.iter().enumerate() {
            let Some(left) = previous.filter(|_| token.kind != Kind::Comment) else {
                pieces.push(Piece { token, has_space: position > 0, may_break: false });
                previous = previous.or(Some(token));
                continue;
            };
            let opens_body = matches!(left.kind, Kind::If | Kind::Colon) && !in_body && depth == 0;
            in_body |= opens_body || left.kind == Kind::Ask;
            let starts_part = left.kind == Kind::Comma || matches!(token.kind, Kind::Semicolon | Kind::Implies);
            let may_break = opens_body || (in_body && depth == 0 && starts_part);
            let has_space = match token.kind {
                _ if tokens[position - 1].kind == Kind::Comment => true,
                // A column's name, as in `p(a: 1, b: 2)`.
                Kind::Colon if before_previous.is_some_and(|it| matches!(it.kind, Kind::OpenParen | Kind::Comma)) => {
                    false
                }
                Kind::Colon => in_body && !is_declaration,
                _ => self.has_space(before_previous, left, token, is_merge),
            };
            pieces.push(Piece { token, has_space, may_break });
            match token.kind {
                Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace => depth += 1,
                Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace => depth = depth.saturating_sub(1),
                _ => {}
            }
            (before_previous, previous) = (previous, Some(token));
        }
        pieces
    }

    fn has_space(&self, before: Option<Token>, left: Token, right: Token, is_merge: bool) -> bool {
        let was_spaced = left.span.end != right.span.start;
        let may_be_keyword = |token: Token| token.kind == Kind::Word && BEFORE_TERMS.contains(&self.text(token));
        match (left.kind, right.kind) {
            (_, Kind::Comma | Kind::Dot | Kind::CloseParen | Kind::CloseBracket | Kind::Question) => false,
            (Kind::OpenParen | Kind::OpenBracket, _) => false,
            (Kind::Word, Kind::OpenBracket) if matches!(self.text(left), "top" | "bottom") => false,
            (Kind::Word, Kind::OpenBracket) => self.text(left) == "not" || !names::is_operator(self.text(left)),
            (Kind::Not, _) => self.text(left) != "!",
            (Kind::Word, Kind::OpenParen) if matches!(self.text(left), "merge" | "into") => is_merge,
            (Kind::Word, Kind::OpenParen) if self.text(left) == "of" => before.is_some_and(|it| self.text(it) == "as"),
            (Kind::Word, Kind::OpenParen) if may_be_keyword(left) => was_spaced,
            (Kind::Word | Kind::Variable, Kind::OpenParen) => names::is_operator(self.text(left)),
            (Kind::Minus, _) => match before {
                Some(before) if may_be_keyword(before) => was_spaced,
                Some(before) => ends_operand(before.kind) && !names::is_operator(self.text(before)),
                None => false,
            },
            _ => true,
        }
    }
}

fn ends_operand(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Word | Variable | Parameter | Quantity | Date | String | StatementId | Node | CloseParen)
}
