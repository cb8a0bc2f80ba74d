//! The cell of a number, whichever variant holds it.
//!
//! After the first byte comes twice the whole part, plus 1 if a fraction follows. Each byte of a fraction is twice a pair
//! of digits, plus 1 if more follow. So 19.99 is `ZERO + 2, 39, 198`, and no cell is the start of another. A tiny or huge
//! number has its power of ten in the place of the whole part, and all its digits as the fraction.
//!
//! A negative number has the bytes of its opposite with every bit flipped, and a first byte as far below `ZERO`.

use whilom_core::{Decimal, Value};
use whilom_tree::bytes::Put;

/// The whole cell of 0.
const ZERO: u8 = 0x10;

// The classes of other numbers, as distances from `ZERO`. Between the two, the class is 1 and a count of bytes.
const TINY: u8 = 1;
const HUGE: u8 = 10;

/// With its first digit below this power of ten a number is tiny, as its leading zeros would take too much room.
const LEAST_PLAIN_MAGNITUDE: i32 = -4;

/// Makes every power of ten positive.
const MAGNITUDE_BIAS: i32 = 512;

#[inline]
pub fn put_integer(out: &mut impl Put, int: i64) {
    match int {
        0 => out.byte(ZERO),
        i64::MIN => put(out, int.into()),
        _ => put_whole(out, int < 0, 2 * int.unsigned_abs()),
    }
}

pub fn put(out: &mut impl Put, number: Decimal) {
    let (is_negative, digits) = (number.coefficient() < 0, number.coefficient().unsigned_abs());
    let magnitude = number.magnitude();
    if let Some(int @ -0x7FFF_FFFF_FFFF_FFFF..) = number.scaled_to(0).and_then(|int| i64::try_from(int).ok()) {
        return put_integer(out, int);
    }
    if let (Ok(places @ 1..), LEAST_PLAIN_MAGNITUDE..) = (u32::try_from(-number.exponent()), magnitude) {
        let (whole, fraction) = 10_u128.checked_pow(places).map_or((0, digits), |unit| divide(digits, unit));
        if let Ok(whole) = i64::try_from(whole) {
            put_whole(out, is_negative, 2 * whole.unsigned_abs() + 1);
            return put_fraction(out, is_negative, fraction, places);
        }
    }
    put_class(out, is_negative, if magnitude < 0 { TINY } else { HUGE });
    out.bytes(&((magnitude + MAGNITUDE_BIAS) as u16).to_be_bytes().map(|byte| byte ^ flip(is_negative)));
    put_fraction(out, is_negative, digits, (magnitude - number.exponent() + 1) as u32);
}

#[inline]
fn flip(is_negative: bool) -> u8 {
    if is_negative { 0xFF } else { 0 }
}

#[inline]
fn put_class(out: &mut impl Put, is_negative: bool, class: u8) {
    out.byte(if is_negative { ZERO - class } else { ZERO + class });
}

#[inline]
fn put_whole(out: &mut impl Put, is_negative: bool, doubled: u64) {
    let count = 8 - doubled.leading_zeros() / 8;
    put_class(out, is_negative, TINY + count as u8);
    (0..count).rev().for_each(|at| out.byte((doubled >> (8 * at)) as u8 ^ flip(is_negative)));
}

/// `places` counts the digits, with any leading zeros. The last is not 0.
fn put_fraction(out: &mut impl Put, is_negative: bool, mut digits: u128, places: u32) {
    let mut bytes = [0; (Decimal::DIGITS + LEAST_PLAIN_MAGNITUDE.unsigned_abs()) as usize / 2];
    let bytes = &mut bytes[..places.div_ceil(2) as usize];
    for (from_end, byte) in bytes.iter_mut().rev().enumerate() {
        let is_lone = from_end == 0 && places % 2 == 1;
        let pair;
        (digits, pair) = if is_lone { divide(digits, 10) } else { divide(digits, 100) };
        *byte = (pair as u8 * if is_lone { 20 } else { 2 } + u8::from(from_end > 0)) ^ flip(is_negative);
    }
    out.bytes(bytes);
}

/// The quotient and the remainder. Dividing 64 bits is several times as fast.
#[inline]
fn divide(number: u128, by: u128) -> (u128, u128) {
    match (u64::try_from(number), u64::try_from(by)) {
        (Ok(number), Ok(by)) => ((number / by).into(), (number % by).into()),
        _ => (number / by, number % by),
    }
}

/// How many bytes follow the first.
#[inline]
pub fn length(tag: u8, body: &[u8]) -> usize {
    let goes_on = |at: usize| body.get(at).is_some_and(|byte| (byte ^ flip(tag < ZERO)) & 1 == 1);
    let mut length = match tag.abs_diff(ZERO) {
        0 => return 0,
        TINY | HUGE.. => 3,
        class => usize::from(class - TINY),
    };
    while goes_on(length - 1) {
        length += 1;
    }
    length
}

/// The number in a cell, if it is a whole one from 0 to 2^31.
#[inline]
pub fn small_integer(cell: &[u8]) -> Option<u32> {
    let (&tag, body) = cell.split_first()?;
    let is_small = tag == ZERO || (body.len() <= 4 && tag == ZERO + TINY + body.len() as u8);
    is_small.then(|| body.iter().fold(0, |doubled, &byte| doubled << 8 | u32::from(byte)) / 2)
}

/// `None` if the bytes are no number's.
#[inline]
pub fn read(tag: u8, body: &[u8]) -> Option<Value> {
    let (class, is_negative) = (tag.abs_diff(ZERO), tag < ZERO);
    let is_plain = class != TINY && class < HUGE;
    let (start, fraction) = body.split_at_checked(if is_plain { class.saturating_sub(TINY).into() } else { 2 })?;
    let start = start.iter().fold(0, |start, byte| start << 8 | u64::from(byte ^ flip(is_negative)));
    let (whole, mut exponent) = if is_plain { (start / 2, 0) } else { (0, start as i32 - MAGNITUDE_BIAS + 1) };
    if fraction.is_empty() {
        return Some(Value::Int(if is_negative { -(whole as i64) } else { whole as i64 }));
    }
    let mut digits = u128::from(whole);
    for byte in fraction.iter().map(|byte| byte ^ flip(is_negative)) {
        // A 0 that only fills the last pair could be the 39th digit.
        let (places, unit, pair) = if byte % 20 == 0 { (1, 10, byte / 20) } else { (2, 100, byte / 2) };
        (digits, exponent) = (digits.checked_mul(unit)?.checked_add(pair.into())?, exponent.checked_sub(places)?);
    }
    let digits = i128::try_from(digits).ok()?;
    Decimal::new(if is_negative { -digits } else { digits }, exponent).map(Value::from)
}
