use whilom_core::{Decimal, Duration, List, Time, Type, Value};

use super::*;

fn number(rng: &mut fastrand::Rng) -> Value {
    let sign = if rng.bool() { 1 } else { -1 };
    let digits = rng.i128(0..10_i128.pow(rng.clone().u32(1..=Decimal::DIGITS)));
    let near_edge = (1_i128 << (8 * rng.u32(1..=8) - 1)) * 10 + rng.i128(-20..20);
    let number = match rng.u8(..6) {
        0 => Some((rng.i64(..) >> rng.u32(..64)).into()),
        1 => Decimal::from_f64(f64::from_bits(rng.u64(..))),
        2 => Decimal::new(sign * near_edge, -1),
        3 => Decimal::new(sign * rng.i128(0..300), rng.i32(-8..2)),
        4 => Decimal::new(sign * digits, rng.i32(-45..5)),
        _ => Decimal::new(sign * digits, rng.i32(-360..308)),
    };
    number.unwrap_or(Decimal::ZERO).into()
}

fn value(rng: &mut fastrand::Rng, depth: usize) -> Value {
    let millis = rng.i64(..) >> rng.u32(..64);
    match rng.u8(..16) {
        0..6 => number(rng),
        6..10 => {
            let start = "a".repeat(*rng.choice(&[0, 0, 0, 5, 125, 126]).unwrap());
            let letters = ['a', 'a', 'b', 'é', ' ', '!', '~', '\u{7f}', '\u{2}', '\u{1}', '\0', char::MAX];
            (start + &String::from_iter((0..rng.u8(..5)).map(|_| rng.choice(letters).unwrap()))).into()
        }
        10 => Time::from_millis(millis).unwrap_or(if millis < 0 { Time::NEG_INF } else { Time::INF }).into(),
        11 => Duration(millis).into(),
        12 => Value::Statement(millis as u64),
        13 => Value::Node(rng.u128(..).to_be_bytes()),
        14 if depth < 3 => Value::list((0..rng.u8(..6)).map(|_| value(rng, depth + 1))).unwrap(),
        _ => rng.choice([Value::Null, true.into(), false.into(), i64::MIN.into(), i64::MAX.into()]).unwrap(),
    }
}

fn read_back(cell: &[u8], original: &Value) -> Value {
    match read(cell).unwrap() {
        Decoded::Text(text) => text.into(),
        Decoded::Value(value) => value,
        Decoded::Digest(own) => {
            assert_eq!(own, digest(&spilled(original)));
            read_spilled(cell, &spilled(original)).unwrap()
        }
    }
}

#[test]
fn cells_are_read_back_and_sort_as_their_values() {
    let mut rng = fastrand::Rng::with_seed(14);
    let mut values = Vec::from_iter((0..30_000).map(|_| value(&mut rng, 0)));
    values.sort();
    values.dedup();
    let joined = of_values(&values);
    let cells = Vec::from_iter(each(&joined));
    assert_eq!(cells.len(), values.len());
    let mut words = std::collections::BTreeSet::new();
    for (value, cell) in values.iter().zip(&cells) {
        assert_eq!((format!("{:?}", read_back(cell, value)), kind(cell)), (format!("{value:?}"), value.kind()));
        let small = if let Value::Int(int) = value { whilom_core::Dictionary::small(*int) } else { None };
        assert_eq!(small_integer(cell), small, "{value}");
        assert!(as_word(cell).is_none_or(|word| words.insert(word)), "{value}");
        assert!((0..cell.len()).all(|end| split(&cell[..end], 1).is_err()), "{value}");
    }
    let mut ties = 0;
    for (pair, cells) in values.windows(2).zip(cells.windows(2)) {
        let inline = |cell: &[u8]| digest_in(cell).map(|_| cell[..cell.len() - DIGEST_BYTES].to_vec());
        let is_tie = (pair[0].kind(), pair[1].kind()) == (Type::List, Type::List)
            || (inline(cells[0]).is_some() && inline(cells[0]) == inline(cells[1]));
        assert!(if is_tie { cells[0] != cells[1] } else { cells[0] < cells[1] }, "{pair:?}");
        ties += usize::from(is_tie);
    }
    assert!(ties > 100 && words.len() > 1000 && cells.iter().any(|cell| cell[0] == SPILLED_LIST));
}

#[test]
fn common_values_have_short_cells() {
    let values = [0.into(), 127.into(), (-30_000).into(), Value::Float(19.99), "alice".into(), Value::Null];
    assert_eq!(values.map(|value| of_values([&value]).len()), [1, 2, 3, 3, 6, 1]);
}

#[test]
fn the_deepest_list_is_read_back_and_a_deeper_one_is_damage() {
    let deepest = (0..List::MAX_DEPTH).fold(Value::Null, |inner, _| Value::list([inner]).unwrap());
    assert_eq!(read_back(&of_values([&deepest]), &deepest), deepest);
    assert!(list::read(&list::body(&[deepest])).is_err());
}

#[test]
fn a_list_of_one_string_has_the_same_cell_by_the_short_way() {
    for length in 0..=MAX_INLINE {
        let text = "a".repeat(length);
        let (usual, fits) = (of_values([&Value::list([text.as_str().into()]).unwrap()]), length <= LONGEST_WRAPPED);
        assert_eq!(wrapped(&usual), fits.then_some(&*text));
        if fits {
            let mut short = Bytes::new();
            put_wrapped(&mut short, &text);
            assert_eq!(short, usual);
        }
    }
    assert_eq!(wrapped(&of_values([&Value::list(["a".into(), "b".into()]).unwrap()])), None);
}
