use std::io::Write;

use whilom_protocol::options::ShowOptions;
use whilom_protocol::words::AsOf;

use crate::arguments::{Format, Question};
use crate::failure::{Done, Failure};
use crate::print;
use crate::session::Session;

/// Show a diff for each commit that changes a goal's answer, until Ctrl-C
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom watch hr.whilom 'reports(P, alice)'
  whilom watch hr.whilom 'job(P, C)' --since 12 --format json")]
pub struct Watch {
    #[command(flatten)]
    question: Question<ShowOptions>,
    /// Start after this transaction, such as the last `until` that was printed [default: latest]
    #[arg(long, value_name = "TX|TIME", allow_hyphen_values = true)]
    since: Option<AsOf>,
    /// End after this transaction
    #[arg(long, value_name = "TX")]
    until: Option<u64>,
    /// Keep to the rules of one transaction
    #[arg(long, value_name = "TX|latest")]
    rules_as_of: Option<AsOf>,
}

impl Watch {
    pub fn run(self, session: &mut Session) -> Done {
        let (path, text, mut options) = self.question.read(session)?;
        options.rules_as_of = self.rules_as_of.map(|state| state.0);
        if session.format == Format::Parquet && self.until.is_none() {
            return Err(Failure::usage(
                "a Parquet file cannot be read until it ends; pass --until, or use another --format",
            ));
        }
        session.cancel_on_interrupt();
        let watch =
            session.open(&path)?.watch_with(&text, self.since.map(|since| since.0).unwrap_or_default(), &options)?;
        session.warn(&mut watch.warnings().to_vec());
        if session.format == Format::Table && self.until.is_none() {
            session.note(format_args!("watching from transaction {}; Ctrl-C ends it", watch.tx()));
        }
        let diffs = watch.until(self.until.unwrap_or(u64::MAX));
        if session.format == Format::Parquet {
            return Ok(whilom::output::write_diffs_parquet(&mut session.out, &diffs.collect::<Result<Vec<_>, _>>()?)?);
        }
        for (position, diff) in diffs.enumerate() {
            let mut diff = diff?;
            session.warn(&mut diff.warnings);
            print::next_diff(session, &diff, position == 0)?;
            session.out.flush()?;
        }
        Ok(())
    }
}
