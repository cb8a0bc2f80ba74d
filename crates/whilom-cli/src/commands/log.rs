use std::io::Write;
use std::path::PathBuf;

use whilom::output::write_json;
use whilom::{Database, LogEntry, Value};
use whilom_protocol::options::LogOptions;

use crate::arguments::Format;
use crate::failure::Done;
use crate::print::{self, Records, counted};
use crate::session::Session;

/// List a store's transactions, oldest first
#[derive(clap::Args)]
#[command(mut_arg("limit", |arg| arg.help("Show only the last N")))]
#[command(after_help = "\
Examples:
  whilom log hr.whilom
  whilom log hr.whilom --limit 10 --format jsonl")]
pub struct Log {
    /// The store
    db: PathBuf,
    #[command(flatten)]
    options: LogOptions,
}

impl Log {
    pub fn run(self, session: &mut Session) -> Done {
        let (options, db) = (session.settings(self.options)?.options, Database::open(&self.db)?);
        let log = session.work(|| whilom_protocol::Log::read(&db, &options))?;
        let (entries, shown, tx) = (&log.transactions, log.transactions.len() as u64, log.tx);
        let mut summary = counted(tx, "transaction");
        if shown < tx {
            summary = match options.offset {
                0 => format!("--limit cut it to the last {shown} of {summary}"),
                _ => format!("{shown} of {summary}"),
            };
            if session.format != Format::Table {
                session.note(format_args!("note: {summary}"));
            }
        }
        let headings = &["tx", "time", "asserted", "retracted", "meta"];
        let (records, out) = (|| Records { headings, rows: entries.iter().map(record).collect() }, &mut session.out);
        match session.format {
            Format::Json => write_json(out, &log)?,
            Format::Jsonl => print::write_lines(out, entries)?,
            Format::Csv | Format::Parquet => records().write_as(session.format, out)?,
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
    let request = request.chain((entry.rewritten > 0).then(|| format!("rewritten={}", entry.rewritten)));
    let (erasure, pairs) = (entry.erasure.then(|| "erasure".into()), entry.meta.iter());
    let meta: Vec<_> =
        erasure.into_iter().chain(pairs.map(|(key, value)| format!("{key}={value}"))).chain(request).collect();
    let [tx, asserted, retracted] = [entry.tx, entry.asserted, entry.retracted].map(print::count);
    vec![tx, entry.time.into(), asserted, retracted, meta.join(", ").into()]
}
