//! Names the forms of the language that a rule uses, so that tests can count the ones they have reached.

use std::collections::BTreeSet;

use super::instants::Window;
use super::syntax::{Atom, Expr, Formula, Rule, Suffix};
use super::value::{INF, Value};

pub type Forms = BTreeSet<String>;

fn recursive_atoms(formula: &Formula, component: &BTreeSet<String>) -> usize {
    formula.atoms().filter(|atom| atom.statement.is_none() && component.contains(&*atom.source())).count()
}

/// Whether `component` is read neither under `not`, nor in an aggregate, nor with `from … to`.
pub fn is_stratified(body: &Formula, component: &BTreeSet<String>) -> bool {
    let stratifies = |part: &&Formula| {
        matches!(
            part,
            Formula::Not(_) | Formula::Aggregate { .. } | Formula::Atom(Atom { suffix: Suffix::Span(..), .. })
        )
    };
    body.parts().into_iter().filter(stratifies).all(|part| recursive_atoms(part, component) == 0)
}

pub fn of_rule(rule: &Rule, component: &BTreeSet<String>) -> Forms {
    let mut forms = of_body(&rule.body, component);
    let recursive = recursive_atoms(&rule.body, component);
    let mut note = |form: &str, present: bool| forms.extend(present.then(|| form.to_owned()));
    note("several heads", rule.heads.len() > 1);
    note("linear recursion", recursive == 1);
    note("non-linear recursion", recursive > 1);
    note("mutual recursion", recursive > 0 && component.len() > 1);
    for head in &rule.heads {
        note("head expression", head.atom.arguments.iter().any(|term| matches!(term, Expr::Apply(..))));
        note("head with several aggregates", head.aggregates().len() > 1);
        for (function, _) in head.aggregates() {
            note(&format!("head {function}"), true);
            note(&format!("recursion through head {function}"), recursive > 0);
        }
        note("named head", !head.atom.named.is_empty());
        note("rule of the past", head.atom.relation.contains('@'));
        note("head at", matches!(head.atom.suffix, Suffix::At(_)));
        note("head from … to", matches!(head.atom.suffix, Suffix::Span(..)));
        note("head during", matches!(head.atom.suffix, Suffix::During(_)));
        note("head operator", head.throughout.is_some());
        note("recursion through a head operator", head.throughout.is_some() && recursive > 0);
    }
    forms
}

pub fn of_body(body: &Formula, component: &BTreeSet<String>) -> Forms {
    let mut forms = Forms::new();
    forms.extend(super::order::has_circle(body).then(|| "operators that bind each other".into()));
    for part in body.parts() {
        let names = of_formula(part);
        if recursive_atoms(part, component) > 0 && !matches!(part, Formula::Atom(Atom { suffix: Suffix::None, .. })) {
            forms.extend(names.first().map(|name| format!("recursion through {name}")));
        }
        forms.extend(names.into_iter().map(str::to_owned));
        if let Formula::Test(_, sides) = part {
            let called =
                |side: &Expr| if let Expr::Apply(name, _) = side { Some(format!("{name}(…)")) } else { None };
            forms.extend(sides.iter().filter_map(called));
        }
    }
    forms
}

fn of_formula(formula: &Formula) -> Vec<&str> {
    let operator = |names: [&'static str; 2], window: &Window| {
        let kind = match window.far {
            0 => "zero window",
            INF => "infinite window",
            _ => "finite window",
        };
        vec![names[usize::from(window.sign > 0)], kind]
    };
    match formula {
        Formula::Atom(atom) => of_atom(atom),
        Formula::Test(name, sides) if name == "=" && sides.iter().any(is_pattern) => vec![name, "pattern beside ="],
        Formula::Test(name, terms) if name == "member" && terms.len() == 3 => vec!["member with index"],
        Formula::Test(name, _) if name.starts_with("allen") => vec!["allen"],
        Formula::Test(name, _) if name.starts_with("str") => vec!["string test"],
        Formula::Aggregate { function, .. } => function.split('[').take(1).collect(),
        Formula::Test(name, _) => vec![name],
        Formula::Not(inner) if matches!(**inner, Formula::And(_)) => vec!["not (…)"],
        Formula::Not(_) => vec!["not"],
        Formula::Ever(_) => vec!["ever"],
        Formula::Sometime(window, _) => operator(["past", "future"], window),
        Formula::Throughout(window, _) => operator(["always_past", "always_future"], window),
        Formula::Bridge(window, _) => operator(["since", "until"], window),
        Formula::And(_) => Vec::new(),
        Formula::Or(sides) if sides.iter().any(|side| side.visible() != formula.visible()) => {
            vec![";", "one-sided variable"]
        }
        Formula::Or(_) => vec![";"],
    }
}

fn is_pattern(term: &Expr) -> bool {
    term.items().is_some() && (term.has_wild() || !term.matched().is_empty())
}

fn of_atom(atom: &Atom) -> Vec<&'static str> {
    let has = |test: fn(&Expr) -> bool| atom.arguments.iter().any(test);
    let vars = atom.vars();
    let forms = [
        ("at", matches!(atom.suffix, Suffix::At(_))),
        ("from … to", matches!(atom.suffix, Suffix::Span(..))),
        ("during", matches!(atom.suffix, Suffix::During(_))),
        ("as", atom.statement.is_some()),
        ("as of", atom.as_of.is_some()),
        ("named columns", !atom.named.is_empty()),
        ("column left out", (1..atom.arguments.len()).contains(&atom.named.len())),
        ("nullary atom", atom.arguments.is_empty()),
        ("wide atom", atom.arguments.len() > 4),
        ("_", has(|term| *term == Expr::Wild)),
        ("pattern in an atom", has(is_pattern)),
        ("null in an atom", has(|term| *term == Expr::Const(Value::Null))),
        ("parameter", has(|term| matches!(term, Expr::Param(_)))),
        ("argument expression", has(|term| matches!(term, Expr::Apply(..)))),
        ("repeated variable", vars.iter().collect::<BTreeSet<_>>().len() < vars.len()),
    ];
    forms.into_iter().filter(|form| form.1).map(|form| form.0).collect()
}
