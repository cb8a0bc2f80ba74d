//! Validity sets, shifts, times and the order of values, each against a simple model.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use whilom_core::{Duration, Interval, Shift, Time, Validity, Value};

/// Runs `test`, which says whether its case was an interesting one; a tenth must be.
fn check<S: Strategy>(strategy: S, test: impl Fn(S::Value) -> bool) {
    let config = Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let interesting = Cell::new(0);
    let counted = |value| {
        interesting.set(interesting.get() + u32::from(test(value)));
        Ok(())
    };
    TestRunner::new(config).run(&strategy, counted).unwrap();
    assert!(interesting.get() >= 100, "only {} interesting cases", interesting.get());
}

/// Intervals with ends in `0..20` or infinite, some of them empty or reversed.
fn spans() -> impl Strategy<Value = Vec<Interval>> {
    let span = (-1..20_i64, -1..6_i64).prop_map(|(from, length)| {
        let to = from + length;
        Interval::new(if from < 0 { Time::NEG_INF } else { Time(from) }, if to >= 20 { Time::INF } else { Time(to) })
    });
    prop::collection::vec(span, 0..6)
}

fn covers(spans: &[Interval], t: i64) -> bool {
    spans.iter().any(|span| span.from.0 <= t && t < span.to.0)
}

fn assert_models(validity: &Validity, model: impl Fn(i64) -> bool) {
    let spans = validity.intervals();
    assert!(spans.iter().all(|span| span.from < span.to) && spans.is_sorted_by(|a, b| a.to < b.from), "{spans:?}");
    (-12..32).for_each(|t| assert_eq!(validity.contains(Time(t)), model(t), "{spans:?} at {t}"));
}

#[test]
fn set_operations_agree_with_instants() {
    check((spans(), spans()), |(a, b)| {
        let [x, y] = [&a, &b].map(|spans| Validity::from_iter(spans.iter().copied()));
        assert_models(&x, |t| covers(&a, t));
        assert_models(&x.union(&y), |t| covers(&a, t) || covers(&b, t));
        assert_models(&x.intersect(&y), |t| covers(&a, t) && covers(&b, t));
        assert_models(&x.subtract(&y), |t| covers(&a, t) && !covers(&b, t));
        let mut grown = x.clone();
        for span in &b {
            let around = grown.insert(*span);
            assert!(span.is_empty() || grown.overlapping(*span) == [around]);
        }
        assert_eq!(grown, x.union(&y));
        !x.intersect(&y).is_empty() && x.subtract(&y).intervals().len() > 1
    });
}

#[test]
fn shifts_agree_with_their_definitions() {
    check((spans(), -5..5_i64, 0..6_i64), |(spans, low, width)| {
        // An infinite offset is modelled by one that reaches past every finite end.
        let (low, model_low) = if low == -5 { (Duration::NEG_INF, -80) } else { (Duration(low), low) };
        let high = model_low.max(-4) + width;
        let (high, model_high) = if width == 5 { (Duration::INF, 80) } else { (Duration(high), high) };
        let validity = Validity::from_iter(spans.iter().copied());
        let image = |shift: Shift| Validity::from_iter(validity.intervals().iter().map(|span| shift.apply(*span)));
        assert_models(&image(Shift::Spread(low, high)), |t| (model_low..=model_high).any(|by| covers(&spans, t - by)));
        assert_models(&image(Shift::Within(low, high)), |t| (model_low..=model_high).all(|by| covers(&spans, t + by)));
        !image(Shift::Within(low, high)).is_empty()
    });
}

/// Counts the days of the years and months before a date.
fn epoch_day(year: i64, month: usize, day: i64) -> i64 {
    let leap_years_before =
        |year: i64| (year - 1).div_euclid(4) - (year - 1).div_euclid(100) + (year - 1).div_euclid(400);
    let february = 28 + leap_years_before(year + 1) - leap_years_before(year);
    let months: i64 = [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30][..month - 1].iter().sum();
    (year - 1970) * 365 + leap_years_before(year) - leap_years_before(1970) + months + day - 1
}

#[test]
fn a_time_parses_to_the_instant_that_the_calendar_gives() {
    check(
        (-9998..9999_i64, 1..=12_usize, 1..=28_i64, 0..86_400_000_i64, -1439..1440_i64),
        |(year, month, day, ms, offset)| {
            let date = format!("{}{:04}-{month:02}-{day:02}", if year < 0 { "-" } else { "" }, year.abs());
            let clock =
                format!("{:02}:{:02}:{:02}.{:03}9", ms / 3_600_000, ms / 60_000 % 60, ms / 1000 % 60, ms % 1000);
            let zone =
                format!("{}{:02}:{:02}", if offset < 0 { "-" } else { "+" }, offset.abs() / 60, offset.abs() % 60);
            let midnight = epoch_day(year, month, day) * 86_400_000;
            assert_eq!(Time::parse(&date), Some(Time(midnight)));
            assert_eq!(Time(midnight).short(), date);
            let time = Time::parse(&format!("{date}T{clock}{zone}")).unwrap();
            assert_eq!(time, Time(midnight + ms - offset * 60_000));
            assert_eq!(Time::parse(&time.to_string()), Some(time));
            year < 0
        },
    );
}

#[test]
fn the_timeline_ends_with_the_years_9999() {
    assert_eq!(Time::FIRST.short(), "-9999-01-01");
    assert_eq!(Time::LAST.short(), "9999-12-31T23:59:59.999Z");
    assert!([Time::FIRST, Time::LAST].iter().all(|time| Time::parse(&time.short()) == Some(*time)));
    for text in
        ["9999-12-31T23:59-01:00", "2023-02-29", "2024-00-01", "2024-01-01T24:00", "2024-01-01T09", "2024-1-1", ""]
    {
        assert_eq!(Time::parse(text), None, "{text}");
    }
}

#[test]
fn numbers_order_exactly_across_integers_and_floats() {
    // Each is modelled in halves, which `i128` holds exactly.
    let number = (prop::sample::select(&[0, 1 << 51, i64::MAX - 4, i64::MIN + 4][..]), -3..3_i64, any::<bool>());
    let number = number.prop_map(|(base, step, is_float)| {
        let float = base as f64 + step as f64 * if base.unsigned_abs() > 1 << 60 { 2048.0 } else { 0.5 };
        if is_float {
            // Printed in full, a large float has its shortest digits and then zeros.
            let shortest = float.to_string().parse::<i128>().map_or((float * 2.0) as i128, |whole| 2 * whole);
            (Value::number(float).unwrap(), shortest)
        } else {
            (Value::Int(base + step), 2 * i128::from(base + step))
        }
    });
    check((number.clone(), number), |((a, model_a), (b, model_b))| {
        assert_eq!(a.cmp(&b), model_a.cmp(&model_b), "{a} and {b}");
        matches!((a, b), (Value::Int(_), Value::Float(_)))
    });
}

#[test]
fn values_order_by_type_and_strings_by_code_point() {
    let sorted: [Value; 14] = [
        i64::MAX.into(),
        "Z".into(),
        "a".into(),
        "\u{ffff}".into(),
        "😀".into(),
        false.into(),
        Time::INF.into(),
        Duration::NEG_INF.into(),
        Value::Statement(0),
        Value::Node([0; 16]),
        Value::list([]).unwrap(),
        Value::list([1.into(), Value::Null]).unwrap(),
        Value::list([2.into()]).unwrap(),
        Value::Null,
    ];
    assert!(sorted.is_sorted_by(|a, b| a < b));
}
