//! The distinct strings of a column, read off its indexes at a cost that the caller bounds.

use whilom_core::{Result, Type};
use whilom_tree::bytes::{Bytes, Put, Reader};

use super::View;
use crate::layout::{Kind, cell, intervals};
use crate::table::was_live;

impl View {
    /// Whether a live statement has a string in a column.
    pub fn has_string(&self, relation: &str, column: usize, text: &str) -> Result<bool> {
        let mut is_found = false;
        self.each_string_cell(relation, column, &cell::of_text(text), usize::MAX, &mut |_| {
            is_found = true;
            Ok(())
        })?;
        Ok(is_found)
    }

    /// Visits the strings that start with `start` in a column of the live statements, but for those over 127 bytes. One
    /// may come twice. It reads at most `most` entries of each index, and says whether that was enough for all.
    pub fn each_string(
        &self,
        (relation, column): (&str, usize),
        start: &str,
        most: usize,
        visit: &mut dyn FnMut(&str),
    ) -> Result<bool> {
        let whole = cell::of_text(start);
        let prefix = if start.is_empty() { &[] } else { &whole[..whole.len() - 1] };
        self.each_string_cell(relation, column, prefix, most, &mut |found| {
            if let cell::Decoded::Text(text) = cell::read(found)? {
                visit(text);
            }
            Ok(())
        })
    }

    fn each_string_cell(
        &self,
        relation: &str,
        column: usize,
        start: &[u8],
        most: usize,
        visit: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<bool> {
        let Some(schema) = self.layout(relation)? else { return Ok(true) };
        let mut is_whole = true;
        for kind in [Kind::Live].into_iter().chain((self.tx < schema.replaced_tx).then_some(Kind::Past)) {
            let space = kind.of(schema.table, column);
            let (prefix, mut cursor, mut given) = (space.key(start), self.lookup().cursor(space), Bytes::new());
            cursor.seek(&if start.is_empty() { space.key(&cell::of_text("")) } else { prefix.clone() })?;
            for count in 0.. {
                let Some((key, value)) = cursor.next(&prefix)? else { break };
                let (own, rest) = cell::split(&key[prefix.len() - start.len()..], 1)?;
                if cell::kind(own) != Type::String {
                    break;
                } else if count == most {
                    is_whole = false;
                    break;
                } else if *own == *given {
                    // No cell or interval starts with this byte, so it leads past the string's other statements.
                    let mut past = space.key(own);
                    past.byte(0xFF);
                    cursor.seek(&past)?;
                    continue;
                }
                let first = if kind == Kind::Past { intervals::read(&mut Reader(rest))?.1.0 as u64 } else { 0 };
                if was_live(kind, first, Reader(value).varint()?, self.tx) {
                    given = own.into();
                    visit(own)?;
                }
            }
        }
        Ok(is_whole)
    }
}
