//! Puts the literals of a body in an order in which each finds bound what it needs.

use super::joins::with_filters;
use super::syntax::{Atom, Expr, Formula, Suffix, Var, Vars};

/// The body in an order that can be run, and what it binds; `None` if it is unsafe.
pub fn ordered(body: &Formula) -> Option<(Formula, Vars)> {
    ordered_with(body, false).or_else(|| ordered_with(body, true))
}

/// Whether the body has an order only once some variable is tried with each value of a column.
pub fn has_circle(body: &Formula) -> bool {
    ordered_with(body, false).is_none() && ordered_with(body, true).is_some()
}

fn ordered_with(body: &Formula, may_guess: bool) -> Option<(Formula, Vars)> {
    let (body, mut bound) = (&with_filters(body), Vars::new());
    let order = Order { scope: body.visible(), computed: computed(body), may_guess };
    order.formula(body, &mut bound).map(|body| (body, bound))
}

/// For each variable that stands alone in an atom which `formula` cannot hold without, a literal that gives it each
/// value that its column ever has.
fn guesses(formula: &Formula) -> Vec<Formula> {
    match formula {
        Formula::Atom(atom) => {
            let guess = |at: usize| {
                let arguments = (0..atom.arguments.len())
                    .map(|own| if own == at { atom.arguments[at].clone() } else { Expr::Wild });
                let statement = atom.statement.as_ref().map(|_| Expr::Wild);
                let column = Atom { arguments: arguments.collect(), statement, suffix: Suffix::None, ..atom.clone() };
                // Under a `;`, no aggregate counts its `_`s.
                Formula::Or(vec![Formula::Ever(Formula::Atom(column).into())])
            };
            (0..atom.arguments.len()).filter(|&at| matches!(atom.arguments[at], Expr::Var(_))).map(guess).collect()
        }
        Formula::Bridge(_, sides) => guesses(&sides[1]),
        Formula::Not(_) | Formula::Or(_) | Formula::Aggregate { .. } => Vec::new(),
        _ => formula.children().iter().flat_map(guesses).collect(),
    }
}

/// The literals of a body in an order that can be run, starting with the one at `first`.
pub fn ordered_from(literals: &[Formula], first: usize) -> Option<Vec<Formula>> {
    let (body, mut rest, mut bound) = (Formula::And(literals.to_vec()), literals.to_vec(), Vars::new());
    let order = Order { scope: body.visible(), computed: computed(&body), may_guess: false };
    let first = order.formula(&rest.remove(first), &mut bound)?;
    Some([vec![first], order.conjunction(&rest, &mut bound)?].concat())
}

/// The variables that something which can fail might bind.
fn computed(formula: &Formula) -> Vars {
    let result = |part: &Formula| match part {
        Formula::Aggregate { result, .. } => vec![*result],
        Formula::Test(name, sides) => match (name.as_str(), &sides[..]) {
            ("=", [a, b]) => [(a, b), (b, a)]
                .iter()
                .filter(|(_, value)| matches!(value, Expr::Apply(..)))
                .flat_map(|(own, _)| own.matched())
                .collect(),
            ("between", [_, _, each]) => each.matched(),
            ("every", [_, _, _, each, ..]) => each.matched(),
            ("member", [each, _, index @ ..]) => index.iter().chain([each]).flat_map(Expr::matched).collect(),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    };
    formula.parts().into_iter().flat_map(result).collect()
}

struct Order {
    /// The variables of this scope and of those around it.
    scope: Vars,
    computed: Vars,
    /// Whether literals that wait for each other may be given values to try.
    may_guess: bool,
}

impl Order {
    /// Orders `formula` and adds what it binds to `bound`, or fails if it cannot run yet.
    fn formula(&self, formula: &Formula, bound: &mut Vars) -> Option<Formula> {
        let children = match formula {
            Formula::Atom(atom) => bind_atom(atom, bound).map(|()| Vec::new())?,
            Formula::Test(name, arguments) => bind_test(name, arguments, bound).map(|()| Vec::new())?,
            Formula::Not(inner) => vec![self.enclosed(inner, &[], bound)?],
            Formula::Aggregate { result, value, body, .. } => {
                let body = self.enclosed(body, &value.iter().flat_map(Expr::vars).collect::<Vec<_>>(), bound)?;
                bound.insert(*result);
                vec![body]
            }
            Formula::Ever(inner) | Formula::Sometime(_, inner) | Formula::Throughout(_, inner) => {
                vec![self.formula(inner, bound)?]
            }
            Formula::Bridge(_, sides) => {
                let trigger = self.formula(&sides[1], bound)?;
                vec![self.enclosed(&sides[0], &[], bound)?, trigger]
            }
            Formula::And(literals) => self.conjunction(literals, bound)?,
            Formula::Or(branches) => {
                let (shared, mentioned) = (formula.visible(), Vars::from_iter(formula.vars()));
                // A variable that some side lacks is bound before the `;`, unless it is a side's own.
                (&(&mentioned & &self.scope) - &shared).is_subset(bound).then_some(())?;
                let branch = |branch| {
                    let mut bound = bound.clone();
                    self.inside(branch).formula(branch, &mut bound).filter(|_| shared.is_subset(&bound))
                };
                let branches = branches.iter().map(branch).collect::<Option<_>>()?;
                bound.extend(shared);
                branches
            }
        };
        Some(formula.with_children(children))
    }

    /// A formula that binds nothing but its locals, and after which `wanted` is bound.
    fn enclosed(&self, inner: &Formula, wanted: &[Var], bound: &Vars) -> Option<Formula> {
        let mut shared = inner.vars().into_iter().chain(wanted.iter().copied()).filter(|var| self.scope.contains(var));
        shared.all(|var| bound.contains(&var)).then_some(())?;
        let mut bound = bound.clone();
        self.inside(inner).formula(inner, &mut bound).filter(|_| wanted.iter().all(|var| bound.contains(var)))
    }

    fn inside(&self, inner: &Formula) -> Self {
        Self { scope: &self.scope | &inner.visible(), computed: self.computed.clone(), ..*self }
    }

    /// Tests go first and cross products last. A literal that mentions a computed variable waits for it, so that it
    /// counts as needing the result if that fails.
    fn conjunction(&self, literals: &[Formula], bound: &mut Vars) -> Option<Vec<Formula>> {
        let (mut left, mut ordered) = (literals.iter().collect::<Vec<_>>(), Vec::new());
        while !left.is_empty() {
            left.sort_by_cached_key(|literal| {
                let (visible, own) = (literal.visible(), computed(literal));
                let waits = visible.difference(bound).any(|var| self.computed.contains(var) && !own.contains(var));
                (waits, !visible.is_subset(bound), visible.is_disjoint(bound))
            });
            let next = left.iter().enumerate().find_map(|(position, literal)| {
                let mut after = bound.clone();
                self.formula(literal, &mut after).map(|literal| (position, literal, after))
            });
            let Some((position, literal, after)) = next else {
                let mut all = left.iter().filter(|_| self.may_guess).flat_map(|literal| guesses(literal));
                let guess = all.find(|guess| !guess.visible().is_subset(bound))?;
                bound.extend(guess.visible());
                ordered.push(guess);
                continue;
            };
            left.remove(position);
            ordered.push(literal);
            *bound = after;
        }
        Some(ordered)
    }
}

fn is_bound(expr: &Expr, bound: &Vars) -> bool {
    expr.vars().iter().all(|var| bound.contains(var))
}

fn bind_lone<'a>(exprs: impl IntoIterator<Item = &'a Expr>, bound: &mut Vars) {
    bound.extend(exprs.into_iter().flat_map(Expr::matched));
}

fn bind_atom(atom: &Atom, bound: &mut Vars) -> Option<()> {
    if matches!(&atom.suffix, Suffix::At(time) if !is_bound(time, bound)) {
        return None;
    }
    bind_lone(atom.arguments.iter().chain(&atom.statement), bound);
    atom.arguments.iter().all(|argument| is_bound(argument, bound)).then(|| bind_lone(atom.suffix.expressions(), bound))
}

fn bind_test(name: &str, arguments: &[Expr], bound: &mut Vars) -> Option<()> {
    match (name, arguments) {
        ("=", [left, right]) if [left, right].iter().any(|side| is_bound(side, bound) && !side.has_wild()) => {
            bind_lone(arguments, bound)
        }
        ("every", [unit, from, to, each, zone @ ..])
            if [unit, from, to].into_iter().chain(zone).all(|own| is_bound(own, bound)) =>
        {
            bind_lone([each], bound)
        }
        ("member", [_, list, ..]) if is_bound(list, bound) => bind_lone(arguments, bound),
        ("between", [low, high, each]) if is_bound(low, bound) && is_bound(high, bound) => bind_lone([each], bound),
        _ => {}
    }
    arguments.iter().all(|argument| is_bound(argument, bound)).then_some(())
}
