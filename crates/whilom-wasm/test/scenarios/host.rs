//! Stands in for the runner's own `host.rs`, with no files and no second thread.

use std::collections::BTreeMap;

use whilom::{Backend, Cancel, Database, ImportOptions, Options, Outcome, Report, Result};

#[derive(Default)]
pub struct Folder(BTreeMap<String, String>);

impl Folder {
    pub fn create(&self, _: Backend) -> Database {
        unreachable!("every store is in memory")
    }

    pub fn open(&self) -> Database {
        unreachable!("every store is in memory")
    }

    pub fn write(&mut self, name: &str, text: &str) {
        self.0.insert(name.into(), text.into());
    }

    pub fn run(&self, script: &str, with_facts: bool, options: &Options) -> Result<Outcome> {
        let names: Vec<_> = self.0.keys().map(String::as_str).filter(|_| with_facts).collect();
        whilom::run_on(script, &self.files(&names), &ImportOptions::default(), options)
    }

    pub fn import(
        &self,
        db: &Database,
        names: &[&str],
        relation: Option<&str>,
        import: &ImportOptions,
        options: &Options,
    ) -> Result<Report> {
        db.import_bytes(&self.files(names), relation, import, options)
    }

    fn files<'a>(&'a self, names: &[&'a str]) -> Vec<(&'a str, &'a [u8])> {
        names.iter().map(|&name| (name, self.0[name].as_bytes())).collect()
    }
}

pub fn cancelling<T>(cancel: &Cancel, rows: u64, call: impl FnOnce() -> T) -> T {
    let cancel = cancel.clone();
    let beat = move || {
        if cancel.rows_handled() >= rows {
            cancel.cancel();
        }
    };
    whilom_core::with_heartbeat(beat, call)
}
