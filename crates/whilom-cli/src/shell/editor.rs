//! What the line editor knows of the language: completion, colour, and where an entry ends.

use std::borrow::Cow;

use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::{Hint, Hinter};
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Context, Helper};
use whilom::Name;
use whilom_lang::TokenClass;

use super::commands;

const BOLD: &str = "1";
const DIM: &str = "2";

pub struct Assistant {
    relations: Vec<Name>,
    files: FilenameCompleter,
}

impl Assistant {
    pub fn new(relations: Vec<Name>) -> Self {
        Self { relations, files: FilenameCompleter::new() }
    }
}

/// The entries in a text that may have been pasted: each command, and the statements between them.
pub fn entries(text: &str) -> Vec<&str> {
    let (mut entries, mut start, mut end) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        if commands::split(line).is_some() && whilom_lang::awaited(&text[start..end]).is_none() {
            entries.extend([&text[start..end], line]);
            start = end + line.len();
        }
        end += line.len();
    }
    entries.into_iter().chain([&text[start..]]).filter(|entry| !entry.trim().is_empty()).collect()
}

/// What the last entry of a text still lacks. A command ends with its line.
pub fn awaited(text: &str) -> Option<&'static str> {
    let entry = entries(text).pop()?;
    if commands::split(entry).is_some() { None } else { whilom_lang::awaited(entry) }
}

impl Helper for Assistant {}

impl Completer for Assistant {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        let before = &line[..cursor];
        let start = before.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len();
        let mut names: Vec<&str> = match commands::split(before) {
            _ if before[..start].trim_start() == "." => commands::names().collect(),
            Some((name, _)) if commands::takes_file(name) => return self.files.complete_path(line, cursor),
            _ => self.relations.iter().map(|name| &**name).collect(),
        };
        names.sort_unstable();
        names.dedup();
        let fitting = names.into_iter().filter(|name| name.starts_with(&before[start..]));
        Ok((start, fitting.map(|name| Pair { display: name.into(), replacement: name.into() }).collect()))
    }
}

impl Validator for Assistant {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let lacks = awaited(context.input());
        // An empty line hands over a statement as it is, to be told what is wrong with it.
        let is_whole = lacks.is_none() || (lacks == Some(".") && context.input().ends_with('\n'));
        Ok(if is_whole { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

/// A hint that is only read, and never inserted.
pub struct Reminder(String);

impl Hint for Reminder {
    fn display(&self) -> &str {
        &self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for Assistant {
    type Hint = Reminder;

    fn hint(&self, line: &str, cursor: usize, _: &Context) -> Option<Reminder> {
        let lacks = (cursor == line.len() && line.ends_with('\n')).then(|| awaited(line))??;
        Some(Reminder(format!("  (go on, or end with `{lacks}`)")))
    }
}

impl Highlighter for Assistant {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        let (name, argument) = commands::split(line).unwrap_or(("", line.trim_end()));
        let (command, text) = line.split_at(line.trim_end().len() - argument.len());
        if commands::takes_file(name) {
            return (paint(command, BOLD) + text).into();
        }
        let (mut painted, mut copied) = (paint(command, BOLD), 0);
        for (class, range) in whilom_lang::tokens(text) {
            painted += &text[copied..range.start];
            copied = range.end;
            painted += &paint(&text[range], style(class));
        }
        (painted + &text[copied..]).into()
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        paint(hint, DIM).into()
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind != CmdKind::MoveCursor
    }
}

fn style(class: TokenClass) -> &'static str {
    match class {
        TokenClass::Keyword => "35",
        TokenClass::Relation => BOLD,
        TokenClass::Variable | TokenClass::Parameter => "36",
        TokenClass::String | TokenClass::Word => "32",
        TokenClass::Literal => "33",
        TokenClass::Comment => DIM,
        TokenClass::Flaw => "31",
        TokenClass::Symbol => "",
    }
}

fn paint(text: &str, style: &str) -> String {
    if style.is_empty() || text.is_empty() { text.into() } else { format!("\x1b[{style}m{text}\x1b[0m") }
}
