//! Plans that read a materialized relation's beliefs in place of its rules, and when they may.

use std::sync::Arc;

use foldhash::HashSet;
use whilom_core::Name;
use whilom_lang::RuleSet;
use whilom_lang::checked::Rule;
use whilom_plan::{Definition, Plan, Rulebook, Version};

use crate::state::State;

impl State<'_> {
    /// Whether the view has beliefs for a relation, and no local rule would alter them. The stored rules must be the
    /// view's own, and an open transaction must have revised its beliefs.
    pub fn believes(&self, relation: &str) -> bool {
        let is_extended = || reached(self.rules, [relation]).iter().any(|name| self.rules.defines_locally(name));
        self.rules.materialized().contains(relation)
            && matches!(self.view.beliefs(relation), Ok(Some(_)))
            && !(self.rules.has_local() && is_extended())
    }

    /// Plans a goal that reads the beliefs of the relations that `is_believed` accepts.
    pub fn plan_over(&self, goal: &Rule, is_believed: &dyn Fn(&str) -> bool) -> Plan {
        let mut plan = Plan::new(goal, &Believing { state: *self, is_believed });
        for relation in &mut plan.relations {
            if let Definition::Stored(stored) = &mut relation.definition
                && !stored.with_ids
                && is_believed(&stored.name)
            {
                stored.version = Version::Believed;
            }
        }
        plan
    }

    /// Plans a goal that reads every belief that it can if `are_current`, and otherwise none.
    pub fn plan_with_beliefs(&self, goal: &Rule, are_current: bool) -> Plan {
        self.plan_over(goal, &|relation| are_current && self.believes(relation))
    }
}

/// Some relations, and all that their rules read, however indirectly.
pub(crate) fn reached<'a>(rules: &'a RuleSet, roots: impl IntoIterator<Item = &'a str>) -> HashSet<&'a str> {
    let mut pending = Vec::from_iter(roots);
    let mut seen: HashSet<_> = pending.iter().copied().collect();
    while let Some(relation) = pending.pop() {
        let reads = rules.rules(relation).flat_map(|rule| rule.reads());
        pending.extend(reads.map(|read| &*read.atom.relation).filter(|name| seen.insert(name)));
    }
    seen
}

/// Whether a relation is materialized and has rules. One without has nothing to keep beside its statements.
pub(crate) fn is_kept(rules: &RuleSet, relation: &str) -> bool {
    rules.materialized().contains(relation) && rules.defines(relation)
}

/// The relations that have beliefs, in groups that depend on each other, each after those that it reads.
pub(crate) fn components(rules: &RuleSet) -> Vec<Vec<Name>> {
    let mut strata = if rules.materialized().is_empty() { Vec::new() } else { rules.strata() };
    strata.iter_mut().for_each(|stratum| stratum.retain(|name| is_kept(rules, name)));
    strata.retain(|stratum| !stratum.is_empty());
    strata
}

struct Believing<'a> {
    state: State<'a>,
    is_believed: &'a dyn Fn(&str) -> bool,
}

impl Rulebook for Believing<'_> {
    fn rules(&self, relation: &str) -> Vec<Arc<Rule>> {
        if (self.is_believed)(relation) { Vec::new() } else { self.state.rules(relation) }
    }

    fn is_stored(&self, relation: &str) -> bool {
        (self.is_believed)(relation) || self.state.is_stored(relation)
    }
}
