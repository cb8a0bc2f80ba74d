//! Expressions, as terms. One that reads the store also adds literals to the rows.

use open_cypher::Span;
use open_cypher::ast::{
    BinaryOperator, CaseExpression, Expr, ExprKind, IntegerRadix, IsPredicate, Literal, LiteralKind, Name,
    ParameterName, SubqueryExpressionKind, UnaryOperator,
};
use whilom::{ErrorCode, Result, Value};
use whilom_core::{Comparison, Function, checked_value};
use whilom_lang::syntax::TermKind;

use crate::compiler::Compiler;
use crate::conditions::{chain, comparison};
use crate::functions::time_field;
use crate::operators::*;
use crate::survey::Survey;
use crate::tree::{self, Term, apply, constant, list, null};
use crate::typed::{Floats, Kind, Typed};

fn truth_value(term: Term) -> Result<Typed> {
    Ok(Typed::new(term, Kind::BOOL))
}

impl<'q> Compiler<'q> {
    pub fn expression(&mut self, expression: &'q Expr) -> Result<Typed> {
        if let Some(value) = self.kept(expression) {
            return Ok(value);
        }
        let span = expression.span;
        match &expression.kind {
            ExprKind::Parenthesized(inner) => self.expression(inner),
            ExprKind::Literal(literal) => self.literal(literal, ""),
            ExprKind::Variable(name) => self.lookup(name),
            ExprKind::Parameter(parameter) => self.parameter(&parameter.name, span),
            ExprKind::List(items) => self.list_of(items),
            ExprKind::Unary { operator, operand } => self.unary(operator.kind, operand),
            ExprKind::Binary { operator, .. } if comparison(operator.kind).is_some() => self.comparisons(expression),
            ExprKind::Binary { left, operator, right } => self.binary(left, operator.kind, right, span),
            ExprKind::Is { expression: operand, negated, predicate } => {
                self.is(expression, operand, *negated, predicate)
            }
            ExprKind::Property { expression, key } => {
                self.expression(expression).and_then(|owner| self.property(&owner, key, expression.span))
            }
            ExprKind::Index { expression, index } => self.index(expression, index),
            ExprKind::Slice { expression, lower, upper } => self.slice(expression, [lower, upper]),
            ExprKind::Function(call) => self.function(call, span),
            ExprKind::Case(case) => self.case(case, span),
            ExprKind::ListComprehension(written) => self.list_comprehension(written),
            ExprKind::PatternComprehension(written) => self.pattern_comprehension(written),
            ExprKind::QuantifiedPredicate(written) => self.quantifier(written).and_then(truth_value),
            ExprKind::Subquery(own) => match own.kind.kind {
                SubqueryExpressionKind::Exists => self.existence_value(expression).and_then(truth_value),
                SubqueryExpressionKind::Count => self.count_subquery(&own.query),
                _ => self.refuse(span, "`COLLECT { … }`: write `[(a)-->(b) | b]`"),
            },
            ExprKind::Pattern(_) => self.refuse(span, "a pattern as a value: write `EXISTS { … }` or `COUNT { … }`"),
            ExprKind::Map(_) | ExprKind::MapProjection(_) => self.refuse(span, "maps: write columns, or a list"),
            ExprKind::Reduce(_) => self.refuse(span, "`reduce`: write `UNWIND` and an aggregate"),
            _ => self.refuse(span, "this kind of expression"),
        }
    }

    /// The value of an expression that needs no row. The translation then serves only these values of its parameters.
    pub fn constant_expression(&mut self, expression: &'q Expr) -> Result<Value> {
        let was_fixing = std::mem::replace(&mut self.is_fixing, true);
        let (value, _) = self.with_rows(Default::default(), |this| this.expression(expression))?;
        self.is_fixing = was_fixing;
        let message = "this must be a constant or a parameter, or be computed from those";
        tree::value_of(&value.term).cloned().ok_or_else(|| self.error(ErrorCode::Syntax, expression.span, message))
    }

    fn lookup(&self, name: &Name) -> Result<Typed> {
        let text = &name.kind.text;
        self.rows.scope.get(text).map(|value| self.rows.refined(value)).ok_or_else(|| {
            let message = format!(
                "`{text}` is not bound here: match it first and keep it in each `WITH`. Beside an aggregate, it must be an item too"
            );
            self.error(ErrorCode::Unsafe, name.span, message)
        })
    }

    fn literal(&self, literal: &Literal, sign: &str) -> Result<Typed> {
        let (value, floats) = match &literal.kind {
            LiteralKind::Boolean(truth) => (Some((*truth).into()), Floats::Never),
            LiteralKind::String(text) => (Some((*text.value).into()), Floats::Never),
            LiteralKind::Integer(integer) => {
                let (radix, digits) = match integer.radix {
                    IntegerRadix::Decimal => (10, &integer.text[..]),
                    IntegerRadix::Hexadecimal => (16, &integer.text[2..]),
                    _ => (8, integer.text.trim_start_matches('0').trim_start_matches(['o', 'O'])),
                };
                let digits = format!("{sign}0{}", digits.replace('_', ""));
                (i64::from_str_radix(&digits, radix).ok().map(Value::Int), Floats::Never)
            }
            LiteralKind::Float(float) => {
                let digits = format!("{sign}{}", float.text.replace('_', "").trim_end_matches(['d', 'D', 'f', 'F']));
                (digits.parse().ok().and_then(Value::number), Floats::Always)
            }
            _ => (Some(Value::Null), Floats::Never),
        };
        let message = "this number is not finite, or is an integer of more than 64 bits";
        let value = value.ok_or_else(|| self.error(ErrorCode::Arithmetic, literal.span, message))?;
        Ok(Typed::constant(value).with_floats(floats))
    }

    fn parameter(&mut self, name: &ParameterName, span: Span) -> Result<Typed> {
        let (ParameterName::Named(name) | ParameterName::Positional(name)) = name else {
            return self.refuse(span, "this kind of parameter");
        };
        let Some(value) = self.reader.options().params.get(&**name) else {
            return Err(whilom_lang::missing_parameter(name).at(&crate::parse::place(&self.source, span)));
        };
        let known = Typed::constant(checked_value(value)?);
        if self.is_fixing || !whilom_lang::is_bare_word(name) {
            self.fixed.push((**name).into());
            return Ok(known);
        }
        Ok(Typed { term: TermKind::Parameter(name.clone().into()).into(), ..known })
    }

    pub fn expressions(&mut self, all: impl IntoIterator<Item = &'q Expr>) -> Result<Vec<Typed>> {
        all.into_iter().map(|expression| self.expression(expression)).collect()
    }

    fn list_of(&mut self, items: &'q [Expr]) -> Result<Typed> {
        let items = self.expressions(items)?;
        Ok(Typed::one_of(null(), &items).listed(list(items.iter().map(|item| &item.term))))
    }

    fn unary(&mut self, operator: UnaryOperator, operand: &'q Expr) -> Result<Typed> {
        match (operator, &operand.kind) {
            (UnaryOperator::Not, _) => truth_value(apply(NOT, [&self.truth(operand)?])),
            // The least integer has no positive counterpart.
            (UnaryOperator::Minus, ExprKind::Literal(own)) if matches!(own.kind, LiteralKind::Integer(_)) => {
                self.literal(own, "-")
            }
            _ => {
                let value = self.expression(operand)?;
                self.expect(&value, &[Kind::NUMBER, Kind::DURATION], operand.span)?;
                let is_minus = operator == UnaryOperator::Minus;
                Ok(if is_minus {
                    Typed { term: self.attempt(Function::Negate, [&value.term]), ..value }
                } else {
                    value
                })
            }
        }
    }

    fn comparisons(&mut self, expression: &'q Expr) -> Result<Typed> {
        let (operands, comparisons) = chain(expression);
        let mut operands = self.expressions(operands)?;
        for inner in &mut operands[1..comparisons.len()] {
            *inner = self.settle(inner.clone());
        }
        let pairs = operands.windows(2).zip(comparisons);
        let truths = pairs.map(|(pair, comparison)| self.comparison(&pair[0], comparison, &pair[1], expression.span));
        truth_value(
            truths.collect::<Result<Vec<_>>>()?.into_iter().reduce(|a, b| apply(AND, [&a, &b])).unwrap_or_else(null),
        )
    }

    fn binary(&mut self, left: &'q Expr, operator: BinaryOperator, right: &'q Expr, span: Span) -> Result<Typed> {
        use BinaryOperator::*;
        if let Some((_, function)) = [(And, AND), (Or, OR), (Xor, XOR)].iter().find(|(own, _)| *own == operator) {
            let (mut a, decisive) = (self.truth(left)?, constant((operator != Xor).then_some(operator == Or)));
            let is_needed = |a: &Term| apply(CASE, [&apply(EQUAL, [a, &decisive]), &constant(false), &constant(true)]);
            let b = self.after(&mut a, is_needed, right, Self::truth)?;
            return truth_value(apply(*function, [&a, &b]));
        }
        let (a, b) = (self.expression(left)?, self.expression(right)?);
        let tests = [(StartsWith, STARTS), (EndsWith, ENDS), (Contains, CONTAINS), (RegexMatch, MATCHES)];
        match tests.iter().find(|(own, _)| *own == operator) {
            Some((_, function)) => truth_value(apply(*function, [&a.term, &b.term])),
            None if operator == In => truth_value(self.is_in(&a, &b, span)?),
            None => self.arithmetic(&a, operator, &b, span),
        }
    }

    fn arithmetic(&mut self, a: &Typed, operator: BinaryOperator, b: &Typed, span: Span) -> Result<Typed> {
        use BinaryOperator::*;
        let (terms, has) = ([&a.term, &b.term], |kind: Kind| a.kind == kind || b.kind == kind);
        let (is_sum, is_list) = (matches!(operator, Add | Concat), |value: &Typed| matches!(value.kind, Kind::List(_)));
        if is_sum && (is_list(a) || is_list(b)) && !has(Kind::Mixed) {
            let as_list = |value: &Typed| match value.kind {
                Kind::Relationship | Kind::Path => value.listed(tree::unless_null([&value.term], list([&value.term]))),
                Kind::List(_) => value.clone(),
                _ => value.listed(value.term.clone()),
            };
            let both = [as_list(a), as_list(b)];
            return Ok(Typed::one_of(apply(ADD, [&both[0].term, &both[1].term]), &both));
        }
        for value in [a, b] {
            let kinds = [Kind::NUMBER, Kind::DURATION, Kind::TIME, Kind::STRING];
            self.expect(
                value,
                &kinds[..if is_sum {
                    4
                } else if operator == Subtract {
                    3
                } else {
                    2
                }],
                span,
            )?;
        }
        let floats = self.floats_of([a, b]);
        let term = match operator {
            _ if is_sum && has(Kind::NUMBER) && a.kind == b.kind => self.attempt(Function::Add, terms),
            Add | Concat => self.attempt(ADD, terms),
            Subtract => self.attempt(Function::Subtract, terms),
            Multiply => self.attempt(Function::Multiply, terms),
            Divide => self.attempt(DIVIDE, [&a.term, &b.term, &floats.witness()]),
            Remainder => self.attempt(REMAINDER, terms),
            Power => {
                return Ok(Typed::new(self.attempt(Function::Pow, terms), Kind::NUMBER).with_floats(Floats::Always));
            }
            _ => return self.refuse(span, "this operator"),
        };
        let kind = match (&a.kind, &b.kind) {
            (&Kind::NUMBER, &Kind::NUMBER) => Kind::NUMBER,
            (&Kind::STRING, &Kind::STRING) => Kind::STRING,
            (&Kind::TIME, &Kind::DURATION) => Kind::TIME,
            (&Kind::TIME, &Kind::TIME) => Kind::DURATION,
            (&Kind::DURATION, &Kind::DURATION) if is_sum || operator == Subtract => Kind::DURATION,
            _ => Kind::Value,
        };
        let value = Typed { is_nullable: a.is_nullable || b.is_nullable, ..Typed::new(term, kind) }.with_floats(floats);
        // A quotient has its witness inside it, and may be part of the next one.
        Ok(if operator == Divide { self.settle(value) } else { value })
    }

    /// What is computed from numbers is a float if any of them is.
    pub fn floats_of<'t>(&self, operands: impl IntoIterator<Item = &'t Typed>) -> Floats {
        let mut witnesses = Vec::new();
        for operand in operands {
            witnesses.push(match operand.floats {
                Floats::Always => return Floats::Always,
                Floats::Never => operand.term.clone(),
                _ => operand.floats.witness(),
            });
        }
        let witness = apply(FRACTION, &witnesses);
        match tree::value_of(&witness) {
            Some(Value::Int(_)) => Floats::Never,
            None if self.survey.tells_floats => Floats::When(witness),
            _ => Floats::Unknown,
        }
    }

    fn is(&mut self, whole: &'q Expr, operand: &'q Expr, negated: bool, predicate: &'q IsPredicate) -> Result<Typed> {
        let value = self.expression(operand)?;
        match predicate {
            IsPredicate::Null => {
                let test = apply(IS_NULL, [&value.term]);
                Ok(Typed::present(if negated { apply(NOT, [&test]) } else { test }, Kind::BOOL))
            }
            IsPredicate::Label(types) if value.kind == Kind::Relationship => {
                truth_value(self.has_type(&apply(INDEX, [&value.term, &constant(1)]), types)?)
            }
            _ => truth_value(self.existence_value(whole)?),
        }
    }

    /// Whether `owner.key` reads a relation, and neither a relationship's column nor a part of a time.
    pub fn is_node_property(&self, owner: &Typed, key: &Name) -> Result<bool> {
        Ok(match owner.kind {
            Kind::Relationship | Kind::Null => false,
            Kind::TIME | Kind::Value if time_field(&key.kind.text).is_some() => false,
            Kind::TIME | Kind::DURATION => self.reader.relation(&key.kind.text)?.is_some(),
            _ => true,
        })
    }

    pub fn property(&mut self, owner: &Typed, key: &'q Name, span: Span) -> Result<Typed> {
        if self.is_node_property(owner, key)? {
            self.check_node(owner, span)?;
            return self.node_property(owner, key, false);
        }
        match (&owner.kind, time_field(&key.kind.text)) {
            (Kind::Null, _) => Ok(Typed::constant(Value::Null)),
            (Kind::Relationship, _) => {
                self.check_relationship_key(key)?;
                Ok(self.relationship_property(&owner.term, key))
            }
            (&(Kind::TIME | Kind::Value), Some(field)) => {
                let owner = self.settle(owner.clone());
                let field = self.attempt(field, [&apply(IF_TIME, [&owner.term])]);
                if owner.kind == Kind::TIME || self.reader.relation(&key.kind.text)?.is_none() {
                    return Ok(Typed::new(field, Kind::NUMBER));
                }
                // Only a row can tell a time from a node that has such a property.
                let own = self.node_property(&owner, key, false)?;
                Ok(Typed::new(apply(Function::Coalesce, [&field, &own.term]), own.kind.or(&Kind::NUMBER)))
            }
            _ => self.refuse(key.span, &format!("the field `{}` of {}", key.kind.text, owner.kind.name())),
        }
    }

    /// Translates an operand that counts only where `is_needed` says so of the one before. If it divides, it is told that.
    pub fn after<T>(
        &mut self,
        before: &mut Term,
        is_needed: impl FnOnce(&Term) -> Term,
        operand: &'q Expr,
        work: fn(&mut Self, &'q Expr) -> Result<T>,
    ) -> Result<T> {
        let outer = self.rows.guard.clone();
        if Survey::of([operand]).divides {
            *before = self.bind(before);
            let reached = outer.clone().unwrap_or(constant(true));
            self.rows.guard = Some(apply(CASE, [&is_needed(before), &reached, &constant(false)]));
        }
        let value = work(self, operand);
        self.rows.guard = outer;
        value
    }

    fn integer(&mut self, expression: &'q Expr) -> Result<Term> {
        let value = self.expression(expression)?;
        self.expect_integer(&value, expression.span).map(|()| value.term)
    }

    pub fn expect_integer(&self, value: &Typed, span: Span) -> Result<()> {
        if let Floats::Always = value.floats {
            return Err(self.error(
                ErrorCode::Type,
                span,
                "this has a float where an integer belongs: use `toInteger`",
            ));
        }
        self.expect(value, &[Kind::NUMBER], span)
    }

    fn index(&mut self, items: &'q Expr, index: &'q Expr) -> Result<Typed> {
        let (source, position) = (self.expression(items)?, self.expression(index)?);
        if position.kind == Kind::STRING {
            return self.refuse(index.span, "a key in brackets: write `n.key`");
        }
        self.expect(&source, &[Kind::Value.listed()], items.span)?;
        self.expect_integer(&position, index.span)?;
        Ok(source.item(self.attempt(INDEX, [&source.term, &position.term])))
    }

    fn slice(&mut self, items: &'q Expr, [from, to]: [&'q Option<Box<Expr>>; 2]) -> Result<Typed> {
        let source = self.expression(items)?;
        self.expect(&source, &[Kind::Value.listed()], items.span)?;
        let mut end =
            |own: &'q Option<Box<Expr>>, default| own.as_ref().map_or(Ok(constant(default)), |own| self.integer(own));
        let (from, to) = (end(from, 0)?, end(to, i64::MAX)?);
        Ok(Typed { term: self.attempt(SLICE, [&source.term, &from, &to]), is_nullable: true, ..source })
    }

    /// Every part is computed for every row, so one that can fail is told whether it is taken.
    fn case(&mut self, case: &'q CaseExpression, span: Span) -> Result<Typed> {
        let operand = case.operand.as_ref().map(|own| self.expression(own).map(|own| self.settle(own))).transpose()?;
        let later = case.alternatives.iter().skip(1).flat_map(|own| &own.when);
        let later = later.chain(case.alternatives.iter().map(|own| &own.then)).chain(case.else_expression.as_deref());
        let (may_fail, outer) = (Survey::of(later).may_fail, self.rows.guard.clone());
        let (mut arguments, mut results) = (Vec::new(), Vec::new());
        for alternative in &case.alternatives {
            let mut tests = Vec::new();
            for when in &alternative.when {
                tests.push(match &operand {
                    Some(operand) => {
                        self.expression(when).and_then(|own| self.comparison(operand, Comparison::Equal, &own, span))?
                    }
                    None => self.truth(when)?,
                });
            }
            let mut test = tests.into_iter().reduce(|a, b| apply(OR, [&a, &b])).unwrap_or_else(null);
            let (mut rest, no) = (self.rows.guard.clone(), constant(false));
            if may_fail {
                let reached = rest.unwrap_or(constant(true));
                test = self.bind(&test);
                self.rows.guard = Some(self.bind(&apply(CASE, [&test, &reached, &no])));
                rest = Some(self.bind(&apply(CASE, [&test, &no, &reached])));
            }
            arguments.extend([test, results.push_mut(self.expression(&alternative.then)?).term.clone()]);
            self.rows.guard = rest;
        }
        let last =
            case.else_expression.as_ref().map_or(Ok(Typed::constant(Value::Null)), |own| self.expression(own))?;
        arguments.push(results.push_mut(last).term.clone());
        self.rows.guard = outer;
        let mut value = Typed::one_of(apply(CASE, &arguments), &results);
        if matches!(value.floats, Floats::Unknown) && value.kind == Kind::NUMBER && self.survey.tells_floats {
            let last = arguments.len() - 1;
            for (at, result) in results.iter().enumerate() {
                arguments[(2 * at + 1).min(last)] = self.floats_of([result]).witness();
            }
            value = self.settle(value.with_floats(Floats::When(apply(CASE, &arguments))));
        }
        Ok(value)
    }
}
