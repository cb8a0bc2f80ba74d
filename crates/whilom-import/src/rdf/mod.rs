//! RDF files as rows: the triples of the default graph, and the quads of the named ones.

mod batch;
mod entities;
mod terms;

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use foldhash::HashMap;
use oxrdf::{BlankNode, Term};
use oxrdfio::{RdfFormat, RdfParseError, RdfParser};
use whilom_core::{Code, Dictionary, Error, ErrorCode, Function, Guard, Result, Rows, Value, parallel};
use xxhash_rust::xxh3::Xxh3;

use self::batch::Batch;
pub use self::terms::{as_iri, iri_value, term_of, value_of};
use crate::options::unzipped;
use crate::scan::chunks::{io_error, name_of};
use crate::{DataFile, FileFormat, at_cell, from_line, in_file, input_error, packed};

/// The columns of a relation of quads. One of triples has the first three.
pub const COLUMNS: [&str; 4] = ["subject", "predicate", "object", "graph"];

/// About how much of a file of lines one thread parses at a time.
const CHUNK_BYTES: u64 = 2 << 20;

/// How many triples of any other file are parsed between two looks at the call's limits.
const BATCH_TRIPLES: usize = 1 << 14;

/// The relation that has the named graphs, given the one that has the default graph.
pub fn quads_of(relation: &str) -> String {
    format!("{relation}_quad")
}

/// The rows of some RDF files.
pub struct Dataset {
    /// Subject, predicate and object.
    pub triples: Rows,
    /// The same, and the graph's name.
    pub quads: Rows,
    /// Whether a file was in a syntax that can name graphs.
    pub may_have_quads: bool,
}

impl Dataset {
    /// Reads files, each in the given format or else in the one that its name says. Errors name the file.
    pub fn read(
        files: &[DataFile],
        format: Option<FileFormat>,
        dictionary: &mut Dictionary,
        guard: &Guard,
    ) -> Result<Self> {
        let mut dataset = Self { triples: Rows::new(3, false), quads: Rows::new(4, false), may_have_quads: false };
        for &file in files {
            let reader = FileReader { dataset: &mut dataset, dictionary, guard, blank_nodes: HashMap::default() };
            let read = reader.read(file, format.or(FileFormat::of_path(file.path)));
            read.map_err(|error| in_file(&name_of(file.path), error))?;
        }
        Ok(dataset)
    }
}

/// Adds one file to a dataset.
struct FileReader<'a> {
    dataset: &'a mut Dataset,
    dictionary: &'a mut Dictionary,
    guard: &'a Guard,
    /// Numbered as they come. Until the file ends, their codes count down from the largest.
    blank_nodes: HashMap<BlankNode, Code>,
}

impl FileReader<'_> {
    fn read(mut self, file: DataFile, format: Option<FileFormat>) -> Result<()> {
        let format = match format {
            Some(FileFormat::Turtle) => RdfFormat::Turtle,
            Some(FileFormat::NTriples) => RdfFormat::NTriples,
            Some(FileFormat::NQuads) => RdfFormat::NQuads,
            Some(FileFormat::TriG) => RdfFormat::TriG,
            Some(FileFormat::RdfXml) => RdfFormat::RdfXml,
            _ => return Err(input_error("this is not RDF, as the relation's other files are; import it on its own")),
        };
        self.dataset.may_have_quads |= format.supports_datasets();
        let starts = [self.dataset.triples.len, self.dataset.quads.len];
        let mut input = BufReader::new(Hashing { inner: packed::plain_text(file.open()?)?, hasher: Xxh3::new() });
        let mark = "\u{feff}".as_bytes();
        if input.fill_buf().map_err(io_error)?.starts_with(mark) {
            input.consume(mark.len());
        }
        match format {
            RdfFormat::NTriples | RdfFormat::NQuads => self.read_lines(&mut input, format)?,
            RdfFormat::RdfXml => self.read_whole(entities::checked(&mut input)?, format, file)?,
            _ => self.read_whole(&mut input, format, file)?,
        }
        self.name_blank_nodes(file.path, input.get_ref().hasher.digest128(), starts)
    }

    /// Reads a syntax that has a triple on each line, so that threads can share it.
    fn read_lines(&mut self, input: &mut impl BufRead, format: RdfFormat) -> Result<()> {
        let mut lines = 0;
        loop {
            let (mut chunks, mut charge) = (Vec::new(), self.guard.no_charge());
            while !input.fill_buf().map_err(io_error)?.is_empty() && chunks.len() < 2 * self.guard.threads.get() {
                let chunk = next_lines(input)?;
                let count = memchr::memchr_iter(b'\n', &chunk).count();
                chunks.push((lines, chunk));
                lines += count;
                charge.set(2 * chunks.iter().map(|(_, chunk)| chunk.len()).sum::<usize>())?;
            }
            if chunks.is_empty() {
                return Ok(());
            }
            let threads = if chunks.len() > 1 { self.guard.threads.get() } else { 1 };
            let parse = |(first_line, chunk): (usize, Vec<u8>)| {
                Batch::of_lines(&chunk, format).map_err(|error| from_line(first_line, failure(error.into())))
            };
            parallel::map(threads, chunks, parse)?.into_iter().try_for_each(|batch| self.add(batch))?;
        }
    }

    fn read_whole(&mut self, input: impl Read, format: RdfFormat, file: DataFile) -> Result<()> {
        let parser = RdfParser::from_format(format);
        let parser = base_iri(file).and_then(|base| parser.clone().with_base_iri(base).ok()).unwrap_or(parser);
        let mut batch = Batch::default();
        for quad in parser.for_reader(input) {
            batch.push(quad.map_err(failure)?);
            if batch.len() == BATCH_TRIPLES {
                self.add(std::mem::take(&mut batch))?;
            }
        }
        self.add(batch)
    }

    fn add(&mut self, mut batch: Batch) -> Result<()> {
        let codes = batch.take_terms().into_iter().map(|term| self.code_of(term)).collect::<Result<Vec<_>>>()?;
        let Dataset { triples, quads, .. } = self.dataset;
        for (rows, numbers) in [(&mut *triples, &batch.triples), (&mut *quads, &batch.quads)] {
            let width = rows.columns.len();
            rows.len += numbers.len() / width;
            for (at, column) in rows.columns.iter_mut().enumerate() {
                column.extend(numbers.iter().skip(at).step_by(width).map(|&number| codes[number as usize]));
            }
        }
        let blank_bytes = self.blank_nodes.capacity() * size_of::<(BlankNode, Code)>();
        self.guard.charge(triples.bytes() + quads.bytes() + self.dictionary.bytes() + blank_bytes)?;
        self.guard.check(batch.len())
    }

    fn code_of(&mut self, term: Term) -> Result<Code> {
        Ok(match term {
            Term::NamedNode(iri) if iri.as_str().len() < Value::MAX_BYTES / 2 => {
                self.dictionary.intern_wrapped(iri.as_str())
            }
            Term::BlankNode(label) => {
                let next = self.blank_nodes.len() as Code;
                Code::MAX - *self.blank_nodes.entry(label).or_insert(next)
            }
            _ => self.dictionary.intern(&value_of(term.as_ref())?),
        })
    }

    /// Gives each blank node its value, which follows from the file's name and contents. So no two files share one, and
    /// importing a file again adds nothing.
    fn name_blank_nodes(self, path: &Path, digest: u128, starts: [usize; 2]) -> Result<()> {
        let name = unzipped(path).file_name().unwrap_or_default().to_string_lossy();
        let file = Function::Node.apply(&[(&*name).into(), Value::Node(digest.to_be_bytes())])?;
        let node = |number| Ok(self.dictionary.intern(&Function::Node.apply(&[file.clone(), Value::Int(number)])?));
        let codes = (0..self.blank_nodes.len() as i64).map(node).collect::<Result<Vec<_>>>()?;
        for (rows, start) in [&mut self.dataset.triples, &mut self.dataset.quads].into_iter().zip(starts) {
            for code in rows.columns.iter_mut().flat_map(|column| &mut column[start..]) {
                *code = codes.get((Code::MAX - *code) as usize).copied().unwrap_or(*code);
            }
        }
        Ok(())
    }
}

/// About [`CHUNK_BYTES`] of whole lines.
fn next_lines(input: &mut impl BufRead) -> Result<Vec<u8>> {
    let (mut chunk, longest) = (Vec::new(), 4 * Value::MAX_BYTES);
    input.take(CHUNK_BYTES).read_to_end(&mut chunk).map_err(io_error)?;
    if input.take(longest as u64).read_until(b'\n', &mut chunk).map_err(io_error)? == longest {
        return Err(Error::new(ErrorCode::Limit, "a line has over 64 MiB; end each triple with a line feed"));
    }
    Ok(chunk)
}

/// What a relative IRI is resolved against, unless the file says: its own address, if it has one.
fn base_iri(file: DataFile) -> Option<String> {
    let path = std::path::absolute(file.path).ok().filter(|path| file.bytes.is_none() && path.is_file())?;
    let escape = |byte: u8| match byte {
        b'\\' if cfg!(windows) => "/".into(),
        b'/' | b':' | b'.' | b'-' | b'_' | b'~' => char::from(byte).into(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    let escaped: String = path.to_str()?.bytes().map(escape).collect();
    Some(format!("file:///{}", escaped.trim_start_matches('/')))
}

fn failure(error: RdfParseError) -> Error {
    let error = match error {
        RdfParseError::Syntax(error) => error,
        RdfParseError::Io(error) if error.kind() == io::ErrorKind::OutOfMemory => {
            return Error::new(ErrorCode::Limit, "a term has over 16 MiB, the limit for a value; split it");
        }
        RdfParseError::Io(error) if error.kind() == io::ErrorKind::FileTooLarge => {
            return Error::new(ErrorCode::Limit, "an XML entity is declared after the file's first MiB; move it up");
        }
        RdfParseError::Io(error) => return io_error(error),
    };
    let (message, place) = (error.to_string(), error.location());
    // The library's message starts with the place, which ours gives in the usual way.
    let cause = message.split_once(": ").filter(|_| place.is_some()).map_or(&*message, |(_, cause)| cause);
    let cause = cause.char_indices().nth(300).map_or(cause, |(end, _)| &cause[..end]);
    let fix = if cause.contains("No scheme found") { "; write the IRI in full, or give the file a base" } else { "" };
    let error = input_error(format!("{}{fix}", whilom_core::printable(cause)));
    place.into_iter().fold(error, |error, at| at_cell(at.start.line as usize + 1, at.start.column as usize + 1, error))
}

/// Hashes what is read through it.
struct Hashing<R> {
    inner: R,
    hasher: Xxh3,
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        Ok(count)
    }
}
