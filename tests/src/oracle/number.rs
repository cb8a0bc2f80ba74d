//! Numbers as fractions of any size, and the rules by which a result becomes a number again.

use std::cmp::Ordering;
use std::fmt;
use std::rc::Rc;

use num_rational::BigRational as Fraction;
use num_traits::{Pow, Signed, ToPrimitive, Zero};

const DIGITS: usize = 38;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    Whole(i64),
    /// Any other number. Its decimal has an end.
    Other(Rc<Fraction>),
}

pub fn power_of_ten(exponent: i32) -> Fraction {
    Fraction::from_integer(10.into()).pow(exponent)
}

/// The digits of a fraction that is not 0 with no zero at their end, and the exponent of the last. `None` if there are
/// over 38.
fn digits(fraction: &Fraction) -> Option<(String, i32)> {
    let places = 4 * fraction.denom().to_string().len() as i32;
    let scaled = fraction.abs() * power_of_ten(places);
    let all = scaled.is_integer().then(|| scaled.to_string())?;
    let kept = all.trim_end_matches('0');
    (kept.len() <= DIGITS).then(|| (kept.to_owned(), (all.len() - kept.len()) as i32 - places))
}

impl Number {
    fn new(fraction: Fraction) -> Self {
        fraction.to_i64().filter(|_| fraction.is_integer()).map_or_else(|| Self::Other(fraction.into()), Self::Whole)
    }

    /// Reads `-1.5` or `2e10`.
    pub fn parse(text: &str) -> Option<Self> {
        let (plain, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let (whole, rest) = plain.split_once('.').unwrap_or((plain, ""));
        let all = Fraction::from_integer(format!("{whole}{rest}").parse().ok()?);
        Some(Self::new(all * power_of_ten(exponent.parse::<i32>().ok()? - rest.len() as i32)))
    }

    /// The shortest decimal of a float, unless that is not finite. Of two as near, it is the one that ends evenly.
    pub fn of_float(float: f64) -> Option<Self> {
        let places = format!("{float:e}").split_once('e')?.0.bytes().filter(u8::is_ascii_digit).count() - 1;
        let spellings = [format!("{float:.places$e}"), format!("{float:e}")];
        Self::parse(spellings.iter().find(|text| text.parse() == Ok(float))?)
    }

    /// The number that a fraction is, if it has few enough digits and lies in the range of floats.
    pub fn exact(fraction: &Fraction) -> Option<Self> {
        let is_in_range = || fraction.to_f64().is_some_and(f64::is_finite) && fraction.abs() >= power_of_ten(-324);
        let is_small_integer = fraction.is_integer() && fraction.to_i64().is_some();
        (is_small_integer || (digits(fraction).is_some() && is_in_range())).then(|| Self::new(fraction.clone()))
    }

    pub fn exact_or_float(fraction: &Fraction) -> Option<Self> {
        Self::exact(fraction).or_else(|| Self::of_float(fraction.to_f64()?))
    }

    /// The nearest number, and of two the one that ends evenly. `None` if it is too large.
    pub fn nearest(fraction: &Fraction) -> Option<Self> {
        Self::exact(fraction).or_else(|| {
            let whole_digits = (fraction.abs() * power_of_ten(700)).to_integer().to_string().len() as i32 - 700;
            let unit = power_of_ten(whole_digits - DIGITS as i32);
            let sides = [(fraction / &unit).floor(), (fraction / &unit).ceil()];
            let distance =
                |side: &&Fraction| ((*side * &unit - fraction).abs(), !(side.to_integer() % 2_i32).is_zero());
            let nearest = sides.iter().min_by_key(distance)? * &unit;
            Self::exact(&nearest).or((whole_digits < 0).then_some(Self::Whole(0)))
        })
    }

    pub fn fraction(&self) -> Fraction {
        match self {
            Self::Whole(whole) => Fraction::from_integer((*whole).into()),
            Self::Other(fraction) => Fraction::clone(fraction),
        }
    }

    pub fn to_float(&self) -> f64 {
        self.fraction().to_f64().expect("a number lies in the range of floats")
    }

    /// Whether it is a float's shortest decimal, of over 15 digits, and no 64-bit integer.
    pub fn is_rounded(&self) -> bool {
        let is_long = matches!(self, Self::Other(fraction) if digits(fraction).is_some_and(|(all, _)| all.len() > 15));
        is_long && Self::of_float(self.to_float()).as_ref() == Some(self)
    }

    /// Whether it is a whole number, other than one beyond 64 bits that is a float's shortest decimal.
    pub fn is_count(&self) -> bool {
        matches!(self, Self::Whole(_))
            || (self.fraction().is_integer() && Self::of_float(self.to_float()).as_ref() != Some(self))
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Whole(a), Self::Whole(b)) => a.cmp(b),
            _ => self.fraction().cmp(&other.fraction()),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Other(fraction) = self else { return write!(f, "{}", self.fraction()) };
        let (digits, exponent) = digits(fraction).expect("a number has at most 38 digits");
        f.write_str(if fraction.is_negative() { "-" } else { "" })?;
        match usize::try_from(-exponent) {
            Ok(places @ 1..) => {
                let padded = format!("{digits:0>width$}", width = places + 1);
                write!(f, "{}.{}", &padded[..padded.len() - places], &padded[padded.len() - places..])
            }
            _ => write!(f, "{digits}e{exponent}"),
        }
    }
}
