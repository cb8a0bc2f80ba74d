//! `WHERE`: conditions that must be true. Each becomes whilom's own test where that means the same, since the engine
//! joins and searches by those.

use open_cypher::Span;
use open_cypher::ast::{BinaryOperator, Expr, ExprKind, IsPredicate, UnaryOperator};
use whilom::{ErrorCode, Result};
use whilom_core::{Comparison, Predicate};
use whilom_lang::syntax::FormulaKind;

use crate::compiler::Compiler;
use crate::operators::{CONDITION, DISTINCT, EQUAL, IN, NOT, ordering};
use crate::survey::{bare, conjuncts};
use crate::tree::{self, Term, apply, compare, differs, equal, is_true, null};
use crate::typed::{Kind, Typed};

pub fn comparison(operator: BinaryOperator) -> Option<Comparison> {
    Some(match operator {
        BinaryOperator::Equal => Comparison::Equal,
        BinaryOperator::NotEqual => Comparison::NotEqual,
        BinaryOperator::Less => Comparison::Less,
        BinaryOperator::LessEqual => Comparison::LessOrEqual,
        BinaryOperator::Greater => Comparison::Greater,
        BinaryOperator::GreaterEqual => Comparison::GreaterOrEqual,
        _ => return None,
    })
}

/// The operands of a chain such as `a < b <= c`, and the comparisons between them. Anything else is one operand.
pub fn chain(expression: &Expr) -> (Vec<&Expr>, Vec<Comparison>) {
    match &expression.kind {
        ExprKind::Binary { left, operator, right } if let Some(comparison) = comparison(operator.kind) => {
            let (mut operands, mut comparisons) = chain(left);
            operands.push(right);
            comparisons.push(comparison);
            (operands, comparisons)
        }
        _ => (vec![expression], Vec::new()),
    }
}

/// Whether `null` may lie inside both, which makes equal lists unknown to Cypher.
fn may_hide_null(a: &Kind, b: &Kind) -> bool {
    [a, b].iter().all(|kind| matches!(kind, Kind::Value | Kind::List(_)))
}

impl<'q> Compiler<'q> {
    /// Keeps the rows in which a condition is true.
    pub fn require(&mut self, condition: &'q Expr) -> Result<()> {
        let outer = self.span;
        for part in conjuncts(condition) {
            self.span = part.span;
            if self.kept(part).is_some() || !self.require_directly(part)? {
                let truth = self.truth(part)?;
                self.add(is_true(&truth));
            }
        }
        self.span = outer;
        Ok(())
    }

    /// Returns whether the condition had a form that needs no truth value.
    fn require_directly(&mut self, condition: &'q Expr) -> Result<bool> {
        let span = condition.span;
        match &condition.kind {
            ExprKind::Binary { operator, .. } if comparison(operator.kind).is_some() => {
                let (operands, comparisons) = chain(condition);
                let operands =
                    operands.into_iter().map(|operand| self.required(operand)).collect::<Result<Vec<_>>>()?;
                for (pair, comparison) in operands.windows(2).zip(comparisons) {
                    self.require_comparison(&pair[0], comparison, &pair[1], span)?;
                }
            }
            ExprKind::Binary { left, operator, right } if operator.kind == BinaryOperator::In => {
                let (item, items) = (self.required(left)?, self.required(right)?);
                self.is_in(&item, &items, span)?;
                let (own, once) = (self.bind(&item.term), self.attempt(DISTINCT, [&items.term]));
                self.add(FormulaKind::Member(vec![own.clone(), once]).into());
                if may_hide_null(&item.kind, &items.kind.item()) {
                    // A list equals itself unless it has `null` inside.
                    self.add(is_true(&apply(EQUAL, [&own, &own])));
                }
            }
            ExprKind::Binary { left, operator, right } if operator.kind == BinaryOperator::StartsWith => {
                let (text, start) = (self.required(left)?, self.required(right)?);
                self.add(match (&text.kind, &start.kind) {
                    (&Kind::STRING, &Kind::STRING) => {
                        FormulaKind::Test(Predicate::Starts, vec![text.term, start.term]).into()
                    }
                    _ => is_true(&apply(crate::operators::STARTS, [&text.term, &start.term])),
                });
            }
            ExprKind::Is { expression, negated, predicate: IsPredicate::Null } => {
                let value = if *negated { self.required(expression)? } else { self.expression(expression)? };
                self.add(if *negated { differs(&value.term, &null()) } else { equal(&value.term, &null()) });
            }
            ExprKind::Unary { operator, operand } if operator.kind == UnaryOperator::Not => {
                let Some(found) = self.existence(bare(operand))? else { return Ok(false) };
                found.nodes.iter().for_each(|node| self.add(differs(node, &null())));
                self.add(tree::not(found.literals));
            }
            _ => {
                let Some(found) = self.existence(condition)? else { return Ok(false) };
                found.nodes.iter().for_each(|node| self.add(differs(node, &null())));
                self.add(tree::exists(found.literals));
            }
        }
        Ok(true)
    }

    /// An expression whose row is dropped if it is `null`, so that a property in it is a plain join.
    pub fn required(&mut self, expression: &'q Expr) -> Result<Typed> {
        if let ExprKind::Property { expression: owner, key } = &bare(expression).kind
            && let ExprKind::Variable(name) = &owner.kind
            && let Some(node) = self.rows.scope.get(&name.kind.text).map(|node| self.rows.refined(node))
            && self.kept(bare(expression)).is_none()
            && self.is_node_property(&node, key)?
        {
            self.check_node(&node, owner.span)?;
            return self.node_property(&node, key, true);
        }
        self.expression(expression)
    }

    pub fn require_equal(&mut self, a: &Typed, b: &Typed, span: Span) -> Result<()> {
        self.require_comparison(a, Comparison::Equal, b, span)
    }

    fn require_comparison(&mut self, a: &Typed, comparison: Comparison, b: &Typed, span: Span) -> Result<()> {
        let (truth, own) = (self.comparison(a, comparison, b, span)?, compare(&a.term, comparison, &b.term));
        let is_exact = !may_hide_null(&a.kind, &b.kind);
        match comparison {
            _ if tree::value_of(&truth).is_some() => self.add(is_true(&truth)),
            Comparison::Equal => {
                self.add(own);
                if !is_exact {
                    self.add(is_true(&truth));
                } else if a.is_nullable && b.is_nullable {
                    self.add(differs(&a.term, &null()));
                }
            }
            Comparison::NotEqual if is_exact && !a.is_nullable && !b.is_nullable => self.add(own),
            Comparison::NotEqual => self.add(is_true(&truth)),
            _ if a.kind == b.kind && matches!(a.kind, Kind::Of(_)) => self.add(own),
            _ => self.add(is_true(&truth)),
        }
        Ok(())
    }

    /// A comparison's truth value.
    pub fn comparison(&mut self, a: &Typed, comparison: Comparison, b: &Typed, span: Span) -> Result<Term> {
        let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
        if a.kind.is_mixed() || b.kind.is_mixed() || !(is_equality || (a.kind.is_plain() && b.kind.is_plain())) {
            return self.refuse(span, &format!("this comparison of {} with {}", a.kind.name(), b.kind.name()));
        }
        if matches!((&a.kind, &b.kind), (&Kind::TIME, &Kind::STRING) | (&Kind::STRING, &Kind::TIME)) {
            self.warn(
                span,
                "a time never equals a string, and is in no order with one: write `date('…')` or `datetime('…')`"
                    .into(),
            );
        }
        Ok(match (comparison, ordering(comparison)) {
            (Comparison::Equal, _) => apply(EQUAL, [&a.term, &b.term]),
            (Comparison::NotEqual, _) => apply(NOT, [&apply(EQUAL, [&a.term, &b.term])]),
            (_, (function, is_swapped)) => {
                apply(function, if is_swapped { [&b.term, &a.term] } else { [&a.term, &b.term] })
            }
        })
    }

    pub fn is_in(&mut self, item: &Typed, items: &Typed, span: Span) -> Result<Term> {
        self.expect(items, &[Kind::Value.listed()], span)?;
        self.comparison(item, Comparison::Equal, items, span)?;
        Ok(self.attempt(IN, [&item.term, &items.term]))
    }

    /// A condition's truth value. Only here may a pattern stand for whether it matches.
    pub fn truth(&mut self, condition: &'q Expr) -> Result<Term> {
        if let ExprKind::Pattern(_) = bare(condition).kind {
            return self.existence_value(bare(condition));
        }
        let value = self.expression(condition)?;
        self.expect(&value, &[Kind::BOOL], condition.span)?;
        Ok(if value.kind == Kind::Value { self.attempt(CONDITION, [&value.term]) } else { value.term })
    }

    /// Fails if a value cannot be of any of some kinds.
    pub fn expect(&self, value: &Typed, kinds: &[Kind], span: Span) -> Result<()> {
        if kinds.iter().any(|kind| value.kind.may_be(kind)) {
            return Ok(());
        }
        let wanted = Vec::from_iter(kinds.iter().map(Kind::name)).join(" or ");
        Err(self.error(ErrorCode::Type, span, format!("this has {} where {wanted} belongs", value.kind.name())))
    }
}
