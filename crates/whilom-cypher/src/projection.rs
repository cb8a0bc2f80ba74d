//! `WITH` and `RETURN`: their items, their order, and the rows that they keep.

use std::collections::BTreeMap;

use open_cypher::TokenKind;
use open_cypher::ast::{Expr, ExprKind, ProjectionClause, ProjectionItemKind, SortDirection};
use whilom::{ErrorCode, Result, Value};
use whilom_core::Comparison;
use whilom_lang::checked::Aggregation;
use whilom_lang::syntax::{FormulaKind, TermKind};

use crate::compiler::Compiler;
use crate::rows::{Kept, Key};
use crate::survey::{Survey, bare, is_distinct};
use crate::tree::{self, atom, blank, braces, compare, constant, list};
use crate::typed::{Floats, Typed};

/// What a projection gives. Until [`Compiler::narrow`], the scope also has what its `ORDER BY` and `WHERE` may read.
#[derive(Default)]
pub struct Projected {
    pub columns: Vec<(String, Typed)>,
    pub skip: usize,
    pub limit: Option<usize>,
}

/// A column, which has no expression if `*` stands for it.
struct Item<'q> {
    name: String,
    expression: Option<&'q Expr>,
    has_aggregate: bool,
}

impl<'q> Compiler<'q> {
    pub fn project(&mut self, projection: &'q ProjectionClause, is_return: bool) -> Result<Projected> {
        let items = self.items(projection, is_return)?;
        let aggregates = Survey::of(items.iter().filter_map(|item| item.expression)).aggregates;
        let mut values = Vec::new();
        for item in items.iter().filter(|item| !item.has_aggregate) {
            values.push(self.item(item)?);
        }
        if !aggregates.is_empty() || is_distinct(&projection.quantifier) {
            let keeps_order = projection.order_by.is_none() && (self.rows.is_sorted || !is_return);
            let (keys, results) = self.group(values, &aggregates, keeps_order)?;
            for (item, value) in items.iter().filter(|item| !item.has_aggregate).zip(&keys) {
                match item.expression.map(bare) {
                    None => _ = self.rows.scope.insert(item.name.clone(), value.clone()),
                    Some(Expr { kind: ExprKind::Variable(name), .. }) => {
                        _ = self.rows.scope.insert(name.kind.text.clone(), value.clone())
                    }
                    Some(key) => self.keep(key, value.clone(), false),
                }
            }
            aggregates.iter().zip(results).for_each(|((whole, _), value)| self.keep(whole, value, true));
            let mut keys = keys.into_iter();
            let value = |item: &Item<'q>| match (!item.has_aggregate).then(|| keys.next()).flatten() {
                Some(key) => Ok(key),
                None => self.beside_aggregates(true, |this| this.item(item)),
            };
            values = items.iter().map(value).collect::<Result<_>>()?;
        }
        let columns = Vec::from_iter(items.into_iter().map(|item| item.name).zip(values));
        self.rows.scope.extend(columns.iter().cloned());
        if let Some(order) = &projection.order_by {
            let mut keys = Vec::new();
            for item in &order.items {
                let has_aggregate = !Survey::of([&item.expression]).aggregates.is_empty();
                let value = self.beside_aggregates(has_aggregate, |this| this.expression(&item.expression))?;
                if value.kind.is_mixed() || item.nulls.is_some() {
                    return self.refuse(
                        item.span,
                        "this order: sort relationships and paths apart from other values, and leave out `NULLS`",
                    );
                }
                let is_descending = item.direction.as_ref().is_some_and(|own| own.kind == SortDirection::Descending);
                keys.extend(
                    (!tree::variables([&value.term]).is_empty())
                        .then(|| Key { value: self.settle(value), is_descending }),
                );
            }
            (self.rows.order, self.rows.is_sorted) = (keys, true);
        }
        let skip =
            projection.skip.as_ref().or(projection.offset.as_ref()).map(|skip| self.count_of_rows(skip)).transpose()?;
        let limit = projection.limit.as_ref().map(|limit| self.count_of_rows(limit)).transpose()?;
        Ok(Projected { columns, skip: skip.unwrap_or(0), limit })
    }

    fn items(&self, projection: &'q ProjectionClause, is_return: bool) -> Result<Vec<Item<'q>>> {
        let mut items: Vec<Item> = Vec::new();
        for item in &projection.items {
            let ProjectionItemKind::Expression { expression, alias } = &item.kind else {
                if is_return && self.rows.scope.is_empty() {
                    return Err(self.error(
                        ErrorCode::Unsafe,
                        item.span,
                        "`*` stands for no variable here: name what is matched",
                    ));
                }
                items.extend(self.rows.scope.keys().map(|name| Item {
                    name: name.clone(),
                    expression: None,
                    has_aggregate: false,
                }));
                continue;
            };
            let name = match (alias, &expression.kind) {
                (Some(name), _) | (None, ExprKind::Variable(name)) => name.kind.text.clone(),
                _ if is_return => self.text(expression.span).to_owned(),
                _ => {
                    return Err(self.error(
                        ErrorCode::Syntax,
                        item.span,
                        "an expression in `WITH` needs a name: add `AS name`",
                    ));
                }
            };
            if items.iter().any(|earlier| earlier.name == name) {
                return Err(self.error(
                    ErrorCode::Ambiguous,
                    item.span,
                    format!("two columns are named `{name}`: rename one with `AS`"),
                ));
            }
            let has_aggregate = !Survey::of([expression]).aggregates.is_empty();
            items.push(Item { name, expression: Some(expression), has_aggregate });
        }
        Ok(items)
    }

    fn item(&mut self, item: &Item<'q>) -> Result<Typed> {
        let Some(expression) = item.expression else { return Ok(self.rows.refined(&self.rows.scope[&item.name])) };
        let outer = std::mem::replace(&mut self.span, expression.span);
        let value = self.expression(expression)?;
        // A relationship stays in its parts, which say more than their list.
        let value = if crate::graph::parts(&value.term).is_some() { value } else { self.settle(value) };
        self.span = outer;
        Ok(value)
    }

    /// Translates an expression. If it has an aggregate, only keys that are variables or properties may stand in it.
    fn beside_aggregates(
        &mut self,
        has_aggregate: bool,
        work: impl FnOnce(&mut Self) -> Result<Typed>,
    ) -> Result<Typed> {
        let all = self.rows.kept.clone();
        self.rows.kept.retain(|kept| kept.is_simple || !has_aggregate);
        let value = work(self);
        self.rows.kept = all;
        value
    }

    /// An expression's tokens. The case of a function's name does not count.
    fn words(&self, expression: &Expr) -> Vec<String> {
        let first = self.tokens.partition_point(|token| token.span.start < expression.span.start);
        let tokens = self.tokens[first..].iter().take_while(|token| token.span.end <= expression.span.end);
        let tokens = Vec::from_iter(tokens.filter(|token| !token.kind.is_trivia()));
        let word = |(at, token): (usize, &&open_cypher::Token)| match tokens.get(at + 1) {
            Some(next) if next.kind == TokenKind::LeftParen => self.text(token.span).to_lowercase(),
            _ => self.text(token.span).to_owned(),
        };
        tokens.iter().enumerate().map(word).collect()
    }

    fn keep(&mut self, expression: &Expr, value: Typed, is_aggregate: bool) {
        let is_simple = is_aggregate || matches!(expression.kind, ExprKind::Property { .. });
        self.rows.kept.push(Kept { words: self.words(expression), value, is_aggregate, is_simple });
    }

    /// The value of an expression that the last grouping kept.
    pub fn kept(&self, expression: &Expr) -> Option<Typed> {
        let words = (!self.rows.kept.is_empty()).then(|| self.words(expression))?;
        self.rows.kept.iter().find(|kept| kept.words == words).map(|kept| kept.value.clone())
    }

    fn count_of_rows(&mut self, expression: &'q Expr) -> Result<usize> {
        match self.constant_expression(expression)? {
            Value::Int(count @ 0..) if !matches!(self.expression(expression)?.floats, Floats::Always) => {
                Ok(usize::try_from(count).unwrap_or(usize::MAX))
            }
            _ => Err(self.error(
                ErrorCode::Type,
                expression.span,
                "`SKIP` and `LIMIT` take an integer that is not negative",
            )),
        }
    }

    /// Keeps the rows that `SKIP` and `LIMIT` leave at each instant, by listing the first few and taking the list apart.
    pub fn cut(&mut self, Projected { skip, limit, .. }: &Projected) {
        if *limit == Some(0) {
            return self.add(tree::never());
        } else if (*skip, *limit) == (0, None) {
            return;
        }
        let (keys, live) = (Vec::from_iter(self.rows.order.iter().map(Key::term)), self.rows.live());
        let most = limit.and_then(|limit| u32::try_from(limit.saturating_add(*skip)).ok());
        let ([first, index], body) = (self.variables(), std::mem::take(&mut self.rows.body));
        let row = TermKind::Apply(whilom_core::Function::List, keys.iter().chain(&live).cloned().collect()).into();
        let listed = braces(&first, most.map_or(Aggregation::Collect, Aggregation::Bottom), Some(row), body);
        let listed = atom(&self.define("listed", [&first], vec![listed]), [&first]);
        let pattern = list(vec![blank(); keys.len()].iter().chain(&live));
        let skipped = constant(i64::try_from(*skip).unwrap_or(i64::MAX));
        let each = FormulaKind::Member(vec![pattern, first, index.clone()]).into();
        let kept =
            self.define("first", &live, vec![listed, each, compare(&index, Comparison::GreaterOrEqual, &skipped)]);
        self.add(atom(&kept, &live));
    }

    /// Leaves only a projection's columns in scope.
    pub fn narrow(&mut self, columns: Vec<(String, Typed)>) {
        self.rows.scope = BTreeMap::from_iter(columns);
        self.rows.kept.clear();
    }
}
