//! A search between a few nodes, from both ends at once.
//!
//! A recursion cannot stop when it reaches its end, so it visits all that its start leads to. Here each step is a
//! relation of its own, which is derived only for the pairs that have not met yet. The few that are left go to the
//! recursion.

use whilom::Result;
use whilom_core::{Comparison, Function};
use whilom_lang::checked::Aggregation;

use crate::compiler::Compiler;
use crate::paths::Run;
use crate::tree::{Term, apply, atom, blank, braces, compare, constant, differs, not};

/// Each pair costs the size of its two frontiers. With more than this, one whole search from each start is cheaper.
const MOST_PAIRS: i64 = 64;
/// Few nodes of a network lie further apart.
const MOST_STEPS: i64 = 10;

/// The same value, in a column by which a relation cannot be asked for. To derive a level for given nodes, the engine
/// would search back from each of them, though it has the whole level already.
pub fn whole(value: &Term) -> Term {
    apply(Function::Coalesce, [value])
}

impl<'q> Compiler<'q> {
    /// Searches between a run's starts and the values of the relation `ends`, and leaves it the starts that need more.
    ///
    /// Returns a relation of a start, another node and their distance. It has each pair that met, and with `lists_ways`
    /// each node on a shortest way between them.
    pub fn meet(&mut self, run: &mut Run<'q>, ends: &str, lists_ways: bool) -> Result<String> {
        let [start, end, here, there, done, left] = self.variables();
        let count =
            |result: &Term, relation: &str| braces(result, Aggregation::Count, None, vec![atom(relation, [&blank()])]);
        let pairs = compare(&apply(Function::Multiply, [&done, &left]), Comparison::LessOrEqual, &constant(MOST_PAIRS));
        let few = self.define("few", [], vec![count(&done, &run.starts), count(&left, ends), pairs]);
        let (is_start, is_end) = (atom(&run.starts, [&start]), atom(ends, [&end]));
        let mut open =
            self.define("apart", [&start, &end], vec![atom(&few, []), is_start.clone(), is_end, differs(&start, &end)]);

        let (known, mut meetings) = (self.name("known"), Vec::new());
        let (origins, is_met) = ([&start, &end], |met: &str| atom(met, [&start, &end, &blank()]));
        let steps = [
            self.step_alone(&run.links, &here, &there, false)?.1,
            self.step_alone(&run.links, &there, &here, false)?.1,
        ];
        // For each side, the nodes at each distance from its origin.
        let mut levels = origins.map(|origin| vec![self.define("level", [origin, origin], vec![atom(&open, origins)])]);
        let last = run.lengths.most.map_or(MOST_STEPS, |most| most.min(MOST_STEPS));
        self.rule(&known, [&start, &start, &constant(0)], vec![is_start.clone()]);
        for length in 1..=last {
            let side = usize::from(length % 2 == 0);
            let (origin, earlier) = (origins[side], &levels[side]);
            let going = self.define("going", [origin], vec![atom(&open, origins)]);
            let mut body = vec![atom(&going, [origin]), atom(&earlier[earlier.len() - 1], [origin, &here])];
            body.extend(
                steps[side].iter().cloned().chain(earlier.iter().map(|level| not(vec![atom(level, [origin, &there])]))),
            );
            let level = self.define("level", [origin, &there], body);
            levels[side].push(level.clone());
            let frontiers = [0, 1].map(|side| atom(&levels[side][levels[side].len() - 1], [origins[side], &here]));
            let met = self.define("met", [&start, &end, &here], [&[atom(&open, origins)], &frontiers[..]].concat());
            self.rule(&known, [&start, &end, &constant(length)], vec![is_met(&met)]);
            meetings.extend(lists_ways.then(|| (met.clone(), [0, 1].map(|side| levels[side].len() - 1))));
            let body = vec![atom(&open, origins), not(vec![is_met(&met)]), atom(&level, [origin, &blank()])];
            open = self.define("apart", origins, body);
        }
        // From where the two sides met, a shortest way leads down each side's levels.
        for side in (0..2).filter(|_| !meetings.is_empty()) {
            let way = |relation: &str, node: &Term| atom(relation, [&start, &end, node, &done]);
            let ways = Vec::from_iter(levels[side].iter().map(|_| self.name("way")));
            for (met, depths) in &meetings {
                let distance = constant(depths[0] as i64);
                self.rule(
                    &ways[depths[side]],
                    [&start, &end, &here, &distance],
                    vec![atom(met, [&start, &end, &here])],
                );
            }
            let distance = apply(Function::Add, [&done, &constant([-1, 1][side])]);
            for depth in 1..ways.len() {
                let level = atom(&levels[side][depth - 1], [&start, &here]);
                let level = self.define("whole", [&start, &whole(&here)], vec![level]);
                let lower = [way(&ways[depth], &here), atom(&level, [origins[side], &there])];
                self.rule(&ways[depth - 1], [&start, &end, &there, &distance], [&lower[..], &steps[1 - side]].concat());
            }
            ways.iter()
                .for_each(|own| self.rule(&known, [&start, &whole(&here), &whole(&done)], vec![way(own, &here)]));
        }
        run.starts = self.define("unmet", [&start], vec![is_start, not(vec![atom(&few, [])])]);
        if run.lengths.most != Some(last) {
            self.rule(&run.starts, [&start], vec![atom(&open, origins)]);
        }
        Ok(known)
    }
}
