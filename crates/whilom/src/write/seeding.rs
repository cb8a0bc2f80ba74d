//! How each constraint is checked when a stored relation gains rows or loses them.

use serde::{Serialize, Serializer};
use whilom_core::{Name, Result};
use whilom_lang::Constraint;
use whilom_plan::{Method, Sought};
use whilom_store::Part;

use crate::call::beliefs::is_kept;
use crate::call::state::{NO_TABLES, State};
use crate::change::Tracked;
use crate::{Database, Options};

/// How commits are held to one constraint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Seeding {
    /// The constraint's name.
    pub constraint: Name,
    /// Its text.
    pub text: String,
    /// For each stored relation that it reads, however indirectly, a gain and then a loss.
    pub seeds: Vec<Seed>,
}

/// The check that one kind of change sets off.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Seed {
    /// The relation that changes.
    pub relation: Name,
    /// Whether it is the relation's beliefs that change, and not its statements.
    pub believed: bool,
    /// Whether it gains rows, or else loses them.
    pub gains: bool,
    /// Whether that can bring a violation. If not, nothing is checked.
    pub checked: bool,
    /// The relations in which the check looks up the values that the changed rows lead to.
    pub probes: Vec<Name>,
    /// The relations that it has to read whole, since the change binds none of their columns: a full check.
    pub scans: Vec<Name>,
}

impl Serialize for Seed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { relation, believed, gains, checked, probes, scans } = self;
        let (change, needed) = (if *gains { "gain" } else { "loss" }, if scans.is_empty() { "seeded" } else { "full" });
        let check = if *checked { needed } else { "none" };
        serde_json::json!({"relation": relation, "believed": believed, "change": change, "check": check, "probes": probes, "scans": scans}).serialize(serializer)
    }
}

impl Database {
    /// How each stored constraint is checked, by name.
    ///
    /// ```
    /// let db = whilom::Database::memory();
    /// db.execute("company(acme). job(ann, acme). program p { constraint known: job(_, C) => company(C). }")?;
    /// let seeds = db.explain_constraints(&whilom::Options::new())?.remove(0).seeds;
    /// let checked: Vec<_> = seeds.iter().filter(|seed| seed.checked).map(|seed| (&*seed.relation, seed.gains)).collect();
    /// assert_eq!(checked, [("company", false), ("job", true)]);
    /// # Ok::<(), whilom::Error>(())
    /// ```
    pub fn explain_constraints(&self, options: &Options) -> Result<Vec<Seeding>> {
        let (guard, reading) = (options.guard()?, self.reading(options)?);
        let rules = self.rules(reading.rules_view())?;
        explain(State { view: reading.view(), rules: &rules, tables: &NO_TABLES, guard: &guard })
    }
}

pub(crate) fn explain(state: State) -> Result<Vec<Seeding>> {
    let mut all = state.rules.constraints().map(|constraint| seeding(constraint, state)).collect::<Result<Vec<_>>>()?;
    all.sort_by(|a, b| a.constraint.cmp(&b.constraint));
    Ok(all)
}

fn seeding(constraint: &Constraint, state: State) -> Result<Seeding> {
    let tracked = Tracked::new(constraint.rule.clone(), &state, &|name| is_kept(state.rules, name), Sought::Gained);
    let mut seeds = Vec::new();
    let is_believed = |part| part == Part::Beliefs;
    // A write changes a relation's tuples and its statements together.
    for changed in tracked.inputs.chunk_by(|a, b| a.name == b.name && is_believed(a.part) == is_believed(b.part)) {
        for gains in [true, false] {
            state.guard.check(0)?;
            let signs = tracked.inputs.iter().map(|input| [gains, !gains].map(|has| has && changed.contains(input)));
            let lookups = tracked.plan_for(signs.collect(), Method::Forward).map(|plan| plan.lookups());
            let (relation, believed, checked) =
                (changed[0].name.clone(), is_believed(changed[0].part), lookups.is_some());
            let (probes, scans) = lookups.map(|lookups| (lookups.probed, lookups.scanned)).unwrap_or_default();
            let (probes, scans) = (Vec::from_iter(probes.difference(&scans).cloned()), Vec::from_iter(scans));
            seeds.push(Seed { relation, believed, gains, checked, probes, scans });
        }
    }
    Ok(Seeding { constraint: constraint.name.clone(), text: constraint.rule.place.text().to_owned(), seeds })
}
