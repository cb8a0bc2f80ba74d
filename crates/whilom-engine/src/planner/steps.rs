//! Plans one stage: makes a step of each literal chosen, until the rows must be gathered.

use smallvec::SmallVec;
use whilom_core::{Comparison, Result};
use whilom_plan::{Atom, Condition, Expr, Role, Rule, Term, Timing, Var};

use super::choose::{next, wanted};
use super::comparisons::search;
use super::{Catalog, Planned, Progress};
use crate::data::index::IndexSpec;
use crate::data::tuple_set::SetOptions;
use crate::stage::{Action, Calculation, Operand, Operands, Probe, Purpose, Stage, Step, When};

/// What a stage is planned for.
#[derive(Clone, Copy)]
pub(crate) struct StageInput<'p> {
    pub rule: &'p Rule,
    /// How far the earlier stages have come.
    pub progress: &'p Progress,
    /// How many rows enter.
    pub rows: usize,
    /// In a recursion, how the rule's conclusions are stored.
    pub head: Option<SetOptions>,
    /// The answer to a [`Planned::Choose`].
    pub first: Option<usize>,
}

/// Adds a step for the best literal that is ready, until none is left or the rows must be gathered.
pub(crate) fn plan_stage(input: StageInput, catalog: &mut dyn Catalog) -> Result<Planned> {
    let (rule, progress, rows) = (input.rule, input.progress.clone(), input.rows as f64);
    let (steps, layouts, most_steps) = (Vec::new(), SmallVec::new(), catalog.tuning().stage_steps);
    let mut planner = Planner { rule, progress, catalog, steps, layouts, rows, fan_out: 1.0, set_var: None };
    planner.match_constants();
    let picks_rows = !planner.steps.is_empty();
    let mut must_gather = false;
    loop {
        planner.progress.settle_aliases(rule);
        let Some((mut literal, fan_out)) = next(rule, &planner.progress, planner.catalog) else {
            return Ok(planner.finish(input.head));
        };
        let condition = &rule.body[literal].condition;
        let requests = condition.atom().is_some_and(|atom| planner.catalog.unloaded(atom.relation).is_some());
        let expands = planner.expands(condition);
        // If the constants let no row through, the next stage will not run, and a growing index need not catch up.
        let grows = picks_rows && condition.atom().is_some_and(|atom| planner.catalog.is_growing(atom.relation));
        must_gather |= (requests || grows) && !planner.steps.is_empty() || planner.steps.len() >= most_steps;
        if must_gather || (expands || requests) && planner.progress.will_repeat() {
            return Ok(planner.gather());
        }
        // Rows that come from a single one are gathered, so that the next stage can share them among threads.
        must_gather = expands && planner.progress.layout.is_empty();
        if requests && expands {
            match input.first {
                Some(first) => literal = first,
                None if let Some(requests) = planner.rival_requests(literal) => return Ok(Planned::Choose(requests)),
                None => {}
            }
        }
        match planner.intersection(literal) {
            None => planner.add(literal, fan_out)?,
            Some((var, sides)) => match sides.iter().find_map(|side| planner.catalog.unloaded(side.1.relation)) {
                Some(id) => return Ok(Planned::Load(id)),
                None => planner.intersect(var, &sides, fan_out),
            },
        }
    }
}

struct Planner<'p> {
    rule: &'p Rule,
    progress: Progress,
    catalog: &'p mut dyn Catalog,
    steps: Vec<Step>,
    /// The layout of each step's input.
    layouts: SmallVec<[SmallVec<[Var; 8]>; 4]>,
    /// About how many rows enter, times the guessed fan-out of a probe that is requested.
    rows: f64,
    fan_out: f64,
    /// The variable that the last join binds, if it can supply it as whole sets.
    set_var: Option<Var>,
}

/// A join that takes part in an intersection: its literal, its atom, and the column of the shared variable.
type Side<'p> = (usize, &'p Atom, usize);

impl<'p> Planner<'p> {
    /// If `chosen` asks a recursion for keys, and other joins could too: all of those requests, with its own first.
    /// Likewise if it starts the rule by asking the store for constants.
    fn rival_requests(&self, chosen: usize) -> Option<Vec<(usize, Probe)>> {
        let is_counted = |id| self.progress.layout.is_empty() && self.catalog.is_worth_counting(id);
        let counts = self.catalog.unloaded(self.ready_join(chosen)?.relation).is_some_and(is_counted);
        let request = |&literal: &usize| {
            let atom = self.ready_join(literal)?;
            let id = self.catalog.unloaded(atom.relation)?;
            let probe = self.probe(atom, wanted(atom, &self.progress).map(|(column, _)| column));
            let fits = match counts {
                true => is_counted(id) && !probe.index.keys.is_empty() && !probe.index.values.is_empty(),
                false => self.catalog.is_keyed_recursion(id, &probe.index.keys),
            };
            fits.then_some((literal, probe))
        };
        let others = self.progress.pending.iter().filter(|&&literal| literal != chosen);
        let first = others.clone().next().and_then(|_| request(&chosen))?;
        Some(Vec::from_iter([first].into_iter().chain(others.filter_map(request)))).filter(|all| all.len() > 1)
    }

    /// The literal's atom, if it is a plain join that can run now.
    fn ready_join(&self, literal: usize) -> Option<&'p Atom> {
        Some(&self.rule.body[literal].condition).filter(|condition| self.progress.is_ready(condition))?.plain_join()
    }

    fn match_constants(&mut self) {
        for (var, constant, literal) in std::mem::take(&mut self.progress.unmatched) {
            let action = Action::Match(self.operand(Term::Var(var)), self.operand(constant), true);
            self.push_with(action, [literal], |progress| progress.matched(var));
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
            Condition::Join(atom, timing) => self.join(literal, atom, *timing, fan_out)?,
            Condition::Subtract(atom) => {
                let probe = self.probe(atom, []);
                self.progress.timed |= self.catalog.is_timed(atom.relation);
                self.push(Action::Subtract(probe), literal, &[]);
            }
            Condition::Compare(how, Expr::Term(left), Expr::Term(right)) if !condition.can_fail() => {
                let action = Action::Match(self.operand(*left), self.operand(*right), *how == Comparison::Equal);
                // A set can be added without one of its codes.
                let is_on_side = |var| [left, right].map(|&side| self.progress.resolve(side) == Term::Var(var));
                let is_guard = *how == Comparison::NotEqual
                    && !self.progress.timed
                    && matches!(self.steps.last(), Some(Step { action: Action::Join(..), .. }));
                let set_var =
                    self.set_var.filter(|&var| is_guard && matches!(is_on_side(var), [true, false] | [false, true]));
                self.push(action, literal, &[]);
                self.set_var = set_var;
            }
            Condition::Compare(how, left, right) => match condition.assignment(&self.progress.bound) {
                Some((var, value)) => self.compute(Purpose::Assign, &[value], literal, &[var]),
                None => self.compute(Purpose::Compare(*how), &[left, right], literal, &[]),
            },
            Condition::Test(test, all) => self.compute(Purpose::Test(*test), &Vec::from_iter(all), literal, &[]),
            &Condition::Between(ref low, ref high, var) if self.progress.bound[var] => {
                self.compute(Purpose::Between, &[low, high, &Expr::Term(Term::Var(var))], literal, &[]);
            }
            Condition::Between(low, high, var) => {
                self.fan_out *= fan_out.max(1.0);
                self.compute(Purpose::Range, &[low, high], literal, &[*var]);
            }
            Condition::From(time) => self.compute(Purpose::From, &[time], literal, &[]),
            Condition::To(time) => self.compute(Purpose::To, &[time], literal, &[]),
            Condition::At(time) => self.compute(Purpose::At, &[time], literal, &[]),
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
        let mut probe = self.probe(atom, columns);
        if timing == Timing::Same && !vars.is_empty() && !self.catalog.is_growing(atom.relation) {
            probe.search = search(self.rule, atom, &self.progress, self.catalog.constants()).map(Box::new);
        }
        let fan_out = self.catalog.fan_out(&probe)?.unwrap_or(estimate);
        *(if probe.is_requested { &mut self.rows } else { &mut self.fan_out }) *= fan_out.max(1.0);
        let when = match timing {
            Timing::Same => When::Same,
            Timing::At(time) => {
                let action = Action::Compute(Purpose::Time, vec![Calculation::Operand(self.operand(time))]);
                let variables = self.variables(literal);
                self.push_with(action, [literal], |progress| (0..progress.layout.len()).collect()).variables =
                    variables;
                When::At(self.operand(time))
            }
            Timing::Episode { from, to, .. } => {
                vars.extend(from.into_iter().chain(to));
                When::Episode(from.is_some(), to.is_some())
            }
        };
        self.progress.timed |= self.catalog.is_timed(atom.relation) && !matches!(timing, Timing::At(_));
        self.push(Action::Join(probe, when), literal, &vars);
        let keeps_intervals = self.rule.shift.is_none() && self.rule.role == Role::Conclude;
        if let (&[var], Timing::Same, true) = (&vars[..], timing, !self.progress.timed || keeps_intervals) {
            self.set_var = (fan_out >= self.catalog.tuning().sets_from as f64).then_some(var);
        }
        Ok(())
    }

    /// A variable of `literal` that other joins share, with all those joins. The others must already have a bound
    /// variable, and all must be loaded or be worth loading.
    ///
    /// In `e(A, B), e(B, C), e(C, A)` with `A` and `B` bound, that is `C` with the last two atoms. Binding it to the
    /// values that both have is a generic join, which is worst-case optimal for a cyclic body.
    fn intersection(&self, literal: usize) -> Option<(Var, Vec<Side<'p>>)> {
        let (atom, progress, keys) = (self.ready_join(literal)?, &self.progress, (self.rows * self.fan_out) as usize);
        let is_tied = |&term: &Term| progress.is_column(term);
        let is_at_hand =
            |atom: &Atom| self.catalog.unloaded(atom.relation).is_none_or(|id| self.catalog.prefers_load(id, keys));
        wanted(atom, progress).find_map(|(_, var)| {
            let side = |&other: &usize| {
                let atom = self.ready_join(other)?;
                let column = atom.terms.iter().position(|&term| term == Term::Var(var))?;
                (other == literal || atom.terms.iter().any(is_tied)).then_some((other, atom, column))
            };
            let mut sides = Vec::from_iter(progress.pending.iter().filter_map(side));
            let has_several = sides.len() > 1;
            sides.retain(|side| has_several && is_at_hand(side.1));
            (sides.len() > 1 && sides.iter().any(|side| side.0 == literal)).then_some((var, sides))
        })
    }

    fn intersect(&mut self, var: Var, sides: &[Side], fan_out: f64) {
        let mut probes = Vec::from_iter(sides.iter().map(|&(_, atom, column)| self.probe(atom, [column])));
        probes.iter_mut().for_each(|probe| probe.index.timed = false);
        self.progress.bound[var] = true;
        for &(literal, atom, _) in sides {
            // A side with intervals or more variables has only proposed values, and stays to be joined in full.
            if !self.catalog.is_timed(atom.relation) && wanted(atom, &self.progress).next().is_none() {
                self.progress.complete(self.rule, literal);
            }
        }
        self.push_with(Action::Intersect(probes), sides.iter().map(|side| side.0), Progress::drop_unused);
        self.progress.bind(var);
        self.fan_out *= fan_out.max(1.0);
    }

    fn compute(&mut self, purpose: Purpose, expressions: &[&Expr], literal: usize, binds: &[Var]) {
        let calculations = expressions.iter().map(|expr| Calculation::of(expr, &|term| self.operand(term))).collect();
        let variables = self.variables(literal);
        self.progress.timed |= matches!(purpose, Purpose::From | Purpose::To | Purpose::At);
        self.push(Action::Compute(purpose, calculations), literal, binds).variables = variables;
    }

    fn variables(&self, literal: usize) -> SmallVec<[Option<Operand>; 3]> {
        let mut operands = SmallVec::new();
        let operand = |var: Var| self.progress.bound[var].then(|| self.operand(Term::Var(var)));
        self.rule.body[literal].condition.each_var(|var| operands.push(operand(var)));
        operands
    }

    /// Adds the step that completes a literal, and binds these variables.
    fn push(&mut self, action: Action, literal: usize, binds: &[Var]) -> &mut Step {
        self.progress.complete(self.rule, literal);
        self.push_with(action, [literal], |progress| {
            let keep = progress.drop_unused();
            binds.iter().for_each(|&var| progress.bind(var));
            keep
        })
    }

    /// Adds a step. `advance` brings the layout up to date, and returns the input columns that stay.
    fn push_with(
        &mut self,
        action: Action,
        literals: impl IntoIterator<Item = usize>,
        advance: impl FnOnce(&mut Progress) -> SmallVec<[usize; 6]>,
    ) -> &mut Step {
        self.layouts.push(SmallVec::from_slice(&self.progress.layout));
        self.set_var = None;
        let (keep, literals) = (advance(&mut self.progress), literals.into_iter().collect());
        self.steps.push_mut(Step { action, keep, literals, variables: SmallVec::new() })
    }

    /// A probe by the atom's bound columns, for the `values` columns.
    fn probe(&self, atom: &Atom, values: impl IntoIterator<Item = usize>) -> Probe {
        let (relation, mut index, mut keys) = (atom.relation, IndexSpec::new([], values), Operands::new());
        for column in (0..atom.terms.len()).filter(|&column| atom.terms[column].is_bound(&self.progress.bound)) {
            match self.operand(atom.terms[column]) {
                Operand::Code(code) if self.catalog.is_growing(relation) => index.constants.push((column, code)),
                operand => {
                    index.keys.push(column);
                    keys.push(operand);
                }
            }
        }
        Probe { relation, index, keys, is_requested: self.catalog.unloaded(relation).is_some(), search: None }
    }

    fn operand(&self, term: Term) -> Operand {
        self.progress.operand(term, self.catalog.constants())
    }

    /// Ends the stage with the head. But if its last join supplies sets for another column than the head is stored by,
    /// it gathers its rows instead, since it can then drop repeats a set at a time.
    fn finish(mut self, head: Option<SetOptions>) -> Planned {
        debug_assert!(self.progress.pending.is_empty(), "a safe rule always has a literal that is ready");
        let terms: SmallVec<[Term; 4]> = self.progress.head.iter().map(|&term| self.progress.resolve(term)).collect();
        let is_stored_otherwise = head.is_some_and(|head| head.set_column != self.set_column(&terms));
        if self.set_column(&terms).is_some() && is_stored_otherwise && self.progress.will_repeat() {
            return self.gather();
        }
        let (shift, drops_time) = (self.rule.shift, self.rule.role == Role::Demand);
        let mut stage = Stage { is_last: true, shift, drops_time, ..self.stage(&terms) };
        stage.repeats |= stage.timed && (shift.is_some() || drops_time);
        stage.timed &= !drops_time;
        Planned::Stage(stage, None)
    }

    /// Ends the stage with the variables that are still needed.
    fn gather(mut self) -> Planned {
        let used = self.progress.layout.iter().copied().filter(|&var| self.progress.uses(var) > 0);
        let stage = self.stage(&used.map(Term::Var).collect::<SmallVec<[Term; 8]>>());
        self.progress.drop_unused();
        self.progress.repeats = false;
        Planned::Stage(stage, Some(self.progress))
    }

    /// Takes the steps so far, as a stage that yields `terms`.
    fn stage(&mut self, terms: &[Term]) -> Stage {
        let origin = |term: &Term| {
            let mut layouts = self.layouts.iter().chain([&self.progress.layout]).enumerate();
            layouts.find_map(|(step, layout)| Some((step, layout.iter().position(|&var| Term::Var(var) == *term)?)))
        };
        Stage {
            output: terms.iter().map(|&term| self.operand(term)).collect(),
            origins: terms.iter().map(origin).collect(),
            repeats: self.progress.will_repeat(),
            timed: self.progress.timed,
            set_column: self.set_column(terms),
            fan_out: self.fan_out,
            steps: std::mem::take(&mut self.steps),
            ..Stage::default()
        }
    }

    fn set_column(&self, terms: &[Term]) -> Option<usize> {
        let mut columns =
            (0..terms.len()).filter(|&column| self.set_var.is_some() && terms[column].var() == self.set_var);
        columns.next().filter(|_| columns.next().is_none())
    }
}
