//! Which mentions are one variable, and sets of variables.

use foldhash::HashMap;
use whilom_core::{Function, Name};

use super::scopes::{self, Mention, Scope};
use crate::checked::{Expr, Var};
use crate::span::Span;
use crate::syntax::Statement;

/// The variables of one statement, the named ones in order of first appearance.
///
/// In `dept(D), N = count : { works(P, D) }, M = count : { left(P) }`, the two `D`s are one variable, because one of
/// them stands outside the braces. The two `P`s are different ones.
///
/// Lowering reports each mention as it comes to it. A variable is local to a part of the body if all of its mentions
/// were met while that part was lowered.
pub(super) struct Variables<'t> {
    pub all: Vec<Variable>,
    /// Each mention of a named one, in a text's order.
    pub mentions: Vec<(Var, Span)>,
    /// The variable that a name means in each scope that mentions it.
    meanings: HashMap<(Scope, &'t str), Var>,
    /// How many mentions have been met.
    pub met: usize,
}

pub(super) struct Variable {
    pub name: Name,
    /// Where its first and last mentions stand, and how many it has.
    pub first: Span,
    pub last: Span,
    pub mentions: usize,
    /// How many of them have been met, and how many of any variable's before the first.
    met: usize,
    met_before: usize,
}

impl Variable {
    /// Whether its name says that nobody wants its value.
    pub fn is_hidden(&self) -> bool {
        self.name.starts_with('_')
    }

    /// Whether all its mentions have been met since [`Variables::met`] was `start`.
    pub fn occurs_only_since(&self, start: usize) -> bool {
        self.met == self.mentions && self.met_before >= start
    }
}

impl<'t> Variables<'t> {
    pub fn resolve(statement: &'t Statement<'t>) -> Self {
        let mentions = scopes::mentions(statement);
        let mut variables = Self {
            all: Vec::new(),
            mentions: Vec::with_capacity(mentions.len()),
            meanings: HashMap::default(),
            met: 0,
        };
        for Mention { name, span, scope, owner, .. } in mentions {
            let var = *variables.meanings.entry((owner, name)).or_insert_with(|| {
                variables.all.push(Variable {
                    name: name.into(),
                    first: span,
                    last: span,
                    mentions: 0,
                    met: 0,
                    met_before: 0,
                });
                variables.all.len() - 1
            });
            variables.meanings.extend((owner != scope).then_some(((scope, name), var)));
            variables.mentions.push((var, span));
            let variable = &mut variables.all[var];
            (variable.last, variable.mentions) = (span, variable.mentions + 1);
        }
        variables
    }

    /// The variable of a mention that lowering has come to.
    pub fn meet(&mut self, scope: Scope, name: &str) -> Var {
        let meanings: &HashMap<(Scope, &str), Var> = &self.meanings;
        let var = meanings[&(scope, name)];
        let variable = &mut self.all[var];
        if variable.met == 0 {
            variable.met_before = self.met;
        }
        (variable.met, self.met) = (variable.met + 1, self.met + 1);
        var
    }

    pub fn fresh(&mut self, span: Span) -> Var {
        self.all.push(Variable {
            name: "_".into(),
            first: span,
            last: span,
            mentions: 1,
            met: 1,
            met_before: self.met,
        });
        self.met += 1;
        self.all.len() - 1
    }
}

/// The variables as a set: sorted, and each once.
pub(super) fn set(vars: impl IntoIterator<Item = Var>) -> Vec<Var> {
    let mut vars: Vec<_> = vars.into_iter().collect();
    vars.sort();
    vars.dedup();
    vars
}

pub(super) fn has(set: &[Var], var: Var) -> bool {
    set.binary_search(&var).is_ok()
}

pub(super) fn minus<'a>(vars: &'a [Var], set: &'a [Var]) -> impl Iterator<Item = Var> {
    vars.iter().copied().filter(|var| !has(set, *var))
}

/// Adds to a set, and says whether it grew.
pub(super) fn grow(set: &mut Vec<Var>, vars: impl IntoIterator<Item = Var>) -> bool {
    let before = set.len();
    for var in vars {
        if !has(&set[..before], var) {
            set.push(var);
        }
    }
    if set.len() > before {
        *set = self::set(std::mem::take(set));
    }
    set.len() > before
}

/// The set of variables in these expressions.
pub(super) fn variables_in<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<Var> {
    let mut vars = Vec::new();
    for expr in exprs {
        expr.for_each_leaf(&mut |leaf| vars.extend(leaf.as_var()));
    }
    set(vars)
}

/// The variables that matching values with these expressions binds, and those that it needs beforehand.
pub(super) fn bound_and_needed<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> (Vec<Var>, Vec<Var>) {
    let (mut bound, mut computed, mut pending) = (Vec::new(), Vec::new(), Vec::new());
    for expr in exprs {
        let mut next = Some(expr);
        while let Some(expr) = next {
            match expr {
                Expr::Var(var) => bound.push(*var),
                Expr::Apply(Function::List, items) => pending.extend(items),
                other => other.for_each_leaf(&mut |leaf| computed.extend(leaf.as_var())),
            }
            next = pending.pop();
        }
    }
    let bound = set(bound);
    let needed = set(minus(&computed, &bound));
    (bound, needed)
}

/// For each side of `left = right` that can be matched with the other's value, the variables that this needs.
pub(super) fn ways_to_match(left: &Expr, right: &Expr) -> Vec<Vec<Var>> {
    let sides =
        [(left, right), (right, left)].into_iter().filter(|(own, other)| own.is_pattern() && !other.has_blank());
    let mut ways =
        Vec::from_iter(sides.map(|(own, other)| set([bound_and_needed([own]).1, variables_in([other])].concat())));
    ways.sort();
    ways.dedup();
    ways
}
