//! All that is wrong with a text, found without running it.

use std::sync::Arc;

use serde_json::json;
use whilom_lang::{parse_query, parse_script_within};

use super::{Reply, Request, Service, respell, spelling};
use crate::call::Call;
use crate::database::SCRIPT;
use crate::output::Json;
use crate::query::QUERY;
use crate::{ErrorCode, Place, Result, SourceText};

pub(super) fn lint(service: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    let (db, options) = (&service.db, &request.options);
    let reading = db.reading(options)?;
    let source = options.source(&request.text, if request.is_script { SCRIPT } else { QUERY });
    let parsed =
        if request.is_script { parse_script_within(source.clone(), reply.guard)? } else { parse_query(source.clone()) };
    let writes = parsed.has_writes();
    let (error, warnings) = match reading.catalog(&db.cache().rules(reading.rules_view())?).check(parsed) {
        Ok(script) => {
            (Call::new(options, reply.guard, reading.now).check_parameters(&script.parameters).err(), script.warnings)
        }
        Err(error) if matches!(error.code, ErrorCode::Corrupt | ErrorCode::Io) => return Err(error),
        Err(error) => (Some(error), Vec::new()),
    };
    let errors = error.iter().flat_map(|first| std::iter::once(first).chain(&first.more));
    let errors = errors.map(|error| diagnostic(Some(error.code), &error.message, error.place.as_ref(), &source));
    let warnings = warnings.iter().map(|warning| diagnostic(None, &warning.message, warning.place.as_ref(), &source));
    reply.document(&json!({"writes": writes, "diagnostics": errors.chain(warnings).collect::<Json>()}))
}

/// A place counts UTF-16 units, as JavaScript's strings do. One in a stored program is left out.
fn diagnostic(code: Option<ErrorCode>, message: &str, place: Option<&Place>, source: &Arc<SourceText>) -> Json {
    let mut found = match code {
        Some(code) => json!({"severity": "error", "code": code.name()}),
        None => json!({"severity": "warning"}),
    };
    found["message"] = respell(message, spelling).into();
    if let Some(place) = place.filter(|place| Arc::ptr_eq(&place.source, source)) {
        let (line, column) = place.line_and_column();
        let [from, length] = [&source.text[..place.range.start], place.text()].map(|text| text.encode_utf16().count());
        for (key, number) in [("line", line), ("column", column), ("from", from), ("to", from + length)] {
            found[key] = number.into();
        }
    }
    found
}
