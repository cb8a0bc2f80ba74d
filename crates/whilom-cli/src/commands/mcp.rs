use std::path::PathBuf;

use whilom::{Backend, Database};
use whilom_protocol::Verb;

use crate::arguments::ModelOption;
use crate::failure::{Done, Failure};
use crate::session::Session;
use crate::{mcp, server};

/// Serve a store to a language model, over the Model Context Protocol on standard input and output
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom mcp memory.whilom
  whilom mcp hr.whilom --read-only --timeout 10s

A call has 30s unless it asks otherwise. --timeout, --threads and --memory are the most that it may ask for.
By default that is every core and an eighth of the machine's memory, since four calls run at once.")]
pub struct Mcp {
    /// The store, which is created if there is none and the server may write
    db: PathBuf,
    /// Let calls drop or alter constraints, keys and the rules that constraints read, and erase
    #[arg(long)]
    admin: bool,
    /// Offer no tool that writes
    #[arg(long, conflicts_with = "admin")]
    read_only: bool,
    /// Also offer the tool graph_query, which answers Cypher and SPARQL
    #[arg(long)]
    graph_queries: bool,
    #[command(flatten)]
    model: ModelOption,
}

impl Mcp {
    pub fn run(self, session: &mut Session) -> Done {
        if self.graph_queries && Verb::languages().next().is_none() {
            return Err(Failure::usage("this build has neither Cypher nor SPARQL; leave out --graph-queries"));
        }
        self.model.load(session)?;
        if !self.read_only && !self.db.exists() {
            Database::open_or_create(&self.db, Backend::Redb)?.index_everything(&session.options())?;
        }
        mcp::serve(server::open(&self.db, !self.read_only, self.admin, session)?, self.graph_queries)
    }
}
