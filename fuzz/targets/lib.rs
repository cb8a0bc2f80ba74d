//! What the targets share: small limits, and the properties that must hold of any result.

use std::time::Duration;

use whilom::{Answer, Database, Error, ErrorCode, FileFormat, ImportOptions, Options, Time, Validity, Value, output};

/// Limits that end runaway work soon, over the whole timeline.
pub fn limits() -> Options {
    Options::new().threads(1).memory(16 << 20).timeout(Duration::from_millis(500)).max_growth(100).ever()
}

/// An empty store whose clock stands still.
pub fn store() -> Database {
    Database::memory().with_clock(|| Time(1_700_000_000_000))
}

/// Panics if a terminal would obey or reorder any of `text`.
pub fn assert_inert(text: &str) {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    assert!(
        !text.replace("\r\n", "\n").chars().any(|c| reorders(c) || (c.is_control() && !matches!(c, '\n' | '\t'))),
        "{text:?}"
    );
}

/// The value of a call that succeeded. An error must print harmlessly, and never blame the store.
pub fn accepted<T>(result: Result<T, Error>) -> Option<T> {
    let check = |error: Error| {
        assert!(!matches!(error.code, ErrorCode::Corrupt | ErrorCode::Io), "{error}");
        assert_inert(&whilom::render_error(&error, false));
    };
    result.map_err(check).ok()
}

/// An answer's rows, to compare.
pub fn rows(answer: &Answer) -> Vec<(Vec<Value>, Validity)> {
    answer.rows().map(|row| (row.values(), row.valid())).collect()
}

/// Imports `bytes` as the relation `r`, and gives all of it.
fn import(db: &Database, bytes: &[u8], options: &ImportOptions) -> Result<Answer, Error> {
    let report = db.import_bytes(&[("r", bytes)], None, options, &Options::new().threads(1))?;
    report.warnings.iter().for_each(|warning| assert_inert(&whilom::render_warning(warning, false)));
    let arity = db.schema(&Options::new())?.relations.first().map_or(0, |relation| relation.columns.len());
    let variables: Vec<_> = (0..arity).map(|column| format!("C{column}")).collect();
    db.query_with(&format!("r({})", variables.join(", ")), &Options::new().threads(1).ever())
}

/// Exports an answer as CSV, imports that, and requires the same rows.
pub fn assert_round_trip(answer: &Answer) {
    let mut csv = Vec::new();
    output::write_csv(&mut csv, answer).unwrap();
    let csv = String::from_utf8(csv).unwrap();
    assert_inert(&csv);
    if !answer.is_empty() && answer.columns.len() <= 255 {
        let again = import(&store(), csv.as_bytes(), &ImportOptions::default());
        assert_eq!(rows(&again.unwrap_or_else(|error| panic!("{error}\n{csv}"))), rows(answer), "{csv}");
    }
}

/// Imports a file whose first byte picks a declaration and options, then takes what it gave through an export.
pub fn import_and_export(data: &[u8], format: Option<FileFormat>) {
    let Some((&choice, bytes)) = data.split_first() else { return };
    let declarations = [
        "",
        "relation r(a, b).",
        "relation r(a: string, b: number) key(a).",
        "relation r(a: time, b: duration, c: bool).",
    ];
    let db = store();
    db.execute(declarations[usize::from(choice & 3)]).unwrap();
    let mut options = ImportOptions { file_format: format, skip_incomplete: choice & 4 != 0, ..Default::default() };
    match choice >> 3 & 7 {
        1 => options.no_header = true,
        2 => options.decimal = Some(','),
        3 => options.time_format = Some("dmy".into()),
        4 => options.time_format = Some("%d.%m.%y".into()),
        5 => options.encoding = Some("windows-1252".into()),
        6 => options.valid_from = Some("a".into()),
        7 => options.skip_lines = Some(1),
        _ => {}
    }
    if let Some(answer) = accepted(import(&db, bytes, &options)) {
        assert_round_trip(&answer);
    }
}
