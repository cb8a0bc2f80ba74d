//! Checked rules, found by the relation that they conclude.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use whilom_core::Name;

use crate::checked::Rule;
use crate::{Constraint, Program};

/// The stored programs, which share one namespace, and any local rules on top of them. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    stored: Arc<Stored>,
    local: Option<Arc<Layer>>,
}

/// Programs by name.
pub(crate) type Programs = BTreeMap<Name, Arc<Program>>;

#[derive(Debug, Default)]
struct Stored {
    programs: Programs,
    layer: Layer,
    materialized: BTreeSet<Name>,
}

#[derive(Debug, Default)]
struct Layer {
    by_head: HashMap<Name, Vec<Arc<Rule>>>,
    /// The heads of the rules that have a body.
    derived: HashSet<Name>,
    /// For each relation, its first rule that has an aggregate in its head.
    aggregating: BTreeMap<Name, Arc<Rule>>,
    constraints: Vec<Arc<Constraint>>,
}

impl Layer {
    fn new<'a>(rules: impl Iterator<Item = &'a Arc<Rule>>, constraints: Vec<Arc<Constraint>>) -> Self {
        let mut by_head: HashMap<Name, Vec<Arc<Rule>>> = HashMap::default();
        let (mut derived, mut aggregating) = (HashSet::default(), BTreeMap::new());
        for rule in rules {
            if let Some(head) = rule.aggregating_head() {
                aggregating.entry(head.relation.clone()).or_insert_with(|| rule.clone());
            }
            derived.extend(rule.heads.iter().filter(|_| !rule.body.is_empty()).map(|head| head.relation.clone()));
            for head in &rule.heads {
                let rules = by_head.entry(head.relation.clone()).or_default();
                if !rules.last().is_some_and(|last| Arc::ptr_eq(last, rule)) {
                    rules.push(rule.clone());
                }
            }
        }
        Self { by_head, derived, aggregating, constraints }
    }
}

impl RuleSet {
    pub(crate) fn new(programs: Programs) -> Self {
        let constraints = programs.values().flat_map(|program| &program.constraints).cloned().collect();
        let layer = Layer::new(programs.values().flat_map(|program| &program.rules), constraints);
        let materialized = programs.values().flat_map(|program| &program.materialized);
        let materialized = materialized.map(|(name, _)| name.clone()).collect();
        Self { stored: Arc::new(Stored { programs, layer, materialized }), local: None }
    }

    /// The same programs with these local rules and constraints.
    pub(crate) fn with_local<'a>(
        &self,
        rules: impl Iterator<Item = &'a Arc<Rule>>,
        constraints: Vec<Arc<Constraint>>,
    ) -> Self {
        let layer = Layer::new(rules, constraints);
        let is_empty = layer.by_head.is_empty() && layer.constraints.is_empty();
        Self { stored: self.stored.clone(), local: (!is_empty).then(|| Arc::new(layer)) }
    }

    /// Without the local rules.
    pub(crate) fn stored(&self) -> Self {
        Self { stored: self.stored.clone(), local: None }
    }

    /// Whether its programs are the very ones of `other`. If not, they may still be equal.
    pub fn has_programs_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.stored, &other.stored)
    }

    /// Whether a local rule with a body concludes `relation`.
    pub(crate) fn derives_locally(&self, relation: &str) -> bool {
        self.local.as_ref().is_some_and(|layer| layer.derived.contains(relation))
    }

    fn layers(&self) -> impl Iterator<Item = &Layer> {
        std::iter::once(&self.stored.layer).chain(self.local.as_deref())
    }

    /// The stored programs, by name.
    pub fn programs(&self) -> &BTreeMap<Name, Arc<Program>> {
        &self.stored.programs
    }

    /// The rules with a head on `relation`, each once: the stored ones, then the local ones.
    pub fn rules<'a>(&'a self, relation: &str) -> impl Iterator<Item = &'a Arc<Rule>> + use<'a> {
        let of = |layer: &'a Layer| layer.by_head.get(relation);
        of(&self.stored.layer).into_iter().chain(self.local.as_deref().and_then(of)).flatten()
    }

    /// Whether any rule concludes `relation`.
    pub fn defines(&self, relation: &str) -> bool {
        self.layers().any(|layer| layer.by_head.contains_key(relation))
    }

    /// For each relation that has aggregates in its heads, one or two of its rules.
    pub fn aggregating(&self) -> impl Iterator<Item = &Rule> {
        self.layers().flat_map(|layer| layer.aggregating.values()).map(|rule| &**rule)
    }

    /// A rule of `relation` that has an aggregate in its head.
    pub fn aggregating_rule(&self, relation: &str) -> Option<&Rule> {
        self.layers().find_map(|layer| layer.aggregating.get(relation)).map(|rule| &**rule)
    }

    /// Whether there is any local rule or constraint.
    pub fn has_local(&self) -> bool {
        self.local.is_some()
    }

    /// Whether a local rule concludes `relation`.
    pub fn defines_locally(&self, relation: &str) -> bool {
        self.local.as_ref().is_some_and(|layer| layer.by_head.contains_key(relation))
    }

    /// The number of columns that its rules give `relation`.
    pub fn arity(&self, relation: &str) -> Option<usize> {
        let head = self.rules(relation).next()?.heads.iter().find(|head| *head.relation == *relation)?;
        Some(head.arguments.len())
    }

    /// Every relation that a rule concludes, sorted.
    pub fn relations(&self) -> Vec<Name> {
        let names: BTreeSet<_> = self.layers().flat_map(|layer| layer.by_head.keys()).collect();
        names.into_iter().cloned().collect()
    }

    /// Every constraint: those of the programs in order of their names, then the local ones.
    pub fn constraints(&self) -> impl Iterator<Item = &Arc<Constraint>> {
        self.layers().flat_map(|layer| &layer.constraints)
    }

    /// The relations that a program materializes.
    pub fn materialized(&self) -> &BTreeSet<Name> {
        &self.stored.materialized
    }
}
