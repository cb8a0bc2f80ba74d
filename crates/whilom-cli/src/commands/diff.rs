use whilom::{AsOf, Database};

use crate::arguments::{Question, as_of};
use crate::failure::Done;
use crate::print;
use crate::session::Session;

/// Show the validity that a goal's rows gained and lost between two transactions
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom diff hr.whilom 'job(P, C)' --since 3
  whilom diff hr.whilom 'reports(P, alice)' --since 3 --until 7 --at now
  whilom diff hr.whilom 'job(P, C)' --since 2025-01-01 --format json")]
pub struct Diff {
    #[command(flatten)]
    question: Question,
    /// The earlier state: after this transaction, or at this time. 0 is the empty store
    #[arg(long, value_name = "TX|TIME", allow_hyphen_values = true, value_parser = as_of)]
    since: AsOf,
    /// The later state [default: latest]
    #[arg(long, value_name = "TX|TIME", allow_hyphen_values = true, value_parser = as_of, conflicts_with = "as_of")]
    until: Option<AsOf>,
}

impl Diff {
    pub fn run(self, session: &mut Session) -> Done {
        let mut options = session.options();
        let (path, text) = self.question.read(&mut options)?;
        options.as_of = self.until.unwrap_or(options.as_of);
        let diff = session.work(|| Database::open(path)?.diff_with(&text, self.since, &options))?;
        session.warn(&diff.warnings);
        print::diff(session, &diff)
    }
}
