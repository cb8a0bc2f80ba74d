use std::io::Write;
use std::path::PathBuf;

use serde_json::json;
use whilom::output::to_line;
use whilom_protocol::Access;

use crate::arguments::{Format, ModelOption};
use crate::failure::Done;
use crate::serve::{self, Listener};
use crate::server;
use crate::session::Session;

/// Explore a store in the browser, and serve its JSON API, on this machine only
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom serve hr.whilom
  whilom serve hr.whilom --write --port 8080

It prints the page's address, whose token is new each time and is the key to the store.
A request has --timeout, --threads and --memory, and may ask for less. By default that is 30s,
every core, and an eighth of the machine's memory, since four requests run at once.")]
pub struct Serve {
    /// The store, which is created if there is none and the server may write
    db: PathBuf,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Let requests write, but not weaken a constraint or erase
    #[arg(long)]
    write: bool,
    /// Let requests write, weaken constraints and erase
    #[arg(long)]
    admin: bool,
    #[command(flatten)]
    model: ModelOption,
}

impl Serve {
    pub fn run(self, session: &mut Session) -> Done {
        self.model.load(session)?;
        let listener = Listener::bind(self.port.unwrap_or(0))?;
        let service = server::open(&self.db, self.write, self.admin, session)?;
        session.cancel_on_interrupt();
        let terms = if service.access == Access::Read { "read-only (--write allows writes)" } else { "with writes" };
        session.note(format_args!("Serving {:?} {terms}. Ctrl-C stops it.", service.name));
        match session.format {
            Format::Json | Format::Jsonl => {
                writeln!(session.out, "{}", to_line(&json!({"url": listener.url(), "token": listener.token()})))?;
            }
            _ => writeln!(session.out, "{}", listener.url())?,
        }
        session.out.flush()?;
        serve::serve(listener, service)
    }
}
