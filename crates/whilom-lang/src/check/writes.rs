//! Checks a script's writes, each against what the earlier ones leave.

use std::sync::Arc;

use foldhash::HashSet;
use whilom_core::{ErrorCode, Name, Place, Result, Type, Value};

use super::catalog::KnownRelation;
use super::rules::type_of;
use super::{Checker, Context};
use crate::checked::Expr;
use crate::diagnostics::Diagnostics;
use crate::named::Headings;
use crate::rule_set::Programs;
use crate::{Assertion, Derivation, Facts, Match, Pattern, Relation, RuleSet, Write, names};

/// The stored programs after the writes. Gives each derivation those of its own point in the script.
pub(super) fn apply_programs(
    writes: &mut [Write],
    context: Context<'_>,
    doubtful: &HashSet<Name>,
    diagnostics: &mut Diagnostics,
) -> Result<RuleSet> {
    let (mut rules, mut headings) = (context.rules.stored(), Headings::after(context.schema, &[]));
    // Whether a program may name the columns of a relation that had others when it was read.
    let mut may_be_stale = false;
    // The programs, while they differ from those of `rules`.
    let mut changed = None;
    for write in writes {
        headings.apply(write);
        may_be_stale |= matches!(write, Write::Declare(..) | Write::Alter(..));
        match write {
            Write::Define(program) => {
                changed.get_or_insert_with(|| rules.programs().clone()).insert(program.name.clone(), program.clone());
            }
            Write::Drop(name, place) => {
                let programs = changed.get_or_insert_with(|| rules.programs().clone());
                if programs.remove(name).is_none() && !doubtful.contains(name) && !diagnostics.is_full() {
                    let fix = names::nearest(name, programs.keys())
                        .map_or("`?- sys_program(Name, _).` lists them".into(), |near| {
                            format!("did you mean `{near}`?")
                        });
                    diagnostics.error(ErrorCode::Input, place, format!("there is no program `{name}`: {fix}"));
                }
            }
            Write::Derive(derivation) => {
                // A program that does not fit here may yet get a new version, and is checked only if this reaches it.
                follow_columns(&rules, &mut changed, &mut headings, &mut Diagnostics::default());
                may_be_stale = true;
                if let Some(programs) = changed.take() {
                    rules = RuleSet::new(programs);
                }
                derivation.rules = rules.clone();
            }
            _ => {}
        }
    }
    if may_be_stale && !follow_columns(&rules, &mut changed, &mut headings, diagnostics) {
        // Further checks would blame the same cause on the arguments of its old rules.
        diagnostics.outcome()?;
    }
    Ok(changed.map_or(rules, RuleSet::new))
}

/// Reads again each program that names the columns of a relation which has other columns now. The programs are the
/// `changed` ones, or else those of `rules`. Returns whether they all fit.
fn follow_columns(
    rules: &RuleSet,
    changed: &mut Option<Programs>,
    headings: &mut Headings<'_>,
    diagnostics: &mut Diagnostics,
) -> bool {
    let (mut followed, mut all_fit) = (Vec::new(), true);
    for (name, program) in changed.as_ref().unwrap_or(rules.programs()) {
        match program.under(headings) {
            Ok(again) => followed.extend(again.map(|again| (name.clone(), again))),
            Err(mut error) => {
                let cause = format!("the program `{name}` needs a new version in this script, since after it ");
                error.message.insert_str(0, &cause);
                error.more.clear();
                diagnostics.push(error);
                all_fit = false;
            }
        }
    }
    if !followed.is_empty() {
        changed.get_or_insert_with(|| rules.programs().clone()).extend(followed);
    }
    all_fit
}

/// The relation that a write needs to be there already.
fn changed_in_place(write: &Write) -> Option<(&Name, &Place)> {
    match write {
        Write::Retract(Pattern { relation, place, .. })
        | Write::Replace { relation, place, .. }
        | Write::Alter(relation, _, place) => Some((relation, place)),
        Write::Derive(Derivation { retracts: true, heads, .. }) => {
            heads.first().map(|head| (&head.goal.heads[0].relation, &head.goal.place))
        }
        _ => None,
    }
}

impl<'a> Checker<'a> {
    pub(super) fn write(&mut self, write: &Write) {
        if let Some((name, place)) = changed_in_place(write).filter(|(name, _)| self.catalog.system(name).is_some()) {
            let fix = "change the statements that it lists, by their relation or their id";
            return self.diagnostics.error(ErrorCode::Input, place, format!("`{name}` is read-only: {fix}"));
        }
        match write {
            Write::Declare(relation, place) => self.declaration(relation, place),
            Write::Facts(facts) => self.facts(facts),
            Write::Assert(assertion) => self.assertion(assertion),
            Write::Retract(pattern) => self.pattern(pattern),
            Write::RetractStatement { id, timing, place } => {
                self.expect(id, Type::Statement, place);
                timing.expressions().for_each(|end| self.expect(end, Type::Time, place));
            }
            Write::Derive(derivation) => self.derivation(derivation),
            Write::Alter(name, change, place) => self.alteration(name, change, place),
            Write::Replace { id, relation, arguments, place } => {
                self.expect(id, Type::Statement, place);
                let relation = self.existing(relation, arguments.len(), place, self.catalog.stored);
                relation.iter().for_each(|relation| self.refuse_nulls(relation, arguments, place));
                self.written_columns(relation, arguments.iter().enumerate(), place);
            }
            Write::Merge(from, into, place) => [from, into].into_iter().for_each(|value| self.note(value, place)),
            Write::Define(_) | Write::Drop(..) => {}
        }
    }

    fn declaration(&mut self, relation: &Relation, place: &Place) {
        let (name, arity) = (&relation.name, relation.columns.len());
        let agrees = match self.catalog.writable(name) {
            Some(old) => self.arity(name, old.columns.len(), arity, place),
            None => self.agrees_with_earlier_rules(name, arity, place),
        };
        if agrees {
            self.catalog.insert(relation.clone());
        }
    }

    /// Whether a write agrees on the arity with the rules that came before it. Later ones are blamed themselves.
    fn agrees_with_earlier_rules(&mut self, name: &str, arity: usize, place: &Place) -> bool {
        let rules = self.catalog.rules;
        let is_later =
            |other: &Place| Arc::ptr_eq(&other.source, &place.source) && other.range.start > place.range.start;
        let is_first = rules.rules(name).next().is_none_or(|rule| is_later(&rule.place));
        is_first || rules.arity(name).is_none_or(|expected| self.arity(name, expected, arity, place))
    }

    /// The relation that an assertion goes to, which it creates if need be.
    fn asserted_relation(
        &mut self,
        name: &Name,
        kinds: impl ExactSizeIterator<Item = Option<Type>>,
        place: &Place,
    ) -> Option<KnownRelation<'a>> {
        if let Some(rule) = self.catalog.rules.aggregating_rule(name) {
            self.diagnostics.push(crate::aggregates::stated(rule).at(place));
        }
        if let Some(relation) = self.catalog.writable(name) {
            return self.arity(name, relation.columns.len(), kinds.len(), place).then_some(relation);
        }
        if !self.agrees_with_earlier_rules(name, kinds.len(), place) {
            return None;
        }
        if let Some(twin) = self.catalog.near_twin(name) {
            let message = format!(
                "this creates the relation `{name}`, and `{twin}` exists: correct the name, or declare \
                 `relation {name}(…).` first if both are meant"
            );
            self.diagnostics.warn(place, message);
        }
        Some(self.catalog.insert(Relation::undeclared(name.clone(), kinds)))
    }

    fn facts(&mut self, facts: &Facts) {
        let mut known: Vec<Option<KnownRelation<'a>>> = vec![None; facts.relations().len()];
        for fact in facts.iter() {
            let relation = &mut known[fact.relation_index];
            if relation.as_ref().is_none_or(|relation| relation.columns.len() != fact.values.len()) {
                *relation = self.asserted_relation(
                    fact.relation,
                    fact.values.iter().map(|value| Some(value.kind())),
                    &fact.place(),
                );
            }
            if let Some(relation) = relation.as_deref().filter(|relation| self.catalog.fixes_types(relation)) {
                for (position, kind) in fact.values.iter().map(Value::kind).enumerate() {
                    if let Err(error) = relation.check_written(position, kind) {
                        self.diagnostics.push(error.at(&fact.place()));
                    }
                }
            }
            if self.diagnostics.is_full() {
                return;
            }
        }
    }

    fn assertion(&mut self, Assertion { relation, arguments, timing, place, .. }: &Assertion) {
        let relation = self.asserted_relation(relation, arguments.iter().map(type_of), place);
        relation.iter().for_each(|relation| self.refuse_nulls(relation, arguments, place));
        self.written_columns(relation, arguments.iter().enumerate(), place);
        timing.expressions().for_each(|end| self.expect(end, Type::Time, place));
    }

    fn written_columns<'e>(
        &mut self,
        relation: Option<KnownRelation<'a>>,
        columns: impl Iterator<Item = (usize, &'e Expr)>,
        place: &Place,
    ) {
        let typed = relation.as_deref().filter(|relation| self.catalog.fixes_types(relation));
        columns.for_each(|(position, expr)| self.column(typed, position, expr, place));
    }

    fn pattern(&mut self, Pattern { relation, columns, timing, place }: &Pattern) {
        let relation = self.existing(relation, columns.len(), place, self.catalog.stored);
        let values = columns.iter().enumerate().filter_map(|(position, column)| match column {
            Match::Value(expr) => Some((position, expr)),
            Match::Any | Match::SameAs(_) => None,
        });
        self.written_columns(relation, values, place);
        timing.expressions().for_each(|end| self.expect(end, Type::Time, place));
    }

    fn derivation(&mut self, Derivation { retracts, heads, rules }: &Derivation) {
        let Some(first) = heads.first() else { return };
        self.body(&first.goal, rules);
        // The programs may be in a state that the script passes through and does not leave.
        if !rules.has_programs_of(self.catalog.stored) && !rules.has_programs_of(self.catalog.context.rules) {
            self.passing_programs(&first.goal, rules);
        } else if self.catalog.has_alterations {
            self.diagnostics.is_quiet = true;
            self.passing_programs(&first.goal, rules);
            self.diagnostics.is_quiet = false;
        }
        for derived in heads {
            let (head, place) = (&derived.goal.heads[0], &derived.goal.place);
            let relation = if *retracts {
                self.existing(&head.relation, derived.given.len(), place, rules)
            } else {
                self.asserted_relation(&head.relation, head.arguments.iter().map(type_of), place)
            };
            let positions = (0..derived.given.len()).filter(|position| derived.given[*position]);
            if let Some(relation) = relation.as_deref().filter(|relation| relation.declared) {
                self.head_variables(&derived.goal, relation, positions.clone().zip(&head.arguments));
            }
            self.written_columns(relation, positions.zip(&head.arguments), place);
            head.time.expressions().for_each(|end| self.expect(end, Type::Time, place));
        }
    }
}
