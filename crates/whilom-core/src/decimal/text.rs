//! Decimals as text, in and out.

use std::fmt;
use std::str::FromStr;

use smallvec::SmallVec;

use super::{Decimal, LEAST_MAGNITUDE};

/// Why a text is not exactly a [`Decimal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseDecimalError {
    /// It is not digits with any sign, point and exponent.
    NotANumber,
    /// It has too many significant digits, or is nearer to 0 than any float. This is the nearest number.
    Inexact(Decimal),
    /// It is greater than any float.
    TooLarge,
}

impl fmt::Display for ParseDecimalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotANumber => "is not a number",
            Self::Inexact(Decimal::ZERO) => "is too near to 0 for a number",
            Self::Inexact(_) => "has more than 38 significant digits, the limit for a number",
            Self::TooLarge => "is too large for a number",
        })
    }
}

impl std::error::Error for ParseDecimalError {}

/// Reads what `f64` reads, apart from `inf` and `NaN`: `-12.5`, `+.5`, `5.`, `1E-3`.
impl FromStr for Decimal {
    type Err = ParseDecimalError;

    fn from_str(text: &str) -> Result<Self, ParseDecimalError> {
        let (is_negative, rest) = signed(text.as_bytes());
        let (whole, rest) = leading_digits(rest);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), leading_digits);
        let written = match rest {
            [] => Some(0),
            [b'e' | b'E', rest @ ..] => written_exponent(rest),
            _ => None,
        };
        let written = written.filter(|_| whole.len() + fraction.len() > 0).ok_or(ParseDecimalError::NotANumber)?;

        let mut digits = whole.iter().chain(fraction).map(|digit| digit - b'0').skip_while(|&digit| digit == 0);
        let mut coefficient = i128::from(digits.by_ref().take(19).fold(0, |all, digit| all * 10 + u64::from(digit)));
        for digit in digits.by_ref().take(Self::DIGITS as usize - 19) {
            coefficient = coefficient * 10 + i128::from(digit);
        }
        let exponent = written - fraction.len() as i64 + digits.clone().count() as i64;
        let (next, has_more) = (digits.next().unwrap_or(0), digits.any(|digit| digit != 0));
        // A half goes to the even digit.
        coefficient += i128::from(next > 5 || (next == 5 && (has_more || coefficient % 2 == 1)));

        let clamped = exponent.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        match Self::new(if is_negative { -coefficient } else { coefficient }, clamped) {
            Some(number) if next == 0 && !has_more => Ok(number),
            Some(number) => Err(ParseDecimalError::Inexact(number)),
            None if exponent < LEAST_MAGNITUDE => Err(ParseDecimalError::Inexact(Self::ZERO)),
            None => Err(ParseDecimalError::TooLarge),
        }
    }
}

fn signed(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

fn leading_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

fn written_exponent(text: &[u8]) -> Option<i64> {
    let (is_negative, rest) = signed(text);
    let (digits @ [_, ..], []) = leading_digits(rest) else { return None };
    let size = digits.iter().fold(0, |all: i64, digit| (all * 10 + i64::from(digit - b'0')).min(1 << 40));
    Some(if is_negative { -size } else { size })
}

/// The float nearest to `coefficient × 10^exponent`.
pub(super) fn read_as_float(coefficient: i128, exponent: i32) -> f64 {
    let mut text = SmallVec::<[u8; 64]>::from_slice(itoa::Buffer::new().format(coefficient).as_bytes());
    text.push(b'e');
    text.extend_from_slice(itoa::Buffer::new().format(exponent).as_bytes());
    str::from_utf8(&text).ok().and_then(|text| text.parse().ok()).expect("digits and an exponent are a float")
}

impl Decimal {
    /// The number that a text spells, rounded if it must be.
    pub fn parse_nearest(text: &str) -> Result<Self, ParseDecimalError> {
        text.parse()
            .or_else(|error| if let ParseDecimalError::Inexact(nearest) = error { Ok(nearest) } else { Err(error) })
    }

    /// Writes it with an exponent if it is under 0.0001, or has more than `whole_digits` before its point.
    pub(crate) fn write(self, f: &mut fmt::Formatter<'_>, whole_digits: i32) -> fmt::Result {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(self.coefficient().unsigned_abs());
        let (sign, magnitude) = (if self.coefficient() < 0 { "-" } else { "" }, self.magnitude());
        if !(-4..whole_digits).contains(&magnitude) {
            let (first, rest) = digits.split_at(1);
            return write!(f, "{sign}{first}{}{rest}e{magnitude}", if rest.is_empty() { "" } else { "." });
        }
        match usize::try_from(magnitude + 1) {
            Ok(width) if width >= digits.len() => write!(f, "{sign}{digits:0<width$}"),
            Ok(point @ 1..) => write!(f, "{sign}{}.{}", &digits[..point], &digits[point..]),
            _ => write!(f, "{sign}0.{digits:0>width$}", width = -self.exponent() as usize),
        }
    }
}

/// As the language and JSON write it.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, Self::DIGITS as i32)
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
