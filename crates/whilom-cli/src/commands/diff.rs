use whilom_protocol::options::ReadOptions;
use whilom_protocol::words::AsOf;

use crate::arguments::Question;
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
    question: Question<ReadOptions>,
    /// The earlier state: after this transaction, or at this time. 0 is the empty store
    #[arg(long, value_name = "TX|TIME", allow_hyphen_values = true)]
    since: AsOf,
    /// The later state [default: latest]
    #[arg(long, value_name = "TX|TIME", allow_hyphen_values = true, conflicts_with = "as_of")]
    until: Option<AsOf>,
}

impl Diff {
    pub fn run(self, session: &mut Session) -> Done {
        let (path, text, mut options) = self.question.read(session)?;
        options.as_of = self.until.map_or(options.as_of, |until| until.0);
        let mut diff = session.work(|| session.open(&path)?.diff_with(&text, self.since.0, &options))?;
        session.warn(&mut diff.warnings);
        print::diff(session, &diff)
    }
}
