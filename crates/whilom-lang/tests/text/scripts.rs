//! What texts check to.

use whilom_core::{Duration, Time, Value};
use whilom_lang::checked::{AtomTime, Expr, Formula, Literal};
use whilom_lang::{Ends, Environment, Match, RuleSet, Write, check_relation_name, parse_script};

use crate::{script, source};

fn time(text: &str) -> Time {
    Time::parse(text).unwrap()
}

#[test]
fn literals_and_operators_have_their_values() {
    let cases: [(&str, Value); 20] = [
        ("2.0", 2.into()),
        ("2e3", 2000.into()),
        ("-0.0", 0.into()),
        ("9007199254740993.0", 9_007_199_254_740_993_i64.into()),
        ("-9223372036854775808", i64::MIN.into()),
        ("1 + 2 * 3", 7.into()),
        ("10 - 3 - 2", 5.into()),
        ("- 7 mod 3", 2.into()),
        ("-(7) div 2", (-4).into()),
        ("12 / 2 * 3", 18.into()),
        ("acme", "acme".into()),
        (r#"'a\'\n\ud83d\ude00'"#, "a'\n😀".into()),
        (r#""C:\\""#, "C:\\".into()),
        ("1.1s", Duration(1100).into()),
        ("-1.5ms", Duration(-2).into()),
        ("-inf", Time::NEG_INF.into()),
        ("-0001-01-01", time("-0001-01-01").into()),
        ("2024-03-01T09:30:00.2509+02:00", time("2024-03-01T07:30:00.250").into()),
        ("2024-03-01T09:30-05:00", time("2024-03-01T14:30").into()),
        ("2024-03-01T09:30+12h", time("2024-03-01T21:30").into()),
    ];
    for (text, value) in cases {
        let Write::Facts(facts) = &script(&format!("\u{feff}p({text}).\r\n")).writes[0] else { panic!("{text}") };
        assert_eq!(facts.iter().next().unwrap().values, [value], "{text}");
    }
}

#[test]
fn writes_keep_their_order_and_their_ends() {
    let script = script(
        "a(1) to inf. b(2) at 2020-01-01. a($x) from now as S. c(S, 1, 1). retract c(X, _, X) to 2021-01-01.
         retract c(S, _, N), b(N) :- a(N).",
    );
    let [Write::Facts(facts), Write::Assert(a), Write::Assert(c), Write::Retract(pattern), Write::Derive(derivation)] =
        &script.writes[..]
    else {
        panic!("{:?}", script.writes)
    };
    let instant = Ends { from: Some(time("2020-01-01")), to: Some(time("2020-01-01T00:00:00.001")) };
    assert_eq!(Vec::from_iter(facts.iter().map(|fact| fact.ends)), [Ends { from: None, to: Some(Time::INF) }, instant]);
    let environment = Environment { parameter: &|name| (name == "x").then_some(5.into()), now: Time(9) };
    assert_eq!(a.arguments[0].evaluate(environment), Ok(5.into()));
    assert_eq!(a.timing.evaluate(environment), Ok(Ends { from: Some(Time(9)), to: None }));
    assert_eq!(Some(&c.arguments[0]), a.binds.clone().map(Expr::Param).as_ref());
    assert_eq!(script.parameters.names(), ["x".into()]);
    assert!(matches!(pattern.columns[..], [Match::Any, Match::Any, Match::SameAs(0)]));
    assert_eq!(Vec::from_iter(derivation.heads.iter().map(|t| &t.given[..])), [&[true, false, true][..], &[true]]);
}

#[test]
fn a_goal_lists_its_named_variables_in_order_of_first_appearance() {
    let script =
        script("?- N = count : { p(B, Local), q(A) }, Z > 0, p(A, B), q(Z), q(_Hidden), not (p(A, D), q(D)), q(?x).");
    assert_eq!(script.goals[0].columns.join(" "), "N B A Z ?x");
}

/// The order of a body and its nesting, with each literal's needs in brackets.
fn outline(body: &[Literal], names: &[whilom_core::Name]) -> String {
    let one = |literal: &Literal| {
        let needs: String = literal.needs.iter().map(|var| &*names[*var]).collect();
        let inner: Vec<_> = literal.formula.bodies().map(|inner| outline(inner, names)).collect();
        let kind = format!("{:?}", literal.formula).split(['(', ' ']).next().unwrap().to_string();
        if inner.is_empty() {
            format!("{}[{needs}]", literal.place.text())
        } else {
            format!("{kind}[{needs}]({})", inner.join(" | "))
        }
    };
    body.iter().map(one).collect::<Vec<_>>().join(", ")
}

#[test]
fn bodies_nest_by_precedence_and_need_only_what_they_cannot_bind() {
    let cases = [
        ("not a since past b, c ; d", "Any[](Bridge[](Sometime[](b[]) | Not[](a[])), c[] | d[])"),
        ("X < Y, (p(X), p(Y))", "p(X)[], p(Y)[], X < Y[XY]"),
        ("p(X), past (X > 1, q(X))", "p(X)[], Sometime[](q(X)[], X > 1[X])"),
        ("ever (q(Y), X < Y), p(X)", "p(X)[], Ever[X](q(Y)[], X < Y[YX])"),
        ("p(Y), X = Y, p(X), X = Y", "p(Y)[], X = Y[Y], p(X)[], X = Y[Y]"),
        ("p(X), (X = Y ; Y = 1)", "p(X)[], Any[X](X = Y[X] | Y = 1[])"),
        ("not p(X) since q(X)", "Bridge[](q(X)[] | Not[X](p(X)[]))"),
        ("N = count : { p(K) }, q(K)", "q(K)[], Aggregate[K](p(K)[])"),
    ];
    for (goal, expected) in cases {
        let rule = &script(&format!("?- {goal}.")).goals[0].rule;
        assert_eq!(outline(&rule.body, &rule.variables), expected);
    }
}

#[test]
fn a_blank_in_an_aggregate_is_a_local_only_where_it_binds() {
    let script = script("?- N = count : { past a(_) from _, not b(_), (c(_) ; c(1)), d(_) since e(_) }.");
    let reads = script.goals[0].rule.reads();
    let counted = reads.iter().filter(|read| matches!(read.atom.arguments[0], Some(Expr::Var(_))));
    assert_eq!(String::from_iter(counted.map(|read| &*read.atom.relation)), "ae");
    assert!(matches!(reads[0].atom.time, AtomTime::Episode(Some(_), None)));
}

#[test]
fn a_constraint_holds_at_its_violations_and_its_text_ignores_layout() {
    let constraint = |text: &str| script(text).rules.constraints().next().unwrap().clone();
    let first = constraint("constraint c: job(P, 'acme'), !out(P) => pay(P, A), A =< 60min.");
    assert_eq!(first.columns, ["P".into()]);
    assert!(matches!(&first.rule.body[2].formula, Formula::Not(consequent) if consequent.len() == 2));
    let same = "constraint c error : % why\n job(P,acme),not out(P)=>pay(P,A),A<=1h.";
    assert_eq!(constraint(same).text, first.text);
    for (old, new) in [("error", "warn"), ("<=", "<"), ("acme", "true"), ("1h", "2h")] {
        assert_ne!(constraint(&same.replace(old, new)).text, first.text);
    }
}

#[test]
fn a_stored_program_reads_back_from_its_body() {
    let body = " % kept\n top(X) :- odd(X). odd(X), even(X) :- even(X), odd(X), base(X). materialize odd. ";
    let script = script(&format!("program p {{{body}}}"));
    assert_eq!(script.stored.programs()["p"].body.text(), body);
    let rules = RuleSet::load([("p".into(), source(body))], &Vec::new()).unwrap();
    assert_eq!(Vec::from_iter(rules.strata().iter().map(|names| names.join(" "))), ["even odd", "top"]);
    assert!(rules.materialized().contains("odd") && rules.rules("even").count() == 1);
}

#[test]
fn a_text_lists_the_relations_that_it_mentions() {
    let parsed = parse_script(source("a(1). a(2). b(1, 2). relation c(x: time). d :- e(_), sys_tx(_, _). ?- c(_)."));
    let found: Vec<_> =
        parsed.relations().iter().map(|relation| relation.declaration().replace("relation ", "")).collect();
    assert_eq!(found.concat(), "a(c1).b(c1, c2).c(x: time).d().e(c1).");
}

#[test]
fn a_relation_is_named_by_an_identifier_that_is_not_reserved() {
    assert!(["job", "Job", "東京", "count"].iter().all(|name| check_relation_name(name).is_ok()));
    assert!(
        ["", "my-file", "2024", "?x", " a", "not", "between", "sys_tx"]
            .iter()
            .all(|name| check_relation_name(name).is_err())
    );
}
