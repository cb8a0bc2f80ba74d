use whilom::{Answer, Database, Options, Result};
use whilom_protocol::options::ReadOptions;

use crate::arguments::Question;
use crate::failure::Done;
use crate::print::{self, Origin};
use crate::session::Session;

/// Answer a goal from a store, about now unless asked otherwise
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom query hr.whilom 'job(alice, C)'
  whilom query hr.whilom 'job(P, acme)' --at 2021-06-01 --as-of 3
  whilom query hr.whilom 'job(P, C)' --ever --format csv > job.csv
  whilom query hr.whilom 'left(P) :- past job(P, _), not job(P, _). ?- left(P).'")]
pub struct Query {
    #[command(flatten)]
    question: Question<ReadOptions>,
}

impl Query {
    pub fn run(self, session: &mut Session) -> Done {
        answer(self.question, session, Database::query_with)
    }
}

/// Prints what `ask` answers, in whichever language it reads.
pub fn answer(
    question: Question<ReadOptions>,
    session: &mut Session,
    ask: fn(&Database, &str, &Options) -> Result<Answer>,
) -> Done {
    let (path, text, options) = question.read(session)?;
    let db = session.open(&path)?;
    let mut answers = std::mem::ManuallyDrop::new([session.work(|| ask(&db, &text, &options))?]);
    // A slow reader of the output does not keep the store open.
    drop(db);
    session.warn(&mut answers[0].warnings);
    print::answers(session, &answers[..], Origin::store(&options))
}
