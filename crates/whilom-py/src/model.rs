//! The arguments `model` and `embed`.

use std::path::PathBuf;

use pyo3::prelude::*;
use whilom::{Error, ErrorCode};

use crate::calling::{self, Call, Result, input};

#[pyclass(frozen, module = "whilom._native")]
pub struct Model(pub whilom::Model);

#[pymethods]
impl Model {
    #[staticmethod]
    fn load(py: Python<'_>, source: PathBuf) -> Result<Self> {
        Call::default().run(py, |_| whilom::Model::load(source)).map(Self)
    }

    #[staticmethod]
    fn of_function(name: Option<&str>, embed: Bound<'_, PyAny>) -> Result<Self> {
        if !embed.is_callable() {
            return Err(input("embed must be a function from a list of texts to a vector for each"));
        }
        let embed = embed.unbind();
        Ok(Self(whilom::Model::from_fn(name, move |texts| Python::attach(|py| vectors(embed.bind(py), texts)))))
    }
}

fn vectors(embed: &Bound<'_, PyAny>, texts: &[&str]) -> whilom::Result<Vec<Vec<f32>>> {
    let vectors = embed.call1((texts,)).map_err(|exception| {
        let error = Error::new(ErrorCode::Input, format!("embed raised {exception}"));
        calling::raise_instead(exception);
        error
    })?;
    // An array makes its own lists far sooner than its items can be read one by one.
    vectors.call_method0("tolist").unwrap_or(vectors).extract().map_err(|cause: PyErr| {
        Error::new(ErrorCode::Input, format!("embed must return a list of numbers for each text ({cause})"))
    })
}
