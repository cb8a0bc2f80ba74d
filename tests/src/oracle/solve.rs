//! The bindings under which an ordered formula holds, and when.

use std::cell::Cell;
use std::collections::BTreeMap;

use super::arithmetic::{self, Computed, Faults};
use super::calendar;
use super::instants::Instants;
use super::syntax::{Atom, Expr, Formula, Suffix, Var};
use super::table::{Table, unite};
use super::value::{NOW, Number, Tuple, Value};

pub type Tables = BTreeMap<String, Table>;

#[derive(Default)]
pub struct Copies {
    /// For each relation and stored tuple, when each of its copies holds.
    pub of: BTreeMap<String, BTreeMap<Tuple, BTreeMap<u32, Instants>>>,
    /// Whether an aggregate has met a tuple with several.
    pub was_counted: Cell<bool>,
}

/// The values of variables.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Binding(pub Vec<(Var, Value)>);

/// A binding under which a formula holds or, with `faults`, under which everything that did not fail holds.
pub struct Solution {
    pub binding: Binding,
    pub when: Instants,
    pub faults: Faults,
}

#[derive(Clone, Copy, Default)]
pub struct Solver<'a> {
    pub relations: Option<&'a Tables>,
    /// Each statement as its tuple with the id as one more column.
    pub statements: Option<&'a Tables>,
    /// Whether what fails succeeds instead, with a made-up result.
    pub forgiving: bool,
    /// Whether `_` is a local of an aggregate here.
    pub counting: bool,
    /// Whether that aggregate is a `count`, `sum` or `mean`, which takes each copy.
    pub adding: bool,
    pub copies: Option<&'a Copies>,
}

impl Binding {
    pub fn get(&self, var: Var) -> Option<&Value> {
        self.0.iter().find(|entry| entry.0 == var).map(|entry| &entry.1)
    }

    /// Binds `var`, or says whether it has that value already.
    fn unify(&mut self, var: Var, value: &Value) -> bool {
        self.get(var).map(|known| known == value).unwrap_or_else(|| {
            self.0.push((var, value.clone()));
            true
        })
    }

    /// The failure of `formula`, which leaves no value in what it would have bound.
    fn failing(&self, formula: &Formula, when: Instants, faults: Faults) -> Solution {
        let mut binding = self.clone();
        formula.visible().into_iter().for_each(|var| _ = binding.unify(var, &Value::Failed));
        Solution { binding, when, faults }
    }

    fn holding(self, when: Instants) -> Solution {
        Solution { binding: self, when, faults: Faults::NONE }
    }
}

/// One solution for each binding, and apart from them the failures.
pub(super) fn merged(solutions: Vec<Solution>) -> (BTreeMap<Binding, Instants>, Vec<Solution>) {
    let (mut clean, mut failed) = (BTreeMap::new(), Vec::new());
    for mut solution in solutions {
        if solution.faults.any() {
            failed.push(solution);
        } else {
            solution.binding.0.sort_by_key(|entry| entry.0);
            unite(&mut clean, solution.binding, &solution.when);
        }
    }
    (clean, failed)
}

/// Each stretch of time in which no member comes or goes, with the members that it has.
pub(super) fn stretches<T>(members: &[(T, Instants)]) -> Vec<(Instants, Vec<&T>)> {
    let mut ends: Vec<i64> = members.iter().flat_map(|member| member.1.changes()).copied().collect();
    ends.extend([i64::MIN, i64::MAX]);
    ends.sort_unstable();
    ends.dedup();
    let present = |at: i64| members.iter().filter(|member| member.1.holds(at)).map(|member| &member.0).collect();
    ends.windows(2).map(|pair| (Instants::between(pair[0], pair[1]), present(pair[1] - 1))).collect()
}

/// False if any is, whatever the others; else the faults of those that fail.
fn all_hold(verdicts: impl Iterator<Item = Computed<bool>>) -> Computed<bool> {
    let mut faults = Faults::NONE;
    for verdict in verdicts {
        match verdict {
            Ok(false) => return Ok(false),
            other => faults = faults | other.err().unwrap_or_default(),
        }
    }
    if faults.any() { Err(faults) } else { Ok(true) }
}

fn constant(holds: bool) -> Instants {
    if holds { Instants::ALWAYS } else { Instants::NEVER }
}

impl Solver<'_> {
    pub fn value(&self, expr: &Expr, binding: &Binding) -> Computed {
        match expr {
            Expr::Var(var) => Ok(binding.get(*var).expect("a safe body binds its variables").clone()),
            Expr::Wild => Ok(Value::Failed),
            Expr::Const(value) => Ok(value.clone()),
            Expr::Param(name) => Ok(Value::parameter(name)),
            Expr::Now => Ok(Value::Time(NOW)),
            Expr::Apply(name, arguments) => {
                self.or_forgive(arithmetic::apply(name, &self.values(arguments, binding)?), Value::whole(1))
            }
        }
    }

    /// The faults of all that fail, as any of them may be met first.
    pub fn values(&self, exprs: &[Expr], binding: &Binding) -> Computed<Vec<Value>> {
        let (mut values, mut faults) = (Vec::with_capacity(exprs.len()), Faults::NONE);
        for expr in exprs {
            match self.value(expr, binding) {
                Ok(value) => values.push(value),
                Err(more) => faults = faults | more,
            }
        }
        if faults.any() { Err(faults) } else { Ok(values) }
    }

    pub fn instant(&self, expr: &Expr, binding: &Binding) -> Computed<i64> {
        match self.value(expr, binding)? {
            Value::Time(instant) => Ok(instant),
            _ => self.or_forgive(Err(Faults::TYPE), 0),
        }
    }

    pub(super) fn or_forgive<T>(&self, result: Computed<T>, made_up: T) -> Computed<T> {
        if self.forgiving { Ok(result.unwrap_or(made_up)) } else { result }
    }

    pub fn solve(&self, formula: &Formula, binding: &Binding) -> Vec<Solution> {
        let projecting = Self { counting: false, ..*self };
        let solutions = match formula {
            Formula::Atom(atom) => self.atom(atom, self.table(atom), binding),
            Formula::Test(name, arguments) => self.test(name, arguments, binding),
            Formula::And(literals) => Ok(self.conjunction(literals, vec![binding.clone().holding(Instants::ALWAYS)])),
            Formula::Or(branches) => {
                let shared = formula.visible();
                let without_locals = |mut solution: Solution| {
                    solution.binding.0.retain(|(var, _)| shared.contains(var) || binding.get(*var).is_some());
                    solution
                };
                Ok(branches.iter().flat_map(|branch| projecting.solve(branch, binding)).map(without_locals).collect())
            }
            Formula::Not(inner) => {
                let (when, mut solutions) = self.somehow(inner, binding);
                solutions.push(binding.clone().holding(Instants::ALWAYS.without(&when)));
                Ok(solutions)
            }
            Formula::Ever(inner) => Ok(self.moved(inner, binding, |_| Instants::ALWAYS)),
            Formula::Sometime(window, inner) => Ok(self.moved(inner, binding, |when| when.sometime(*window))),
            Formula::Throughout(window, inner) => Ok(self.moved(inner, binding, |when| when.throughout(*window))),
            Formula::Bridge(window, sides) => {
                let mut solutions = self.moved(&sides[1], binding, Instants::clone);
                let mut failures = Vec::new();
                for trigger in solutions.iter_mut().filter(|trigger| !trigger.faults.any()) {
                    let (held, failed) = self.somehow(&sides[0], &trigger.binding);
                    failures.extend(failed.into_iter().map(|failure| Solution { when: Instants::ALWAYS, ..failure }));
                    trigger.when = held.bridge(*window, &trigger.when);
                }
                Ok(solutions.into_iter().chain(failures).collect())
            }
            Formula::Aggregate { .. } => Ok(self.aggregate(formula, binding)),
        };
        let mut solutions = solutions.unwrap_or_else(|faults| vec![binding.failing(formula, Instants::ALWAYS, faults)]);
        solutions.retain(|solution| !solution.when.is_empty());
        solutions
    }

    /// Joins `solutions` with each literal in turn. A failure passes over the literals that need its result.
    pub fn conjunction(&self, literals: &[Formula], mut solutions: Vec<Solution>) -> Vec<Solution> {
        for literal in literals {
            for Solution { binding, when, faults } in std::mem::take(&mut solutions) {
                if faults.any() && literal.vars().into_iter().any(|var| binding.get(var) == Some(&Value::Failed)) {
                    solutions.push(binding.failing(literal, when, faults));
                    continue;
                }
                for next in self.solve(literal, &binding) {
                    let when = when.and(&next.when);
                    if !when.is_empty() {
                        solutions.push(Solution { binding: next.binding, when, faults: faults | next.faults });
                    }
                }
            }
        }
        solutions
    }

    /// When a formula holds for some values of its locals, and its failures.
    fn somehow(&self, formula: &Formula, binding: &Binding) -> (Instants, Vec<Solution>) {
        let (clean, failed) = merged(Self { counting: false, ..*self }.solve(formula, binding));
        let failed = failed.into_iter().map(|failure| Solution { binding: binding.clone(), ..failure });
        (clean.values().fold(Instants::NEVER, |all, when| all.or(when)), failed.collect())
    }

    /// Applies an operator to each binding's instants. A failure under an operator counts at every instant.
    fn moved(&self, inner: &Formula, binding: &Binding, operator: impl Fn(&Instants) -> Instants) -> Vec<Solution> {
        let (clean, failed) = merged(self.solve(inner, binding));
        let failed = failed.into_iter().map(|failure| Solution { when: Instants::ALWAYS, ..failure });
        clean.into_iter().map(|(binding, when)| binding.holding(operator(&when))).chain(failed).collect()
    }

    fn table(&self, atom: &Atom) -> Option<&Table> {
        if atom.statement.is_some() { self.statements } else { self.relations }?.get(&*atom.source())
    }

    /// Matches a variable or `_` with a value. Other expressions are checked once the variables are bound.
    fn bind(&self, term: &Expr, value: &Value, binding: &mut Binding) -> bool {
        match term {
            Expr::Var(var) => return binding.unify(*var, value),
            Expr::Wild if self.counting => binding.0.push((Var::COUNTED, value.clone())),
            _ if let Some(items) = term.items() => {
                let Value::List(values) = value else { return false };
                return items.len() == values.len()
                    && items.iter().zip(values).all(|(item, value)| self.bind(item, value, binding));
            }
            _ => {}
        }
        true
    }

    /// Whether the other expressions in a term equal their parts of a value to which the term has been bound.
    fn agrees(&self, term: &Expr, value: &Value, binding: &Binding) -> Computed<bool> {
        match (term, term.items(), value) {
            (Expr::Var(_) | Expr::Wild, ..) => Ok(true),
            (_, Some(items), Value::List(values)) => {
                all_hold(items.iter().zip(values).map(|(item, value)| self.agrees(item, value, binding)))
            }
            _ => Ok(self.value(term, binding)? == *value),
        }
    }

    /// The solution in which each term matches its value, if there is one.
    fn matching<'e>(
        &self,
        pairs: impl Iterator<Item = (&'e Expr, &'e Value)> + Clone,
        binding: &Binding,
        when: &Instants,
    ) -> Option<Solution> {
        let mut binding = binding.clone();
        pairs.clone().all(|(term, value)| self.bind(term, value, &mut binding)).then_some(())?;
        let verdict = all_hold(pairs.map(|(term, value)| self.agrees(term, value, &binding)));
        (verdict != Ok(false)).then(|| Solution {
            binding,
            when: when.clone(),
            faults: verdict.err().unwrap_or_default(),
        })
    }

    /// The solutions of `atom` among the rows of `table`.
    pub fn atom(&self, atom: &Atom, table: Option<&Table>, binding: &Binding) -> Computed<Vec<Solution>> {
        let terms: Vec<&Expr> = atom.arguments.iter().chain(&atom.statement).collect();
        let (mut columns, mut key) = (Vec::new(), Vec::new());
        for (column, term) in terms.iter().enumerate().filter(|(_, term)| !term.has_wild()) {
            if term.vars().iter().all(|&var| binding.get(var).is_some()) {
                columns.push(column);
                key.push(self.value(term, binding)?);
            }
        }
        let rows = table.map(|table| table.matching(columns, &key)).unwrap_or_default();
        if let Some(copies) = self.copies.filter(|_| self.counting && self.adding && atom.statement.is_none()) {
            let mut solutions = self.timed(&atom.suffix, binding, Vec::new())?;
            for (tuple, when) in rows {
                let mut own =
                    copies.of.get(&*atom.source()).and_then(|all| all.get(tuple)).cloned().unwrap_or_default();
                let concluded = own.values().fold(when.clone(), |rest, stated| rest.without(stated));
                unite(&mut own, 0, &concluded);
                for (&copy, held) in &own {
                    // An episode is that of the tuple, and not of one copy.
                    let is_episode = matches!(atom.suffix, Suffix::Span(..));
                    let found =
                        self.matching(terms.iter().copied().zip(tuple), binding, if is_episode { when } else { held });
                    for mut solution in self.timed(&atom.suffix, binding, Vec::from_iter(found))? {
                        solution.binding.0.push((Var::COUNTED, Value::whole(copy.into())));
                        solution.when = if is_episode { solution.when.and(held) } else { solution.when };
                        copies.was_counted.set(copies.was_counted.get() || own.len() > 1);
                        solutions.push(solution);
                    }
                }
            }
            return Ok(solutions);
        }
        let solutions =
            rows.into_iter().filter_map(|(tuple, when)| self.matching(terms.iter().copied().zip(tuple), binding, when));
        let solutions = solutions.collect();
        self.timed(&atom.suffix, binding, solutions)
    }

    fn timed(&self, suffix: &Suffix, binding: &Binding, mut solutions: Vec<Solution>) -> Computed<Vec<Solution>> {
        match suffix {
            Suffix::None => {}
            Suffix::At(time) if self.value(time, binding) == Ok(Value::Null) => solutions.clear(),
            Suffix::At(time) => {
                let instant = Instants::only(self.instant(time, binding)?);
                for solution in &mut solutions {
                    solution.when = constant(solution.faults.any() || !solution.when.and(&instant).is_empty());
                }
            }
            Suffix::During(period) => {
                let period = calendar::period(period);
                solutions.iter_mut().for_each(|own| own.when = constant(!own.when.and(&period).is_empty()));
            }
            Suffix::Span(from, to) => {
                let clean;
                (clean, solutions) = merged(solutions);
                for failure in &mut solutions {
                    from.iter().chain(to).for_each(|end| _ = self.bind(end, &Value::Failed, &mut failure.binding));
                }
                for (binding, when) in clean {
                    for (start, end) in when.intervals() {
                        let mut binding = binding.clone();
                        let mut ends = from.iter().zip([start]).chain(to.iter().zip([end]));
                        if ends.all(|(term, end)| self.bind(term, &Value::Time(end), &mut binding)) {
                            solutions.push(binding.holding(Instants::between(start, end)));
                        }
                    }
                }
            }
        }
        Ok(solutions)
    }

    fn test(&self, name: &str, arguments: &[Expr], binding: &Binding) -> Computed<Vec<Solution>> {
        let is_free =
            |term: &Expr| matches!(term, Expr::Var(var) if binding.get(*var).is_none()) || *term == Expr::Wild;
        let has_value = |term: &Expr| !term.has_wild() && term.vars().iter().all(|&var| binding.get(var).is_some());
        let (term, values) = match (name, arguments) {
            ("member", [each, list, index @ ..]) => {
                let items = match self.value(list, binding)? {
                    Value::List(items) => items,
                    Value::Null => Vec::new(),
                    _ => self.or_forgive(Err(Faults::TYPE), vec![Value::whole(1)])?,
                };
                let present = items.into_iter().zip(0..).filter(|(item, _)| *item != Value::Null);
                let solution = |(item, at)| {
                    self.matching(
                        [each].into_iter().chain(index).zip(&[item, Value::whole(at)]),
                        binding,
                        &Instants::ALWAYS,
                    )
                };
                return Ok(present.filter_map(solution).collect());
            }
            ("=", [term, other] | [other, term]) if term.items().is_some() && !has_value(term) && has_value(other) => {
                let (value, projecting) = (self.value(other, binding)?, Self { counting: false, ..*self });
                return Ok(Vec::from_iter(projecting.matching(
                    [(term, &value)].into_iter(),
                    binding,
                    &Instants::ALWAYS,
                )));
            }
            ("=", [term, other] | [other, term]) if is_free(term) => (term, vec![self.value(other, binding)?]),
            ("every", [_, _, _, term, zone @ ..]) => {
                let starts = calendar::starts(&self.values(&[&arguments[..3], zone].concat(), binding)?);
                (term, self.or_forgive(starts, vec![Value::Time(0)])?)
            }
            ("between", [_, _, term]) => (term, self.range(&self.values(&arguments[..2], binding)?)?),
            _ => {
                let holds = self.or_forgive(arithmetic::test(name, &self.values(arguments, binding)?), true)?;
                return Ok(vec![binding.clone().holding(constant(holds))]);
            }
        };
        if !is_free(term) {
            return Ok(vec![binding.clone().holding(constant(values.contains(&self.value(term, binding)?)))]);
        }
        let solution = |value| {
            let mut binding = binding.clone();
            self.bind(term, value, &mut binding);
            binding.holding(Instants::ALWAYS)
        };
        Ok(values.iter().map(solution).collect())
    }

    fn range(&self, ends: &[Value]) -> Computed<Vec<Value>> {
        let range = match *ends {
            [Value::Null | Value::Number(Number::Whole(_)), Value::Null]
            | [Value::Null, Value::Number(Number::Whole(_))] => Ok(Vec::new()),
            [Value::Number(Number::Whole(low)), Value::Number(Number::Whole(high))] => match high.checked_sub(low) {
                Some(..1_000_000) => Ok((low..=high).map(Value::whole).collect()),
                _ => Err(Faults::UNSPECIFIED),
            },
            _ => Err(Faults::TYPE),
        };
        self.or_forgive(range, vec![Value::whole(1)])
    }

    fn aggregate(&self, formula: &Formula, binding: &Binding) -> Vec<Solution> {
        let Formula::Aggregate { result, function, value, body } = formula else { return Vec::new() };
        let (locals, failed) = merged(
            Self { counting: true, adding: !matches!(function.as_str(), "min" | "max"), ..*self }.solve(body, binding),
        );
        let fail = |when, faults| binding.failing(formula, when, faults);
        let mut solutions: Vec<_> = failed.into_iter().map(|failure| fail(failure.when, failure.faults)).collect();
        let mut members = Vec::new();
        for (local, when) in locals {
            match self.value(value.as_ref().unwrap_or(&Expr::Wild), &local) {
                Ok(value) => members.push((value, when)),
                Err(faults) => solutions.push(fail(when, faults)),
            }
        }
        for (when, values) in stretches(&members) {
            let mut binding = binding.clone();
            match self.or_forgive(arithmetic::aggregate(function, &values), Some(Value::whole(1))) {
                Ok(Some(value)) if binding.unify(*result, &value) => solutions.push(binding.holding(when)),
                Ok(_) => {}
                Err(faults) => solutions.push(fail(when, faults)),
            }
        }
        solutions
    }
}
