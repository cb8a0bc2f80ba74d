//! A proof in the making: its steps, and the claims that still wait for theirs.

use std::cmp::Reverse;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use whilom_core::{Charge, Interval, Name, Place, Result, SourceText, Value};
use whilom_store::Term;

use super::clause::plain_name;
use super::instants::Pieces;
use super::{Fact, Reason, Statement, Step, unproved};
use crate::call::state::State;

/// About what a step or a claim takes, with the tables that find it, and what each of its values adds.
const STEP_BYTES: usize = 400;
const VALUE_BYTES: usize = 64;

/// Something that holds throughout an interval, which may take several steps. It is a position in [`Draft::claims`].
pub(super) type Claim = usize;

/// A claim that rules must make good.
pub(super) struct Open {
    pub claim: Claim,
    pub values: Vec<Value>,
    pub during: Interval,
}

/// A fact's statements, and which of them vouches for each instant.
type Stated = Rc<(Vec<Statement>, Pieces<usize>)>;

pub(super) struct Draft<'a> {
    state: State<'a>,
    /// Until [`Draft::finish`], their premises are claims.
    steps: Vec<Step>,
    /// The steps of each claim.
    claims: Vec<Vec<usize>>,
    open: HashMap<Name, Vec<Open>>,
    fact_claims: HashMap<(Fact, Interval), Claim>,
    stated: HashMap<Fact, Stated>,
    statement_steps: HashMap<(u64, Interval), usize>,
    rules: Vec<Place>,
    rule_numbers: HashMap<(*const SourceText, usize), usize>,
    charge: Charge<'a>,
    bytes: usize,
}

impl<'a> Draft<'a> {
    pub fn new(state: State<'a>) -> Self {
        let (steps, claims, open, fact_claims, stated, statement_steps, rules, rule_numbers) = Default::default();
        let charge = state.guard.no_charge();
        Self { state, steps, claims, open, fact_claims, stated, statement_steps, rules, rule_numbers, charge, bytes: 0 }
    }

    fn hold(&mut self, values: usize) -> Result<()> {
        self.bytes += STEP_BYTES + values * VALUE_BYTES;
        self.state.guard.check(1)?;
        self.charge.set(self.bytes)
    }

    pub fn step(&mut self, during: Interval, reason: Reason) -> Result<usize> {
        self.hold(reason.fact().map_or(0, |fact| fact.values.len()))?;
        self.steps.push(Step { during, reason, premises: Vec::new() });
        Ok(self.steps.len() - 1)
    }

    /// Makes `claim` a premise of `step`.
    pub fn rest(&mut self, step: usize, claim: Claim) {
        self.steps[step].premises.push(claim);
    }

    /// Adds a step as a premise of `parent`.
    pub fn premise(&mut self, parent: usize, during: Interval, reason: Reason) -> Result<usize> {
        let step = self.step(during, reason)?;
        self.rest_on_steps(parent, vec![step]);
        Ok(step)
    }

    pub fn rest_on_steps(&mut self, parent: usize, steps: Vec<usize>) {
        self.claims.push(steps);
        self.rest(parent, self.claims.len() - 1);
    }

    /// The claim that a fact holds. It stays open if its relation has rules.
    pub fn claim(&mut self, fact: &Fact, during: Interval) -> Result<Claim> {
        let next = self.claims.len();
        let claim = *self.fact_claims.entry((fact.clone(), during)).or_insert(next);
        if claim < next {
            return Ok(claim);
        }
        self.hold(fact.values.len())?;
        self.claims.push(Vec::new());
        if self.state.rules.defines(&plain_name(&fact.relation)) {
            self.open.entry(fact.relation.clone()).or_default().push(Open {
                claim,
                values: fact.values.clone(),
                during,
            });
        } else {
            self.claims[claim] = self.stated_steps(fact, during)?;
        }
        Ok(claim)
    }

    pub fn has_open(&self, relation: &str) -> bool {
        self.open.contains_key(relation)
    }

    pub fn take_open(&mut self, relation: &str) -> Vec<Open> {
        self.open.remove(relation).unwrap_or_default()
    }

    pub fn settle(&mut self, claim: Claim, steps: Vec<usize>) {
        self.claims[claim] = steps;
    }

    /// The steps by which statements say a fact.
    pub fn stated_steps(&mut self, fact: &Fact, during: Interval) -> Result<Vec<usize>> {
        let stated = self.stated(fact)?;
        if stated.0.is_empty() && fact.relation.starts_with("sys_") {
            return Ok(vec![self.step(during, Reason::System { fact: fact.clone() })?]);
        }
        let parts: Vec<_> = stated.1.within(during).collect();
        if during.gaps(parts.iter().map(|part| part.0)).next().is_some() {
            return Err(unproved(fact));
        }
        parts.into_iter().map(|(part, at)| self.statement_step(fact, &stated.0[at], part)).collect()
    }

    /// The steps by which one statement says a fact.
    pub fn steps_of_statement(&mut self, fact: &Fact, id: u64, during: Interval) -> Result<Vec<usize>> {
        let stated = self.stated(fact)?;
        match stated.0.binary_search_by_key(&id, |statement| statement.id) {
            Ok(at) => Ok(vec![self.statement_step(fact, &stated.0[at], during)?]),
            Err(_) => self.stated_steps(fact, during),
        }
    }

    fn stated(&mut self, fact: &Fact) -> Result<Stated> {
        if let Some(stated) = self.stated.get(fact) {
            return Ok(stated.clone());
        }
        let statements = statements(self.state, fact)?;
        self.hold(fact.values.len() + statements.len())?;
        let of = |(at, statement): (usize, &Statement)| {
            Vec::from_iter(statement.valid.intervals().iter().map(|&span| (span, at)))
        };
        let mut spans: Vec<_> = statements.iter().enumerate().flat_map(of).collect();
        spans.sort_by_key(|&(span, _)| (span.from, Reverse(span.to)));
        let mut pieces = Pieces::default();
        for (span, at) in spans {
            pieces.fill(span, at);
        }
        Ok(self.stated.entry(fact.clone()).or_insert(Rc::new((statements, pieces))).clone())
    }

    fn statement_step(&mut self, fact: &Fact, statement: &Statement, during: Interval) -> Result<usize> {
        let next = self.steps.len();
        let step = *self.statement_steps.entry((statement.id, during)).or_insert(next);
        if step == next {
            self.bytes += size_of_val(statement.valid.intervals());
            self.step(during, Reason::Statement { fact: fact.clone(), statement: statement.clone() })?;
        }
        Ok(step)
    }

    /// A rule's position among those cited.
    pub fn cite(&mut self, rule: &Place) -> usize {
        *self.rule_numbers.entry((Arc::as_ptr(&rule.source), rule.range.start)).or_insert_with(|| {
            self.rules.push(rule.clone());
            self.rules.len() - 1
        })
    }

    /// The steps of `claims`, all steps with each before its premises, and the rules.
    pub fn finish(mut self, claims: &[Claim]) -> (Vec<usize>, Vec<Step>, Vec<Place>) {
        let steps_of = |claims: &[Claim]| {
            let mut seen = foldhash::HashSet::default();
            Vec::from_iter(
                claims.iter().flat_map(|&claim| &self.claims[claim]).copied().filter(|&step| seen.insert(step)),
            )
        };
        let mut roots = steps_of(claims);
        self.steps.iter_mut().for_each(|step| step.premises = steps_of(&step.premises));
        let mut numbers = vec![0; self.steps.len()];
        for (number, step) in before_premises(&roots, &self.steps).into_iter().enumerate() {
            numbers[step] = number;
        }
        let cited = self.steps.iter_mut().flat_map(|step| &mut step.premises);
        cited.chain(&mut roots).for_each(|step| *step = numbers[*step]);
        let mut numbered: Vec<_> = numbers.into_iter().zip(self.steps).collect();
        numbered.sort_unstable_by_key(|&(number, _)| number);
        (roots, numbered.into_iter().map(|(_, step)| step).collect(), self.rules)
    }
}

/// The reverse of the order in which a walk from the last premise to the first leaves the steps. Where none is
/// shared, that is the order of the printed tree.
fn before_premises(roots: &[usize], steps: &[Step]) -> Vec<usize> {
    let (mut is_seen, mut left) = (vec![false; steps.len()], Vec::with_capacity(steps.len()));
    let mut stack: Vec<_> = roots.iter().map(|&root| (root, false)).collect();
    while let Some((step, is_leaving)) = stack.pop() {
        if is_leaving {
            left.push(step);
        } else if !std::mem::replace(&mut is_seen[step], true) {
            stack.push((step, true));
            stack.extend(steps[step].premises.iter().map(|&premise| (premise, false)));
        }
    }
    left.reverse();
    left
}

/// The live statements of a fact, in order of id.
pub(super) fn statements(state: State, fact: &Fact) -> Result<Vec<Statement>> {
    let pattern: Vec<_> = fact.values.iter().cloned().map(Term::Value).collect();
    let cite = |found: whilom_store::Statement| Statement {
        id: found.id,
        tx: found.added,
        changed_tx: found.since,
        valid: found.valid,
    };
    Ok(state.view.statements(&fact.relation, &pattern, state.guard)?.into_iter().map(cite).collect())
}
