//! The oracle's syntax tree.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::instants::Window;
use super::value::Value;

/// A variable: the bytes of its name, of which there are at most eight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(u64);

pub type Vars = BTreeSet<Var>;

impl Var {
    /// The name of each `_` that an aggregate counts.
    pub const COUNTED: Self = Self(0);

    pub fn named(name: &str) -> Self {
        assert!(name.len() <= 8, "the variable {name} has a long name");
        Self(name.bytes().fold(0, |packed, byte| packed << 8 | u64::from(byte)))
    }

    pub fn name(self) -> String {
        self.0.to_be_bytes().into_iter().filter(|&byte| byte != 0).map(char::from).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Var(Var),
    /// `_`.
    Wild,
    Const(Value),
    Param(String),
    Now,
    /// An operator, a function, or `[]` for a list.
    Apply(String, Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Suffix {
    None,
    At(Expr),
    Span(Option<Expr>, Option<Expr>),
    /// A year, a month or a day, as it is written.
    During(String),
}

/// An atom of a body, a head, a fact or a pattern.
#[derive(Clone, Debug, PartialEq)]
pub struct Atom {
    pub relation: String,
    pub arguments: Vec<Expr>,
    /// `as S`.
    pub statement: Option<Expr>,
    pub suffix: Suffix,
    pub as_of: Option<u64>,
    /// If it names its columns, those that it gives, in the order of the text. The column at 2 is named `c2`.
    pub named: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    Atom(Atom),
    /// A comparison or a built-in literal.
    Test(String, Vec<Expr>),
    Not(Box<Formula>),
    Ever(Box<Formula>),
    Sometime(Window, Box<Formula>),
    Throughout(Window, Box<Formula>),
    /// What is held, then the trigger.
    Bridge(Window, Box<[Formula; 2]>),
    And(Vec<Formula>),
    Or(Vec<Formula>),
    Aggregate {
        result: Var,
        function: String,
        value: Option<Expr>,
        body: Box<Formula>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    /// `always_past` or `always_future`.
    pub throughout: Option<Window>,
    pub atom: Atom,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub heads: Vec<Head>,
    /// An empty `And` in a fact.
    pub body: Formula,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Constraint {
    pub name: String,
    pub warns: bool,
    pub body: Formula,
    pub consequent: Option<Formula>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub relation: String,
    /// Each column's name, and its type if it has one.
    pub columns: Vec<(String, Option<String>)>,
    pub key: Vec<usize>,
}

/// One clause of a script or of a program.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "a case has few")]
pub enum Item {
    Declare(Declaration),
    Assert(Atom),
    Retract(Atom),
    RetractStatement(u64, Suffix),
    AssertWhere(Rule),
    RetractWhere(Rule),
    Program(String, Vec<Item>),
    DropProgram(String),
    Rule(Rule),
    /// A local rule for a relation that the store knows.
    Extend(Rule),
    Constraint(Constraint),
    Materialize(String),
    Searchable(String),
}

impl Expr {
    /// Its variables in the order of the text, with repeats.
    pub fn vars(&self) -> Vec<Var> {
        match self {
            Self::Var(var) => vec![*var],
            Self::Apply(_, arguments) => arguments.iter().flat_map(Self::vars).collect(),
            _ => Vec::new(),
        }
    }

    /// The variables that take their values from what it is matched with.
    pub fn matched(&self) -> Vec<Var> {
        match self {
            Self::Var(var) => vec![*var],
            _ => self.items().into_iter().flatten().flat_map(Self::matched).collect(),
        }
    }

    /// Its items, if it is written as a list.
    pub fn items(&self) -> Option<&[Self]> {
        if let Self::Apply(name, items) = self { (name == "[]").then_some(items) } else { None }
    }

    pub fn has_wild(&self) -> bool {
        *self == Self::Wild || self.items().is_some_and(|items| items.iter().any(Self::has_wild))
    }
}

impl Suffix {
    pub fn expressions(&self) -> Vec<&Expr> {
        match self {
            Self::None | Self::During(_) => Vec::new(),
            Self::At(time) => vec![time],
            Self::Span(from, to) => from.iter().chain(to).collect(),
        }
    }
}

impl Atom {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let others = (0..self.arguments.len()).filter(|at| !self.named.contains(at));
        let arguments = self.named.iter().copied().chain(others).map(|at| &self.arguments[at]);
        arguments.chain(&self.statement).chain(self.suffix.expressions())
    }

    /// The relation of a world that it reads.
    pub fn source(&self) -> Cow<'_, str> {
        self.as_of.map_or(Cow::Borrowed(&self.relation), |tx| format!("{}@{tx}", self.relation).into())
    }

    pub fn vars(&self) -> Vec<Var> {
        self.expressions().flat_map(Expr::vars).collect()
    }
}

impl Formula {
    pub fn children(&self) -> &[Self] {
        match self {
            Self::Atom(_) | Self::Test(..) => &[],
            Self::Not(inner) | Self::Ever(inner) | Self::Sometime(_, inner) | Self::Throughout(_, inner) => {
                std::slice::from_ref(inner)
            }
            Self::Aggregate { body, .. } => std::slice::from_ref(body),
            Self::Bridge(_, sides) => &sides[..],
            Self::And(parts) | Self::Or(parts) => parts,
        }
    }

    /// The same formula around other children.
    pub fn with_children(&self, mut children: Vec<Self>) -> Self {
        let mut next = || children.remove(0);
        match self {
            Self::Atom(_) | Self::Test(..) => self.clone(),
            Self::Not(_) => Self::Not(next().into()),
            Self::Ever(_) => Self::Ever(next().into()),
            Self::Sometime(window, _) => Self::Sometime(*window, next().into()),
            Self::Throughout(window, _) => Self::Throughout(*window, next().into()),
            Self::Bridge(window, _) => Self::Bridge(*window, [next(), next()].into()),
            Self::Aggregate { result, function, value, .. } => Self::Aggregate {
                result: *result,
                function: function.clone(),
                value: value.clone(),
                body: next().into(),
            },
            Self::And(_) => Self::And(children),
            Self::Or(_) => Self::Or(children),
        }
    }

    pub fn change_atoms(&mut self, change: &mut dyn FnMut(&mut Atom)) {
        if let Self::Atom(atom) = self {
            return change(atom);
        }
        let mut children = self.children().to_vec();
        children.iter_mut().for_each(|child| child.change_atoms(change));
        *self = self.with_children(children);
    }

    /// The formula and everything in it, in the order of the text.
    pub fn parts(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.children().iter().flat_map(Self::parts)).collect()
    }

    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.parts().into_iter().filter_map(|part| if let Self::Atom(atom) = part { Some(atom) } else { None })
    }

    /// Its variables in the order of the text, with repeats.
    pub fn vars(&self) -> Vec<Var> {
        let own = |part: &Self| match part {
            Self::Atom(atom) => atom.vars(),
            Self::Test(_, arguments) => arguments.iter().flat_map(Expr::vars).collect(),
            Self::Aggregate { result, value, .. } => {
                [vec![*result], value.iter().flat_map(Expr::vars).collect()].concat()
            }
            _ => Vec::new(),
        };
        self.parts().into_iter().flat_map(own).collect()
    }

    /// The variables that occur outside all braces and every `not (F, G)`, and on all sides of a `;` or outside it.
    pub fn visible(&self) -> Vars {
        match self {
            Self::Atom(_) | Self::Test(..) => self.vars().into_iter().collect(),
            Self::Aggregate { result, .. } => [*result].into(),
            Self::Not(inner) if matches!(**inner, Self::And(_)) => Vars::new(),
            Self::Or(sides) => sides.iter().map(Self::visible).reduce(|all, own| &all & &own).unwrap_or_default(),
            _ => self.children().iter().flat_map(Self::visible).collect(),
        }
    }

    /// The columns that it has as a goal.
    pub fn columns(&self) -> Vec<Var> {
        let mut unseen = self.visible();
        self.vars().into_iter().filter(|var| unseen.remove(var) && !var.name().starts_with('_')).collect()
    }
}

impl Constraint {
    /// The goal whose rows are its violations.
    pub fn violations(&self) -> Formula {
        let unmet = self.consequent.iter().map(|then| Formula::Not(Formula::And(vec![then.clone()]).into()));
        Formula::And(std::iter::once(self.body.clone()).chain(unmet).collect())
    }
}
