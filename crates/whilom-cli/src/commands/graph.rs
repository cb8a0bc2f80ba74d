use whilom_protocol::options::{Params, State};

use super::subject::{self, Subject};
use crate::failure::Done;
use crate::print;
use crate::session::Session;

/// Write the rules' dependency graph as DOT
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom graph hr.whilom | dot -Tsvg > rules.svg
  whilom graph examples/org-chart.dl")]
pub struct Graph {
    #[command(flatten)]
    subject: subject::Arguments,
    #[command(flatten)]
    params: Params,
    #[command(flatten)]
    state: State,
}

impl Graph {
    pub fn run(self, session: &mut Session) -> Done {
        let mut options = session.settings((self.params, self.state))?.options;
        let dot = match self.subject.open(&mut options)? {
            Subject::Store { db, text } => db.graph(&text, &options)?,
            // A relation that the script only reads is an input, whichever file would fill it.
            Subject::Script { text, .. } => whilom::graph(&text, &options)?,
        };
        print::text(session, "dot", &dot)
    }
}
