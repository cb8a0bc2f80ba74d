//! Relationships of variable length, as recursive rules.

use whilom::Result;
use whilom_core::{Comparison, Function};
use whilom_lang::checked::Aggregation;

use crate::compiler::Compiler;
use crate::graph::Links;
use crate::meeting::whole;
use crate::operators::DISJOINT;
use crate::rows::Rows;
use crate::tree::{
    Formula, Term, aggregate, apply, atom, blank, compare, constant, differs, equal, is_true, list, not,
};

/// How many relationships a run may have. The default is that of a lone `*`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Lengths {
    pub least: i64,
    pub most: Option<i64>,
}

impl Default for Lengths {
    fn default() -> Self {
        Self { least: 1, most: None }
    }
}

impl Lengths {
    /// The test that a run of this length may take one more step.
    fn may_grow(self, length: &Term) -> Option<Formula> {
        self.most.map(|most| compare(length, Comparison::Less, &constant(most)))
    }
}

/// What a query needs of a run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// Each sequence of relationships in which none repeats.
    Trails,
    /// Only which nodes it connects.
    Ends,
    /// The length of the shortest.
    Distance,
    /// The relationships of one shortest run, or of all.
    Shortest { all: bool },
}

/// A search from `start` to `end`.
#[derive(Clone)]
pub struct Run<'q> {
    pub links: Links<'q>,
    pub lengths: Lengths,
    /// The relation of the values that `start` has.
    pub starts: String,
    /// The same for `end`, if it is likely to have few.
    pub ends: Option<String>,
    pub start: Term,
    pub end: Term,
    /// Whether the pattern has `end` first.
    pub is_reversed: bool,
}

fn next(length: &Term) -> Term {
    apply(Function::Add, [length, &constant(1)])
}

fn least(value: &Term) -> Term {
    aggregate(Aggregation::Min, Some(value))
}

fn joined(steps: &Term, step: &Term, is_before: bool) -> Term {
    let step = &list([step]);
    apply(Function::Concat, if is_before { [step, steps] } else { [steps, step] })
}

impl<'q> Compiler<'q> {
    /// One step as the body of a rule, and its relationship.
    pub fn step_alone(
        &mut self,
        links: &Links<'q>,
        from: &Term,
        to: &Term,
        is_counted: bool,
    ) -> Result<(Term, Vec<Formula>)> {
        let (relationship, rows) = self.with_rows(Rows::default(), |this| this.step(links, from, to, is_counted))?;
        Ok((relationship, rows.body))
    }

    /// Adds a rule whose body is a step and some more literals.
    fn step_rule<'t>(
        &mut self,
        relation: &str,
        head: impl IntoIterator<Item = &'t Term>,
        step: &[Formula],
        more: impl IntoIterator<Item = Option<Formula>>,
    ) {
        self.rule(relation, head, more.into_iter().flatten().chain(step.iter().cloned()).collect());
    }

    /// Requires one or more steps from `start` to `end`. The engine itself chooses the end to search from.
    pub fn closure(&mut self, links: &Links<'q>, start: &Term, end: &Term) -> Result<()> {
        let (reach, [first, here, there]) = (self.name("reach"), self.variables());
        let (_, step) = self.step_alone(links, &here, &there, false)?;
        self.step_rule(&reach, [&here, &there], &step, []);
        self.step_rule(&reach, [&first, &there], &step, [Some(atom(&reach, [&first, &here]))]);
        self.add(atom(&reach, [start, end]));
        Ok(())
    }

    /// Requires a trail, where the least length is 0 or 1. A shortest walk is then one, unless it comes back the way it went.
    pub fn reachable(&mut self, mut run: Run<'q>) -> Result<()> {
        let (reach, [first, here, there]) = (self.name("reach"), self.variables());
        if let Some(ends) = run.ends.clone() {
            let (starts, known) = (run.starts.clone(), self.meet(&mut run, &ends, false)?);
            self.rule(&reach, [&first, &here], vec![atom(&known, [&first, &here, &blank()]), differs(&first, &here)]);
            // A way back to the start is left to the recursion.
            self.rule(&run.starts, [&first], vec![atom(&starts, [&first]), atom(&ends, [&first])]);
        }
        let run = &run;
        let may_turn_back = run.links.ways.len() > 1 && run.lengths.least == 1;
        let starts = || Some(atom(&run.starts, [&first]));
        let elsewhere = |node: &Term| may_turn_back.then(|| differs(&first, node));
        if run.lengths.most.is_some() {
            let distances = self.distances(run, run.lengths.least == 1 && !may_turn_back)?;
            self.step_rule(&reach, [&first, &here], &[atom(&distances, [&first, &here, &blank()])], [elsewhere(&here)]);
        } else {
            let (_, step) = self.step_alone(&run.links, &here, &there, false)?;
            let walk = self.define("walk", [&first, &first], Vec::from_iter(starts()));
            self.step_rule(&walk, [&first, &there], &step, [Some(atom(&walk, [&first, &here]))]);
            self.step_rule(&reach, [&first, &here], &[atom(&walk, [&first, &here])], [elsewhere(&here)]);
        }
        if may_turn_back {
            // Most nodes lie on a short cycle, or have too few relationships for any. Only the rest need a whole search.
            let (short, most) = (self.name("cycle"), Some(run.lengths.most.map_or(3, |most| most.min(3))));
            self.cycles(&Run { lengths: Lengths { most, ..run.lengths }, ..run.clone() }, &short)?;
            self.rule(&reach, [&first, &first], vec![atom(&short, [&first, &first])]);
            let (one, body) = self.step_alone(&run.links, &first, &here, true)?;
            let fork = self.define(
                "fork",
                [&first, &aggregate(Aggregation::Count, Some(&there))],
                [&[equal(&there, &one)], &body[..]].concat(),
            );
            let has_two =
                [atom(&fork, [&first, &here]), differs(&here, &constant(1)), not(vec![atom(&short, [&first, &first])])];
            let starts = self.define("unsure", [&first], starts().into_iter().chain(has_two).collect());
            self.cycles(&Run { starts, ..run.clone() }, &reach)?;
        }
        self.add(atom(&reach, [&run.start, &run.end]));
        Ok(())
    }

    /// Lets each start reach itself if it lies on a cycle that is short enough, ignoring directions.
    ///
    /// Each other node notes its distance, and the first relationship of a shortest way to it. A shortest cycle then has a
    /// step between two nodes whose ways start differently, or a step back to the start by another relationship.
    fn cycles(&mut self, run: &Run<'q>, reach: &str) -> Result<()> {
        let (ways, [start, here, there, distance, first, other_distance, other_first]) =
            (self.name("way"), self.variables());
        let way =
            |node: &Term, distance: &Term, first: &Term| Some(atom(&ways, [&start, node, &list([distance, first])]));
        let (is_start, may_grow) = (Some(atom(&run.starts, [&start])), |length: &Term| run.lengths.may_grow(length));
        let (own, from_start) = self.step_alone(&run.links, &start, &here, true)?;
        let (_, step) = self.step_alone(&run.links, &here, &there, false)?;
        let (so_far, cycle) = (way(&here, &distance, &first), [&start, &start]);
        let begun = least(&list([&constant(1), &own]));
        self.step_rule(&ways, [&start, &here, &begun], &from_start, [is_start.clone(), Some(differs(&start, &here))]);
        let half = Lengths { most: run.lengths.most.map(|most| most / 2), ..run.lengths };
        let longer = least(&list([&next(&distance), &first]));
        self.step_rule(
            &ways,
            [&start, &there, &longer],
            &step,
            [so_far.clone(), half.may_grow(&distance), Some(differs(&start, &there))],
        );
        self.step_rule(reach, cycle, &from_start, [is_start, Some(equal(&start, &here)), may_grow(&constant(0))]);
        self.step_rule(reach, cycle, &from_start, [so_far.clone(), Some(differs(&first, &own)), may_grow(&distance)]);
        let (other, both) =
            (way(&there, &other_distance, &other_first), apply(Function::Add, [&distance, &other_distance]));
        self.step_rule(reach, cycle, &step, [so_far, other, Some(differs(&first, &other_first)), may_grow(&both)]);
        Ok(())
    }

    /// The relation of each start, each node near enough to it, and the fewest steps between them.
    fn distances(&mut self, run: &Run<'q>, must_step: bool) -> Result<String> {
        let (distances, [start, here, there, distance]) = (self.name("distance"), self.variables());
        let (_, step) = self.step_alone(&run.links, &here, &there, false)?;
        let (zero, is_start) = (constant(0), atom(&run.starts, [&here]));
        match must_step {
            true => self.step_rule(
                &distances,
                [&here, &there, &least(&next(&zero))],
                &step,
                [Some(is_start), run.lengths.may_grow(&zero)],
            ),
            false => self.rule(&distances, [&here, &here, &least(&zero)], vec![is_start]),
        }
        let so_far = [Some(atom(&distances, [&start, &here, &distance])), run.lengths.may_grow(&distance)];
        self.step_rule(&distances, [&start, &there, &least(&next(&distance))], &step, so_far);
        Ok(distances)
    }

    /// Requires a shortest run, which leads from a node to itself only if it may be empty. Returns a relation of
    /// [distances](Self::distances) and the length. With `lists_ways`, that has every node of every shortest run.
    pub fn distance(&mut self, mut run: Run<'q>, lists_ways: bool) -> Result<(String, Term)> {
        let known = run.ends.clone().map(|ends| self.meet(&mut run, &ends, lists_ways)).transpose()?;
        let (mut distances, length) = (self.distances(&run, false)?, self.variable());
        if let Some(known) = known {
            let [start, here, distance] = self.variables();
            let found = atom(&distances, [&start, &here, &distance]);
            self.rule(&known, [&start, &whole(&here), &whole(&distance)], vec![found]);
            distances = known;
        }
        self.add(atom(&distances, [&run.start, &run.end, &length]));
        if run.lengths.least > 0 {
            self.add(differs(&length, &constant(0)));
        }
        Ok((distances, length))
    }

    /// The relationships of a shortest run or of each, found by going back from its end to ever nearer nodes.
    pub fn shortest(&mut self, run: &Run<'q>, distances: &str, all: bool) -> Result<Term> {
        let [start, end, here, before, distance, nearer, step, steps, found] = self.variables();
        let (own, mut body) = self.step_alone(&run.links, &before, &here, true)?;
        let (pairs, on_way) = (self.values_so_far([&run.start, &run.end]), self.name("on_way"));
        self.rule(
            &on_way,
            [&start, &end, &distance],
            vec![atom(&pairs, [&start, &end]), atom(distances, [&start, &end, &distance])],
        );
        body.extend([atom(&on_way, [&start, &here, &distance]), atom(distances, [&start, &before, &nearer])]);
        body.push(equal(&distance, &next(&nearer)));
        self.rule(&on_way, [&start, &before, &nearer], body.clone());
        let choice = list([&before, &own]);
        let last_steps = self.define("last_step", [&start, &here, &if all { choice } else { least(&choice) }], body);
        let back = self.define("back", [&start, &end, &end, &list([])], vec![atom(&pairs, [&start, &end])]);
        let body = vec![
            atom(&back, [&start, &end, &here, &steps]),
            atom(&last_steps, [&start, &here, &list([&before, &step])]),
        ];
        self.rule(&back, [&start, &end, &before, &joined(&steps, &step, !run.is_reversed)], body);
        self.add(atom(&back, [&run.start, &run.end, &run.start, &found]));
        Ok(found)
    }

    /// Gives each row one for each trail, and returns the list of its relationships.
    pub fn trails(&mut self, run: &Run<'q>) -> Result<Term> {
        let [start, here, there, steps, found] = self.variables();
        let trails = self.define("trail", [&start, &start, &list([])], vec![atom(&run.starts, [&start])]);
        let (own, step) = self.step_alone(&run.links, &here, &there, true)?;
        let so_far = [
            Some(atom(&trails, [&start, &here, &steps])),
            run.lengths.may_grow(&apply(Function::Length, [&steps])),
            Some(is_true(&apply(DISJOINT, [&list([&own]), &steps]))),
        ];
        self.step_rule(&trails, [&start, &there, &joined(&steps, &own, run.is_reversed)], &step, so_far);
        self.add(atom(&trails, [&run.start, &run.end, &found]));
        self.add(compare(&apply(Function::Length, [&found]), Comparison::GreaterOrEqual, &constant(run.lengths.least)));
        Ok(found)
    }
}
