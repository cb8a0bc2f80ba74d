//! Columns for the keys that the first rows lack. Their cells are set aside during the pass, which has fixed columns.

use foldhash::HashMap;
use whilom_core::{Guard, Result};

use super::objects::{MAX_KEYS, is_inside};
use super::unquoted;
use crate::columns::{Columns, Header, Heading, Role};
use crate::scan::Scanned;
use crate::scan::texts::Texts;
use crate::{Expected, ImportOptions, at_cell, input_error, quoted};

/// Cells that have no column yet, in the file's order.
#[derive(Default)]
pub(crate) struct LateCells {
    /// Each cell's key and then its JSON.
    joined: String,
    /// Each cell's row, and the lengths of those two.
    cells: Vec<(usize, u32, u32)>,
}

impl LateCells {
    pub fn push(&mut self, row: usize, key: &str, json: &str) {
        self.joined.extend([key, json]);
        self.cells.push((row, key.len() as u32, json.len() as u32));
    }

    /// Moves in the cells of later rows, which count from `first_row`.
    pub fn append(&mut self, later: &mut Self, first_row: usize) {
        self.joined.push_str(&std::mem::take(&mut later.joined));
        self.cells.extend(later.cells.drain(..).map(|(row, key, json)| (first_row + row, key, json)));
    }

    pub fn bytes(&self) -> usize {
        self.joined.len() + size_of_val(&self.cells[..])
    }

    /// Each key in the order in which it first came, with its rows and their JSON.
    fn by_key(&self) -> Vec<(&str, Vec<(usize, &str)>)> {
        let (mut keys, mut positions, mut rest) = (Vec::<(_, Vec<_>)>::new(), HashMap::default(), &*self.joined);
        for &(row, key_bytes, json_bytes) in &self.cells {
            let (cell, after) = rest.split_at(key_bytes as usize + json_bytes as usize);
            let (key, json) = cell.split_at(key_bytes as usize);
            let at = *positions.entry(key).or_insert(keys.len());
            keys.extend((at == keys.len()).then(|| (key, Vec::new())));
            keys[at].1.push((row, json));
            rest = after;
            // So many keys are refused whatever follows.
            if keys.len() > MAX_KEYS {
                break;
            }
        }
        keys
    }
}

/// Gives a new relation a column for each late key, after those of `header`.
pub(super) fn add_columns(
    file: &mut Scanned,
    mut header: Header,
    options: &ImportOptions,
    may_replay: bool,
    guard: &Guard,
) -> Result<()> {
    let late = std::mem::take(&mut file.batch.late);
    let _charge = guard.charge(file.batch.bytes() + 3 * late.bytes())?;
    let keys = late.by_key();
    let early = header.headings.iter().filter_map(|it| if let Heading::Named(key) = it { Some(&**key) } else { None });
    let all = early.chain(keys.iter().map(|(key, _)| *key));
    let is_column = |(key, cells): &&(&str, Vec<(usize, &str)>)| {
        keys.len() > MAX_KEYS
            || cells.iter().any(|&(_, json)| json != "null")
            || !all.clone().any(|it| is_inside(it, key))
    };
    let added = Vec::from_iter(keys.iter().filter(is_column));
    if added.is_empty() {
        return Ok(());
    }
    header.headings.extend(added.iter().map(|(key, _)| Heading::Named((*key).to_owned())));
    let first = file.columns.arity();
    file.columns = Columns::new(&header, options, &Expected { may_replay, ..Expected::default() }, &mut Vec::new())?;
    let _charge = guard.charge(added.len().saturating_mul(4 * file.batch.len))?;
    for (column, (key, cells)) in (first..).zip(added) {
        if let Some(pair) = cells.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(at_cell(
                file.batch.lines.of(pair[0].0),
                1,
                input_error(format!("{} is there twice", quoted(key))),
            ));
        }
        file.texts.iter_mut().for_each(|texts| texts.insert(column, Texts::default()));
        let (mut codes, mut cells) = (Vec::with_capacity(file.batch.len), cells.iter().peekable());
        for &(rows, thread) in &file.runs {
            let texts = &mut file.texts[thread][column];
            for row in codes.len()..codes.len() + rows {
                let json = cells.next_if(|cell| cell.0 == row).map(|cell| cell.1);
                let json = json.filter(|json| !file.columns.is_named_null(Role::Data(column), unquoted(json), options));
                texts.push(json.unwrap_or("null"), &mut codes);
            }
            texts.end_run(&mut codes);
            guard.check(0)?;
        }
        file.batch.columns.insert(column, codes);
    }
    Ok(())
}
