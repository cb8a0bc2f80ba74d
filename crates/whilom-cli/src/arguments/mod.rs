//! The groups of arguments that several commands share.

mod files;
pub mod parse;

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueEnum};
use whilom::{AsOf, Backend, Database, Options, Value};

use crate::failure::{Done, Failure};
pub use files::Files;
use parse::Instant;
pub use parse::as_of;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Jsonl,
    Csv,
}

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Any command", next_display_order = 100)]
pub struct Global {
    /// How to print results
    #[arg(long, global = true, value_enum, default_value = "table")]
    pub format: Format,
    /// The most threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<std::num::NonZeroUsize>,
    /// Fail after this long, such as 30s or 5min
    #[arg(long, global = true, value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub timeout: Option<Duration>,
    /// The memory budget, such as 2GiB [default: half of the machine's]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse::bytes)]
    pub memory: Option<usize>,
    /// Let a recursion grow one tuple for N rounds, and compute new values for 30 times as many [default: 100000]
    #[arg(long, global = true, value_name = "N")]
    pub max_growth: Option<std::num::NonZeroU32>,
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

#[derive(Args)]
pub struct Goal {
    /// The store
    db: PathBuf,
    /// A goal with any local rules before it, or - for standard input
    #[arg(required_unless_present = "inline")]
    text: Option<String>,
    /// The same, for a text that starts with -
    #[arg(short = 'e', value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "text")]
    inline: Option<String>,
}

impl Goal {
    /// The store's path, and the text.
    pub fn read(self, options: &mut Options) -> Done<(PathBuf, String)> {
        Ok((self.db, read_goal(self.text.or(self.inline).unwrap_or_default(), options)?))
    }
}

#[derive(Args)]
pub struct Reading {
    #[command(flatten)]
    params: Params,
    #[command(flatten)]
    state: State,
    #[command(flatten)]
    shown: Shown,
}

impl Reading {
    pub fn apply(self, options: &mut Options) {
        self.params.apply(options);
        self.state.apply(options);
        self.shown.apply(options);
    }
}

/// A goal against a store, with the options that every command which reads one takes.
#[derive(Args)]
pub struct Question {
    #[command(flatten)]
    goal: Goal,
    #[command(flatten)]
    reading: Reading,
}

impl Question {
    /// Sets the options, and returns the store's path and the text.
    pub fn read(self, options: &mut Options) -> Done<(PathBuf, String)> {
        let goal = self.goal.read(options)?;
        self.reading.apply(options);
        Ok(goal)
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
        return Err(Failure::Usage(format!("{} is a store, where a script is expected", path.display())));
    }
    whilom::read_text(path).map_err(|mut error| {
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

#[derive(Args)]
pub struct Params {
    /// Bind $NAME to a value, such as p='"alice"' or t='{"time": "2024-01-31"}'
    #[arg(long = "param", value_name = "NAME=JSON", value_parser = parse::param)]
    params: Vec<(String, Value)>,
}

impl Params {
    pub fn apply(self, options: &mut Options) {
        options.params.extend(self.params.into_iter().map(|(name, value)| (name.into(), value)));
    }
}

#[derive(Args)]
pub struct State {
    /// Read the store as it was after this transaction, or at this time
    #[arg(long, value_name = "TX|TIME", allow_hyphen_values = true, value_parser = parse::as_of)]
    as_of: Option<AsOf>,
    /// Take the rules from another transaction
    #[arg(long, value_name = "TX|latest", value_parser = parse::as_of)]
    rules_as_of: Option<AsOf>,
}

impl State {
    pub fn apply(self, options: &mut Options) {
        (options.as_of, options.rules_as_of) = (self.as_of.unwrap_or_default(), self.rules_as_of);
    }
}

/// Which part of each answer is shown.
#[derive(Args, Default)]
pub struct Shown {
    /// Show the rows that hold at this instant
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, value_parser = parse::instant)]
    #[arg(conflicts_with_all = ["from", "to", "ever"])]
    pub at: Option<Instant>,
    /// Show validity from this instant on
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, value_parser = parse::instant)]
    pub from: Option<Instant>,
    /// Show validity before this instant
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, value_parser = parse::instant)]
    pub to: Option<Instant>,
    /// Show the whole timeline
    #[arg(long, conflicts_with_all = ["from", "to"])]
    pub ever: bool,
    /// Show at most N rows
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// Show only how many there are
    #[arg(long)]
    pub count: bool,
}

impl Shown {
    pub fn apply(self, options: &mut Options) {
        options.when = parse::when(self.at, self.from, self.to, self.ever);
        (options.limit, options.count) = (self.limit, self.count);
    }
}

#[derive(Args)]
pub struct Commit {
    /// Commit only if the store is still at this transaction
    #[arg(long, value_name = "N")]
    if_tx: Option<u64>,
    /// Make a retry safe: an id that has committed writes nothing more
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    request_id: Option<String>,
    /// Record this with the transaction, such as author=alice
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse::pair)]
    meta: Vec<(String, String)>,
}

impl Commit {
    pub fn apply(self, options: &mut Options) {
        (options.if_tx, options.request_id) = (self.if_tx, self.request_id);
        options.meta.extend(self.meta);
    }
}

#[derive(Args)]
pub struct Writing {
    /// Do everything, and keep nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    commit: Commit,
    /// How long to wait for another writer [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    wait: Option<Duration>,
    /// Store a new or changed constraint though the data breaks it
    #[arg(long)]
    allow_existing: bool,
    /// Let a program's new version lack or alter one of its constraints
    #[arg(long)]
    allow_drop: bool,
}

impl Writing {
    /// Runs a write on the store, which is created if there is none and the write is kept.
    pub fn write<T>(
        self,
        store: &Path,
        options: &mut Options,
        write: impl Fn(&Database, &Options) -> whilom::Result<T>,
    ) -> whilom::Result<T> {
        self.commit.apply(options);
        (options.dry_run, options.wait) = (self.dry_run, self.wait);
        (options.allow_existing, options.allow_drop) = (self.allow_existing, self.allow_drop);
        if self.dry_run && !store.exists() {
            return write(&Database::memory(), options);
        }
        Database::write_or_create(store, Backend::Redb, |db| write(db, options))
    }
}
