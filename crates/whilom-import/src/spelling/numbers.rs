//! Numbers as files spell them.

use std::borrow::Cow;

use whilom_core::{Decimal as Number, ParseDecimalError, Value};

/// The decimal mark. The other of the two, a space or an apostrophe may group thousands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Decimal {
    Point,
    Comma,
}

/// The byte 1, eight times.
pub(crate) const EACH_BYTE: u64 = u64::MAX / 255;

/// Room for the largest float with its thousands grouped.
const LONGEST_GROUPED: usize = 1000;

impl Decimal {
    /// The decimal mark, and the one that groups.
    pub fn marks(self) -> (char, char) {
        if self == Self::Point { ('.', ',') } else { (',', '.') }
    }
}

/// The number that `text` spells, if it does and nothing of it is lost: no leading zero, plus sign or digit.
#[inline]
pub(crate) fn exact(text: &str, decimal: Decimal) -> Option<Value> {
    if let Some(number) = short(text, decimal) {
        return Some(number);
    }
    let plain = plain_form(text, decimal)?;
    // Phone numbers have spaces too, but no fraction.
    if text.contains(' ') && !plain.contains('.') {
        return None;
    }
    if matches!(plain.trim_start_matches('-').as_bytes(), [b'+', ..] | [b'0', b'0'..=b'9', ..] | [.., b'.']) {
        return None;
    }
    plain.parse::<Number>().ok().map(Value::from)
}

/// The number that `text` spells, rounded if it has more digits than a number holds.
#[inline]
pub(crate) fn nearest(text: &str, decimal: Decimal) -> Option<Value> {
    short(text, decimal).or_else(|| Number::parse_nearest(&plain_form(text, decimal)?).ok().map(Value::from))
}

/// Whether [`nearest`] rounds `text`.
pub(crate) fn is_rounded(text: &str, decimal: Decimal) -> bool {
    let is_inexact = |plain: Cow<str>| matches!(plain.parse::<Number>(), Err(ParseDecimalError::Inexact(_)));
    (text.len() > Number::DIGITS as usize || text.contains(['e', 'E']))
        && plain_form(text, decimal).is_some_and(is_inexact)
}

/// The integer that prints as `text`. It reads eight digits at a time.
#[inline]
pub(crate) fn integer(text: &str) -> Option<i64> {
    let ([b'-', digits @ ..] | digits) = text.as_bytes();
    if !matches!(digits, [b'1'..=b'9', ..]) || digits.len() > 19 {
        return (text == "0").then_some(0);
    }
    let ((words, rest), mut number) = (digits.as_chunks(), 0_u64);
    for word in words {
        number = number * 100_000_000 + leading_digits(u64::from_le_bytes(*word)).filter(|(count, _)| *count == 8)?.1;
    }
    for byte in rest {
        number = number * 10 + u64::from(byte.is_ascii_digit().then(|| byte - b'0')?);
    }
    if digits.len() < text.len() { 0_i64.checked_sub_unsigned(number) } else { number.try_into().ok() }
}

/// How many of eight bytes are leading digits, and their value, found without a branch for each.
#[inline(always)]
pub(crate) fn leading_digits(word: u64) -> Option<(usize, u64)> {
    let values = word ^ (EACH_BYTE * u64::from(b'0'));
    let others = (values.wrapping_add(EACH_BYTE * 0x76) | values) & (EACH_BYTE * 0x80);
    let count = others.trailing_zeros() / 8;
    let values = values.checked_shl(64 - 8 * count)?;
    let pairs = (values.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((count as usize, fours.wrapping_mul(10_000 << 32 | 1) >> 32))
}

/// Reads the usual number in one pass: an integer, or at most 15 digits with a fraction. Neither has a leading zero.
#[inline]
fn short(text: &str, decimal: Decimal) -> Option<Value> {
    const POWERS: [f64; 15] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
    let (sign, bytes) = text.strip_prefix('-').map_or((1, text.as_bytes()), |rest| (-1, rest.as_bytes()));
    if bytes.len() > POWERS.len() {
        return integer(text).map(Value::Int);
    }
    if bytes.is_empty() || matches!(bytes, [b'0', b'0'..=b'9', ..]) {
        return None;
    }
    let (mut digits, mut places) = (0_i64, 0);
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits * 10 + i64::from(byte - b'0'),
            _ if byte == decimal.marks().0 as u8 && places == 0 && at + 1 < bytes.len() => {
                places = bytes.len() - at - 1
            }
            _ => return None,
        }
    }
    // Both floats are exact, so their quotient is the nearest float, and no other decimal this short has it.
    Value::number((sign * digits) as f64 / POWERS[places])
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
