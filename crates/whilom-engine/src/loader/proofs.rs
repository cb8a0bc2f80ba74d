//! Checks tuples of a believed recursion by searching backward for their proofs, for only as long as one is in doubt.
//!
//! A tuple may have thousands of derivations, whose premises lead to the whole recursion. One proof is enough, which
//! rules cannot say. So rules list the [steps](whilom_plan::Steps) of a batch of tuples, and this chooses the next batch:
//! the premises of a few steps of each tuple that is still in doubt.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;
use whilom_core::{Charge, Code, Interval, Result, Rows, Validity};
use whilom_plan::RelationId;

use super::{Found, Loader};
use crate::data::sort::normalize_all;
use crate::demand::Request;
use crate::fixpoint::Run;

/// Where the steps that were followed settle nothing, this many times more are.
const BREADTH_GROWTH: usize = 4;
/// Listing a row of steps takes about as long as this many visits to a tuple.
const VISITS_PER_ROW: usize = 8;

/// The tuples and the steps that the searches in one recursion have met. It serves all its requests.
pub(super) struct Proofs<'a> {
    numbers: HashMap<(RelationId, Codes), u32>,
    tuples: Vec<Tuple>,
    steps: Vec<Step>,
    /// The instants that matter.
    window: Interval,
    /// The number of the latest walk.
    walks: u32,
    charge: Charge<'a>,
}

type Codes = SmallVec<[Code; 4]>;

#[derive(Default)]
struct Tuple {
    relation: RelationId,
    codes: Codes,
    /// Absent until they are listed.
    steps: Option<Range<usize>>,
    /// The steps that have it as a premise.
    uses: SmallVec<[u32; 4]>,
    proved: Validity,
    /// The instants at which some step may conclude it. Once it is known to hold at no others, those proved.
    possible: Validity,
    /// The last walk that came to it.
    walk: u32,
}

struct Step {
    conclusion: u32,
    premises: SmallVec<[u32; 4]>,
    span: Interval,
}

/// A pass from the tuples that were asked for to those that could still help to prove them.
#[derive(Default)]
struct Walk {
    met: Vec<u32>,
    /// Those of them whose steps are not yet listed.
    frontier: Vec<u32>,
    /// Whether it left out a step that it could have followed.
    is_partial: bool,
    visits: usize,
}

impl Tuple {
    fn is_settled(&self) -> bool {
        self.steps.is_some() && self.proved == self.possible
    }
}

impl<'a> Loader<'_, 'a> {
    /// Those of the request's keys, which are whole tuples of `relation`, that have a proof.
    #[inline(never)]
    pub(super) fn prove(&mut self, request: &Request, relation: RelationId) -> Result<Found> {
        let (context, Request { id, keys, .. }) = (self.context, request);
        let (own, tuning) = (&context.plan.relations[relation], context.env.tuning);
        tuning.note("proofs searched");
        // A search that fails part way is dropped.
        let new = || Box::new(Proofs::new(context.window(own.reach), context.env.guard.no_charge()));
        let mut proofs = self.proofs.remove(&own.stratum).unwrap_or_else(new);
        let asked = Vec::from_iter((0..keys.len).map(|row| proofs.number(relation, keys.tuple(row).collect())));
        let mut breadth = tuning.proof_breadth;
        loop {
            let mut walk = proofs.walk(&asked, breadth);
            context.spend(walk.visits / VISITS_PER_ROW)?;
            if walk.frontier.is_empty() && !walk.is_partial {
                proofs.settle(&walk.met);
                break;
            } else if walk.frontier.is_empty() {
                breadth = breadth.saturating_mul(BREADTH_GROWTH);
            }
            // A walk from the start drops what no longer matters. After a long one, that has to wait until it is repaid.
            let mut owed = walk.visits.div_ceil(VISITS_PER_ROW);
            while owed > 0 && !walk.frontier.is_empty() {
                let frontier = std::mem::take(&mut walk.frontier);
                owed = owed.saturating_sub(self.list_steps(&mut proofs, &frontier)?);
                if owed > 0 {
                    walk = proofs.walk_on(frontier, breadth);
                }
            }
        }
        let mut rows = Rows::new(own.arity, false);
        for tuple in asked.iter().map(|&number| &proofs.tuples[number as usize]) {
            for &span in tuple.proved.intervals() {
                // Only a gain can have taken all intervals from the recursion, and then what is missed is rederived.
                if span == proofs.window || context.estimates[*id].timed {
                    rows.push(tuple.codes.iter().copied(), if span == proofs.window { Interval::ALWAYS } else { span });
                }
            }
        }
        self.proofs.insert(own.stratum, proofs);
        Ok(Found { keys: None, rows: vec![Arc::new(rows)] })
    }

    /// Adds the steps of some tuples, and all that they prove. Returns the work that it took.
    fn list_steps(&mut self, proofs: &mut Proofs, numbers: &[u32]) -> Result<usize> {
        let (context, began, first) = (self.context, self.context.work.done(), proofs.steps.len());
        let mut keys = std::collections::BTreeMap::<RelationId, Rows>::new();
        for tuple in numbers.iter().map(|&number| &proofs.tuples[number as usize]) {
            let own = keys.entry(tuple.relation).or_insert_with(|| Rows::new(tuple.codes.len(), false));
            own.push(tuple.codes.iter().copied(), Interval::ALWAYS);
        }
        for (relation, keys) in keys {
            let steps = context.plan.steps(relation);
            let mut run = Run::new(&steps.task);
            run.ask(&normalize_all(&[keys], context.env)?);
            self.nested(|loader| run.advance(context, loader, usize::MAX))?;
            for (member, premises) in &steps.members {
                let shape = [relation].into_iter().chain(premises.iter().copied());
                let shape = Vec::from_iter(shape.map(|id| (id, context.plan.relations[id].arity)));
                run.member(*member).rows()?.iter().for_each(|rows| proofs.add_steps(&shape, rows));
            }
            context.spend(context.env.tuning.request_start_cost * steps.members.len())?;
        }
        proofs.charge.set(3 * size_of_val(&proofs.tuples[..]) + 2 * size_of_val(&proofs.steps[..]))?;
        proofs.link(numbers, first);
        proofs.propagate(first, &|| context.spend(1))?;
        context.work.check().map(|()| context.work.done() - began)
    }
}

impl<'a> Proofs<'a> {
    fn new(window: Interval, charge: Charge<'a>) -> Self {
        Self { numbers: HashMap::default(), tuples: Vec::new(), steps: Vec::new(), window, walks: 0, charge }
    }

    fn number(&mut self, relation: RelationId, codes: Codes) -> u32 {
        *self.numbers.entry((relation, codes)).or_insert_with_key(|(_, codes)| {
            self.tuples.push(Tuple { relation, codes: codes.clone(), ..Tuple::default() });
            self.tuples.len() as u32 - 1
        })
    }

    /// Adds a step for each row. `shape` has the relation and the arity of the conclusion, and then of each premise.
    fn add_steps(&mut self, shape: &[(RelationId, usize)], rows: &Rows) {
        for row in 0..rows.len {
            let (mut codes, span) = (rows.tuple(row), rows.span(row).intersect(self.window));
            let number =
                |&(relation, arity): &(RelationId, usize)| self.number(relation, codes.by_ref().take(arity).collect());
            let mut premises: SmallVec<_> = shape.iter().map(number).collect();
            self.steps.push(Step { conclusion: premises.remove(0), premises, span });
        }
    }

    /// Ties the steps from `first` on, which are all those of the `listed` tuples, to their conclusions and premises.
    fn link(&mut self, listed: &[u32], first: usize) {
        listed.iter().for_each(|&number| self.tuples[number as usize].steps = Some(0..0));
        self.steps[first..].sort_by_key(|step| step.conclusion);
        let mut at = first;
        for steps in self.steps[first..].chunk_by(|a, b| a.conclusion == b.conclusion) {
            let tuple = &mut self.tuples[steps[0].conclusion as usize];
            (tuple.steps, tuple.possible) = (Some(at..at + steps.len()), steps.iter().map(|step| step.span).collect());
            for step in steps {
                step.premises.iter().for_each(|&premise| self.tuples[premise as usize].uses.push(at as u32));
                at += 1;
            }
        }
    }

    /// Proves what the steps from `first` on conclude, and all that follows. `tick` hears of each step that is tried.
    fn propagate(&mut self, first: usize, tick: &dyn Fn() -> Result<()>) -> Result<()> {
        let mut pending = std::collections::VecDeque::from_iter(first as u32..self.steps.len() as u32);
        while let Some(step) = pending.pop_front().map(|at| &self.steps[at as usize]) {
            tick()?;
            let new = self.within(step, |premise| Some(&premise.proved));
            if !new.is_empty() {
                let tuple = &mut self.tuples[step.conclusion as usize];
                new.intervals().iter().for_each(|&span| _ = tuple.proved.insert(span));
                pending.extend(&tuple.uses);
            }
        }
        Ok(())
    }

    /// The instants of a step at which its conclusion has no proof, and that lie within the `limit` of each premise.
    fn within(&self, step: &Step, limit: impl Fn(&Tuple) -> Option<&Validity>) -> Validity {
        let unproved = Validity::from(step.span).subtract(&self.tuples[step.conclusion as usize].proved);
        let limits = step.premises.iter().filter_map(|&premise| limit(&self.tuples[premise as usize]));
        limits.fold(unproved, |left, limit| left.intersect(limit))
    }

    /// Walks from the tuples that were asked for, through at most `breadth` steps of each tuple that lead to new ones.
    fn walk(&mut self, asked: &[u32], breadth: usize) -> Walk {
        self.walks += 1;
        asked.iter().for_each(|&number| self.tuples[number as usize].walk = self.walks);
        self.walk_on(asked.to_vec(), breadth)
    }

    /// The same from some tuples that the latest walk has met.
    fn walk_on(&mut self, met: Vec<u32>, breadth: usize) -> Walk {
        let (mut walk, mut next) = (Walk { visits: met.len(), met, ..Walk::default() }, 0);
        while let Some(&number) = walk.met.get(next) {
            next += 1;
            let (tuple, mut followed) = (&self.tuples[number as usize], 0);
            walk.frontier.extend(tuple.steps.is_none().then_some(number));
            for step in &self.steps[tuple.steps.clone().filter(|_| !tuple.is_settled()).unwrap_or(0..0)] {
                walk.visits += 1;
                let is_new = |tuple: &Tuple| tuple.walk != self.walks && !tuple.is_settled();
                if !step.premises.iter().any(|&premise| is_new(&self.tuples[premise as usize]))
                    || self.within(step, |premise| premise.steps.as_ref().map(|_| &premise.possible)).is_empty()
                {
                    continue;
                } else if followed == breadth {
                    walk.is_partial = true;
                    break;
                }
                followed += 1;
                for &premise in &step.premises {
                    if is_new(&self.tuples[premise as usize]) {
                        self.tuples[premise as usize].walk = self.walks;
                        walk.met.push(premise);
                    }
                }
            }
        }
        walk
    }

    /// Notes that some tuples have no further proof, as all that could lead to one is known.
    fn settle(&mut self, numbers: &[u32]) {
        for &number in numbers {
            let tuple = &mut self.tuples[number as usize];
            tuple.possible = tuple.proved.clone();
        }
    }
}
