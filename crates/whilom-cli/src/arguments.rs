//! The arguments that only a command line has. The options that every surface shares are `whilom_protocol`'s.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use whilom::{Backend, Database, Options};
use whilom_protocol::options::{Limits, Params};
use whilom_protocol::{Arguments, Settings};

use crate::failure::{Done, Failure};
use crate::session::Session;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Jsonl,
    Csv,
    Parquet,
}

impl Format {
    /// Whether it holds one table and nothing else.
    pub fn is_one_table(self) -> bool {
        matches!(self, Self::Csv | Self::Parquet)
    }

    /// Fails unless it can hold this many tables.
    pub fn check_tables(self, count: usize) -> Done {
        if self == Self::Parquet && count > 1 {
            return Err(Failure::usage(
                "a Parquet file holds one table; ask one goal at a time, or use another --format",
            ));
        }
        Ok(())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Any command", next_display_order = 100)]
pub struct Global {
    /// How to print results
    #[arg(long, global = true, value_enum, default_value = "table")]
    pub format: Format,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct ModelOption {
    /// Search by meaning too, with the embeddings of this model: a folder, or a name on Hugging Face such as Xenova/all-MiniLM-L6-v2
    #[arg(long, value_name = "DIR|NAME")]
    model: Option<PathBuf>,
}

impl ModelOption {
    /// Loads the model, if there is one, for the stores that the session opens.
    pub fn load(self, session: &mut Session) -> Done {
        session.model = self.model.map(whilom::Model::load).transpose()?;
        Ok(())
    }
}

#[derive(Args)]
pub struct Script {
    /// The script's path, or - for standard input
    #[arg(required_unless_present = "inline", conflicts_with = "inline")]
    script: Option<PathBuf>,
    /// The script itself
    #[arg(short = 'e', value_name = "TEXT", allow_hyphen_values = true)]
    inline: Option<String>,
}

impl Script {
    /// Reads the text, and names it in `options`.
    pub fn read(self, options: &mut Options) -> Done<String> {
        self.script.map_or(Ok(self.inline.unwrap_or_default()), |path| read_script(&path, options))
    }
}

/// A goal against a store, with the options of the command that asks it.
#[derive(Args)]
pub struct Question<O: Args> {
    /// The store
    db: PathBuf,
    /// A goal with any local rules before it, or - for standard input
    #[arg(required_unless_present = "inline")]
    text: Option<String>,
    /// The same, for a text that starts with -
    #[arg(short = 'e', value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "text")]
    inline: Option<String>,
    #[command(flatten)]
    params: Params,
    #[command(flatten)]
    model: ModelOption,
    #[command(flatten)]
    options: O,
}

impl<O: Args + Arguments> Question<O> {
    /// The store's path, the text, and the options.
    pub fn read(self, session: &mut Session) -> Done<(PathBuf, String, Options)> {
        let Settings { mut options, .. } = session.settings((self.params, self.options))?;
        self.model.load(session)?;
        Ok((self.db, read_goal(self.text.or(self.inline).unwrap_or_default(), &mut options)?, options))
    }
}

/// A goal as it was given, or from standard input.
pub fn read_goal(text: String, options: &mut Options) -> Done<String> {
    if text == "-" { read_script(Path::new("-"), options) } else { Ok(text) }
}

pub fn read_script(path: &Path, options: &mut Options) -> Done<String> {
    let is_stdin = path == Path::new("-");
    options.script_name = Some(if is_stdin { "stdin".into() } else { path.display().to_string() });
    if is_store(path) {
        return Err(Failure::usage(format!("{} is a store, where a script is expected", path.display())));
    }
    whilom_import::read_text(path).map_err(|mut error| {
        if !is_stdin && !path.exists() && path.to_string_lossy().contains(['(', '?']) {
            error.message += "; put -e before a script's own text";
        }
        error.into()
    })
}

/// Whether a file starts as either backend's do. A pipe is never read.
pub fn is_store(path: &Path) -> bool {
    let mut start = [0; 16];
    let read = |start: &mut [u8]| std::io::Read::read_exact(&mut std::fs::File::open(path)?, start);
    path.is_file() && read(&mut start).is_ok() && (start.starts_with(b"redb\x1a") || start == *b"SQLite format 3\0")
}

/// Runs a write on the store, which is created if there is none and the write is kept.
pub fn write<T>(store: &Path, options: &Options, write: impl Fn(&Database) -> whilom::Result<T>) -> whilom::Result<T> {
    if options.dry_run && !store.exists() {
        return write(&Database::memory());
    }
    Database::write_or_create(store, Backend::Redb, write)
}
