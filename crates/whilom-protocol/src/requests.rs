//! What each verb takes as JSON. None takes a path.

use whilom::{Result, Value};
use whilom_core::Message;

use crate::arguments::{arguments, refuse};
use crate::options::{AboutOptions, ReadOptions, RecallOptions, RunOptions, State, WhyOptions, WriteOptions};
use crate::options::{CheckOptions, EraseOptions, ExecuteOptions, ImportOptions, Limits, LogOptions, Page, Params};
use crate::words::{self, AsOf, Count, Tx};
use crate::{Object, Settings};

arguments! {
    /// A text with its parameters.
    Text {
        /// The Datalog text
        text: String,
        ..params: Params,
    }

    /// For `status`.
    Status {
        ..limits: Limits,
    }

    /// For `query`, `history` and `explain`.
    Goal {
        ..text: Text,
        ..read: ReadOptions,
        ..limits: Limits,
    }

    /// For `why`.
    Why {
        /// How many steps to skip, to read on where a truncated result ended
        offset: Option<Count> => options.offset,
        ..text: Text,
        ..why: WhyOptions,
        ..limits: Limits,
    }

    /// For `diff`.
    Diff {
        /// The earlier state: a transaction number (0 is the empty store) or a time
        since: Option<AsOf>,
        /// The later state. By default, the latest
        until: Option<AsOf>,
        ..goal: Goal,
    } => end;

    /// For `about`.
    About {
        /// The value to look up, such as a name
        value: Option<Value>,
        /// With a string, also look up the value that it spells, such as 42, 2024-01-31 or #7
        loose: bool,
        ..about: AboutOptions,
        ..limits: Limits,
    }

    /// For `recall`.
    Recall {
        /// Some words, or a question
        text: String,
        /// Keep only the statements that have this value, such as a name
        about: Option<Value>,
        /// Also keep those with the value that the string `about` spells, such as 42, 2024-01-31 or #7
        loose: bool,
        ..recall: RecallOptions,
        ..limits: Limits,
    }

    /// For `check`.
    Check {
        ..check: CheckOptions,
        ..limits: Limits,
    }

    /// For `schema`.
    Schema {
        ..state: State,
        ..limits: Limits,
    }

    /// For `graph`.
    Graph {
        /// A query, whose rules and goal are added to the stored rules
        text: String,
        ..state: State,
        ..limits: Limits,
    }

    /// For `log`.
    Log {
        ..log: LogOptions,
        ..limits: Limits,
    }

    /// For `changes`.
    Changes {
        /// The transaction's number
        tx: Option<Tx> => options.as_of,
        ..page: Page,
        ..limits: Limits,
    }

    /// For `lint`.
    Lint {
        /// Read the text as a script, and not as a query
        script: bool,
        ..text: Text,
        ..state: State,
        ..limits: Limits,
    }

    /// For `format`.
    Format {
        /// The script
        text: String,
        ..limits: Limits,
    }

    /// For `run`.
    Run {
        /// The text of each data file to load, by its name, such as edge.csv
        #[schemars(with = "std::collections::BTreeMap<String, String>")]
        facts: Object,
        ..text: Text,
        ..run: RunOptions,
        ..limits: Limits,
    }

    /// For `execute`.
    Execute {
        ..text: Text,
        ..execute: ExecuteOptions,
        ..limits: Limits,
    }

    /// For `define`.
    Define {
        /// The program's name
        name: String,
        /// Its rules, facts and constraints
        text: String,
        ..write: WriteOptions,
        ..limits: Limits,
    }

    /// For `import`.
    Import {
        /// The file's name, such as job.csv
        name: String,
        /// The file
        text: Option<String>,
        /// The relation to import into. By default, the file's name without its extension
        relation: Option<String>,
        ..import: ImportOptions,
        ..limits: Limits,
    }

    /// For `erase`.
    Erase {
        /// More patterns to erase, in the same transaction
        #[serde(deserialize_with = "words::list")]
        patterns: Vec<String>,
        /// Erase the statements of any relation that have this value
        value: Option<Value>,
        /// More values to erase, in the same transaction
        #[serde(deserialize_with = "words::list")]
        values: Vec<Value>,
        ..text: Text,
        ..erase: EraseOptions,
        ..limits: Limits,
    }
}

impl Diff {
    fn end(&self, settings: &mut Settings) -> Result<()> {
        let Some(AsOf(until)) = self.until else { return Ok(()) };
        if ![whilom::AsOf::Latest, until].contains(&settings.options.as_of) {
            return Err(refuse(Message::default().hint("<until> and <as_of> exclude each other: leave one out")));
        }
        settings.options.as_of = until;
        Ok(())
    }
}
