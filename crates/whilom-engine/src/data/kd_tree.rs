//! A k-d tree: finds the points that lie in a region and hold at some instant of an interval.
//!
//! With one axis it is a binary search. With more, or with time, a search takes a logarithm where the axes go
//! together, as the two ends of short bands do. At worst it takes the square root of the size for two axes.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::SmallVec;
use whilom_core::{Interval, Time};

/// Rows, each with a coordinate on every axis.
pub(crate) struct Points {
    pub rows: Vec<u32>,
    /// For each axis, the coordinate of each point.
    pub coordinates: Vec<Vec<u32>>,
    pub spans: Option<Vec<Interval>>,
}

/// When the tree splits its points by an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Split {
    Never,
    InTurn,
    /// Before any other, since a search wants just one coordinate.
    First,
}

/// The points that a search wants.
#[derive(Clone)]
pub(crate) struct Region {
    /// For each axis.
    pub ranges: SmallVec<[Range<u32>; 2]>,
    /// Axes, each with a coordinate to leave out.
    pub holes: SmallVec<[(usize, u32); 1]>,
}

/// The axis on which a search wants the least coordinate, or the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Extreme {
    pub axis: usize,
    pub is_greatest: bool,
}

/// Some consecutive points. The root has the number 1, and node `n` has the halves `2n` and `2n + 1`.
#[derive(Clone)]
pub(crate) struct Node {
    pub number: usize,
    pub points: Range<usize>,
}

/// What a search finds.
pub(crate) enum Found {
    /// All its points lie in the region, and hold throughout the interval.
    Node(Node),
    Point(usize),
}

pub(crate) struct KdTree {
    pub points: Points,
    /// How many leaves it has, which is also the number of the first.
    leaves: usize,
    /// For each axis and each node, the least and the greatest coordinate.
    boxes: Vec<Vec<(u32, u32)>>,
    /// For each node, the hull of its intervals and the instants that they all share. Empty if there is no time.
    times: Vec<(Interval, Interval)>,
}

/// How good a witness is, the least being the best: when it starts, its coordinate, and when it ends.
type Score = (Time, u32, Reverse<Time>);

impl Node {
    fn halves(&self) -> [Self; 2] {
        let (Range { start, end }, number) = (self.points.clone(), 2 * self.number);
        let middle = start + (end - start) / 2;
        [Self { number, points: start..middle }, Self { number: number + 1, points: middle..end }]
    }
}

impl Points {
    pub fn span(&self, point: usize) -> Interval {
        self.spans.as_ref().map_or(Interval::ALWAYS, |spans| spans[point])
    }

    /// The two axes after the last are the start and the end of an interval.
    #[inline]
    fn key(&self, axis: usize, point: u32) -> i64 {
        match self.coordinates.get(axis) {
            Some(coordinates) => coordinates[point as usize].into(),
            None if axis == self.coordinates.len() => self.span(point as usize).from.0,
            None => self.span(point as usize).to.0,
        }
    }

    /// Orders the points of a node that is `depth` below the root and `height` above its leaves.
    fn arrange(&self, order: &mut [u32], [first, in_turn]: [&[usize]; 2], depth: usize, height: u32) {
        let turns = in_turn.iter().cycle().skip(depth).take(in_turn.len());
        let differs = |&&axis: &&usize| order.iter().any(|&point| self.key(axis, point) != self.key(axis, order[0]));
        let Some(&axis) = first.iter().chain(turns).take_while(|_| height > 0).find(differs) else { return };
        let middle = order.len() / 2;
        order.select_nth_unstable_by_key(middle, |&point| self.key(axis, point));
        let (low, high) = order.split_at_mut(middle);
        [low, high].into_iter().for_each(|half| self.arrange(half, [first, in_turn], depth + 1, height - 1));
    }
}

impl KdTree {
    /// If it splits by just one axis, and not by time, the points end up sorted by that.
    pub fn new(mut points: Points, splits: &[Split], splits_time: bool, leaf_points: usize) -> Self {
        let (len, axes) = (points.rows.len(), splits.len());
        let height = (len / leaf_points).max(1).ilog2();
        let with = |split| Vec::from_iter((0..axes).filter(|&axis| splits[axis] == split));
        let (first, mut in_turn) = (with(Split::First), with(Split::InTurn));
        if splits_time && points.spans.is_some() {
            in_turn = [&in_turn[..], &[axes], &in_turn, &[axes + 1]].concat();
        }
        let mut order = Vec::from_iter(0..len as u32);
        if let ([axis], []) | ([], [axis]) = (&first[..], &in_turn[..]) {
            order.sort_by_cached_key(|&point| points.coordinates[*axis][point as usize]);
        } else {
            points.arrange(&mut order, [&first, &in_turn], 0, height);
        }
        for column in points.coordinates.iter_mut().chain([&mut points.rows]) {
            *column = super::gather(column, &order).collect();
        }
        points.spans = points.spans.map(|spans| super::gather(&spans, &order).collect());
        let mut tree = Self { points, leaves: 1 << height, boxes: Vec::new(), times: Vec::new() };
        let widen = |a: &mut (u32, u32), b: &(u32, u32)| *a = (a.0.min(b.0), a.1.max(b.1));
        let box_of =
            |own: &Vec<u32>| tree.summaries(|| (u32::MAX, 0), |all, at| widen(all, &(own[at], own[at])), widen);
        tree.boxes = tree.points.coordinates.iter().map(box_of).collect();
        if let Some(spans) = &tree.points.spans {
            let none = || (Interval::new(Time::INF, Time::NEG_INF), Interval::ALWAYS);
            let join =
                |a: &mut (Interval, Interval), b: &(Interval, Interval)| *a = (a.0.hull(b.0), a.1.intersect(b.1));
            tree.times = tree.summaries(none, |all, at| join(all, &(spans[at], spans[at])), join);
        }
        tree
    }

    /// For each node by its number, what `add` makes of all its points. `merge` adds a summary to another.
    pub fn summaries<T>(
        &self,
        empty: impl Fn() -> T,
        add: impl Fn(&mut T, usize),
        merge: impl Fn(&mut T, &T),
    ) -> Vec<T> {
        let (mut all, mut pending) = (Vec::from_iter((0..2 * self.leaves).map(|_| empty())), vec![self.root()]);
        while let Some(node) = pending.pop() {
            match node.number >= self.leaves {
                true => node.points.for_each(|point| add(&mut all[node.number], point)),
                false => pending.extend(node.halves()),
            }
        }
        for number in (2..all.len()).rev() {
            let (above, own) = all.split_at_mut(number);
            merge(&mut above[number / 2], &own[0]);
        }
        all
    }

    pub fn bytes(&self) -> usize {
        let span = if self.times.is_empty() { 0 } else { size_of::<Interval>() };
        (self.points.rows.len() + 4 * self.leaves) * (4 + 4 * self.boxes.len() + span)
    }

    /// Reports all the points of the region that hold at some instant of `span`. Returns how much it looked at.
    pub fn search(&self, region: &Region, span: Interval, report: &mut impl FnMut(Found)) -> usize {
        let (mut pending, mut work) = (SmallVec::<[Node; 32]>::from_iter([self.root()]), 0);
        while let Some(node) = pending.pop() {
            work += 1;
            if !self.meets(&node, region, span) {
                continue;
            } else if self.lies_within(&node, region, span) {
                report(Found::Node(node));
            } else if node.number >= self.leaves {
                work += node.points.len();
                node.points
                    .filter(|&point| self.has(point, region, span))
                    .for_each(|point| report(Found::Point(point)));
            } else {
                pending.extend(node.halves().into_iter().rev());
            }
        }
        work
    }

    /// Adds some points of the region to `found`: at each instant of `span` at which any holds, one that is as
    /// `extreme` as any. Returns how much it looked at, and stops early once that passes `budget`.
    pub fn witnesses(
        &self,
        region: &Region,
        mut span: Interval,
        extreme: Option<Extreme>,
        budget: usize,
        found: &mut impl FnMut(usize),
    ) -> usize {
        let mut work = 0;
        while work <= budget
            && !span.is_empty()
            && let Some(point) = self.best(region, span, extreme, &mut work)
        {
            found(point);
            let own = self.points.span(point).intersect(span);
            span.from = own.to;
            if let Some(Extreme { axis, is_greatest }) = extreme.filter(|_| !self.times.is_empty()) {
                let (mut better, coordinate) = (region.clone(), self.points.coordinates[axis][point]);
                match is_greatest {
                    true => better.ranges[axis].start = coordinate + 1,
                    false => better.ranges[axis].end = coordinate,
                }
                span.from =
                    self.best(&better, own, extreme, &mut work).map_or(own.to, |next| self.points.span(next).from);
            }
        }
        work
    }

    /// The point of the region that has the least [`Score`] within `span`, by branch and bound.
    fn best(&self, region: &Region, span: Interval, extreme: Option<Extreme>, work: &mut usize) -> Option<usize> {
        let score = |time: Interval, ends: &dyn Fn(usize) -> (u32, u32)| -> Score {
            let merit = extreme.map_or(0, |Extreme { axis, is_greatest }| {
                let ((low, high), range) = (ends(axis), &region.ranges[axis]);
                if is_greatest { !high.min(range.end - 1) } else { low.max(range.start) }
            });
            (time.from.max(span.from), merit, Reverse(time.to.min(span.to)))
        };
        let scored = |node: Node| {
            let hull = self.times.get(node.number).map_or(Interval::ALWAYS, |times| times.0);
            self.meets(&node, region, span).then(|| (score(hull, &|axis| self.boxes[axis][node.number]), node))
        };
        let mut pending = SmallVec::<[(Score, Node); 32]>::from_iter(scored(self.root()));
        let mut best: Option<(Score, usize)> = None;
        while let Some((bound, node)) = pending.pop() {
            *work += 1;
            if best.is_some_and(|(known, _)| known <= bound) {
                continue;
            } else if node.number >= self.leaves {
                *work += node.points.len();
                let own = node.points.filter(|&point| self.has(point, region, span)).map(|point| {
                    let ends =
                        |axis: usize| (self.points.coordinates[axis][point], self.points.coordinates[axis][point]);
                    (score(self.points.span(point), &ends), point)
                });
                best = own.chain(best).min();
            } else {
                let [mut first, mut second] = node.halves().map(&scored);
                if first.as_ref().zip(second.as_ref()).is_some_and(|(first, second)| second.0 < first.0) {
                    std::mem::swap(&mut first, &mut second);
                }
                pending.extend(second.into_iter().chain(first));
            }
        }
        best.map(|(_, point)| point)
    }

    fn root(&self) -> Node {
        Node { number: 1, points: 0..self.points.rows.len() }
    }

    #[inline]
    fn meets(&self, node: &Node, region: &Region, span: Interval) -> bool {
        let overlaps = |(boxes, range): (&Vec<(u32, u32)>, &Range<u32>)| {
            let (low, high) = boxes[node.number];
            low.max(range.start) < (high + 1).min(range.end)
        };
        !node.points.is_empty()
            && self.boxes.iter().zip(&region.ranges).all(overlaps)
            && region.holes.iter().all(|&(axis, hole)| self.boxes[axis][node.number] != (hole, hole))
            && self.times.get(node.number).is_none_or(|(hull, _)| hull.overlaps(span))
    }

    #[inline]
    fn lies_within(&self, node: &Node, region: &Region, span: Interval) -> bool {
        let ends = |axis: usize| self.boxes[axis][node.number];
        region.ranges.iter().enumerate().all(|(axis, range)| range.start <= ends(axis).0 && ends(axis).1 < range.end)
            && region.holes.iter().all(|&(axis, hole)| hole < ends(axis).0 || ends(axis).1 < hole)
            && self.times.get(node.number).is_none_or(|(_, shared)| shared.covers(span))
    }

    #[inline]
    fn has(&self, point: usize, region: &Region, span: Interval) -> bool {
        let coordinates = &self.points.coordinates;
        coordinates.iter().zip(&region.ranges).all(|(own, range)| range.contains(&own[point]))
            && region.holes.iter().all(|&(axis, hole)| coordinates[axis][point] != hole)
            && self.points.span(point).overlaps(span)
    }
}
