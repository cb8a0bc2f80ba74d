//! Bringing a model from the Hugging Face hub into the cache.

use std::io::{IsTerminal, Write};
use std::path::Path;

use hf_hub::{HFClient, HFError};
use whilom_core::{Error, ErrorCode, Result};

use crate::files::{LENGTH, POOLING, TOKENIZER, WEIGHTS, no_weights};
use crate::hub::Name;
use crate::unusable;

/// The network comes last, so a model whose network is in the cache has all of its settings there too.
pub fn download(name: &Name, cache: &Path) -> Result<()> {
    let repository = HFClient::builder().cache_dir(cache).build_sync().map_err(failure)?.model(name.owner, name.model);
    let fetch = |file: &str| match repository.download_file().filename(file).revision(name.revision).send() {
        Err(HFError::EntryNotFound { .. }) => Ok(false),
        fetched => fetched.map(|_| true).map_err(failure),
    };
    if !fetch(TOKENIZER)? {
        return Err(unusable(format!("there is no such folder, and the hub has no such model with a {TOKENIZER}")));
    }
    if std::io::stderr().is_terminal() {
        writeln!(std::io::stderr(), "downloading {}/{} into {}", name.owner, name.model, cache.display()).ok();
    }
    fetch(POOLING)?;
    fetch(LENGTH)?;
    if fetch(WEIGHTS[0])? || fetch(WEIGHTS[1])? { Ok(()) } else { Err(no_weights()) }
}

fn failure(error: HFError) -> Error {
    match error {
        // The hub does not tell a missing model from a private one.
        HFError::AuthRequired { .. } | HFError::Forbidden { .. } | HFError::RepoNotFound { .. } => {
            unusable("there is no such folder, and the hub refuses it; check the name, or set HF_TOKEN")
        }
        _ => Error::new(ErrorCode::Io, format!("there is no such folder, and its download failed: {error}")),
    }
}
