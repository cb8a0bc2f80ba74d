use std::io::Write;
use std::path::PathBuf;

use whilom::output::write_json;
use whilom::{Database, Erased, Erasure, Occurrence, Site, Value};
use whilom_protocol::options::{EraseOptions, Params};
use whilom_protocol::words;

use crate::arguments::Format;
use crate::failure::Done;
use crate::print::{Records, counted, printable};
use crate::session::Session;

/// Show what would go from all of history; with --yes, remove it for good
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom erase hr.whilom 'salary(alice, _)' 'bonus(alice, _)'
  whilom erase hr.whilom --value '\"alice\"' --yes --meta reason='request 1042'")]
pub struct Erase {
    /// The store
    db: PathBuf,
    /// The statements that match any of these patterns; #42 names one
    #[arg(value_name = "PATTERN", required_unless_present = "value")]
    patterns: Vec<String>,
    /// The statements of any relation that have this value, such as '"alice"', and the value itself from metadata,
    /// request ids and the shell's history. May be repeated
    #[arg(long, value_name = "JSON", allow_hyphen_values = true, value_parser = words::value)]
    value: Vec<Value>,
    #[command(flatten)]
    params: Params,
    #[command(flatten)]
    options: EraseOptions,
}

impl Erase {
    pub fn run(self, session: &mut Session) -> Done {
        let Self { db, patterns, value, params, options } = self;
        let options = session.settings((params, options))?.options;
        let patterns = patterns.iter().map(|pattern| whilom::Erase::Pattern(pattern));
        let what = whilom::Erase::All(patterns.chain(value.into_iter().map(whilom::Erase::Value)).collect());
        let db = Database::open(db)?;
        let mut erasure = session.work(|| db.erase(&what, &options))?;
        erasure.warnings.iter_mut().for_each(|warning| warning.word(session.spelling));
        if !matches!(session.format, Format::Json | Format::Jsonl) {
            session.warn(&mut erasure.warnings);
        }
        let records =
            || Records { headings: &["statement", "fact"], rows: erasure.statements.iter().map(record).collect() };
        match session.format {
            Format::Json | Format::Jsonl => write_json(&mut session.out, &erasure)?,
            Format::Csv | Format::Parquet => {
                records().write_as(session.format, &mut session.out)?;
                session.note(summary(&erasure));
            }
            Format::Table => {
                records().write_table(&mut session.out)?;
                writeln!(session.out, "{}", summary(&erasure))?;
            }
        }
        Ok(())
    }
}

fn record(erased: &Erased) -> Vec<Value> {
    let values: Vec<_> = erased.values.iter().map(Value::to_string).collect();
    vec![Value::Statement(erased.statement), format!("{}({})", erased.relation, values.join(", ")).into()]
}

fn summary(erasure: &Erasure) -> String {
    let statements = counted(erasure.erased, "statement");
    let mut lines = vec![match erasure.tx {
        Some(tx) if erasure.repeated => format!("transaction {tx} has this request id, so nothing was erased now"),
        Some(tx) => format!("transaction {tx}: {statements} erased from all of history"),
        None => format!("{statements} would go from all of history; nothing is erased without --yes"),
    }];
    let (went, verb) = if erasure.tx.is_some() { ("went", "remains") } else { ("would go", "would remain") };
    lines.extend(erasure.redacted.iter().map(|gone| format!("  {} {went} from {}", gone.value, place(gone))));
    lines.extend(erasure.remaining.iter().map(|remains| format!("  {} {verb} in {}", remains.value, place(remains))));
    lines.extend(erasure.cut.then(|| "  (there is more; raise --limit to see it)".into()));
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

fn place(Occurrence { site, name, count, tx, .. }: &Occurrence) -> String {
    let transactions =
        if *count == 1 { format!("transaction {tx}") } else { format!("{count} transactions from {tx} on") };
    match site {
        Site::Statements => format!("{} of {name}", counted(*count, "statement")),
        Site::Program => format!("{} of program {name}", counted(*count, "version")),
        Site::Metadata => format!("the metadata `{name}` of {transactions}"),
        Site::RequestId => format!("the request id of {transactions}"),
        Site::ShellHistory => format!("{} of the shell's history", counted(*count, "line")),
        Site::Declaration => format!("the names of relation {name}"),
    }
}
