//! The digest of a request's text, parameters and data.
//!
//! The log keeps it, so a change to what goes in makes a retry across an upgrade fail as `conflict`.

use std::io::{self, Read};
use std::path::Path;

use sha2::{Digest, Sha256};
use whilom_core::{Charge, Error, ErrorCode, Guard, Name, Result, Time, Value};
use whilom_import::DataFile;
use whilom_store::Fingerprint;

use crate::write::transaction::Step;
use crate::{Fact, FileFormat, ImportOptions, Options, Records, SnapshotAt, Term, Transaction};

/// How much of a file is read between two looks at the call's limits.
const PIECE_BYTES: u64 = 1 << 20;

/// Takes in the parts of a request. Each has its length, so no two lists of parts give the same bytes.
#[derive(Default)]
pub(crate) struct Hasher(Sha256);

/// The fingerprint of a call of `verb`, whose other parts `add` gives. Only a call with a request id needs one.
pub(crate) fn of(verb: &str, options: &Options, add: impl FnOnce(&mut Hasher)) -> Option<Fingerprint> {
    options.request_id.as_ref()?;
    let mut hasher = Hasher::default();
    hasher.text(verb).count(options.params.len());
    for (name, value) in &options.params {
        hasher.text(name).value(Some(value));
    }
    if let Some(time) = options.tx_time {
        hasher.text("tx_time").value(Some(&time.into()));
    }
    add(&mut hasher);
    Some(hasher.finish())
}

/// The fingerprint of a script.
pub(crate) fn of_script(script: &str, options: &Options) -> Option<Fingerprint> {
    of("execute", options, |hasher| _ = hasher.text(script))
}

impl Hasher {
    pub fn finish(self) -> Fingerprint {
        self.0.finalize()[..size_of::<Fingerprint>()].iter().fold(0, |bits, byte| bits << 8 | Fingerprint::from(*byte))
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.count(text.len()).0.update(text);
        self
    }

    fn count(&mut self, count: usize) -> &mut Self {
        self.0.update((count as u64).to_be_bytes());
        self
    }

    fn value(&mut self, value: Option<&Value>) -> &mut Self {
        match value {
            None => self.text(""),
            Some(Value::String(text)) => self.text("string").text(text),
            Some(Value::Int(int)) => self.text("number").text(itoa::Buffer::new().format(*int)),
            Some(other) => self.text(other.kind().name()).text(&other.to_string()),
        }
    }

    fn ends(&mut self, from: Option<Time>, to: Option<Time>) -> &mut Self {
        self.value(from.map(Value::Time).as_ref()).value(to.map(Value::Time).as_ref())
    }

    fn fact(&mut self, fact: &Fact) -> &mut Self {
        self.text(&fact.relation).count(fact.terms.len());
        for term in &fact.terms {
            match term {
                Term::Value(value) => self.value(Some(value)),
                Term::Any => self.value(None),
                Term::Asserted(step) => self.text("asserted").count(*step),
            };
        }
        self.ends(fact.from, fact.to)
    }

    pub fn transaction(&mut self, transaction: &Transaction) {
        for step in &transaction.steps {
            match step {
                Step::Assert(fact) => self.text("assert").fact(fact),
                Step::Retract(fact) => self.text("retract").fact(fact),
                Step::RetractStatement { id, from, to } => {
                    self.text("retract statement").value(Some(&Value::Statement(*id))).ends(*from, *to)
                }
                Step::Declare { relation, columns, key, nullable } => {
                    self.text("declare").text(relation).count(columns.len());
                    for (name, kind) in columns {
                        self.text(name).text(kind.map_or("", |kind| kind.name())).count(nullable.contains(name).into());
                    }
                    self.count(key.as_ref().map_or(0, |key| key.len() + 1));
                    key.iter().flatten().fold(&mut *self, |hasher, name| hasher.text(name))
                }
                Step::Define { name, text } => self.text("define").text(name).text(text),
                Step::DropProgram(name) => self.text("drop").text(name),
            };
        }
    }

    /// Only the options that are set count, so a new one changes no fingerprint.
    pub fn import_options(&mut self, options: &ImportOptions) -> &mut Self {
        let ImportOptions {
            file_format: _,
            sheet,
            no_header,
            skip_lines,
            delimiter,
            decimal,
            encoding,
            valid_from,
            valid_to,
            time_format,
            timezone,
            inclusive_end,
            null,
            skip_incomplete,
            distinct,
            snapshot_at,
            replace,
            merge,
            tx_from,
            tx_to,
        } = options.clone();
        let settings = [
            ("sheet", sheet),
            ("no_header", no_header.then(String::new)),
            ("skip_lines", skip_lines.map(|lines| lines.to_string())),
            ("delimiter", delimiter.map(String::from)),
            ("decimal", decimal.map(String::from)),
            ("encoding", encoding),
            ("valid_from", valid_from),
            ("valid_to", valid_to),
            ("time_format", time_format),
            ("timezone", timezone),
            ("inclusive_end", inclusive_end.then(String::new)),
            ("null", (!null.is_empty()).then(|| whilom_core::json::to_line(&null))),
            ("skip_incomplete", skip_incomplete.then(String::new)),
            ("distinct", distinct.then(String::new)),
            (
                "snapshot_at",
                snapshot_at.map(|at| if let SnapshotAt::Time(time) = at { time.to_string() } else { "now".into() }),
            ),
            ("replace", replace.then(String::new)),
            ("merge", merge.then(String::new)),
            ("tx_from", tx_from),
            ("tx_to", tx_to),
        ];
        for (name, setting) in settings {
            setting.iter().for_each(|setting| _ = self.text(name).text(setting));
        }
        self.text("")
    }

    pub fn records(&mut self, records: &Records) {
        for column in 0..records.width() {
            let (name, cells) = records.column(column);
            self.value(name.map(Value::from).as_ref()).count(cells.len());
            cells.for_each(|cell| _ = self.value(cell.as_ref()));
        }
    }

    /// A file counts by its relation, its format and its bytes, wherever it lies.
    pub fn file(&mut self, relation: &Name, file: &Contents, options: &ImportOptions) {
        let format = options.file_format.or(FileFormat::of_path(file.given.path));
        self.text(relation).text(&format!("{format:?}")).0.update(file.digest.to_be_bytes());
    }
}

/// A data file that has been read once for its digest, and can be read again.
pub(crate) struct Contents<'a> {
    given: DataFile<'a>,
    digest: Fingerprint,
    /// The bytes of a pipe, which gives them only once.
    piped: Option<Vec<u8>>,
    _charge: Charge<'a>,
}

impl<'a> Contents<'a> {
    pub fn read(given: DataFile<'a>, guard: &'a Guard) -> Result<Self> {
        let name = given.path.display();
        let unreadable = |error: io::Error| Error::new(ErrorCode::Io, format!("{name}: cannot read the file: {error}"));
        let is_pipe = given.bytes.is_none() && (given.path == Path::new("-") || !given.path.is_file());
        let (mut file, _) =
            given.open().map_err(|error| Error::new(error.code, format!("{name}: {}", error.message)))?;
        let (mut hasher, mut bytes, mut charge) = (Hasher::default(), Vec::new(), guard.no_charge());
        loop {
            bytes.truncate(if is_pipe { usize::MAX } else { 0 });
            let count = (&mut file).take(PIECE_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
            guard.check(0)?;
            if count == 0 {
                return Ok(Self { given, digest: hasher.finish(), piped: is_pipe.then_some(bytes), _charge: charge });
            }
            hasher.0.update(&bytes[bytes.len() - count..]);
            charge.set(if is_pipe { bytes.capacity() } else { 0 })?;
        }
    }

    pub fn file(&self) -> DataFile<'_> {
        DataFile { bytes: self.piped.as_deref().or(self.given.bytes), ..self.given }
    }
}
