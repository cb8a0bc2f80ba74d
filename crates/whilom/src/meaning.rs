//! Search by meaning: giving a handle a model, and filling the store's embeddings.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use whilom_store::Embed;

use crate::{Database, Options, Result, Shared};

/// What turns texts into vectors that are near each other when the texts mean much the same. Clones share it.
#[derive(Clone)]
pub struct Model {
    name: Option<String>,
    embed: Arc<Embed>,
}

impl Model {
    /// The ONNX model in a folder, or the one with this name on Hugging Face, such as `Xenova/all-MiniLM-L6-v2`. With
    /// the feature `hub`, one that is not in Hugging Face's cache is downloaded.
    #[cfg(feature = "model")]
    pub fn load(source: impl AsRef<std::path::Path>) -> Result<Self> {
        let model = whilom_embed::Model::load(source.as_ref())?;
        let name = Some(format!("onnx {:032x}", model.fingerprint()));
        Ok(Self { name, embed: Arc::new(move |texts, threads| model.embed(texts, threads)) })
    }

    /// Fails, since running a model needs the feature `model`.
    #[cfg(not(feature = "model"))]
    pub fn load(source: impl AsRef<std::path::Path>) -> Result<Self> {
        let message =
            format!("cannot load the model {}: this build lacks the feature `model`", source.as_ref().display());
        Err(crate::Error::new(crate::ErrorCode::Input, message))
    }

    /// A function that gives a vector for each of some texts, always the same for the same text.
    ///
    /// Its embeddings are stored under `name`, so another function needs another name. With none, they are kept only in
    /// memory.
    pub fn from_fn(
        name: Option<&str>,
        embed: impl Fn(&[&str]) -> Result<Vec<Vec<f32>>> + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.map(Into::into), embed: Arc::new(move |texts, _| embed(texts)) }
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("name", &self.name).finish_non_exhaustive()
    }
}

/// What [`Database::index`] found and did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Indexed {
    /// How many different texts the statements of all transactions have.
    pub texts: u64,
    /// How many of those had no embedding in the store, and now have.
    pub added: u64,
}

impl Database {
    /// A handle on the same store whose searches also go by meaning, and whose commits store their texts' embeddings.
    ///
    /// ```
    /// use whilom::{Database, Model};
    ///
    /// let is_feline = |text: &&str| vec![f32::from(text.contains("cat") || text.contains("kitten"))];
    /// let model = Model::from_fn(Some("cats 1"), move |texts| Ok(texts.iter().map(is_feline).collect()));
    /// let db = Database::memory().with_model(&model);
    /// db.execute(r#"note("She has a kitten"). note("He sails")."#)?;
    /// assert_eq!(db.query("search(cat, S, Score)")?.len(), 1);
    /// # Ok::<(), whilom::Error>(())
    /// ```
    #[must_use]
    pub fn with_model(self, model: &Model) -> Self {
        self.with_store(self.store().with_model(model.name.as_deref(), model.embed.clone()))
    }

    /// A handle that never gives its model the texts of a relation, whose statements it then finds by their words alone.
    #[must_use]
    pub fn with_words_only(self, relation: &str) -> Self {
        self.with_store(self.store().with_words_only(relation))
    }

    fn with_store(&self, store: whilom_store::Store) -> Self {
        Self(Arc::new(Shared { store, caches: self.0.caches.clone(), clock: self.0.clock.clone() }))
    }

    /// Stores the model's embedding of each text that has none yet, in any transaction, while others read and write.
    /// It takes no transaction, and what it has done stays if it is stopped.
    pub fn index(&self, options: &Options) -> Result<Indexed> {
        let whilom_store::Filled { texts, added } =
            self.store().fill_embeddings(options.patience(), &options.guard()?)?;
        Ok(Indexed { texts, added })
    }
}
