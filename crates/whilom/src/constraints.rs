//! Finds violations by evaluating constraints in full.

use foldhash::HashSet;
use whilom_core::{Error, ErrorCode, Interval, Name, Result, Severity, Time, Validity, Value, Violation, Warning};
use whilom_engine::Table;
use whilom_lang::{Constraint, Relation};

use crate::call::{Call, is_evaluation_error};
use crate::state::State;
use crate::{Check, Report, When};

/// Every violation in a state, within the time that the call asks for.
pub(crate) fn check(call: &mut Call, state: State) -> Result<Check> {
    let (window, _) = call.window(When::Ever)?;
    let mut constraints: Vec<_> = state.rules.constraints().collect();
    constraints.sort_by_key(|constraint| &constraint.name);
    let mut check = Check { tx: state.view.tx(), violations: Vec::new(), cut: false, failed: false };
    let mut charge = call.guard.no_charge();
    for constraint in constraints {
        let table = call.derive(state, &constraint.rule, window)?;
        let listed = table.len().min(call.options.limit.unwrap_or(usize::MAX) - check.violations.len());
        let bytes = size_of::<Violation>() + constraint.columns.len() * (size_of::<Name>() + size_of::<Value>());
        charge.set((check.violations.len() + listed) * bytes)?;
        check.violations.extend((0..listed).map(|row| violation(constraint, &table, row, table.validity(row))));
        check.cut |= listed < table.len();
        check.failed |= constraint.severity == Severity::Error && !table.is_empty();
    }
    Ok(check)
}

/// Refuses the step from `before` to `after` if it brings an `error` violation, and reports any other that it brings.
pub(crate) fn enforce(call: &mut Call, before: State, after: State, report: &mut Report) -> Result<()> {
    let written = after.view.changed_relations(before.view.tx(), call.guard)?;
    let mut refused = Vec::new();
    for constraint in after.rules.constraints() {
        let is_old = before.rules.constraints().any(|old| old.name == constraint.name && old.text == constraint.text);
        if is_old && !is_reached(constraint, before, after, &written) {
            continue;
        }
        let warns = constraint.severity == Severity::Warn;
        match Offence::find(call, constraint, is_old.then_some(before), after) {
            Ok(offence) if offence.count == 0 => {}
            Ok(offence) if warns || (!is_old && call.options.allow_existing) => {
                let place = Some(constraint.rule.place.clone());
                report.warnings.push(Warning { message: offence.describe(call.now), place });
                report.violations.extend(offence.listed);
                report.violations.truncate(Report::MAX_LISTED);
            }
            Ok(offence) => refused.push(offence),
            Err(error) if warns && is_evaluation_error(&error) => {
                let message = format!("constraint `{}` could not be checked: {}", constraint.name, error.message);
                report.warnings.push(Warning { message, place: error.place.clone() });
            }
            Err(error) => return Err(error),
        }
    }
    if refused.is_empty() { Ok(()) } else { Err(refusal(refused, call.now, before.view.tx() > 0)) }
}

/// Whether a constraint reads, through any rules, a relation whose statements or rules have changed.
fn is_reached(constraint: &Constraint, before: State, after: State, written: &[Name]) -> bool {
    let (mut rules, mut seen) = (vec![&constraint.rule], HashSet::default());
    while let Some(rule) = rules.pop() {
        for name in rule.reads().iter().map(|read| &read.atom.relation).filter(|name| seen.insert(*name)) {
            let rules_in = |state: State| state.rules.rules(name).map(std::sync::Arc::as_ptr).collect::<Vec<_>>();
            if written.contains(name) || Relation::system(name).is_some() || rules_in(before) != rules_in(after) {
                return true;
            }
            rules.extend(after.rules.rules(name).map(|rule| &**rule));
        }
    }
    false
}

/// The violations of one constraint at instants at which they did not hold before.
struct Offence<'a> {
    constraint: &'a Constraint,
    is_new_constraint: bool,
    /// The first [`Report::MAX_LISTED`].
    listed: Vec<Violation>,
    count: usize,
    /// The first instant of any of them.
    earliest: Time,
}

impl<'a> Offence<'a> {
    /// There is no state `before` for a constraint that is new or changed.
    fn find(call: &mut Call, constraint: &'a Constraint, before: Option<State>, after: State) -> Result<Self> {
        let table = call.derive(after, &constraint.rule, Interval::ALWAYS)?;
        let old = match before
            .filter(|_| !table.is_empty())
            .map(|state| call.derive(state, &constraint.rule, Interval::ALWAYS))
        {
            Some(Ok(old)) => old,
            Some(Err(error)) if !is_evaluation_error(&error) => return Err(error),
            _ => Table::default(),
        };
        let is_new_constraint = before.is_none();
        let mut offence = Self { constraint, is_new_constraint, listed: Vec::new(), count: 0, earliest: Time::INF };
        let mut old_rows = (0..old.len()).peekable();
        for row in 0..table.len() {
            let columns = || 0..constraint.columns.len();
            let order = |&at: &usize| columns().map(|c| old.value(at, c)).cmp(columns().map(|c| table.value(row, c)));
            while old_rows.next_if(|at| order(at).is_lt()).is_some() {}
            let held = old_rows.next_if(|at| order(at).is_eq()).map(|at| old.validity(at)).unwrap_or_default();
            offence.add(&table, row, table.validity(row).subtract(&held));
        }
        Ok(offence)
    }

    fn add(&mut self, table: &Table, row: usize, valid: Validity) {
        let Some(first) = valid.intervals().first() else { return };
        self.earliest = self.earliest.min(first.from);
        self.count += 1;
        if self.listed.len() < Report::MAX_LISTED {
            self.listed.push(violation(self.constraint, table, row, valid));
        }
    }

    fn describe(&self, now: Time) -> String {
        let mut text = format!("constraint `{}` is violated", self.constraint.name);
        if let Some(first) = self.listed.first() {
            let pairs = first.columns.iter().zip(&first.values);
            let binding: Vec<_> =
                pairs.map(|(name, value)| format!("{name} = {}", crate::wording::value(value))).collect();
            if !binding.is_empty() {
                text += &format!(" by {}", binding.join(", "));
            }
            text += &crate::wording::instants(first.valid.intervals());
        }
        if self.count > 1 {
            text += &format!(", and by {} more", self.count - 1);
        }
        if self.earliest > now {
            text += ", only at instants in the future";
        }
        text
    }
}

fn refusal(offences: Vec<Offence>, now: Time, may_have_existed: bool) -> Error {
    let mut parts: Vec<_> = offences.iter().take(10).map(|offence| offence.describe(now)).collect();
    let count: usize = offences.iter().map(|offence| offence.count).sum();
    if count > Report::MAX_LISTED {
        parts.push(format!("the first {} of {count} violations are listed", Report::MAX_LISTED));
    }
    if may_have_existed && offences.iter().any(|offence| offence.is_new_constraint) {
        parts.push("to store a new constraint that the data breaks, pass --allow-existing".into());
    }
    let mut error = Error::new(ErrorCode::Constraint, parts.join("; "));
    error.violations = offences.into_iter().flat_map(|offence| offence.listed).take(Report::MAX_LISTED).collect();
    error
}

fn violation(constraint: &Constraint, table: &Table, row: usize, valid: Validity) -> Violation {
    let values = (0..constraint.columns.len()).map(|column| table.value(row, column).into_owned()).collect();
    let (columns, severity) = (constraint.columns.clone(), constraint.severity);
    Violation { constraint: constraint.name.clone(), severity, columns, values, valid }
}
