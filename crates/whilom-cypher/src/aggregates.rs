//! Grouping, for aggregates and for `DISTINCT`: one rule with aggregates in its head.

use open_cypher::Span;
use open_cypher::ast::{Expr, ExprKind, FunctionInvocation};
use whilom::{ErrorCode, Result};
use whilom_core::Function;
use whilom_lang::checked::Aggregation;

use crate::compiler::Compiler;
use crate::operators::{ASCENDING, CASE, DISTINCT, INDEX, IS_NULL, LASTS, WITHOUT_NULLS};
use crate::rows::{Key, Rows};
use crate::survey::{ignores_repeats, is_distinct, name_of};
use crate::tree::{self, Term, aggregate, all, any, apply, atom, blank, braces, constant, equal, list, not, null};
use crate::typed::{Floats, Kind, Typed};

/// One aggregate of the head.
struct Column {
    aggregate: Term,
    result: Term,
    /// Its value where there are no keys and no rows.
    of_nothing: Term,
}

/// An aggregate of the query, with its argument translated. Only `count(*)` has none.
struct Call {
    name: String,
    is_distinct: bool,
    argument: Option<Typed>,
    span: Span,
}

impl<'q> Compiler<'q> {
    /// Makes one row of each group, with nothing in scope. Returns what the keys and the aggregates are there.
    /// With `keeps_order`, a group stands where its first row did.
    pub fn group(
        &mut self,
        keys: Vec<Typed>,
        written: &[(&'q Expr, &'q FunctionInvocation)],
        keeps_order: bool,
    ) -> Result<(Vec<Typed>, Vec<Typed>)> {
        let keys = Vec::from_iter(keys.into_iter().map(|key| Typed {
            term: self.bind(&key.term),
            floats: key.floats.detached(),
            ..key
        }));
        let key_variables = tree::variables(keys.iter().map(|key| &key.term));
        let calls = written.iter().map(|(whole, call)| self.argument(call, whole.span)).collect::<Result<Vec<_>>>()?;
        let lists =
            calls.iter().filter(|call| call.name == "collect" || (call.is_distinct && call.name != "count")).count();
        if lists > 0 && self.rows.order.is_empty() && written.iter().all(|(_, call)| ignores_repeats(call)) {
            // A list has a limit, so repeats are dropped before it is made.
            let arguments = calls.iter().flat_map(|call| &call.argument).flat_map(Typed::terms);
            let (identity, body) =
                (tree::variables(key_variables.iter().chain(arguments)), std::mem::take(&mut self.rows.body));
            self.rows = Rows { identity, body, ..Rows::default() };
            self.rows.body.push(all(Vec::new()));
            self.freeze();
        }
        // Two lists of the same rows should agree item by item.
        let mut order = Vec::from_iter(self.rows.order.iter().map(Key::term));
        let first_row = (keeps_order && !order.is_empty() && !keys.is_empty()).then(|| list(&order));
        order.extend(self.rows.identity.iter().filter(|_| lists > 1).cloned());
        let mut columns = Vec::new();
        let results =
            calls.iter().map(|call| self.aggregate(call, &order, &mut columns)).collect::<Result<Vec<_>>>()?;
        let order = Vec::from_iter(
            first_row.map(|row| Key::plain(&self.column(&mut columns, Aggregation::Min, Some(&row), null()))),
        );
        // A group whose values are all `null` has a row only if something is counted.
        if calls.iter().any(|call| !matches!(&*call.name, "count" | "sum")) {
            self.column(&mut columns, Aggregation::Count, None, constant(0));
        }
        let body = std::mem::take(&mut self.rows.body);
        let is_sorted = self.rows.is_sorted && !order.is_empty();
        self.rows = Rows { identity: key_variables.clone(), order, is_sorted, ..Rows::default() };
        let outputs = Vec::from_iter(columns.iter().map(|column| column.result.clone()));
        if let ([], [Call { argument: None, .. }]) = (&keys[..], &calls[..]) {
            let counted = self.define("count", &outputs, vec![braces(&outputs[0], Aggregation::Count, None, body)]);
            self.add(atom(&counted, &outputs));
            return Ok((keys, results));
        }
        let groups =
            self.define("group", key_variables.iter().chain(columns.iter().map(|column| &column.aggregate)), body);
        let mut sides = vec![atom(&groups, key_variables.iter().chain(&outputs))];
        if keys.is_empty() && !calls.is_empty() {
            let defaults = columns.iter().map(|column| equal(&column.result, &column.of_nothing));
            sides.push(all([not(vec![atom(&groups, &vec![blank(); columns.len()])])]
                .into_iter()
                .chain(defaults)
                .collect()));
        }
        self.add(any(sides));
        Ok((keys, results.into_iter().zip(&calls).map(|(result, call)| self.finish(result, call)).collect()))
    }

    fn argument(&mut self, call: &'q FunctionInvocation, span: Span) -> Result<Call> {
        let (name, is_distinct) = (name_of(&call.name), is_distinct(&call.quantifier));
        let argument = match &call.arguments[..] {
            [Expr { kind: ExprKind::Wildcard, .. }] => None,
            [argument] => {
                Some(self.expression(argument)?).filter(|own| name != "count" || is_distinct || own.is_nullable)
            }
            _ => return Err(self.error(ErrorCode::Arity, span, format!("`{name}` takes one argument"))),
        };
        let argument = argument.map(|own| Typed { term: self.bind(&own.term), ..own });
        Ok(Call { name, is_distinct, argument, span })
    }

    fn column(
        &mut self,
        columns: &mut Vec<Column>,
        function: Aggregation,
        value: Option<&Term>,
        of_nothing: Term,
    ) -> Term {
        let column = Column { aggregate: aggregate(function, value), result: self.variable(), of_nothing };
        columns.push_mut(column).result.clone()
    }

    /// Adds the columns that an aggregate needs, and returns its value in terms of them.
    fn aggregate(&mut self, call: &Call, order: &[Term], columns: &mut Vec<Column>) -> Result<Typed> {
        let zero = constant(0);
        let Some(argument) = &call.argument else {
            return Ok(Typed::present(self.column(columns, Aggregation::Count, None, zero), Kind::NUMBER));
        };
        let value = &argument.term;
        let function = match &*call.name {
            "count" if call.is_distinct => {
                return Ok(Typed::present(self.column(columns, Aggregation::Count, Some(value), zero), Kind::NUMBER));
            }
            "count" => {
                let one = apply(CASE, [&apply(IS_NULL, [value]), &zero, &constant(1)]);
                return Ok(Typed::present(self.column(columns, Aggregation::Sum, Some(&one), zero), Kind::NUMBER));
            }
            "min" | "max" => {
                self.expect(argument, &[Kind::Value], call.span)?;
                let function = if call.name == "min" { Aggregation::Min } else { Aggregation::Max };
                let term = if let Kind::Of(_) = argument.kind {
                    self.column(columns, function, Some(value), null())
                } else {
                    let keyed =
                        apply(CASE, [&apply(IS_NULL, [value]), &null(), &list([&apply(ASCENDING, [value]), value])]);
                    apply(INDEX, [&self.column(columns, function, Some(&keyed), null()), &constant(1)])
                };
                return Ok(Typed::new(term, argument.kind.clone()).with_floats(argument.floats.detached()));
            }
            "collect" => Aggregation::Collect,
            name => {
                self.expect(argument, &[Kind::NUMBER, Kind::DURATION], call.span)?;
                [("sum", Aggregation::Sum), ("avg", Aggregation::Mean)]
                    .iter()
                    .find(|own| own.0 == name)
                    .map_or(Aggregation::Median, |own| own.1)
            }
        };
        let floats = match (function, self.floats_of([argument])) {
            (Aggregation::Collect, _) => argument.floats.detached(),
            (Aggregation::Sum, Floats::When(witness)) => {
                // An unknown witness must outweigh an integer's, and a float's must outweigh both.
                let ranked = apply(
                    CASE,
                    [
                        &apply(IS_NULL, [value]),
                        &zero,
                        &apply(Function::Coalesce, [&witness, &constant(whilom::Value::Float(0.25))]),
                    ],
                );
                let greatest = self.column(columns, Aggregation::Max, Some(&ranked), zero.clone());
                Floats::When(apply(
                    CASE,
                    [
                        &apply(crate::operators::EQUAL, [&greatest, &constant(whilom::Value::Float(0.25))]),
                        &null(),
                        &greatest,
                    ],
                ))
            }
            (Aggregation::Sum, floats) => floats,
            _ => Floats::Always,
        };
        if function != Aggregation::Collect && !call.is_distinct {
            let result =
                self.column(columns, function, Some(value), if function == Aggregation::Sum { zero } else { null() });
            return Ok(Typed::new(result, argument.kind.clone()).with_floats(floats));
        }
        let item = if order.is_empty() { value.clone() } else { list(order.iter().chain([value])) };
        let mut items = self.column(columns, Aggregation::Collect, Some(&item), null());
        items = apply(WITHOUT_NULLS, [&if order.is_empty() { items } else { apply(LASTS, [&items]) }]);
        Ok(argument.listed(if call.is_distinct { apply(DISTINCT, [&items]) } else { items }).with_floats(floats))
    }

    /// `sum(DISTINCT x)` and its kin come out of the grouping as the list of the values, and are taken of that.
    fn finish(&mut self, result: Typed, call: &Call) -> Typed {
        let function = match &*call.name {
            "sum" if call.is_distinct => Aggregation::Sum,
            "avg" if call.is_distinct => Aggregation::Mean,
            "median" if call.is_distinct => Aggregation::Median,
            _ => return self.settle(result),
        };
        let ([item, total], items) = (self.variables(), self.bind(&result.term));
        let each = whilom_lang::syntax::FormulaKind::Member(vec![item.clone(), items.clone()]).into();
        let of_nothing = if function == Aggregation::Sum { constant(0) } else { null() };
        let empty = all(vec![equal(&items, &list([])), equal(&total, &of_nothing)]);
        self.add(any(vec![braces(&total, function, Some(item), vec![each]), empty]));
        Typed::new(total, result.kind.item()).with_floats(result.floats)
    }
}
