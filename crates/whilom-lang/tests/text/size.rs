//! Texts at and past the limits, on a test thread's small stack.

use whilom_core::ErrorCode;
use whilom_lang::{Context, RuleSet, format, parse_script};

use crate::{check_alone, source};

fn code(text: &str) -> Option<ErrorCode> {
    check_alone(parse_script(source(text))).err().map(|error| error.code)
}

fn nest(open: &str, middle: &str, close: &str, depth: usize) -> String {
    format!("{}{middle}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn each_limit_takes_its_number_and_refuses_the_next() {
    let list = |item: &str, count| vec![item; count].join(", ");
    let cases: [(usize, &dyn Fn(usize) -> String); 13] = [
        (256, &|n| format!("?- {}.", nest("(", "p(X)", ")", n))),
        (256, &|n| format!("?- p(X), {}.", nest("not ", "p(X)", "", n))),
        (256, &|n| format!("?- p(X), {}.", nest("past (", "X > 1", ")", n))),
        (256, &|n| format!("p({}).", nest("(", "1", ")", n))),
        (256, &|n| format!("p({}).", nest("abs(", "1", ")", n))),
        (256, &|n| {
            format!("?- p(X), Y = {}.", nest("1 + 1 * (", "X", ")", n / 2).replacen('X', ["X", "-X"][n % 2], 1))
        }),
        (256, &|n| format!("?- p(X), Y = X{}.", " + 1".repeat(n))),
        (255, &|n| format!("?- {}.", nest("(p(X) ; ", "p(X)", ")", n))),
        (255, &|n| format!("?- {}.", nest("p(X) since (", "p(X)", ")", n))),
        (255, &|n| {
            format!("?- {}.", (0..n).fold("p(_)".to_string(), |inner, i| format!("N{i} = count : {{ {inner} }}")))
        }),
        (256, &|n| format!("h :- {}.", list("p(_)", n))),
        (255, &|n| format!("p({}).", list("1", n))),
        (16 << 20, &|n| format!("p(\"{}\").", "x".repeat(n))),
    ];
    for (number, (limit, text)) in cases.into_iter().enumerate() {
        assert_eq!((code(&text(limit)), code(&text(limit + 1))), (None, Some(ErrorCode::Limit)), "case {number}");
    }
}

#[test]
fn far_past_a_limit_is_refused_too() {
    for text in [nest("(", "p", ")", 100_000), nest("not ", "p", "", 100_000), nest("-", "X = 1", "", 100_000)] {
        assert_eq!(code(&format!("?- {text}.")), Some(ErrorCode::Limit));
        assert!(format(source(&format!("?- {text}."))).is_err());
    }
    assert_eq!(code(&" ".repeat((256 << 20) + 1)), Some(ErrorCode::Limit));
}

#[test]
fn bindings_that_arrive_one_by_one_through_deep_nesting_do_not_take_exponential_time() {
    let level = |inner: String, i: usize| format!("ever ({inner}, V{} = V{i})", i + 1);
    let nested = (0..200).rev().fold("V200 > 0".to_string(), level);
    assert_eq!(code(&format!("?- {nested}, p(V0).")), None);
    assert_eq!(code(&format!("?- {nested}.")), Some(ErrorCode::Unsafe));
}

#[test]
fn ten_thousand_chained_rules_check_and_a_cycle_through_them_is_spelled_briefly() {
    let check = |text: &str| {
        parse_script(source(text)).check(Context {
            schema: &Vec::new(),
            rules: &RuleSet::default(),
            against_store: false,
        })
    };
    let chain: String = (0..10_000).map(|i| format!("p{}(X) :- p0(X), not p{i}(X).\n", i + 1)).collect();
    assert_eq!(check(&format!("p0(1). program chain {{ {chain} }}")).unwrap().rules.strata().len(), 10_000);
    let error = check(&format!("{chain} p1(X) :- p10000(X). p0(1).")).unwrap_err();
    assert!(error.code == ErrorCode::Unstratified && error.message.contains("9976 more") && error.more.is_empty());
}

#[test]
fn errors_stop_at_fifty() {
    let error = check_alone(parse_script(source(&"p(.\n".repeat(1000)))).unwrap_err();
    assert_eq!(error.more.len(), 50);
    assert!(error.more[49].message.contains("stopped after 50"));
}
