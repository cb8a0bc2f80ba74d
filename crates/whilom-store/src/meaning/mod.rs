//! Search by meaning: a model's embeddings of the statements' texts, and their part in a search's score.
//!
//! An embedding is kept under its model and its text, not under a statement. So it is never out of date, one serves
//! every transaction, and a missing one costs only the time to compute it.

mod known;
mod score;
mod stored;
mod texts;
mod upkeep;
mod vectors;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use whilom_core::{Error, ErrorCode, Guard, Name, Result};
use whilom_tree::kv::lock;

use self::known::Known;
pub(crate) use self::stored::check;
use self::texts::Digest;
pub use self::upkeep::Filled;
use self::vectors::MAX_WIDTH;
use crate::View;
use crate::layout::cell;

/// Gives a vector for each text, with at most so many threads.
pub type Embed = dyn Fn(&[&str], usize) -> Result<Vec<Vec<f32>>> + Send + Sync;

/// A model, and what one handle on a store has learnt from it.
pub(crate) struct Meaning {
    /// What its embeddings are stored under. Without that they are only kept in memory.
    model: Option<Digest>,
    embed: Arc<Embed>,
    /// The relations whose texts the model is never given.
    words_only: BTreeSet<Name>,
    known: Mutex<Arc<Known>>,
}

impl Meaning {
    pub fn new(name: Option<&str>, embed: Arc<Embed>) -> Self {
        let model = name.map(|name| cell::digest(name.as_bytes()));
        Self { model, embed, words_only: BTreeSet::new(), known: Mutex::default() }
    }

    /// The same model, which is not given the texts of one more relation.
    pub fn with_words_only(&self, relation: &str) -> Self {
        let words_only = self.words_only.iter().cloned().chain([relation.into()]).collect();
        Self { model: self.model, embed: self.embed.clone(), words_only, known: Mutex::default() }
    }

    pub fn embeds(&self, relation: &str) -> bool {
        !self.words_only.contains(relation)
    }

    /// What is in memory of a view's history. An erasure makes another history, so all is forgotten then.
    fn known(&self, view: &View) -> Arc<Known> {
        let mut known = lock(&self.known);
        if known.erasure != view.last_erasure() {
            *known = Arc::new(Known::after(view.last_erasure()));
        }
        known.clone()
    }

    /// Asks the model, and fails unless each text gets a vector that can be used.
    fn embed(&self, texts: &[&str], guard: &Guard) -> Result<Vec<Vec<f32>>> {
        guard.check(texts.len())?;
        let vectors = (self.embed)(texts, guard.threads.get())?;
        let fault = if vectors.len() != texts.len() {
            format!("it must give one vector for each text, and gave {} for {}", vectors.len(), texts.len())
        } else if let Some(odd) = vectors.iter().find(|vector| !(1..=MAX_WIDTH).contains(&vector.len())) {
            format!("a vector must have from 1 to {MAX_WIDTH} numbers, and one has {}", odd.len())
        } else if let Some(odd) = vectors.iter().flatten().find(|number| !number.is_finite()) {
            format!("a vector must have finite numbers, and one has {odd}")
        } else {
            return Ok(vectors);
        };
        Err(Error::new(ErrorCode::Input, format!("the model cannot be used: {fault}")))
    }
}

/// Fails unless an embedding is as wide as the model's others.
fn check_width(width: usize, others: usize) -> Result<()> {
    if width != others {
        let message = format!(
            "the model gave vectors of both {others} and {width} numbers; if it has changed, give it another name"
        );
        return Err(Error::new(ErrorCode::Input, message));
    }
    Ok(())
}
