//! Which texts a store's statements have.

use whilom_core::{Guard, Result};
use whilom_tree::bytes::{Reader, damaged};

use super::Meaning;
use crate::codes::check_guard;
use crate::layout::{Kind, Version, cell, newest_first};
use crate::search::text::Texts;
use crate::{Tx, View};

/// Stands for a text, or for a model's name.
pub type Digest = [u8; cell::DIGEST_BYTES];

/// A text by its digest, and a statement that has it as of some transaction.
#[derive(Clone, Copy)]
pub struct Text {
    pub digest: Digest,
    pub id: u64,
    tx: Tx,
}

impl Text {
    fn new(text: &str, id: u64, tx: Tx) -> Self {
        Self { digest: cell::digest(text.as_bytes()), id, tx }
    }

    /// The text itself, from any view of the same history that is late enough.
    pub fn read(&self, view: &View) -> Result<String> {
        let version = view.lookup().versions(0).indexed(self.id, self.tx)?;
        let text = Texts::new(view.lookup()).of_version(&version, |_| true)?.map(String::from);
        text.ok_or_else(|| damaged("a statement has become a program"))
    }

    /// Those of the live statements that a model embeds, in no order.
    pub fn of_live(view: &View, meaning: &Meaning, guard: &Guard) -> Result<Vec<Self>> {
        let mut texts = Vec::new();
        view.each_text(|relation| meaning.embeds(relation), guard, &mut |id, text| {
            texts.push(Self::new(text, id, view.tx()));
            Ok(())
        })?;
        Ok(texts)
    }

    /// Those of some statements, which ascend. One that is not live has none.
    pub fn of_ids(view: &View, meaning: &Meaning, ids: &[u64], guard: &Guard) -> Result<Vec<Self>> {
        let (mut versions, mut reader, mut texts) = (view.lookup().versions(0), Texts::new(view.lookup()), Vec::new());
        for (count, &id) in ids.iter().enumerate() {
            check_guard(guard, count)?;
            if let Some(version) = versions.get(id, view.tx())? {
                let text = reader.of_version(&version, |relation| meaning.embeds(relation))?;
                texts.extend(text.map(|text| Self::new(text, id, view.tx())));
            }
        }
        Ok(texts)
    }

    /// Every text that a statement ever had in a relation that `is_wanted`, [`distinct`].
    pub fn of_history(view: &View, is_wanted: &dyn Fn(&str) -> bool, guard: &Guard) -> Result<Vec<Self>> {
        let (mut reader, mut texts, mut charge) = (Texts::new(view.lookup()), Vec::new(), guard.no_charge());
        view.lookup().each(Kind::Version.space(), &[], |fields, number, bytes| {
            let (id, tx) = (Reader(fields).counted()?, newest_first(number));
            if let Some(version) = Version::read(id, tx, bytes)? {
                texts.extend(reader.of_version(&version, is_wanted)?.map(|text| Self::new(text, id, tx)));
            }
            charge.set(texts.capacity() * size_of::<Self>())?;
            check_guard(guard, texts.len())
        })?;
        Ok(distinct(texts))
    }
}

/// Each text once, in order of digest, which is the order of the stored embeddings.
pub fn distinct(mut texts: Vec<Text>) -> Vec<Text> {
    texts.sort_unstable_by_key(|text| text.digest);
    texts.dedup_by_key(|text| text.digest);
    texts
}
