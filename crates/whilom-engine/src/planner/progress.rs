//! How far the planning of a rule has come: what is bound, what is still needed, and what is left to do.

use smallvec::SmallVec;
use whilom_core::Code;
use whilom_plan::{Condition, Rule, Term, Timing, Var};

use crate::stage::Operand;

/// The state of a rule between two steps.
///
/// In `p(X, Z) :- a(X, Y), b(Y, Z)`, after a scan of `a`, the variables `X` and `Y` are bound and the layout is
/// `[X, Y]`. Only `b` is pending. Once it is joined, `Y` has no uses left, so its column is dropped and the rows may
/// repeat.
pub(crate) struct Progress {
    /// The literals left, as positions in the rule's body.
    pub(super) pending: SmallVec<[usize; 8]>,
    /// Constants that columns of a scan must still be compared with, each with its literal.
    pub(super) unmatched: Vec<(Var, Term, usize)>,
    pub(super) head: SmallVec<[Term; 4]>,
    pub(super) bound: SmallVec<[bool; 16]>,
    /// What each variable stands for: itself, unless an `=` has made it another term.
    aliases: SmallVec<[Term; 8]>,
    /// For each variable that stands for itself, its occurrences in the head and in what is left to do.
    uses: SmallVec<[u32; 16]>,
    /// The variable in each column of the rows so far.
    pub(super) layout: SmallVec<[Var; 8]>,
    /// Whether the rows so far may have intervals.
    pub timed: bool,
    /// Whether the rows so far may repeat a binding.
    pub repeats: bool,
}

/// Each stage of each call clones one. A derived clone would copy a `SmallVec` an item at a time.
impl Clone for Progress {
    fn clone(&self) -> Self {
        Self {
            pending: SmallVec::from_slice(&self.pending),
            unmatched: self.unmatched.clone(),
            head: SmallVec::from_slice(&self.head),
            bound: SmallVec::from_slice(&self.bound),
            aliases: SmallVec::from_slice(&self.aliases),
            uses: SmallVec::from_slice(&self.uses),
            layout: SmallVec::from_slice(&self.layout),
            ..*self
        }
    }
}

impl Progress {
    /// Before any literal, with the one row that has no columns.
    pub fn start(rule: &Rule) -> Self {
        let mut progress = Self {
            pending: (0..rule.body.len()).collect(),
            unmatched: Vec::new(),
            head: rule.head[..].into(),
            bound: smallvec::smallvec![false; rule.variables],
            aliases: (0..rule.variables).map(Term::Var).collect(),
            uses: smallvec::smallvec![0; rule.variables],
            layout: SmallVec::new(),
            timed: false,
            repeats: false,
        };
        rule.body.iter().for_each(|literal| literal.condition.each_var(|var| progress.uses[var] += 1));
        rule.head.iter().filter_map(|term| term.var()).for_each(|var| progress.uses[var] += 1);
        progress
    }

    /// Starts from the rows of a join's relation. A join with `at` or an episode stays pending, to work out its times.
    pub fn scan(&mut self, rule: &Rule, literal: usize, timed: bool) {
        let Condition::Join(atom, timing) = &rule.body[literal].condition else { return };
        for &term in &atom.terms {
            let term = self.resolve(term);
            let var = term.var().unwrap_or_else(|| self.fresh());
            self.bind(var);
            if matches!(term, Term::Constant(_)) {
                self.unmatched.push((var, term, literal));
                self.uses[var] += 1;
            }
        }
        self.timed = timed;
        if *timing == Timing::Same {
            self.complete(rule, literal);
        }
    }

    /// Settles each `=` that only gives a term another name.
    pub fn settle_aliases(&mut self, rule: &Rule) {
        let alias = |progress: &Self, literal: usize| {
            let (var, value) = rule.body[literal].condition.assignment(&progress.bound)?;
            Some((literal, var, value.term()?)).filter(|_| !progress.is_episode_end(rule, var))
        };
        while let Some((literal, var, term)) = self.pending.iter().find_map(|&literal| alias(self, literal)) {
            self.complete(rule, literal);
            self.aliases[var] = self.resolve(term);
            self.bound[var] = true;
            if let Term::Var(other) = self.aliases[var] {
                self.uses[other] += self.uses[var];
            }
        }
    }

    /// Whether only a join that is still to do may bind `var`.
    pub(super) fn is_episode_end(&self, rule: &Rule, var: Var) -> bool {
        self.pending.iter().any(|&literal| match rule.body[literal].condition {
            Condition::Join(_, Timing::Episode { from, to, .. }) => [from, to].contains(&Some(var)),
            _ => false,
        })
    }

    pub(super) fn is_ready(&self, condition: &Condition) -> bool {
        match condition {
            // A member gets the values that it needs from a demand rule of its task, so it need not wait for them here.
            Condition::Join(atom, Timing::Same | Timing::Episode { .. }) if atom.relation.member().is_some() => true,
            _ => condition.is_ready(&self.bound),
        }
    }

    pub(super) fn resolve(&self, term: Term) -> Term {
        term.var().map_or(term, |var| self.aliases[var])
    }

    /// Whether the term is bound, and not to a constant.
    pub(super) fn is_column(&self, term: Term) -> bool {
        term.is_bound(&self.bound) && self.resolve(term).var().is_some()
    }

    /// Where the rows so far have a bound term.
    pub(super) fn operand(&self, term: Term, constants: &[Code]) -> Operand {
        match self.resolve(term) {
            Term::Constant(at) => Operand::Code(constants[at]),
            term => {
                let column = self.layout.iter().position(|&var| Term::Var(var) == term);
                Operand::Column(column.unwrap_or_else(|| unreachable!("a variable keeps its column while it has uses")))
            }
        }
    }

    pub(super) fn uses(&self, var: Var) -> u32 {
        self.uses[var]
    }

    /// Adds a column for `var`.
    pub(super) fn bind(&mut self, var: Var) {
        self.bound[var] = true;
        self.layout.push(var);
    }

    pub(super) fn complete(&mut self, rule: &Rule, literal: usize) {
        self.pending.retain(|other| *other != literal);
        rule.body[literal].condition.each_var(|var| {
            if let Term::Var(var) = self.aliases[var] {
                self.uses[var] -= 1;
            }
        });
    }

    /// Notes that a column has been compared with its constant. It is now the same in every row, so it is dropped.
    pub(super) fn matched(&mut self, var: Var) -> SmallVec<[usize; 6]> {
        let keep = (0..self.layout.len()).filter(|&column| self.layout[column] != var).collect();
        self.layout.retain(|other| *other != var);
        self.uses[var] = 0;
        keep
    }

    /// Whether the rows repeat a binding, or will once the columns with no more uses are dropped.
    pub(super) fn will_repeat(&self) -> bool {
        self.repeats || self.layout.iter().any(|&var| self.uses[var] == 0)
    }

    /// Drops the columns with no more uses, and returns the positions of the others.
    pub(super) fn drop_unused(&mut self) -> SmallVec<[usize; 6]> {
        self.repeats = self.will_repeat();
        let keep = (0..self.layout.len()).filter(|&column| self.uses[self.layout[column]] > 0).collect();
        self.layout.retain(|var| self.uses[*var] > 0);
        keep
    }

    fn fresh(&mut self) -> Var {
        self.aliases.push(Term::Var(self.bound.len()));
        self.bound.push(false);
        self.uses.push(0);
        self.bound.len() - 1
    }
}
