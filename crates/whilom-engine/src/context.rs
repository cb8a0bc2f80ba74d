//! What all threads of one evaluation share.

use std::sync::{Arc, OnceLock, PoisonError, RwLock, RwLockReadGuard};

use whilom_core::{Charge, Code, Dictionary, Error, ErrorCode, Guard, Interval, Place, Result, Value};
use whilom_plan::{Atom, Condition, Constant, Definition, Plan, Reach, RelationId, Rule, Target, Term};

use crate::data::relation::Relation;
use crate::failure::Failures;
use crate::profile::Profile;
use crate::trace::Tracer;
use crate::work::Work;
use crate::{Description, Settings, Source};

/// How much larger than its inputs a recursive relation is taken to be.
const RECURSION_GROWTH: usize = 8;
/// What a change may have touched can creep through time for ever where the rules end at once, on an open interval.
/// Its caller then evaluates in full, so such a plan gives up after this many rounds.
const CHANGE_GROWTH: u32 = 2000;

pub(crate) struct Context<'a> {
    pub plan: &'a Plan,
    pub settings: &'a Settings<'a>,
    pub guard: &'a Guard,
    /// The codes of [`Plan::constants`].
    pub constants: Vec<Code>,
    /// For each relation, what is known before it is read. `timed` is never false of one that has intervals.
    pub estimates: Vec<Description>,
    /// Each relation that has been read or derived in full.
    pub loaded: Vec<OnceLock<Arc<Relation<'a>>>>,
    pub failures: &'a Failures,
    pub profile: Profile,
    pub tracer: Tracer<'a>,
    pub work: Work,
    /// In how many rounds one tuple may grow.
    pub max_growth: u32,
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
        failures: &'a Failures,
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
            guard: settings.guard,
            constants: plan.constants.iter().map(code).collect::<Result<_>>()?,
            estimates: vec![Description::default(); plan.relations.len()],
            loaded: plan.relations.iter().map(|_| OnceLock::new()).collect(),
            failures,
            profile: Profile::default(),
            tracer: Tracer::new(plan, settings.guard),
            work: Work::new(),
            max_growth: settings.max_growth.min(if follows_change { CHANGE_GROWTH } else { u32::MAX }),
            dictionary: RwLock::new((dictionary, settings.guard.no_charge())),
        };
        plan.strata.iter().try_for_each(|stratum| context.estimate(stratum, source))?;
        Ok(context)
    }

    /// The instants at which something with this reach must be right. It may be wrong at any other.
    pub fn window(&self, reach: Reach) -> Interval {
        if self.settings.demand { reach.around(self.settings.window) } else { Interval::ALWAYS }
    }

    /// Notes rows that went through a step, and fails if the call or the attempt must stop.
    pub fn spend(&self, rows: usize) -> Result<()> {
        self.guard.check(rows).and_then(|()| self.work.add(rows))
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

    /// Whether a relation depends on itself.
    pub fn is_recursive(&self, id: RelationId) -> bool {
        let relation = &self.plan.relations[id];
        relation.inputs().any(|input| self.plan.relations[input].stratum == relation.stratum)
    }

    /// About how many values a column can have, from the loaded relations that it takes them from; or infinity.
    pub fn domain(&self, id: RelationId, column: usize, visited: &mut Vec<(RelationId, usize)>) -> f64 {
        const MOST_VISITS: usize = 64;
        let rules = self.plan.relations[id].rules();
        match self.loaded[id].get() {
            Some(loaded) => return loaded.distinct(column),
            None if visited.contains(&(id, column)) => return 0.0,
            None if rules.is_empty() || visited.len() == MOST_VISITS => return f64::INFINITY,
            None => visited.push((id, column)),
        }
        let of_rule = |rule: &Rule| {
            let joined = rule.body.iter().filter_map(|literal| match &literal.condition {
                Condition::Join(Atom { target: Target::Relation(input), terms, .. }, _) => {
                    Some((*input, terms.iter().position(|&term| term == rule.head[column])?))
                }
                _ => None,
            });
            joined.map(|(input, column)| self.domain(input, column, visited)).fold(f64::INFINITY, f64::min)
        };
        rules.iter().map(of_rule).fold(0.0, f64::max)
    }

    fn estimate(&mut self, stratum: &[RelationId], source: &mut dyn Source) -> Result<()> {
        let mut total = Description { rows: 0, timed: false, indexed: true };
        for &id in stratum {
            let own = match &self.plan.relations[id].definition {
                Definition::Stored(stored) => source.describe(stored)?,
                Definition::Facts(facts) => Description {
                    rows: facts.len(),
                    timed: facts.iter().any(|fact| fact.1 != Interval::ALWAYS),
                    indexed: false,
                },
                Definition::Aggregate { input, .. } => Description { indexed: true, ..self.estimates[*input] },
                Definition::Rules(rules) => Description {
                    // A sum would grow along a chain of rules until no number of keys seemed many.
                    rows: rules.iter().map(|rule| self.rows_of(rule)).max().unwrap_or(0),
                    timed: rules.iter().any(|rule| is_timed(rule, |target| self.estimate_of(target).timed)),
                    indexed: true,
                },
            };
            total =
                Description { rows: total.rows.max(own.rows), timed: total.timed | own.timed, indexed: own.indexed };
        }
        if self.is_recursive(stratum[0]) {
            total.rows = total.rows.saturating_mul(RECURSION_GROWTH);
        }
        if let whilom_plan::Relation { is_change: true, definition: Definition::Rules(_), .. } =
            self.plan.relations[stratum[0]]
        {
            total.rows = 1;
        }
        // At one instant there is no time to carry.
        total.timed &= !self.window(self.plan.relations[stratum[0]].reach).is_instant();
        stratum.iter().for_each(|&id| self.estimates[id] = total);
        Ok(())
    }

    fn estimate_of(&self, target: Target) -> Description {
        if let Target::Relation(id) = target { self.estimates[id] } else { Description::default() }
    }

    /// As large as its largest input, unless constants pick from one.
    fn rows_of(&self, rule: &Rule) -> usize {
        let (mut largest, mut picked) = (1, usize::MAX);
        for literal in &rule.body {
            match &literal.condition {
                Condition::Join(atom, _) if atom.terms.iter().any(|term| matches!(term, Term::Constant(_))) => {
                    picked = picked.min(self.estimate_of(atom.target).rows.isqrt() + 1);
                }
                Condition::Join(atom, _) => largest = largest.max(self.estimate_of(atom.target).rows),
                Condition::Between(low, high, _) => {
                    let [low, high] = [low, high].map(|end| self.integer(end.term()?));
                    largest = largest.max(low.zip(high).map_or(1000, |(low, high)| (high - low) as usize));
                }
                _ => {}
            }
        }
        if picked < usize::MAX { picked } else { largest }
    }
}

/// Whether a rule's conclusions can have intervals.
pub(crate) fn is_timed(rule: &Rule, reads_timed: impl Fn(Target) -> bool) -> bool {
    let cuts_time =
        |condition: &Condition| matches!(condition, Condition::From(_) | Condition::To(_) | Condition::At(_));
    rule.body.iter().any(|literal| cuts_time(&literal.condition)) || rule.atoms().any(|atom| reads_timed(atom.target))
}

/// A text on one short line.
pub(crate) fn abridged(place: &Place) -> String {
    const MOST_CHARACTERS: usize = 120;
    let words = place.text().split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars()));
    let mut characters = words.skip(1);
    let mut text: String = characters.by_ref().take(MOST_CHARACTERS).collect();
    text.extend(characters.next().map(|_| '…'));
    text
}
