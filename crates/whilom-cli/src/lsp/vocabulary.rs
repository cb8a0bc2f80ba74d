//! The language's own words. The page reads the same file.

use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Vocabulary {
    operators: Vec<Word>,
    read_words: Vec<Word>,
    write_words: Vec<Word>,
    constants: Vec<Word>,
    pub functions: Vec<Word>,
    /// The built-in literals and the `sys_` relations.
    pub literals: Vec<Word>,
}

#[derive(Deserialize)]
pub struct Word {
    pub name: String,
    /// How it is used.
    pub form: String,
    /// In Markdown.
    pub meaning: String,
}

pub static VOCABULARY: LazyLock<Vocabulary> =
    LazyLock::new(|| serde_json::from_str(include_str!("vocabulary.json")).expect("the tests read this file"));

impl Vocabulary {
    pub fn keywords(&self) -> impl Iterator<Item = &Word> {
        [&self.operators, &self.read_words, &self.write_words, &self.constants].into_iter().flatten()
    }
}

impl Word {
    /// The variables between the parentheses of its form.
    pub fn variables(&self) -> Vec<String> {
        let inside = self.form.trim_end_matches(')').split_once('(').map(|(_, inside)| inside);
        inside.into_iter().flat_map(|inside| inside.split(", ")).map(String::from).collect()
    }
}
