//! Texts that have been read, and not yet checked against a store.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use whilom_core::{Error, ErrorCode, Guard, Name, Place, Result, SourceText};

use crate::checked::Rule;
use crate::diagnostics::Diagnostics;
use crate::lower::Lowering;
use crate::syntax::Reading;
use crate::{Constraint, Context, Derivation, Goal, Program, Relation, Script, Write, check};

/// A text with all the checks made that need no store. It holds its errors, so that they come with the later ones.
#[derive(Clone, Debug, Default)]
pub struct Parsed {
    pub(crate) writes: Vec<Write>,
    pub(crate) goals: Vec<Goal>,
    /// The rules, constraints and `materialize`s outside any program.
    pub(crate) rules: Vec<LocalRule>,
    pub(crate) constraints: Vec<Arc<Constraint>>,
    pub(crate) materialized: Vec<(Name, Place)>,
    /// The names in statements that could not be read. One may have been defined there, so none is called unknown.
    pub(crate) doubtful: HashSet<Name>,
    pub(crate) diagnostics: Diagnostics,
}

#[derive(Clone, Debug)]
pub(crate) struct LocalRule {
    pub rule: Arc<Rule>,
    /// Whether it starts with `extend`.
    pub extends: bool,
}

/// Reads a script.
pub fn parse_script(source: Arc<SourceText>) -> Parsed {
    read(&source, Reading::Script, None)
}

/// Reads a script, and fails only where that passes a call's limits.
pub fn parse_script_within(source: Arc<SourceText>, guard: &Guard) -> Result<Parsed> {
    Lowering::read(&source, Reading::Script, None, guard)
}

fn read(source: &Arc<SourceText>, reading: Reading, definition: Option<&str>) -> Parsed {
    Lowering::read(source, reading, definition, &Guard::default()).unwrap_or_else(|error| {
        let mut parsed = Parsed::default();
        parsed.diagnostics.push(error);
        parsed
    })
}

/// Reads one goal, whose `?-` and last `.` are optional, after any local rules. A fact there is a local rule.
pub fn parse_query(source: Arc<SourceText>) -> Parsed {
    read(&source, Reading::Query, None)
}

/// Reads the body of a program, as the script `program NAME { … }`.
pub fn parse_definition(name: &str, source: Arc<SourceText>) -> Parsed {
    read(&source, Reading::Script, Some(name))
}

/// Reads the body of a program, and fails only where that passes a call's limits.
pub fn parse_definition_within(name: &str, source: Arc<SourceText>, guard: &Guard) -> Result<Parsed> {
    Lowering::read(&source, Reading::Script, Some(name), guard)
}

/// Reads what to erase, as a script whose one write is a retraction with no time: of a pattern, or of `#42`.
pub fn parse_erasure(source: Arc<SourceText>) -> Parsed {
    read(&source, Reading::Erasure, None)
}

pub(crate) fn load_program(name: &str, source: Arc<SourceText>) -> Result<Arc<Program>> {
    let mut parsed = parse_definition(name, source);
    parsed.errors()?;
    match parsed.writes.pop() {
        Some(Write::Define(program)) => Ok(program),
        _ => Err(Error::new(ErrorCode::Corrupt, format!("the stored text of `{name}` is not a program"))),
    }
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

    /// The rules outside any program, each with whether it starts with `extend`.
    pub fn local_rules(&self) -> impl Iterator<Item = (&Arc<Rule>, bool)> {
        self.rules.iter().map(|local| (&local.rule, local.extends))
    }

    /// Every relation that it mentions but the `sys_` ones, sorted: as last declared, or else with the arity of one of
    /// its uses and no types.
    pub fn relations(&self) -> Vec<Relation> {
        let mut uses: Vec<(&Name, usize)> = Vec::new();
        let mut rules: Vec<_> = self.rules.iter().map(|local| &*local.rule).collect();
        let mut listings: Vec<_> = self.constraints.iter().map(|constraint| &constraint.rule).collect();
        let mut relations = BTreeMap::new();
        for write in &self.writes {
            match write {
                Write::Declare(relation, _) => _ = relations.insert(&relation.name, relation.clone()),
                Write::Facts(facts) => uses.extend(facts.first_uses().map(|fact| (fact.relation, fact.values.len()))),
                Write::Assert(assertion) => uses.push((&assertion.relation, assertion.arguments.len())),
                Write::Retract(pattern) => uses.push((&pattern.relation, pattern.columns.len())),
                Write::Derive(Derivation { targets, .. }) => {
                    uses.extend(targets.iter().map(|target| (&target.goal.heads[0].relation, target.given.len())));
                    listings.extend(targets.first().map(|target| &target.goal));
                }
                Write::Define(program) => {
                    rules.extend(program.rules.iter().map(|rule| &**rule));
                    listings.extend(program.constraints.iter().map(|constraint| &constraint.rule));
                }
                Write::RetractStatement { .. } | Write::Drop(..) => {}
            }
        }
        uses.extend(rules.iter().flat_map(|rule| &rule.heads).map(|head| (&head.relation, head.arguments.len())));
        let bodies = rules.into_iter().chain(listings).chain(self.goals.iter().map(|goal| &goal.rule));
        uses.extend(bodies.flat_map(Rule::reads).map(|read| (&read.atom.relation, read.atom.arguments.len())));
        for (name, arity) in uses.into_iter().filter(|(name, _)| Relation::system(name).is_none()) {
            relations.entry(name).or_insert_with(|| Relation::undeclared(name.clone(), vec![None; arity]));
        }
        relations.into_values().collect()
    }

    /// The errors found so far: those of syntax, safety and the limits.
    pub fn errors(&self) -> Result<()> {
        self.diagnostics.outcome()
    }

    /// Makes the remaining checks, but for [`Parameters::check`](crate::Parameters::check).
    pub fn check(self, context: Context<'_>) -> Result<Script> {
        check::check(self, context)
    }
}
