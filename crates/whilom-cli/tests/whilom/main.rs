//! The `whilom` command, run as users run it.
//!
//! `WHILOM_BLESS=1 cargo test -p whilom-cli` rewrites the expected output of the examples and the docs;
//! `WHILOM_BLESS=cli.md,org-chart.dl` rewrites it for those files only.

mod bad_input;
mod commands;
#[cfg(unix)]
mod completions;
#[cfg(unix)]
mod docs;
mod examples;
mod finding;
mod keeping;
mod lsp;
#[cfg(feature = "model")]
mod meaning;
mod parquet;
mod serve;
#[cfg(unix)]
mod shell;
#[cfg(unix)]
mod terminal;
mod text;
mod watch;
mod why;

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value as Json;

const WHILOM: &str = env!("CARGO_BIN_EXE_whilom");

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn is_blessing(file: &Path) -> bool {
    std::env::var("WHILOM_BLESS").is_ok_and(|names| names == "1" || names.split(',').any(|name| file.ends_with(name)))
}

fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect();
    paths.sort();
    paths
}

/// A scratch folder to run commands in.
struct Folder(tempfile::TempDir);

struct Ran {
    out: String,
    err: String,
}

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    /// Runs `whilom` with arguments that are quoted as in a shell, and checks its exit status.
    #[track_caller]
    fn run(&self, status: i32, arguments: &str) -> Ran {
        self.pipe("", status, arguments)
    }

    #[track_caller]
    fn pipe(&self, input: &str, status: i32, arguments: &str) -> Ran {
        let mut command = Command::new(WHILOM);
        command.current_dir(self.0.path()).args(shlex::split(arguments).unwrap()).write_stdin(input);
        let output = command.assert().code(status).get_output().clone();
        Ran { out: String::from_utf8(output.stdout).unwrap(), err: String::from_utf8(output.stderr).unwrap() }
    }

    #[track_caller]
    fn json(&self, status: i32, arguments: &str) -> Vec<Json> {
        let out = self.run(status, &format!("{arguments} --format json")).out;
        out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
