//! A proof in the making: its steps, and the claims that still wait for theirs.

use std::fmt::Display;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use whilom_core::{Charge, Error, ErrorCode, Guard, Interval, Name, Place, Result, SourceText, Value};
use whilom_lang::RuleSet;

use crate::component::plain_name;
use crate::proof::{Fact, Reason, Step};

/// About what a node takes, with the tables that find it, and what each of its values adds.
const NODE_BYTES: usize = 400;
const VALUE_BYTES: usize = 64;

/// A step or a claim, as its position in the draft.
pub(crate) type Node = usize;

/// What may settle a claim.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Evidence {
    /// Rules or statements.
    Any,
    /// Only statements, as for an atom with `as _`.
    Statements,
    /// The statement with this id.
    Statement(u64),
}

/// A claim that waits for the rules of its relation.
pub(crate) struct Claim {
    pub node: Node,
    pub values: Vec<Value>,
    pub during: Interval,
}

/// A graph of steps and claims. A claim says that a fact holds throughout an interval. It is settled later by making
/// steps its premises, and the finished proof has those steps in its place.
///
/// So the step for `reports(a, c)` rests at first on a claim of `reports(a, b)` and a claim of `manager(b, c)`. Equal
/// claims are one node, which keeps a proof from growing exponentially.
pub(crate) struct Draft<'a> {
    rules: &'a RuleSet,
    guard: &'a Guard,
    /// What each node says, unless it is a claim.
    steps: Vec<Option<(Interval, Reason)>>,
    premises: Vec<Vec<Node>>,
    claims: HashMap<(Fact, Interval, Evidence), Node>,
    open: HashMap<Name, Vec<Claim>>,
    /// The claims that wait for statements.
    pub stated: HashMap<Fact, Vec<(Node, Interval, Evidence)>>,
    cited: Vec<Place>,
    citations: HashMap<(*const SourceText, usize), usize>,
    bytes: usize,
    charge: Charge<'a>,
}

impl<'a> Draft<'a> {
    /// The node whose premises conclude the fact that was asked about.
    pub const ROOT: Node = 0;

    pub fn new(rules: &'a RuleSet, guard: &'a Guard) -> Self {
        let (claims, open, stated, cited, citations) = Default::default();
        let (steps, premises, charge) = (vec![None], vec![Vec::new()], guard.no_charge());
        Self { rules, guard, steps, premises, claims, open, stated, cited, citations, bytes: 0, charge }
    }

    pub fn add_premise(&mut self, parent: Node, premise: Node) {
        self.premises[parent].push(premise);
    }

    /// Adds a step as a premise of `parent`.
    pub fn add_step(&mut self, parent: Node, during: Interval, reason: Reason) -> Result<Node> {
        if let Reason::Statement { statement, .. } = &reason {
            self.bytes += size_of_val(statement.valid.intervals());
        }
        self.add(parent, reason.fact().map_or(0, |fact| fact.values.len()), Some((during, reason)))
    }

    /// Makes the claim that a fact holds a premise of `parent`.
    pub fn claim(&mut self, parent: Node, fact: Fact, during: Interval, evidence: Evidence) -> Result<()> {
        let next = self.steps.len();
        let node = *self.claims.entry((fact.clone(), during, evidence)).or_insert(next);
        if node < next {
            self.add_premise(parent, node);
            return Ok(());
        }
        self.add(parent, fact.values.len(), None)?;
        if evidence == Evidence::Any && self.rules.defines(&plain_name(&fact.relation)) {
            self.open.entry(fact.relation).or_default().push(Claim { node, values: fact.values, during });
        } else {
            self.stated.entry(fact).or_default().push((node, during, evidence));
        }
        Ok(())
    }

    fn add(&mut self, parent: Node, values: usize, step: Option<(Interval, Reason)>) -> Result<Node> {
        self.bytes += NODE_BYTES + values * VALUE_BYTES;
        self.guard.check(1)?;
        self.charge.set(self.bytes)?;
        self.steps.push(step);
        self.premises.push(Vec::new());
        self.add_premise(parent, self.steps.len() - 1);
        Ok(self.steps.len() - 1)
    }

    pub fn has_open(&self, relation: &str) -> bool {
        self.open.contains_key(relation)
    }

    pub fn take_open(&mut self, relation: &str) -> Vec<Claim> {
        self.open.remove(relation).unwrap_or_default()
    }

    /// A rule's position among those cited.
    pub fn cite(&mut self, rule: &Place) -> usize {
        *self.citations.entry((Arc::as_ptr(&rule.source), rule.range.start)).or_insert_with(|| {
            self.cited.push(rule.clone());
            self.cited.len() - 1
        })
    }

    /// The positions of the roots, all steps with each before its premises, and the rules cited.
    pub fn finish(mut self) -> (Vec<usize>, Vec<Step>, Vec<Place>) {
        let premises: Vec<_> = (0..self.steps.len()).map(|node| self.steps_below(node)).collect();
        let (order, mut positions) = (before_premises(&premises), vec![0; premises.len()]);
        order.iter().enumerate().for_each(|(position, &node)| positions[node] = position);
        let cite = |node: Node| premises[node].iter().map(|&premise| positions[premise]).collect();
        let step =
            |node: Node| self.steps[node].take().map(|(during, reason)| Step { during, reason, premises: cite(node) });
        (cite(Self::ROOT), order.into_iter().filter_map(step).collect(), self.cited)
    }

    /// The premises of a node, each once, with each claim replaced by its steps.
    fn steps_below(&self, node: Node) -> Vec<Node> {
        let (mut steps, mut seen) = (Vec::new(), HashSet::default());
        let mut pending: Vec<_> = self.premises[node].iter().rev().copied().collect();
        while let Some(premise) = pending.pop() {
            match self.steps[premise] {
                Some(_) => steps.extend(seen.insert(premise).then_some(premise)),
                None => pending.extend(self.premises[premise].iter().rev()),
            }
        }
        steps
    }
}

/// The steps below the root in reverse postorder, where premises are visited from last to first. If no step is shared,
/// that is the order of the printed tree.
fn before_premises(premises: &[Vec<Node>]) -> Vec<Node> {
    let (mut is_seen, mut order) = (vec![false; premises.len()], Vec::new());
    let mut stack: Vec<_> = premises[Draft::ROOT].iter().map(|&root| (root, false)).collect();
    while let Some((step, is_leaving)) = stack.pop() {
        if is_leaving {
            order.push(step);
        } else if !std::mem::replace(&mut is_seen[step], true) {
            stack.push((step, true));
            stack.extend(premises[step].iter().map(|&premise| (premise, false)));
        }
    }
    order.reverse();
    order
}

/// The error for something that the query found to hold, and the search could not prove.
pub(crate) fn unproved(what: impl Display) -> Error {
    let message =
        format!("found no proof of {what}; one that needs instants outside the years -9999 to 9999 cannot be shown");
    Error::new(ErrorCode::Limit, message)
}
