//! `.list` and `.rules`, which tell what is stored from what is not.

use std::collections::BTreeMap;
use std::time::Duration;

use whilom::{ErrorCode, Name, Options, RelationSchema, Scratchpad, Value};

use super::Shell;
use crate::commands::{columns_of, write_program};
use crate::failure::Done;
use crate::print::{self, Records, counted, one_line};

/// How long a derived relation may take to count, so that one huge relation does not hold up the list.
const COUNTING_TIME: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Entry<'a> {
    arity: usize,
    stored: Option<&'a RelationSchema>,
    unstored_rules: u64,
}

pub fn relations(shell: &mut Shell) -> Done {
    let options = shell.options().count();
    let schema = shell.pad.database().schema(&options)?;
    let mut entries = BTreeMap::<Name, Entry>::new();
    for stored in &schema.relations {
        entries.insert(
            stored.name.clone(),
            Entry { arity: stored.columns.len(), stored: Some(stored), unstored_rules: 0 },
        );
    }
    for (name, arity) in shell.pad.rules().iter().flat_map(|rule| &rule.heads) {
        entries.entry(name.clone()).or_insert(Entry { arity: *arity, ..Entry::default() }).unstored_rules += 1;
    }
    let (rows, _) =
        shell.work(|pad| entries.iter().map(|(name, entry)| record(pad, name, entry, &options)).collect())?;
    let headings = &["relation", "columns", "rows", "statements", "stored rules", "unstored rules"];
    let mut table = Vec::new();
    Records { headings, rows }.write_table(&mut table)?;
    let when = match shell.when {
        Some(whilom::When::At(time)) => format!("at {}", time.short()),
        Some(_) => "at any time".into(),
        None => "now".into(),
    };
    let (table, relations) = (String::from_utf8_lossy(&table), counted(entries.len() as u64, "relation"));
    shell.say(&format!("{table}({relations} in transaction {}, with the rows that hold {when})", schema.tx))
}

fn record(pad: &mut Scratchpad, name: &str, entry: &Entry, options: &Options) -> whilom::Result<Vec<Value>> {
    let (statements, rules) = entry.stored.map_or((0, 0), |stored| (stored.statements, stored.rules as u64));
    let variables: Vec<_> = (0..entry.arity).map(|column| format!("X{column}")).collect();
    let timeout = Some(COUNTING_TIME).filter(|_| rules + entry.unstored_rules > 0).or(options.timeout);
    let rows = match pad.query(&format!("{name}({})", variables.join(", ")), &Options { timeout, ..options.clone() }) {
        Ok(answer) => print::count(answer.tuples as u64),
        Err(error) if error.code == ErrorCode::Cancelled => return Err(error),
        Err(error) => format!("? ({})", error.code.name()).as_str().into(),
    };
    let columns = entry.stored.map_or_else(|| vec!["_"; entry.arity].join(", "), columns_of);
    let counts = [statements, rules, entry.unstored_rules].map(print::count);
    Ok([name.into(), columns.into(), rows].into_iter().chain(counts).collect())
}

/// With a relation, only the programs that mention it and the unstored rules that conclude it.
pub fn rules(shell: &mut Shell, relation: &str) -> Done {
    let schema = shell.pad.database().schema(&shell.options())?;
    let mentions =
        |text: &str| relation.is_empty() || whilom_lang::tokens(text).any(|(_, word)| text[word] == *relation);
    let mut stored = Vec::new();
    for program in schema.programs.iter().filter(|program| mentions(&program.text)) {
        write_program(&mut stored, &program.name, &program.text)?;
    }
    let unstored =
        shell.pad.rules().iter().zip(1..).filter(|(rule, _)| relation.is_empty() || rule.concludes(relation));
    let unstored: String = unstored.map(|(rule, number)| format!("\n{number:3}  {}", one_line(&rule.text))).collect();
    let or_none = |text: &str| if text.is_empty() { " none".into() } else { format!("\n{}", text.trim_matches('\n')) };
    shell.say(&format!("Stored:{}\nNot stored:{}", or_none(&String::from_utf8_lossy(&stored)), or_none(&unstored)))
}
