//! The core form of a rule: joins, subtractions and computations, then one shift in time.

use whilom_core::{Comparison, Duration, Function, Place, Predicate, Shift};

use crate::reach::Reach;

/// A position in [`Plan::relations`](crate::Plan::relations).
pub type RelationId = usize;

/// A variable of one rule.
pub type Var = usize;

/// An argument of an atom or a head.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// A variable.
    Var(Var),
    /// A position in [`Plan::constants`](crate::Plan::constants).
    Constant(usize),
    /// A column that is projected away. Never in a head or an expression.
    Any,
}

impl Term {
    /// The variable, if it is one.
    pub fn var(self) -> Option<Var> {
        if let Self::Var(var) = self { Some(var) } else { None }
    }

    /// Whether it has a value once the `bound` variables do.
    pub fn is_bound(self, bound: &[bool]) -> bool {
        match self {
            Self::Var(var) => bound[var],
            Self::Constant(_) => true,
            Self::Any => false,
        }
    }

    fn rename(&mut self, name: &impl Fn(Var) -> Var) {
        if let Self::Var(var) = self {
            *var = name(*var);
        }
    }
}

/// A term, or a function of expressions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr {
    /// A variable or constant.
    Term(Term),
    /// A function and its arguments.
    Apply(Function, Vec<Expr>),
}

impl Expr {
    /// The term, if it is one.
    pub fn term(&self) -> Option<Term> {
        if let Self::Term(term) = self { Some(*term) } else { None }
    }

    /// Whether it has a value once the `bound` variables do.
    pub fn is_bound(&self, bound: &[bool]) -> bool {
        match self {
            Self::Term(term) => term.is_bound(bound),
            Self::Apply(_, arguments) => arguments.iter().all(|argument| argument.is_bound(bound)),
        }
    }

    fn rename(&mut self, name: &impl Fn(Var) -> Var) {
        match self {
            Self::Term(term) => term.rename(name),
            Self::Apply(_, arguments) => arguments.iter_mut().for_each(|argument| argument.rename(name)),
        }
    }

    fn each_var(&self, visit: &mut impl FnMut(Var)) {
        match self {
            Self::Term(term) => term.var().into_iter().for_each(visit),
            Self::Apply(_, arguments) => arguments.iter().for_each(|argument| argument.each_var(visit)),
        }
    }
}

/// The relation that an atom reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RelationRef {
    /// A relation of the plan, from a lower stratum.
    Plan(RelationId),
    /// A member of the task that the rule is in.
    Member(usize),
}

impl RelationRef {
    /// Its id, if it is a relation of the plan.
    pub fn id(self) -> Option<RelationId> {
        if let Self::Plan(id) = self { Some(id) } else { None }
    }

    /// Its position in the task, if it is a member.
    pub fn member(self) -> Option<usize> {
        if let Self::Member(member) = self { Some(member) } else { None }
    }
}

/// A relation and its arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Atom {
    /// What it reads.
    pub relation: RelationRef,
    /// In a join, no variable occurs twice.
    pub terms: Vec<Term>,
    /// The variables that must have values before the relation can be read.
    pub needs: Vec<Var>,
}

impl Atom {
    /// Whether it has one of the `bound` variables, so that a join with it is no cross product.
    pub(crate) fn has_bound_variable(&self, bound: &[bool]) -> bool {
        self.terms.iter().any(|&term| matches!(term, Term::Var(var) if bound[var]))
    }

    pub(crate) fn new(relation: RelationRef, terms: Vec<Term>) -> Self {
        Self { relation, terms, needs: Vec::new() }
    }
}

/// How a join treats time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// The binding keeps the instants at which the tuple holds.
    Same,
    /// The binding is kept whole if the tuple holds at this time.
    At(Term),
    /// As `Same`, and binds the ends of the tuple's maximal interval to variables. Each of those occurs just once more,
    /// in an equality, which must wait for the join.
    Episode {
        /// The start.
        from: Option<Var>,
        /// The end.
        to: Option<Var>,
        /// Where the episode serves a `since` or `until`, the far end of that operator's window. Any other episode
        /// needs its true ends, however far they lie from the instants asked for.
        bridge: Option<Duration>,
    },
}

/// What a literal requires of a binding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// The tuple holds.
    Join(Atom, Timing),
    /// No matching tuple holds.
    Subtract(Atom),
    /// A comparison; `=` binds a side that is an unbound variable.
    Compare(Comparison, Expr, Expr),
    /// A built-in test.
    Test(Predicate, Vec<Expr>),
    /// The variable is an integer from the first to the second.
    Between(Expr, Expr, Var),
    /// The instant is this time or later.
    From(Expr),
    /// The instant is before this time.
    To(Expr),
    /// The instant is this time.
    At(Expr),
}

impl Condition {
    /// The atom of a join or subtraction.
    pub fn atom(&self) -> Option<&Atom> {
        if let Self::Join(atom, _) | Self::Subtract(atom) = self { Some(atom) } else { None }
    }

    /// The atom of a join that has no `at` and no episode.
    pub fn plain_join(&self) -> Option<&Atom> {
        if let Self::Join(atom, Timing::Same) = self { Some(atom) } else { None }
    }

    pub(crate) fn atom_mut(&mut self) -> Option<&mut Atom> {
        if let Self::Join(atom, _) | Self::Subtract(atom) = self { Some(atom) } else { None }
    }

    /// Visits each occurrence of a variable.
    pub fn each_var(&self, mut visit: impl FnMut(Var)) {
        if let Some(atom) = self.atom() {
            atom.terms.iter().filter_map(|term| term.var()).for_each(&mut visit);
        }
        match self {
            Self::Join(_, Timing::Same) | Self::Subtract(_) => {}
            Self::Join(_, Timing::At(time)) => time.var().into_iter().for_each(visit),
            Self::Join(_, Timing::Episode { from, to, .. }) => from.iter().chain(to).copied().for_each(visit),
            Self::Compare(_, left, right) => [left, right].iter().for_each(|side| side.each_var(&mut visit)),
            Self::Test(_, arguments) => arguments.iter().for_each(|argument| argument.each_var(&mut visit)),
            Self::Between(low, high, var) => {
                [low, high].iter().for_each(|end| end.each_var(&mut visit));
                visit(*var);
            }
            Self::From(time) | Self::To(time) | Self::At(time) => time.each_var(&mut visit),
        }
    }

    /// Marks all its variables as bound, as they are once it has run.
    pub(crate) fn bind(&self, bound: &mut [bool]) {
        self.each_var(|var| bound[var] = true);
    }

    fn rename(&mut self, name: &impl Fn(Var) -> Var) {
        if let Some(atom) = self.atom_mut() {
            atom.terms.iter_mut().for_each(|term| term.rename(name));
            atom.needs.iter_mut().for_each(|var| *var = name(*var));
        }
        match self {
            Self::Join(_, Timing::Same) | Self::Subtract(_) => {}
            Self::Join(_, Timing::At(time)) => time.rename(name),
            Self::Join(_, Timing::Episode { from, to, .. }) => {
                from.iter_mut().chain(to).for_each(|var| *var = name(*var))
            }
            Self::Compare(_, left, right) => [left, right].into_iter().for_each(|side| side.rename(name)),
            Self::Test(_, arguments) => arguments.iter_mut().for_each(|argument| argument.rename(name)),
            Self::Between(low, high, var) => {
                [low, high].into_iter().for_each(|end| end.rename(name));
                *var = name(*var);
            }
            Self::From(time) | Self::To(time) | Self::At(time) => time.rename(name),
        }
    }

    /// The variable that an `=` would bind now, and its value.
    pub fn assignment(&self, bound: &[bool]) -> Option<(Var, &Expr)> {
        let Self::Compare(Comparison::Equal, left, right) = self else { return None };
        [(left, right), (right, left)].into_iter().find_map(|(side, value)| {
            let var = side.term()?.var()?;
            (!bound[var] && value.is_bound(bound)).then_some((var, value))
        })
    }

    /// Whether it can run once the `bound` variables have values. It then binds all its others.
    pub fn is_ready(&self, bound: &[bool]) -> bool {
        match self {
            Self::Join(atom, timing) => {
                atom.needs.iter().all(|&var| bound[var]) && !matches!(timing, Timing::At(time) if !time.is_bound(bound))
            }
            Self::Between(low, high, _) => low.is_bound(bound) && high.is_bound(bound),
            _ => {
                let mut all_bound = true;
                self.each_var(|var| all_bound &= bound[var]);
                all_bound || self.assignment(bound).is_some()
            }
        }
    }

    /// Whether it can bind a variable to a value that no relation holds.
    pub fn invents(&self) -> bool {
        matches!(self, Self::Between(..) | Self::Compare(Comparison::Equal, ..)) && self.can_fail()
    }

    /// Whether it says how some values are ordered or whether they are equal, so that an atom can be searched by it.
    pub fn is_searchable(&self) -> bool {
        matches!(self, Self::Compare(..) | Self::Between(..) | Self::Test(Predicate::Starts | Predicate::Allen(_), _))
    }

    /// Whether some values make it an error.
    pub fn can_fail(&self) -> bool {
        match self {
            Self::Join(_, timing) => matches!(timing, Timing::At(_)),
            Self::Subtract(_) => false,
            Self::Compare(Comparison::Equal | Comparison::NotEqual, left, right) => {
                left.term().is_none() || right.term().is_none()
            }
            _ => true,
        }
    }
}

/// Names a literal or an aggregate that can fail, by its position before any rewrite. Its copies keep the same site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub(crate) relation: RelationId,
    pub(crate) rule: usize,
    pub(crate) literal: usize,
    /// Whether it reads the state before a change.
    pub(crate) before: bool,
}

impl Site {
    /// Whether it reads the state before a change.
    pub fn is_before_change(self) -> bool {
        self.before
    }

    pub(crate) fn before_change(self) -> Self {
        Self { before: true, ..self }
    }
}

/// A condition, and the user's text that it comes from.
#[derive(Clone, Debug)]
pub struct Literal {
    /// What it requires.
    pub condition: Condition,
    /// Its text.
    pub place: Place,
    /// Where to note its failures, if they matter.
    pub site: Option<Site>,
}

/// Why a rule exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It concludes tuples with their validity.
    Conclude,
    /// It lists the keys that another rule will ask about. They hold always.
    Demand,
}

/// A rule in the core form: a flat conjunction, and then at most one shift in time.
///
/// Its literals may run in any order in which each [is ready](Condition::is_ready). Atoms and heads hold only variables
/// and constants, so `next(X + 1) :- pair(X, X)` becomes `next(C) :- B = A, pair(A, B), C = A + 1`.
#[derive(Clone, Debug)]
pub struct Rule {
    /// The tuple concluded.
    pub head: Vec<Term>,
    /// The conjunction.
    pub body: Vec<Literal>,
    /// How many variables it has.
    pub variables: usize,
    /// What happens to each binding's interval at the end.
    pub shift: Option<Shift>,
    /// How far beyond the instants asked for its body must be right.
    pub reach: Reach,
    /// Why it exists.
    pub role: Role,
    /// The user's rule that it comes from.
    pub place: Place,
    /// If it helps to derive a closure, that one's position in [`Plan::closures`](crate::Plan::closures).
    pub closure: Option<usize>,
}

impl Rule {
    pub(crate) fn empty(variables: usize, place: &Place) -> Self {
        let (head, body, place) = (Vec::new(), Vec::new(), place.clone());
        Self { head, body, variables, shift: None, reach: Reach::NONE, role: Role::Conclude, place, closure: None }
    }

    /// The rule that copies a relation.
    pub(crate) fn copy(id: RelationId, arity: usize, place: &Place) -> Self {
        let mut rule = Self { head: first_vars(arity), ..Self::empty(arity, place) };
        rule.join_hidden(RelationRef::Plan(id), first_vars(arity));
        rule
    }

    /// The atoms of its joins and subtractions.
    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.body.iter().filter_map(|literal| literal.condition.atom())
    }

    /// Whether its conclusions can have intervals, given which of the relations that it reads do.
    pub fn is_timed(&self, is_timed: impl Fn(RelationRef) -> bool) -> bool {
        let clips =
            |literal: &Literal| matches!(literal.condition, Condition::From(_) | Condition::To(_) | Condition::At(_));
        self.body.iter().any(clips) || self.atoms().any(|atom| is_timed(atom.relation))
    }

    pub(crate) fn atoms_mut(&mut self) -> impl Iterator<Item = &mut Atom> {
        self.body.iter_mut().filter_map(|literal| literal.condition.atom_mut())
    }

    pub(crate) fn fresh_terms(&mut self, count: usize) -> Vec<Term> {
        (0..count).map(|_| Term::Var(self.fresh())).collect()
    }

    pub(crate) fn fresh(&mut self) -> Var {
        self.variables += 1;
        self.variables - 1
    }

    pub(crate) fn require(&mut self, condition: Condition, place: &Place) {
        self.body.push(Literal { condition, place: place.clone(), site: None });
    }

    /// A new variable that equals `value`.
    pub(crate) fn alias(&mut self, value: Expr, place: &Place) -> Var {
        let var = self.fresh();
        self.require(Condition::Compare(Comparison::Equal, Expr::Term(Term::Var(var)), value), place);
        var
    }

    /// Adds a join, turning each repeated variable into an equality.
    pub(crate) fn join(&mut self, mut atom: Atom, timing: Timing, place: &Place) {
        for column in 0..atom.terms.len() {
            let term = atom.terms[column];
            if term.var().is_some() && atom.terms[..column].contains(&term) {
                atom.terms[column] = Term::Var(self.alias(Expr::Term(term), place));
            }
        }
        self.require(Condition::Join(atom, timing), place);
    }

    /// Adds a join that no text of the user's stands for.
    pub(crate) fn join_hidden(&mut self, relation: RelationRef, terms: Vec<Term>) {
        self.join(Atom::new(relation, terms), Timing::Same, &self.nowhere());
    }

    pub(crate) fn require_hidden(&mut self, condition: Condition) {
        self.require(condition, &self.nowhere());
    }

    fn nowhere(&self) -> Place {
        Place { source: self.place.source.clone(), range: self.place.range.start..self.place.range.start }
    }

    /// The same rule with `offset` added to each variable.
    pub(crate) fn renamed(&self, offset: usize) -> Self {
        let mut rule = Self { variables: self.variables + offset, ..self.clone() };
        rule.rename(&|var| var + offset);
        rule
    }

    pub(crate) fn rename(&mut self, name: &impl Fn(Var) -> Var) {
        self.head.iter_mut().for_each(|term| term.rename(name));
        self.body.iter_mut().for_each(|literal| literal.condition.rename(name));
    }
}

pub(crate) fn terms_of(vars: &[Var]) -> Vec<Term> {
    vars.iter().copied().map(Term::Var).collect()
}

/// The variables `0..count`.
pub(crate) fn first_vars(count: usize) -> Vec<Term> {
    (0..count).map(Term::Var).collect()
}

/// The columns whose terms have values once the `bound` variables do.
pub(crate) fn bound_columns(terms: &[Term], bound: &[bool]) -> Vec<usize> {
    (0..terms.len()).filter(|&column| terms[column].is_bound(bound)).collect()
}

pub(crate) fn pick(terms: &[Term], columns: &[usize]) -> Vec<Term> {
    columns.iter().map(|&column| terms[column]).collect()
}
