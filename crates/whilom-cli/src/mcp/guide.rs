//! The `guide` tool, which teaches the language one topic at a time.

use whilom::{Error, ErrorCode, Result};

use super::arguments::Arguments;

/// Each topic with its page, which ends by saying how to read the examples.
macro_rules! pages {
    ($($topic:literal)*) => {
        &[$(($topic, concat!(include_str!(concat!("guide/", $topic, ".md")), "\n", include_str!("guide/notation.md")))),*]
    };
}

const PAGES: &[(&str, &str)] = pages! {
    "values" "rules" "time" "calendars" "aggregates" "ranking" "search" "writing" "columns" "constraints" "history" "recipes"
};

pub fn topics() -> Vec<&'static str> {
    PAGES.iter().map(|(topic, _)| *topic).collect()
}

/// The page that a call asks for.
pub fn page(mut arguments: Arguments) -> Result<&'static str> {
    let asked = arguments.take(&["topic"])?;
    let page = PAGES.iter().find(|(topic, _)| asked.get("topic").is_some_and(|asked| asked == topic));
    let cause = match (page, arguments.any_name()) {
        (Some((_, page)), None) => return Ok(page),
        (_, Some(name)) => format!("`guide` takes no `{name}`"),
        (None, None) => "`guide` needs one of its topics".into(),
    };
    Err(Error::new(ErrorCode::Input, format!("{cause}: give as `topic` one of {}", topics().join(", "))))
}
