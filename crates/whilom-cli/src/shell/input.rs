//! Where entries come from: a line editor on a terminal, and otherwise plain lines.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{ColorMode, CompletionType, Config, Editor};
use whilom::{Error, ErrorCode, Name, Result};

use super::editor::{Assistant, awaited};
use crate::session::wants_color;

const MOST_HISTORY: usize = 10_000;
const DEFAULT_COLUMNS: usize = 80;

pub enum Input {
    Terminal { editor: Box<Editor<Assistant, FileHistory>>, history: Option<PathBuf> },
    Piped,
}

impl Input {
    pub fn open() -> Result<Self> {
        if !io::stdin().is_terminal() {
            return Ok(Self::Piped);
        }
        let color = if wants_color() { ColorMode::Enabled } else { ColorMode::Disabled };
        let config = Config::builder().completion_type(CompletionType::List).color_mode(color);
        let mut editor = config
            .max_history_size(MOST_HISTORY)
            .and_then(|config| Editor::with_config(config.build()))
            .map_err(unreadable)?;
        let history = whilom::shell_history_path();
        // There is none the first time, and a file that cannot be used says so when it is written.
        history.iter().for_each(|path| drop(editor.load_history(path)));
        Ok(Self::Terminal { editor: Box::new(editor), history })
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self, Self::Terminal { .. })
    }

    pub fn columns(&mut self) -> usize {
        let Self::Terminal { editor, .. } = self else { return DEFAULT_COLUMNS };
        editor.dimensions().map_or(DEFAULT_COLUMNS, |(columns, _)| columns.into())
    }

    /// The next command, or the next run of whole statements; `None` at the end of the input.
    pub fn read(&mut self, prompt: &str, relations: impl FnOnce() -> Vec<Name>) -> Result<Option<String>> {
        let Self::Terminal { editor, history } = self else { return read_piped().map_err(unreadable) };
        editor.set_helper(Some(Assistant::new(relations())));
        let entry = loop {
            match editor.readline(prompt) {
                Ok(entry) if entry.trim().is_empty() => {}
                Ok(entry) => break entry,
                Err(ReadlineError::Interrupted | ReadlineError::Signal(_)) => {}
                Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                    eprintln!("error[input]: that was not UTF-8: set the terminal's encoding to it");
                }
                Err(ReadlineError::Eof) => return Ok(None),
                Err(error) => return Err(unreadable(error)),
            }
        };
        editor.add_history_entry(entry.trim_end()).map_err(unreadable)?;
        if let Some(Err(error)) = history.as_ref().map(|path| editor.append_history(path)) {
            eprintln!("warning: the history cannot be kept ({error}): set WHILOM_HISTORY to another file");
            *history = None;
        }
        Ok(Some(entry))
    }
}

fn read_piped() -> io::Result<Option<String>> {
    let (mut entry, mut line, mut lacks) = (String::new(), String::new(), None);
    while io::stdin().read_line(&mut line)? > 0 {
        entry += &line;
        // Only a line with what was lacking can end the entry, so a long program is not read again at each line.
        if lacks.is_none_or(|lacks| line.contains(lacks)) {
            lacks = awaited(&entry);
        }
        if lacks.is_none() {
            break;
        }
        line.clear();
    }
    Ok(Some(entry).filter(|entry| !entry.is_empty()))
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Io, format!("cannot read the input: {cause}"))
}
