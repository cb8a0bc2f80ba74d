use std::io::Write;
use std::path::PathBuf;

use whilom::output::{ToJson, to_line};
use whilom::{Database, LogEntry, Value};

use crate::arguments::{Format, State};
use crate::failure::Done;
use crate::print::{self, Records, counted};
use crate::session::Session;

/// List a store's transactions, oldest first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom log hr.whilom
  whilom log hr.whilom --limit 10 --format jsonl")]
pub struct Log {
    /// The store
    db: PathBuf,
    /// Show only the last N
    #[arg(long, value_name = "N")]
    limit: Option<std::num::NonZeroUsize>,
    #[command(flatten)]
    state: State,
}

impl Log {
    pub fn run(self, session: &mut Session) -> Done {
        let mut options = whilom::Options { limit: self.limit.map(usize::from), ..session.options() };
        self.state.apply(&mut options);
        let db = Database::open(&self.db)?;
        let entries = session.work(|| db.log(&options))?;
        let (shown, tx) = (entries.len() as u64, entries.last().map_or(0, |entry| entry.tx));
        let mut summary = counted(tx, "transaction");
        if shown < tx {
            summary = format!("--limit cut it to the last {shown} of {summary}");
            if session.format != Format::Table {
                session.note(format_args!("note: {summary}"));
            }
        }
        let headings = &["tx", "time", "asserted", "retracted", "meta"];
        let (records, out) = (|| Records { headings, rows: entries.iter().map(record).collect() }, &mut session.out);
        match session.format {
            Format::Json => {
                writeln!(out, "{}", to_line(&serde_json::json!({"tx": tx, "transactions": entries.to_json()})))?
            }
            Format::Jsonl => print::write_lines(out, &entries)?,
            Format::Csv => records().write_csv(out)?,
            Format::Table => {
                records().write_table(out)?;
                writeln!(out, "({summary})")?;
            }
        }
        Ok(())
    }
}

fn record(entry: &LogEntry) -> Vec<Value> {
    let request = entry.request_id.iter().map(|id| format!("request_id={id}"));
    let request = request.chain(entry.clock.map(|clock| format!("clock={clock}")));
    let (erasure, pairs) = (entry.erasure.then(|| "erasure".into()), entry.meta.iter());
    let meta: Vec<_> =
        erasure.into_iter().chain(pairs.map(|(key, value)| format!("{key}={value}"))).chain(request).collect();
    let [tx, asserted, retracted] = [entry.tx, entry.asserted, entry.retracted].map(print::count);
    vec![tx, entry.time.into(), asserted, retracted, meta.join(", ").into()]
}
