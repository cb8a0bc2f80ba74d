//! Cuts a text into statements, and moves through the tokens of one.
//!
//! A statement's tokens are gathered before it is parsed. So the parser can look past a pair of parentheses without
//! backtracking, and an error costs only its own statement.

mod arguments;
mod formula;
mod literal;
mod mistakes;
mod order;
mod period;
mod rewrite;
mod statement;
mod term;

use std::borrow::Cow;
use std::sync::Arc;

use whilom_core::{Error, ErrorCode, Result, SourceText};

use crate::lexer::{Flaw, Kind, Lexer, Token};
use crate::limits;
use crate::span::Span;
use crate::syntax::Statement;
use crate::yielding::YieldingSet;

/// What kind of text is being read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TextKind {
    Script,
    /// The last statement is the goal, unless an earlier one was.
    Query,
    /// One pattern.
    Erasure,
}

pub(crate) struct Parser<'a> {
    source: &'a Arc<SourceText>,
    text_kind: TextKind,
    lexer: Lexer<'a>,
    /// The first token after the statement.
    ahead: Token,
    /// The statement, then [`Kind::End`].
    tokens: Vec<Token>,
    /// For each `(` or `[`, the position of what closes it; for any other token, its own.
    partners: Vec<usize>,
    position: usize,
    has_goal: bool,
    /// The names of built-ins that mean a relation here, and those that have been read as the built-in.
    pub relations: YieldingSet,
    pub built_ins: YieldingSet,
    /// Whether an atom of the statement names a column.
    pub has_named_columns: bool,
    /// The names of columns in the atom that is being read.
    labels: Vec<(Cow<'a, str>, Span)>,
    /// If they are wanted, the tokens that were read as terms, each with whether it had a `-`.
    pub leaves: Option<Vec<(Span, bool)>>,
    /// The levels of nesting that are open.
    depth: usize,
    /// Those that were open where the current literal starts.
    literal_depth: usize,
    literals: usize,
    /// The levels of operators and calls in the term that was read last.
    height: usize,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a Arc<SourceText>, text_kind: TextKind) -> Result<Self> {
        if source.text.len() > limits::SCRIPT_BYTES {
            let message = "the script is longer than 256 MiB, the limit: split it, or import its facts from a CSV file";
            return Err(Error::new(ErrorCode::Limit, message));
        }
        let mut lexer = Lexer::new(&source.text);
        Ok(Self {
            source,
            text_kind,
            ahead: lexer.significant(),
            lexer,
            tokens: Vec::with_capacity(24),
            partners: Vec::with_capacity(24),
            position: 0,
            has_goal: false,
            relations: YieldingSet::default(),
            built_ins: YieldingSet::default(),
            has_named_columns: false,
            labels: Vec::new(),
            leaves: None,
            depth: 0,
            literal_depth: 0,
            literals: 0,
            height: 0,
        })
    }

    /// Goes to the local rule that starts at `position`.
    pub fn seek_rule(&mut self, position: usize) {
        self.lexer = Lexer::starting_at(&self.source.text, position);
        (self.ahead, self.has_goal) = (self.lexer.significant(), true);
    }

    /// The next statement, or why it cannot be read.
    pub fn next_statement(&mut self) -> Option<Result<Statement<'a>>> {
        if self.is_last() {
            return None;
        }
        self.gather();
        (self.position, self.depth, self.literal_depth, self.literals) = (0, 0, 0, 0);
        self.has_named_columns = false;
        self.labels.clear();
        Some(self.statement())
    }

    /// Where the statement stands.
    pub fn span(&self) -> Span {
        self.tokens[0].span.to(self.tokens[self.tokens.len() - 1].span)
    }

    /// How many tokens the statement has.
    pub fn token_count(&self) -> usize {
        self.tokens.len() - 1
    }

    /// The identifiers in the statement.
    pub fn identifiers(&self) -> impl Iterator<Item = &'a str> {
        let is_identifier = |token: &&Token| matches!(token.kind, Kind::Word | Kind::Variable);
        let words = self.tokens.iter().filter(is_identifier).map(|token| self.text(token.span));
        let directives = self.tokens.iter().filter(|token| token.kind == Kind::Flawed(Flaw::Directive));
        words.chain(directives.flat_map(|token| self.text(token.span).split([' ', '(']).take(2)))
    }

    /// Whether the statement ends in the `{` of a program, however flawed its name.
    pub fn opens_program(&self) -> bool {
        self.is_word(0, "program") && self.kind_at(self.tokens.len() - 2) == Kind::OpenBrace
    }

    fn is_last(&self) -> bool {
        self.ahead.kind == Kind::End
    }

    fn gather(&mut self) {
        self.tokens.clear();
        self.partners.clear();
        // Until its `)` comes, the entry of a `(` holds the `(` around it, so the stack needs no room of its own.
        let mut open: Option<usize> = None;
        let mut braces = 0_usize;
        loop {
            let token = std::mem::replace(&mut self.ahead, self.lexer.significant());
            let position = self.tokens.len();
            let is_final = self.is_final(token, open.is_some());
            if position < limits::STATEMENT_TOKENS {
                self.push(token.kind, token.span);
                match (token.kind, open) {
                    (Kind::OpenParen | Kind::OpenBracket, _) => {
                        self.partners[position] = open.replace(position).unwrap_or(position)
                    }
                    (Kind::CloseParen | Kind::CloseBracket, Some(start)) => open = self.close(start, position),
                    (Kind::OpenBrace, _) => braces += 1,
                    (Kind::CloseBrace, _) => braces = braces.saturating_sub(1),
                    _ => {}
                }
            } else if position == limits::STATEMENT_TOKENS {
                self.push(Kind::Flawed(Flaw::TooMany), token.span);
            }
            let closes_program = self.ahead.kind == Kind::CloseBrace && braces == 0 && open.is_none();
            if is_final || self.is_last() || closes_program {
                break;
            }
        }
        if self.tokens[0].kind == Kind::CloseBrace && self.ahead.kind == Kind::Dot {
            self.ahead = self.lexer.significant();
        }
        let (end, after) = (self.tokens[self.tokens.len() - 1].span.end, self.tokens.len());
        self.push(Kind::End, Span { start: end, end });
        while let Some(start) = open {
            open = self.close(start, after);
        }
    }

    fn is_final(&self, token: Token, in_parentheses: bool) -> bool {
        match token.kind {
            // The dot of `p(example.org)` is a mistake, and ends nothing.
            Kind::Dot => !in_parentheses || self.ahead.span.start != token.span.end,
            Kind::Flawed(Flaw::OpenString | Flaw::Directive) => true,
            Kind::CloseBrace => self.tokens.is_empty(),
            Kind::OpenBrace if self.is_word(0, "program") && self.tokens.len() < 16 => {
                !self.tokens.iter().any(|token| matches!(token.kind, Kind::If | Kind::Compare(_)))
            }
            _ => false,
        }
    }

    fn push(&mut self, kind: Kind, span: Span) {
        self.partners.push(self.tokens.len());
        self.tokens.push(Token { kind, span });
    }

    /// Pairs the `(` at `start` with `end`, and returns the `(` around it.
    fn close(&mut self, start: usize, end: usize) -> Option<usize> {
        Some(std::mem::replace(&mut self.partners[start], end)).filter(|&outer| outer != start)
    }

    /// The position after the token at `position`, or after its `)` if it is a `(`.
    fn after(&self, position: usize) -> usize {
        self.partners.get(position).map_or(position, |partner| *partner) + 1
    }

    fn text(&self, span: Span) -> &'a str {
        &self.source.text[span.range()]
    }

    fn kind_at(&self, position: usize) -> Kind {
        self.tokens.get(position).map_or(Kind::End, |token| token.kind)
    }

    /// The word at `position`, or nothing if another kind of token is there.
    fn word_at(&self, position: usize) -> &'a str {
        self.tokens.get(position).filter(|token| token.kind == Kind::Word).map_or("", |token| self.text(token.span))
    }

    fn is_word(&self, position: usize, word: &str) -> bool {
        self.word_at(position) == word
    }

    fn token(&self) -> Token {
        self.tokens[self.position]
    }

    fn kind(&self) -> Kind {
        self.token().kind
    }

    fn word(&self) -> &'a str {
        self.word_at(self.position)
    }

    fn advance(&mut self) -> Token {
        let token = self.token();
        self.position += usize::from(token.kind != Kind::End);
        token
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.kind() == kind;
        self.position += usize::from(found);
        found
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let found = self.word() == word;
        self.position += usize::from(found);
        found
    }

    fn expect(&mut self, kind: Kind, expected: &str) -> Result<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    /// From `start` to the last token read.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.position.saturating_sub(1)].span)
    }

    fn at_identifier(&self, position: usize) -> bool {
        match self.kind_at(position) {
            Kind::Word => true,
            Kind::Variable => !self.text(self.tokens[position].span).starts_with('?'),
            _ => false,
        }
    }

    fn identifier(&mut self, expected: &str) -> Result<(&'a str, Span)> {
        if !self.at_identifier(self.position) {
            return Err(self.unexpected(expected));
        }
        let span = self.advance().span;
        Ok((self.text(span), span))
    }

    /// `item, item, …)`, after the `(`.
    fn list<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(Kind::CloseParen) {
            if !items.is_empty() {
                self.expect(Kind::Comma, "`,` or `)`")?;
            }
            if items.len() == limits::ARITY {
                return Err(self.past_limit("more than 255 arguments, the limit: split the relation or the call"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Opens a level of nesting.
    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        self.check_nesting(self.depth)
    }

    fn check_nesting(&self, depth: usize) -> Result<()> {
        if depth > limits::NESTING {
            return Err(self.past_limit("more than 256 levels of nesting, the limit: give a part a name of its own"));
        }
        Ok(())
    }

    #[cold]
    fn past_limit(&self, what: &str) -> Error {
        self.error(ErrorCode::Limit, self.token().span, format!("this has {what}"))
    }

    #[cold]
    fn refuse(&self, span: Span, message: impl Into<String>) -> Error {
        self.error(ErrorCode::Syntax, span, message)
    }

    #[cold]
    fn error(&self, code: ErrorCode, span: Span, message: impl Into<String>) -> Error {
        Error::new(code, message).at(&span.place(self.source))
    }
}
