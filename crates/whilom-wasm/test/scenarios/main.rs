//! The native runner of the scenario files, as a module that the package's own engine can load.
#![cfg(target_family = "wasm")]

#[path = "../../src/edge.rs"]
mod edge;
mod host;
#[path = "../../../../tests/tests/specs/proof.rs"]
mod proof;
#[path = "../../../../tests/tests/specs/render.rs"]
mod render;
#[path = "../../../../tests/tests/specs/session.rs"]
mod session;
#[path = "../../../../tests/tests/specs/transcript.rs"]
mod transcript;

use whilom::{Error, ErrorCode, Result};

/// Plays the scenario of this name in a file's text, with demand on and off, and returns its number of steps.
fn answer(name: &str, file: &[u8], _: Option<&[u8]>) -> Result<Vec<u8>> {
    let scenarios = transcript::parse(&String::from_utf8_lossy(file));
    let (_, steps) = scenarios.iter().find(|(own, _)| own == name).expect("the file has that scenario");
    transcript::check(steps, &[(None, true), (None, false)]).map_err(|fault| Error::new(ErrorCode::Input, fault))?;
    Ok(steps.len().to_string().into_bytes())
}
