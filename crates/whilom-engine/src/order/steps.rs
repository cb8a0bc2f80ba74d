//! Plans one stage: makes a step of each literal chosen, until the rows must be gathered.

use smallvec::{SmallVec, smallvec};
use whilom_core::{Comparison, Result, Rows};
use whilom_plan::{Atom, Condition, Expr, Role, Rule, Term, Timing, Var};

use super::choose::{next, shortest_walk, wanted};
use super::{Action, Calculation, Operand, Probe, Progress, Stage, Step, Use, When};
use crate::data::index::Shape;
use crate::data::seen::Admission;
use crate::scope::{Read, Scope};

/// Steps call each other, so this bounds the stack.
const MOST_STEPS: usize = 24;
/// From this mean size, adding a group as one set beats adding its rows.
const SETS_FROM: f64 = 4.0;

/// Plans from `progress` on, for the rows of `input`. In a recursion, `head` says how its conclusions are filed.
pub(crate) fn plan_stage(
    rule: &Rule,
    progress: Progress,
    input: &[&Rows],
    head: Option<Admission>,
    scope: &mut Scope,
) -> Result<Stage> {
    let rows: usize = input.iter().map(|rows| rows.len).sum();
    let (steps, layouts) = (Vec::new(), SmallVec::new());
    let mut planner = Planner { rule, progress, scope, steps, layouts, rows: rows as f64, fan_out: 1.0, set_var: None };
    planner.match_constants();
    let picks_rows = !planner.steps.is_empty();
    let mut must_gather = false;
    loop {
        planner.progress.settle_aliases(rule);
        let Some((literal, fan_out)) = next(rule, &planner.progress, planner.scope) else {
            return Ok(planner.finish(head));
        };
        let condition = &rule.body[literal].condition;
        let fetches = condition.atom().is_some_and(|atom| planner.scope.unloaded(atom.target).is_some());
        let expands = planner.expands(condition);
        // Where constants let no row through, a growing index need not be kept up.
        let grows = picks_rows && condition.atom().is_some_and(|atom| planner.scope.growing(atom.target).is_some());
        must_gather |= (fetches || grows) && !planner.steps.is_empty() || planner.steps.len() >= MOST_STEPS;
        if must_gather || (expands || fetches) && planner.progress.will_repeat() {
            return Ok(planner.gather());
        }
        // Rows that come from a single one are gathered, so that the next stage can share them among threads.
        must_gather = expands && planner.progress.layout.is_empty();
        let literal = if fetches && expands {
            shortest_walk(rule, literal, &planner.progress, input, planner.scope)?
        } else {
            literal
        };
        planner.add(literal, fan_out)?;
    }
}

struct Planner<'p, 's, 'a, 'l> {
    rule: &'p Rule,
    progress: Progress,
    scope: &'p mut Scope<'s, 'a, 'l>,
    steps: Vec<Step>,
    /// The layout of each step's input.
    layouts: SmallVec<[SmallVec<[Var; 8]>; 4]>,
    /// About how many rows enter, times the guessed fan-out of a probe that is yet to be fetched.
    rows: f64,
    fan_out: f64,
    /// The variable that the last step binds, if it can supply it as whole sets.
    set_var: Option<Var>,
}

impl Planner<'_, '_, '_, '_> {
    fn match_constants(&mut self) {
        for (var, constant, literal) in std::mem::take(&mut self.progress.unmatched) {
            let action = Action::Match(self.operand(Term::Var(var)), self.operand(constant), true);
            self.layouts.push(self.progress.layout.clone());
            self.steps.push(Step {
                action,
                keep: self.progress.matched(var),
                literals: smallvec![literal],
                variables: SmallVec::new(),
            });
        }
    }

    fn expands(&self, condition: &Condition) -> bool {
        match condition {
            Condition::Join(atom, _) => wanted(atom, &self.progress).next().is_some(),
            Condition::Between(.., var) => !self.progress.bound[*var],
            _ => false,
        }
    }

    fn add(&mut self, literal: usize, fan_out: f64) -> Result<()> {
        let condition = &self.rule.body[literal].condition;
        match condition {
            Condition::Join(atom, timing) => {
                if *timing != Timing::Same || !self.intersect(literal, atom, fan_out)? {
                    self.join(literal, atom, *timing, fan_out)?;
                }
            }
            Condition::Subtract(atom) => {
                let probe = self.probe(atom, SmallVec::new(), true)?;
                self.progress.timed |= self.scope.size_and_timing(atom.target).1;
                self.push(Action::Subtract(probe), literal, &[]);
            }
            Condition::Compare(how, Expr::Term(left), Expr::Term(right)) if !condition.can_fail() => {
                self.push(
                    Action::Match(self.operand(*left), self.operand(*right), *how == Comparison::Equal),
                    literal,
                    &[],
                );
            }
            Condition::Compare(how, left, right) => match condition.assignment(&self.progress.bound) {
                Some((var, value)) => self.compute(Use::Assign, [value], literal, &[var]),
                None => self.compute(Use::Compare(*how), [left, right], literal, &[]),
            },
            Condition::Test(test, arguments) => self.compute(Use::Test(*test), arguments, literal, &[]),
            &Condition::Between(ref low, ref high, var) if self.progress.bound[var] => {
                self.compute(Use::Between, [low, high, &Expr::Term(Term::Var(var))], literal, &[]);
            }
            Condition::Between(low, high, var) => {
                self.fan_out *= fan_out.max(1.0);
                self.compute(Use::Count, [low, high], literal, &[*var]);
            }
            Condition::From(time) => self.compute(Use::From, [time], literal, &[]),
            Condition::To(time) => self.compute(Use::To, [time], literal, &[]),
            Condition::At(time) => self.compute(Use::At, [time], literal, &[]),
        }
        Ok(())
    }

    fn join(&mut self, literal: usize, atom: &Atom, timing: Timing, estimate: f64) -> Result<()> {
        // A maximal interval is that of the tuple with all its named columns, used or not.
        let (columns, mut vars): (SmallVec<[usize; 4]>, SmallVec<[Var; 4]>) = match timing {
            Timing::Episode { .. } => {
                let vars = atom.terms.iter().enumerate().filter_map(|(column, term)| Some((column, term.var()?)));
                vars.filter(|&(_, var)| !self.progress.bound[var]).unzip()
            }
            _ => wanted(atom, &self.progress).unzip(),
        };
        let probe = self.probe(atom, columns, true)?;
        let fan_out = self.fan_out_of(&probe.read, atom).unwrap_or(estimate);
        *(if matches!(probe.read, Read::Fetched(..)) { &mut self.rows } else { &mut self.fan_out }) *= fan_out.max(1.0);
        let when = match timing {
            Timing::Same => When::Same,
            Timing::At(time) => {
                let action = Action::Compute(Use::Time, vec![Calculation::Operand(self.operand(time))]);
                let (keep, variables) = ((0..self.progress.layout.len()).collect(), self.variables(literal));
                self.layouts.push(self.progress.layout.clone());
                self.steps.push(Step { action, keep, literals: smallvec![literal], variables });
                When::At(self.operand(time))
            }
            Timing::Episode { from, to, .. } => {
                vars.extend(from.into_iter().chain(to));
                When::Episode(from.is_some(), to.is_some())
            }
        };
        self.progress.timed |= self.scope.size_and_timing(atom.target).1 && !matches!(timing, Timing::At(_));
        self.push(Action::Join(probe, when), literal, &vars);
        let keeps_intervals = self.rule.shift.is_none() && self.rule.role == Role::Conclude;
        if let (&[var], Timing::Same, true) = (&vars[..], timing, !self.progress.timed || keeps_intervals) {
            self.set_var = (fan_out >= SETS_FROM).then_some(var);
        }
        Ok(())
    }

    /// Where other joins that are already tied to the rows share a variable with this one, binds just that variable,
    /// from whichever has the fewest values for each row. That makes a cyclic body worst-case optimal.
    fn intersect(&mut self, literal: usize, atom: &Atom, estimate: f64) -> Result<bool> {
        let (rule, keys) = (self.rule, (self.rows * self.fan_out) as usize);
        for (_, var) in wanted(atom, &self.progress).collect::<SmallVec<[_; 4]>>() {
            let is_tied =
                |term: &Term| term.is_bound(&self.progress.bound) && self.progress.resolve(*term).var().is_some();
            let shares_var = |&other: &usize| match &rule.body[other].condition {
                condition @ Condition::Join(atom, Timing::Same) if self.progress.is_ready(condition) => {
                    let column = atom.terms.iter().position(|&term| term == Term::Var(var))?;
                    (other == literal || atom.terms.iter().any(is_tied)).then_some((other, atom, column))
                }
                _ => None,
            };
            let tied: Vec<_> = self.progress.pending.iter().filter_map(shares_var).collect();
            let mut sides = Vec::new();
            for &(other, atom, column) in tied.iter().filter(|_| tied.len() > 1) {
                if self.scope.load_for(atom.target, keys)? {
                    sides.push((other, atom, column));
                }
            }
            if sides.len() > 1 && sides.iter().any(|side| side.0 == literal) {
                self.fan_out *= estimate.max(1.0);
                return self.add_intersection(var, &sides).map(|()| true);
            }
        }
        Ok(false)
    }

    fn add_intersection(&mut self, var: Var, sides: &[(usize, &Atom, usize)]) -> Result<()> {
        let probes =
            sides.iter().map(|&(_, atom, column)| self.probe(atom, smallvec![column], false)).collect::<Result<_>>()?;
        self.layouts.push(self.progress.layout.clone());
        self.progress.bound[var] = true;
        for &(literal, atom, _) in sides {
            // A side with intervals or more variables only proposed values, and is joined again in full.
            if !self.scope.size_and_timing(atom.target).1 && wanted(atom, &self.progress).next().is_none() {
                self.progress.complete(self.rule, literal);
            }
        }
        let (keep, literals) = (self.progress.drop_unused(), sides.iter().map(|side| side.0).collect());
        self.steps.push(Step { action: Action::Intersect(probes), keep, literals, variables: SmallVec::new() });
        self.progress.bind(var);
        self.set_var = None;
        Ok(())
    }

    fn compute<'e>(
        &mut self,
        purpose: Use,
        expressions: impl IntoIterator<Item = &'e Expr>,
        literal: usize,
        binds: &[Var],
    ) {
        let calculations = expressions.into_iter().map(|expr| self.calculation(expr)).collect();
        let variables = self.variables(literal);
        self.progress.timed |= matches!(purpose, Use::From | Use::To | Use::At);
        self.push(Action::Compute(purpose, calculations), literal, binds).variables = variables;
    }

    fn variables(&self, literal: usize) -> SmallVec<[Option<Operand>; 3]> {
        let mut operands = SmallVec::new();
        let operand = |var: Var| self.progress.bound[var].then(|| self.operand(Term::Var(var)));
        self.rule.body[literal].condition.each_var(|var| operands.push(operand(var)));
        operands
    }

    fn push(&mut self, action: Action, literal: usize, binds: &[Var]) -> &mut Step {
        self.layouts.push(self.progress.layout.clone());
        self.progress.complete(self.rule, literal);
        let keep = self.progress.drop_unused();
        binds.iter().for_each(|&var| self.progress.bind(var));
        self.set_var = None;
        self.steps.push_mut(Step { action, keep, literals: smallvec![literal], variables: SmallVec::new() })
    }

    fn probe(&mut self, atom: &Atom, values: SmallVec<[usize; 4]>, timed: bool) -> Result<Probe> {
        let (mut columns, mut keys, mut constants) = (SmallVec::new(), SmallVec::new(), SmallVec::new());
        for column in (0..atom.terms.len()).filter(|&column| atom.terms[column].is_bound(&self.progress.bound)) {
            match self.operand(atom.terms[column]) {
                Operand::Code(code) if self.scope.growing(atom.target).is_some() => constants.push((column, code)),
                operand => {
                    columns.push(column);
                    keys.push(operand);
                }
            }
        }
        Ok(Probe { read: self.scope.read(atom.target, Shape { keys: columns, values, timed }, constants)?, keys })
    }

    fn fan_out_of(&self, read: &Read, atom: &Atom) -> Option<f64> {
        match read {
            Read::Fixed(index) => Some(index.fan_out()),
            Read::Growing(_, at) => self.scope.growing(atom.target).map(|growing| growing.indexes[*at].fan_out()),
            Read::Fetched(..) => None,
        }
    }

    fn operand(&self, term: Term) -> Operand {
        self.progress.operand(term, &self.scope.context.constants)
    }

    fn calculation(&self, expr: &Expr) -> Calculation {
        match expr {
            Expr::Term(term) => Calculation::Operand(self.operand(*term)),
            Expr::Apply(function, arguments) => {
                Calculation::Apply(*function, arguments.iter().map(|a| self.calculation(a)).collect())
            }
        }
    }

    /// Ends the stage with the head, unless sets for another column than the head's would be added row by row.
    fn finish(self, head: Option<Admission>) -> Stage {
        debug_assert!(self.progress.pending.is_empty(), "a safe rule always has a literal that is ready");
        let terms: SmallVec<[Term; 4]> = self.progress.head.iter().map(|&term| self.progress.resolve(term)).collect();
        let is_filed_otherwise = head.is_some_and(|head| head.set_column != self.set_column(&terms));
        if self.set_column(&terms).is_some() && is_filed_otherwise && self.progress.will_repeat() {
            return self.gather();
        }
        let mut stage = self.stage(&terms);
        stage.repeats |= stage.timed && (self.rule.shift.is_some() || self.rule.role == Role::Demand);
        stage.timed &= self.rule.role == Role::Conclude;
        Stage { steps: self.steps, ..stage }
    }

    fn gather(mut self) -> Stage {
        let used = self.progress.layout.iter().copied().filter(|&var| self.progress.uses(var) > 0);
        let stage = self.stage(&used.map(Term::Var).collect::<SmallVec<[Term; 8]>>());
        self.progress.drop_unused();
        self.progress.repeats = false;
        Stage { steps: self.steps, next: Some(self.progress), ..stage }
    }

    /// All of a stage that yields `terms`, but its steps and what follows it.
    fn stage(&self, terms: &[Term]) -> Stage {
        let origin = |term: &Term| {
            let mut layouts = self.layouts.iter().chain([&self.progress.layout]).enumerate();
            layouts.find_map(|(step, layout)| Some((step, layout.iter().position(|&var| Term::Var(var) == *term)?)))
        };
        Stage {
            steps: Vec::new(),
            output: terms.iter().map(|&term| self.operand(term)).collect(),
            origins: terms.iter().map(origin).collect(),
            repeats: self.progress.will_repeat(),
            timed: self.progress.timed,
            set_column: self.set_column(terms),
            fan_out: self.fan_out,
            next: None,
        }
    }

    fn set_column(&self, terms: &[Term]) -> Option<usize> {
        let mut columns =
            (0..terms.len()).filter(|&column| self.set_var.is_some() && terms[column].var() == self.set_var);
        columns.next().filter(|_| columns.next().is_none())
    }
}
