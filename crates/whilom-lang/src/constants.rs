//! Refuses a constant unit, zone or regular expression that no row could make right, before any is read.

use std::sync::Arc;

use whilom_core::{Error, ErrorCode, Function, Result, SourceText, Time, Unit, Value, Zone};

use crate::names::nearest;
use crate::syntax::Term;

/// The arguments of a call, of which there are the right number.
pub(crate) fn check_call(function: Function, arguments: &[Term<'_>], source: &Arc<SourceText>) -> Result<()> {
    match (function, arguments) {
        (Function::StartOf, [_, unit, ..]) => check(unit, source, known_unit)?,
        (Function::StrExtract, [_, regex, group @ ..]) => check(regex, source, |regex| {
            let group = group.iter().filter_map(|group| group.value()?.ok());
            function.apply(&Vec::from_iter(["".into(), regex.clone()].into_iter().chain(group))).map(drop)
        })?,
        _ => {}
    }
    let zone = function.zone_position().and_then(|position| arguments.get(position));
    zone.map_or(Ok(()), |zone| check(zone, source, known_zone))
}

/// The four or five arguments of `every`.
pub(crate) fn check_every(arguments: &[Term<'_>], source: &Arc<SourceText>) -> Result<()> {
    let [unit, from, to, each, zone @ ..] = arguments else { return Ok(()) };
    check(unit, source, known_unit)?;
    for (term, endless) in [(from, Some(Time::NEG_INF)), (to, Some(Time::INF)), (each, None)] {
        check(term, source, |value| match value {
            Value::Time(time) if Some(*time) == endless => {
                let fix = "give it a finite end, such as `now` or a date";
                Err(Error::new(ErrorCode::Arithmetic, format!("with `{time}`, the range of `every` is endless: {fix}")))
            }
            Value::Time(_) => Ok(()),
            other => {
                let form = "write `every(month, 2023-01-01, 2024-01-01, T)`, with any zone after `T`";
                let message = format!("{} is a {}, and a time belongs here: {form}", other.brief(), other.kind());
                Err(Error::new(ErrorCode::Type, message))
            }
        })?;
    }
    zone.iter().try_for_each(|zone| check(zone, source, known_zone))
}

/// Tests a term's value, if it is a constant other than `null`.
fn check(term: &Term<'_>, source: &Arc<SourceText>, test: impl Fn(&Value) -> Result<()>) -> Result<()> {
    let Some(Ok(value)) = term.value() else { return Ok(()) };
    if value.is_null() { Ok(()) } else { test(&value).map_err(|error| error.at(&term.span.place(source))) }
}

fn known_unit(value: &Value) -> Result<()> {
    let name = value.as_str().unwrap_or_default();
    if Unit::named(name).is_some() {
        return Ok(());
    }
    let fix = match nearest(name, Unit::ALL.map(|(_, name)| name)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "write `day`, `week`, `month`, `quarter` or `year`".into(),
    };
    Err(Error::new(ErrorCode::Type, format!("{} is no unit of the calendar: {fix}", value.brief())))
}

fn known_zone(value: &Value) -> Result<()> {
    let name = value.as_str().unwrap_or_default();
    if Zone::named(name).is_some() {
        return Ok(());
    }
    let (zones, city) = (Zone::names(), |zone: &str| zone.rsplit('/').next().unwrap_or(zone).replace(' ', "_"));
    let of_city = zones.iter().filter(|zone| city(zone).eq_ignore_ascii_case(&city(name))).min();
    // `Etc/GMT+2` is two hours behind UTC, so it is the opposite of what `GMT+2` means to most people.
    let fix = match of_city.or_else(|| nearest(name, &zones)).filter(|_| !name.contains(|c: char| c.is_ascii_digit())) {
        Some(near) => format!("did you mean \"{near}\"?"),
        None => "write a name such as \"Europe/Berlin\", or an offset such as \"+02:00\"".into(),
    };
    Err(Error::new(ErrorCode::Type, format!("{} is no time zone: {fix}", value.brief())))
}
