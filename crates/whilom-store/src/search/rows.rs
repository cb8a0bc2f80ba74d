//! The rows of the literal `search(Query, S, Score)`.

use std::collections::BTreeSet;

use whilom_core::{Dictionary, Error, ErrorCode, Guard, Interval, Result, Rows, Value};

use super::{Match, Wanted};
use crate::View;
use crate::codes::check_guard;

/// The literal's columns.
const QUERY: usize = 0;
const STATEMENT: usize = 1;
const ARITY: usize = 3;

impl View {
    /// At least the rows of `search` whose `columns` equal one of `keys`. The query must be among those.
    ///
    /// With `most`, and keys that name no statement, each query has only its so many best, at any time. The last of
    /// them is then returned too, unless there were fewer.
    pub fn search_rows(
        &self,
        (columns, keys): (&[usize], &Rows),
        window: Interval,
        most: Option<usize>,
        dictionary: &mut Dictionary,
        guard: &Guard,
    ) -> Result<(Rows, Vec<Match>)> {
        if columns.first() != Some(&QUERY) {
            return Err(Error::new(ErrorCode::Unsafe, "`search` needs a query: give its first argument a value"));
        }
        let id_in = |code: &_| if let Value::Statement(id) = dictionary.value(*code) { Some(id) } else { None };
        let named = (columns.get(1) == Some(&STATEMENT)).then(|| keys.columns[1].iter().filter_map(id_in));
        let named = named.map(|ids| Vec::from_iter(BTreeSet::from_iter(ids)));
        let most = most.filter(|_| named.is_none());
        let wanted = named.as_deref().map_or(most.map_or(Wanted::ALL, Wanted::Best), Wanted::Among);
        let (mut rows, mut lasts, mut charge) = (Rows::new(ARITY, false), Vec::new(), guard.no_charge());
        // Looking up a statement's validity costs more than finding it did.
        let is_timeless = self.is_timeless()?;
        for &code in BTreeSet::from_iter(&keys.columns[QUERY]) {
            let Value::String(query) = dictionary.value(code) else { continue };
            let matches = self.search(&query, wanted, guard)?;
            lasts.extend(matches.iter().copied().filter(|_| Some(matches.len()) == most).max_by(Match::rank));
            let mut versions = self.lookup().versions(0);
            for (count, Match { id, score }) in matches.into_iter().enumerate() {
                check_guard(guard, count)?;
                let version = (!is_timeless).then(|| versions.indexed(id, self.tx())).transpose()?;
                for span in version.as_ref().map_or(&[Interval::ALWAYS][..], |own| own.valid.overlapping(window)) {
                    let values = [Value::Statement(id), Value::number(score).unwrap_or(Value::Int(0))];
                    rows.push([code].into_iter().chain(values.map(|value| dictionary.intern(&value))), *span);
                }
                charge.set(rows.bytes())?;
            }
        }
        Ok((rows, lasts))
    }
}
