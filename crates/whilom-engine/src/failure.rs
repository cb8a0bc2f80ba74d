//! Bindings on which a computation failed. Evaluation goes on without them, and ends by asking which are errors.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use whilom_core::{Error, Guard, Interval, Place, Result, Rows, Value};
use whilom_plan::{Plan, Reach, Site};

use crate::profile::abridged;

/// About what one failure holds, with its message.
const FAILURE_BYTES: usize = 400;

/// One binding that failed.
pub(crate) struct Failure {
    /// The value of each of the site's variables, where it had one.
    pub values: Vec<Option<Value>>,
    pub span: Interval,
    pub error: Error,
}

/// The failures so far, grouped by site, and by which of its variables had values.
#[derive(Default)]
pub(crate) struct Failures(Mutex<BTreeMap<(Site, Vec<bool>), Group>>);

struct Group {
    literal: Place,
    rule: Place,
    errors: BTreeMap<(Vec<Value>, Interval), Error>,
}

impl Failures {
    pub fn note(
        &self,
        site: Option<Site>,
        [literal, rule]: [&Place; 2],
        failures: Vec<Failure>,
        guard: &Guard,
    ) -> Result<()> {
        let Some((site, first)) = site.zip(failures.first()) else { return Ok(()) };
        let mut groups = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let group = groups.entry((site, first.values.iter().map(Option::is_some).collect()));
        let group =
            group.or_insert_with(|| Group { literal: literal.clone(), rule: rule.clone(), errors: BTreeMap::new() });
        for Failure { values, span, error } in failures {
            group.errors.insert((values.into_iter().flatten().collect(), span), error);
        }
        guard.charge(groups.values().map(|group| group.errors.len() * FAILURE_BYTES).sum()).map(drop)
    }

    /// Fails with the first of them that is an error, naming its rule and pointing at its literal. `evaluate` answers a
    /// plan of [`Plan::for_failures`].
    pub fn raise(self, plan: &Plan, mut evaluate: impl FnMut(&Plan, Reach) -> Result<Rows>) -> Result<()> {
        let groups = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        for ((site, known), Group { literal, rule, errors }) in groups {
            let (bindings, mut errors): (Vec<_>, Vec<_>) = errors.into_iter().unzip();
            let numbered = bindings.into_iter().zip(0u32..).map(|((mut values, span), number)| {
                values.push(number.into());
                (values, span)
            });
            let (question, reach) = plan.for_failures(site, &known, numbered.collect());
            if let Some(&first) = evaluate(&question, reach)?.columns[0].iter().min() {
                let mut error = errors.swap_remove(first as usize);
                error.message = format!("{} (in `{}`)", error.message, abridged(plan.rule_of(site).unwrap_or(&rule)));
                return Err(error.at(&literal));
            }
        }
        Ok(())
    }
}
