//! Orders a body so that each literal's variables are bound before it needs them.
//!
//! It takes the first literal that can run, adds the variables that this binds, and repeats. `X > 1, p(X)` becomes
//! `p(X), X > 1`. If literals are left and none can run, the rule is unsafe.
//!
//! A nested body is first tried with nothing bound, so it needs nothing from outside if it can run alone. It keeps its
//! progress, and is tried again only when more of its variables are bound, so deep nesting takes polynomial time.

use whilom_core::Comparison;

use super::body::{atom_variables, comparison_variables, shared_by};
use super::candidates::implied_by;
use super::variables::{Variables, bound_and_needed, grow, has, minus, set, ways_to_match};
use crate::checked::{Body, Expr, Formula, Literal, Var};
use crate::span::Span;

/// A variable that a literal needs and nothing binds.
pub(super) struct Unbound {
    pub var: Var,
    pub need: Need,
    /// The literal.
    pub span: Span,
}

/// Why a value is needed, which decides the error's advice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Head,
    Expression,
    Instant,
    Negation,
    GroupKey,
    Branch,
    Held,
    /// Literals bind it, but each waits for another.
    Circular,
    /// The same, where it is a key of the aggregate that waits.
    CircularKey,
}

/// Orders a rule's body, and completes each literal's `needs`. If that fails, says which variables are the cause.
pub(super) fn order(body: &mut Body, variables: &mut Variables<'_>) -> Vec<Unbound> {
    if body.iter().all(|literal| literal.needs.is_empty() && matches!(literal.formula, Formula::Atom(_))) {
        return Vec::new();
    }
    let mut progress = Progress::default();
    if progress.advance(body, &[]) {
        return Vec::new();
    }
    split_waiting_atoms(body, progress.done, variables);
    while !progress.run(body) {
        if !progress.add_candidates(body) {
            return progress.causes(body);
        }
    }
    Vec::new()
}

/// Orders a nested body if that takes no more than the variables `outside`, and says whether it did.
pub(super) fn has_order(body: &mut Body, outside: &[Var]) -> bool {
    Progress::default().advance(body, outside)
}

/// How far the ordering of one body has come.
#[derive(Default)]
struct Progress {
    is_started: bool,
    /// How many literals at the start of the body are in their final order.
    done: usize,
    bound: Vec<Var>,
    /// For each literal, the progress of the bodies in it.
    inner: Vec<Vec<Progress>>,
}

impl Progress {
    /// Whether the whole body can run once `outside` is bound.
    fn advance(&mut self, body: &mut Body, outside: &[Var]) -> bool {
        if !std::mem::replace(&mut self.is_started, true) {
            self.run(body);
        }
        self.done == body.len() || (grow(&mut self.bound, outside.iter().copied()) && self.run(body))
    }

    fn run(&mut self, body: &mut Body) -> bool {
        self.inner.resize_with(body.len(), Vec::new);
        let mut candidate = self.done;
        while candidate < body.len() {
            if self.try_literal(body, candidate) {
                grow(&mut self.bound, body[candidate].shares.iter().copied());
                body[self.done..=candidate].rotate_right(1);
                self.inner[self.done..=candidate].rotate_right(1);
                self.done += 1;
                candidate = self.done;
            } else {
                candidate += 1;
            }
        }
        self.done == body.len()
    }

    /// Whether the literal can run next, in which case its `needs` are final.
    fn try_literal(&mut self, body: &mut Body, position: usize) -> bool {
        let (earlier, rest) = body.split_at_mut(position);
        let literal = &mut rest[0];
        if minus(&literal.needs, &self.bound).next().is_some() {
            return false;
        }
        if let Some(ways) = open_ways(literal) {
            let binder = |var: &Var| earlier[..self.done].iter().position(|earlier| has(&earlier.shares, *var));
            let possible = ways.into_iter().filter(|needs| minus(needs, &self.bound).next().is_none());
            let Some(needs) = possible.min_by_key(|needs| needs.iter().map(binder).max()) else { return false };
            literal.needs = needs;
            return true;
        }
        let inner = &mut self.inner[position];
        inner.resize_with(literal.formula.bodies().count(), Self::default);
        if inner.is_empty() {
            return true;
        }
        let is_bridge = matches!(literal.formula, Formula::Bridge { .. });
        let mut outside: Vec<_> = literal.shares.iter().copied().filter(|var| has(&self.bound, *var)).collect();
        // What a bridge's trigger binds is there for the side that it holds.
        let mut from_trigger = Vec::new();
        let mut needs = Vec::new();
        for (body, progress) in literal.formula.bodies_mut().zip(inner) {
            if !progress.advance(body, &outside) {
                return false;
            }
            needs.extend(minus(&needs_of(body), &from_trigger));
            if is_bridge {
                from_trigger = shared_by(body);
                grow(&mut outside, from_trigger.iter().copied());
            }
        }
        grow(&mut literal.needs, needs);
        true
    }

    /// Adds one literal that binds variables for which literals wait on each other, here or in a nested body, if there is one.
    fn add_candidates(&mut self, body: &mut Body) -> bool {
        let binds_more = |implied: &Literal| minus(&implied.shares, &self.bound).next().is_some();
        let mut waiting = body[self.done..].iter();
        if let Some(implied) = waiting.find_map(|literal| implied_by(literal, &self.bound).filter(binds_more)) {
            body.push(implied);
            let done = self.done;
            self.run(body);
            return self.done > done;
        }
        let is_added = body.iter_mut().zip(&mut self.inner).skip(self.done).any(|(literal, inner)| {
            let mut nested = literal.formula.bodies_mut().zip(inner);
            nested.any(|(body, progress)| progress.is_started && progress.add_candidates(body))
        });
        self.run(body);
        is_added
    }

    /// Of the variables that literals wait for, those that no waiting literal would bind.
    fn causes(&self, body: &[Literal]) -> Vec<Unbound> {
        let (mut causes, mut bindable) = (Vec::new(), Vec::new());
        let mut aliased = Vec::new();
        for (literal, inner) in body.iter().zip(&self.inner).skip(self.done) {
            let unbound = self.waits_for(literal, inner);
            if is_alias(literal) {
                aliased.extend(unbound);
            } else {
                bindable.extend(minus(&literal.shares, &set(unbound.iter().map(|unbound| unbound.var))));
                causes.extend(unbound);
            }
        }
        let bindable = set(bindable);
        let is_root = |unbound: &Unbound| !has(&bindable, unbound.var);
        if !causes.iter().any(is_root) {
            causes.extend(aliased);
        }
        if causes.iter().any(is_root) {
            causes.retain(is_root);
        } else {
            causes.truncate(1);
            for Unbound { need, .. } in &mut causes {
                *need = if *need == Need::GroupKey { Need::CircularKey } else { Need::Circular };
            }
        }
        causes
    }

    fn waits_for(&self, literal: &Literal, inner: &[Self]) -> Vec<Unbound> {
        let need = match &literal.formula {
            Formula::Atom(_) => Need::Instant,
            Formula::Not(_) => Need::Negation,
            Formula::Aggregate { .. } => Need::GroupKey,
            Formula::Any(_) => Need::Branch,
            Formula::Bridge { .. } => Need::Held,
            _ => Need::Expression,
        };
        let span = Span::of(&literal.place);
        let needs = if is_alias(literal) { &literal.shares } else { &literal.needs };
        let mut unbound: Vec<_> = minus(needs, &self.bound).map(|var| Unbound { var, need, span }).collect();
        if unbound.is_empty() {
            for (body, progress) in literal.formula.bodies().zip(inner) {
                unbound.extend(progress.causes(body));
            }
        }
        unbound
    }
}

/// If it is an equality that has yet to learn which side comes first, such as `X = Y`: what each choice needs.
pub(super) fn open_ways(literal: &Literal) -> Option<Vec<Vec<Var>>> {
    let Formula::Compare(Comparison::Equal, left, right) = &literal.formula else { return None };
    literal.needs.is_empty().then(|| ways_to_match(left, right)).filter(|ways| ways.len() > 1)
}

fn is_alias(literal: &Literal) -> bool {
    open_ways(literal).is_some()
}

/// What an ordered body needs from outside.
fn needs_of(body: &[Literal]) -> Vec<Var> {
    let (mut needs, mut bound) = (Vec::new(), Vec::new());
    for literal in body {
        needs.extend(minus(&literal.needs, &bound));
        grow(&mut bound, literal.shares.iter().copied());
    }
    needs
}

/// `p(X, Y + 1), q(Y, X + 1)` has no order as it stands, but `p(X, V), V = Y + 1, …` has.
fn split_waiting_atoms(body: &mut Body, done: usize, variables: &mut Variables<'_>) {
    let mut equalities = Vec::new();
    for literal in &mut body[done..] {
        let Formula::Atom(atom) = &mut literal.formula else { continue };
        for argument in
            atom.arguments.iter_mut().flatten().filter(|argument| !bound_and_needed([&**argument]).1.is_empty())
        {
            let column = variables.fresh(Span::of(&literal.place));
            let computed = std::mem::replace(argument, Expr::Var(column));
            let (needs, shares) = comparison_variables(Comparison::Equal, &Expr::Var(column), &computed);
            let formula = Formula::Compare(Comparison::Equal, Expr::Var(column), computed);
            equalities.push(Literal { formula, needs, shares, place: literal.place.clone(), is_implied: false });
        }
        (literal.needs, literal.shares) = atom_variables(atom);
    }
    body.extend(equalities);
}
