//! Violations: all those of a state, and the verdict on those that a transaction brings.

use whilom_core::{Error, ErrorCode, Name, Result, Severity, Time, Validity, Value, Violation, Warning};
use whilom_engine::Table;
use whilom_lang::Constraint;

use crate::call::state::State;
use crate::call::{Call, is_evaluation_error};
use crate::{Check, Report, When};

/// Every violation in a state, within the time that the call asks for.
pub(crate) fn check(call: &mut Call, state: State, has_own_rules: bool) -> Result<Check> {
    let (window, _) = call.window(When::Ever)?;
    let mut constraints: Vec<_> = state.rules.constraints().collect();
    // A limit must not hide the violations that fail the check.
    let yields_place = |constraint: &Constraint| call.options.limit.is_some() && constraint.severity == Severity::Warn;
    constraints.sort_by_key(|constraint| (yields_place(constraint), &constraint.name));
    let (violations, warnings, during) = (Vec::new(), Vec::new(), call.options.clipped_to(call.now));
    let mut check = Check { tx: state.view.tx(), during, violations, warnings, cut: false, failed: false };
    let (mut charge, mut earlier) = (call.guard.no_charge(), 0);
    for constraint in constraints {
        let table = match call.run_plan(state, &state.plan_with_beliefs(&constraint.rule, has_own_rules), window) {
            Ok(table) => table,
            Err(error) => {
                check.warnings.push(excuse(constraint, error)?);
                continue;
            }
        };
        let page = call.options.page(earlier + table.len());
        let listed = page.start.saturating_sub(earlier)..page.end.saturating_sub(earlier);
        earlier += table.len();
        check.cut = page.end < earlier;
        let bytes = size_of::<Violation>() + constraint.columns.len() * (size_of::<Name>() + size_of::<Value>());
        charge.set((check.violations.len() + listed.len()) * bytes)?;
        check.violations.extend(listed.map(|row| violation(constraint, &table, row, table.validity(row))));
        check.failed |= constraint.severity == Severity::Error && !table.is_empty();
    }
    Ok(check)
}

/// Makes a warning of an evaluation error in a `warn` constraint, which refuses nothing. Any other error stands.
fn excuse(constraint: &Constraint, error: Error) -> Result<Warning> {
    if constraint.severity != Severity::Warn || !is_evaluation_error(&error) {
        return Err(error);
    }
    let message = error.to_message().after(&format!("constraint `{}` could not be checked: ", constraint.name));
    Ok(Warning::new(message, error.place.clone()))
}

/// The offences that refuse a transaction.
#[derive(Default)]
pub(crate) struct Verdict<'a>(Vec<Offence<'a>>);

impl<'a> Verdict<'a> {
    /// Takes what was found of one constraint, and reports it at once if it refuses nothing.
    pub fn add(
        &mut self,
        constraint: &Constraint,
        offence: Result<Offence<'a>>,
        call: &Call,
        report: &mut Report,
    ) -> Result<()> {
        let warns = constraint.severity == Severity::Warn;
        match offence {
            Ok(offence) if offence.count == 0 => {}
            Ok(offence) if warns || (offence.is_new_constraint && call.options.allow_existing) => {
                let place = Some(constraint.rule.place.clone());
                report.warnings.push(Warning::new(offence.describe(call.now), place));
                report.violations.extend(offence.listed);
                report.violations.truncate(Report::MAX_LISTED);
            }
            Ok(offence) => self.0.push(offence),
            Err(error) => report.warnings.push(excuse(constraint, error)?),
        }
        Ok(())
    }

    /// Fails as `constraint` if there is any.
    pub fn conclude(self, now: Time, may_waive: bool) -> Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(refusal(self.0, now, may_waive)) }
    }
}

/// The violations of one constraint at instants at which they did not hold before.
pub(crate) struct Offence<'a> {
    constraint: &'a Constraint,
    is_new_constraint: bool,
    /// The first [`Report::MAX_LISTED`].
    listed: Vec<Violation>,
    count: usize,
    /// The first instant of any of them.
    earliest: Time,
}

impl<'a> Offence<'a> {
    pub fn none(constraint: &'a Constraint) -> Self {
        Self { constraint, is_new_constraint: false, listed: Vec::new(), count: 0, earliest: Time::INF }
    }

    /// The violations in `table`, less the instants that they have in `old`.
    pub fn between(constraint: &'a Constraint, is_new_constraint: bool, old: &Table, table: &Table) -> Self {
        let mut offence = Self { is_new_constraint, ..Self::none(constraint) };
        let mut old_rows = (0..old.len()).peekable();
        for row in 0..table.len() {
            let columns = || 0..constraint.columns.len();
            let order = |&at: &usize| columns().map(|c| old.value(at, c)).cmp(columns().map(|c| table.value(row, c)));
            while old_rows.next_if(|at| order(at).is_lt()).is_some() {}
            let held = old_rows.next_if(|at| order(at).is_eq()).map(|at| old.validity(at)).unwrap_or_default();
            offence.add(table, row, table.validity(row).subtract(&held));
        }
        offence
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

fn refusal(offences: Vec<Offence>, now: Time, may_waive: bool) -> Error {
    let mut parts: Vec<_> = offences.iter().take(10).map(|offence| offence.describe(now)).collect();
    let count: usize = offences.iter().map(|offence| offence.count).sum();
    if count > Report::MAX_LISTED {
        parts.push(format!("the first {} of {count} violations are listed", Report::MAX_LISTED));
    }
    let mut error = Error::new(ErrorCode::Constraint, parts.join("; "));
    if may_waive && offences.iter().any(|offence| offence.is_new_constraint) {
        error = error.hint("; to store a new constraint that the data breaks, pass <allow_existing>");
    }
    error.violations = offences.into_iter().flat_map(|offence| offence.listed).take(Report::MAX_LISTED).collect();
    error
}

fn violation(constraint: &Constraint, table: &Table, row: usize, valid: Validity) -> Violation {
    let values = (0..constraint.columns.len()).map(|column| table.value(row, column).into_owned()).collect();
    let (columns, severity) = (constraint.columns.clone(), constraint.severity);
    Violation { constraint: constraint.name.clone(), severity, columns, values, valid }
}
