//! The files of a model, laid out as Sentence Transformers and Optimum export them.

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;
use whilom_core::{Error, ErrorCode, Result};
use xxhash_rust::xxh3::Xxh3;

use crate::network::Pooling;
use crate::unusable;

pub const TOKENIZER: &str = "tokenizer.json";

/// Where the network may be, in order of preference.
pub const WEIGHTS: [&str; 2] = ["onnx/model.onnx", "model.onnx"];

/// Settings that a model may lack.
pub const POOLING: &str = "1_Pooling/config.json";
pub const LENGTH: &str = "sentence_bert_config.json";

pub struct Files {
    pub weights: PathBuf,
    pub tokenizer: Vec<u8>,
    pub pooling: Pooling,
    pub max_tokens: Option<usize>,
}

impl Files {
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let weights = WEIGHTS.iter().map(|name| folder.join(name)).find(|path| path.is_file());
        let max_tokens = settings(folder, LENGTH)?["max_seq_length"].as_u64();
        Ok(Self {
            weights: weights.ok_or_else(no_weights)?,
            tokenizer: read(folder, TOKENIZER)?.ok_or_else(|| unusable(format!("it has no {TOKENIZER}")))?,
            pooling: pooling(&settings(folder, POOLING)?)?,
            max_tokens: max_tokens.map(|most| most as usize),
        })
    }

    /// A hash of the settings, the tokenizer and the network.
    pub fn fingerprint(&self) -> Result<u128> {
        let mut hash = Xxh3::new();
        for number in [self.pooling as usize, self.max_tokens.unwrap_or(0), self.tokenizer.len()] {
            hash.update(&(number as u64).to_le_bytes());
        }
        hash.update(&self.tokenizer);
        // An export may keep its numbers in a second file, under either of these names.
        let beside = ["onnx_data", "onnx.data"].map(|extension| self.weights.with_extension(extension));
        for path in std::iter::once(&self.weights).chain(beside.iter().filter(|path| path.is_file())) {
            add_file(&mut hash, path).map_err(|error| unreadable(&path.display().to_string(), &error))?;
        }
        Ok(hash.digest128())
    }
}

pub fn no_weights() -> Error {
    unusable(format!("it has no {} or {}; use an export of it to ONNX", WEIGHTS[0], WEIGHTS[1]))
}

fn add_file(hash: &mut Xxh3, path: &Path) -> std::io::Result<()> {
    let (mut file, mut buffer) = (std::fs::File::open(path)?, vec![0; 1 << 18]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(()),
            count => hash.update(&buffer[..count]),
        }
    }
}

fn pooling(settings: &Value) -> Result<Pooling> {
    let is_chosen = |(key, value): &(&String, &Value)| key.starts_with("pooling_mode_") && **value == true;
    let chosen = settings.as_object().into_iter().flatten().filter(is_chosen).map(|(key, _)| key.as_str());
    let modes: Vec<_> = chosen.chain(settings["pooling_mode"].as_str()).collect();
    match modes[..] {
        [] | ["pooling_mode_mean_tokens" | "mean"] => Ok(Pooling::Mean),
        ["pooling_mode_cls_token" | "cls"] => Ok(Pooling::First),
        ["pooling_mode_lasttoken" | "lasttoken"] => Ok(Pooling::Last),
        _ => Err(unusable(format!(
            "{POOLING} asks for {}, and only the mean, the first token or the last can be taken",
            modes.join(" and ")
        ))),
    }
}

/// A file of JSON, or `null` if there is none.
fn settings(folder: &Path, name: &str) -> Result<Value> {
    let parse = |bytes: Vec<u8>| serde_json::from_slice(&bytes).map_err(|error| unusable(format!("{name}: {error}")));
    read(folder, name)?.map_or(Ok(Value::Null), parse)
}

fn read(folder: &Path, name: &str) -> Result<Option<Vec<u8>>> {
    match std::fs::read(folder.join(name)) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(unreadable(name, &error)),
    }
}

fn unreadable(name: &str, error: &std::io::Error) -> Error {
    Error::new(ErrorCode::Io, format!("{name}: {error}"))
}
