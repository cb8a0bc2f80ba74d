//! The verbs of a store, each of which reads its options and makes one call.

use std::path::PathBuf;

use pyo3::prelude::*;
use whilom::output::write_json;
use whilom::{Backend, Database, Erase, Outcome, Report};
use whilom_protocol::options::{
    AboutOptions, CallOptions, CheckOptions, CopyOptions, DumpOptions, EraseOptions, ExecuteOptions, ImportOptions,
    LoadOptions, LogOptions, ReadOptions, RecallOptions, State as StateOptions, WhyOptions, WriteOptions,
};

use crate::answer::Answer;
use crate::calling::{Call, Result, input, json, worded, written};
use crate::changes::{Changed, Changes, changed};
use crate::model::Model;
use crate::options::{self, Keywords, Params, call, parse};
use crate::stream::Stream;
use crate::{from_arrow, from_rows, values};

/// The JSON of a script's report if it wrote, that of its warnings, and its answers.
pub type Executed = (Option<String>, String, Vec<Answer>);

pub fn executed(outcome: Outcome) -> Executed {
    (
        outcome.report.map(reported),
        json(&worded(outcome.warnings)),
        outcome.answers.into_iter().map(Answer::from).collect(),
    )
}

fn reported(mut report: Report) -> String {
    report.warnings = worded(report.warnings);
    json(&report)
}

const BACKENDS: [(&str, Backend); 2] = [("redb", Backend::Redb), ("sqlite", Backend::Sqlite)];

fn backend(name: &str) -> Result<Backend> {
    let known = BACKENDS.into_iter().find_map(|(known, backend)| (known == name).then_some(backend));
    known.ok_or_else(|| input(format!(r#"there is no backend {name:?}: give "redb" or "sqlite""#)))
}

#[pyclass(frozen, module = "whilom._native")]
pub struct Store(Database);

#[pymethods]
impl Store {
    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf) -> Result<Self> {
        Call::default().run(py, |_| Database::open(path)).map(Self)
    }

    #[staticmethod]
    fn create(py: Python<'_>, path: PathBuf, kind: &str) -> Result<Self> {
        let kind = backend(kind)?;
        Call::default().run(py, |_| Database::create(path, kind)).map(Self)
    }

    #[staticmethod]
    fn open_or_create(py: Python<'_>, path: PathBuf, kind: &str) -> Result<Self> {
        let kind = backend(kind)?;
        Call::default().run(py, |_| Database::open_or_create(path, kind)).map(Self)
    }

    #[staticmethod]
    fn memory() -> Self {
        Self(Database::memory())
    }

    #[staticmethod]
    fn restore(path: Option<PathBuf>, dump: &Bound<'_, PyAny>, kind: &str, keywords: Keywords) -> Result<Self> {
        let (mut call, kind) = (call::<CopyOptions>(None, keywords)?, backend(kind)?);
        let (dump, stream) = Stream::to_read(dump, &mut call.options)?;
        let restored = call.run(keywords.py(), |options| match path {
            Some(path) => Database::restore(path, kind, dump, options).map(|(database, _)| database),
            None => Database::restore_in_memory(dump, options),
        });
        stream.raised().and(restored).map(Self)
    }

    fn with_model(&self, model: &Model) -> Self {
        Self(self.0.clone().with_model(&model.0))
    }

    fn with_words_only(&self, relation: &str) -> Self {
        Self(self.0.clone().with_words_only(relation))
    }

    fn index(&self, keywords: Keywords) -> Result<String> {
        Ok(json(&call::<CallOptions>(None, keywords)?.run(keywords.py(), |options| self.0.index(options))?))
    }

    fn dump(&self, file: &Bound<'_, PyAny>, keywords: Keywords) -> Result<String> {
        let call = call::<DumpOptions>(None, keywords)?;
        if !file.hasattr("write")? {
            let path: PathBuf = file.extract()?;
            return Ok(json(&call.run(file.py(), |options| self.0.dump_to(path, options))?));
        }
        let stream = Stream::new(file);
        let dumped = call.run(file.py(), |options| self.0.dump(stream.clone(), options));
        Ok(json(&stream.raised().and(dumped)?))
    }

    fn backup(&self, path: PathBuf, kind: Option<&str>, keywords: Keywords) -> Result<String> {
        let (call, kind) = (call::<CopyOptions>(None, keywords)?, kind.map(backend).transpose()?);
        Ok(json(&call.run(keywords.py(), |options| self.0.backup(path, kind, options))?))
    }

    fn verify(&self, keywords: Keywords) -> Result<String> {
        Ok(json(&call::<CallOptions>(None, keywords)?.run(keywords.py(), |options| self.0.verify(options))?))
    }

    fn erase(
        &self,
        patterns: Vec<String>,
        params: Params,
        values: Vec<Bound<PyAny>>,
        keywords: Keywords,
    ) -> Result<String> {
        let value = |value| values::value(value).map(Erase::Value).map_err(|failure| failure.about("value"));
        let patterns = patterns.iter().map(|pattern| Ok(Erase::Pattern(pattern)));
        let what = Erase::All(patterns.chain(values.iter().map(value)).collect::<Result<_>>()?);
        let call = call::<EraseOptions>(params, keywords)?;
        Ok(json(&call.run(keywords.py(), |options| self.0.erase(&what, options))?))
    }

    fn backend(&self) -> Option<&str> {
        BACKENDS.into_iter().find_map(|(name, backend)| (Some(backend) == self.0.backend()).then_some(name))
    }

    fn execute(&self, script: &str, params: Params, keywords: Keywords) -> Result<Executed> {
        let call = call::<ExecuteOptions>(params, keywords)?;
        call.run(keywords.py(), |options| self.0.execute_with(script, options).map(executed))
    }

    fn define(&self, name: &str, text: &str, keywords: Keywords) -> Result<String> {
        let call = call::<WriteOptions>(None, keywords)?;
        call.run(keywords.py(), |options| self.0.define_with(name, text, options)).map(reported)
    }

    fn import_files(&self, paths: Vec<PathBuf>, relation: Option<&str>, keywords: Keywords) -> Result<String> {
        let (call, import) = parse::<ImportOptions>(None, keywords)?;
        call.run(keywords.py(), |options| self.0.import_with(&paths, relation, &import, options)).map(reported)
    }

    fn load(
        &self,
        relation: &str,
        data: &Bound<'_, PyAny>,
        columns: Option<Vec<String>>,
        keywords: Keywords,
    ) -> Result<String> {
        let (call, import) = parse::<LoadOptions>(None, keywords)?;
        let records = match data.getattr_opt("__arrow_c_stream__")? {
            Some(export) => from_arrow::records(&export.call0()?, columns, &call)?,
            None => from_rows::records(data, columns, &call)?,
        };
        call.run(data.py(), |options| self.0.load_with(relation, records, &import, options)).map(reported)
    }

    fn query(&self, text: &str, params: Params, keywords: Keywords) -> Result<Answer> {
        call::<ReadOptions>(params, keywords)?
            .run(keywords.py(), |options| self.0.query_with(text, options))
            .map(Answer::from)
    }

    #[cfg(feature = "sparql")]
    fn sparql(&self, text: &str, params: Params, keywords: Keywords) -> Result<Answer> {
        call::<ReadOptions>(params, keywords)?
            .run(keywords.py(), |options| whilom_sparql::query(&self.0, text, options))
            .map(Answer::from)
    }

    /// The results in a standard format, and the messages of their warnings.
    #[cfg(feature = "sparql")]
    fn sparql_results(
        &self,
        text: &str,
        format: &str,
        params: Params,
        keywords: Keywords,
    ) -> Result<(String, Vec<String>)> {
        let format = whilom_sparql::Format::named(format)?;
        call::<ReadOptions>(params, keywords)?.run(keywords.py(), |options| {
            let (mut results, mut out) =
                (whilom_sparql::results(&self.0, text, &Default::default(), options)?, Vec::new());
            let failure = |error: std::io::Error| whilom::Error::new(whilom::ErrorCode::Input, error.to_string());
            results.write(format, &mut out).map_err(|error| error.downcast().unwrap_or_else(failure))?;
            Ok((
                String::from_utf8_lossy(&out).into_owned(),
                worded(results.answer.warnings).into_iter().map(|warning| warning.message).collect(),
            ))
        })
    }

    fn explain(&self, text: &str, params: Params, keywords: Keywords) -> Result<Answer> {
        call::<ReadOptions>(params, keywords)?
            .run(keywords.py(), |options| self.0.explain(text, options))
            .map(Answer::from)
    }

    #[cfg(feature = "cypher")]
    fn cypher(&self, text: &str, params: Params, keywords: Keywords) -> Result<Answer> {
        call::<ReadOptions>(params, keywords)?
            .run(keywords.py(), |options| whilom_cypher::query(&self.0, text, options))
            .map(Answer::from)
    }

    fn why(&self, text: &str, params: Params, keywords: Keywords) -> Result<Proved> {
        call::<WhyOptions>(params, keywords)?.run(keywords.py(), |options| self.0.why_with(text, options)).map(Proved)
    }

    fn diff(&self, text: &str, params: Params, since: &Bound<'_, PyAny>, keywords: Keywords) -> Result<Changed> {
        let (call, since) = (call::<ReadOptions>(params, keywords)?, options::state("since", since)?);
        call.run(keywords.py(), |options| self.0.diff_with(text, since, options)).map(changed)
    }

    fn history(&self, text: &str, params: Params, keywords: Keywords) -> Result<Answer> {
        let call = call::<ReadOptions>(params, keywords)?;
        call.run(keywords.py(), |options| self.0.history_with(text, options).map(Answer::from))
    }

    fn watch(&self, text: &str, params: Params, since: &Bound<'_, PyAny>, keywords: Keywords) -> Result<Changes> {
        let (call, since) = (call::<ReadOptions>(params, keywords)?, options::state("since", since)?);
        Changes::start(keywords.py(), call, |options| self.0.watch_with(text, since, options))
    }

    fn prepare(&self, py: Python<'_>, text: &str) -> Result<Goal> {
        Call::default().run(py, |_| self.0.prepare(text)).map(Goal)
    }

    fn snapshot(&self, as_of: &Bound<'_, PyAny>) -> Result<State> {
        let state = options::state("as_of", as_of)?;
        Call::default().run(as_of.py(), |_| self.0.snapshot(state)).map(State)
    }

    fn recall(&self, text: &str, about: Option<&Bound<'_, PyAny>>, keywords: Keywords) -> Result<String> {
        let mut call = call::<RecallOptions>(None, keywords)?;
        call.options.about = about.map(values::value).transpose().map_err(|failure| failure.about("about"))?;
        let mut recall = call.run(keywords.py(), |options| self.0.recall_with(text, options))?;
        recall.warnings = worded(recall.warnings);
        Ok(json(&recall))
    }

    fn about(&self, value: &Bound<'_, PyAny>, keywords: Keywords) -> Result<String> {
        let value = values::value(value).map_err(|failure| failure.about("value"))?;
        let call = call::<AboutOptions>(None, keywords)?;
        let mut about = call.run(keywords.py(), |options| self.0.about_with(value, options))?;
        about.warnings = worded(about.warnings);
        Ok(json(&about))
    }

    fn check(&self, keywords: Keywords) -> Result<(String, bool)> {
        let check = call::<CheckOptions>(None, keywords)?.run(keywords.py(), |options| self.0.check(options))?;
        Ok((json(&check), check.failed))
    }

    fn log(&self, keywords: Keywords) -> Result<String> {
        call::<LogOptions>(None, keywords)?.run(keywords.py(), |options| Ok(json(&self.0.log(options)?)))
    }

    fn schema(&self, keywords: Keywords) -> Result<String> {
        call::<StateOptions>(None, keywords)?.run(keywords.py(), |options| Ok(json(&self.0.schema(options)?)))
    }

    fn graph(&self, text: &str, keywords: Keywords) -> Result<String> {
        call::<StateOptions>(None, keywords)?.run(keywords.py(), |options| self.0.graph(text, options))
    }
}

#[pyclass(frozen, module = "whilom._native")]
pub struct Goal(whilom::Prepared);

#[pymethods]
impl Goal {
    fn query(&self, params: Params, keywords: Keywords) -> Result<Answer> {
        call::<ReadOptions>(params, keywords)?
            .run(keywords.py(), |options| self.0.query_with(options))
            .map(Answer::from)
    }
}

#[pyclass(frozen, module = "whilom._native")]
pub struct State(whilom::Snapshot);

#[pymethods]
impl State {
    fn tx(&self) -> u64 {
        self.0.tx()
    }

    fn query(&self, text: &str, params: Params, keywords: Keywords) -> Result<Answer> {
        call::<ReadOptions>(params, keywords)?
            .run(keywords.py(), |options| self.0.query_with(text, options))
            .map(Answer::from)
    }
}

#[pyclass(frozen, module = "whilom._native")]
pub struct Proved(whilom::why::Proof);

#[pymethods]
impl Proved {
    fn json(&self, py: Python<'_>) -> PyResult<String> {
        written(py, |out| write_json(out, &self.0))
    }

    fn tree(&self, py: Python<'_>) -> PyResult<String> {
        written(py, |out| whilom_cli::write_proof_tree(out, &self.0))
    }

    fn dot(&self, py: Python<'_>) -> PyResult<String> {
        written(py, |out| whilom_cli::write_proof_dot(out, &self.0))
    }
}
