//! Holds whilom's arithmetic to the oracle's fractions, on numbers of every length and size.

use fastrand::Rng;
use whilom_core::{Decimal, ExactSum, Function, Value};

use super::{Tally, product, seeds};
use crate::oracle::arithmetic::{self, Faults};
use crate::oracle::value::{Number as Exact, Value as Expected};

/// Often at the edge of 64 bits, of a float's digits or range, or of the digits of a number.
fn spelling(random: &mut Rng) -> String {
    let length = [1, 1, 2, 3, 4, 9, 15, 16, 17, 18, 19, 20, 37, 38][random.usize(..14)];
    let digits = match random.u8(..10) {
        0 => "9".repeat(length),
        1 => (u128::from([2_u8, 5][random.usize(..2)]).pow(random.u32(..54)) + u128::from(random.u8(..2))).to_string(),
        _ => String::from_iter((0..length).map(|_| random.digit(10))),
    };
    let exponent = match random.u8(..20) {
        0..6 => 0,
        6..16 => random.i32(-(digits.len() as i32) - 2..3),
        16..19 => random.i32(-45..45),
        _ => random.i32(-324..270),
    };
    format!("{}{digits}e{exponent}", if random.u8(..3) == 0 { "-" } else { "" })
}

fn variant(value: &Value) -> &str {
    match value {
        Value::Int(_) => "integer",
        Value::Float(_) => "float",
        _ => "long",
    }
}

/// A result must be the oracle's, and be held as its own text would be, or equal numbers could differ.
fn assert_agrees(found: Option<Value>, expected: Result<Expected, Faults>, call: &str, tally: &mut Tally) {
    if expected != Err(Faults::UNSPECIFIED) {
        assert_eq!(found.as_ref().map(product::value), expected.ok(), "{call}");
        let again = found.as_ref().map(|found| Value::from(found.to_string().parse::<Decimal>().unwrap()));
        assert_eq!(format!("{again:?}"), format!("{found:?}"), "{call}");
        tally.note(format!("{} {}", call.split(' ').next().unwrap(), found.as_ref().map_or("error", variant)));
    }
}

#[test]
fn arithmetic_agrees_with_fractions() {
    use Function::*;
    let mut tally = Tally::default();
    for seed in seeds(1000) {
        let mut random = Rng::with_seed(seed);
        let texts =
            [spelling(&mut random), spelling(&mut random), spelling(&mut random), random.i8(-9..12).to_string()];
        let own = texts.each_ref().map(|text| Value::from(text.parse::<Decimal>().unwrap()));
        let others = texts.each_ref().map(|text| Expected::Number(Exact::parse(text).unwrap()));
        assert_eq!(own[0].cmp(&own[1]), others[0].cmp(&others[1]), "{texts:?}");
        let binary = [Add, Subtract, Multiply, Divide, FloorDivide, Modulo].map(|function| (function, &[0, 1][..]));
        let unary = [Negate, Floor, Ceil, Round, Sqrt].map(|function| (function, &[0][..]));
        for (function, at) in binary.into_iter().chain(unary).chain([Pow, Round, Divide].map(|it| (it, &[0, 3][..]))) {
            let found = function.apply(&Vec::from_iter(at.iter().map(|&at| own[at].clone())));
            let expected = arithmetic::apply(function.name(), &Vec::from_iter(at.iter().map(|&at| others[at].clone())));
            assert_agrees(found.ok(), expected, &format!("{} of {at:?} in {texts:?}", function.name()), &mut tally);
        }
        let mut sum = ExactSum::default();
        [(0, 1), (2, 1), (1, 1), (2, -1), (3, 1)].iter().for_each(|&(at, times)| sum.add(&own[at], times));
        for (name, found) in [("sum", sum.total()), ("mean", sum.mean(3))] {
            let expected = arithmetic::aggregate(name, &[&others[0], &others[1], &others[3]]).map(Option::unwrap);
            assert_agrees(found, expected, &format!("{name} of {texts:?}"), &mut tally);
        }
    }
    if seeds(1000) == (0..1000) {
        let kinds = |name| ["integer", "float", "long"].map(|kind| format!("{name} {kind}")).join(" | ");
        tally.assert_seen(&["+", "-", "*", "/", "div", "mod", "pow", "round", "sum", "mean"].map(kinds).join(" | "));
        tally.assert_seen("+ error | * error | / error | pow error | sqrt error | sqrt integer | sqrt float");
    }
}
