use std::path::PathBuf;
use whilom_protocol::Settings;
use whilom_protocol::options::{Params, RunOptions};

use crate::arguments::{ModelOption, Script};
use crate::failure::Done;
use crate::print::{self, Origin};
use crate::session::Session;

/// Run a script in memory, and answer its goals over the whole timeline
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom run examples/org-chart.dl
  whilom run rules.dl --facts data/ --at 2024-06-01
  whilom run -e 'edge(1, 2). ?- edge($n, Y).' --param n=1 --format json")]
pub struct Run {
    #[command(flatten)]
    script: Script,
    /// Load each data file in this folder, such as NAME.csv, as the relation NAME
    #[arg(long, value_name = "DIR")]
    facts: Option<PathBuf>,
    #[command(flatten)]
    params: Params,
    #[command(flatten)]
    options: RunOptions,
    #[command(flatten)]
    model: ModelOption,
}

impl Run {
    pub fn run(self, session: &mut Session) -> Done {
        let Settings { mut options, import } = session.settings((self.params, self.options))?;
        let script = self.script.read(&mut options)?;
        self.model.load(session)?;
        options.model = session.model.clone();
        let outcome = session.work(|| whilom::run_with(&script, self.facts.as_deref(), &import, &options))?;
        // The process ends next, which frees a large answer sooner than dropping it does.
        let mut outcome = std::mem::ManuallyDrop::new(outcome);
        session.warn(&mut outcome.warnings);
        print::note_if_no_goal(session, &outcome.answers);
        print::answers(session, &outcome.answers, Origin::Script)
    }
}
