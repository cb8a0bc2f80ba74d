//! Makes a failing case smaller for as long as it fails in the same way.

use super::Case;
use crate::oracle::syntax::{Atom, Constraint, Expr, Formula, Head, Item, Rule, Suffix};

/// Bounds the work on a large case: the clauses of all the candidates that are tried.
const CLAUSE_BUDGET: usize = 400_000;

/// Lazily made variants of something, the boldest first.
type Smaller<'a, T> = Box<dyn Iterator<Item = T> + 'a>;

/// The failure of the smallest case that was found.
pub fn shrink<T>(mut case: Case, mut failure: T, fails: impl Fn(&Case) -> Option<T>) -> T {
    let (mut spent, mut skip) = (0, 0);
    while spent < CLAUSE_BUDGET {
        let clauses = 20 + case.scripts.iter().map(|script| script.0.len()).sum::<usize>();
        let candidates = smaller_cases(&case).enumerate().skip(skip).take((CLAUSE_BUDGET - spent) / clauses);
        let mut counted = candidates.inspect(|_| spent += clauses);
        let found = counted.find_map(|(position, case)| fails(&case).map(|failure| (position, case, failure)));
        drop(counted);
        match found {
            // What came before this candidate has just been tried, so it waits for the next pass.
            Some(smaller) => (skip, case, failure) = smaller,
            None if skip > 0 => skip = 0,
            None => break,
        }
    }
    failure
}

fn smaller_cases(case: &Case) -> impl Iterator<Item = Case> {
    let goals = smaller_lists(&case.goals, |(goal, view)| {
        let unnarrowed = (*view != super::View::Ever).then(|| (goal.clone(), super::View::Ever));
        Box::new(smaller_formulas(goal).map(|goal| (goal, *view)).chain(unnarrowed))
    });
    let scripts = smaller_lists(&case.scripts, |(items, permits)| {
        Box::new(smaller_lists(items, smaller_items).map(|items| (items, *permits)))
    });
    (goals.map(|goals| Case { goals, ..case.clone() }))
        .chain(smaller_lists(&case.local, smaller_items).map(|local| Case { local, ..case.clone() }))
        .chain(scripts.map(|scripts| Case { scripts, ..case.clone() }))
}

/// The list less a half, a quarter and so on down to one item, and then with one item made smaller.
fn smaller_lists<'a, T: Clone>(list: &'a [T], smaller: fn(&'a T) -> Smaller<'a, T>) -> impl Iterator<Item = Vec<T>> {
    let lengths =
        std::iter::successors(Some(list.len().div_ceil(2).max(1)), |&length| (length > 1).then_some(length / 2));
    let cut = move |length: usize| {
        (0..list.len())
            .step_by(length)
            .map(move |start| [&list[..start], &list[list.len().min(start + length)..]].concat())
    };
    lengths.flat_map(cut).chain(with_one_smaller(list, smaller))
}

fn with_one_smaller<'a, T: Clone>(list: &'a [T], smaller: fn(&'a T) -> Smaller<'a, T>) -> impl Iterator<Item = Vec<T>> {
    (0..list.len())
        .flat_map(move |at| smaller(&list[at]).map(move |item| [&list[..at], &[item], &list[at + 1..]].concat()))
}

fn smaller_items(item: &Item) -> Smaller<'_, Item> {
    match item {
        Item::Assert(fact) => Box::new(timeless(fact).map(Item::Assert).into_iter()),
        Item::Rule(rule) => Box::new(smaller_rules(rule).map(Item::Rule)),
        Item::Extend(rule) => Box::new(smaller_rules(rule).map(Item::Extend)),
        Item::AssertWhere(rule) => Box::new(smaller_rules(rule).map(Item::AssertWhere)),
        Item::RetractWhere(rule) => Box::new(smaller_rules(rule).map(Item::RetractWhere)),
        Item::Program(name, items) => {
            Box::new(smaller_lists(items, smaller_items).map(|items| Item::Program(name.clone(), items)))
        }
        Item::Constraint(whole) => {
            let bodies = smaller_formulas(&whole.body).map(|body| Constraint { body, ..whole.clone() });
            let consequents = whole.consequent.iter().flat_map(smaller_formulas);
            Box::new(
                bodies
                    .chain(consequents.map(|then| Constraint { consequent: Some(then), ..whole.clone() }))
                    .map(Item::Constraint),
            )
        }
        _ => Box::new(std::iter::empty()),
    }
}

fn smaller_rules(rule: &Rule) -> impl Iterator<Item = Rule> {
    let heads = smaller_lists(&rule.heads, |head| {
        let plain = head.throughout.map(|_| head.atom.clone()).or_else(|| timeless(&head.atom));
        let atoms = plain.into_iter().chain(smaller_arguments(&head.atom));
        Box::new(atoms.map(|atom| Head { throughout: None, atom }))
    });
    let heads = heads.filter(|heads| !heads.is_empty()).map(|heads| Rule { heads, body: rule.body.clone() });
    heads.chain(smaller_formulas(&rule.body).map(|body| Rule { heads: rule.heads.clone(), body }))
}

fn timeless(atom: &Atom) -> Option<Atom> {
    (atom.suffix != Suffix::None).then(|| Atom { suffix: Suffix::None, ..atom.clone() })
}

fn smaller_arguments(atom: &Atom) -> impl Iterator<Item = Atom> {
    with_one_smaller(&atom.arguments, smaller_expressions).map(|arguments| Atom { arguments, ..atom.clone() })
}

/// Only arithmetic gives way to an operand, as a function's result may have another type than its argument.
fn smaller_expressions(expr: &Expr) -> Smaller<'_, Expr> {
    let Expr::Apply(name, operands) = expr else { return Box::new(std::iter::empty()) };
    let keeps_type = matches!(name.as_str(), "+" | "*" | "div" | "mod" | "floor" | "ceil" | "abs" | "min" | "max");
    let inner = with_one_smaller(operands, smaller_expressions).map(|operands| Expr::Apply(name.clone(), operands));
    Box::new(keeps_type.then(|| operands[0].clone()).into_iter().chain(inner))
}

fn smaller_formulas(formula: &Formula) -> Smaller<'_, Formula> {
    let children = formula.children();
    let variants: Smaller<'_, Formula> = match formula {
        Formula::Atom(atom) => {
            let unnamed = atom.statement.as_ref().map(|_| Atom { statement: None, ..atom.clone() });
            Box::new(timeless(atom).into_iter().chain(unnamed).chain(smaller_arguments(atom)).map(Formula::Atom))
        }
        Formula::Test(name, sides) => {
            Box::new(with_one_smaller(sides, smaller_expressions).map(|sides| Formula::Test(name.clone(), sides)))
        }
        Formula::And(_) | Formula::Or(_) => {
            let lists = smaller_lists(children, smaller_formulas).filter(|parts| parts.len() > 1);
            Box::new(lists.map(|parts| formula.with_children(parts)))
        }
        _ => Box::new(with_one_smaller(children, smaller_formulas).map(|parts| formula.with_children(parts))),
    };
    Box::new(children.iter().cloned().chain(variants))
}
