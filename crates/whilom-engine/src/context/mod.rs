//! What all threads of one evaluation share.

mod estimates;
mod ranges;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, PoisonError, RwLock, RwLockReadGuard};

use whilom_core::{Charge, Code, Dictionary, Error, ErrorCode, Guard, Interval, Result, Time, Value};
use whilom_plan::{Constant, Plan, Reach, RelationId, Term};

use self::ranges::Range;
use crate::data::Env;
use crate::data::relation::Relation;
use crate::exec::SortedGroups;
use crate::failure::Failures;
use crate::order::Order;
use crate::profile::Profile;
use crate::source::{Description, Source};
use crate::trace::Tracer;
use crate::tuning::Tuning;
use crate::work::Work;

/// The deltas of a change can creep through time for ever, even where the rules themselves end at once on an open
/// interval. The caller then evaluates in full, so a plan for a change gives up after this many rounds.
const CHANGE_GROWTH: u32 = 2000;

/// How to run a plan.
pub struct Settings<'a> {
    /// The values of [`Plan::parameters`], in that order.
    pub parameters: &'a [Value],
    /// The value of `now`.
    pub now: Time,
    /// The instants asked for, of which there must be some. The answer is clipped to them.
    pub window: Interval,
    /// Whether bound arguments and the window narrow the work. The answer is the same either way.
    pub demand: bool,
    /// A recursion is `unbounded` once one tuple has grown in this many rounds.
    pub max_growth: u32,
    /// Whether to fill [`Outcome::profile`].
    pub profile: bool,
    /// The call's limits.
    pub guard: &'a Guard,
    /// The sizes at which to change strategy: [`Tuning::USUAL`], except in tests.
    pub tuning: &'static Tuning,
}

/// One evaluation of a plan: its settings, the relations that are finished, and what it has noted on the way.
pub(crate) struct Context<'a> {
    pub plan: &'a Plan,
    pub settings: &'a Settings<'a>,
    pub env: Env<'a>,
    /// The codes of [`Plan::constants`].
    pub constants: Vec<Code>,
    /// For each relation, what is known before it is read. `timed` is never false of one that has intervals.
    pub estimates: Vec<Description>,
    /// For each stored relation that is read within bounds, those.
    pub ranges: BTreeMap<RelationId, Range>,
    /// Each relation that has been read or derived in full.
    pub loaded: Vec<OnceLock<Arc<Relation<'a>>>>,
    /// The closure for whose sake the evaluation must go on with a condensed plan, once there is one.
    pub costly_closure: OnceLock<usize>,
    pub sorted: SortedGroups<'a>,
    pub failures: Failures,
    pub profile: Profile,
    pub tracer: Tracer<'a>,
    pub work: Work,
    /// In how many rounds one tuple may grow.
    pub max_growth: u32,
    /// The goal's order, if only the rows that it keeps are wanted.
    pub order: Option<Order<'a>>,
    dictionary: RwLock<(&'a mut Dictionary, Charge<'a>)>,
}

/// The dictionary, locked for reading.
pub(crate) struct Values<'c, 'a>(RwLockReadGuard<'c, (&'a mut Dictionary, Charge<'a>)>);

impl std::ops::Deref for Values<'_, '_> {
    type Target = Dictionary;

    fn deref(&self) -> &Dictionary {
        self.0.0
    }
}

impl<'a> Context<'a> {
    pub fn new(
        plan: &'a Plan,
        source: &mut dyn Source,
        dictionary: &'a mut Dictionary,
        settings: &'a Settings<'a>,
    ) -> Result<Self> {
        let code = |constant: &Constant| match constant {
            Constant::Value(value) => Ok(dictionary.intern(value)),
            Constant::Now => Ok(dictionary.intern(&Value::Time(settings.now))),
            Constant::Parameter(at) => {
                settings.parameters.get(*at).map(|value| dictionary.intern(value)).ok_or_else(|| {
                    Error::new(
                        ErrorCode::Input,
                        format!("${} has no value; pass it as a parameter", plan.parameters()[*at]),
                    )
                })
            }
        };
        let follows_change = plan.relations.iter().any(|relation| relation.is_change);
        let mut context = Self {
            plan,
            settings,
            env: Env { guard: settings.guard, tuning: settings.tuning },
            constants: plan.constants.iter().map(code).collect::<Result<_>>()?,
            estimates: vec![Description::default(); plan.relations.len()],
            ranges: BTreeMap::new(),
            loaded: plan.relations.iter().map(|_| OnceLock::new()).collect(),
            costly_closure: OnceLock::new(),
            sorted: SortedGroups::default(),
            failures: Failures::default(),
            profile: Profile::default(),
            tracer: Tracer::new(plan, settings.guard),
            work: Work::new(),
            max_growth: settings.max_growth.min(if follows_change { CHANGE_GROWTH } else { u32::MAX }),
            order: None,
            dictionary: RwLock::new((dictionary, settings.guard.no_charge())),
        };
        plan.strata.iter().try_for_each(|stratum| context.estimate(stratum, source))?;
        Ok(context)
    }

    /// Goes on with a plan from [`Plan::condensed`], and keeps what is loaded of the first `shared` relations.
    pub fn switch_to(self, plan: &'a Plan, shared: usize, source: &mut dyn Source) -> Result<Self> {
        let (dictionary, _) = self.dictionary.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut next = Self::new(plan, source, dictionary, self.settings)?;
        next.failures = self.failures;
        next.order = self.order;
        for (id, loaded) in self.loaded.into_iter().enumerate().take(shared) {
            if plan.relations[id].reach == self.plan.relations[id].reach {
                next.loaded[id] = loaded;
            }
        }
        next.env.tuning.note("plan condensed");
        Ok(next)
    }

    /// The instants at which something with this reach must be right. It may be wrong at any other.
    pub fn window(&self, reach: Reach) -> Interval {
        if self.settings.demand { reach.around(self.settings.window) } else { Interval::ALWAYS }
    }

    /// The order by which the goal's rules may drop rows as they yield them.
    pub fn order_to_cut_by(&self) -> Option<&Order<'a>> {
        // A tuple that one key keeps needs the instants of its other keys too, and those may come first.
        let needs_all = |order: &Order| order.has_several_keys && self.estimates[self.plan.goal].timed;
        self.order.as_ref().filter(|order| order.limit.is_some() && !needs_all(order))
    }

    /// Notes rows that went through a step, and fails if the call or the attempt must stop.
    pub fn spend(&self, rows: usize) -> Result<()> {
        self.env.guard.check(rows).and_then(|()| self.work.add(rows))
    }

    /// If a profile is wanted, the time since the call began.
    pub fn clock(&self) -> Option<std::time::Duration> {
        self.settings.profile.then(&self.env.guard.elapsed)
    }

    pub fn values(&self) -> Values<'_, 'a> {
        Values(self.dictionary.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// Lets `add` put values in the dictionary, and charges for them.
    pub fn intern<T>(&self, add: impl FnOnce(&mut Dictionary) -> Result<T>) -> Result<T> {
        let (dictionary, charge) = &mut *self.dictionary.write().unwrap_or_else(PoisonError::into_inner);
        let added = add(dictionary)?;
        charge.set(dictionary.bytes())?;
        Ok(added)
    }

    pub fn intern_all(&self, values: impl IntoIterator<Item = Value>) -> Result<Vec<Code>> {
        self.intern(|dictionary| Ok(values.into_iter().map(|value| dictionary.intern(&value)).collect()))
    }

    /// The value of a constant integer.
    pub fn integer(&self, term: Term) -> Option<f64> {
        let Term::Constant(at) = term else { return None };
        if let Value::Int(int) = self.values().value(self.constants[at]) { Some(int as f64) } else { None }
    }
}
