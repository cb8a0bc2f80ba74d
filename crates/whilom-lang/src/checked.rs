//! Rules that have passed the static checks: what the planner reads.
//!
//! In `rich(P) :- A > 100, pay(P, A).` the variables are `P` and `A`. The checked body has `pay(P, A)` first, which
//! needs nothing and shares both, and then `A > 100`, which needs `A`.

use std::hash::{Hash, Hasher};

use whilom_core::{Comparison, Duration, Function, Interval, Name, Place, Predicate, Value};

use crate::aggregates::HeadAggregate;

/// A variable, as its position in [`Rule::variables`]. Locals of different scopes never share one.
pub type Var = usize;

/// Something that has a value once its variables do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// A variable.
    Var(Var),
    /// A constant.
    Const(Value),
    /// `$name`, without the `$`.
    Param(Name),
    /// `now`.
    Now,
    /// `_`, which stands only in a [pattern](Expr::is_pattern).
    Any,
    /// An operator or function, with the right number of arguments.
    Apply(Function, Vec<Expr>),
    /// An aggregate, which stands only in the arguments of a rule's one head, and never inside another.
    Aggregate(Box<HeadAggregate>),
}

/// A safe rule. A program's fact is one with no body. A goal is one with a single head that lists its columns.
///
/// Two rules are equal if they have the same heads, body and names of variables. Where they stand, their layout and
/// the spelling of their values do not count.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rule {
    /// At least one.
    pub heads: Vec<Head>,
    /// What makes the heads hold.
    pub body: Body,
    /// The name of each variable; `_` for one that the checker made.
    pub variables: Vec<Name>,
    /// The whole rule.
    pub place: Place,
}

/// One conclusion of a rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Head {
    /// The relation concluded.
    pub relation: Name,
    /// Over variables that the body binds.
    pub arguments: Vec<Expr>,
    /// When it holds.
    pub time: HeadTime,
}

/// When a head holds, given the instants at which the body does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum HeadTime {
    /// At the same instants.
    Same,
    /// `from A to B`: at those of them in `[A, B)`.
    Between(Option<Expr>, Option<Expr>),
    /// `at T`: at that one of them.
    At(Expr),
    /// `always_past[a, b]` or `always_future[a, b]`.
    Throughout(Direction, Window),
}

/// Which way an operator looks from the current instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// `past`, `always_past`, `since`.
    Past,
    /// `future`, `always_future`, `until`.
    Future,
}

/// An operator's closed window, with `0 <= near <= far`. Only `far` may be infinite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    /// The least distance.
    pub near: Duration,
    /// The greatest distance.
    pub far: Duration,
}

/// A conjunction with its parentheses flattened, ordered so that each literal's `needs` are bound by earlier
/// literals, or are among the `needs` of the literal that encloses it.
pub type Body = Vec<Literal>;

/// One conjunct.
#[derive(Clone, Debug)]
pub struct Literal {
    /// What it says.
    pub formula: Formula,
    /// Sorted: the variables that must be bound before it. Empty if it can be evaluated alone.
    ///
    /// A `not` needs all that it shares, and an aggregate needs its group keys. A disjunction needs what it shares
    /// and only some branches bind. `F since G` needs what only `F` mentions. `X = Y` needs the side that is bound first.
    pub needs: Vec<Var>,
    /// Sorted: its variables, less those local to a `not`, an aggregate or a side of `;` in it. All are bound once it has run.
    pub shares: Vec<Var>,
    /// Its text.
    pub place: Place,
    /// Whether the checker added it to list candidate values for the literal with that text, which implies it.
    pub is_implied: bool,
}

/// What a literal says.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Formula {
    /// A tuple holds.
    Atom(Atom),
    /// A comparison. `=` binds the variables of a side that is a [pattern](Expr::is_pattern).
    Compare(Comparison, Expr, Expr),
    /// A string test or one of Allen's relations.
    Test(Predicate, Vec<Expr>),
    /// `between(Lo, Hi, X)`, which binds `X` if it is a lone unbound variable. `_` there is a fresh variable.
    Between(Expr, Expr, Expr),
    /// `member(each, list, index)`, where `each` and `index` are matched as patterns. No index is `_`.
    #[allow(missing_docs)]
    Member { each: Expr, list: Expr, index: Expr },
    /// `every(unit, from, to, each, zone)`, where `range` is the first three, and `each` is matched as a pattern.
    #[allow(missing_docs)]
    Every { range: Box<[Expr; 3]>, each: Expr, zone: Option<Expr> },
    /// `not F`.
    Not(Body),
    /// `F ; G ; …`.
    Any(Vec<Body>),
    /// `ever F`.
    Ever(Body),
    /// `past[a, b] F` or `future[a, b] F`.
    Sometime(Direction, Window, Body),
    /// `always_past[a, b] F` or `always_future[a, b] F`.
    Throughout(Direction, Window, Body),
    /// `held since[a, b] trigger` or `held until[a, b] trigger`. `held` may also need what `trigger` binds.
    Bridge {
        /// `Past` for `since`.
        direction: Direction,
        /// How far away the trigger may be.
        window: Window,
        /// What holds between the trigger and now.
        held: Body,
        /// What holds at the far end.
        trigger: Body,
    },
    /// `result = count : { body }` and its kin. The group keys are the literal's `needs`.
    Aggregate {
        /// Which one.
        function: Aggregation,
        /// Bound, or compared if it is bound already.
        result: Var,
        /// `E`; `None` for `count`.
        value: Option<Expr>,
        /// Each `_` in a position that binds is a fresh variable here. The locals are what it shares beyond the keys.
        body: Body,
    },
}

/// An aggregate function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Aggregation {
    Count,
    Sum,
    Min,
    Max,
    Mean,
    Median,
    /// The list of the greatest values, greatest first. It has at most so many, which is at least 1.
    Top(u32),
    /// Likewise the least, least first.
    Bottom(u32),
    /// The sorted list of them all.
    Collect,
}

impl Aggregation {
    /// Whether its result is a list of its group's values.
    pub fn gives_list(self) -> bool {
        matches!(self, Self::Top(_) | Self::Bottom(_) | Self::Collect)
    }

    /// Whether it goes by each value's place among the others.
    pub fn is_ranked(self) -> bool {
        self.gives_list() || self == Self::Median
    }

    /// The `N` of `top[N]` or `bottom[N]`.
    pub fn most_items(self) -> Option<usize> {
        if let Self::Top(most) | Self::Bottom(most) = self { Some(most as usize) } else { None }
    }
}

/// A read of a relation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Atom {
    /// The relation read.
    pub relation: Name,
    /// `None` is `_`. The atom binds the variables of a [pattern](Expr::is_pattern). Any other expression is compared
    /// with the column, and may use variables that this same atom binds.
    pub arguments: Vec<Option<Expr>>,
    /// `as S`: only stored statements match, and this is matched with their id as an argument is (`as _` is
    /// `Some(None)`).
    pub statement: Option<Option<Expr>>,
    /// The suffix.
    pub time: AtomTime,
    /// Sorted: its variables that another positive atom has too, and that therefore may not be `null` here.
    pub joined: Vec<Var>,
    /// A variable that takes the number of each copy of the tuple. Only [`Rule::counting_copies`] gives it one.
    pub copy: Option<Var>,
    /// `as of T`, with no variable. Checking against a store moves it into the [relation's name](crate::split_as_of).
    pub as_of: Option<Expr>,
}

impl Atom {
    /// One with no suffix.
    pub fn new(relation: Name, arguments: Vec<Option<Expr>>) -> Self {
        let (statement, time, joined) = (None, AtomTime::Same, Vec::new());
        Self { relation, arguments, statement, time, joined, copy: None, as_of: None }
    }

    /// Whether an argument is `_`, or is a pattern with one.
    pub fn has_blank(&self) -> bool {
        self.arguments.iter().any(|argument| argument.as_ref().is_none_or(Expr::has_blank))
    }
}

/// When an atom is read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AtomTime {
    /// At the current instant.
    Same,
    /// `at T`.
    At(Expr),
    /// `from A to B`; `None` is `_` or a half left out.
    Episode(Option<Var>, Option<Var>),
    /// At the current instant, if that is one of these. `during` is `ever` around such an atom.
    Within(Interval),
}

impl Rule {
    /// A rule with one plain head and unnamed variables, made of literals that are already in order.
    pub fn new(relation: &Name, arguments: Vec<Expr>, body: Body, place: &Place) -> Self {
        let (mut count, mut pending) = (0, Vec::from_iter(&body));
        while let Some(literal) = pending.pop() {
            count = literal.shares.last().map_or(count, |last| count.max(last + 1));
            pending.extend(literal.formula.bodies().flatten());
        }
        let heads = vec![Head { relation: relation.clone(), arguments, time: HeadTime::Same }];
        Self { heads, body, variables: vec!["_".into(); count], place: place.clone() }
    }

    /// The rule with `head` as its only one.
    pub fn with_head(&self, head: &Head) -> Self {
        Self { heads: vec![head.clone()], ..self.clone() }
    }

    /// The goal whose rows are the `columns` of a join, among which is every variable. Each atom is a relation, its
    /// variables, and whether it reads statements only.
    pub fn join(columns: &[Var], atoms: &[(&Name, &[Var], bool)]) -> Self {
        let place = Place { source: Default::default(), range: 0..0 };
        let literal = |&(relation, variables, only_statements): &(&Name, &[Var], bool)| {
            let arguments = variables.iter().map(|&variable| Some(Expr::Var(variable))).collect();
            let atom = Atom { statement: only_statements.then_some(None), ..Atom::new(relation.clone(), arguments) };
            Literal::new(Formula::Atom(atom), &place)
        };
        let arguments = columns.iter().copied().map(Expr::Var).collect();
        Self::new(&"".into(), arguments, atoms.iter().map(literal).collect(), &place)
    }

    /// The goal whose rows are all of a relation's.
    pub fn all_of(relation: &Name, arity: usize) -> Self {
        let columns = Vec::from_iter(0..arity);
        Self::join(&columns, &[(relation, &columns, false)])
    }

    /// The goal whose rows are those of a relation that have `value` in one column.
    pub fn all_with(relation: &Name, arity: usize, column: usize, value: &Value) -> Self {
        let others = Vec::from_iter(0..arity - 1);
        let mut rule = Self::join(&others, &[(relation, &others, false)]);
        rule.heads[0].arguments.insert(column, Expr::Const(value.clone()));
        if let Formula::Atom(atom) = &mut rule.body[0].formula {
            atom.arguments.insert(column, Some(Expr::Const(value.clone())));
        }
        rule
    }

    /// The rule with only its heads on `relation`, which conclude `name` instead.
    pub fn concluding(&self, relation: &str, name: &Name) -> Self {
        let heads = self.heads.iter().filter(|head| *head.relation == *relation);
        Self { heads: heads.map(|head| Head { relation: name.clone(), ..head.clone() }).collect(), ..self.clone() }
    }

    /// The rule with `name` in the place of `relation`, in its heads and in its body.
    pub fn renaming(&self, relation: &str, name: &Name) -> Self {
        let mut rule = self.clone();
        let mut names = Vec::from_iter(rule.heads.iter_mut().map(|head| &mut head.relation));
        let mut pending = Vec::from_iter(&mut rule.body);
        while let Some(literal) = pending.pop() {
            match &mut literal.formula {
                Formula::Atom(atom) => names.push(&mut atom.relation),
                formula => pending.extend(formula.bodies_mut().flatten()),
            }
        }
        names.into_iter().filter(|own| ***own == *relation).for_each(|own| *own = name.clone());
        rule
    }

    /// The rule with the parameters `#0`, `#1`… for the constants that the outermost atoms of its body match.
    pub fn with_parameters_for_constants(&self) -> Self {
        let mut rule = self.clone();
        let atoms = rule.body.iter_mut().filter_map(|literal| match &mut literal.formula {
            Formula::Atom(atom) => Some(atom),
            _ => None,
        });
        let arguments = atoms.flat_map(|atom| atom.arguments.iter_mut().chain(&mut atom.statement)).flatten();
        for (position, constant) in arguments.filter(|argument| matches!(argument, Expr::Const(_))).enumerate() {
            *constant = Expr::Param(format!("#{position}").into());
        }
        rule
    }

    /// Whether it reads `now` or a parameter.
    pub fn depends_on_the_call(&self) -> bool {
        self.has_leaf(|leaf| matches!(leaf, Expr::Now | Expr::Param(_)))
    }

    /// Whether any of its variables, constants, parameters and `now`s passes a test.
    pub fn has_leaf(&self, test: impl Fn(&Expr) -> bool) -> bool {
        let heads = self.heads.iter().flat_map(|head| head.arguments.iter().chain(head.time.expressions()));
        let (mut expressions, mut pending, mut passes) = (Vec::from_iter(heads), Vec::from_iter(&self.body), false);
        while let Some(Literal { formula, .. }) = pending.pop() {
            expressions.extend(formula.expressions());
            pending.extend(formula.bodies().flatten());
        }
        for expression in expressions {
            expression.for_each_leaf(&mut |leaf| passes |= test(leaf));
        }
        passes
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        (&self.heads, &self.body, &self.variables) == (&other.heads, &other.body, &other.variables)
    }
}

impl Eq for Rule {}

impl Hash for Rule {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.heads, &self.body).hash(state);
    }
}

impl Literal {
    /// An atom or a comparison that shares the variables of its expressions. It gets no `needs`, so one that needs a
    /// variable may stand only in a rule's outermost body, after a literal that binds it.
    pub fn new(formula: Formula, place: &Place) -> Self {
        let mut shares = Vec::new();
        formula.expressions().for_each(|each| each.for_each_leaf(&mut |leaf| shares.extend(leaf.as_var())));
        shares.sort_unstable();
        shares.dedup();
        Self { formula, needs: Vec::new(), shares, place: place.clone(), is_implied: false }
    }
}

impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        (&self.formula, &self.shares) == (&other.formula, &other.shares)
    }
}

impl Eq for Literal {}

impl Hash for Literal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.formula.hash(state);
    }
}

impl Window {
    pub(crate) fn is_valid(self) -> bool {
        Duration::ZERO <= self.near && self.near <= self.far && self.near.is_finite()
    }
}

impl Formula {
    /// The expressions directly in it.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let (matched, listed, single): (&[_], &[_], _) = match self {
            Self::Atom(Atom { arguments, statement, time, .. }) => {
                let instant = if let AtomTime::At(instant) = time { Some(instant) } else { None };
                (arguments, &[], [statement.as_ref().and_then(Option::as_ref), instant, None])
            }
            Self::Test(_, arguments) => (&[], arguments, [None; 3]),
            Self::Compare(_, left, right) => (&[], &[], [Some(left), Some(right), None]),
            Self::Between(low, high, each) => (&[], &[], [Some(low), Some(high), Some(each)]),
            Self::Member { each, list, index } => (&[], &[], [Some(each), Some(list), Some(index)]),
            Self::Every { range, each, zone } => (&[], &range[..], [Some(each), zone.as_ref(), None]),
            Self::Aggregate { value, .. } => (&[], value.as_slice(), [None; 3]),
            _ => (&[], &[], [None; 3]),
        };
        matched.iter().flatten().chain(listed).chain(single.into_iter().flatten())
    }

    /// The bodies directly inside it; a bridge's trigger comes before what it holds.
    pub fn bodies(&self) -> impl Iterator<Item = &Body> {
        let (bodies, last) = match self {
            Self::Atom(_)
            | Self::Compare(..)
            | Self::Test(..)
            | Self::Between(..)
            | Self::Member { .. }
            | Self::Every { .. } => (&[][..], None),
            Self::Any(branches) => (&branches[..], None),
            Self::Bridge { held, trigger, .. } => (std::slice::from_ref(trigger), Some(held)),
            Self::Not(body)
            | Self::Ever(body)
            | Self::Sometime(_, _, body)
            | Self::Throughout(_, _, body)
            | Self::Aggregate { body, .. } => (&[][..], Some(body)),
        };
        bodies.iter().chain(last)
    }

    /// The same bodies, to be changed.
    pub fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Body> {
        let (bodies, last) = match self {
            Self::Atom(_)
            | Self::Compare(..)
            | Self::Test(..)
            | Self::Between(..)
            | Self::Member { .. }
            | Self::Every { .. } => (&mut [][..], None),
            Self::Any(branches) => (&mut branches[..], None),
            Self::Bridge { held, trigger, .. } => (std::slice::from_mut(trigger), Some(held)),
            Self::Not(body)
            | Self::Ever(body)
            | Self::Sometime(_, _, body)
            | Self::Throughout(_, _, body)
            | Self::Aggregate { body, .. } => (&mut [][..], Some(body)),
        };
        bodies.iter_mut().chain(last)
    }
}

impl Expr {
    /// The variable, if it is a lone one.
    pub fn as_var(&self) -> Option<Var> {
        if let Self::Var(var) = self { Some(*var) } else { None }
    }

    /// Whether it takes apart the value that it is matched with: it is a variable, `_`, or a list with a pattern in it.
    pub fn is_pattern(&self) -> bool {
        match self {
            Self::Var(_) | Self::Any => true,
            Self::Apply(Function::List, items) => items.iter().any(Self::is_pattern),
            _ => false,
        }
    }

    /// Whether it has a `_`, and so no value of its own.
    pub fn has_blank(&self) -> bool {
        match self {
            Self::Apply(_, arguments) => arguments.iter().any(Self::has_blank),
            leaf => *leaf == Self::Any,
        }
    }

    /// Calls `visit` on each variable, constant, parameter and `now` in it, left to right.
    pub fn for_each_leaf(&self, visit: &mut impl FnMut(&Self)) {
        match self {
            Self::Apply(_, arguments) => arguments.iter().for_each(|argument| argument.for_each_leaf(visit)),
            Self::Aggregate(aggregate) => aggregate.value.iter().for_each(|value| value.for_each_leaf(visit)),
            leaf => visit(leaf),
        }
    }
}

impl HeadTime {
    /// The times that it names.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let ends = match self {
            Self::Between(from, to) => [from.as_ref(), to.as_ref()],
            Self::At(instant) => [Some(instant), None],
            Self::Same | Self::Throughout(..) => [None, None],
        };
        ends.into_iter().flatten()
    }
}
