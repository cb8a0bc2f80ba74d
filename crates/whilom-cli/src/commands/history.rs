use whilom_protocol::options::ReadOptions;

use crate::arguments::Question;
use crate::failure::Done;
use crate::print;
use crate::session::Session;

/// Show each row that a goal has had, with its validity in each run of transactions
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom history hr.whilom 'job(alice, C)'
  whilom history hr.whilom 'reports(alice, B)' --at 2024-01-01 --format json")]
pub struct History {
    #[command(flatten)]
    question: Question<ReadOptions>,
}

impl History {
    pub fn run(self, session: &mut Session) -> Done {
        let (path, text, options) = self.question.read(session)?;
        let mut history = session.work(|| session.open(&path)?.history_with(&text, &options))?;
        session.warn(&mut history.answer.warnings);
        print::history(session, &history)
    }
}
