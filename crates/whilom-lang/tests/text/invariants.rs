//! What `checked.rs` promises the planner, checked with none of the checker's code.

use std::collections::BTreeSet;

use whilom_core::Comparison;
use whilom_lang::checked::{AtomTime, Expr, Formula, Literal, Rule, Var};
use whilom_lang::{Script, Write};

type Vars = BTreeSet<Var>;

pub fn assert_script(script: &Script) {
    script.goals.iter().for_each(|goal| assert_rule(&goal.rule));
    script.rules.constraints().for_each(|constraint| assert_rule(&constraint.rule));
    script.rules.relations().iter().flat_map(|name| script.rules.rules(name)).for_each(|rule| assert_rule(rule));
    for write in &script.writes {
        if let Write::Derive(derivation) = write {
            derivation.heads.iter().for_each(|head| assert_rule(&head.goal));
        }
    }
}

fn assert_rule(rule: &Rule) {
    let bound = run(&rule.body, Vars::new());
    assert!(bound.iter().all(|var| *var < rule.variables.len()));
    for head in &rule.heads {
        assert!(vars(head.arguments.iter().chain(head.time.expressions())).is_subset(&bound), "{}", rule.place.text());
    }
}

fn vars<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Vars {
    let mut found = Vars::new();
    exprs.into_iter().for_each(|expr| expr.for_each_leaf(&mut |leaf| found.extend(leaf.as_var())));
    found
}

fn matched(pattern: &Expr) -> Vars {
    match pattern {
        Expr::Apply(whilom_core::Function::List, items) => items.iter().flat_map(matched).collect(),
        other => other.as_var().into_iter().collect(),
    }
}

/// Runs a body in its order, giving each literal only its `needs`. Returns what is then bound.
fn run(body: &[Literal], mut bound: Vars) -> Vars {
    for literal in body {
        let text = literal.place.text();
        assert!(literal.needs.is_sorted_by(|a, b| a < b) && literal.shares.is_sorted_by(|a, b| a < b), "{text}");
        let needs: Vars = literal.needs.iter().copied().collect();
        assert!(needs.is_subset(&bound), "`{text}` comes before what it needs");
        assert_eq!(Vec::from_iter(binds(literal, needs, text)), literal.shares, "the shares of `{text}`");
        bound.extend(&literal.shares);
    }
    bound
}

fn binds(literal: &Literal, mut bound: Vars, text: &str) -> Vars {
    let has = |bound: &Vars, exprs: Vec<&Expr>| vars(exprs).is_subset(bound);
    let mut used = Vec::new();
    match &literal.formula {
        Formula::Atom(atom) => {
            match &atom.time {
                AtomTime::At(instant) => assert!(has(&bound, vec![instant]), "{text}"),
                AtomTime::Episode(from, to) => bound.extend(from.iter().chain(to)),
                AtomTime::Same | AtomTime::Within(_) => {}
            }
            used.extend(atom.arguments.iter().chain(&atom.statement).flatten());
            bound.extend(used.iter().flat_map(|expr| matched(expr)));
        }
        Formula::Compare(comparison, left, right) => {
            for (side, other) in [(left, right), (right, left)] {
                let is_assignment = *comparison == Comparison::Equal && has(&bound, vec![other]) && !other.has_blank();
                bound.extend(matched(side).into_iter().filter(|_| is_assignment));
                used.push(side);
            }
        }
        Formula::Test(_, arguments) => used.extend(arguments),
        Formula::Between(low, high, each) => {
            assert!(has(&bound, vec![low, high]), "{text}");
            bound.extend(each.as_var());
            used.push(each);
        }
        Formula::Member { each, list, index } => {
            assert!(has(&bound, vec![list]), "{text}");
            bound.extend([each, index].into_iter().flat_map(matched));
            used.extend([each, index]);
        }
        Formula::Every { range, each, zone } => {
            assert!(has(&bound, range.iter().chain(zone).collect()), "{text}");
            bound.extend(matched(each));
            used.push(each);
        }
        Formula::Not(inner) => _ = run(inner, bound.clone()),
        Formula::Any(branches) => {
            let shares: Vars = literal.shares.iter().copied().collect();
            let each: BTreeSet<_> = branches.iter().map(|branch| &run(branch, bound.clone()) & &shares).collect();
            assert_eq!(each.len(), 1, "the sides of `{text}` bind different variables");
            bound.extend(each.into_iter().flatten());
        }
        Formula::Ever(inner) | Formula::Sometime(_, _, inner) | Formula::Throughout(_, _, inner) => {
            bound = run(inner, bound)
        }
        Formula::Bridge { held, trigger, .. } => {
            bound = run(trigger, bound);
            assert_eq!(run(held, bound.clone()), bound, "the left side of `{text}` binds");
        }
        Formula::Aggregate { result, value, body, .. } => {
            assert!(has(&run(body, bound.clone()), value.iter().collect()), "{text}");
            bound.insert(*result);
        }
    }
    assert!(has(&bound, used), "`{text}` uses a variable that is not bound");
    bound
}
