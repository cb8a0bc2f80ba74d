//! All that is wrong with a text, found without running it.

use std::sync::Arc;

use whilom_lang::{parse_query, parse_script_within};

use crate::call::Call;
use crate::options::QUERY;
use crate::options::SCRIPT;
use crate::{Database, Error, ErrorCode, Options, Place, Result, Warning};

/// What the checker says of a text. A message has a place only if that is in the text itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lint {
    /// Whether the text has a write.
    pub writes: bool,
    /// Why it would be refused.
    pub errors: Vec<Error>,
    /// What is allowed and is probably a mistake.
    pub warnings: Vec<Warning>,
}

impl Database {
    /// Checks a query, or a script, against the store and the options' parameters. It runs nothing.
    pub fn lint(&self, text: &str, is_script: bool, options: &Options) -> Result<Lint> {
        let (guard, reading) = (options.guard()?, self.reading(options)?);
        let source = options.source(text, if is_script { SCRIPT } else { QUERY });
        let parsed = if is_script { parse_script_within(source.clone(), &guard)? } else { parse_query(source.clone()) };
        let writes = parsed.has_writes();
        let (error, mut warnings) = match reading.catalog(&self.rules(reading.rules_view())?, options).check(parsed) {
            Ok(script) => {
                (Call::new(options, &guard, reading.now).check_parameters(&script.parameters).err(), script.warnings)
            }
            Err(error) if matches!(error.code, ErrorCode::Corrupt | ErrorCode::Io) => return Err(error),
            Err(error) => (Some(error), Vec::new()),
        };
        let mut errors = Vec::from_iter(error);
        let more = errors.first_mut().map(|first| std::mem::take(&mut first.more));
        errors.extend(more.into_iter().flatten());
        let places = errors.iter_mut().map(|it| &mut it.place).chain(warnings.iter_mut().map(|it| &mut it.place));
        places.for_each(|place| _ = place.take_if(|place: &mut Place| !Arc::ptr_eq(&place.source, &source)));
        Ok(Lint { writes, errors, warnings })
    }
}
