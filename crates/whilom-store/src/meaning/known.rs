//! The embeddings in memory, where a search scans them, and which of them each live statement has.

use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};

use foldhash::HashMap;
use whilom_core::{Guard, Result};
use whilom_tree::kv::lock;

use super::texts::{Digest, Text, distinct};
use super::vectors::{Matrix, Query, quantise};
use super::{Meaning, check_width, stored};
use crate::layout::cell;
use crate::{Tx, View};

/// How many texts go to the model at a time. A call can be stopped between two batches.
const BATCH: usize = 64;

/// How many queries' embeddings are kept. One goal may ask for the same search several times.
const MOST_QUERIES: usize = 256;

/// Each live statement's id, and its row of the matrix, in order of id.
pub type Live = Arc<Vec<(u64, usize)>>;

#[derive(Default)]
pub struct Known {
    /// The last erasure of the history that all this is about.
    pub erasure: Tx,
    embeddings: RwLock<Embeddings>,
    /// For the committed transaction that was last searched.
    live: Mutex<Option<(Tx, Live)>>,
    queries: Mutex<HashMap<Digest, Arc<Query>>>,
    /// Held for each batch, so that calls that lack the same texts share the work.
    computing: Mutex<()>,
}

/// Rows are only ever added, so a row's number stays good.
#[derive(Default)]
struct Embeddings {
    matrix: Matrix,
    rows: HashMap<Digest, usize>,
}

impl Known {
    pub fn after(erasure: Tx) -> Self {
        Self { erasure, ..Self::default() }
    }

    fn embeddings(&self) -> RwLockReadGuard<'_, Embeddings> {
        self.embeddings.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, text: &Digest, embedding: &[u8]) -> Result<()> {
        let Embeddings { matrix, rows } = &mut *self.embeddings.write().unwrap_or_else(PoisonError::into_inner);
        check_width(embedding.len(), matrix.width().unwrap_or(embedding.len()))?;
        rows.entry(*text).or_insert_with(|| matrix.push(embedding));
        Ok(())
    }

    /// The embedding of a text that [`Known::compute`] was given.
    pub fn embedding(&self, text: &Text) -> Vec<u8> {
        let embeddings = self.embeddings();
        embeddings.matrix.row(embeddings.rows[&text.digest]).to_vec()
    }

    fn unknown(&self, texts: &[Text]) -> Vec<Text> {
        let embeddings = self.embeddings();
        texts.iter().filter(|text| !embeddings.rows.contains_key(&text.digest)).copied().collect()
    }

    /// Has the model embed those of some distinct texts that are not in memory. What it has done is kept if it is stopped.
    pub fn compute(
        &self,
        meaning: &Meaning,
        texts: &[Text],
        read: impl Fn(&Text) -> Result<String>,
        guard: &Guard,
    ) -> Result<()> {
        let mut charge = guard.no_charge();
        for (count, batch) in texts.chunks(BATCH).enumerate() {
            let _turn = lock(&self.computing);
            let batch = self.unknown(batch);
            if batch.is_empty() {
                continue;
            }
            let strings = batch.iter().map(&read).collect::<Result<Vec<_>>>()?;
            let vectors = meaning.embed(&Vec::from_iter(strings.iter().map(String::as_str)), guard)?;
            charge.set((count * BATCH + batch.len()) * vectors[0].len())?;
            batch.iter().zip(vectors).try_for_each(|(text, vector)| self.add(&text.digest, &quantise(&vector)))?;
        }
        Ok(())
    }

    /// The row of each text's embedding, from memory, or else from the store, or else from the model.
    fn rows(&self, meaning: &Meaning, view: &View, texts: &[Text], guard: &Guard) -> Result<Vec<(u64, usize)>> {
        let (mut missing, mut bytes) = (distinct(self.unknown(texts)), 2 * size_of_val(texts));
        let mut charge = guard.charge(bytes)?;
        if let Some(model) = &meaning.model {
            missing = stored::read(view.lookup(), model, missing, guard, |text, embedding| {
                bytes += embedding.len();
                charge.set(bytes)?;
                self.add(text, embedding)
            })?;
        }
        self.compute(meaning, &missing, |text| text.read(view), guard)?;
        let embeddings = self.embeddings();
        Ok(texts.iter().map(|text| (text.id, embeddings.rows[&text.digest])).collect())
    }

    /// The statements that are live in a view. They are found from those of the last search, where that is quicker.
    pub fn live(&self, meaning: &Meaning, view: &View, guard: &Guard) -> Result<Live> {
        // An open transaction's number may be that of another, which has committed since.
        let last_committed = view.last_committed();
        let is_near = |(tx, live): &(Tx, Live)| *tx <= last_committed && tx.abs_diff(view.tx()) <= live.len() as u64;
        let last = lock(&self.live).clone().filter(is_near);
        let (mut live, texts) = match last {
            Some((tx, live)) if tx == view.tx() => return Ok(live),
            Some((tx, live)) => {
                let written = view.as_of(tx.max(view.tx()))?.all_written_ids(tx.min(view.tx()), guard)?;
                let kept = live.iter().filter(|(id, _)| written.binary_search(id).is_err());
                (kept.copied().collect(), Text::of_ids(view, meaning, &written, guard)?)
            }
            None => (Vec::new(), Text::of_live(view, meaning, guard)?),
        };
        live.extend(self.rows(meaning, view, &texts, guard)?);
        live.sort();
        let live = Arc::new(live);
        if view.tx() <= last_committed {
            *lock(&self.live) = Some((view.tx(), live.clone()));
        }
        Ok(live)
    }

    /// The cosine of a query with each row.
    pub fn cosines(&self, meaning: &Meaning, query: &str, guard: &Guard) -> Result<Vec<f32>> {
        let query = self.query(meaning, query, guard)?;
        let embeddings = self.embeddings();
        check_width(query.width(), embeddings.matrix.width().unwrap_or(query.width()))?;
        embeddings.matrix.cosines(&query, guard)
    }

    fn query(&self, meaning: &Meaning, text: &str, guard: &Guard) -> Result<Arc<Query>> {
        let digest = cell::digest(text.as_bytes());
        if let Some(query) = lock(&self.queries).get(&digest) {
            return Ok(query.clone());
        }
        let query = Arc::new(Query::new(&meaning.embed(&[text], guard)?[0]));
        let mut queries = lock(&self.queries);
        if queries.len() == MOST_QUERIES {
            queries.clear();
        }
        queries.insert(digest, query.clone());
        Ok(query)
    }
}
