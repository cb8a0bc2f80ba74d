//! Runs one rule, stage by stage: once over finished relations, or each round from one atom's delta.

use std::sync::Arc;

use smallvec::SmallVec;
use whilom_core::{Charge, Interval, Result, Rows, Shift};
use whilom_plan::{Atom, Condition, Group, RelationId, RelationRef, Role, Rule, Term, Timing};

use super::recursion::recursive_joins;
use super::repeats::Repeats;
use super::scope::{Access, Scope};
use crate::data::Env;
use crate::data::index::Index;
use crate::data::lookup::Lookup;
use crate::data::relation::Relation;
use crate::data::sort::{normalize_all, sorted};
use crate::data::tuple_set::{SetOptions, TupleSet};
use crate::data::tuples::{Chunk, Tuples};
use crate::demand::Request;
use crate::exec::{self, InputTime, Job, distinct_keys};
use crate::planner::{Catalog, Planned, Progress, StageInput, first_scan, partner_to_scan, plan_stage};
use crate::profile::Origin;
use crate::stage::{Action, Probe, Stage, When};

/// What a rule concluded.
pub(super) enum Derived<'a> {
    /// Just what one relation holds.
    Same(Arc<Relation<'a>>),
    /// Rows, and whether they may repeat or touch.
    Rows(Tuples, bool),
}

impl<'a> Derived<'a> {
    /// The relation of all that some rules concluded.
    #[inline(never)]
    pub fn union(mut all: Vec<Self>, arity: usize, env: Env<'a>) -> Result<Arc<Relation<'a>>> {
        all.retain(|derived| !matches!(derived, Self::Rows(tuples, _) if tuples.len() == 0));
        match &mut all[..] {
            [] => return Relation::new(arity, Tuples::default(), env),
            [Self::Same(relation)] => return Ok(relation.clone()),
            [Self::Rows(tuples, false)] => return Relation::new(arity, std::mem::take(tuples), env),
            _ => {}
        }
        let size =
            |derived: &Self| if let Self::Rows(own, _) = derived { own.bytes() + own.bytes_to_unpack() } else { 0 };
        let _held = env.guard.charge(all.iter().map(size).sum())?;
        Relation::new(arity, vec![sorted(&Self::all_chunks(all)?, &Vec::from_iter(0..arity), true, env)?], env)
    }

    pub fn all_chunks(all: Vec<Self>) -> Result<Vec<Arc<Rows>>> {
        let chunks = |derived| match derived {
            Self::Same(relation) => relation.rows(),
            Self::Rows(tuples, _) => Ok(tuples.unpacked()),
        };
        Ok(all.into_iter().map(chunks).collect::<Result<Vec<_>>>()?.concat())
    }
}

/// A rule together with where its first rows come from, and the stages planned for that so far.
///
/// Semi-naive evaluation has one variant of a rule for each of its recursive atoms.
/// `path(X, Z) :- path(X, Y), path(Y, Z)` has two: one starts from the delta of the first atom, and one from that of
/// the second. A variant keeps its stages from round to round, and plans them again when the relations that it joins
/// have grown fourfold.
pub(super) struct Variant<'t, 'a> {
    rule: &'t Rule,
    origin: Origin,
    /// Whether it concludes the goal, which no rule reads.
    is_goal: bool,
    stages: Vec<BoundStage<'a>>,
    /// A summary of the sizes that the stages were planned for.
    planned_for: u32,
    /// For the stages, of which a long recursive rule has thousands.
    charge: Option<Charge<'a>>,
}

/// A stage, and all that it needs to run here.
struct BoundStage<'a> {
    stage: Stage,
    /// For each of its probes, in order.
    accesses: SmallVec<[Access; 2]>,
    /// Where the next stage starts, if there is one.
    next: Option<Progress>,
    repeats: Option<Repeats<'a>>,
}

impl<'t, 'a> Variant<'t, 'a> {
    pub fn new(rule: &'t Rule, origin: Origin) -> Self {
        Self { rule, origin, is_goal: false, stages: Vec::new(), planned_for: 0, charge: None }
    }

    /// Has it plan its stages again, as the way in which its head is stored has changed.
    pub fn forget_stages(&mut self) {
        self.stages.clear();
    }

    /// Runs a rule that reads nothing that is still growing.
    pub fn once(rule: &'t Rule, is_goal: bool, scope: &mut Scope<'_, 'a>) -> Result<Derived<'a>> {
        let mut progress = Progress::start(rule);
        let Some(scanned) = first_scan(rule, &mut progress, scope) else {
            return Self::run_from((rule, is_goal), Origin::Unit, &[Arc::new(Rows::unit())], &progress, scope);
        };
        let (literal, atom) = larger_side(rule, scanned, scope)?;
        let relation = scope.load(atom.relation)?;
        let is_copy =
            rule.body.len() == 1 && atom.terms == rule.head && atom.terms.iter().all(|term| term.var().is_some());
        if is_copy
            && !scope.context.settings.profile
            && (!relation.timed || (rule.shift, rule.role) == (None, Role::Conclude))
        {
            return Ok(Derived::Same(relation));
        }
        progress.scan(rule, literal, relation.timed);
        // A rule that only filters can drop repeats afterwards, when there are fewer rows.
        let only_filters = rule.atoms().count() == 1 && !matches!(rule.shift, Some(Shift::Within(..)));
        let chunks;
        (chunks, progress.repeats) = if only_filters { relation.any_rows()? } else { (relation.rows()?, false) };
        Self::run_from((rule, is_goal), Origin::Scan(literal), &chunks, &progress, scope)
    }

    /// Kept out of line because a chain of rules nests one call of [`Self::once`] for each, so its frame must be small.
    #[inline(never)]
    fn run_from(
        (rule, is_goal): (&'t Rule, bool),
        origin: Origin,
        input: &[Arc<Rows>],
        progress: &Progress,
        scope: &mut Scope<'_, 'a>,
    ) -> Result<Derived<'a>> {
        let input: SmallVec<[&Rows; 4]> = input.iter().map(|chunk| &**chunk).collect();
        let (chunks, repeats) =
            Self { is_goal, ..Self::new(rule, origin) }.run(scope, &input, &|| progress.clone(), None)?;
        Ok(Derived::Rows(chunks.into(), repeats))
    }

    /// Runs one round, and returns the conclusions that are new to `head`, or without one all of them.
    pub fn round(
        &mut self,
        scope: &mut Scope<'_, 'a>,
        delta: &[&Rows],
        head: Option<&mut TupleSet<'a>>,
    ) -> Result<Vec<Chunk>> {
        let (rule, Origin::Delta(literal)) = (self.rule, self.origin) else { return Ok(Vec::new()) };
        let others =
            rule.body.iter().enumerate().filter(|&(at, _)| at != literal).filter_map(|(_, l)| l.condition.atom());
        let size = |atom: &Atom| match scope.is_growing(atom.relation) {
            true => (scope.rows(atom.relation) + 1).ilog2() / 2,
            false => u32::from(scope.unloaded(atom.relation).is_none()),
        };
        let sizes = others.map(size).sum();
        if std::mem::replace(&mut self.planned_for, sizes) != sizes && !self.stages.is_empty() {
            scope.tuning().note("rule planned again");
            self.stages.clear();
        }
        let drops_time = self.drops_time();
        let start = || {
            let mut progress = Progress::start(rule);
            progress.scan(rule, literal, delta[0].spans.is_some() && !drops_time);
            progress.repeats = drops_time;
            progress
        };
        self.run(scope, delta, &start, head).map(|(delta, _)| delta)
    }

    /// In the first round each delta is all of its relation, so all variants of a rule are the same join. Only the one
    /// whose atom has the fewest constants need run, which spares an index on the atom that is likely to be largest.
    pub fn is_redundant_at_first(&self, group: &Group) -> bool {
        let constants = |&(literal, ..): &(usize, usize, Timing)| {
            let terms = self.rule.body[literal].condition.atom().into_iter().flat_map(|atom| &atom.terms);
            terms.filter(|term| matches!(term, Term::Constant(_))).count()
        };
        let chosen = recursive_joins(self.rule, group).min_by_key(constants);
        self.rule.shift.is_none()
            && recursive_joins(self.rule, group).all(|(.., timing)| timing == Timing::Same)
            && chosen.is_some_and(|(literal, ..)| !matches!(self.origin, Origin::Delta(own) if own == literal))
    }

    /// Whether the delta's rows only add bindings to the earlier ones. That is not so for an atom with `at` or an
    /// episode, nor under `always`: there, a binding that comes again may have a new answer.
    fn delta_is_additive(&self) -> bool {
        self.delta_timing() == Some(Timing::Same) && !matches!(self.rule.shift, Some(Shift::Within(..)))
    }

    /// A delta of an atom with `at` only says which tuples to look at again.
    fn drops_time(&self) -> bool {
        matches!(self.delta_timing(), Some(Timing::At(_)))
    }

    fn delta_timing(&self) -> Option<Timing> {
        let Origin::Delta(at) = self.origin else { return None };
        if let Condition::Join(_, timing) = self.rule.body[at].condition { Some(timing) } else { None }
    }

    /// Runs the stages in turn, and plans those that are missing. Also returns whether the rows may repeat or touch.
    fn run(
        &mut self,
        scope: &mut Scope<'_, 'a>,
        input: &[&Rows],
        start: &dyn Fn() -> Progress,
        mut head: Option<&mut TupleSet<'a>>,
    ) -> Result<(Vec<Chunk>, bool)> {
        let env = scope.context.env;
        let (mut gathered, mut held) = (Vec::<Arc<Rows>>::new(), env.guard.no_charge());
        for at in 0.. {
            let borrowed: SmallVec<[&Rows; 4]> = gathered.iter().map(|rows| &**rows).collect();
            let input = if at == 0 { input } else { &borrowed[..] };
            if input.iter().all(|rows| rows.len == 0) {
                break;
            }
            if at == self.stages.len() {
                let progress = self.stages.last_mut().and_then(|last| last.next.take()).unwrap_or_else(start);
                self.add_stage(scope, &progress, input, head.as_ref().map(|head| head.options))?;
            }
            let BoundStage { stage, repeats: own, .. } = &mut self.stages[at];
            let (is_last, repeats) = (stage.is_last, stage.repeats && own.is_none());
            if let (Some(own), Some(head)) = (own, &head) {
                own.set.options.round = head.options.round;
            }
            let chunks = self.run_stage(scope, at, input, head.as_deref_mut().filter(|_| is_last))?;
            drop(borrowed);
            self.stages[at].repeats.take_if(|_| head.is_none());
            if is_last {
                return Ok((chunks, repeats));
            }
            gathered = chunks.into_iter().map(|chunk| chunk.rows()).collect();
            self.stages[at].repeats.iter_mut().try_for_each(|own| own.review(&gathered, env))?;
            if repeats && !gathered.is_empty() {
                gathered = vec![Arc::new(normalize_all(&gathered, env)?)];
            }
            held.set(gathered.iter().map(|rows| rows.bytes()).sum())?;
        }
        Ok(Default::default())
    }

    /// Plans the next stage, doing whatever the planner needs done first, and finds its indexes.
    #[inline(never)]
    fn add_stage(
        &mut self,
        scope: &mut Scope<'_, 'a>,
        progress: &Progress,
        input: &[&Rows],
        head: Option<SetOptions>,
    ) -> Result<()> {
        let (env, rows) = (scope.context.env, input.iter().map(|rows| rows.len).sum());
        let mut wanted = StageInput { rule: self.rule, progress, rows, head, first: None };
        let (stage, next) = loop {
            match plan_stage(wanted, scope)? {
                Planned::Stage(stage, next) => break (stage, next),
                Planned::Load(id) => {
                    env.tuning.note("loaded to intersect");
                    scope.load(RelationRef::Plan(id))?;
                }
                Planned::Choose(rivals) => {
                    let requests = rivals
                        .iter()
                        .filter_map(|(_, probe)| Some(request(probe.relation.id()?, probe, input, false, env)));
                    wanted.first =
                        Some(rivals[scope.demand().cheapest(&requests.collect::<Result<Vec<_>>>()?, rows)?].0);
                }
            }
        };
        let accesses = stage.probes().map(|probe| scope.access(probe)).collect::<Result<_>>()?;
        let repeats = Repeats::new(&stage, head.is_some(), env).filter(|_| head.is_none() || self.delta_is_additive());
        self.stages.push(BoundStage { stage, accesses, next, repeats });
        if self.stages.len() > 1 {
            self.charge = Some(env.guard.charge(self.stages.len() * (2048 + 48 * self.rule.variables))?);
        }
        Ok(())
    }

    fn run_stage(
        &mut self,
        scope: &mut Scope<'_, 'a>,
        at: usize,
        input: &[&Rows],
        head: Option<&mut TupleSet<'a>>,
    ) -> Result<Vec<Chunk>> {
        let (context, window) = (scope.context, scope.context.window(self.rule.reach));
        let input_time = match at {
            0 if self.drops_time() => InputTime::Dropped,
            0 if window != Interval::ALWAYS => InputTime::Clipped,
            _ => InputTime::Kept,
        };
        let (BoundStage { stage, accesses, .. }, began) = (&self.stages[at], context.clock());
        let fetched = match stage.probes().zip(accesses.iter()).next() {
            Some((probe, &Access::Requested(id))) => {
                let reads_own_time = matches!(stage.steps[0].action, Action::Join(_, When::Same) | Action::Subtract(_));
                Some(fetch(scope, id, probe, input, reads_own_time && input_time != InputTime::Dropped)?)
            }
            _ => None,
        };
        let fetching = began.zip(context.clock()).map(|(began, ended)| ended.saturating_sub(began));
        self.execute(scope, (at, input, input_time), head, fetched, fetching)
    }

    /// Runs a stage once the index that it requested is `fetched`.
    #[inline(never)]
    fn execute(
        &mut self,
        scope: &mut Scope<'_, 'a>,
        (at, input, input_time): (usize, &[&Rows], InputTime),
        head: Option<&mut TupleSet<'a>>,
        fetched: Option<Arc<Index>>,
        fetching: Option<std::time::Duration>,
    ) -> Result<Vec<Chunk>> {
        let (context, rule, window) = (scope.context, self.rule, scope.context.window(self.rule.reach));
        let BoundStage { stage, accesses, repeats, .. } = &mut self.stages[at];
        accesses.iter().try_for_each(|access| scope.catch_up(access))?;
        let mut all =
            accesses.iter().filter_map(|access| scope.lookup(access).or(fetched.as_deref().map(Lookup::Fixed)));
        let lookups =
            Vec::from_iter(stage.steps.iter().map(|step| all.by_ref().take(step.action.probes().len()).collect()));
        let fan_out = stage.fan_out * fetched.as_ref().map_or(1.0, |index| index.fan_out().max(1.0));
        let is_in_partition = scope.demand.is_none();
        let order = context.order_to_cut_by().filter(|_| self.is_goal && stage.is_last);
        let job = Job { context, rule, stage, lookups: &lookups, window, input_time, fan_out, is_in_partition, order };
        let yielded = repeats.as_mut().filter(|own| !own.lets_through).map(|own| &mut own.set);
        let (chunks, tally) = exec::run_stage(job, input, head.or(yielded))?;
        if let Some(fetching) = fetching {
            context.profile.record(rule, self.origin, scope.key_columns, (at, stage), (&chunks, &tally), fetching);
        }
        Ok(chunks)
    }
}

/// The join to scan: the one that the planner chose, or its partner if that turns out to be read whole and larger.
#[inline(never)]
fn larger_side<'r>(rule: &'r Rule, (literal, atom): (usize, &'r Atom), scope: &mut Scope) -> Result<(usize, &'r Atom)> {
    let Some((partner, keys)) = partner_to_scan(rule, literal, atom, scope) else { return Ok((literal, atom)) };
    let own = scope.load(atom.relation)?;
    if scope.unloaded(partner.relation).is_some() {
        let column = atom.terms.iter().position(|&term| term == partner.terms[keys[0]]).unwrap_or(0);
        scope.load_for(partner.relation, own.distinct(column) as usize)?;
    }
    if !scope.finished(partner.relation).is_some_and(|other| other.len > own.len && other.take_scan(&keys)) {
        return Ok((literal, atom));
    }
    scope.tuning().note("larger side scanned");
    Ok((1 - literal, partner))
}

/// The index for a requested probe, with at least the keys in `input`. If it `reads_own_time`, each row needs its key
/// only during its own interval.
fn fetch(
    scope: &mut Scope,
    id: RelationId,
    probe: &Probe,
    input: &[&Rows],
    reads_own_time: bool,
) -> Result<Arc<Index>> {
    if let Some(relation) = scope.finished(probe.relation) {
        return relation.index(&probe.index);
    }
    if probe.search.is_some()
        && let Some(index) = scope.demand().seek(probe, input)?
    {
        return Ok(index);
    }
    // Sorting very many keys takes long, and a small part of them may already show that all rows are wanted.
    let (env, rows) = (scope.context.env, input.iter().map(|rows| rows.len).sum::<usize>());
    if rows >= env.tuning.sample_keys_from {
        let some = Vec::from_iter(input.iter().map(|rows| rows.slice(0..rows.len / 16)));
        if scope.prefers_load(id, distinct_keys(&Vec::from_iter(&some), &probe.keys, false, env)?.len) {
            return scope.load(probe.relation)?.index(&probe.index);
        }
    }
    let request = request(id, probe, input, reads_own_time && scope.context.is_asked_in_time(id), env)?;
    scope.demand().fetch(request)
}

#[inline(never)]
fn request<'p>(id: RelationId, probe: &'p Probe, input: &[&Rows], keeps_time: bool, env: Env) -> Result<Request<'p>> {
    Ok(Request { id, index: &probe.index, keys: distinct_keys(input, &probe.keys, keeps_time, env)? })
}
