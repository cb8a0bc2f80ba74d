//! Runs one rule, stage by stage: once over finished relations, or each round from one atom's delta.

use std::sync::Arc;

use smallvec::SmallVec;
use whilom_core::{Charge, Guard, Interval, Result, Rows, Shift};
use whilom_plan::{Atom, Condition, Role, Rule, Target, Timing};

use crate::data::index::Index;
use crate::data::relation::{Relation, sorted};
use crate::data::seen::{Admission, Seen};
use crate::data::sort::normalize;
use crate::data::tuples::{Chunk, Tuples};
use crate::join::{self, Entry, Lookup, Shared, distinct_keys};
use crate::order::{Probe, Progress, Stage, first_scan, plan_stage};
use crate::profile::Origin;
use crate::scope::{Read, Scope};

/// What a rule concluded.
pub(crate) enum Derived<'a> {
    /// Just what one relation holds.
    Same(Arc<Relation<'a>>),
    /// Rows, and whether they may repeat or touch.
    Rows(Tuples, bool),
}

impl<'a> Derived<'a> {
    fn chunks(self) -> Result<Vec<Arc<Rows>>> {
        match self {
            Self::Same(relation) => relation.rows(),
            Self::Rows(tuples, _) => Ok(tuples.unpacked()),
        }
    }

    pub fn union(mut all: Vec<Self>, arity: usize, guard: &'a Guard) -> Result<Arc<Relation<'a>>> {
        all.retain(|derived| !matches!(derived, Self::Rows(tuples, _) if tuples.len() == 0));
        match &mut all[..] {
            [] => return Relation::new(arity, Tuples::default(), guard),
            [Self::Same(relation)] => return Ok(relation.clone()),
            [Self::Rows(tuples, false)] => return Relation::new(arity, std::mem::take(tuples), guard),
            _ => {}
        }
        let size =
            |derived: &Self| if let Self::Rows(own, _) = derived { own.bytes() + own.bytes_to_unpack() } else { 0 };
        let _held = guard.charge(all.iter().map(size).sum())?;
        Relation::new(arity, vec![sorted(&Self::all_chunks(all)?, &Vec::from_iter(0..arity), true, guard)?], guard)
    }

    pub fn all_chunks(all: Vec<Self>) -> Result<Vec<Arc<Rows>>> {
        Ok(all.into_iter().map(Self::chunks).collect::<Result<Vec<_>>>()?.concat())
    }
}

/// A rule and where it starts, with the stages planned so far.
pub(crate) struct Variant<'t, 'a> {
    rule: &'t Rule,
    origin: Origin,
    /// Each stage, and what it has yielded in all rounds where it drops repeats that way. A binding that has gone
    /// on once need not again: what later atoms gain is met by the variants that start from them.
    stages: Vec<(Stage, Option<Seen<'a>>)>,
    /// A summary of the sizes that the stages were planned for.
    planned_for: u32,
    /// For the stages, which a long recursive rule has by the thousand.
    charge: Option<Charge<'a>>,
}

impl<'t, 'a> Variant<'t, 'a> {
    fn new(rule: &'t Rule, origin: Origin) -> Self {
        Self { rule, origin, stages: Vec::new(), planned_for: 0, charge: None }
    }

    pub fn for_delta(rule: &'t Rule, literal: usize) -> Self {
        Self::new(rule, Origin::Delta(literal))
    }

    /// Runs a rule that reads nothing that is still growing.
    pub fn once(rule: &'t Rule, scope: &mut Scope<'_, 'a, '_>) -> Result<Derived<'a>> {
        let mut variant = Self::new(rule, Origin::Unit);
        let mut progress = Progress::start(rule);
        let scanned =
            first_scan(rule, &mut progress, scope)?.and_then(|at| Some((at, rule.body[at].condition.atom()?)));
        let Some((literal, atom)) = scanned else { return variant.run_once(scope, &[&Rows::unit()], progress) };
        let relation = scope.load(atom.target)?;
        let is_copy =
            rule.body.len() == 1 && atom.terms == rule.head && atom.terms.iter().all(|term| term.var().is_some());
        if is_copy
            && !scope.context.settings.profile
            && (!relation.timed || (rule.shift, rule.role) == (None, Role::Conclude))
        {
            return Ok(Derived::Same(relation));
        }
        variant.origin = Origin::Scan(literal);
        progress.scan(rule, literal, relation.timed);
        // A rule that only filters can leave the dropping of repeats until it has done so.
        let only_filters = rule.atoms().count() == 1 && !matches!(rule.shift, Some(Shift::Within(..)));
        let chunks;
        (chunks, progress.repeats) = if only_filters { relation.any_rows()? } else { (relation.rows()?, false) };
        variant.run_once(scope, &Vec::from_iter(chunks.iter().map(|chunk| &**chunk)), progress)
    }

    fn run_once(&mut self, scope: &mut Scope<'_, 'a, '_>, input: &[&Rows], start: Progress) -> Result<Derived<'a>> {
        let ((chunks, repeats), mut tuples) = (self.run(scope, input, || start, None)?, Tuples::default());
        chunks.into_iter().for_each(|chunk| tuples.push(chunk));
        Ok(Derived::Rows(tuples, repeats))
    }

    /// Runs one round, and returns the conclusions that are new to `head`.
    pub fn round(&mut self, scope: &mut Scope<'_, 'a, '_>, delta: &[&Rows], head: &mut Seen<'a>) -> Result<Vec<Chunk>> {
        let (rule, Origin::Delta(literal)) = (self.rule, self.origin) else { return Ok(Vec::new()) };
        let others =
            rule.body.iter().enumerate().filter(|&(at, _)| at != literal).filter_map(|(_, l)| l.condition.atom());
        let size = |atom: &Atom| match scope.growing(atom.target) {
            Some(growing) => (growing.len + 1).ilog2() / 2,
            None => u32::from(scope.unloaded(atom.target).is_none()),
        };
        let sizes = others.map(size).sum();
        if std::mem::replace(&mut self.planned_for, sizes) != sizes {
            self.stages.clear();
        }
        let drops_time = self.drops_time();
        let start = || {
            let mut progress = Progress::start(rule);
            progress.scan(rule, literal, delta[0].spans.is_some() && !drops_time);
            progress.repeats = drops_time;
            progress
        };
        self.run(scope, delta, start, Some(head)).map(|(fresh, _)| fresh)
    }

    /// Whether a delta's rows are bindings that add to the earlier ones. Those of an atom with `at` or with an
    /// episode, and those that an `always` reads, stand for all that their tuple now holds.
    fn delta_is_additive(&self) -> bool {
        let is_plain = |at: usize| matches!(self.rule.body[at].condition, Condition::Join(_, Timing::Same));
        matches!(self.origin, Origin::Delta(at) if is_plain(at)) && !matches!(self.rule.shift, Some(Shift::Within(..)))
    }

    /// A delta of an atom with `at` only says which tuples to look at again.
    fn drops_time(&self) -> bool {
        matches!(self.origin, Origin::Delta(at) if matches!(self.rule.body[at].condition, Condition::Join(_, Timing::At(_))))
    }

    /// Also returns whether the rows may repeat or touch.
    fn run(
        &mut self,
        scope: &mut Scope<'_, 'a, '_>,
        input: &[&Rows],
        start: impl FnOnce() -> Progress,
        mut head: Option<&mut Seen<'a>>,
    ) -> Result<(Vec<Chunk>, bool)> {
        let guard = scope.context.guard;
        let (mut start, mut gathered, mut held) = (Some(start), Vec::new(), guard.no_charge());
        for at in 0.. {
            let borrowed: SmallVec<[&Rows; 4]> = gathered.iter().collect();
            let input = if at == 0 { input } else { &borrowed[..] };
            if input.iter().all(|rows| rows.len == 0) {
                break;
            }
            if at == self.stages.len() {
                let progress = self
                    .stages
                    .last()
                    .map_or_else(|| start.take().map(|start| start()), |(stage, _)| stage.next.clone());
                let Some(progress) = progress else { break };
                let stage = plan_stage(self.rule, progress, input, head.as_ref().map(|head| head.rules), scope)?;
                let may_filter = head.is_none() || self.delta_is_additive();
                let seen =
                    own_filter(&stage, head.is_some()).filter(|_| may_filter).map(|rules| Seen::new(rules, guard));
                self.stages.push((stage, seen));
                if at > 0 {
                    self.charge = Some(guard.charge(self.stages.len() * (2048 + 48 * self.rule.variables))?);
                }
            }
            let is_last = self.stages[at].0.next.is_none();
            if let (Some(own), Some(head)) = (&mut self.stages[at].1, &head) {
                own.rules.round = head.rules.round;
            }
            let chunks = self.run_stage(scope, at, input, head.as_deref_mut().filter(|_| is_last))?;
            drop(borrowed);
            let (stage, seen) = &mut self.stages[at];
            let repeats = stage.repeats && seen.is_none();
            seen.take_if(|_| head.is_none());
            if is_last {
                return Ok((chunks, repeats));
            }
            let rows = Vec::from_iter(chunks.into_iter().map(Chunk::into_rows));
            gathered = if repeats && !rows.is_empty() {
                vec![normalize(&rows, &Vec::from_iter(0..stage.output.len()), true, guard)?]
            } else {
                rows
            };
            held.set(gathered.iter().map(Rows::bytes).sum())?;
        }
        Ok(Default::default())
    }

    fn run_stage(
        &mut self,
        scope: &mut Scope<'_, 'a, '_>,
        at: usize,
        input: &[&Rows],
        head: Option<&mut Seen<'a>>,
    ) -> Result<Vec<Chunk>> {
        let (context, rule, window) = (scope.context, self.rule, scope.context.window(self.rule.reach));
        let entry = match at {
            0 if self.drops_time() => Entry::Dropped,
            0 if window != Interval::ALWAYS => Entry::Clipped,
            _ => Entry::AsTheyAre,
        };
        let (stage, own) = &mut self.stages[at];
        let began = context.settings.profile.then(|| (context.guard.elapsed)());
        let fetched = fetch(scope, stage, input)?;
        let fetching = began.map(|began| (context.guard.elapsed)().saturating_sub(began));
        stage.steps.iter().flat_map(|step| step.action.probes()).try_for_each(|probe| scope.refresh(&probe.read))?;
        let lookup = |probe| lookup(probe, fetched.as_ref(), scope);
        let lookups: Vec<_> =
            stage.steps.iter().map(|step| step.action.probes().iter().map(lookup).collect()).collect();
        // The rounds of one part of a recursion stay in cache as they are.
        let packs = stage.next.is_none() && scope.loader.is_some();
        let fan_out = stage.fan_out * fetched.as_ref().map_or(1.0, |index| index.fan_out().max(1.0));
        let shared = Shared { context, rule, stage, lookups: &lookups, window, entry, fan_out, packs };
        let yields = join::run_stage(shared, input, head.or(own.as_mut()), scope.loader.is_some())?;
        if let Some(fetching) = fetching {
            context.profile.record(rule, self.origin, scope.key_columns, (at, stage), &yields, fetching);
        }
        let mut all = yields.into_iter().map(|yielded| yielded.chunks);
        let mut chunks = all.next().unwrap_or_default();
        chunks.extend(all.flatten());
        Ok(chunks)
    }
}

/// How a stage should drop its repeats as they come, where that beats sorting them afterwards.
fn own_filter(stage: &Stage, is_recursive: bool) -> Option<Admission> {
    let pays = if is_recursive { stage.next.is_some() } else { stage.set_column.is_some() && !stage.timed };
    // Rows come with their last column changing fastest, so a set of it stays in cache while they pass.
    let from_input = (0..stage.output.len()).filter_map(|at| Some((stage.origins[at].filter(|from| from.0 == 0)?, at)));
    let fastest = from_input.max().map(|(_, at)| at).filter(|_| stage.timed);
    let set_column = stage.set_column.or(fastest).or(stage.output.len().checked_sub(1));
    (stage.repeats && pays)
        .then(|| Admission { timed: stage.timed, ..Admission::timeless(stage.output.len(), set_column) })
}

/// Asks the relation that a stage starts with, if it is not loaded, for the keys in `input`.
fn fetch(scope: &mut Scope, stage: &Stage, input: &[&Rows]) -> Result<Option<Arc<Index>>> {
    let mut probes = stage.steps.iter().flat_map(|step| step.action.probes());
    let Some(Probe { read: Read::Fetched(id, shape), keys }) = probes.next() else { return Ok(None) };
    if let Some(relation) = scope.finished(Target::Relation(*id)) {
        return relation.index(shape).map(Some);
    }
    scope.fetch(*id, shape, distinct_keys(input, keys, scope.context.guard)?).map(Some)
}

fn lookup<'p>(probe: &'p Probe, fetched: Option<&'p Arc<Index>>, scope: &'p Scope) -> Lookup<'p> {
    match &probe.read {
        Read::Fixed(index) => Some(Lookup::Fixed(index)),
        Read::Fetched(..) => fetched.map(|index| Lookup::Fixed(index)),
        Read::Growing(member, at) => {
            scope.growing(Target::Member(*member)).map(|growing| Lookup::Growing(&growing.indexes[*at]))
        }
    }
    .unwrap_or_else(|| unreachable!("a stage fetches only for its first probe, and ends before its members do"))
}
