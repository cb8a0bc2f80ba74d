//! An open script. The protocol counts lines and UTF-16 units, and the language counts bytes.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use whilom::SourceText;
use whilom_lang::{Definition, TokenClass, definitions, tokens};

pub struct Document {
    pub version: Option<i64>,
    /// Its name is the URI.
    pub source: Arc<SourceText>,
    line_starts: Vec<usize>,
    definitions: OnceCell<Vec<Definition>>,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Position {
    line: usize,
    character: usize,
}

/// A word that is no variable, where it stands.
pub struct Mention<'a> {
    pub text: &'a str,
    pub range: Range<usize>,
    pub has_arguments: bool,
    /// Whether it stands in an expression: inside arguments, or beside an operator's sign.
    pub is_term: bool,
    /// Whether it follows a word that takes a relation's bare name, as `materialize` does.
    pub is_listed: bool,
}

impl Document {
    pub fn new(uri: &str, version: Option<i64>, text: String) -> Self {
        let ends = text.match_indices(['\n', '\r']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
        let line_starts = std::iter::once(0).chain(ends.map(|(at, _)| at + 1)).collect();
        let source = Arc::new(SourceText { name: uri.into(), text });
        Self { version, source, line_starts, definitions: OnceCell::new() }
    }

    pub fn uri(&self) -> &str {
        &self.source.name
    }

    pub fn text(&self) -> &str {
        &self.source.text
    }

    pub fn definitions(&self) -> &[Definition] {
        self.definitions.get_or_init(|| definitions(&self.source))
    }

    /// A position past the end of its line, or of the text, means that end.
    pub fn offset(&self, Position { line, character }: Position) -> usize {
        let Some(&start) = self.line_starts.get(line) else { return self.text().len() };
        let mut units = 0;
        let is_before = |own: &char| {
            units += own.len_utf16();
            units <= character && !matches!(own, '\n' | '\r')
        };
        start + self.text()[start..].chars().take_while(is_before).map(char::len_utf8).sum::<usize>()
    }

    pub fn range(&self, bytes: Range<usize>) -> Json {
        let position = |offset: usize| {
            let line = self.line_starts.partition_point(|&start| start <= offset) - 1;
            Position { line, character: self.text()[self.line_starts[line]..offset].encode_utf16().count() }
        };
        json!({"start": position(bytes.start), "end": position(bytes.end)})
    }

    /// The tokens of the statement around an offset, comments included. It need not be finished.
    pub fn statement_at(&self, at: usize) -> Vec<(TokenClass, Range<usize>)> {
        let mut statement = Vec::new();
        for (class, range) in tokens(self.text()) {
            match &self.text()[range.clone()] {
                "." if range.end > at => break,
                "." => statement.clear(),
                _ => statement.push((class, range)),
            }
        }
        statement
    }

    /// The name that an offset lies in, or at the end of.
    pub fn name_at(&self, at: usize) -> Option<Mention<'_>> {
        use TokenClass::{Comment, Keyword, Relation, Word};
        let mut statement = self.statement_at(at);
        statement.retain(|(class, _)| *class != Comment);
        let index = statement.iter().position(|(class, range)| {
            matches!(class, Keyword | Relation | Word) && (range.start..=range.end).contains(&at)
        })?;
        let words = Vec::from_iter(statement.iter().map(|(class, range)| (*class, &self.text()[range.clone()])));
        let (before, after) = (&words[..index], &words[index + 1..]);
        let has_arguments = after.first().is_some_and(|(_, text)| *text == "(");
        let after = if has_arguments { after_arguments(after) } else { after };
        let is_term = is_in_arguments(before) || before.last().into_iter().chain(after.first()).any(is_sign);
        let is_listed = matches!(before.last(), Some((_, "relation")))
            || ["materialize", "searchable"].iter().any(|word| before.contains(&(Keyword, word)));
        Some(Mention { text: words[index].1, range: statement[index].1.clone(), has_arguments, is_term, is_listed })
    }
}

type Token<'a> = (TokenClass, &'a str);

fn is_sign(&(class, text): &Token) -> bool {
    class == TokenClass::Symbol
        && text.ends_with(['=', '<', '>', '+', '-', '*', '/'])
        && !matches!(text, ":-" | "?-" | "=>" | "\\+")
}

fn is_in_arguments(before: &[Token]) -> bool {
    let mut open = Vec::new();
    for (index, (_, text)) in before.iter().enumerate() {
        match *text {
            "(" => open.push(index > 0 && before[index - 1].0 == TokenClass::Relation),
            "[" => open.push(true),
            ")" | "]" => _ = open.pop(),
            _ => {}
        }
    }
    open.contains(&true)
}

/// What follows the `)` that closes the first word.
fn after_arguments<'w, 'a>(words: &'w [Token<'a>]) -> &'w [Token<'a>] {
    let mut depth = 0;
    let closes = |(_, text): &Token| {
        depth += i32::from(*text == "(") - i32::from(*text == ")");
        depth == 0
    };
    words.iter().position(closes).map_or(&[], |end| &words[end + 1..])
}
