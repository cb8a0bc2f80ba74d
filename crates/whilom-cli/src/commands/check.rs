use std::io::Write;
use std::path::PathBuf;

use whilom::Database;
use whilom::output::write_json;
use whilom_protocol::options::CheckOptions;

use crate::arguments::Format;
use crate::failure::{Done, Failure};
use crate::print::{self, Records, counted};
use crate::session::Session;

/// List every violation of the stored constraints; exit with 3 if an `error` one holds
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom check hr.whilom
  whilom check hr.whilom --at now --format json")]
pub struct Check {
    /// The store
    db: PathBuf,
    #[command(flatten)]
    options: CheckOptions,
    /// Show only how many there are
    #[arg(long)]
    count: bool,
}

impl Check {
    pub fn run(self, session: &mut Session) -> Done {
        let mut options = session.settings(self.options)?.options;
        let (db, is_counted) = (Database::open(&self.db)?, self.count);
        if is_counted {
            (options.limit, options.offset) = (None, 0);
        }
        let mut check = session.work(|| db.check(&options))?;
        session.warn(&mut check.warnings);
        let printed = if is_counted { print_count(session, &check) } else { print_all(session, &check) };
        // The verdict stands even if nobody reads the list.
        if check.failed { Err(Failure::Violated) } else { printed }
    }
}

fn summary(check: &whilom::Check) -> String {
    let (count, cut) =
        (counted(check.violations.len() as u64, "violation"), if check.cut { ", cut by --limit," } else { "" });
    format!("{count}{}{cut} in transaction {}", print::clipped(check.during), check.tx)
}

fn print_count(session: &mut Session, check: &whilom::Check) -> Done {
    let tuples = check.violations.len() as u64;
    let intervals = check.violations.iter().map(|violation| violation.valid.intervals().len() as u64).sum();
    let document = serde_json::json!({"tx": check.tx, "tuples": tuples, "intervals": intervals});
    let records =
        Records { headings: &["tuples", "intervals"], rows: vec![[tuples, intervals].map(print::count).into()] };
    print::single(session, &document, &records, &summary(check))
}

fn print_all(session: &mut Session, check: &whilom::Check) -> Done {
    if check.cut && session.format != Format::Table {
        session.note(format_args!("note: {}", summary(check)));
    }
    let out = &mut session.out;
    match session.format {
        Format::Json => write_json(out, &check)?,
        Format::Jsonl => print::write_lines(out, &check.violations)?,
        Format::Csv | Format::Parquet => print::violation_records(&check.violations).write_as(session.format, out)?,
        Format::Table => {
            print::violation_records(&check.violations).write_table(out)?;
            writeln!(out, "({})", summary(check))?;
        }
    }
    Ok(())
}
