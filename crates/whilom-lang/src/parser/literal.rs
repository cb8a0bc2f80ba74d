//! The value of a literal token.

use whilom_core::{Decimal, Duration, Error, ErrorCode, ParseDecimalError, Result, Time, Value};

use crate::diagnostics::excerpt;
use crate::lexer::Kind;

/// `negative` says that a `-` stands before it. The sign is read with the digits, or the least integer and the years
/// before 0 could not be written.
pub(super) fn value(kind: Kind, text: &str, negative: bool) -> Result<Value> {
    match kind {
        Kind::String => string(&text[1..text.len() - 1]),
        Kind::Date => date(text, negative),
        Kind::StatementId => text[1..].parse().map(Value::Statement).map_err(|_| {
            refuse(text, "is not a statement's id, which is `#` and a number, as in `#42`: quote it if it is text")
        }),
        Kind::Node => match u128::from_str_radix(&text[2..], 16) {
            Ok(bits) if text.len() == 34 => Ok(Value::Node(bits.to_be_bytes())),
            _ => Err(refuse(text, "is not a node, which has 32 hexadecimal digits: make one with `node(…)`")),
        },
        _ => quantity(text, negative),
    }
}

#[cold]
fn refuse(text: &str, problem: &str) -> Error {
    Error::new(ErrorCode::Syntax, format!("`{}` {problem}", excerpt(text)))
}

fn date(text: &str, negative: bool) -> Result<Value> {
    let time = if negative { Time::parse(&format!("-{text}")) } else { Time::parse(text) };
    time.map(Value::Time).ok_or_else(|| {
        let problem = "is no date: write a real one as 2024-03-01 or 2024-03-01T09:30, quote it if it is text, or put \
                       spaces around the `-` if it is a subtraction";
        refuse(text, problem)
    })
}

fn quantity(text: &str, negative: bool) -> Result<Value> {
    if let (Ok(int), false) = (text.parse::<i64>(), text.starts_with('0')) {
        return Ok(Value::Int(if negative { -int } else { int }));
    }
    let digits_from = |start: usize| start + text[start..].bytes().take_while(u8::is_ascii_digit).count();
    let whole = digits_from(0);
    if whole > 1 && text.starts_with('0') {
        return Err(refuse(text, "has a leading zero, which a number would lose: quote it, or drop the zero"));
    }
    match text.parse::<Decimal>() {
        Err(ParseDecimalError::NotANumber) => {}
        Err(_) if whole == text.len() => {
            return Err(refuse(text, "has more than 38 digits: quote it if it is an id, or add `.0` to round it"));
        }
        Err(ParseDecimalError::TooLarge) => {
            return Err(refuse(text, "is too large for a number: quote it if it is text"));
        }
        Ok(number) | Err(ParseDecimalError::Inexact(number)) => {
            return Ok(if negative { -number } else { number }.into());
        }
    }
    let end = if text[whole..].starts_with('.') { digits_from(whole + 1) } else { whole };
    check_unit(text, &text[end..])?;
    let length = if negative { Duration::parse(&format!("-{text}")) } else { Duration::parse(text) };
    length.map(Value::Duration).ok_or_else(|| refuse(text, "is too long for a duration: in a window, write `inf`"))
}

fn check_unit(text: &str, unit: &str) -> Result<()> {
    if Duration::UNITS.iter().any(|(name, _)| *name == unit) {
        return Ok(());
    }
    let problem = match unit {
        "m" | "M" => "could be minutes or months: write `min` for minutes, or days, as in `30d`",
        "mo" | "mon" | "month" | "months" | "y" | "yr" | "yrs" | "year" | "years" => {
            "has no fixed length, as months and years vary: count days, as in `30d` or `365d`, or write `add_months(T, N)`"
        }
        _ if unit.starts_with('_') => "has a `_`: write the number without separators, or quote it",
        _ => {
            "has no known unit: a duration has one of `ms`, `s`, `min`, `h`, `d` and `w`, as in `90min` or \
              `1h + 30min`; quote it if it is text"
        }
    };
    Err(refuse(text, problem))
}

fn string(quoted: &str) -> Result<Value> {
    let unescaped = quoted.contains('\\').then(|| unescape(quoted)).transpose()?;
    within_limit(unescaped.as_deref().unwrap_or(quoted)).map(Value::from)
}

pub(super) fn within_limit(text: &str) -> Result<&str> {
    if text.len() > Value::MAX_BYTES {
        let message = "this string is longer than 16 MiB, the limit for one value: store its path, or its parts";
        return Err(Error::new(ErrorCode::Limit, message));
    }
    Ok(text)
}

fn unescape(mut rest: &str) -> Result<String> {
    let mut text = String::with_capacity(rest.len());
    while let Some(backslash) = rest.find('\\') {
        text.push_str(&rest[..backslash]);
        rest = &rest[backslash..];
        let (character, length) = escape(rest)?;
        text.push(character);
        rest = &rest[length..];
    }
    Ok(text + rest)
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &str) -> Result<(char, usize)> {
    let start = |characters| text.chars().take(characters).collect::<String>();
    let character = match text.as_bytes().get(1) {
        Some(same @ (b'"' | b'\'' | b'\\' | b'/')) => char::from(*same),
        Some(b'b') => '\u{8}',
        Some(b'f') => '\u{c}',
        Some(b'n') => '\n',
        Some(b'r') => '\r',
        Some(b't') => '\t',
        Some(b'u') => {
            let units = [0, 6].into_iter().map_while(|offset| code_unit(text.get(offset..offset + 6)?));
            let decoded = char::decode_utf16(units).next().and_then(|decoded| decoded.ok());
            let problem = "is no character: `\\u` takes four hexadecimal digits, and a surrogate needs its pair";
            return decoded.map(|c| (c, 6 * c.len_utf16())).ok_or_else(|| refuse(&start(6), problem));
        }
        _ => return Err(refuse(&start(2), "is not one of JSON's escapes: write `\\\\` for a backslash")),
    };
    Ok((character, 2))
}

fn code_unit(escape: &str) -> Option<u16> {
    let digits = escape.strip_prefix("\\u").filter(|digits| !digits.starts_with('+'))?;
    u16::from_str_radix(digits, 16).ok()
}
