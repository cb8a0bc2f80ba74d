//! Numbers as files spell them.

use std::borrow::Cow;

use whilom_core::Value;

/// The decimal mark. The other of the two, a space or an apostrophe may group thousands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Decimal {
    Point,
    Comma,
}

/// Room for the largest float with its thousands grouped.
const LONGEST_GROUPED: usize = 1000;

impl Decimal {
    /// The decimal mark, and the one that groups.
    pub fn marks(self) -> (char, char) {
        if self == Self::Point { ('.', ',') } else { (',', '.') }
    }
}

/// The number that `text` spells, if it does and nothing of it is lost: no leading zero, plus sign or digit.
pub(crate) fn exact(text: &str, decimal: Decimal) -> Option<Value> {
    if let (Some(b'1'..=b'9'), Ok(integer)) = (text.bytes().next(), text.parse()) {
        return Some(Value::Int(integer));
    }
    let plain = plain_form(text, decimal)?;
    // Phone numbers have spaces too, but no fraction.
    if text.contains(' ') && !plain.contains('.') {
        return None;
    }
    if matches!(plain.trim_start_matches('-').as_bytes(), [b'+', ..] | [b'0', b'0'..=b'9', ..] | [.., b'.']) {
        return None;
    }
    parse(&plain).filter(|value| whole_part(&plain).is_some() || keeps_digits(&plain, value))
}

/// The number that `text` spells, rounded to the nearest float if it is no integer.
pub(crate) fn nearest(text: &str, decimal: Decimal) -> Option<Value> {
    text.parse().ok().map(Value::Int).or_else(|| parse(&plain_form(text, decimal)?))
}

fn is_integer(plain: &str) -> bool {
    !plain.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'))
}

/// The integer that `7` or `7.00` is. Reading a long one as a float could round it.
fn whole_part(plain: &str) -> Option<i64> {
    let (whole, fraction) = plain.split_once('.').unwrap_or((plain, ""));
    fraction.bytes().all(|digit| digit == b'0').then(|| whole.parse().ok())?
}

fn parse(plain: &str) -> Option<Value> {
    let float = || Value::number(plain.parse().ok().filter(|_| !is_integer(plain))?);
    whole_part(plain).map(Value::Int).or_else(float)
}

/// Whether a number has a shorter spelling, or may have: it has an exponent, groups or a spare zero, say.
pub(crate) fn is_padded(text: &str, decimal: Decimal) -> bool {
    let (mark, unsigned) = (decimal.marks().0, text.strip_prefix('-').unwrap_or(text));
    let is_plain = unsigned.starts_with(|c: char| c.is_ascii_digit())
        && unsigned.bytes().all(|byte| byte.is_ascii_digit() || byte == mark as u8);
    !is_plain || text == "-0" || (text.ends_with('0') && text.contains(mark))
}

/// Whether a number's groups of thousands are unlikely to be a list of codes or the parts of an IP address.
pub(crate) fn is_plainly_grouped(text: &str, decimal: Decimal) -> bool {
    let groups: Vec<_> = text.split(decimal.marks().1).collect();
    let is_address = decimal == Decimal::Comma && groups.len() == 4;
    groups.len() > 1 && !is_address && groups.iter().any(|group| group.len() < 3 || group.starts_with('0'))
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
    if text.len() > LONGEST_GROUPED {
        return None;
    }
    let (mark, group) = decimal.marks();
    let (sign, unsigned) = text.strip_prefix(['-', '−']).map_or(("", text), |rest| ("-", rest));
    let (whole, fraction) = unsigned.split_once(mark).map_or((unsigned, None), |(whole, rest)| (whole, Some(rest)));
    let groups: Vec<_> = whole.split([group, ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’']).collect();
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|digits| digits.len() == 3 && digits.bytes().all(|byte| byte.is_ascii_digit()));
    let is_number =
        (groups.len() == 1 || is_grouped) && groups.iter().chain(&fraction).all(|g| g.bytes().all(is_plain));
    let point = if fraction.is_some() { "." } else { "" };
    is_number.then(|| format!("{sign}{}{point}{}", groups.concat(), fraction.unwrap_or_default()).into())
}
