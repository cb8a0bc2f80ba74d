//! Arithmetic on decimals. Each operation tries 128 bits first, and then integers of any size.
//!
//! A result is `None` if it is too large for a number.

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, Pow, Signed, Zero};

use super::{Decimal, EXACT_FLOAT_INTEGER, POWERS, ParseDecimalError, nearest_float};

/// How many digits of a quotient decide its nearest float.
const QUOTIENT_DIGITS: u32 = 120;
/// The most digits of a power that is worked out in full.
const POWER_DIGITS: u32 = 4000;

/// A result, rounded to the digits of a number if it has more.
#[derive(Clone, Copy)]
pub(crate) struct Rounded {
    pub number: Decimal,
    pub is_exact: bool,
}

/// Which way to go from between two numbers.
#[derive(Clone, Copy)]
pub(crate) enum Rounding {
    Floor,
    Ceiling,
    HalfAwayFromZero,
}

impl Decimal {
    #[inline]
    pub(crate) fn add(self, other: Self) -> Option<Rounded> {
        let quick = self.aligned(other).and_then(|(a, b, exponent)| Self::new(a.checked_add(b)?, exponent));
        quick.map(exact).or_else(|| rounded(&(self.wide() + other.wide())))
    }

    #[inline]
    pub(crate) fn multiply(self, other: Self) -> Option<Rounded> {
        let product = self.coefficient().checked_mul(other.coefficient);
        let quick = product.and_then(|product| Self::new(product, self.exponent() + other.exponent()));
        quick.map(exact).or_else(|| rounded(&(self.wide() * other.wide())))
    }

    /// The quotient if a number holds it, and else the nearest float. `divisor` is not 0.
    pub(crate) fn divide(self, divisor: Self) -> Option<Self> {
        self.quick_quotient(divisor).or_else(|| quotient(&self.wide(), &divisor.wide()))
    }

    fn quick_quotient(self, divisor: Self) -> Option<Self> {
        // A quotient has an end exactly if the dividend cancels every factor of the divisor but its twos and fives.
        let mut others = u64::try_from(divisor.coefficient().unsigned_abs()).ok()?;
        others >>= others.trailing_zeros();
        while others % 5 == 0 {
            others /= 5;
        }
        let ends = self.coefficient().unsigned_abs().is_multiple_of(others.into());
        if let Some((a, b, _)) = self.aligned(divisor).filter(|_| !ends)
            && a.unsigned_abs().max(b.unsigned_abs()) <= EXACT_FLOAT_INTEGER
        {
            return Self::from_f64(a as i64 as f64 / b as i64 as f64);
        }
        // Few digits are quicker to divide, and most quotients that end do so early.
        let digits = if ends && self.coefficient().unsigned_abs() < POWERS[12] as u128 { 18 } else { Self::DIGITS };
        let exponent = self.magnitude() + 1 - digits as i32;
        let (dividend, exponent) = (self.scaled_to(exponent)?, exponent - divisor.exponent());
        let whole = dividend / divisor.coefficient;
        if ends {
            return Self::new(whole, exponent).filter(|_| whole * divisor.coefficient == dividend);
        }
        let [low, high] = [whole - 1, whole + 1].map(|bound| nearest_float(bound, exponent));
        Self::from_f64(low).filter(|_| low == high)
    }

    /// The floor of the quotient, and the remainder, which has the sign of `divisor`. That is not 0.
    pub(crate) fn divide_floored(self, divisor: Self) -> (Option<Self>, Option<Self>) {
        if let Some((a, b, exponent)) = self.aligned(divisor) {
            let whole = (a * b.signum()).div_euclid(b.abs());
            let remainder = (a * b.signum()).rem_euclid(b.abs()) * b.signum();
            if let both @ (Some(_), Some(_)) = (Self::new(whole, 0), Self::new(remainder, exponent)) {
                return both;
            }
        }
        let scale = -i64::from(self.exponent.min(divisor.exponent));
        let [a, b] = [self, divisor].map(|number| number.wide().with_scale(scale).into_bigint_and_scale().0);
        let whole = &a / &b - i32::from(!(&a % &b).is_zero() && a.is_negative() != b.is_negative());
        let number = |digits: BigInt, scale| Some(rounded(&BigDecimal::new(digits, scale))?.number);
        (number(whole.clone(), 0), number(a - whole * b, scale))
    }

    /// With at most `digits` after its point, or with that many zeros before it if `digits` is negative.
    pub(crate) fn round(self, digits: i32, rounding: Rounding) -> Option<Self> {
        let Ok(dropped @ 1..) = usize::try_from(-digits - self.exponent()) else { return Some(self) };
        let (coefficient, unit) = (self.coefficient, POWERS.get(dropped));
        let (kept, rest) = unit.map_or((0, coefficient), |unit| (coefficient / unit, coefficient % unit));
        let goes_outward = match rounding {
            Rounding::Floor => rest < 0,
            Rounding::Ceiling => rest > 0,
            Rounding::HalfAwayFromZero => unit.is_some_and(|unit| rest.abs() >= unit / 2),
        };
        Self::new(kept + i128::from(goes_outward) * rest.signum(), -digits)
    }

    /// The square root if it is exact, and else that of the nearest float. `None` also if it is negative.
    pub(crate) fn sqrt(self) -> Option<Self> {
        let digits = u128::try_from(self.coefficient).ok()?;
        // A square's exponent is even, since its coefficient ends in no zero.
        match digits.isqrt() {
            root if root * root == digits && self.exponent % 2 == 0 => Self::new(root as i128, self.exponent() / 2),
            _ => Self::from_f64(self.to_f64().sqrt()),
        }
    }

    /// The power, if a number holds it.
    pub(crate) fn exact_pow(self, count: u32) -> Option<Self> {
        Self::new(self.coefficient().checked_pow(count)?, self.exponent().checked_mul(count.try_into().ok()?)?)
    }

    /// The power if a number holds it, and else the nearest float. `None` also if there is no such number.
    pub(crate) fn pow(self, power: Self) -> Option<Self> {
        if (power.coefficient, power.exponent) == (5, -1) {
            return self.sqrt();
        }
        let digits = (self.magnitude() - self.exponent()) as u32 + 1;
        let count = power.scaled_to(0).and_then(|power| u32::try_from(power.unsigned_abs()).ok());
        let Some(count) = count.filter(|count| *count <= POWER_DIGITS / digits && self != Self::ZERO) else {
            return Self::from_f64(self.to_f64().powf(power.to_f64()));
        };
        let (exponent, is_inverse) = (self.exponent() * count as i32, power.coefficient() < 0);
        if let Some(quick) = self.exact_pow(count) {
            return if is_inverse { Self::from(1).divide(quick) } else { Some(quick) };
        }
        let whole = BigDecimal::new(Pow::pow(BigInt::from(self.coefficient), count), -i64::from(exponent));
        if is_inverse { quotient(&1.into(), &whole) } else { exact_or_float(&whole) }
    }

    /// Both coefficients at the lesser exponent, and that exponent.
    #[inline]
    fn aligned(self, other: Self) -> Option<(i128, i128, i32)> {
        let exponent = self.exponent().min(other.exponent());
        Some((self.scaled_to(exponent)?, other.scaled_to(exponent)?, exponent))
    }

    pub(super) fn wide(self) -> BigDecimal {
        BigDecimal::new(self.coefficient().into(), -i64::from(self.exponent))
    }
}

#[inline]
fn exact(number: Decimal) -> Rounded {
    Rounded { number, is_exact: true }
}

fn spelled(wide: &BigDecimal) -> String {
    let (digits, scale) = wide.as_bigint_and_scale();
    format!("{digits}e{}", -scale)
}

#[cold]
pub(super) fn rounded(wide: &BigDecimal) -> Option<Rounded> {
    match spelled(wide).parse() {
        Ok(number) => Some(exact(number)),
        Err(ParseDecimalError::Inexact(number)) => Some(Rounded { number, is_exact: false }),
        Err(_) => None,
    }
}

fn exact_or_float(wide: &BigDecimal) -> Option<Decimal> {
    let text = spelled(wide);
    text.parse().ok().or_else(|| Decimal::from_f64(text.parse().ok()?))
}

#[cold]
pub(super) fn quotient(dividend: &BigDecimal, divisor: &BigDecimal) -> Option<Decimal> {
    let ((a, a_scale), (b, b_scale)) = (dividend.as_bigint_and_scale(), divisor.as_bigint_and_scale());
    let zeros = QUOTIENT_DIGITS + divisor.digits() as u32;
    let a = &*a * Pow::pow(BigInt::from(10), zeros);
    // One more digit says whether anything was left over, so that a cut quotient never passes for an exact one.
    let digits = &a / &*b * 10 + (&a % &*b).signum() * b.signum();
    exact_or_float(&BigDecimal::new(digits, a_scale - b_scale + i64::from(zeros) + 1))
}
