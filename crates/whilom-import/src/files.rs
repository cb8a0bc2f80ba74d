//! Which data files make up a relation, and their rows taken together.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use whilom_core::{Code, Dictionary, Error, ErrorCode, Guard, Interval, Name, Result, Rows, Type, Warning, hinted};

use crate::columns::identifier;
use crate::options::unzipped;
use crate::scan::chunks::name_of;

use crate::{DataFile, Expected, ExpectedColumn, FileFormat, ImportOptions, ImportedTable, is_usual_null, read_file};

/// The relation that RDF is imported into, unless the caller names another.
pub const RDF: &str = "rdf";

/// Whether a file is RDF, by the format that the caller gave or else by its name.
pub fn is_rdf(path: &Path, format: Option<FileFormat>) -> bool {
    format.or(FileFormat::of_path(path)).is_some_and(FileFormat::is_rdf)
}

/// The files of each relation, which is `relation`, or else [`RDF`] or named after a file.
pub fn by_relation<'a>(
    data: impl Iterator<Item = DataFile<'a>>,
    relation: Option<&str>,
    format: Option<FileFormat>,
) -> Result<BTreeMap<Name, Vec<DataFile<'a>>>> {
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for file in data {
        let relation = relation.or(is_rdf(file.path, format).then_some(RDF));
        let name = relation.map_or_else(|| relation_of(file.path), |name| check_name(name).map(|()| name.into()))?;
        files.entry(name).or_default().push(file);
    }
    Ok(files)
}

/// A file's stem if that can be a relation's name, and else the name that it would give a column.
pub fn relation_of(path: &Path) -> Result<Name> {
    let stem = unzipped(path).file_stem().unwrap_or_default().to_string_lossy();
    let Err(error) = check_name(&stem) else { return Ok(stem.into()) };
    let name = identifier(&stem, "relation");
    check_name(&name).map(|()| name.into()).map_err(|_| {
        Error::new(ErrorCode::Input, format!("{} names no relation ({}): ", path.display(), error.message))
            .hint("rename the file, or import it with <relation> NAME")
    })
}

/// Fails unless a caller's `name` can be a relation's.
pub fn check_name(name: &str) -> Result<()> {
    whilom_lang::check_relation_name(name).map_err(|error| Error::new(ErrorCode::Input, error.message.clone()))
}

/// Whether a file of this name, in a folder of facts, is one of them.
pub fn holds_facts(path: &Path) -> bool {
    // Office keeps a lock file, `~$NAME`, beside each file that it has open.
    let is_hidden =
        path.file_name().is_some_and(|name| matches!(name.as_encoded_bytes(), [b'.', ..] | [b'~', b'$', ..]));
    // A `.json` file beside the facts is more often settings or an expected answer than a relation.
    let is_json = unzipped(path).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    FileFormat::of_path(path).is_some_and(|format| !format.is_rdf()) && !is_json && !is_hidden
}

/// Whether a file's name says that it is a workbook, Parquet or compressed.
pub fn is_packed(path: &Path) -> bool {
    unzipped(path) != path || matches!(FileFormat::of_path(path), Some(FileFormat::Parquet | FileFormat::Xlsx))
}

/// The data files in a folder, in order of name and without the hidden ones.
pub fn in_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    let failure = |error: std::io::Error| {
        let code = match error.kind() {
            std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory => ErrorCode::Input,
            _ => ErrorCode::Io,
        };
        Error::new(code, format!("cannot list the folder {}: {error}; ", folder.display()))
            .hint("give <facts> a folder of data files")
    };
    let mut paths = Vec::new();
    for entry in std::fs::read_dir(folder).map_err(failure)? {
        paths.extend(Some(entry.map_err(failure)?.path()).filter(|path| holds_facts(path) && !path.is_dir()));
    }
    paths.sort();
    Ok(paths)
}

/// Whether a column became one of strings only because it has no cell but `NA` and the like.
fn has_only_usual_nulls(table: &ImportedTable, column: usize, dictionary: &Dictionary) -> bool {
    let is_null = |&code: &Code| code == Dictionary::NULL || dictionary.value(code).as_str().is_some_and(is_usual_null);
    table.types[column] == Some(Type::String) && table.rows.columns[column].iter().all(is_null)
}

/// The rows of all the files of one relation. Rows have no order, so neither have files.
#[derive(Default)]
pub struct Gathered {
    /// The columns' names.
    pub names: Vec<Name>,
    /// The rows, one file after another.
    pub rows: Rows,
    /// Sorted: the rows whose end is written as `inf`.
    pub endless: Vec<usize>,
    /// In a replay of system time, when each row was believed.
    pub periods: Vec<Interval>,
    /// How many rows were left out because they end when they start.
    pub no_length: usize,
    /// The warnings of every file.
    pub warnings: Vec<Warning>,
    /// Each file with the position of its first row, and its table less the rows.
    files: Vec<(PathBuf, usize, ImportedTable)>,
}

impl Gathered {
    /// Reads each file. The first gives the later ones their columns, and with `same_types` their types.
    pub fn read(
        files: &[DataFile],
        options: &ImportOptions,
        mut expected: Expected,
        same_types: bool,
        dictionary: &mut Dictionary,
        guard: &Guard,
    ) -> Result<Self> {
        let mut gathered = Self::default();
        let (mut charge, mut undecided) = (guard.no_charge(), Vec::new());
        for &file in files {
            charge.set(gathered.rows.bytes())?;
            let mut table = read_file(file, options, &expected, dictionary, guard)?;
            for column in 0..table.types.len() {
                let is_open = expected.columns.as_ref().and_then(|columns| columns.get(column)?.kind).is_none();
                if is_open && !expected.declared && has_only_usual_nulls(&table, column, dictionary) {
                    table.types[column] = None;
                    undecided.push((gathered.files.len(), column));
                }
            }
            if !expected.declared {
                let named = |name: &Name| ExpectedColumn { name: Some(name.clone()), ..ExpectedColumn::default() };
                let columns = expected.columns.get_or_insert_with(|| table.names.iter().map(named).collect());
                for (column, &kind) in columns.iter_mut().zip(&table.types).filter(|_| same_types) {
                    column.kind = column.kind.or(kind);
                }
            }
            gathered.add(file.path, table);
        }
        undecided.into_iter().for_each(|(file, column)| gathered.decide(file, column));
        Ok(gathered)
    }

    /// Settles a column in which one file has only `NA` and the like, by what the other files have there.
    fn decide(&mut self, file: usize, column: usize) {
        let kinds = Vec::from_iter(self.files.iter().filter_map(|(.., table)| table.types[column]));
        let end = self.files.get(file + 1).map_or(self.rows.len, |(_, start, _)| *start);
        let (path, start, table) = &mut self.files[file];
        if !kinds.is_empty() && !kinds.contains(&Type::String) {
            table.types[column] = Some(kinds[0]);
            return self.rows.columns[column][*start..end].fill(Dictionary::NULL);
        }
        table.types[column] = Some(Type::String);
        if kinds.is_empty() {
            let (file, name) = (name_of(path), &self.names[column]);
            let cause = format!("{file}: column {name} is read as strings, though it has only NA or the like; ");
            self.warnings.push(Warning::new(hinted(cause, "if that is no value, pass it to <null>"), None));
        }
    }

    fn add(&mut self, path: &Path, mut table: ImportedTable) {
        let (start, rows) = (self.rows.len, std::mem::take(&mut table.rows));
        if self.files.is_empty() {
            (self.names, self.rows) = (table.names.clone(), rows);
        } else {
            self.rows.append(&rows);
        }
        self.endless.extend(table.endless.drain(..).map(|row| start + row));
        self.periods.append(&mut table.periods);
        self.no_length += table.no_length;
        self.warnings.append(&mut table.warnings);
        self.files.push((path.to_owned(), start, table));
    }

    /// The position of each file's first row.
    pub fn starts(&self) -> Vec<usize> {
        self.files.iter().map(|(_, start, _)| *start).collect()
    }

    /// One column that says of each row how many equal ones come before it in its file, unless no row is repeated.
    pub fn copy_numbers(&self, guard: &Guard) -> Result<Option<Rows>> {
        let (rows, hasher) = (&self.rows, foldhash::quality::FixedState::default());
        let _charge = guard.charge(rows.len * (size_of::<(u64, usize)>() + size_of::<Code>()))?;
        let hash = |row: usize| {
            rows.tuple(row).fold(hasher.hash_one(rows.span(row)), |all, code| hasher.hash_one((all, code)))
        };
        let compare = |a: &(u64, usize), b: &(u64, usize)| {
            a.0.cmp(&b.0).then_with(|| rows.tuple(a.1).cmp(rows.tuple(b.1)).then(rows.span(a.1).cmp(&rows.span(b.1))))
        };
        let (mut numbers, starts) = (vec![0; rows.len], self.starts());
        for (&start, &end) in starts.iter().zip(starts.iter().skip(1).chain([&rows.len])) {
            let mut order = Vec::from_iter((start..end).map(|row| (hash(row), row)));
            order.sort_unstable_by(compare);
            guard.check(0)?;
            for equal in order.chunk_by(|a, b| compare(a, b).is_eq()) {
                equal.iter().zip(0..).skip(1).for_each(|(&(_, row), number)| numbers[row] = number);
            }
        }
        Ok(numbers.contains(&1).then(|| Rows { len: rows.len, columns: vec![numbers], spans: None }))
    }

    /// The type of each column, if a header such as `X:any` leaves one of them with none.
    pub fn mixed_types(&self) -> Option<Vec<Option<Type>>> {
        let tables = || {
            self.files
                .iter()
                .map(|(.., table)| table)
                .filter(|table| table.types.iter().any(Option::is_some) || table.takes_any)
        };
        let kind = |column| tables().map(|table| table.types[column]).min().flatten();
        tables().any(|table| table.takes_any).then(|| (0..self.names.len()).map(kind).collect())
    }

    /// Names the files and lines of the `rows` that an error is about.
    pub fn locate(&self, mut error: Error, rows: &[usize]) -> Error {
        let line = |&row: &usize| {
            let (path, start, table) = self.files.iter().rfind(|(_, start, _)| *start <= row)?;
            Some((path.display(), table.line(row - start), path, table.is_indexed))
        };
        let lines: Vec<_> = rows.iter().filter_map(line).collect();
        let place = |(file, line, _, is_indexed): &(_, _, _, bool)| {
            format!("{file}, {} {line}", if *is_indexed { "the row at index" } else { "line" })
        };
        let whose = match (&lines[..], &self.files[..]) {
            ([(file, first, a, false), (_, second, b, _)], _) if a == b => {
                format!("{file}, lines {first} and {second}")
            }
            ([first, second], _) => format!("{} and {}", place(first), place(second)),
            ([first, ..], _) => place(first),
            ([], [(path, ..)]) => path.display().to_string(),
            _ => return error,
        };
        error.message.insert_str(0, &format!("{whose}: "));
        error.cell = lines.last().filter(|(.., is_indexed)| !is_indexed).map(|(_, line, ..)| (*line, 1));
        error
    }
}
