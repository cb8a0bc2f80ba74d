//! Gives each state of the store that a text reads its own copy of the rules that the text reaches there.
//!
//! In `rich(P) :- pay(P, A), A > 9. ?- rich(P) as of 12.` the goal comes to read `rich as of 12`, whose one rule reads
//! `pay as of 12`. If `pay` had stored rules then, those are copied likewise. A local rule's named columns are put in
//! their places here too, since each state has its own.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use whilom_core::{Error, ErrorCode, Name, Place, Result};

use super::{Context, already_known};
use crate::as_of::{name_as_of, split_as_of};
use crate::checked::{Atom, Expr, Formula, Rule};
use crate::diagnostics::Diagnostics;
use crate::lower::Lowering;
use crate::named::{Headings, Naming};
use crate::parameters::Expectation;
use crate::{Goal, LocalRule, Parameters, RuleSet, Write};

/// The most transactions that one text may read with `as of`. Each has a copy of the rules.
const MOST_STATES: usize = 256;

/// A transaction, or with `None` the state that the text is about.
type State = Option<u64>;

pub(super) struct States<'s, 'a> {
    context: Context<'a>,
    headings: Headings<'a>,
    diagnostics: &'s mut Diagnostics,
    parameters: &'s mut Parameters,
    doubtful: &'s mut HashSet<Name>,
    /// What each `as of` came to.
    pub moments: HashMap<Expr, u64>,
    /// The relations that have copies of stored rules.
    pub derived: HashSet<Name>,
    /// The stored rules of each transaction that is read.
    rules: HashMap<u64, RuleSet>,
    /// The relations that are read, and whose rules have yet to be copied.
    pending: Vec<Name>,
}

/// The rules for some goals.
#[derive(Default)]
pub(super) struct Copies {
    /// By state, and by the position of the rule that each copies. One that does not fit its state is `None`.
    local: BTreeMap<(State, usize), Option<LocalRule>>,
    /// Those of stored rules, which were checked when they were stored.
    pub stored: Vec<Arc<Rule>>,
    /// Each of those by its state and its original.
    originals: HashSet<(u64, *const Rule)>,
    reached: HashSet<Name>,
}

impl Copies {
    pub fn local(&self) -> Vec<LocalRule> {
        self.local.values().flatten().cloned().collect()
    }
}

impl<'s, 'a> States<'s, 'a> {
    pub fn new(
        context: Context<'a>,
        writes: &[Write],
        (diagnostics, parameters, doubtful): (&'s mut Diagnostics, &'s mut Parameters, &'s mut HashSet<Name>),
    ) -> Self {
        let (headings, (moments, derived, rules, pending)) =
            (Headings::after(context.schema, writes), Default::default());
        Self { context, headings, diagnostics, parameters, doubtful, moments, derived, rules, pending }
    }

    /// Adds to the rules of each `assert … :-` and `retract … :-` those that its body reads in the past.
    pub fn derivations(&mut self, writes: &mut [Write]) {
        for write in writes {
            let Write::Derive(derivation) = write else { continue };
            derivation.heads.iter_mut().for_each(|head| self.rename(&mut head.goal, None));
            let mut copies = Copies::default();
            self.copy_reached(&mut copies, &RuleSet::default(), &Locals::default());
            derivation.rules = derivation.rules.with_local(copies.stored.iter(), Vec::new());
        }
    }

    /// The rules for `goals`, beside the `stored` ones that the script leaves.
    pub fn goals(&mut self, goals: &mut [Goal], stored: &RuleSet, local: &[LocalRule]) -> Copies {
        let (mut copies, locals) = (Copies::default(), Locals::new(local));
        self.headings.name_after_heads(local, stored);
        goals.iter_mut().for_each(|goal| self.rename(&mut goal.rule, None));
        self.copy_reached(&mut copies, stored, &locals);
        // A rule that no goal reaches is still checked. In `run`, a program or a constraint may read any.
        let used = HashSet::from_iter(copies.local.keys().map(|(_, at)| *at).filter(|_| self.context.against_store));
        for at in (0..local.len()).filter(|at| !used.contains(at)) {
            self.copy_local(&mut copies, (None, at), stored, &locals);
        }
        self.copy_reached(&mut copies, stored, &locals);
        copies
    }

    fn copy_reached(&mut self, copies: &mut Copies, stored: &RuleSet, locals: &Locals<'_>) {
        while let Some(name) = self.pending.pop().filter(|_| !self.diagnostics.is_full()) {
            if !copies.reached.insert(name.clone()) {
                continue;
            }
            let (plain, state) = split_as_of(&name).map_or((&*name, None), |(plain, tx)| (plain, Some(tx)));
            let rules = state.and_then(|tx| self.rules.get(&tx)).unwrap_or(stored).clone();
            for rule in rules.rules(plain) {
                match state {
                    None => self.pending.extend(rule.reads().iter().map(|read| read.atom.relation.clone())),
                    Some(tx) if copies.originals.insert((tx, Arc::as_ptr(rule))) => {
                        let mut copy = Rule::clone(rule);
                        self.rename(&mut copy, state);
                        self.derived.extend(copy.heads.iter().map(|head| head.relation.clone()));
                        copies.stored.push(copy.into());
                    }
                    Some(_) => {}
                }
            }
            for &at in locals.by_head.get(plain).into_iter().flatten() {
                self.copy_local(copies, (state, at), &rules, locals);
            }
        }
    }

    /// `stored` are the rules of that state.
    fn copy_local(&mut self, copies: &mut Copies, key: (State, usize), stored: &RuleSet, locals: &Locals<'_>) {
        if copies.local.contains_key(&key) {
            return;
        }
        let (state, local) = (key.0, &locals.all[key.1]);
        let in_state = |name: &Name| state.map_or_else(|| name.clone(), |tx| name_as_of(name, tx));
        let is_made = |name: &str| stored.defines(name) || locals.by_head.contains_key(name);
        let mut naming = Naming::new(&mut self.headings, &is_made);
        naming.as_of = state;
        let placed = match local.named.is_empty() {
            true => Ok(Rule::clone(&local.rule)),
            false => Lowering::read_rule_again(&local.rule, naming),
        };
        let Some(mut rule) = self.diagnostics.take(placed, &local.rule.place) else {
            self.doubtful.extend(local.rule.heads.iter().map(|head| head.relation.clone()));
            copies.local.insert(key, None);
            return;
        };
        for head in rule.heads.iter().filter(|_| state.is_some() && self.context.against_store && !local.extends) {
            if stored.defines(&head.relation) || self.context.schema.relation(&in_state(&head.relation)).is_some() {
                self.diagnostics.error(ErrorCode::Ambiguous, &rule.place, already_known(&head.relation));
            }
        }
        self.rename(&mut rule, state);
        copies.local.insert(key, Some(LocalRule { rule: rule.into(), ..local.clone() }));
    }

    /// Gives the relations of a rule their names in the state `within`, or in the one that their own `as of` names.
    fn rename(&mut self, rule: &mut Rule, within: State) {
        if let Some(tx) = within {
            rule.heads.iter_mut().for_each(|head| head.relation = name_as_of(&head.relation, tx));
        }
        let mut literals = Vec::from_iter(&mut rule.body);
        while let Some(literal) = literals.pop() {
            let atom = match &mut literal.formula {
                Formula::Atom(Atom { as_of: Some(Expr::Any), .. }) => continue,
                Formula::Atom(atom) => atom,
                formula => {
                    literals.extend(formula.bodies_mut().flatten());
                    continue;
                }
            };
            let state =
                atom.as_of.as_ref().map_or(Ok(within), |moment| self.transaction(moment, &literal.place).map(Some));
            // An atom that keeps its `as of` is checked no further.
            let Some(state) = self.diagnostics.take(state, &literal.place) else { continue };
            atom.as_of = None;
            if let Some(tx) = state {
                atom.relation = name_as_of(&atom.relation, tx);
            }
            self.pending.push(atom.relation.clone());
        }
    }

    fn transaction(&mut self, moment: &Expr, place: &Place) -> Result<u64> {
        let tx = self.context.schema.transaction(moment)?;
        moment.for_each_leaf(&mut |leaf| {
            if let Expr::Param(name) = leaf {
                self.parameters.push(name, place.clone(), Expectation::Any);
            }
        });
        let is_full = self.rules.len() == MOST_STATES;
        if let Entry::Vacant(entry) = self.rules.entry(tx) {
            if is_full {
                let message = format!(
                    "this text reads more than {MOST_STATES} transactions with `as of`, the limit: ask for the goal's \
                     history, or split it"
                );
                return Err(Error::new(ErrorCode::Limit, message));
            }
            entry.insert(self.context.schema.rules_as_of(tx)?);
        }
        self.moments.insert(moment.clone(), tx);
        Ok(tx)
    }
}

/// A text's local rules.
#[derive(Default)]
struct Locals<'l> {
    all: &'l [LocalRule],
    by_head: HashMap<&'l str, Vec<usize>>,
}

impl<'l> Locals<'l> {
    fn new(all: &'l [LocalRule]) -> Self {
        let mut by_head = HashMap::<_, Vec<_>>::default();
        for (at, local) in all.iter().enumerate() {
            local.rule.heads.iter().for_each(|head| by_head.entry(&*head.relation).or_default().push(at));
        }
        Self { all, by_head }
    }
}
