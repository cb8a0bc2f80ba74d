//! Rows that the store already has, but with `""` where a file now gives `null`.
//!
//! Format 1 had no `null`, and read an empty cell as `""`. Importing the same file again must not add such a row twice.

use foldhash::HashSet;
use whilom_core::{Code, Dictionary, Interval, Result, Rows, Type};
use whilom_store::{Part, Selection};

use super::Writing;

impl Writing<'_> {
    /// The rows with `""` for `null` in each that is then a stored tuple, unless there is none.
    pub(super) fn as_already_stored(&mut self, name: &str, rows: &Rows) -> Result<Option<Rows>> {
        let (view, arity) = (self.writer.before(), rows.columns.len());
        let Some(relation) = view.relation(name)?.filter(|known| known.arity() == arity && !known.declared) else {
            return Ok(None);
        };
        let is_doubtful = |&at: &usize| {
            relation.columns[at].kind == Some(Type::String) && rows.columns[at].contains(&Dictionary::NULL)
        };
        let (columns, empty) = (Vec::from_iter((0..arity).filter(is_doubtful)), self.call.dictionary.intern_str(""));
        let selection = Selection { relation: name, arity, part: Part::Tuples, window: Interval::ALWAYS, uses: &[] };
        let (key, mut stored) =
            (Rows { len: 1, columns: vec![vec![empty]], spans: None }, HashSet::<Vec<Code>>::default());
        for &column in &columns {
            let found = view.probe(selection, &[column], &key, &mut self.call.dictionary, self.call.guard)?;
            stored.extend((0..found.len).map(|row| found.tuple(row).collect()));
        }
        let mut changed = None;
        for row in (0..rows.len).take_while(|_| !stored.is_empty()) {
            let mut tuple = Vec::from_iter(rows.tuple(row));
            let missing = Vec::from_iter(columns.iter().copied().filter(|&at| tuple[at] == Dictionary::NULL));
            missing.iter().for_each(|&at| tuple[at] = empty);
            for at in missing.into_iter().filter(|_| stored.contains(&tuple)) {
                changed.get_or_insert_with(|| rows.clone()).columns[at][row] = empty;
            }
        }
        Ok(changed)
    }
}
