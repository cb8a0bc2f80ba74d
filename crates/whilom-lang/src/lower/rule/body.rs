//! Formulas to literals. Each gets its `shares`, and the `needs` that it has in any order.

use whilom_core::{Comparison, ErrorCode, Predicate};

use super::RuleBuilder;
use super::scopes::Scope;
use super::variables::{bound_and_needed, grow, has, minus, set, variables_in, ways_to_match};
use crate::checked::{Aggregation, Atom, AtomTime, Body, Direction, Expr, Formula, Literal, Var, Window};
use crate::span::Span;
use crate::syntax::{self, FormulaKind, Operator, Suffix, Term, TermKind};
use crate::{constants, is_search};

/// What becomes of a `_`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Blank {
    Projected,
    /// Projected, in a side of `;` or `since`, where a variable would have to be bound on the other side as well.
    OneSided,
    /// A local of the aggregate around it.
    Counted,
}

/// The variables that a body's literals share with what is around it.
pub(super) fn shared_by(body: &[Literal]) -> Vec<Var> {
    set(body.iter().flat_map(|literal| &literal.shares).copied())
}

/// The variables that are local to a side of some `;` in a body.
pub(super) fn locals_of_sides(body: &[Literal]) -> Vec<Var> {
    let (mut locals, mut pending) = (Vec::new(), Vec::from_iter(body));
    while let Some(literal) = pending.pop() {
        if let Formula::Any(sides) = &literal.formula {
            sides.iter().for_each(|side| locals.extend(minus(&shared_by(side), &literal.shares)));
        }
        pending.extend(literal.formula.bodies().flatten().filter(|inner| !inner.is_implied));
    }
    set(locals)
}

impl RuleBuilder<'_> {
    pub(super) fn body(&mut self, formula: &syntax::Formula<'_>, blank: Blank) -> Body {
        let mut body = Vec::with_capacity(1);
        self.flatten(formula, blank, &mut body);
        body
    }

    fn flatten(&mut self, formula: &syntax::Formula<'_>, blank: Blank, body: &mut Body) {
        let (span, start) = (formula.span, self.variables.met);
        match &*formula.kind {
            FormulaKind::All(parts) => parts.iter().for_each(|part| self.flatten(part, blank, body)),
            FormulaKind::Atom(atom) => self.atom(atom, blank, span, body),
            FormulaKind::Compare(comparison, left, right) => self.compare(*comparison, left, right, span, body),
            FormulaKind::Test(predicate, arguments) => self.test(*predicate, arguments, span, body),
            FormulaKind::Between(arguments) => self.between(arguments, blank, span, body),
            FormulaKind::Member(arguments) => self.member(arguments, blank, span, body),
            FormulaKind::Every(arguments) => self.every(arguments, blank, span, body),
            FormulaKind::Any(branches) => self.any(branches, span, body),
            FormulaKind::Prefix(operator, operand) => {
                let inner = self.body(operand, if *operator == Operator::Not { Blank::Projected } else { blank });
                self.prefix(*operator, inner, is_group(operand), start, span, body);
            }
            FormulaKind::Bridge { direction, window, held, trigger } => {
                let sides = [self.body(held, Blank::OneSided), self.body(trigger, blank)];
                self.bridge(*direction, *window, sides, span, body);
            }
            FormulaKind::Aggregate { function, result, value, body: inner } => {
                self.aggregate(*function, result, value.as_ref(), inner, span, body);
            }
        }
    }

    fn literal(&self, formula: Formula, needs: Vec<Var>, shares: Vec<Var>, span: Span) -> Literal {
        Literal { formula, needs, shares, place: self.place(span), is_implied: false }
    }

    fn atom(&mut self, atom: &syntax::Atom<'_>, blank: Blank, span: Span, body: &mut Body) {
        let (query, matched) =
            atom.arguments.split_at(usize::from(is_search(&atom.relation)).min(atom.arguments.len()));
        // A `_` there is refused, and what stands in for it must not lead to a second error.
        let mut value = |term: &Term<'_>| Some(self.expr(term)).filter(|_| !matches!(term.kind, TermKind::Anonymous));
        let mut arguments = Vec::from_iter(query.iter().map(&mut value));
        let mut argument = |term: &Term<'_>| match term.kind {
            TermKind::Anonymous => (blank == Blank::Counted).then(|| Expr::Var(self.variables.fresh(term.span))),
            _ => Some(self.pattern(term, blank)),
        };
        arguments.extend(matched.iter().map(&mut argument));
        let statement = atom.statement.as_ref().map(argument);
        let mut end = |term: &Option<Term<'_>>| {
            let binds = |term: &&Term<'_>| blank == Blank::Counted || !matches!(term.kind, TermKind::Anonymous);
            term.as_ref().filter(binds).map(|term| self.variable(term))
        };
        let time = match &atom.suffix {
            Suffix::Between(None, None) => AtomTime::Same,
            Suffix::Between(from, to) => AtomTime::Episode(end(from), end(to)),
            Suffix::At(instant) => AtomTime::At(self.expr(instant)),
            Suffix::During(period) => AtomTime::Within(*period),
        };
        let is_during = matches!(time, AtomTime::Within(_));
        self.note_words(&atom.arguments);
        let as_of = atom.as_of.as_ref().map(|term| self.moment(term));
        let atom = Atom { statement, time, as_of, ..Atom::new((*atom.relation).into(), arguments) };
        let (needs, shares) = atom_variables(&atom);
        let mut literal = self.literal(Formula::Atom(atom), needs, shares, span);
        if is_during {
            let shares = literal.shares.clone();
            literal = self.literal(Formula::Ever(vec![literal]), Vec::new(), shares, span);
        }
        body.push(literal);
    }

    fn compare(&mut self, comparison: Comparison, left: &Term<'_>, right: &Term<'_>, span: Span, body: &mut Body) {
        let mut side = |term: &Term<'_>, may_have_blank: bool| match term.kind {
            TermKind::Apply(..) if may_have_blank => self.pattern(term, Blank::Projected),
            _ => self.expr(term),
        };
        let left = side(left, comparison == Comparison::Equal);
        let right = side(right, comparison == Comparison::Equal && !left.has_blank());
        let (needs, shares) = comparison_variables(comparison, &left, &right);
        body.push(self.literal(Formula::Compare(comparison, left, right), needs, shares, span));
    }

    fn test(&mut self, predicate: Predicate, terms: &[Term<'_>], span: Span, body: &mut Body) {
        let arguments: Vec<_> = terms.iter().map(|term| self.expr(term)).collect();
        if let (Predicate::Matches, [_, Expr::Const(pattern)]) = (predicate, &arguments[..]) {
            let place = self.place(terms[1].span);
            self.diagnostics.take(predicate.holds(&["".into(), pattern.clone()]), &place);
        }
        let shares = variables_in(&arguments);
        body.push(self.literal(Formula::Test(predicate, arguments), shares.clone(), shares, span));
    }

    fn between(&mut self, [low, high, each]: &[Term<'_>; 3], blank: Blank, span: Span, body: &mut Body) {
        let (is_blank, start) = (matches!(each.kind, TermKind::Anonymous), self.variables.met);
        let (low, high) = (self.expr(low), self.expr(high));
        let each = if is_blank { Expr::Var(self.variables.fresh(each.span)) } else { self.expr(each) };
        let shares = variables_in([&low, &high, &each]);
        let needs = if each.as_var().is_some() { variables_in([&low, &high]) } else { shares.clone() };
        let mut literal = self.literal(Formula::Between(low, high, each), needs, shares, span);
        if is_blank && blank == Blank::OneSided {
            // `not not` gives the fresh variable a scope of its own.
            literal = self.negation(vec![self.negation(vec![literal], true, start, span)], true, start, span);
        }
        body.push(literal);
    }

    fn member(&mut self, terms: &[Term<'_>], blank: Blank, span: Span, body: &mut Body) {
        let (each, list) = (self.pattern(&terms[0], blank), self.expr(&terms[1]));
        let index = terms.get(2).map_or(Expr::Any, |index| self.pattern(index, blank));
        let needs = set([bound_and_needed([&each, &index]).1, variables_in([&list])].concat());
        let shares = variables_in([&each, &list, &index]);
        body.push(self.literal(Formula::Member { each, list, index }, needs, shares, span));
    }

    fn every(&mut self, terms: &[Term<'_>], blank: Blank, span: Span, body: &mut Body) {
        let place = self.place(span);
        self.diagnostics.take(constants::check_every(terms, self.source), &place);
        let range = Box::new([0, 1, 2].map(|position| self.expr(&terms[position])));
        let (each, zone) = (self.pattern(&terms[3], blank), terms.get(4).map(|zone| self.expr(zone)));
        let needs = set([bound_and_needed([&each]).1, variables_in(range.iter().chain(&zone))].concat());
        let shares = variables_in(range.iter().chain(&zone).chain([&each]));
        body.push(self.literal(Formula::Every { range, each, zone }, needs, shares, span));
    }

    fn any(&mut self, branches: &[syntax::Formula<'_>], span: Span, body: &mut Body) {
        let (mut bodies, mut each) = (Vec::new(), Vec::new());
        for branch in branches {
            let (outer, start) = self.open_scope();
            let mut shares = shared_by(bodies.push_mut(self.body(branch, Blank::OneSided)));
            self.scope = outer;
            shares.retain(|var| branches.len() == 1 || !self.variables.all[*var].occurs_only_since(start));
            each.push(shares);
        }
        let shares = set(each.iter().flatten().copied());
        let needs = shares.iter().copied().filter(|var| !each.iter().all(|branch| has(branch, *var))).collect();
        body.push(self.literal(Formula::Any(bodies), needs, shares, span));
    }

    /// Returns the scope around the new one, and how many mentions were met before it.
    fn open_scope(&mut self) -> (Scope, usize) {
        self.scopes += 1;
        (self.scope.replace(self.scopes - 1), self.variables.met)
    }

    fn prefix(&mut self, operator: Operator, inner: Body, is_group: bool, start: usize, span: Span, body: &mut Body) {
        let shares = shared_by(&inner);
        let formula = match operator {
            Operator::Not => return body.push(self.negation(inner, is_group, start, span)),
            Operator::Ever => Formula::Ever(inner),
            Operator::Sometime(direction, window) => Formula::Sometime(direction, window, inner),
            Operator::Throughout(direction, window) => Formula::Throughout(direction, window, inner),
        };
        body.push(self.literal(formula, Vec::new(), shares, span));
    }

    /// Only `not (…)` has named locals: the `Y` of `not p(X, Y)` is as likely a slip as a way to say `_`. `start` is
    /// how many mentions were met before `inner`.
    pub(super) fn negation(&self, inner: Body, is_group: bool, start: usize, span: Span) -> Literal {
        let mut shares = shared_by(&inner);
        shares.retain(|var| {
            let variable = &self.variables.all[*var];
            !(variable.occurs_only_since(start) && (is_group || variable.is_hidden()))
        });
        self.literal(Formula::Not(inner), shares.clone(), shares, span)
    }

    fn bridge(&self, direction: Direction, window: Window, [held, trigger]: [Body; 2], span: Span, body: &mut Body) {
        let bound = shared_by(&trigger);
        let needs: Vec<_> = minus(&shared_by(&held), &bound).collect();
        let shares = set(needs.iter().copied().chain(bound));
        body.push(self.literal(Formula::Bridge { direction, window, held, trigger }, needs, shares, span));
    }

    fn aggregate(
        &mut self,
        function: Aggregation,
        result: &Term<'_>,
        value: Option<&Term<'_>>,
        inner: &syntax::Formula<'_>,
        span: Span,
        body: &mut Body,
    ) {
        let result = self.variable(result);
        let (outer, start) = self.open_scope();
        let (value, inner) = (value.map(|term| self.expr(term)), self.body(inner, Blank::Counted));
        self.scope = outer;
        let mut keys = shared_by(&inner);
        for var in minus(&variables_in(&value), &keys).collect::<Vec<_>>() {
            let variable = &self.variables.all[var];
            if variable.occurs_only_since(start) {
                let message = format!("nothing in the braces binds `{}`: use it in an atom there", variable.name);
                self.error(ErrorCode::Unsafe, variable.first, message);
            }
            keys.push(var);
        }
        let keys = set(keys.into_iter().filter(|var| !self.variables.all[*var].occurs_only_since(start)));
        if !matches!(function, Aggregation::Min | Aggregation::Max) {
            self.warn_of_merged_repeats(&inner);
            let has_only_sides = inner.iter().all(|literal| matches!(literal.formula, Formula::Any(_)));
            if has_only_sides
                && minus(&shared_by(&inner), &keys).next().is_none()
                && !locals_of_sides(&inner).is_empty()
            {
                let message = "a variable on only some sides of `;` is not counted, so this takes one row at most: give \
                               what is to be counted the same name on each side";
                self.diagnostics.warn(&self.place(span), message);
            }
        }
        let shares = set(keys.iter().copied().chain([result]));
        body.push(self.literal(Formula::Aggregate { function, result, value, body: inner }, keys, shares, span));
    }

    pub(super) fn warn_of_merged_repeats(&mut self, body: &[Literal]) {
        for Literal { formula, place, .. } in body {
            if let Formula::Ever(inner) | Formula::Sometime(_, _, inner) = formula {
                if tells_repeats_apart(inner) == Some(false) {
                    let message = "equal tuples at different times are one tuple here, so they count once: to count \
                                   each, add `as S` (each statement) or `from A` (each episode) to the atom";
                    let message = match inner[0].formula {
                        Formula::Atom(Atom { time: AtomTime::Within(_), .. }) => {
                            "equal tuples in the period are one tuple here, so they count once: to count each \
                             statement, write `as _` before `during`"
                        }
                        _ => message,
                    };
                    self.diagnostics.warn(place, message);
                }
            } else if !matches!(formula, Formula::Not(_) | Formula::Aggregate { .. }) {
                formula.bodies().for_each(|inner| self.warn_of_merged_repeats(inner));
            }
        }
    }
}

/// The `needs` and `shares` of a comparison. One that can bind either side gets its `needs` with the order.
pub(super) fn comparison_variables(comparison: Comparison, left: &Expr, right: &Expr) -> (Vec<Var>, Vec<Var>) {
    let shares = variables_in([left, right]);
    let mut ways = if comparison == Comparison::Equal { ways_to_match(left, right) } else { Vec::new() };
    (if ways.len() > 1 { Vec::new() } else { ways.pop().unwrap_or_else(|| shares.clone()) }, shares)
}

/// The `needs` and `shares` of an atom.
pub(super) fn atom_variables(atom: &Atom) -> (Vec<Var>, Vec<Var>) {
    let matched = || atom.arguments.iter().chain(&atom.statement).flatten();
    let (instant, ends) = match &atom.time {
        AtomTime::Same | AtomTime::Within(_) => (None, [None, None]),
        AtomTime::At(instant) => (Some(instant), [None, None]),
        AtomTime::Episode(from, to) => (None, [*from, *to]),
    };
    let (mut bound, computed) = bound_and_needed(matched());
    grow(&mut bound, ends.into_iter().flatten());
    let query = atom.arguments.first().and_then(Option::as_ref).filter(|_| is_search(&atom.relation));
    let needs = set(minus(&computed, &bound).chain(variables_in(instant.into_iter().chain(query))));
    let shares = if needs.is_empty() { bound } else { set(needs.iter().copied().chain(bound)) };
    (needs, shares)
}

fn is_group(mut formula: &syntax::Formula<'_>) -> bool {
    while let FormulaKind::Prefix(_, operand) = &*formula.kind {
        formula = operand;
    }
    !matches!(
        *formula.kind,
        FormulaKind::Atom(_)
            | FormulaKind::Compare(..)
            | FormulaKind::Test(..)
            | FormulaKind::Between(_)
            | FormulaKind::Member(_)
            | FormulaKind::Every(_)
    )
}

/// Whether some atom that binds has `as S` or `from A`; `None` if no atom binds.
fn tells_repeats_apart(body: &[Literal]) -> Option<bool> {
    let of = |literal: &Literal| match &literal.formula {
        Formula::Atom(atom) => Some(atom.statement.is_some() || matches!(atom.time, AtomTime::Episode(..))),
        Formula::Not(_) | Formula::Aggregate { .. } => None,
        other => other.bodies().map(|inner| tells_repeats_apart(inner)).max().flatten(),
    };
    body.iter().map(of).max().flatten()
}
