//! Parses bodies.

use whilom_core::{Comparison, Duration, Error, ErrorCode, Predicate, Result, Time, Value};

use super::Parser;
use crate::checked::{Aggregation, Direction, Window};
use crate::diagnostics::excerpt;
use crate::lexer::{Kind, Token};
use crate::span::Span;
use crate::syntax::{Atom, Formula, FormulaKind, Operator, Suffix, Term, TermKind};
use crate::yielding::Yielding;
use crate::{limits, names};

const WHOLE_WINDOW: Window = Window { near: Duration::ZERO, far: Duration::INF };

impl<'a> Parser<'a> {
    /// Formulas joined by `,` and `;`.
    pub(super) fn body(&mut self) -> Result<Formula<'a>> {
        let (mut branches, mut conjuncts) = (Vec::new(), Vec::new());
        loop {
            conjuncts.push(self.bridge()?);
            if self.eat(Kind::Comma) {
                continue;
            }
            let branch = joined(std::mem::take(&mut conjuncts), FormulaKind::All);
            if self.kind() != Kind::Semicolon && branches.is_empty() {
                return Ok(branch);
            }
            branches.push(branch);
            if !self.eat(Kind::Semicolon) {
                return Ok(joined(branches, FormulaKind::Any));
            }
        }
    }

    fn formula(&self, kind: FormulaKind<'a>, start: Span) -> Formula<'a> {
        Formula { kind: Box::new(kind), span: self.since(start) }
    }

    fn bridge(&mut self) -> Result<Formula<'a>> {
        let held = self.prefixed()?;
        match self.word() {
            "since" => self.rest_of_bridge(held, Direction::Past),
            "until" => self.rest_of_bridge(held, Direction::Future),
            _ => Ok(held),
        }
    }

    fn rest_of_bridge(&mut self, held: Formula<'a>, direction: Direction) -> Result<Formula<'a>> {
        self.advance();
        let (start, window, trigger) = (held.span, self.window()?, self.prefixed()?);
        if matches!(self.word(), "since" | "until") {
            let message = "`since` and `until` do not chain: add parentheses, as in `(a since b) since c`";
            return Err(self.refuse(self.token().span, message));
        }
        Ok(self.formula(FormulaKind::Bridge { direction, window, held, trigger }, start))
    }

    /// A literal or a group, under any prefix operators.
    fn prefixed(&mut self) -> Result<Formula<'a>> {
        let outer = self.depth;
        let mut operators = Vec::new();
        while let Some(operator) = self.prefix_operator()? {
            self.descend()?;
            operators.push(operator);
        }
        let operand = if self.kind() == Kind::OpenParen && !self.continues_term(self.after(self.position)) {
            // `not (` is one level.
            self.depth -= usize::from(!operators.is_empty());
            self.group()?
        } else {
            self.literal()?
        };
        if self.at_as_of() {
            let message = "`as of` follows one atom: put it on each, or make this a rule and read its head `as of`";
            return Err(self.refuse(self.token().span, message));
        }
        self.depth = outer;
        let wrap = |operand, (operator, start)| self.formula(FormulaKind::Prefix(operator, operand), start);
        Ok(operators.into_iter().rev().fold(operand, wrap))
    }

    pub(super) fn prefix_operator(&mut self) -> Result<Option<(Operator, Span)>> {
        let word = if self.kind() == Kind::Not { "not" } else { self.word() };
        // In `past = X` the word is a string.
        if matches!(self.kind_at(self.position + 1), Kind::Compare(_)) || !names::PREFIX_OPERATORS.contains(&word) {
            return Ok(None);
        }
        let start = self.advance().span;
        let direction = if word.ends_with("past") { Direction::Past } else { Direction::Future };
        let operator = match word {
            "not" => Operator::Not,
            "ever" if self.kind() == Kind::OpenBracket => {
                return Err(self.refuse(start, "`ever` takes no window: write `past[a, b]` or `future[a, b]`"));
            }
            "ever" => Operator::Ever,
            "past" | "future" => Operator::Sometime(direction, self.window()?),
            _ => Operator::Throughout(direction, self.window()?),
        };
        Ok(Some((operator, start)))
    }

    fn window(&mut self) -> Result<Window> {
        let start = self.token().span;
        if !self.eat(Kind::OpenBracket) {
            return Ok(WHOLE_WINDOW);
        }
        self.literal_depth = self.depth;
        let near = self.window_end()?;
        self.expect(Kind::Comma, "`,`, since a window has two ends, as in `[0, 3d]`")?;
        let far = self.window_end()?;
        self.expect(Kind::CloseBracket, "`]`, since a window is closed, as in `[0, 3d]` or `[1d, inf]`")?;
        if !(Window { near, far }).is_valid() {
            let message = "a window `[a, b]` needs `0 <= a <= b`, and only `b` may be `inf`: put the nearer end first, \
                           and choose the direction with `past` or `future`";
            return Err(self.refuse(self.since(start), message));
        }
        Ok(Window { near, far })
    }

    fn window_end(&mut self) -> Result<Duration> {
        let term = self.term()?;
        let text = excerpt(self.text(term.span));
        let message = match term.value() {
            Some(Ok(Value::Duration(length))) => return Ok(length),
            Some(Ok(Value::Int(0))) => return Ok(Duration::ZERO),
            Some(Ok(Value::Time(Time::INF))) => return Ok(Duration::INF),
            Some(Ok(Value::Int(_) | Value::Float(_) | Value::Decimal(_))) => {
                format!("`{text}` is a bare number, and a window needs a duration: give it a unit, as in `{text}d`")
            }
            Some(Err(error)) => return Err(error.at(&term.span.place(self.source))),
            _ => format!(
                "a window's ends are constant durations, as in `[0, 3d]`, and `{text}` is not one: for a window that \
                 varies, read `from A to B` and compare the times"
            ),
        };
        Err(self.refuse(term.span, message))
    }

    fn group(&mut self) -> Result<Formula<'a>> {
        self.descend()?;
        let start = self.advance().span;
        let inner = self.body()?;
        self.expect(Kind::CloseParen, "`,` or `)`")?;
        Ok(self.formula(FormulaKind::All(vec![inner]), start))
    }

    /// Whether the token at `position` makes an expression of what comes before it.
    fn continues_term(&self, position: usize) -> bool {
        matches!(self.kind_at(position), Kind::Compare(_)) || self.operator_at(position).is_some()
    }

    fn literal(&mut self) -> Result<Formula<'a>> {
        self.literals += 1;
        if self.literals > limits::LITERALS {
            return Err(self.past_limit("more than 256 literals, the limit: move some to a rule of their own"));
        }
        self.literal_depth = self.depth;
        let next = self.position + 1;
        let has_arguments = self.kind_at(next) == Kind::OpenParen;
        let is_name = self.at_identifier(self.position) && (has_arguments || self.kind() == Kind::Word);
        if self.aggregation_at(self.position).is_some() {
            Err(self.misplaced_aggregate())
        } else if is_name && !self.continues_term(if has_arguments { self.after(next) } else { next }) {
            self.read()
        } else if self.kind_at(next) == Kind::Compare(Comparison::Equal)
            && let Some(function) = self.aggregation_at(next + 1)
        {
            self.aggregate(function)
        } else {
            self.comparison()
        }
    }

    fn comparison(&mut self) -> Result<Formula<'a>> {
        if matches!(self.kind(), Kind::Dot | Kind::End | Kind::Comma | Kind::CloseParen | Kind::CloseBrace) {
            return Err(self.unexpected("an atom or a comparison"));
        }
        let left = self.term()?;
        let start = left.span;
        let Kind::Compare(comparison) = self.kind() else { return Err(self.missing_comparison(&left)) };
        self.advance();
        if self.aggregation_at(self.position).is_some() {
            return Err(self.misplaced_aggregate());
        }
        let right = self.term()?;
        if let Kind::Compare(_) = self.kind() {
            return Err(self.refuse(self.token().span, "comparisons do not chain: write `A < B, B < C`"));
        }
        Ok(self.formula(FormulaKind::Compare(comparison, left, right), start))
    }

    /// An atom of a body, or a built-in literal.
    fn read(&mut self) -> Result<Formula<'a>> {
        let start = self.token().span;
        let predicate = Predicate::from_name(self.word());
        if predicate.is_some() || self.word() == "between" {
            return self.built_in(predicate);
        }
        let mut atom = self.name_and_arguments()?;
        self.as_of(&mut atom)?;
        atom.statement = self.statement_id()?;
        self.as_of(&mut atom)?;
        atom.suffix = self.suffix()?;
        self.as_of(&mut atom)?;
        if self.word() == "as" {
            let message = "in a body, `as S` comes before the time, which is then about that statement: write \
                           `p(X) as S from A to B`";
            return Err(self.refuse(self.token().span, message));
        }
        if let Suffix::Between(from, to) = &atom.suffix
            && let Some(end) = from.iter().chain(to).find(|end| !end.is_variable_or_anonymous())
        {
            let message = "in a body, `from` and `to` bind the ends of an interval, so each takes a variable or `_`: \
                           write `from A` and compare `A`, or ask about one instant with `at T`";
            return Err(self.refuse(end.span, message));
        }
        if let Some(built_in) = Yielding::named(&atom.relation).filter(|own| own.arity.contains(&atom.arguments.len()))
            && atom.statement.is_none()
            && (built_in.make.is_none() || (atom.suffix.is_absent() && atom.as_of.is_none()))
            && atom.labels.is_empty()
            && !self.relations.contains(built_in.name)
        {
            self.built_ins.insert(built_in.name);
            match built_in.make {
                Some(make) => return Ok(self.formula(make(atom.arguments), start)),
                None => atom.relation = crate::SEARCH.into(),
            }
        }
        Ok(self.formula(FormulaKind::Atom(atom), start))
    }

    fn built_in(&mut self, predicate: Option<Predicate>) -> Result<Formula<'a>> {
        let start = self.advance().span;
        let arguments = if self.eat(Kind::OpenParen) { self.list(Self::term)? } else { Vec::new() };
        let found = arguments.len();
        let kind = match predicate {
            Some(predicate) => (found == predicate.arity()).then_some(FormulaKind::Test(predicate, arguments)),
            None => arguments.try_into().ok().map(FormulaKind::Between),
        };
        kind.map(|kind| self.formula(kind, start)).ok_or_else(|| {
            let columns = match predicate {
                None => "Lo, Hi, X",
                Some(Predicate::Allen(_)) => "From1, To1, From2, To2",
                Some(Predicate::Matches) => "Text, Regex",
                Some(_) => "Text, Part",
            };
            let message = format!("this has {found} argument(s): write `{}({columns})`", self.text(start));
            self.error(ErrorCode::Arity, self.since(start), message)
        })
    }

    pub(super) fn relation_name(&mut self) -> Result<&'a str> {
        let (name, span) = self.identifier("a relation's name")?;
        names::check_unreserved(name).map_err(|error| error.at(&span.place(self.source)))?;
        Ok(name)
    }

    pub(super) fn name_and_arguments(&mut self) -> Result<Atom<'a>> {
        let Token { kind, span } = self.token();
        let mut atom = Atom::new(self.relation_name()?, Vec::new());
        match (self.eat(Kind::OpenParen), kind) {
            (true, _) => self.atom_arguments(&mut atom)?,
            (false, Kind::Word) => {}
            (false, _) => return Err(self.lone_variable(span)),
        }
        Ok(atom)
    }

    /// `as S`.
    pub(super) fn statement_id(&mut self) -> Result<Option<Term<'a>>> {
        self.refuse_as_of()?;
        if !self.eat_word("as") {
            return Ok(None);
        }
        if !matches!(self.kind(), Kind::Variable | Kind::StatementId | Kind::Parameter) {
            return Err(self.unexpected("a variable for the statement's id, as in `as S`"));
        }
        self.leaf().map(Some)
    }

    /// `at T`, `during PERIOD`, or `[from A] [to B]`.
    pub(super) fn suffix(&mut self) -> Result<Suffix<'a>> {
        let suffix = match self.time_after("at")? {
            Some(instant) => Suffix::At(instant),
            None if self.eat_word("during") => Suffix::During(self.period()?),
            None => Suffix::Between(self.time_after("from")?, self.time_after("to")?),
        };
        if matches!(self.word(), "at" | "from" | "to" | "during") {
            return Err(self.refuse(
                self.token().span,
                "an atom takes one time: `at T`, `during 2023-05`, or `from A to B` in that order",
            ));
        }
        Ok(suffix)
    }

    fn time_after(&mut self, word: &str) -> Result<Option<Term<'a>>> {
        if !self.eat_word(word) {
            return Ok(None);
        }
        let term = self.term()?;
        match term.value() {
            Some(Ok(value)) if !matches!(value, Value::Time(_)) => Err(self.not_a_time(&term, &value)),
            _ => Ok(Some(term)),
        }
    }

    #[cold]
    fn not_a_time(&self, term: &Term<'_>, value: &Value) -> Error {
        let (code, fix) = match (value, &term.kind) {
            (Value::Int(year @ 1000..=9999), TermKind::Const(_)) => {
                (ErrorCode::Syntax, format!("write a date, as in `{year}-01-01`, or `time(N)` for epoch milliseconds"))
            }
            (Value::Int(_) | Value::Float(_) | Value::Decimal(_), _) => {
                (ErrorCode::Syntax, "write a date, as in `2024-03-01`, or `time(N)` for epoch milliseconds".into())
            }
            (Value::Duration(_), _) => (ErrorCode::Type, format!("add it to a time, as in `now + {value}`")),
            _ => (ErrorCode::Type, "write a date with no quotes, as in `2024-03-01`, or `now`".into()),
        };
        let text = excerpt(self.text(term.span));
        self.error(code, term.span, format!("`{text}` is a {}, and a time belongs here: {fix}", value.kind()))
    }

    /// `min` and the rest are also functions and strings: only a `:` or `{` later in the literal makes an aggregate.
    fn aggregation_at(&self, position: usize) -> Option<Aggregation> {
        let function = names::aggregation(self.word_at(position))?;
        let mut position = position + 1;
        loop {
            match self.kind_at(position) {
                Kind::Colon | Kind::OpenBrace => return Some(function),
                Kind::Comma | Kind::Semicolon | Kind::Dot | Kind::End | Kind::Compare(_) | Kind::Implies => {
                    return None;
                }
                Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace => return None,
                _ => position = self.after(position),
            }
        }
    }

    fn aggregate(&mut self, function: Aggregation) -> Result<Formula<'a>> {
        let (function, result, value) = self.open_aggregate(function)?;
        let body = self.body()?;
        self.close_aggregate(function, result, value, body)
    }

    /// `N = sum E : {`.
    fn open_aggregate(&mut self, function: Aggregation) -> Result<(Aggregation, Term<'a>, Option<Term<'a>>)> {
        let result = self.leaf()?;
        self.advance();
        if !matches!(result.kind, TermKind::Variable(_)) {
            return Err(self.misplaced_aggregate());
        }
        let word = self.advance().span;
        let (name, function) = (self.text(word), self.with_count(function, word)?);
        self.descend()?;
        let has_value = !matches!(self.kind(), Kind::Colon | Kind::OpenBrace);
        let value = has_value.then(|| self.term()).transpose()?;
        if has_value == (function == Aggregation::Count) || !self.eat(Kind::Colon) || !self.eat(Kind::OpenBrace) {
            return Err(self.refuse(word, format!("this aggregate is written `{}`", names::brace_form(name))));
        }
        Ok((function, result, value))
    }

    fn close_aggregate(
        &mut self,
        function: Aggregation,
        result: Term<'a>,
        value: Option<Term<'a>>,
        body: Formula<'a>,
    ) -> Result<Formula<'a>> {
        self.expect(Kind::CloseBrace, "`,` or `}`")?;
        if self.continues_term(self.position) {
            return Err(self.misplaced_aggregate());
        }
        let start = result.span;
        Ok(self.formula(FormulaKind::Aggregate { function, result, value, body }, start))
    }
}

/// The one part, or all of them under `kind`.
fn joined<'a>(parts: Vec<Formula<'a>>, kind: fn(Vec<Formula<'a>>) -> FormulaKind<'a>) -> Formula<'a> {
    match <[_; 1]>::try_from(parts) {
        Ok([only]) => only,
        Err(parts) => Formula { span: parts[0].span.to(parts[parts.len() - 1].span), kind: Box::new(kind(parts)) },
    }
}
