//! Rewrites a program that was stored in format 1, so that it still means what it meant.

use std::sync::Arc;

use whilom_core::{Decimal, SourceText, Value};

use crate::parser::{Parser, TextKind};
use crate::yielding::YieldingSet;

/// The body of a program with quotes on each `null` that was a string, and with each number that was rounded to a
/// float written as that float. All else stays, as do names, comments and any statement that cannot be read.
pub fn upgrade_program(text: &str) -> String {
    let source = Arc::new(SourceText { name: String::new(), text: text.into() });
    let Ok(mut parser) = Parser::new(&source, TextKind::Script) else { return text.into() };
    (parser.relations, parser.leaves) = (YieldingSet::ALL, Some(Vec::new()));
    while parser.next_statement().is_some() {}
    let (mut upgraded, mut copied) = (String::new(), 0);
    for (span, is_negative) in parser.leaves.into_iter().flatten() {
        let (range, old) = (span.range(), &text[span.range()]);
        if let Some(new) = if old == "null" { Some("\"null\"".into()) } else { as_float(old, is_negative) } {
            upgraded.extend([&text[copied..range.start], &new]);
            copied = range.end;
        }
    }
    upgraded + &text[copied..]
}

/// The number that a literal stood for, without its sign, if it would now be read as another.
fn as_float(literal: &str, is_negative: bool) -> Option<String> {
    let (exact, float) = (Decimal::parse_nearest(literal).ok()?, literal.parse::<f64>().ok()?);
    let fits_64_bits = |size: i128| i64::try_from(if is_negative { -size } else { size }).is_ok();
    // Digits with no fraction but zeros were an integer, and so was a whole float.
    let (whole, fraction) = literal.split_once('.').unwrap_or((literal, ""));
    if fraction.bytes().all(|digit| digit == b'0') && whole.parse().is_ok_and(fits_64_bits) {
        return None;
    }
    let is_integer = float.fract() == 0.0 && fits_64_bits(float as i128);
    let meant = if is_integer { Decimal::new(float as i128, 0) } else { Decimal::from_f64(float) }?;
    (meant != exact).then(|| Value::from(meant).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_null_that_was_a_string_is_quoted() {
        let names =
            "relation null(null) key(null). null :- not null, null(X), X != \"null\". /* null */ materialize null.";
        assert_eq!(upgrade_program(names), names);
        let values = "p(null). q(lower(null)) :- member(null, X), null != X, M = max null : { p(_) }.";
        assert_eq!(upgrade_program(values), values.replace("null", "\"null\""));
    }

    #[test]
    fn a_number_stays_the_float_that_it_was() {
        for (old, new) in [
            ("3.14159265358979323846", "3.141592653589793"),
            ("-0.1000000000000000055511", "-0.1"),
            ("1.2345678901234567e18", "1234567890123456768"),
            ("9007199254740993.5", "9007199254740994"),
            ("9223372036854775808.0", "9223372036854776000"),
            ("3e-324", "5e-324"),
        ] {
            assert_eq!(upgrade_program(&format!("p({old}, 1.50).")), format!("p({new}, 1.50)."));
        }
        let same =
            "p(9007199254740993.0, -9223372036854775808.0, 9007199254740993, 1e300, 1.5h, \"0.12345678901234567890\").";
        assert_eq!(upgrade_program(same), same);
    }
}
