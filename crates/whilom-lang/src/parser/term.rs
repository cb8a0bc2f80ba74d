//! Parses expressions.

use whilom_core::{Error, ErrorCode, Function, Result, Time, Value};

use super::{Parser, literal};
use crate::checked::Aggregation;
use crate::lexer::{Kind, Token};
use crate::span::Span;
use crate::syntax::{Term, TermKind};
use crate::{constants, limits};

impl<'a> Parser<'a> {
    pub(super) fn term(&mut self) -> Result<Term<'a>> {
        self.operation(0)
    }

    /// The binary operator at `position`, and how tightly it binds.
    pub(super) fn operator_at(&self, position: usize) -> Option<(Function, u8)> {
        match self.kind_at(position) {
            Kind::Plus => Some((Function::Add, 1)),
            Kind::Minus => Some((Function::Subtract, 1)),
            Kind::Star => Some((Function::Multiply, 2)),
            Kind::Slash => Some((Function::Divide, 2)),
            Kind::Word if self.is_word(position, "div") => Some((Function::FloorDivide, 2)),
            Kind::Word if self.is_word(position, "mod") => Some((Function::Modulo, 2)),
            _ => None,
        }
    }

    /// An expression whose operators all bind more tightly than `floor`.
    fn operation(&mut self, floor: u8) -> Result<Term<'a>> {
        let mut left = self.operand()?;
        while let Some((function, strength)) = self.operator_at(self.position).filter(|found| found.1 > floor) {
            self.advance();
            let (start, height, right) = (left.span, self.height, self.operation(strength)?);
            self.height = self.height.max(height);
            left = self.apply(function, vec![left, right], start)?;
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Term<'a>> {
        let next = self.kind_at(self.position + 1);
        let nested = match self.kind() {
            Kind::OpenParen => Self::parenthesized,
            Kind::OpenBracket => Self::bracketed,
            Kind::Minus if !self.at_signed_literal() => Self::negation,
            Kind::Word | Kind::Variable if next == Kind::OpenParen => Self::call,
            _ => return self.leaf(),
        };
        self.descend()?;
        let term = nested(self);
        self.depth -= 1;
        term
    }

    fn at_signed_literal(&self) -> bool {
        matches!(self.kind_at(self.position + 1), Kind::Quantity | Kind::Date) || self.is_word(self.position + 1, "inf")
    }

    fn parenthesized(&mut self) -> Result<Term<'a>> {
        let start = self.advance().span;
        let term = self.term()?;
        self.expect(Kind::CloseParen, "an operator or `)`")?;
        Ok(Term { span: self.since(start), ..term })
    }

    /// `[item, …]`, which is a constant if its items are.
    fn bracketed(&mut self) -> Result<Term<'a>> {
        let start = self.advance().span;
        let (mut items, mut height) = (Vec::new(), 0);
        while !self.eat(Kind::CloseBracket) {
            if !items.is_empty() {
                self.expect(Kind::Comma, "`,` or `]`")?;
            }
            items.push(self.term()?);
            height = height.max(self.height);
        }
        self.height = height;
        let is_constant = items.iter().all(|item| matches!(item.kind, TermKind::Const(_) | TermKind::Word(_)));
        if !is_constant && items.len() > limits::ARITY {
            return Err(
                self.past_limit("a list of more than 255 items that are not all constants, the limit: use `concat`")
            );
        }
        let list = self.apply(Function::List, items, start)?;
        match is_constant.then(|| list.value()).flatten() {
            Some(Ok(value)) => Ok(Term { kind: TermKind::Const(value), ..list }),
            Some(Err(error)) => Err(error.at(&list.span.place(self.source))),
            None => Ok(list),
        }
    }

    fn negation(&mut self) -> Result<Term<'a>> {
        let start = self.advance().span;
        let operand = self.operand()?;
        self.apply(Function::Negate, vec![operand], start)
    }

    fn call(&mut self) -> Result<Term<'a>> {
        let name = self.advance().span;
        let (function, aggregation) = (Function::from_name(self.text(name)), in_head(self.text(name)));
        if function.is_none() && aggregation.is_none() {
            return Err(self.unknown_function(name));
        }
        self.advance();
        // `count(*)` is how SQL spells `count()`.
        if aggregation == Some(Aggregation::Count) && self.kind_at(self.position + 1) == Kind::CloseParen {
            self.eat(Kind::Star);
        }
        let measured = self.list(|parser| parser.term().map(|term| (term, parser.height)))?;
        self.height = measured.iter().map(|(_, height)| *height).max().unwrap_or(0);
        let arguments: Vec<_> = measured.into_iter().map(|(term, _)| term).collect();
        let function = match (function, aggregation) {
            (Some(function), _) if aggregation.is_none() || arguments.len() != 1 => function,
            (_, aggregation) => return self.aggregate_call(aggregation.unwrap_or(Aggregation::Count), arguments, name),
        };
        if !function.arity().contains(&arguments.len()) {
            return Err(self.wrong_argument_count(function, arguments.len(), name));
        }
        constants::check_call(function, &arguments, self.source)?;
        self.apply(function, arguments, name)
    }

    fn aggregate_call(&mut self, function: Aggregation, mut arguments: Vec<Term<'a>>, name: Span) -> Result<Term<'a>> {
        let is_count = function == Aggregation::Count;
        if arguments.len() > 1 || (arguments.is_empty() && !is_count) {
            let fix =
                if is_count { "at most one argument: to count pairs, write `count([X, Y])`" } else { "one argument" };
            return Err(self.error(ErrorCode::Arity, self.since(name), format!("`{}` takes {fix}", self.text(name))));
        }
        let value = arguments.pop().filter(|value| !(is_count && matches!(value.kind, TermKind::Anonymous)));
        self.height += 1;
        Ok(Term { kind: TermKind::Aggregate(function, value.map(Box::new)), span: self.since(name) })
    }

    #[cold]
    fn wrong_argument_count(&self, function: Function, found: usize, name: Span) -> Error {
        let wanted = match function.arity().into_inner() {
            (least, most) if least == most => format!("{least}"),
            (least, most) if least + 1 == most => format!("{least} or {most}"),
            (least, _) => format!("at least {least}"),
        };
        let message = format!("`{}` takes {wanted} argument(s), and has {found} here", function.name());
        self.error(ErrorCode::Arity, self.since(name), message)
    }

    /// `self.height` is that of the highest argument.
    fn apply(&mut self, function: Function, arguments: Vec<Term<'a>>, start: Span) -> Result<Term<'a>> {
        // `1 + 1 + …` deepens the tree with no parenthesis.
        self.height += 1;
        self.check_nesting(self.literal_depth + self.height)?;
        Ok(Term { kind: TermKind::Apply(function, arguments), span: self.since(start) })
    }

    /// A term with no other inside it.
    pub(super) fn leaf(&mut self) -> Result<Term<'a>> {
        let start = self.token().span;
        let negative = self.kind() == Kind::Minus && self.at_signed_literal() && self.eat(Kind::Minus);
        let Token { kind, span } = self.token();
        let text = self.text(span);
        self.leaves.iter_mut().for_each(|leaves| leaves.push((span, negative)));
        let placed = |error: Error| error.at(&start.to(span).place(self.source));
        let kind = match kind {
            Kind::Word => match text {
                "true" | "false" => TermKind::Const(Value::Bool(text == "true")),
                "inf" => TermKind::Const(Value::Time(if negative { Time::NEG_INF } else { Time::INF })),
                "now" => TermKind::Now,
                "null" => TermKind::Const(Value::Null),
                _ => TermKind::Word(literal::within_limit(text).map_err(placed)?),
            },
            Kind::Variable if text == "_" => TermKind::Anonymous,
            Kind::Variable => TermKind::Variable(text.into()),
            Kind::Parameter => TermKind::Parameter(text[1..].into()),
            Kind::Quantity | Kind::Date | Kind::String | Kind::StatementId | Kind::Node => {
                TermKind::Const(literal::value(kind, text, negative).map_err(placed)?)
            }
            _ => return Err(self.unexpected("a value or a variable")),
        };
        self.advance();
        self.height = 0;
        Ok(Term { kind, span: start.to(span) })
    }
}

/// The aggregate that a head writes as a call of this name.
fn in_head(name: &str) -> Option<Aggregation> {
    crate::names::aggregation(name).filter(|function| function.most_items().is_none())
}
