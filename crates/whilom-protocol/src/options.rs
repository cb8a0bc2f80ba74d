//! The options, in the groups that verbs take. `as_of` is `--as-of` on the command line, and `as_of` everywhere else.

use whilom::{Interval, Result, SnapshotAt, Time, Value, When};
use whilom_core::Message;

use crate::Settings;
use crate::arguments::{arguments, refuse};
use crate::words::{self, AsOf, Character, Count, Duration, FileKind, Heading, Instant, Rounds, Size, Threads};
use crate::words::{Timestamp, Tx};

arguments! { flags
    /// What any call may use.
    Limits {
        /// Fail after this long, such as 30s or 5min
        #[arg(global = true, value_name = "DURATION")]
        timeout: Option<Duration> => options.timeout,
        /// The most threads to use. By default, one for each core
        #[arg(global = true, value_name = "N")]
        threads: Option<Threads> => options.threads,
        /// The memory budget, such as 2GiB
        #[arg(global = true, value_name = "SIZE")]
        memory: Option<Size> => options.memory,
        /// Let a recursion grow one tuple for this many rounds, by default 100000, and compute new values for 30 times as many
        #[arg(global = true, value_name = "N")]
        max_growth: Option<Rounds> => options.max_growth,
    }

    /// The values of a text's parameters.
    Params {
        /// Bind $NAME to a value, such as p='"alice"' or t='{"time": "2024-01-31"}'
        #[arg(long = "param", value_name = "NAME=JSON", value_parser = words::param)]
        #[serde(deserialize_with = "words::params")]
        #[schemars(with = "std::collections::BTreeMap<String, Value>", description = "\
            The value of each $name in the text, without the $. Numbers, strings, booleans, lists and null are plain; the others are \
            {\"time\": \"2024-01-31T09:30:00Z\"}, {\"duration\": milliseconds} and {\"statement\": 42}")]
        params: Vec<(String, Value)> => options.params,
    }

    /// Which state of the store to read.
    State {
        /// Read what the store believed after this transaction number, or at this time
        #[arg(value_name = "TX|TIME", allow_hyphen_values = true)]
        as_of: Option<AsOf> => options.as_of,
        /// Take the rules from another transaction: its number, or latest
        #[arg(value_name = "TX|latest")]
        rules_as_of: Option<AsOf> => options.rules_as_of,
    }

    /// Which valid time to show.
    ValidTime {
        /// Show only what holds at this instant: now, or a time such as 2024-01-31 or 2024-01-31T09:30:00Z
        #[arg(value_name = "TIME", allow_hyphen_values = true)]
        at: Option<Instant>,
        /// Show validity from this instant on
        #[arg(value_name = "TIME", allow_hyphen_values = true)]
        from: Option<Instant>,
        /// Show validity before this instant
        #[arg(value_name = "TIME", allow_hyphen_values = true)]
        to: Option<Instant>,
        /// Show the whole timeline, each row with its validity
        ever: bool,
    } => choose;

    /// How many rows to show.
    Limit {
        /// The most rows to show
        #[arg(value_name = "N")]
        limit: Option<Count> => options.limit,
    }

    /// Which rows to show.
    Page {
        /// How many rows to skip, to read on where a truncated result ended
        #[arg(value_name = "N")]
        offset: Option<Count> => options.offset,
        ..limit: Limit,
    }

    /// Whether to show rows at all.
    Counting {
        /// Show only how many rows there are
        count: bool => options.count,
    }

    /// What to show of each answer.
    ShowOptions {
        ..valid: ValidTime,
        ..page: Page,
        ..counting: Counting,
    }

    /// What `now` is.
    Now {
        /// The instant that `now` stands for, to read on in an answer that mentions it
        #[arg(value_name = "TIME", allow_hyphen_values = true)]
        now: Option<Timestamp> => options.now,
    }

    /// Which state to ask a goal of, and what to show of its answer.
    ReadOptions {
        ..show: ShowOptions,
        ..state: State,
        ..now: Now,
    }

    /// Which state to prove a fact in, and when. `limit` counts an aggregate's bindings.
    WhyOptions {
        ..valid: ValidTime,
        ..state: State,
        ..now: Now,
        ..limit: Limit,
    }

    /// Which state to check, and which violations to show.
    CheckOptions {
        ..valid: ValidTime,
        ..state: State,
        ..page: Page,
    }

    /// Which relations to look in.
    Among {
        /// Look only in this relation, or in these
        #[arg(value_name = "NAME")]
        #[serde(deserialize_with = "words::texts")]
        #[schemars(with = "words::Texts")]
        relation: Vec<String> => options.relations,
    }

    /// Which state to look a value up in, and which of its facts to show. By default, those of all time.
    AboutOptions {
        ..among: Among,
        ..valid: ValidTime,
        ..state: State,
        ..now: Now,
        ..page: Page,
    }

    /// Which state to search, and among which of its statements. By default, the ten best of all time.
    RecallOptions {
        /// Read what the store believed after this transaction number, or at this time
        #[arg(value_name = "TX|TIME", allow_hyphen_values = true)]
        as_of: Option<AsOf> => options.as_of,
        ..among: Among,
        ..valid: ValidTime,
        ..now: Now,
        ..page: Page,
    }

    /// Which transactions to list. `limit` keeps the newest, and `offset` counts back from the last.
    LogOptions {
        ..state: State,
        ..page: Page,
    }

    /// The terms of a transaction.
    Commit {
        /// Do everything, and keep nothing
        dry_run: bool => options.dry_run,
        /// Commit only if the store is still at this transaction
        #[arg(value_name = "N")]
        if_tx: Option<Tx> => options.if_tx,
        /// Make a retry safe: the same request again writes nothing and gets the first report. A new request needs a new id
        #[arg(value_name = "ID", allow_hyphen_values = true)]
        request_id: Option<String> => options.request_id,
        /// Texts to record with the transaction, such as its author and reason
        #[arg(value_name = "KEY=VALUE", value_parser = words::pair)]
        #[serde(deserialize_with = "words::pairs")]
        #[schemars(with = "std::collections::BTreeMap<String, String>")]
        meta: Vec<(String, String)> => options.meta,
        /// Date the commit earlier than the clock, and not before the last transaction
        #[arg(value_name = "TIME", allow_hyphen_values = true)]
        tx_time: Option<Instant> => options.tx_time,
        /// How long to wait for another writer. By default, 30s
        #[arg(value_name = "DURATION")]
        wait: Option<Duration> => options.wait,
    }

    /// How to commit a write.
    WriteOptions {
        /// Store a new or changed constraint though the data breaks it
        allow_existing: bool => options.allow_existing,
        /// Let a program's new version lack or alter one of its constraints
        allow_drop: bool => options.allow_drop,
        ..commit: Commit,
    }

    /// How to commit a script, and what to show of its goals. Only one with no write can read the past.
    ExecuteOptions {
        ..write: WriteOptions,
        ..read: ReadOptions,
    }

    /// How to commit an erasure, and how much of it to list.
    EraseOptions {
        /// Really erase, which cannot be undone. Without it, the call only shows what would go
        yes: bool,
        ..limit: Limit,
        ..commit: Commit,
    } => confirm;

    /// How to read rows in bulk.
    #[command(next_help_heading = "Data files")]
    Rows {
        /// The column of each row's start, by name or number. By default, valid_from
        #[arg(value_name = "COLUMN")]
        valid_from: Option<Heading> => import.valid_from,
        /// The column of each row's end, by name or number. By default, valid_to
        #[arg(value_name = "COLUMN")]
        valid_to: Option<Heading> => import.valid_to,
        /// Each row's end is its last day
        inclusive_end: bool => import.inclusive_end,
        /// Leave out rows that lack a value, other than in a column declared with ?
        skip_incomplete: bool => import.skip_incomplete,
        /// Keep one of each set of equal rows, so that sums and counts take it once
        distinct: bool => import.distinct,
    }

    /// How to read data files.
    #[command(next_help_heading = "Data files")]
    Files {
        /// How times are written: dmy, mdy, epoch-s, epoch-ms, serial, or a pattern such as %d/%m/%Y
        #[arg(value_name = "FORMAT")]
        time_format: Option<String> => import.time_format,
        /// The zone of times with no offset, such as Europe/Paris. By default, UTC
        #[arg(value_name = "ZONE", allow_hyphen_values = true)]
        timezone: Option<String> => import.timezone,
        /// Texts that stand for no value, such as - or -999
        #[arg(value_name = "TEXT", allow_hyphen_values = true)]
        #[serde(deserialize_with = "words::texts")]
        null: Vec<String> => import.null,
        /// The first row is data
        no_header: bool => import.no_header,
        /// The number of lines above the header
        #[arg(value_name = "N")]
        skip_lines: Option<Count> => import.skip_lines,
        /// The character between cells, or tab
        #[arg(value_name = "CHAR")]
        delimiter: Option<Character> => import.delimiter,
        /// The decimal mark of numbers: . or ,
        #[arg(value_name = "CHAR")]
        decimal: Option<Character> => import.decimal,
        /// The encoding, such as windows-1252. By default UTF-8, or as a byte-order mark says
        #[arg(value_name = "NAME")]
        encoding: Option<String> => import.encoding,
        /// The kind of file: csv, tsv, json, parquet, xlsx, ttl, nt, nq, trig or rdf. By default, its extension says
        #[arg(value_name = "KIND")]
        file_format: Option<FileKind> => import.file_format,
        /// The sheet of a workbook. By default, the first that has cells
        #[arg(value_name = "NAME")]
        sheet: Option<String> => import.sheet,
        ..rows: Rows,
    }

    /// How rows meet what their relation holds. By default they are added to it.
    #[command(next_help_heading = "Reloading")]
    Reload {
        /// The rows are the whole relation from this instant on: absent rows end then, and new ones start
        #[arg(value_name = "TIME", allow_hyphen_values = true)]
        snapshot_at: Option<Instant>,
        /// The rows are the relation's whole timeline
        replace: bool => import.replace,
        /// The rows are the whole timeline of the keys that they have
        merge: bool => import.merge,
        /// Replay system time as transactions, with each row's start in this column
        #[arg(value_name = "COLUMN")]
        tx_from: Option<Heading> => import.tx_from,
        /// The column of each row's end in system time. An empty cell or the year 9999 is open
        #[arg(value_name = "COLUMN")]
        tx_to: Option<Heading> => import.tx_to,
    } => date;

    /// How to read rows, and commit them.
    LoadOptions {
        ..write: WriteOptions,
        ..rows: Rows,
        ..reload: Reload,
    }

    /// How to read data files, and commit them.
    ImportOptions {
        ..write: WriteOptions,
        ..files: Files,
        ..reload: Reload,
    }

    /// How to read a script's data files, and what to show of its goals.
    RunOptions {
        ..show: ShowOptions,
        ..files: Files,
    }

    /// How to make a backup, a dump, or a store from a dump.
    CopyOptions {
        /// Replace the file if there is one
        overwrite: bool => options.overwrite,
    }

    /// How to make a dump, and where to stop.
    DumpOptions {
        /// Stop after this transaction, or at this time
        #[arg(value_name = "TX|TIME", allow_hyphen_values = true)]
        as_of: Option<AsOf> => options.as_of,
        ..copy: CopyOptions,
    }
}

arguments! {
    /// What any call of a program that embeds whilom may have. A server's clients get only the limits.
    CallOptions {
        /// Measure each step of each goal
        explain: bool => options.explain,
        /// Derive whole relations, ignoring bound arguments. It changes speed, and never an answer
        no_demand: bool => options.no_demand,
        /// Evaluate whole states, reading no beliefs and following no change. It too changes only speed
        from_scratch: bool => options.from_scratch,
        /// Refuse any write that weakens a constraint or a key
        keep_constraints: bool => options.keep_constraints,
        /// What messages call the text
        script_name: Option<String> => options.script_name,
        ..limits: Limits,
    }
}

impl ValidTime {
    fn choose(&self, settings: &mut Settings) -> Result<()> {
        let end = |end: &Option<Instant>, open| end.as_ref().map_or(Some(open), |instant| instant.0);
        let is_clipped = self.from.is_some() || self.to.is_some();
        settings.options.when = match (&self.at, self.ever, is_clipped) {
            (None, false, false) => return Ok(()),
            (Some(Instant(at)), false, false) => Some(at.map_or(When::Now, When::At)),
            (None, true, false) => Some(When::Ever),
            (None, false, true) => Some(match (end(&self.from, Time::NEG_INF), end(&self.to, Time::INF)) {
                (Some(from), Some(to)) => When::During(Interval::new(from, to)),
                (from, to) => When::AroundNow { from, to },
            }),
            _ => {
                let choices = "<at>, <ever>, and <from> or <to> exclude each other: leave one out";
                return Err(refuse(Message::default().hint(choices)));
            }
        };
        Ok(())
    }
}

impl Reload {
    fn date(&self, settings: &mut Settings) -> Result<()> {
        settings.import.snapshot_at =
            self.snapshot_at.as_ref().map(|at| at.0.map_or(SnapshotAt::Now, SnapshotAt::Time));
        Ok(())
    }
}

impl EraseOptions {
    fn confirm(&self, settings: &mut Settings) -> Result<()> {
        settings.options.dry_run |= !self.yes;
        Ok(())
    }
}
