//! A script's errors and warnings, alone or against a store.

use std::borrow::Cow;
use std::ops::Range;
use std::path::PathBuf;

use serde_json::{Value as Json, json};
use whilom::{Database, Error, ErrorCode, Name, Options, RelationSchema, Result, Warning};
use whilom_core::Term;
use whilom_lang::{Context, Relation, RuleSet, Schema, is_bare_word, parse_script};

use super::document::Document;
use crate::session::spelling;

/// The protocol's numbers for severities.
const ERROR: u8 = 1;
const WARNING: u8 = 2;

pub struct Checker {
    /// It is opened for each use, as an erasure or a restore puts another file in its place.
    pub store: Option<PathBuf>,
    pub options: Options,
}

struct Finding {
    /// A warning has none.
    code: Option<ErrorCode>,
    message: String,
    /// Empty, at the start, if it is about no part of the script.
    range: Range<usize>,
}

impl Checker {
    /// A store that cannot be read has none. The diagnostics say why.
    pub fn stored_relations(&self) -> Vec<RelationSchema> {
        let schema = self.store.as_ref().and_then(|path| Database::open(path).ok()?.schema(&self.options).ok());
        schema.map(|schema| schema.relations).unwrap_or_default()
    }

    pub fn diagnostics(&self, document: &Document) -> Vec<Json> {
        let findings = match &self.store {
            None => alone(document),
            Some(path) => Database::open(path)
                .and_then(|db| self.against(&db, document))
                .unwrap_or_else(|error| vec![Finding::of_error(&error)]),
        };
        let diagnostic = |Finding { code, message, range }| {
            let mut diagnostic =
                json!({"range": document.range(range), "severity": WARNING, "source": "whilom", "message": message});
            if let Some(code) = code {
                (diagnostic["severity"], diagnostic["code"]) = (ERROR.into(), code.name().into());
            }
            diagnostic
        };
        findings.into_iter().map(diagnostic).collect()
    }

    /// As `exec` checks it or, if it has rules outside a program and no goal, as `define` does.
    fn against(&self, db: &Database, document: &Document) -> Result<Vec<Finding>> {
        let as_script = self.lint(db, document.text())?;
        let is_unstored = as_script.iter().any(|finding| finding.code == Some(ErrorCode::Ambiguous));
        if !is_unstored || parse_script(document.source.clone()).has_goals() {
            return Ok(as_script);
        }
        let stem = document.uri().rsplit('/').next().and_then(|file| file.split('.').next());
        let opening = format!("program {} {{", stem.filter(|stem| is_bare_word(stem)).unwrap_or("unnamed"));
        let mut as_program = self.lint(db, &format!("{opening}{}\n}}", document.text()))?;
        let unwrapped = |offset: usize| offset.saturating_sub(opening.len()).min(document.text().len());
        as_program.iter_mut().for_each(|own| own.range = unwrapped(own.range.start)..unwrapped(own.range.end));
        // A script with writes or programs of its own is no program's body.
        let errors = |findings: &[Finding]| findings.iter().filter(|finding| finding.code.is_some()).count();
        Ok(if errors(&as_program) < errors(&as_script) { as_program } else { as_script })
    }

    fn lint(&self, db: &Database, text: &str) -> Result<Vec<Finding>> {
        let lint = db.lint(text, true, &self.options)?;
        // Parameters get their values only when the script runs.
        let is_real = |error: &&Error| !error.hint.terms().any(|term| matches!(term, Term::Parameter(_)));
        let errors = lint.errors.iter().filter(is_real).map(Finding::of_error);
        Ok(errors.chain(lint.warnings.into_iter().map(Finding::of_warning)).collect())
    }
}

/// As `run` checks it. A relation that it only reads may come from a store or a folder, so that is a warning.
fn alone(document: &Document) -> Vec<Finding> {
    let parsed = parse_script(document.source.clone());
    let check = |inputs: Vec<_>| match parsed.clone().check(Context {
        schema: &Inputs(inputs),
        rules: &RuleSet::default(),
        against_store: false,
    }) {
        Ok(script) => script.warnings.into_iter().map(Finding::of_warning).collect(),
        Err(first) => Vec::from_iter(std::iter::once(&first).chain(&first.more).map(Finding::of_error)),
    };
    let is_unknown = |finding: &Finding| finding.code == Some(ErrorCode::UnknownRelation);
    let findings = check(Vec::new());
    if !findings.iter().any(is_unknown) {
        return findings;
    }
    let is_defined = |name: &str| document.definitions().iter().any(|definition| *definition.relation == *name);
    let mut others = check(parsed.relations().into_iter().filter(|relation| !is_defined(&relation.name)).collect());
    others.retain(|finding| !is_unknown(finding));
    findings.into_iter().filter(is_unknown).map(|unknown| Finding { code: None, ..unknown }).chain(others).collect()
}

/// Relations that are only supposed to exist. One may be a slip, so no other name is compared with them.
struct Inputs(Vec<Relation>);

impl Schema for Inputs {
    fn relation(&self, name: &str) -> Option<Cow<'_, Relation>> {
        self.0.relation(name)
    }

    fn names(&self) -> Vec<Name> {
        Vec::new()
    }
}

impl Finding {
    fn of_error(error: &Error) -> Self {
        Self { code: Some(error.code), ..Self::of_warning(Warning::new(error.to_message(), error.place.clone())) }
    }

    fn of_warning(mut warning: Warning) -> Self {
        warning.word(spelling);
        Self { code: None, message: warning.message, range: warning.place.map_or(0..0, |place| place.range) }
    }
}
