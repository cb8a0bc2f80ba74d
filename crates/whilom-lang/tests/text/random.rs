//! Properties over random texts.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use whilom_lang::{Script, format, parse_query, parse_script, render_error};

use crate::{check_alone, invariants, source};

/// Runs `test` on `cases` values, and returns how often it said that the case was an interesting one.
fn count<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value) -> bool) -> u32 {
    let config = Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let interesting = Cell::new(0);
    let counted = |value| {
        interesting.set(interesting.get() + u32::from(test(value)));
        Ok(())
    };
    TestRunner::new(config).run(&strategy, counted).unwrap();
    interesting.get()
}

/// Literals with a space between every two tokens.
fn literals() -> impl Strategy<Value = Vec<String>> {
    let var = || select(&["A", "B", "C"][..]);
    let shapes = [
        "p ( 1 )",
        "p ( 1 )",
        "q ( 1 , 2 )",
        "q ( 1 , _ )",
        "q ( 1 , 2 + - 7 )",
        "1 = 2",
        "1 = 2 - - 0.5",
        "1 < 2 mod 3",
        "p ( 1 ) at 2",
        "p ( 1 ) as _ from 2",
        "between ( 0 , 1 , 2 )",
        "between ( 0 , 1 , _ )",
        "1 = - 0044-03-15",
        "1 = min ( 2 , 'a % b' )",
        "p ( 1 ) at - ( 2 )",
    ];
    let fill = |(shape, a, b): (&str, &str, &str)| {
        shape
            .split(' ')
            .map(|word| match word {
                "1" => a,
                "2" => b,
                _ => word,
            })
            .collect::<Vec<_>>()
            .join(" ")
    };
    let leaf = (select(shapes.to_vec()), var(), var()).prop_map(fill);
    let formula = leaf.prop_recursive(3, 8, 2, move |inner| {
        let shapes = [
            "not F",
            "! ( F , G )",
            "( F ; G )",
            "past [ 0 , 1d ] ( F , G )",
            "ever F",
            "always_future F",
            "( F since G )",
            "( ( F , G ) until [ 1h , inf ] G )",
            "N = count : { F , G }",
            "N = sum - A : { F }",
        ];
        (select(shapes.to_vec()), inner.clone(), inner, var())
            .prop_map(|(shape, f, g, n)| shape.replace('N', n).replace('F', &f).replace('G', &g))
    });
    prop::collection::vec(formula, 1..5)
}

#[test]
fn safety_does_not_depend_on_the_order_of_literals() {
    let orders = literals().prop_flat_map(|literals| (Just(literals.clone()), Just(literals).prop_shuffle()));
    let safe = count(1500, orders, |(a, b)| {
        let [a, b] = [a, b].map(|literals| check_alone(parse_query(source(&literals.join(", ")))));
        assert_eq!(a.is_ok(), b.is_ok());
        a.iter().chain(&b).for_each(invariants::assert_script);
        a.is_ok()
    });
    assert!((100..1300).contains(&safe), "{safe}");
}

/// The checked goals, less the places.
fn meaning(script: &Script) -> String {
    let places = |part: &str| part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':').to_string();
    format!("{:?}", script.goals).split("test:").map(places).collect()
}

#[test]
fn formatting_keeps_the_meaning_and_the_comments_and_is_idempotent() {
    let mut gaps = vec![" "; 20];
    gaps.extend(["  ", "\n", "\r\n\r\n", "\t", " % note \r\n", "\n// note\n", " /* note */ ", "\n/* note \n  more */"]);
    let checked = count(600, (literals(), prop::collection::vec(select(gaps), 1..40)), |(literals, gaps)| {
        let plain = format!("program x {{ p ( 1 ) . }} . ?- q ( A , B ) , p ( C ) , {} . ", literals.join(" , "));
        let plain = plain.replace("'a % b'", "'a%b'");
        let text: String = plain.split(' ').zip(gaps.iter().cycle()).flat_map(|(token, gap)| [token, gap]).collect();
        let formatted = format(source(&text)).unwrap();
        assert_eq!(format(source(&formatted)).unwrap(), formatted);
        assert_eq!(formatted.matches("note").count(), text.matches("note").count());
        let [before, after] = [&text, &formatted].map(|text| check_alone(parse_script(source(text))).ok());
        assert_eq!(before.as_ref().map(meaning), after.as_ref().map(meaning));
        before.is_some() && text.contains("note")
    });
    assert!(checked > 200, "{checked}");
}

#[test]
fn no_sequence_of_tokens_panics() {
    let tokens = "p q X Y _ ( ( ) ) , , . . . :- ?- ; : { } [ ] = < - + 1 0 1d inf 2024-01-01 \"é\" \" ' \\ $ $a #1 ? ! => % /* \
                  */ \n “ \u{1b} \u{feff} é not past since at from to as count sum program relation key constraint \
                  retract assert extend drop materialize between .decl p(X) p(1). p(X):-";
    let soup =
        prop::collection::vec((select(tokens.split(' ').collect::<Vec<_>>()), select(&["", " ", " "][..])), 0..12);
    let refused = count(6000, soup, |tokens| {
        let text: String = tokens.into_iter().flat_map(|(token, gap)| [token, gap]).collect();
        if let Ok(formatted) = format(source(&text)) {
            assert_eq!(format(source(&formatted)).unwrap(), formatted);
        }
        let errors = [parse_script, parse_query].map(|parse| check_alone(parse(source(&text))).err());
        errors.iter().flatten().for_each(|error| assert!(!render_error(error, false).contains('\u{1b}')));
        errors[0].is_some()
    });
    assert!(refused > 3000, "{refused}");
}
