//! The verbs that need no store, and the command line.

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use whilom_protocol::options::RunOptions;

use crate::calling::{Call, Result};
use crate::database::{Executed, executed};
use crate::model::Model;
use crate::options::{Keywords, Params, parse};

#[pyfunction]
pub fn run(
    script: &str,
    params: Params,
    facts: Option<PathBuf>,
    model: Option<&Model>,
    keywords: Keywords,
) -> Result<Executed> {
    let (mut call, import) = parse::<RunOptions>(params, keywords)?;
    call.options.model = model.map(|model| model.0.clone());
    call.run(keywords.py(), |options| whilom::run_with(script, facts.as_deref(), &import, options).map(executed))
}

#[pyfunction]
pub fn format(py: Python<'_>, script: &str) -> Result<String> {
    Call::default().run(py, |options| whilom::format(script, options))
}

#[pyfunction]
pub fn graph(py: Python<'_>, script: &str) -> Result<String> {
    Call::default().run(py, |options| whilom::graph(script, options))
}

#[pyfunction]
pub fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| whilom_cli::run(arguments))
}
