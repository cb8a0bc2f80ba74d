//! A few rows of each relation, at a cost that does not grow with the store.

use std::time::Duration;

use serde::Serialize;

use crate::call::unless_costly;
use crate::{Cancel, Database, Options, RelationSchema, Result, Validity, Value};

/// The most rows that a relation's rules may handle for its sample.
const MOST_WORK: u64 = 20_000;

/// How long the rules of all the relations may take together.
const MOST_TIME: Duration = Duration::from_secs(2);

/// One row of a sample.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SampleRow {
    /// One for each column.
    pub values: Vec<Value>,
    /// When it holds.
    pub valid: Validity,
}

impl Database {
    /// Up to `limit` rows of each of these relations, by default one, from anywhere on the timeline.
    ///
    /// A relation with statements shows some of those. Any other shows none if its rules fail, or take much work.
    pub fn samples(&self, relations: &[RelationSchema], options: &Options) -> Result<Vec<Vec<SampleRow>>> {
        let (guard, reading, most) = (options.guard()?, self.reading(options)?, options.limit.unwrap_or(1));
        let time = options.timeout.map_or(MOST_TIME, |timeout| MOST_TIME.min(timeout / 2));
        let sample = |relation: &RelationSchema| {
            guard.check(0)?;
            if relation.statements > 0 {
                let statements = reading.view().some_statements(&relation.name, most, &guard)?;
                return Ok(statements
                    .into_iter()
                    .map(|own| SampleRow { values: own.values, valid: own.valid })
                    .collect());
            }
            let Some(left) = time.checked_sub((guard.elapsed)()).filter(|_| relation.rules > 0) else {
                return Ok(Vec::new());
            };
            let variables = Vec::from_iter((0..relation.columns.len()).map(|at| format!("X{at}")));
            let (goal, stop) = (format!("{}({})", relation.name, variables.join(", ")), Cancel::default());
            let aside = Options { timeout: Some(left), ..options.clone().ever().limit(most).threads(1).cancel(&stop) };
            let derive = || self.find_query(&reading, &goal, &aside)?.answer(self, &reading, &aside, &aside.guard()?);
            let Ok(answer) = unless_costly(stop, MOST_WORK, derive) else { return Ok(Vec::new()) };
            Ok(answer.rows().map(|row| SampleRow { values: row.values(), valid: row.valid() }).collect())
        };
        relations.iter().map(sample).collect()
    }
}
