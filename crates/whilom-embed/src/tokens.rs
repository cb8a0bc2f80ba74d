//! A text as the numbers that a network reads.

use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};
use whilom_core::Result;

use crate::files::TOKENIZER;
use crate::unusable;

/// For a model that states no limit. Nearly every encoder has positions for this many.
const USUAL_MAX_TOKENS: usize = 512;

/// No vocabulary averages this many bytes a token. So what lies past it would be cut off, and need not be read.
const MAX_TOKEN_BYTES: usize = 64;

pub struct Tokens {
    tokenizer: Tokenizer,
    options: EncodeOptions,
    max_bytes: usize,
}

impl Tokens {
    pub fn new(json: &[u8], max_tokens: Option<usize>) -> Result<Self> {
        let tokenizer = tokenizers::from_bytes(json).map_err(|error| unusable(format!("{TOKENIZER}: {error}")))?;
        let own_limit = tokenizer.get_truncation().map(|truncation| truncation.max_length);
        let max_tokens = max_tokens.or(own_limit).unwrap_or(USUAL_MAX_TOKENS);
        let mut options =
            EncodeOptions::default().with_padding(Override::Off).with_truncation(TruncationParams::new(max_tokens));
        // A text that spells `[SEP]` stays text.
        options.encode_special_tokens = true;
        Ok(Self { tokenizer, options, max_bytes: max_tokens.saturating_mul(MAX_TOKEN_BYTES) })
    }

    pub fn ids(&self, text: &str) -> Result<Vec<i32>> {
        let text = &text[..text.floor_char_boundary(self.max_bytes)];
        let encodings = self.tokenizer.encode(text, &self.options).wait();
        let encodings = encodings.map_err(|error| unusable(format!("the model's tokenizer failed: {error}")))?;
        Ok(encodings.iter().flat_map(|encoding| encoding.ids()).map(|&id| id as i32).collect())
    }
}
