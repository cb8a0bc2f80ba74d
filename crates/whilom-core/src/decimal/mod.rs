//! Exact decimal numbers, and the way between them and floats.

mod arithmetic;
mod sum;
mod text;

use std::cmp::Ordering;

pub(crate) use arithmetic::{Rounded, Rounding};
pub use sum::ExactSum;
pub use text::ParseDecimalError;

/// A number as `coefficient × 10^exponent`, of at most [`Decimal::DIGITS`] significant digits, within the range of `f64`.
///
/// The coefficient has no trailing zero, so equal numbers have equal parts.
///
/// ```
/// use whilom_core::{Decimal, Value};
///
/// let price: Decimal = "19.990".parse()?;
/// assert_eq!((price.coefficient(), price.exponent()), (1999, -2));
/// assert_eq!(Value::from(price), Value::Float(19.99));
/// # Ok::<(), whilom_core::ParseDecimalError>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
// Packed, it leaves a `Value` at 24 bytes.
#[repr(C, packed(2))]
pub struct Decimal {
    coefficient: i128,
    exponent: i16,
}

/// The powers of ten that an `i128` holds.
const POWERS: [i128; 39] = {
    let (mut powers, mut at) = ([1; 39], 1);
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

/// A float holds each integer up to this, and each power of ten up to [`EXACT_FLOAT_POWER`], so one operation on two of
/// those is correctly rounded.
const EXACT_FLOAT_INTEGER: u128 = 1 << 53;
const EXACT_FLOAT_POWER: u32 = 22;

/// The powers of ten of the least float and of the greatest.
const LEAST_MAGNITUDE: i64 = -324;
const GREATEST_MAGNITUDE: i64 = 308;

impl Decimal {
    /// The most significant digits in a number.
    pub const DIGITS: u32 = 38;

    /// 0.
    pub const ZERO: Self = Self { coefficient: 0, exponent: 0 };

    /// `coefficient × 10^exponent`, unless that has too many digits or lies outside the range of a float.
    #[inline]
    pub fn new(coefficient: i128, exponent: i32) -> Option<Self> {
        if coefficient == 0 {
            return Some(Self::ZERO);
        }
        let (coefficient, zeros) = without_zeros(coefficient);
        let number = Self { coefficient, exponent: exponent.checked_add(zeros)?.try_into().ok()? };
        let is_in_range = number.exponent.unsigned_abs() < 256
            || match i64::from(number.magnitude()) {
                GREATEST_MAGNITUDE => number.to_f64().is_finite(),
                magnitude => (LEAST_MAGNITUDE..GREATEST_MAGNITUDE).contains(&magnitude),
            };
        (coefficient.unsigned_abs() < POWERS[Self::DIGITS as usize] as u128 && is_in_range).then_some(number)
    }

    /// The shortest decimal that reads back as this float, unless it is not finite.
    #[inline]
    pub fn from_f64(float: f64) -> Option<Self> {
        match millionths(float) {
            Some(millionths) => Self::new(millionths.into(), -6),
            None => zmij::Buffer::new().format(float).parse().ok(),
        }
    }

    /// Its digits, with its sign.
    #[inline]
    pub fn coefficient(self) -> i128 {
        self.coefficient
    }

    /// The power of ten of its last digit.
    #[inline]
    pub fn exponent(self) -> i32 {
        self.exponent.into()
    }

    /// The power of ten of its first digit.
    #[inline]
    pub fn magnitude(self) -> i32 {
        self.exponent() + self.coefficient().unsigned_abs().checked_ilog10().unwrap_or(0) as i32
    }

    /// The nearest float.
    #[inline]
    pub fn to_f64(self) -> f64 {
        nearest_float(self.coefficient, self.exponent())
    }

    /// The coefficient that it has with this exponent, if that is whole and fits. With 0, that is the number itself.
    #[inline]
    pub fn scaled_to(self, exponent: i32) -> Option<i128> {
        scaled(self.coefficient, self.exponent().checked_sub(exponent)?)
    }

    /// The float of which it is the shortest decimal, if there is one.
    #[inline]
    pub(crate) fn as_shortest(self) -> Option<f64> {
        let digits = self.coefficient().unsigned_abs();
        // No two decimals of 15 digits share a float, and no float needs more than 17.
        if digits < POWERS[15] as u128 && self.exponent > -300 {
            return Some(self.to_f64());
        }
        (digits < POWERS[17] as u128).then(|| self.to_f64()).filter(|&float| Self::from_f64(float) == Some(self))
    }
}

/// The float as a count of millionths, if it is one of under 15 digits, as most amounts are.
#[inline]
fn millionths(float: f64) -> Option<i64> {
    let count = (float * 1e6 + 0.5f64.copysign(float)) as i64;
    (float.abs() < 1e9 && count as f64 / 1e6 == float).then_some(count)
}

/// A coefficient that is not 0 without its trailing zeros, and how many there were.
#[inline]
fn without_zeros(mut coefficient: i128) -> (i128, i32) {
    let mut zeros = 0;
    // Dividing 64 bits is several times as fast.
    if let Ok(mut narrow) = i64::try_from(coefficient) {
        while narrow % 10 == 0 {
            (narrow, zeros) = (narrow / 10, zeros + 1);
        }
        return (narrow.into(), zeros);
    }
    while coefficient % 10 == 0 {
        (coefficient, zeros) = (coefficient / 10, zeros + 1);
    }
    (coefficient, zeros)
}

/// `coefficient × 10^zeros`, if `zeros` is not negative and that fits.
#[inline]
fn scaled(coefficient: i128, zeros: i32) -> Option<i128> {
    if zeros == 0 || coefficient == 0 {
        return Some(coefficient);
    }
    coefficient.checked_mul(*POWERS.get(usize::try_from(zeros).ok()?)?)
}

#[inline]
fn nearest_float(coefficient: i128, exponent: i32) -> f64 {
    if coefficient.unsigned_abs() <= EXACT_FLOAT_INTEGER && exponent.unsigned_abs() <= EXACT_FLOAT_POWER {
        const FLOAT_POWERS: [f64; 23] = [
            1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
            1e19, 1e20, 1e21, 1e22,
        ];
        let (digits, power) = (coefficient as i64 as f64, FLOAT_POWERS[exponent.unsigned_abs() as usize]);
        return if exponent < 0 { digits / power } else { digits * power };
    }
    text::read_as_float(coefficient, exponent)
}

impl From<i64> for Decimal {
    #[inline]
    fn from(int: i64) -> Self {
        Self::new(int.into(), 0).expect("64 bits are under 38 digits")
    }
}

impl std::ops::Neg for Decimal {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { coefficient: -self.coefficient, ..self }
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let exponent = self.exponent().min(other.exponent());
        // One that overflows at the other's exponent is the further from 0.
        match (self.scaled_to(exponent), other.scaled_to(exponent)) {
            (Some(a), Some(b)) => a.cmp(&b),
            (None, _) => self.coefficient().cmp(&0),
            (_, None) => 0.cmp(&other.coefficient()),
        }
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
