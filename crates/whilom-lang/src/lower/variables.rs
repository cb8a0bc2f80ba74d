//! Which mentions are one variable, and sets of variables.

use foldhash::{HashMap, HashSet};
use whilom_core::Name;

use crate::checked::{Expr, Var};
use crate::span::Span;
use crate::syntax::tree::{Mention, Mentions};

/// The variables of one statement, the named ones in order of first appearance.
pub(super) struct Variables {
    pub all: Vec<Variable>,
    /// The variable of each mention.
    pub of_mention: Vec<Var>,
}

pub(super) struct Variable {
    pub name: Name,
    pub first: Span,
    pub last: Span,
}

impl Variable {
    /// Whether its name says that nobody wants its value.
    pub fn is_hidden(&self) -> bool {
        self.name.starts_with('_')
    }

    pub fn occurs_once(&self) -> bool {
        self.first == self.last
    }

    pub fn occurs_only_in(&self, span: Span) -> bool {
        span.start <= self.first.start && self.last.end <= span.end
    }
}

impl Variables {
    /// A mention belongs to the outermost aggregate, or the rule, in which its name stands outside any inner braces.
    pub fn resolve(mentions: &Mentions<'_>) -> Self {
        let mut direct = HashSet::default();
        if !mentions.aggregates.is_empty() {
            direct.extend(mentions.all.iter().map(|mention| (mention.aggregate, mention.name)));
        }
        let mut numbers = HashMap::default();
        let mut all: Vec<Variable> = Vec::new();
        let resolve = |&Mention { name, span, aggregate }| {
            let outward = std::iter::successors(Some(aggregate), |scope| scope.map(|inner| mentions.aggregates[inner]));
            let scope = outward.filter(|scope| direct.contains(&(*scope, name))).last().flatten();
            let var = *numbers.entry((scope, name)).or_insert_with(|| {
                all.push(Variable { name: name.into(), first: span, last: span });
                all.len() - 1
            });
            all[var].last = span;
            var
        };
        let of_mention = mentions.all.iter().map(resolve).collect();
        Self { all, of_mention }
    }

    pub fn fresh(&mut self, span: Span) -> Var {
        self.all.push(Variable { name: "_".into(), first: span, last: span });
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
