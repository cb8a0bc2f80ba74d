//! What `explain` and `graph` look at: a store, or a script.

use std::path::PathBuf;

use whilom::{Database, Options};

use crate::arguments::{is_store, read_goal, read_script};
use crate::failure::{Done, Failure};

#[derive(clap::Args)]
pub struct Arguments {
    /// A store, a script's path, or - for a script on standard input
    #[arg(value_name = "DB|SCRIPT", required_unless_present = "inline")]
    path: Option<PathBuf>,
    /// After a store: a goal with any local rules before it
    #[arg(conflicts_with = "inline")]
    text: Option<String>,
    /// The script itself, or the goal after a store
    #[arg(short = 'e', value_name = "TEXT", allow_hyphen_values = true)]
    inline: Option<String>,
    /// With a script: load each NAME.csv, .tsv or .jsonl in this folder as the relation NAME
    #[arg(long, value_name = "DIR")]
    facts: Option<PathBuf>,
}

pub enum Subject {
    /// The text may be empty.
    Store {
        db: Database,
        text: String,
    },
    Script {
        text: String,
        facts: Option<PathBuf>,
    },
}

impl Arguments {
    pub fn open(self, options: &mut Options) -> Done<Subject> {
        let (text, facts) = (self.text.or(self.inline), self.facts);
        match self.path {
            None => Ok(Subject::Script { text: text.unwrap_or_default(), facts }),
            Some(path) if text.is_none() && !is_store(&path) => {
                Ok(Subject::Script { text: read_script(&path, options)?, facts })
            }
            Some(_) if facts.is_some() => Err(Failure::usage("--facts goes with a script alone, not with a store")),
            Some(path) => {
                let text = read_goal(text.unwrap_or_default(), options)?;
                Ok(Subject::Store { db: Database::open(path)?, text })
            }
        }
    }
}
