//! Folding values that come and go into one value at each instant.

use std::collections::BTreeMap;

use whilom_core::{Duration, ExactSum, Interval, Value};

/// What a summary makes of its group's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    /// How many there are.
    Count,
    /// That, and their sum.
    Sum,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// The list of the greatest, up to so many, greatest first.
    Top(usize),
    /// Likewise the least.
    Bottom(usize),
}

/// A stretch of time in which some values stay the same: one row of a group, or what a fold makes of many.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// When.
    pub span: Interval,
    /// How many values it stands for. If that is negative, they are taken away.
    pub count: i64,
    /// Their sum, their extreme, or the list of the most extreme.
    pub value: Value,
}

impl Fold {
    /// Whether its result is among its values, so that it needs the others for when that one goes.
    pub(crate) fn is_extreme(self) -> bool {
        !matches!(self, Self::Count | Self::Sum)
    }

    pub(super) fn gives_list(self) -> bool {
        matches!(self, Self::Top(_) | Self::Bottom(_))
    }

    /// The fold of `pieces` at each instant of `window` at which there is anything, in order.
    ///
    /// `None` if at some instant the values are of two types, or have no exact and finite sum. Only a whole evaluation
    /// can say whether that is an error.
    pub(super) fn sweep(self, pieces: &[Piece], window: Interval) -> Option<Vec<Piece>> {
        let mut ends = Vec::with_capacity(pieces.len());
        for piece in pieces.iter().filter(|piece| piece.span.overlaps(window)) {
            ends.push((piece.span.from.max(window.from), piece, 1));
            ends.extend((piece.span.to < window.to).then_some((piece.span.to, piece, -1)));
        }
        ends.sort_unstable_by_key(|&(time, ..)| time);
        let (mut state, mut folded) = (State::default(), Vec::new());
        let mut instants = ends.chunk_by(|a, b| a.0 == b.0).peekable();
        while let Some(instant) = instants.next() {
            instant.iter().try_for_each(|&(_, piece, sign)| state.add(self, piece.count * sign, &piece.value))?;
            let span = Interval::new(instant[0].0, instants.peek().map_or(window.to, |next| next[0].0));
            let (count, value) = match self {
                Self::Count => (state.count, instant[0].1.value.clone()),
                Self::Sum => (state.count, state.sum()?),
                Self::Min | Self::Max | Self::Top(_) | Self::Bottom(_) => state.extreme(self)?,
            };
            append(&mut folded, Piece { span, count, value });
        }
        Some(folded)
    }
}

/// Adds a piece that is later than all the others, unless it is empty. One that continues the last extends that.
pub(super) fn append(pieces: &mut Vec<Piece>, piece: Piece) {
    match pieces.last_mut() {
        _ if piece.count == 0 || piece.span.is_empty() => {}
        Some(last) if (last.span.to, last.count, &last.value) == (piece.span.from, piece.count, &piece.value) => {
            last.span.to = piece.span.to;
        }
        _ => pieces.push(piece),
    }
}

/// The values that hold at one instant.
#[derive(Default)]
struct State<'p> {
    count: i64,
    numbers: ExactSum,
    /// How many of them are durations, and the sum of those.
    durations: (i64, i128),
    /// For an extreme, how often each value occurs.
    ordered: BTreeMap<&'p Value, i64>,
}

impl<'p> State<'p> {
    fn add(&mut self, fold: Fold, count: i64, value: &'p Value) -> Option<()> {
        let sign = count.signum();
        self.count += count;
        match (fold, value) {
            (Fold::Count, _) => {}
            (Fold::Min | Fold::Max | Fold::Top(_) | Fold::Bottom(_), _) => {
                let times = self.ordered.entry(value).or_default();
                *times += count;
                if *times == 0 {
                    self.ordered.remove(value);
                }
            }
            (Fold::Sum, Value::Int(_) | Value::Float(_) | Value::Decimal(_)) => self.numbers.add(value, sign),
            (Fold::Sum, Value::Duration(length)) if length.is_finite() => {
                self.durations = (self.durations.0 + count, self.durations.1 + i128::from(length.0 * sign));
            }
            (Fold::Sum, _) => return None,
        }
        Some(())
    }

    fn sum(&self) -> Option<Value> {
        match self.durations {
            (0, _) => self.numbers.exact(),
            (count, millis) => {
                let total = Duration(millis.try_into().ok()?);
                (count == self.count && total.is_finite()).then_some(Value::Duration(total))
            }
        }
    }

    /// It counts as one value, if there is any.
    fn extreme(&self, fold: Fold) -> Option<(i64, Value)> {
        let Some((&least, &most)) = self.ordered.keys().next().zip(self.ordered.keys().next_back()) else {
            return Some((0, Value::Null));
        };
        let all = self.ordered.iter().flat_map(|(&value, &times)| (0..times).map(move |_| value));
        let result = match fold {
            Fold::Top(count) => Value::list(all.rev().take(count).cloned()).ok()?,
            Fold::Bottom(count) => Value::list(all.take(count).cloned()).ok()?,
            Fold::Min => least.clone(),
            _ => most.clone(),
        };
        (least.kind() == most.kind()).then_some((1, result))
    }
}
