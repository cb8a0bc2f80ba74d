//! Finding statements that break a key: two tuples with the same key at one instant.

use whilom_core::{Error, ErrorCode, Guard, Interval, Result, Time};
use whilom_tree::bytes::{Bytes, Reader};

use crate::View;
use crate::codes::check_guard;
use crate::layout::intervals::{self, Spans};
use crate::layout::{Kind, cell};

/// Among one key's intervals, sorted and each beside its row, two rows with different tuples that overlap, and where.
pub fn first_clash<T: PartialEq>(
    spans: &[(Interval, usize)],
    tuple: impl Fn(usize) -> T,
) -> Option<([usize; 2], Interval)> {
    // If a row overlaps an earlier one it overlaps the one that ends last, and those two do not clash.
    let (mut longest, mut longest_row) = *spans.first()?;
    for &(span, row) in &spans[1..] {
        if span.overlaps(longest) && tuple(row) != tuple(longest_row) {
            return Some(([row.min(longest_row), row.max(longest_row)], span.intersect(longest)));
        }
        if span.to > longest.to {
            (longest, longest_row) = (span, row);
        }
    }
    None
}

/// An interval as the language writes it.
pub fn describe_interval(span: Interval) -> String {
    match (span.from, span.to) {
        (Time::NEG_INF, Time::INF) => "always".into(),
        (Time::NEG_INF, to) => format!("to {}", to.short()),
        (from, Time::INF) => format!("from {}", from.short()),
        (from, to) => format!("from {} to {}", from.short(), to.short()),
    }
}

/// Fails as `conflict` if two live statements of a relation have the same key and other values at one instant.
pub fn check_keys(view: &View, guard: &Guard) -> Result<()> {
    let lookup = view.lookup();
    for relation in view.relations()? {
        let Some((key, schema)) = relation.key.as_ref().zip(view.latest_schema(&relation.name)?) else { continue };
        let (mut group, mut spans, mut rows, mut seen) = (Bytes::new(), Vec::new(), Vec::<(u64, Bytes)>::new(), 0);
        let settle = |spans: &mut Vec<(Interval, usize)>, rows: &mut Vec<(u64, Bytes)>| {
            spans.sort_unstable();
            if let Some(([a, b], shared)) = first_clash(spans, |row| &rows[row].1) {
                let (a, b, name, when) = (rows[a].0, rows[b].0, &relation.name, describe_interval(shared));
                let message = format!("statements #{a} and #{b} of {name} have the same key and both hold {when}");
                return Err(Error::new(ErrorCode::Conflict, message));
            }
            spans.clear();
            rows.clear();
            Ok(())
        };
        lookup.each(Kind::Timeline.of(schema.table, 0), &[], |fields, id, mut value| {
            let (cells, interval_key) = cell::split(fields, key.len())?;
            if *cells != *group {
                settle(&mut spans, &mut rows)?;
                group = cells.into();
            }
            value.varint()?;
            let (tuple, lengths) = cell::split(value.0, relation.arity())?;
            Spans { from: intervals::read(&mut Reader(interval_key))?.1, lengths }
                .each(|span| spans.push((span, rows.len())))?;
            rows.push((id, tuple.into()));
            seen += 1;
            check_guard(guard, seen)
        })?;
        settle(&mut spans, &mut rows)?;
    }
    Ok(())
}
