//! Who adds to the stored embeddings: a commit, a fill of all that are missing, and an erasure, which keeps the others.

use std::time::Duration;

use whilom_core::{Error, ErrorCode, Guard, Result, Time};

use super::known::Known;
use super::texts::{Digest, Text, distinct};
use super::{Meaning, check_width, stored};
use crate::{Store, View, Writer};

/// How many embeddings a fill commits at a time, which is the most that is lost if it is stopped.
const PER_COMMIT: usize = if cfg!(test) { 2 } else { 1024 };

/// What a fill found and did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Filled {
    /// How many different texts the statements of all transactions have.
    pub texts: u64,
    /// How many of those it gave an embedding.
    pub added: u64,
}

impl Store {
    /// Stores the model's embedding of every text that lacks one. It takes no transaction, and keeps other writers
    /// waiting only while it commits.
    pub fn fill_embeddings(&self, wait: Duration, guard: &Guard) -> Result<Filled> {
        let Some((meaning, model)) = self.meaning().and_then(Meaning::named) else {
            return Err(Error::new(ErrorCode::Input, "embeddings are stored by model, so this needs one with a name"));
        };
        let mut added = 0;
        'history: loop {
            let view = self.snapshot()?;
            let (known, texts) = (meaning.known(&view), Text::of_history(&view, &|name| meaning.embeds(name), guard)?);
            let count = texts.len() as u64;
            let missing = stored::read(view.lookup(), model, texts, guard, |_, _| Ok(()))?;
            // No snapshot is held while the model works, as that would make the file grow and an erasure wait.
            drop(view);
            for batch in missing.chunks(PER_COMMIT) {
                let computed = known.compute(meaning, batch, |text| text.read(&self.snapshot()?), guard);
                let mut writer = self.writer(&|| Time::NEG_INF, wait, guard)?;
                // An erasure may have taken some of these texts.
                if writer.before().last_erasure() != known.erasure {
                    continue 'history;
                }
                computed?;
                let batch = stored::read(writer.lookup(), model, batch.to_vec(), guard, |_, _| Ok(()))?;
                writer.store_embeddings(model, &known, &batch)?;
                writer.commit_outside_history()?;
                added += batch.len() as u64;
            }
            return Ok(Filled { texts: count, added });
        }
    }
}

impl Meaning {
    fn named(&self) -> Option<(&Self, &Digest)> {
        Some((self, self.model.as_ref()?))
    }
}

impl Writer<'_> {
    /// Stores the embeddings that the statements of this transaction lack, if the store's handle has a model.
    pub(crate) fn add_embeddings(&mut self) -> Result<()> {
        let meaning = self.meaning.clone();
        let Some((meaning, model)) = meaning.as_deref().and_then(Meaning::named) else { return Ok(()) };
        let (view, guard) = (self.view()?, self.guard);
        let texts = distinct(Text::of_ids(&view, meaning, &view.all_written_ids(self.before().tx(), guard)?, guard)?);
        let (known, missing) = (meaning.known(&view), stored::read(view.lookup(), model, texts, guard, |_, _| Ok(()))?);
        known.compute(meaning, &missing, |text| text.read(&view), guard)?;
        self.store_embeddings(model, &known, &missing)
    }

    fn store_embeddings(&mut self, model: &Digest, known: &Known, texts: &[Text]) -> Result<()> {
        let width = stored::width(self.lookup(), model)?;
        texts.iter().try_for_each(|text| {
            let embedding = known.embedding(text);
            check_width(embedding.len(), width.unwrap_or(embedding.len()))?;
            self.write_entries(|pending| stored::write(pending, model, &text.digest, &embedding))
        })
    }

    /// Takes over from the history before an erasure the embeddings of the texts that this one still has.
    pub(crate) fn keep_embeddings(&mut self, old: &View) -> Result<()> {
        if !stored::has_any(old.lookup())? {
            return Ok(());
        }
        let texts = Text::of_history(&self.view()?, &|_| true, self.guard)?;
        stored::each(old.lookup(), |model, text, embedding| match texts.binary_search_by_key(text, |own| own.digest) {
            Ok(_) => self.write_entries(|pending| stored::write(pending, model, text, embedding)),
            Err(_) => Ok(()),
        })
    }
}
