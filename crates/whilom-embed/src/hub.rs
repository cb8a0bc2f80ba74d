//! Models by name, in Hugging Face's cache on this machine.
//!
//! Its variables and its layout are those of `huggingface_hub`, so the two share one cache.

use std::path::{Path, PathBuf};

use whilom_core::{Error, ErrorCode, Result};

#[cfg(feature = "hub")]
use crate::download::download;
use crate::files::{TOKENIZER, WEIGHTS};
use crate::unusable;

/// `OWNER/MODEL`, and after any `@` a branch, a tag or a commit.
pub struct Name<'a> {
    pub owner: &'a str,
    pub model: &'a str,
    pub revision: &'a str,
}

impl<'a> Name<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (id, revision) = text.split_once('@').unwrap_or((text, "main"));
        let (owner, model) = id.split_once('/')?;
        let is_word = |word: &&str| {
            word.starts_with(|first: char| first.is_ascii_alphanumeric())
                && word.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
        };
        [owner, model, revision].iter().all(is_word).then_some(Self { owner, model, revision })
    }

    /// The folder of the cache that has the model's files. The hub is asked only if they are not there yet.
    pub fn folder(&self) -> Result<PathBuf> {
        let cache = cache().ok_or_else(|| unusable("there is no home folder to keep it in; set HF_HOME"))?;
        let own = cache.join(format!("models--{}--{}", self.owner, self.model));
        if let Some(folder) = self.cached(&own) {
            return Ok(folder);
        } else if is_set("HF_HUB_OFFLINE") {
            return Err(unusable(format!("it is not in {}, and HF_HUB_OFFLINE is set", cache.display())));
        }
        download(self, &own)?;
        self.cached(&own).ok_or_else(|| Error::new(ErrorCode::Io, "it changed during the download; try again"))
    }

    fn cached(&self, own: &Path) -> Option<PathBuf> {
        let commit = std::fs::read_to_string(own.join("refs").join(self.revision)).ok();
        let folder = own.join("snapshots").join(commit.as_deref().map_or(self.revision, str::trim));
        let has = |name: &str| folder.join(name).is_file();
        (has(TOKENIZER) && WEIGHTS.into_iter().any(has)).then_some(folder)
    }
}

#[cfg(not(feature = "hub"))]
fn download(_: &Name, own: &Path) -> Result<()> {
    Err(unusable(format!("it is not in {}, and this build lacks the feature `hub` to download it", own.display())))
}

fn cache() -> Option<PathBuf> {
    let own = variable("HF_HUB_CACHE").or_else(|| variable("HUGGINGFACE_HUB_CACHE"));
    own.map(PathBuf::from).or_else(|| Some(home()?.join("hub")))
}

pub fn home() -> Option<PathBuf> {
    let path = |name| variable(name).map(PathBuf::from);
    let caches = || path("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    path("HF_HOME").or_else(|| Some(caches()?.join("huggingface")))
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn is_set(flag: &str) -> bool {
    variable(flag).is_some_and(|value| ["1", "on", "true", "yes"].contains(&&*value.to_lowercase()))
}
