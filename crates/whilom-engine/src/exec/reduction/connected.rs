//! The classes of a graph whose links come and go, and count in both directions: offline dynamic connectivity.
//!
//! A union-find can undo only its last union. But all changes are known, so the moments at which there are any are
//! halved again and again, and each link is joined for the largest ranges of them that it lasts through. At one moment,
//! the sets are then the *pieces* that stay connected through it. The larger pieces keep their class, so a node gets a
//! new row only when it parts from more nodes than go with it, or meets more.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use whilom_core::{Charge, Interval, Result, Rows, Time};

use super::Link;
use crate::context::Context;
use crate::data::forest::Forest;

/// About what a link's two changes and its places in the halves take.
const BYTES_PER_LINK: usize = 112;

/// The rows `(Node, Class)`. Each node has one class at each instant of the window.
pub(super) fn classes(context: &Context, nodes: usize, links: &[Link], window: Interval) -> Result<Rows> {
    let _held = context.env.guard.charge(links.len() * BYTES_PER_LINK)?;
    let both =
        |link: &Link| [(link.span.from, true), (link.span.to, false)].map(|(time, comes)| (time, comes, link.ends));
    let mut changes = Vec::from_iter(links.iter().flat_map(both).filter(|change| change.0 < window.to));
    changes.sort_unstable_by_key(|change| change.0);
    let moments = Vec::from_iter(changes.chunk_by(|a, b| a.0 == b.0));
    let moment = |time: Time| moments.partition_point(|changes| changes[0].0 < time) as u32;
    let lasting = links.iter().map(|link| (link.ends, moment(link.span.from) + 1..moment(link.span.to)));
    let mut sweep = Sweep {
        context,
        moments: &moments,
        forest: Forest::default(),
        current: (0..nodes as u32).map(|node| (node, window.from)).collect(),
        next_class: nodes as u32,
        rows: Rows::new(2, true),
        charge: context.env.guard.no_charge(),
    };
    sweep.forest.grow(nodes);
    if !moments.is_empty() {
        sweep.through(0..moments.len() as u32, lasting.filter(|link| !link.1.is_empty()).collect())?;
    }
    let Sweep { mut rows, current, .. } = sweep;
    (0..).zip(current).for_each(|(node, (class, since))| rows.push([node, class], Interval::new(since, window.to)));
    Ok(rows)
}

/// When a link comes (true) or goes (false), and its ends.
type Change = (Time, bool, [u32; 2]);

struct Sweep<'s, 'a> {
    context: &'s Context<'a>,
    /// The changes at each instant that has any, in order.
    moments: &'s [&'s [Change]],
    forest: Forest,
    /// The class of each node, and since when it has had it.
    current: Vec<(u32, Time)>,
    next_class: u32,
    /// The classes that nodes had before.
    rows: Rows,
    charge: Charge<'a>,
}

impl Sweep<'_, '_> {
    /// Makes the changes of a range of moments. `links` has the ends of those that last through some of them, and which.
    fn through(&mut self, range: Range<u32>, mut links: Vec<([u32; 2], Range<u32>)>) -> Result<()> {
        self.context.spend(links.len())?;
        let unions = self.forest.unions();
        for (ends, _) in links.extract_if(.., |(_, own)| own.start <= range.start && range.end <= own.end) {
            self.forest.unite(ends);
        }
        if range.len() == 1 {
            self.change(self.moments[range.start as usize])?;
        } else {
            let middle = range.start.midpoint(range.end);
            let earlier = links.iter().filter(|(_, own)| own.start < middle).cloned().collect();
            self.through(range.start..middle, earlier)?;
            links.retain(|(_, own)| middle < own.end);
            self.through(middle..range.end, links)?;
        }
        self.forest.undo(unions);
        Ok(())
    }

    /// Gives each piece that a change touches its class from this moment on.
    fn change(&mut self, changes: &[Change]) -> Result<()> {
        let (time, unions, rows) = (changes[0].0, self.forest.unions(), self.rows.len);
        let forest = &mut self.forest;
        let mut pieces = Vec::from_iter(changes.iter().flat_map(|change| change.2).map(|end| forest.root(end)));
        pieces.sort_unstable_by_key(|&piece| (Reverse(forest.size(piece)), piece));
        pieces.dedup();
        changes.iter().filter(|change| change.1).for_each(|change| _ = forest.unite(change.2));
        let wholes = Vec::from_iter(pieces.iter().map(|&piece| forest.root(piece)));
        forest.undo(unions);
        let (mut classes, mut taken) = (HashMap::default(), HashSet::default());
        for (piece, whole) in pieces.into_iter().zip(wholes) {
            let old = self.current[piece as usize].0;
            let new = *classes.entry(whole).or_insert_with(|| {
                if taken.insert(old) {
                    return old;
                }
                self.next_class += 1;
                self.next_class - 1
            });
            for node in forest.members(piece).take_while(|_| new != old) {
                let (_, since) = std::mem::replace(&mut self.current[node as usize], (new, time));
                if since < time {
                    self.rows.push([node, old], Interval::new(since, time));
                }
            }
        }
        // The caller makes a copy with the nodes' own codes.
        self.charge.set(2 * self.rows.bytes())?;
        self.context.spend(changes.len() + self.rows.len - rows)
    }
}
