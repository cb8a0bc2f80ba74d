//! The verbs that write. Each reads its input, and hands it to the course of a transaction in `execute.rs`.

use std::collections::BTreeMap;
use std::path::Path;

use whilom_core::{Name, Result};
use whilom_import::DataFile;
use whilom_lang::{parse_definition_within, parse_script_within};

use super::retry::fingerprint::{self, Contents};
use super::{Writing, reload};
use crate::options::SCRIPT;
use crate::{Database, ImportOptions, Options, Outcome, Report, Transaction};

impl Database {
    /// Runs a script as one transaction, then answers its goals. After any error the store is as it was.
    ///
    /// ```
    /// let db = whilom::Database::memory();
    /// let outcome = db.execute("likes(alice, tea). ?- likes(Who, tea).")?;
    /// assert_eq!((outcome.tx(), outcome.answers[0].len()), (Some(1), 1));
    /// # Ok::<(), whilom::Error>(())
    /// ```
    pub fn execute(&self, script: &str) -> Result<Outcome> {
        self.execute_with(script, &Options::new())
    }

    /// [`Database::execute`], with options.
    pub fn execute_with(&self, script: &str, options: &Options) -> Result<Outcome> {
        let guard = options.guard()?;
        let parsed = parse_script_within(options.source(script, SCRIPT), &guard)?;
        if parsed.has_writes() {
            self.write_script(parsed, fingerprint::of_script(script, options), options, &guard).map(Outcome::from)
        } else {
            self.read_script(parsed, options, &guard)
        }
    }

    /// Stores `text` as `program name { … }`.
    pub fn define(&self, name: &str, text: &str) -> Result<Report> {
        self.define_with(name, text, &Options::new())
    }

    /// [`Database::define`], with options.
    pub fn define_with(&self, name: &str, text: &str, options: &Options) -> Result<Report> {
        let guard = options.guard()?;
        let parsed = parse_definition_within(name, options.source(text, &format!("program {name}")), &guard)?;
        let fingerprint = fingerprint::of("define", options, |hasher| _ = hasher.text(name).text(text));
        Ok(self.write_script(parsed, fingerprint, options, &guard)?.report)
    }

    /// Applies typed writes as one transaction.
    pub fn commit(&self, writes: &Transaction) -> Result<Report> {
        self.commit_with(writes, &Options::new())
    }

    /// [`Database::commit`], with options.
    pub fn commit_with(&self, writes: &Transaction, options: &Options) -> Result<Report> {
        let fingerprint = fingerprint::of("commit", options, |hasher| hasher.transaction(writes));
        self.write(fingerprint, options, &options.guard()?, |writing| writing.apply_steps(writes))
    }

    /// Imports data files as one transaction, each into the relation named by its stem.
    pub fn import(&self, files: &[impl AsRef<Path>]) -> Result<Report> {
        self.import_with(files, None, &ImportOptions::default(), &Options::new())
    }

    /// [`Database::import`], into `relation` if one is given, and with options.
    pub fn import_with(
        &self,
        files: &[impl AsRef<Path>],
        relation: Option<&str>,
        import: &ImportOptions,
        options: &Options,
    ) -> Result<Report> {
        self.import_files(files.iter().map(DataFile::at), relation, import, options)
    }

    /// [`Database::import_with`], of files in memory: the name and the bytes of each.
    ///
    /// ```
    /// let (db, job) = (whilom::Database::memory(), ("job.csv", &b"person,company\nalice,acme\n"[..]));
    /// assert_eq!(db.import_bytes(&[job], None, &Default::default(), &Default::default())?.asserted, 1);
    /// # Ok::<(), whilom::Error>(())
    /// ```
    pub fn import_bytes(
        &self,
        files: &[(&str, &[u8])],
        relation: Option<&str>,
        import: &ImportOptions,
        options: &Options,
    ) -> Result<Report> {
        self.import_files(files.iter().map(DataFile::holding), relation, import, options)
    }

    fn import_files<'a>(
        &self,
        files: impl Iterator<Item = DataFile<'a>>,
        relation: Option<&str>,
        import: &ImportOptions,
        options: &Options,
    ) -> Result<Report> {
        reload::check_options(import, options)?;
        let (guard, files) =
            (options.guard()?, whilom_import::files::by_relation(files, relation, import.file_format)?);
        let apply = |writing: &mut Writing, files: &BTreeMap<Name, Vec<DataFile>>| {
            files.iter().try_for_each(|(name, files)| writing.import(name, files, import))
        };
        if options.request_id.is_none() {
            return self.write(None, options, &guard, |writing| apply(writing, &files));
        }
        let each = files.iter().flat_map(|(name, files)| files.iter().map(move |file| (name, *file)));
        let contents: Vec<_> =
            each.map(|(name, file)| Ok((name, Contents::read(file, &guard)?))).collect::<Result<_>>()?;
        let fingerprint = fingerprint::of("import", options, |hasher| {
            hasher.import_options(import);
            contents.iter().for_each(|(name, file)| hasher.file(name, file, import));
        });
        let mut files = BTreeMap::<_, Vec<_>>::new();
        contents.iter().for_each(|(name, file)| files.entry(Name::clone(name)).or_default().push(file.file()));
        self.write(fingerprint, options, &guard, |writing| apply(writing, &files))
    }

    /// Asserts rows from memory as one transaction, as [`Database::import`] does a file's.
    pub fn load(&self, relation: &str, records: crate::Records) -> Result<Report> {
        self.load_with(relation, records, &ImportOptions::default(), &Options::new())
    }

    /// [`Database::load`], with options. Of `import`, it reads all but those that say how a file is written.
    pub fn load_with(
        &self,
        relation: &str,
        records: crate::Records,
        import: &ImportOptions,
        options: &Options,
    ) -> Result<Report> {
        whilom_import::files::check_name(relation)?;
        reload::check_options(import, options)?;
        let fingerprint =
            fingerprint::of("load", options, |hasher| hasher.text(relation).import_options(import).records(&records));
        self.write(fingerprint, options, &options.guard()?, |writing| {
            writing.load_records(&relation.into(), records, import)
        })
    }
}
