//! Plans that read a materialized relation's beliefs in place of its rules, and when they may.

use std::sync::Arc;

use whilom_core::{Guard, Interval, Name, Result, Rows};
use whilom_lang::RuleSet;
use whilom_lang::checked::Rule;
use whilom_plan::{Plan, Rulebook, Version};
use whilom_store::Writer;

use crate::Options;
use crate::call::catalog::load_rules;
use crate::call::state::{NO_TABLES, State};
use crate::call::{Call, is_evaluation_error};

impl State<'_> {
    /// Whether the view has beliefs for a relation, and no local rule would alter them. The stored rules must be the
    /// view's own, and an open transaction must have revised its beliefs.
    pub fn believes(&self, relation: &str) -> bool {
        let is_extended = || {
            self.rules.reach([&relation.into()], [], |_, _| true).iter().any(|name| self.rules.defines_locally(name))
        };
        self.rules.materialized().contains(relation)
            && matches!(self.view.beliefs(relation), Ok(Some(_)))
            && !(self.rules.has_local() && is_extended())
    }

    /// Plans a goal that reads the beliefs of the relations that `is_believed` accepts.
    pub fn plan_over(&self, goal: &Rule, is_believed: &dyn Fn(&str) -> bool) -> Plan {
        let mut plan = Plan::new(goal, &Believing { state: *self, is_believed });
        for stored in plan.stored_mut().filter(|stored| stored.tag.is_none() && is_believed(&stored.name)) {
            stored.version = Version::Believed;
        }
        plan
    }

    /// Plans a goal that reads every belief that it can if `are_current`, and otherwise none.
    pub fn plan_with_beliefs(&self, goal: &Rule, are_current: bool) -> Plan {
        self.plan_over(goal, &|relation| are_current && self.believes(relation))
    }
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

/// Gives a history that was replayed what follows from its programs: the settings for search, and the beliefs.
/// A relation whose rules fail on these statements gets none, and so
/// fails the goals that need it, as it would were it not materialized.
pub(crate) fn derive_afresh(writer: &mut Writer, options: &Options, guard: &Guard) -> Result<()> {
    crate::write::search::set_afresh(writer, guard)?;
    let rules = load_rules(&writer.view()?)?;
    for name in components(&rules).into_iter().flatten() {
        let (view, mut call) = (writer.view()?, Call::new(options, guard, writer.time()));
        if let Some(rows) =
            conclusions(State { view: &view, rules: &rules, tables: &NO_TABLES, guard }, &name, true, &mut call)?
        {
            let _charge = guard.charge(rows.bytes())?;
            writer.replace_beliefs(&name, &rows, &call.dictionary)?;
        }
    }
    Ok(())
}

/// All of a relation, unless its rules fail. The beliefs of other relations are read if they `are_current`.
pub(crate) fn conclusions(mut state: State, name: &Name, are_current: bool, call: &mut Call) -> Result<Option<Rows>> {
    let plan = state.plan_with_beliefs(&Rule::all_of(name, state.rules.arity(name).unwrap_or(0)), are_current);
    match call.outcome(&mut state, &plan, Interval::ALWAYS) {
        Err(error) if is_evaluation_error(&error) => Ok(None),
        outcome => Ok(Some(outcome?.rows())),
    }
}

struct Believing<'a> {
    state: State<'a>,
    is_believed: &'a dyn Fn(&str) -> bool,
}

impl Rulebook for Believing<'_> {
    fn rules(&self, relation: &str) -> Vec<Arc<Rule>> {
        if (self.is_believed)(relation) { Vec::new() } else { self.state.rules(relation) }
    }

    fn null_columns(&self, relation: &str) -> Vec<usize> {
        match (self.is_believed)(relation) {
            true => whilom_plan::null_columns(&relation.into(), &self.state),
            false => self.state.null_columns(relation),
        }
    }

    fn has_copies(&self, relation: &str) -> bool {
        self.state.has_copies(relation)
    }

    fn is_believed(&self, relation: &str) -> bool {
        (self.is_believed)(relation)
    }

    fn is_stored(&self, relation: &str) -> bool {
        (self.is_believed)(relation) || self.state.is_stored(relation)
    }
}
