//! The embeddings in the store's tree. Each lies under the digests of its model's name and of its text.

use whilom_core::{Guard, Result};
use whilom_tree::Pending;
use whilom_tree::bytes::damaged;

use super::texts::{Digest, Text};
use super::vectors::MAX_WIDTH;
use crate::View;
use crate::codes::check_guard;
use crate::layout::{Kind, Lookup};

pub fn write(pending: &mut Pending, model: &Digest, text: &Digest, embedding: &[u8]) {
    Kind::Embedding.space().write_chunks(pending, [*model, *text].as_flattened(), embedding);
}

/// Visits the embedding of each of some distinct texts that has one, and returns the others.
pub fn read(
    lookup: Lookup,
    model: &Digest,
    texts: Vec<Text>,
    guard: &Guard,
    mut visit: impl FnMut(&Digest, &[u8]) -> Result<()>,
) -> Result<Vec<Text>> {
    let space = Kind::Embedding.space();
    let (mut cursor, mut embedding, mut missing) = (lookup.cursor(space), Vec::new(), Vec::new());
    for (count, text) in texts.into_iter().enumerate() {
        check_guard(guard, count)?;
        let prefix = space.key([*model, text.digest].as_flattened());
        cursor.seek(&prefix)?;
        embedding.clear();
        while let Some((_, chunk)) = cursor.next(&prefix)? {
            embedding.extend_from_slice(chunk);
        }
        if embedding.is_empty() { missing.push(text) } else { visit(&text.digest, &embedding)? }
    }
    Ok(missing)
}

/// The first embedding whose digests start with `start`.
fn first(lookup: Lookup, start: &[u8]) -> Result<Option<Vec<u8>>> {
    let space = Kind::Embedding.space();
    let (prefix, mut cursor) = (space.key(start), lookup.cursor(space));
    cursor.seek(&prefix)?;
    let fields = |key: &[u8]| key.get(prefix.len() - start.len()..key.len() - 8).unwrap_or_default().to_vec();
    cursor.next(&prefix)?.map(|(key, _)| lookup.chunks(space, &fields(key))).transpose()
}

/// How many numbers a model's stored embeddings have, if there are any.
pub fn width(lookup: Lookup, model: &Digest) -> Result<Option<usize>> {
    Ok(first(lookup, model)?.map(|embedding| embedding.len()))
}

pub fn has_any(lookup: Lookup) -> Result<bool> {
    Ok(first(lookup, &[])?.is_some())
}

/// Visits every embedding, with its model and its text, in that order.
pub fn each(lookup: Lookup, mut visit: impl FnMut(&Digest, &Digest, &[u8]) -> Result<()>) -> Result<()> {
    let (mut digests, mut embedding): ([Digest; 2], _) = (Default::default(), Vec::new());
    lookup.each(Kind::Embedding.space(), &[], |fields, number, chunk| {
        match fields.as_chunks() {
            (&[model, text], []) if number == 0 => {
                if !embedding.is_empty() {
                    visit(&digests[0], &digests[1], &std::mem::take(&mut embedding))?;
                }
                digests = [model, text];
            }
            (own, []) if *own == digests => {}
            _ => return Err(damaged("an embedding lacks its start")),
        }
        embedding.extend_from_slice(chunk.0);
        Ok(())
    })?;
    if embedding.is_empty() { Ok(()) } else { visit(&digests[0], &digests[1], &embedding) }
}

/// Checks that each embedding is of a text of the history, and as wide as its model's others. Returns their number.
pub fn check(view: &View, guard: &Guard) -> Result<u64> {
    if !has_any(view.lookup())? {
        return Ok(0);
    }
    let (texts, mut count, mut last) = (Text::of_history(view, &|_| true, guard)?, 0, None);
    each(view.lookup(), |model, text, embedding| {
        if texts.binary_search_by_key(text, |own| own.digest).is_err() {
            return Err(damaged("an embedding is of no statement's text"));
        }
        let before = last.replace((*model, embedding.len()));
        if embedding.len() > MAX_WIDTH || before.is_some_and(|(own, width)| own == *model && width != embedding.len()) {
            return Err(damaged("an embedding is not as wide as its model's others"));
        }
        count += 1;
        check_guard(guard, count)
    })?;
    Ok(count as u64)
}
