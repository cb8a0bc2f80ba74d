//! Lowers list patterns and `member` to equalities and a range.

use whilom_core::{Comparison, Function, Place, Value};
use whilom_lang::checked;

use super::Lowering;
use crate::rule::{Condition, Expr, Rule, Term, Var};

impl Lowering {
    /// Adds literals that hold when the variable `value` matches `pattern`.
    ///
    /// `L = [A, _]` becomes `A = item(L, 0), B = item(L, 1), L = [A, B]`. Whichever side has values first gives them to
    /// the other. Any value has items, so it is the last equality that refuses one of another shape.
    pub(super) fn matches(&mut self, value: Var, pattern: &checked::Expr, rule: &mut Rule, place: &Place) {
        let whole = match pattern {
            checked::Expr::Any => return,
            checked::Expr::Apply(Function::List, items) => self.take_items(&variable(value), items, rule, place),
            other => self.expr(other),
        };
        rule.require(Condition::Compare(Comparison::Equal, variable(value), whole), place);
    }

    /// Makes the items of `list` match some patterns, and returns the list of those.
    fn take_items(&mut self, list: &Expr, items: &[checked::Expr], rule: &mut Rule, place: &Place) -> Expr {
        let item = |(index, item): (usize, &checked::Expr)| {
            if !item.is_pattern() {
                return self.expr(item);
            }
            let arguments = vec![list.clone(), self.constant(Value::Int(index as i64))];
            variable(self.take(Expr::Apply(Function::Item, arguments), item, rule, place))
        };
        Expr::Apply(Function::List, items.iter().enumerate().map(item).collect())
    }

    /// The variable that stands for a pattern: its own if it is one, or else a new one that matches it.
    pub(super) fn matched(&mut self, pattern: &checked::Expr, rule: &mut Rule, place: &Place) -> Var {
        pattern.as_var().unwrap_or_else(|| {
            let value = rule.fresh();
            self.matches(value, pattern, rule, place);
            value
        })
    }

    /// Makes `value` match a pattern, and returns the variable that holds it.
    fn take(&mut self, value: Expr, pattern: &checked::Expr, rule: &mut Rule, place: &Place) -> Var {
        let var = self.matched(pattern, rule, place);
        rule.require(Condition::Compare(Comparison::Equal, variable(var), value), place);
        var
    }

    /// `member(X, L, I)` is `between(0, last(L), I), X = item(L, I), X != null`. The last of those is returned.
    pub(super) fn member(
        &mut self,
        [each, list, index]: [&checked::Expr; 3],
        rule: &mut Rule,
        place: &Place,
    ) -> Condition {
        // The planner can use the length of a list only as a constant.
        let last = match list {
            checked::Expr::Const(Value::List(items)) => self.constant(Value::Int(items.len() as i64 - 1)),
            _ => Expr::Apply(Function::Member, vec![self.expr(list)]),
        };
        let index = self.matched(index, rule, place);
        rule.require(Condition::Between(self.constant(Value::Int(0)), last, index), place);
        let item = Expr::Apply(Function::Member, vec![self.expr(list), variable(index)]);
        // A variable for an item that is only taken apart would put each such item into the dictionary.
        if let checked::Expr::Apply(Function::List, items) = each
            && items.iter().all(checked::Expr::is_pattern)
        {
            let whole = self.take_items(&item, items, rule, place);
            return Condition::Compare(Comparison::Equal, item, whole);
        }
        let each = self.take(item, each, rule, place);
        self.is_not_null(each)
    }

    pub(super) fn is_not_null(&mut self, var: Var) -> Condition {
        Condition::Compare(Comparison::NotEqual, variable(var), self.constant(Value::Null))
    }
}

fn variable(var: Var) -> Expr {
    Expr::Term(Term::Var(var))
}
