//! The language's tests. Most are data, in `../cases/`, behind [`cases::check`].

mod cases;
mod invariants;
mod output;
mod random;
mod scripts;
mod size;
mod trees;

use std::sync::Arc;

use whilom_core::{Result, SourceText};
use whilom_lang::{Context, Parsed, RuleSet, Script, parse_script};

fn source(text: &str) -> Arc<SourceText> {
    Arc::new(SourceText { name: "test".into(), text: text.into() })
}

/// Checks a text as `run` does, with every relation that it mentions taken to exist.
fn check_alone(parsed: Parsed) -> Result<Script> {
    let schema = parsed.relations();
    parsed.check(Context { schema: &schema, rules: &RuleSet::default(), against_store: false })
}

fn script(text: &str) -> Script {
    check_alone(parse_script(source(text))).unwrap_or_else(|error| panic!("{error}"))
}
