//! Texts that have been read, and not yet checked against a store.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use whilom_core::{Guard, Name, Place, Result};

use crate::checked::Rule;
use crate::diagnostics::Diagnostics;
use crate::lower::{Lowering, Text};
use crate::named::{Headings, NamedAtom, Naming};
use crate::schema::VALUES;
use crate::yielding::YieldingSet;
use crate::{Alteration, Column, Constraint, Derivation, Goal, Relation, RuleSet, Schema, Write};

/// A script or query that has had every check that needs no store. It holds any errors that those found, so that
/// [`Parsed::check`] can report them together with its own.
#[derive(Clone, Debug, Default)]
pub struct Parsed {
    pub(crate) writes: Vec<Write>,
    pub(crate) goals: Vec<Goal>,
    /// The rules, constraints and `materialize`s outside any program.
    pub(crate) rules: Vec<LocalRule>,
    pub(crate) constraints: Vec<Arc<Constraint>>,
    pub(crate) materialized: Vec<(Name, Place)>,
    pub(crate) search: crate::SearchSettings,
    /// The names in statements that could not be read. One may have been defined there, so none is called unknown.
    pub(crate) doubtful: HashSet<Name>,
    /// Whether the caller keeps the local rules for later goals, so that they need none here.
    pub(crate) keeps_rules: bool,
    /// How many of the rules are from other texts.
    pub(crate) kept_rules: usize,
    /// The built-ins that it uses and whose name a relation may have, and if there are any, how to read it again.
    pub(crate) built_ins: YieldingSet,
    pub(crate) text: Option<Text>,
    /// If it names columns: how to read it again once those are known. Until then such arguments stand as written.
    pub(crate) with_columns: Option<Text>,
    /// The names that it gives the columns of each relation.
    pub(crate) named: BTreeMap<Name, Vec<Name>>,
    pub(crate) diagnostics: Diagnostics,
}

/// A rule outside any program, which serves only the goals beside it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LocalRule {
    /// The rule.
    pub rule: Arc<Rule>,
    /// Whether it starts with `extend`.
    pub extends: bool,
    pub(crate) named: Vec<NamedAtom>,
}

impl Parsed {
    /// Whether it would change a store.
    pub fn has_writes(&self) -> bool {
        !self.writes.is_empty()
    }

    /// Whether it asks anything.
    pub fn has_goals(&self) -> bool {
        !self.goals.is_empty()
    }

    /// How many goals it has.
    pub fn goal_count(&self) -> usize {
        self.goals.len()
    }

    /// Its goals, in order.
    pub fn goals(&self) -> &[Goal] {
        &self.goals
    }

    /// The rules outside any program.
    pub fn local_rules(&self) -> &[LocalRule] {
        &self.rules
    }

    /// Puts rules from other texts before its own, as a shell does with those that it keeps.
    pub fn add_kept_rules(&mut self, rules: impl IntoIterator<Item = LocalRule>) {
        let own = self.rules.len();
        self.rules.splice(..0, rules);
        self.kept_rules += self.rules.len() - own;
        self.keeps_rules = true;
    }

    /// The text as it reads where a relation has this name, which matters only for the
    /// [`yielding_names`](crate::yielding_names). [`Parsed::check`] finds out for itself about those that it can see.
    #[must_use]
    pub fn beside_relation(mut self, name: &str) -> Self {
        let Some(mut text) = self.text.take_if(|_| self.built_ins.contains(name)) else { return self };
        text.relations.insert(name);
        self.replaced_by(crate::read::read(text))
    }

    /// The text with its named columns in their places, but for those of its local rules.
    pub(crate) fn with_columns_of(mut self, schema: &dyn Schema, rules: &RuleSet, guard: &Guard) -> Result<Self> {
        let Some(text) = self.with_columns.take() else { return Ok(self) };
        let mut at_end = Headings::after(schema, &self.writes);
        at_end.name_after_heads(&self.rules, rules);
        let mut made: HashSet<_> = self.concluded().cloned().collect();
        for write in std::mem::take(&mut self.writes) {
            match write {
                Write::Facts(facts) => made.extend(facts.relations().iter().cloned()),
                Write::Assert(assertion) => _ = made.insert(assertion.relation),
                _ => {}
            }
        }
        let is_made = |name: &str| made.contains(name) || rules.defines(name);
        Ok(self.replaced_by(Lowering::read_naming(text, Some(Naming::new(&mut at_end, &is_made)), guard)?))
    }

    /// Whether an atom of it names a column.
    pub fn names_columns(&self) -> bool {
        self.with_columns.is_some() || self.rules.iter().any(|local| !local.named.is_empty())
    }

    /// Where an atom of it has `as of`, if one does.
    pub fn first_as_of(&self) -> Option<&Place> {
        let derivations = self.writes.iter().filter_map(|write| match write {
            Write::Derive(derivation) => derivation.heads.first().map(|head| &head.goal),
            _ => None,
        });
        let rules = self.goals.iter().map(|goal| &goal.rule).chain(self.rules.iter().map(|local| &*local.rule));
        rules.chain(derivations).flat_map(Rule::reads).find(|read| read.atom.as_of.is_some()).map(|read| read.place)
    }

    /// Another reading of the same text, with the rules that this one has from other texts.
    fn replaced_by(mut self, mut again: Self) -> Self {
        again.rules.splice(..0, self.rules.drain(..self.kept_rules));
        Self { keeps_rules: self.keeps_rules, kept_rules: self.kept_rules, ..again }
    }

    /// Every relation that it mentions but the `sys_` ones, sorted: as last declared, or else with the arity of one of
    /// its uses and no types. One that it alters is as it was before that, and a name that it gives one is left out.
    pub fn relations(&self) -> Vec<Relation> {
        let mut uses: Vec<(&Name, usize)> = Vec::new();
        let mut rules: Vec<_> = self.rules.iter().map(|local| &*local.rule).collect();
        let mut listings: Vec<_> = self.constraints.iter().map(|constraint| &constraint.rule).collect();
        let mut relations = BTreeMap::new();
        // For each name that it alters, how many of the uses came before that.
        let mut altered = BTreeMap::new();
        for write in &self.writes {
            match write {
                Write::Declare(relation, _) if altered.contains_key(&relation.name) => {}
                Write::Declare(relation, _) => _ = relations.insert(&relation.name, relation.clone()),
                Write::Alter(name, change, _) => {
                    let new = if let Alteration::Rename(new) = change { Some(new) } else { None };
                    new.into_iter().chain([name]).for_each(|name| _ = altered.entry(name).or_insert(uses.len()));
                }
                Write::Replace { relation, arguments, .. } => uses.push((relation, arguments.len())),
                Write::Facts(facts) => uses.extend(facts.first_uses().map(|fact| (fact.relation, fact.values.len()))),
                Write::Assert(assertion) => uses.push((&assertion.relation, assertion.arguments.len())),
                Write::Retract(pattern) => uses.push((&pattern.relation, pattern.columns.len())),
                Write::Derive(Derivation { heads, .. }) => {
                    uses.extend(heads.iter().map(|head| (&head.goal.heads[0].relation, head.given.len())));
                    listings.extend(heads.first().map(|head| &head.goal));
                }
                Write::Define(program) => {
                    rules.extend(program.rules.iter().map(|rule| &**rule));
                    listings.extend(program.constraints.iter().map(|constraint| &constraint.rule));
                }
                Write::RetractStatement { .. } | Write::Drop(..) | Write::Merge(..) => {}
            }
        }
        uses.extend(rules.iter().flat_map(|rule| &rule.heads).map(|head| (&head.relation, head.arguments.len())));
        let bodies = rules.into_iter().chain(listings).chain(self.goals.iter().map(|goal| &goal.rule));
        uses.extend(bodies.flat_map(Rule::reads).map(|read| (&read.atom.relation, read.atom.arguments.len())));
        for (position, (name, arity)) in uses.into_iter().enumerate() {
            let is_own = Relation::system(name).is_none_or(|own| **name == *VALUES && own.columns.len() != arity);
            if is_own && altered.get(name).is_none_or(|earlier| position < *earlier) {
                relations.entry(name).or_insert_with(|| Relation::undeclared(name.clone(), vec![None; arity]));
            }
        }
        for (name, names) in &self.named {
            let Some(relation) = relations.get_mut(name).filter(|relation| !relation.declared) else { continue };
            let named = names.iter().map(|name| Column { name: Some(name.clone()), kind: None, nullable: false });
            relation.columns.splice(relation.columns.len().saturating_sub(names.len()).., named);
        }
        relations.into_values().collect()
    }

    /// Whether a rule of its own or of one of its programs concludes `relation`.
    pub(crate) fn concludes(&self, relation: &str) -> bool {
        self.concluded().any(|name| **name == *relation)
    }

    fn concluded(&self) -> impl Iterator<Item = &Name> {
        let stored =
            self.writes.iter().flat_map(|write| if let Write::Define(own) = write { &own.rules[..] } else { &[] });
        let rules = stored.chain(self.rules.iter().map(|local| &local.rule));
        rules.flat_map(|rule| &rule.heads).map(|head| &head.relation)
    }

    /// The errors found so far: those of syntax, safety and the limits.
    pub fn errors(&self) -> Result<()> {
        self.diagnostics.outcome()
    }
}
