//! Gives each node of a graph a level at each instant, such that it depends only on lower ones.

use whilom_core::{Interval, Result};

use crate::context::Context;
use crate::data::NONE;
use crate::exec::strong;

/// While it holds, the first node depends on the second.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub ends: [u32; 2],
    pub span: Interval,
}

/// Nodes that each lead to the next, and the last to the first, throughout an interval.
pub(super) struct Cycle(pub Vec<u32>, pub Interval);

pub(super) struct Levels {
    /// Each node with a level and when it has that, by node and then by time.
    all: Vec<(u32, u32, Interval)>,
    /// Where each node's begin, and then where the last one's end.
    starts: Vec<u32>,
}

impl Levels {
    /// Every edge must hold at some instant of `window`.
    pub fn new(context: &Context, nodes: usize, edges: &[Edge], window: Interval) -> Result<Result<Self, Cycle>> {
        let mut all = Vec::with_capacity(nodes);
        if let Err(cycle) = assign(context, (&Vec::from_iter(0..nodes as u32), edges), window, 0, &mut all)? {
            return Ok(Err(cycle));
        }
        all.sort_unstable_by_key(|&(node, _, span)| (node, span.from));
        let firsts = (0..all.len()).filter(|&at| at == 0 || all[at - 1].0 != all[at].0);
        let starts = firsts.chain([all.len()]).map(|at| at as u32).collect();
        Ok(Ok(Self { all, starts }))
    }

    /// The levels of a node within `span`, each with when it has that.
    pub fn of(&self, node: u32, span: Interval) -> impl Iterator<Item = (u32, Interval)> {
        let own = &self.all[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize];
        let later = &own[own.partition_point(|own| own.2.to <= span.from)..];
        later.iter().map(move |&(_, level, own)| (level, own.intersect(span))).take_while(|own| !own.1.is_empty())
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.all[..]) + size_of_val(&self.starts[..])
    }
}

/// Gives levels from `lowest` on to the nodes that have these `names`, and returns the first that it left free.
///
/// Nearly always, even the edges of all instants together have no cycle, and each node gets one level. Where they have,
/// the window is halved for that component alone, until its edges have none or hold throughout.
fn assign(
    context: &Context,
    (names, edges): (&[u32], &[Edge]),
    window: Interval,
    lowest: u32,
    levels: &mut Vec<(u32, u32, Interval)>,
) -> Result<Result<u32, Cycle>> {
    context.spend(names.len() + edges.len())?;
    let _held = context.env.guard.charge(48 * names.len() + 32 * edges.len() + size_of_val(&levels[..]))?;
    let components = strong(names.len(), edges.iter().map(|edge| edge.ends));
    let component = |node: u32| components[node as usize];
    let members = Lists::new(names.len(), (0..names.len() as u32).map(|node| (component(node), node)));
    let readers = Lists::new(names.len(), edges.iter().zip(0..).map(|(edge, at)| (component(edge.ends[1]), at)));
    let mut waiting = vec![0u32; names.len()];
    for [reader, read] in edges.iter().map(|edge| edge.ends.map(component)) {
        waiting[reader as usize] += u32::from(reader != read);
    }
    let mut ready =
        Vec::from_iter((0..names.len() as u32).filter(|&own| component(own) == own && waiting[own as usize] == 0));
    let (mut floors, mut free) = (vec![lowest; names.len()], lowest);
    while let Some(own) = ready.pop() {
        let (floor, nodes) = (floors[own as usize], members.of(own));
        let leaving = readers.of(own).iter().map(|&at| edges[at as usize]);
        let inside = Vec::from_iter(leaving.clone().filter(|edge| component(edge.ends[0]) == own));
        let mut next = floor + 1;
        if inside.is_empty() {
            levels.push((names[own as usize], floor, window));
        } else {
            context.env.tuning.note("levels by time");
            let position = |node| nodes.partition_point(|&other| other < node) as u32;
            let inside = Vec::from_iter(inside.into_iter().map(|edge| Edge { ends: edge.ends.map(position), ..edge }));
            let names = Vec::from_iter(nodes.iter().map(|&node| names[node as usize]));
            let changes = inside.iter().flat_map(|edge| [edge.span.from, edge.span.to]);
            let mut changes = Vec::from_iter(changes.filter(|&time| window.from < time && time < window.to));
            if changes.is_empty() {
                return Ok(Err(shortest_cycle(&names, &inside)));
            }
            let half = changes.len() / 2;
            let middle = *changes.select_nth_unstable(half).1;
            for half in [Interval::new(window.from, middle), Interval::new(middle, window.to)] {
                let edges = Vec::from_iter(inside.iter().copied().filter(|edge| edge.span.overlaps(half)));
                match assign(context, (&names, &edges), half, floor, levels)? {
                    Ok(free) => next = next.max(free),
                    cycle => return Ok(cycle),
                }
            }
        }
        free = free.max(next);
        for reader in leaving.map(|edge| component(edge.ends[0])).filter(|&reader| reader != own) {
            floors[reader as usize] = floors[reader as usize].max(next);
            waiting[reader as usize] -= 1;
            ready.extend((waiting[reader as usize] == 0).then_some(reader));
        }
    }
    Ok(Ok(free))
}

/// A shortest cycle through the first node of a strongly connected graph whose edges all hold together.
fn shortest_cycle(names: &[u32], edges: &[Edge]) -> Cycle {
    let leaving = Lists::new(names.len(), edges.iter().zip(0..).map(|(edge, at)| (edge.ends[1], at)));
    let (mut arrivals, mut queue, mut next) = (vec![NONE; names.len()], vec![0], 0);
    while let Some(&node) = queue.get(next) {
        for &at in leaving.of(node) {
            let reader = edges[at as usize].ends[0];
            if arrivals[reader as usize] == NONE {
                arrivals[reader as usize] = at;
                queue.push(reader);
            }
        }
        next += 1;
    }
    let before = |edge: &Edge| Some(edges[arrivals[edge.ends[1] as usize] as usize]).filter(|_| edge.ends[1] != 0);
    let backward = Vec::from_iter(std::iter::successors(Some(edges[arrivals[0] as usize]), before));
    let span = backward.iter().map(|edge| edge.span).fold(Interval::ALWAYS, Interval::intersect);
    Cycle(backward.iter().rev().map(|edge| names[edge.ends[1] as usize]).collect(), span)
}

/// A list of numbers for each of some keys, in the order in which they were given.
struct Lists {
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Lists {
    fn new(keys: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        // The start of each key is counted up one place further on, where filling its list turns it into the next start.
        let mut starts = vec![0u32; keys + 2];
        pairs.clone().for_each(|(key, _)| starts[key as usize + 2] += 1);
        (1..=keys).for_each(|key| starts[key + 1] += starts[key]);
        let mut items = vec![0; starts[keys + 1] as usize];
        for (key, item) in pairs {
            items[starts[key as usize + 1] as usize] = item;
            starts[key as usize + 1] += 1;
        }
        Self { starts, items }
    }

    fn of(&self, key: u32) -> &[u32] {
        &self.items[self.starts[key as usize] as usize..self.starts[key as usize + 1] as usize]
    }
}
