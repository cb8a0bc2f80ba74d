//! The values of options, as the command line and requests spell them. An `Err` says how to write one.

use crate::{AsOf, Interval, Time, When, host};

const TIME_FORMS: &str = "2024-01-31, 2024-01-31T09:30 or 2024-01-31T09:30:00+02:00";

/// A valid time that an option names.
#[derive(Clone, Copy, Debug)]
pub enum Instant {
    /// That of the call.
    Now,
    /// This one.
    At(Time),
}

impl Instant {
    /// Which it is, by the machine's clock.
    pub fn time(self) -> Time {
        match self {
            Self::Now => host::now(),
            Self::At(time) => time,
        }
    }
}

/// Reads `now`, or a time.
pub fn instant(text: &str) -> Result<Instant, String> {
    let time = if text == "now" { Some(Instant::Now) } else { Time::parse(text).map(Instant::At) };
    time.ok_or_else(|| format!("write now, inf, -inf, or a time such as {TIME_FORMS}"))
}

/// The valid time that these four options ask for, if they ask for any.
pub fn when(at: Option<Instant>, from: Option<Instant>, to: Option<Instant>, ever: bool) -> Option<When> {
    let end = |end: Option<Instant>, open| end.map_or(open, Instant::time);
    match at {
        Some(Instant::Now) => Some(When::Now),
        Some(Instant::At(time)) => Some(When::At(time)),
        None if from.is_none() && to.is_none() => ever.then_some(When::Ever),
        None => Some(When::During(Interval::new(end(from, Time::NEG_INF), end(to, Time::INF)))),
    }
}

/// Reads a transaction's number, `latest`, or a time.
pub fn as_of(text: &str) -> Result<AsOf, String> {
    let latest = || matches!(text, "latest" | "now").then_some(AsOf::Latest);
    let state = text.parse().ok().map(AsOf::Tx).or_else(latest).or_else(|| Time::parse(text).map(AsOf::Time));
    state.ok_or_else(|| format!("write a transaction's number, latest, or a time such as {TIME_FORMS}"))
}

/// Reads a size, such as `512MiB`.
pub fn bytes(text: &str) -> Result<usize, String> {
    let size: bytesize::ByteSize = text.parse().map_err(|_| "write a size such as 512MiB or 2GiB")?;
    Ok(usize::try_from(size.as_u64()).unwrap_or(usize::MAX))
}

/// Reads one character, or `tab`.
pub fn delimiter(text: &str) -> Result<char, String> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        _ => text.parse().map_err(|_| "write one character, or tab".to_owned()),
    }
}
