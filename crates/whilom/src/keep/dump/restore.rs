//! From a dump to a new store.

use std::io::{self, BufRead, Read};

use whilom_core::{Charge, Error, ErrorCode, Guard, Result};
use whilom_lang::parse_definition;
use whilom_store::{Record, Replay, Store, Tx, Writer};
use xxhash_rust::xxh3::Xxh3;

use super::lines::{Fields, nonsense, optional};
use super::{Carried, FORMAT, spell_checksum};
use crate::call::beliefs;
use crate::call::catalog::{Catalog, load_rules};
use crate::keep::upgrade;
use crate::output::Json;
use crate::{Database, Options};

/// How much of a line is read between two looks at the call's limits. The first line must fit in this.
const PIECE_BYTES: u64 = 1 << 16;

/// About what an item of a list or an object costs once it is parsed.
const BYTES_PER_ITEM: usize = 2 * size_of::<Json>();

impl Database {
    /// Makes a store from a dump, and opens it. If the dump is refused, no file is left.
    #[cfg(not(target_family = "wasm"))]
    pub fn restore(
        path: impl AsRef<std::path::Path>,
        backend: crate::Backend,
        mut dump: impl BufRead,
        options: &Options,
    ) -> Result<(Self, Carried)> {
        let fill = |store: &Store| restore(store, &mut dump, options);
        let carried = Store::build(path.as_ref(), backend.into(), options.overwrite, fill)?;
        Ok((Self::open(path)?, carried))
    }

    /// Makes a store in memory from a dump.
    pub fn restore_in_memory(mut dump: impl BufRead, options: &Options) -> Result<Self> {
        let database = Self::memory();
        restore(database.store(), &mut dump, options).map(|_| database)
    }
}

fn restore(store: &Store, dump: &mut dyn BufRead, options: &Options) -> Result<Carried> {
    let guard = options.guard()?;
    let (charge, checksum) = (guard.no_charge(), Xxh3::new());
    let mut lines = Lines { dump, line: Vec::new(), number: 0, bytes: 0, checksum, guard: &guard, charge };
    let (mut replay, tx) = replay(store, &mut lines, options).map_err(|error| lines.locate(error, options))?;
    if let Some(writer) = replay.writer() {
        beliefs::derive_afresh(writer, options, &guard)?;
    }
    replay.finish().map(|()| Carried { tx, bytes: lines.bytes })
}

/// Reads every line, and returns the history with its last transaction.
fn replay<'g>(store: &Store, lines: &mut Lines<'_, 'g>, options: &Options) -> Result<(Replay<'g>, Tx)> {
    let (format, last_tx, last_statement, is_indexed) = lines.header()?;
    let mut replay = store.replay(last_statement, lines.guard)?;
    if is_indexed {
        replay.index_everything()?;
    }
    let (mut tx, mut has_new_programs) = (0, false);
    loop {
        let checksum = lines.checksum.clone();
        let fields = lines.next()?.ok_or_else(|| nonsense("the dump is cut short: its closing line is missing"))?;
        let is_end = fields.has("end");
        if (is_end || fields.has("time")) && std::mem::take(&mut has_new_programs) {
            replay.writer().map_or(Ok(()), |writer| check_programs(writer, options))?;
        }
        if is_end {
            if tx != last_tx {
                return Err(nonsense(format!("the dump ends at transaction {tx}, but its first line says {last_tx}")));
            }
            replay.check_keys()?;
            return lines.end(fields, &checksum).map(|()| (replay, tx));
        }
        let (own_tx, mut record) = fields.into_record()?;
        if format == 1 {
            upgrade::amend(&mut record);
        }
        match &record {
            Record::Transaction(_) => tx = own_tx,
            _ if own_tx != tx => {
                return Err(nonsense(format!("the line is of transaction {own_tx}, but stands among those of {tx}")));
            }
            Record::Version { relation, .. } => has_new_programs |= **relation == *"sys_program",
            // The programs must fit the relation's new shape.
            Record::Relation(_, Some(_)) | Record::Dropped(_) => has_new_programs = true,
            _ => {}
        }
        replay.apply(record)?;
    }
}

/// Fails if the stored programs could not be evaluated, whatever the store holds.
fn check_programs(writer: &mut Writer, options: &Options) -> Result<()> {
    use ErrorCode::{Arity, Syntax, Unsafe, Unstratified};
    let view = writer.view()?;
    // The checker looks at all the stored programs when it meets a new one.
    let checked = load_rules(&view).and_then(|rules| {
        let unused = "p".repeat(1 + rules.programs().keys().map(|name| name.len()).max().unwrap_or(0));
        let Err(mut error) = Catalog::new(&view, &rules, None).check(parse_definition(&unused, options.source("", "")))
        else {
            return Ok(());
        };
        let mut all = std::mem::take(&mut error.more).into_iter().chain([error]);
        all.find(|error| matches!(error.code, Arity | Syntax | Unsafe | Unstratified)).map_or(Ok(()), Err)
    });
    checked.map_err(|error| nonsense(format!("a program of transaction {} is refused: {}", view.tx(), error.message)))
}

/// The lines of a dump on their way in.
struct Lines<'a, 'g> {
    dump: &'a mut dyn BufRead,
    line: Vec<u8>,
    /// Of the last line, from 1.
    number: usize,
    bytes: u64,
    /// Of the lines so far, without their ends.
    checksum: Xxh3,
    guard: &'g Guard,
    charge: Charge<'g>,
}

impl Lines<'_, '_> {
    /// The next line that is not blank.
    fn next(&mut self) -> Result<Option<Fields>> {
        while self.read_line()? {
            let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line).trim_ascii();
            if !line.is_empty() {
                self.checksum.update(line);
                return Fields::parse(line).map(Some);
            }
            self.guard.check(0)?;
        }
        Ok(None)
    }

    fn read_line(&mut self) -> Result<bool> {
        self.line.clear();
        self.number += 1;
        let mut items = 0;
        loop {
            let start = self.line.len();
            let count = (&mut *self.dump).take(PIECE_BYTES).read_until(b'\n', &mut self.line).map_err(cannot_read)?;
            self.bytes += count as u64;
            if count == 0 || self.line.ends_with(b"\n") || self.number == 1 {
                self.number -= usize::from(self.line.is_empty() && self.number > 1);
                return Ok(!self.line.is_empty());
            }
            items += self.line[start..].iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count();
            self.charge.set(self.line.len().saturating_mul(3).saturating_add(items.saturating_mul(BYTES_PER_ITEM)))?;
            self.guard.check(0)?;
        }
    }

    /// The format, the last transaction and the last statement, as the first line gives them.
    fn header(&mut self) -> Result<(u64, Tx, u64, bool)> {
        let mut fields = match self.next() {
            Ok(Some(fields)) if fields.has("whilom") => fields,
            Err(error) if error.code != ErrorCode::Input => return Err(error),
            _ if self.line.starts_with(b"redb") || self.line.starts_with(b"SQLite") => {
                return Err(nonsense("this is a store, not a dump; ").hint("<backup()> copies a store"));
            }
            _ if self.line.starts_with(b"\xFF\xFE") || self.line.starts_with(b"\xFE\xFF") => {
                return Err(nonsense("the file is in UTF-16, and a dump is in UTF-8; ").hint("give <dump()> a path"));
            }
            _ => return Err(nonsense("this is not a dump; ").hint("<dump()> makes one, and <import()> reads data")),
        };
        fields.take("whilom", |kind| (kind == "dump").then_some(()))?;
        let format = fields.number("format")?;
        if !(1..=FORMAT).contains(&format) {
            return Err(nonsense(format!(
                "the dump has format {format}, and this whilom reads up to {FORMAT}; upgrade whilom"
            )));
        }
        let is_indexed = fields.take("indexed", |json| optional(&json, Json::as_bool))?.unwrap_or(false);
        let header = (format, fields.number("tx")?, fields.number("last_statement")?, is_indexed);
        fields.finish().map(|()| header)
    }

    fn end(&mut self, mut fields: Fields, checksum: &Xxh3) -> Result<()> {
        fields.take("end", |end| (end == true).then_some(()))?;
        let stated = fields.take("checksum", |json| optional(&json, |json| json.as_str().map(str::to_owned)))?;
        fields.finish()?;
        if stated.is_some_and(|stated| stated != spell_checksum(checksum)) {
            return Err(nonsense(
                "the lines above do not match their checksum, so the dump is damaged; if it was edited on purpose, \
                 make this line {\"end\": true}",
            ));
        }
        match self.next() {
            Ok(None) => Ok(()),
            Err(error) if error.code != ErrorCode::Input => Err(error),
            _ => Err(nonsense("the dump goes on after its closing line")),
        }
    }

    /// Names the line in an error that it caused.
    fn locate(&self, mut error: Error, options: &Options) -> Error {
        use ErrorCode::{Cancelled, Corrupt, Input, Io, Limit};
        if !matches!(error.code, Cancelled | Corrupt | Io) {
            let name = options.script_name.as_deref().unwrap_or("the dump");
            error.message.insert_str(0, &format!("{name}, line {}: ", self.number));
            (error.code, error.cell) = (if error.code == Limit { Limit } else { Input }, Some((self.number, 1)));
        }
        error
    }
}

fn cannot_read(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| Error::new(ErrorCode::Io, format!("cannot read the dump: {error}")))
}
