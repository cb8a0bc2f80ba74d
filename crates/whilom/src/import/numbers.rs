//! Numbers as files spell them.

use std::borrow::Cow;

use whilom_core::Value;

/// The decimal mark. The other of the two, or a no-break space, may group thousands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Decimal {
    Point,
    Comma,
}

/// The number that `text` spells, if it does and nothing of it is lost: no leading zero, plus sign or digit.
pub(super) fn exact(text: &str, decimal: Decimal) -> Option<Value> {
    if let (Some(b'1'..=b'9'), Ok(integer)) = (text.bytes().next(), text.parse()) {
        return Some(Value::Int(integer));
    }
    let plain = plain_form(text, decimal)?;
    if matches!(plain.trim_start_matches('-').as_bytes(), [b'+', ..] | [b'0', b'0'..=b'9', ..] | [.., b'.']) {
        return None;
    }
    parse(&plain).filter(|value| is_integer(&plain) || keeps_digits(&plain, value))
}

/// The number that `text` spells, rounded to the nearest float if it is no integer.
pub(super) fn nearest(text: &str, decimal: Decimal) -> Option<Value> {
    text.parse().ok().map(Value::Int).or_else(|| parse(&plain_form(text, decimal)?))
}

fn is_integer(plain: &str) -> bool {
    !plain.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'))
}

fn parse(plain: &str) -> Option<Value> {
    if is_integer(plain) { plain.parse().ok().map(Value::Int) } else { Value::number(plain.parse().ok()?) }
}

/// Whether the nearest float prints with the same significant digits.
fn keeps_digits(plain: &str, value: &Value) -> bool {
    let significant = |text: &str| {
        let digits: String =
            text.chars().take_while(|c| !matches!(c, 'e' | 'E')).filter(char::is_ascii_digit).collect();
        digits.trim_matches('0').to_owned()
    };
    if plain.len() <= 16 && !plain.contains(['e', 'E']) {
        return true;
    }
    // Most long floats were printed by a program, in the shortest form that reads back.
    if matches!(value, Value::Float(float) if zmij::Buffer::new().format(*float) == plain) {
        return true;
    }
    let (written, float) = (significant(plain), plain.parse::<f64>().unwrap_or_default());
    let places = written.len().saturating_sub(1);
    written == significant(&format!("{float:e}"))
        || (places < 20 && written == significant(&format!("{float:.places$e}")))
}

/// `text` with a decimal point, an ASCII minus and no grouping, if it has the shape of a number.
fn plain_form(text: &str, decimal: Decimal) -> Option<Cow<'_, str>> {
    let is_plain = |byte: u8| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'e' | b'E');
    if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '-' | '+' | '.' | ',' | '−')) {
        return None;
    }
    if text.bytes().all(|byte| is_plain(byte) || (byte == b'.' && decimal == Decimal::Point)) {
        return Some(text.into());
    }
    let (mark, group) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let (sign, unsigned) = text.strip_prefix(['-', '−']).map_or(("", text), |rest| ("-", rest));
    let (whole, fraction) = unsigned.split_once(mark).map_or((unsigned, None), |(whole, rest)| (whole, Some(rest)));
    let groups: Vec<_> = whole.split([group, '\u{a0}', '\u{202f}', '\u{2009}']).collect();
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|digits| digits.len() == 3 && digits.bytes().all(|byte| byte.is_ascii_digit()));
    let is_number =
        (groups.len() == 1 || is_grouped) && groups.iter().chain(&fraction).all(|g| g.bytes().all(is_plain));
    let point = if fraction.is_some() { "." } else { "" };
    is_number.then(|| format!("{sign}{}{point}{}", groups.concat(), fraction.unwrap_or_default()).into())
}
