//! The values of options.

use std::time::{SystemTime, UNIX_EPOCH};

use whilom::{AsOf, Time, Value};

const TIME_FORMS: &str = "2024-01-31, 2024-01-31T09:30 or 2024-01-31T09:30:00+02:00";

#[derive(Clone, Copy)]
pub enum Instant {
    Now,
    At(Time),
}

impl Instant {
    pub fn time(self) -> Time {
        match self {
            Self::Now => Time(SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)),
            Self::At(time) => time,
        }
    }
}

pub fn instant(text: &str) -> Result<Instant, String> {
    let time = if text == "now" { Some(Instant::Now) } else { Time::parse(text).map(Instant::At) };
    time.ok_or_else(|| format!("write now, inf, -inf, or a time such as {TIME_FORMS}"))
}

pub fn as_of(text: &str) -> Result<AsOf, String> {
    let latest = || matches!(text, "latest" | "now").then_some(AsOf::Latest);
    let state = text.parse().ok().map(AsOf::Tx).or_else(latest).or_else(|| Time::parse(text).map(AsOf::Time));
    state.ok_or_else(|| format!("write a transaction's number, latest, or a time such as {TIME_FORMS}"))
}

pub fn bytes(text: &str) -> Result<usize, String> {
    let size: bytesize::ByteSize = text.parse().map_err(|_| "write a size such as 512MiB or 2GiB")?;
    Ok(usize::try_from(size.as_u64()).unwrap_or(usize::MAX))
}

pub fn pair(text: &str) -> Result<(String, String), String> {
    let (name, value) =
        text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write a name, = and a value")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn param(text: &str) -> Result<(String, Value), String> {
    let (name, json) = pair(text.trim_start_matches('$'))?;
    Ok((name, whilom::output::value_from_text(&json).map_err(|error| error.message.clone())?))
}

pub fn delimiter(text: &str) -> Result<char, String> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        _ => text.parse().map_err(|_| "write one character, or tab".to_owned()),
    }
}
