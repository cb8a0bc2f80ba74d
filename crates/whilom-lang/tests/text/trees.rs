//! Programs as data: built trees, the equality of rules, and the walk over their dependencies.

use whilom_core::{Duration, ErrorCode, Function, Name, Result};
use whilom_lang::checked::{Aggregation, Direction, Rule, Window};
use whilom_lang::syntax::{Atom, Formula, FormulaKind, Operator, Span, Statement, Suffix, Term, TermKind, Verb};
use whilom_lang::{Script, build_query, build_script};

use crate::{check_alone, invariants, script};

fn atom(relation: &'static str, variables: &[&'static str]) -> Atom<'static> {
    Atom::new(relation, variables.iter().map(|name| Term::variable(*name)).collect())
}

fn all(parts: impl IntoIterator<Item = Formula<'static>>) -> Formula<'static> {
    FormulaKind::All(parts.into_iter().collect()).into()
}

fn not(operand: Formula<'static>) -> Formula<'static> {
    FormulaKind::Prefix(Operator::Not, operand).into()
}

fn count(result: &'static str, body: Formula<'static>) -> Formula<'static> {
    FormulaKind::Aggregate { function: Aggregation::Count, result: Term::variable(result), value: None, body }.into()
}

fn ask(goal: Formula<'static>) -> Result<Script> {
    check_alone(build_query(Default::default(), [(Statement::Goal(goal, Default::default()), Span::default())]))
}

fn goal(text: &str) -> Rule {
    script(&format!("?- {text}.")).goals.remove(0).rule
}

#[test]
fn a_built_goal_has_the_scopes_of_its_text_with_no_spans() {
    let (p, q) = (|a| Formula::from(atom("p", &[a])), |a, b| Formula::from(atom("q", &[a, b])));
    let cases = [
        ("p(X), not (q(X, Y))", all([p("X"), not(all([q("X", "Y")]))])),
        ("not (q(X, Y)), p(X), p(Y)", all([not(all([q("X", "Y")])), p("X"), p("Y")])),
        (
            "N = count : { q(D, P) }, p(D), M = count : { p(P) }",
            all([count("N", q("D", "P")), p("D"), count("M", p("P"))]),
        ),
        ("N = count : { p(D), K = count : { q(D, P) } }", count("N", all([p("D"), count("K", q("D", "P"))]))),
    ];
    for (text, tree) in cases {
        let built = ask(tree).unwrap();
        invariants::assert_script(&built);
        assert_eq!(built.goals[0].rule, goal(text), "{text}");
    }
    assert_eq!(ask(all([p("X"), not(q("X", "Y"))])).unwrap_err().code, ErrorCode::Unsafe);
}

#[test]
fn a_built_rule_may_have_names_that_no_text_can_spell() {
    let rule = Statement::Clause(Verb::None, vec![atom("#1", &["a b"]).into()], Some(atom("p", &["a b"]).into()));
    let statements = [rule, Statement::Goal(atom("#1", &["n.name"]).into(), Default::default())];
    let built = check_alone(build_query(Default::default(), statements.map(|it| (it, Span::default())))).unwrap();
    assert!(built.rules.defines("#1") && &*built.goals[0].columns[0] == "n.name");
}

#[test]
fn a_tree_that_no_text_could_give_is_refused() {
    let p = || Formula::from(atom("p", &["X"]));
    let with = |term: TermKind<'static>| Formula::from(Atom::new("p", vec![term.into()]));
    let backward = Window { near: Duration(2), far: Duration(1) };
    let cases = [
        (ErrorCode::Syntax, all([])),
        (ErrorCode::Syntax, with(TermKind::Apply(Function::Abs, Vec::new()))),
        (ErrorCode::Syntax, with(TermKind::Const(whilom_core::Value::Float(f64::NAN)))),
        (ErrorCode::Input, with(TermKind::Parameter("#S".into()))),
        (ErrorCode::Syntax, FormulaKind::Prefix(Operator::Sometime(Direction::Past, backward), p()).into()),
        (ErrorCode::Syntax, Atom { suffix: Suffix::Between(Some(Term::constant(1)), None), ..atom("p", &[]) }.into()),
        (ErrorCode::Syntax, Formula { span: Span { start: 0, end: 9 }, ..p() }),
        (ErrorCode::Limit, (0..300).fold(p(), |inner, _| all([inner]))),
        (ErrorCode::Limit, all((0..300).map(|_| p()))),
        (ErrorCode::Limit, atom("p", &["X"; 256]).into()),
    ];
    for (position, (code, tree)) in cases.into_iter().enumerate() {
        assert_eq!(ask(tree).unwrap_err().code, code, "{position}");
    }
    let fact = Statement::Clause(Verb::None, vec![atom("a b", &[]).into()], None);
    for statement in [fact, Statement::Clause(Verb::Assert, Vec::new(), None), Statement::OpenProgram("p")] {
        assert!(build_script(Default::default(), [(statement, Span::default())]).errors().is_err());
    }
}

#[test]
fn rules_are_equal_whatever_their_layout_and_spelling() {
    let rule = goal("p(X, a), past[0, 1d] q(X), X != 1");
    assert_eq!(rule, goal("p(X,'a'), % why\n (past[0, 24h] q(X)), X != 1.0"));
    for other in ["p(Y, a), past[0, 1d] q(Y), Y != 1", "p(X, b), past[0, 1d] q(X), X != 1", "p(X, a), q(X), X != 1"] {
        assert_ne!(rule, goal(other), "{other}");
    }
    assert_ne!(goal("p(_X), not q(_X)"), goal("p(_X), q(_X)"));
}

#[test]
fn a_walk_gives_each_relation_once_and_stops_where_it_is_told() {
    let script = script("a(X) :- b(X), c(X) as _. b(X) :- a(X), d(X). c(X) :- e(X). ?- a(X).");
    let reach = |all: bool| script.rules.reach([], [&script.goals[0].rule], |_, read| all || read.follows_rules());
    assert_eq!(reach(true), ["a", "b", "c", "d", "e"].map(Name::from));
    assert_eq!(reach(false), ["a", "b", "d"].map(Name::from));
}
