//! From a text to Cypher's syntax tree, within limits that keep every later recursion shallow.

use std::sync::Arc;

use open_cypher::ast::visit::{self, Visitor};
use open_cypher::ast::{Expr, LabelExpression};
use open_cypher::{Keyword, ParsedProgram, Span, TokenKind};
use whilom::{Error, ErrorCode, Place, Result, SourceText};

const MOST_BYTES: usize = 1 << 20;
const MOST_TOKENS: usize = 1 << 15;
/// The parser builds a chain of operators as a tree of that height, and dropping the tree recurses.
const MOST_OPERATORS: usize = 2048;
const MOST_BRACKETS: usize = 32;
/// The parser recurses for each of these.
const MOST_UNIONS: usize = 64;
const MOST_LEVELS: usize = 128;

/// Clauses of other dialects, which the parser does not know.
const UNKNOWN: [&str; 7] = ["LOAD CSV", "FOREACH", "EXPLAIN", "PROFILE", "SHOW", "USE", "USING"];

pub fn place(source: &Arc<SourceText>, span: Span) -> Place {
    let boundary = |offset| source.text.floor_char_boundary(offset);
    Place { source: source.clone(), range: boundary(span.start)..boundary(span.end) }
}

/// Refuses a part of Cypher that whilom lacks. `what` names it, and may go on to say what to write.
pub fn refusal(source: &Arc<SourceText>, span: Span, what: &str) -> Error {
    Error::new(ErrorCode::Syntax, format!("whilom's Cypher does not have {what}")).at(&place(source, span))
}

pub fn parse(source: &Arc<SourceText>) -> Result<ParsedProgram> {
    let too_much = |(span, most, what): Excess| {
        let message =
            format!("this query has more than {most} {what}, the limit: split it, or pass a list as a parameter");
        Error::new(ErrorCode::Limit, message).at(&place(source, span))
    };
    check_tokens(&source.text).map_err(too_much)?;
    let parsed = open_cypher::parse(&source.text).map_err(|errors| {
        let first = &errors.diagnostics()[0];
        let (before, rest) = source.text.split_at(place(source, first.primary_span).range.start);
        let word = rest.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default().to_ascii_uppercase();
        let is_subquery = before.trim_end().to_ascii_uppercase().ends_with("CALL");
        let unknown = UNKNOWN.into_iter().find(|name| name.split(' ').next() == Some(&word));
        if let Some(name) = unknown.or(is_subquery.then_some("CALL { … }")) {
            return refusal(source, first.primary_span, &format!("`{name}`"));
        }
        Error::new(ErrorCode::Syntax, format!("this is not Cypher that whilom reads: {}", first.message))
            .at(&place(source, first.primary_span))
    })?;
    let mut depth = Depth::default();
    depth.visit_program(&parsed.program);
    depth.excess.map_or(Ok(parsed), |span| Err(too_much((span, MOST_LEVELS, "levels of expressions"))))
}

/// Where a limit is passed, the limit, and what it counts.
type Excess = (Span, usize, &'static str);

fn check_tokens(text: &str) -> Result<(), Excess> {
    use TokenKind::*;
    if text.len() > MOST_BYTES {
        return Err((Span::empty(0), MOST_BYTES, "bytes"));
    }
    let (mut operators, mut brackets, mut unions, mut previous) = (0, 0_usize, 0, Comma);
    let tokens = open_cypher::lex(text).tokens;
    for (position, token) in tokens.iter().filter(|token| !token.kind.is_trivia()).enumerate() {
        match token.kind {
            LeftParen | LeftBracket | LeftBrace => brackets += 1,
            RightParen | RightBracket | RightBrace => brackets = brackets.saturating_sub(1),
            Keyword(self::Keyword::Union) => unions += 1,
            _ => {}
        }
        let is_operand = matches!(token.kind, Identifier | EscapedIdentifier | Parameter | Integer | Float | String);
        let ends_something = matches!(token.kind, Comma | RightParen | RightBracket | RightBrace);
        // What starts an item of a list, such as a sign, makes no chain.
        operators += usize::from(!is_operand && !ends_something && previous != Comma);
        previous = token.kind;
        for (count, most, what) in [
            (position + 1, MOST_TOKENS, "tokens"),
            (operators, MOST_OPERATORS, "operators and keywords"),
            (brackets, MOST_BRACKETS, "levels of brackets"),
            (unions, MOST_UNIONS, "unions"),
        ] {
            if count > most {
                return Err((token.span, most, what));
            }
        }
    }
    Ok(())
}

/// Finds an expression that lies too deep, and goes no deeper itself.
#[derive(Default)]
struct Depth {
    level: usize,
    excess: Option<Span>,
}

impl Depth {
    fn descend(&mut self, span: Span, walk: impl FnOnce(&mut Self)) {
        if self.level == MOST_LEVELS {
            self.excess = Some(span);
            return;
        }
        self.level += 1;
        walk(self);
        self.level -= 1;
    }
}

impl<'q> Visitor<'q> for Depth {
    fn visit_expr(&mut self, node: &'q Expr) {
        self.descend(node.span, |depth| visit::walk_expr(depth, node));
    }

    fn visit_label_expression(&mut self, node: &'q LabelExpression) {
        self.descend(node.span, |depth| visit::walk_label_expression(depth, node));
    }
}
