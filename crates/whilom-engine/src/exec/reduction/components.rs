//! Strongly connected components: of one graph, and of a graph whose links come and go.

use whilom_core::{Charge, Interval, Result};

use super::Link;
use crate::context::Context;
use crate::data::NONE;

/// For each node, one node of its component. This is Tarjan's algorithm, with a stack of its own.
pub(crate) fn strong(nodes: usize, links: impl Iterator<Item = [u32; 2]> + Clone) -> Vec<u32> {
    // The links from node `n` lead to `targets[starts[n]..starts[n + 1]]`.
    let mut starts = vec![0u32; nodes + 1];
    links.clone().for_each(|[from, _]| starts[from as usize] += 1);
    (0..nodes).for_each(|node| starts[node + 1] += starts[node]);
    let mut targets = vec![0; starts[nodes] as usize];
    for [from, to] in links {
        starts[from as usize] -= 1;
        targets[starts[from as usize] as usize] = to;
    }
    // `open` has the nodes that were met and have no component yet. `lowest` is the least depth in it that a node is
    // known to lead to: 0 before the node is met, and `NONE` once it has its component.
    let (mut lowest, mut components) = (vec![0u32; nodes], vec![0; nodes]);
    let (mut open, mut path) = (Vec::new(), Vec::new());
    for root in 0..nodes as u32 {
        let mut met = Some(root).filter(|_| lowest[root as usize] == 0);
        loop {
            if let Some(node) = met.take() {
                open.push(node);
                lowest[node as usize] = open.len() as u32;
                path.push((node, starts[node as usize], open.len() as u32));
            }
            let Some(&mut (node, ref mut next, depth)) = path.last_mut() else { break };
            if *next == starts[node as usize + 1] {
                if lowest[node as usize] == depth {
                    for member in open.drain(depth as usize - 1..) {
                        (lowest[member as usize], components[member as usize]) = (NONE, node);
                    }
                }
                path.pop();
                continue;
            }
            // A link to a new node is looked at again when the search comes back.
            match lowest[targets[*next as usize] as usize] {
                0 => met = Some(targets[*next as usize]),
                low => (lowest[node as usize], *next) = (lowest[node as usize].min(low), *next + 1),
            }
        }
    }
    components
}

/// The links at just the instants at which they lie on a cycle. The nodes that those connect, in whichever direction,
/// are the components at each instant.
///
/// It halves the window again and again. A link that is on no cycle even of all the links in a half is dropped there.
/// The links that last throughout a half have components of their own, and each of those becomes one node. What is
/// left for the next halves tends to be about as much as changes in them.
pub(super) fn on_cycles(context: &Context, nodes: usize, links: &[Link], window: Interval) -> Result<Vec<Link>> {
    let (found, latest, charge) = (Vec::new(), vec![NONE; links.len()], context.env.guard.no_charge());
    let mut search = Search { context, links, found, latest, charge };
    search.within(window, nodes, links.iter().map(|link| link.ends).zip(0..).collect())?;
    Ok(search.found)
}

struct Search<'s, 'a> {
    context: &'s Context<'a>,
    links: &'s [Link],
    found: Vec<Link>,
    /// For each link, its last position in `found`.
    latest: Vec<u32>,
    charge: Charge<'a>,
}

impl Search<'_, '_> {
    /// Each of the `open` links is its ends among `nodes`, and its position in `links`. Each call has at most half of
    /// its caller's changes, so they nest no deeper than a logarithm.
    fn within(&mut self, range: Interval, nodes: usize, mut open: Vec<([u32; 2], u32)>) -> Result<()> {
        let (context, links) = (self.context, self.links);
        let span = |at: u32| links[at as usize].span;
        context.spend(open.len())?;
        let _held = context.env.guard.charge(open.len() * size_of::<Link>())?;
        let ever = strong(nodes, open.iter().map(|link| link.0));
        open.retain(|([from, to], _)| ever[*from as usize] == ever[*to as usize]);
        let always = strong(nodes, open.iter().filter(|link| span(link.1).covers(range)).map(|link| link.0));
        let (mut numbers, mut count) = (vec![NONE; nodes], 0);
        open.retain_mut(|(ends, at)| {
            let merged = ends.map(|end| always[end as usize] as usize);
            if merged[0] == merged[1] {
                self.add(*at, span(*at).intersect(range));
                return false;
            }
            for (end, node) in ends.iter_mut().zip(merged) {
                if numbers[node] == NONE {
                    (numbers[node], count) = (count, count + 1);
                }
                *end = numbers[node];
            }
            true
        });
        self.charge.set(self.found.capacity() * size_of::<Link>())?;
        let changes = open.iter().flat_map(|link| [span(link.1).from, span(link.1).to]);
        let mut changes = Vec::from_iter(changes.filter(|&time| range.from < time && time < range.to));
        if changes.is_empty() {
            return Ok(());
        }
        let half = changes.len() / 2;
        let middle = *changes.select_nth_unstable(half).1;
        drop((ever, always, numbers, changes));
        for half in [Interval::new(range.from, middle), Interval::new(middle, range.to)] {
            let own = open.iter().copied().filter(|link| span(link.1).overlaps(half));
            self.within(half, count as usize, own.collect())?;
        }
        Ok(())
    }

    /// A link's intervals are found in order, so one that goes on from the last extends it.
    fn add(&mut self, at: u32, span: Interval) {
        match self.found.get_mut(self.latest[at as usize] as usize) {
            Some(last) if last.span.to == span.from => last.span.to = span.to,
            _ => {
                self.latest[at as usize] = self.found.len() as u32;
                self.found.push(Link { span, ..self.links[at as usize] });
            }
        }
    }
}
