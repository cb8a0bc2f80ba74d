//! What a transcript needs of the machine: files and a second thread. WebAssembly has a stand-in for this module.

use std::path::PathBuf;

use tempfile::TempDir;
use whilom::{Backend, Cancel, Database, ImportOptions, Options, Outcome, Report, Result};

/// Holds the store's file and the data files.
pub struct Folder(TempDir);

impl Default for Folder {
    fn default() -> Self {
        Self(tempfile::tempdir().unwrap())
    }
}

impl Folder {
    pub fn create(&self, backend: Backend) -> Database {
        Database::create(self.path("store"), backend).unwrap()
    }

    pub fn open(&self) -> Database {
        Database::open(self.path("store")).unwrap()
    }

    pub fn write(&mut self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn run(&self, script: &str, with_facts: bool, options: &Options) -> Result<Outcome> {
        whilom::run_with(script, with_facts.then(|| self.0.path()), &ImportOptions::default(), options)
    }

    pub fn import(
        &self,
        db: &Database,
        names: &[&str],
        relation: Option<&str>,
        import: &ImportOptions,
        options: &Options,
    ) -> Result<Report> {
        let paths: Vec<_> = names.iter().map(|name| self.path(name)).collect();
        db.import_with(&paths, relation, import, options)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}

/// Runs `call`, and cancels it once it has handled `rows` rows.
pub fn cancelling<T>(cancel: &Cancel, rows: u64, call: impl FnOnce() -> T) -> T {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while cancel.rows_handled() < rows && !cancel.is_cancelled() {
                std::thread::yield_now();
            }
            cancel.cancel();
        });
        let result = call();
        cancel.cancel();
        result
    })
}
