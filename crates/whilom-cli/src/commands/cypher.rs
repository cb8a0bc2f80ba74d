use whilom_protocol::options::ReadOptions;

use crate::arguments::Question;
use crate::failure::Done;
use crate::session::Session;

/// Answer a Cypher query that reads a store, about now unless asked otherwise
#[derive(clap::Args)]
#[command(
    mut_arg("text", |text| text.help("A Cypher query, or - for standard input")),
    after_help = "\
Examples:
  whilom cypher hr.whilom \"MATCH (p)-[:job]->(c) WHERE p = 'alice' RETURN c\"
  whilom cypher hr.whilom 'MATCH (p)-[:job]->(c) RETURN c, count(*)' --at 2021-06-01
  whilom cypher hr.whilom \"CALL whilom.goal('reports(P, B)') YIELD P, B, valid_from, valid_to\"

A relation of one column is a label. One of two is a relationship's type, and a property of its first column.
In a wider one, the other columns are the relationship's properties. A node is its value."
)]
pub struct Cypher {
    #[command(flatten)]
    question: Question<ReadOptions>,
}

impl Cypher {
    pub fn run(self, session: &mut Session) -> Done {
        super::query::answer(self.question, session, whilom_cypher::query)
    }
}
