//! Runs a sentence-embedding model in the process, for whilom's search by meaning.
//!
//! A [`Model`] is an ONNX file and its `tokenizer.json`, from a folder or from Hugging Face. It turns each text into a
//! vector, and knows nothing of stores.
#![cfg(feature = "onnx")]

#[cfg(feature = "hub")]
mod download;
mod files;
mod hub;
mod network;
mod tokens;

use std::path::Path;

use whilom_core::{Error, ErrorCode, Result};

use self::files::Files;
use self::network::Network;
use self::tokens::Tokens;

/// A loaded model, which threads may share.
pub struct Model {
    fingerprint: u128,
    tokens: Tokens,
    network: Network,
}

impl Model {
    /// Loads the model in a folder. Where there is no such folder, `source` is a name on Hugging Face, whose files come
    /// from the usual cache, or are downloaded into it.
    pub fn load(source: &Path) -> Result<Self> {
        Self::from_source(source).map_err(|mut error| {
            error.message = format!("cannot load the model {}: {}", source.display(), error.message);
            error
        })
    }

    fn from_source(source: &Path) -> Result<Self> {
        let files = match source.to_str().and_then(hub::Name::parse) {
            _ if source.is_dir() => Files::in_folder(source)?,
            Some(name) if !source.exists() => Files::in_folder(&name.folder()?)?,
            _ => return Err(unusable("it is neither a folder nor a name such as Xenova/all-MiniLM-L6-v2")),
        };
        let tokens = Tokens::new(&files.tokenizer, files.max_tokens)?;
        let network = Network::load(&files.weights, files.pooling)?;
        Ok(Self { fingerprint: files.fingerprint()?, tokens, network })
    }

    /// A hash of all that decides its vectors. It is the same wherever the files lie.
    pub fn fingerprint(&self) -> u128 {
        self.fingerprint
    }

    /// A vector for each text, of any length but the same for all. A text past the model's limit is cut short.
    ///
    /// Each text is run alone. So none is padded, and its vector never depends on which others came with it.
    pub fn embed(&self, texts: &[&str], threads: usize) -> Result<Vec<Vec<f32>>> {
        let ids = texts.iter().map(|text| self.tokens.ids(text)).collect::<Result<Vec<_>>>()?;
        self.network.run_each(&ids, threads)
    }
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Input, cause.to_string())
}
