mod doubtful;
mod ends;
mod headers;
mod missing;
mod nested;
#[cfg(all(feature = "gzip", feature = "parquet", feature = "xlsx"))]
mod packed_files;
mod spellings;
mod time_patterns;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use whilom_core::{Interval, Time, Value};

use super::*;
use crate::scan::texts;
use crate::spelling::time_pattern;

#[derive(Debug)]
struct Imported {
    rows: Vec<(Vec<Value>, Interval)>,
    table: ImportedTable,
}

impl Imported {
    fn column(&self, column: usize) -> String {
        self.rows.iter().map(|(values, _)| values[column].to_string()).collect::<Vec<_>>().join(" ")
    }

    fn warnings(&self) -> String {
        self.table.warnings.iter().map(|warning| &*warning.message).collect()
    }
}

fn import_with(bytes: impl AsRef<[u8]>, options: &ImportOptions, expected: &Expected) -> Result<Imported> {
    let (bytes, mut dictionary, guard) =
        (bytes.as_ref(), Dictionary::default(), Guard { threads: whilom_core::Quota::Given(3), ..Guard::default() });
    let table = packed::read_any((Box::new(bytes), bytes.len()), options, expected, &mut dictionary, &guard)?;
    let row = |row| (table.rows.tuple(row).map(|code| dictionary.value(code)).collect(), table.rows.span(row));
    Ok(Imported { rows: (0..table.rows.len).map(row).collect(), table })
}

fn import(bytes: impl AsRef<[u8]>) -> Result<Imported> {
    import_with(bytes, &ImportOptions::default(), &Expected::default())
}

fn declared(columns: &[(&str, Type)]) -> Expected {
    let column = |name: &str, kind| ExpectedColumn { name: Some(name.into()), kind, nullable: false, required: true };
    let columns = columns.iter().map(|&(name, kind)| column(name, Some(kind)));
    Expected { relation: "pay".into(), columns: Some(columns.collect()), declared: true, may_replay: false }
}

fn pay() -> Expected {
    declared(&[("full_name", Type::String), ("amount", Type::Number)])
}

fn time(text: &str) -> Time {
    Time::parse(text).unwrap()
}

#[track_caller]
fn assert_refused(result: Result<Imported>, cell: (usize, usize), words: &str) {
    let error = result.unwrap_err();
    assert!(error.message.contains(words) && error.cell == Some(cell), "{error:?}");
}

const CLEAN: &str =
    "full_name,amount,valid_from,valid_to\n\"Zoë, jr\",1234.5,2024-01-31,2024-02-01\nBob,-2,2024-03-04,\n";

#[test]
fn ordinary_files_import_as_their_clean_twin() {
    let rows = [
        (vec!["Zoë, jr".into(), Value::Float(1234.5)], Interval::new(time("2024-01-31"), time("2024-02-01"))),
        (vec!["Bob".into(), Value::Int(-2)], Interval::new(time("2024-03-04"), Time::INF)),
    ];
    let dates = |a, b, c| CLEAN.replace("2024-01-31", a).replace("2024-02-01", b).replace("2024-03-04", c);
    let twins = [
        CLEAN.to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n\n , ,\n"),
        CLEAN.replace('\n', " \n").replace(",1", " , 1"),
        CLEAN.trim_end_matches([',', '\n']).to_owned(),
        CLEAN.replace("full_name,amount,valid_from,valid_to", "Full Name, AMOUNT ,Valid From,validTo"),
        CLEAN.replace("1234.5", "\"1,234.5\"").replace("-2", "−2.0"),
        format!("\u{feff}{CLEAN}"),
        format!("Pay, by person\n\n{CLEAN}"),
        format!("Pay,,,\nExported:,2024-05-01,,\n{CLEAN}"),
        "sep=|\nfull_name|amount|valid_from|valid_to\nZoë, jr|1234.5|2024-01-31|2024-02-01\nBob|-2|2024-03-04".into(),
        "full_name;amount;valid_from;valid_to\nZoë, jr;1.234,5;31.01.2024;01.02.2024\nBob;-2;04.03.2024;\n".into(),
        "full_name\tamount\tvalid_from\tvalid_to\nZoë, jr\t1234.5\t2024-01-31\t2024-02-01\nBob\t-2\t2024-03-04\n"
            .into(),
        dates("1/31/2024", "2/1/2024 12:00 AM", "3/4/2024"),
        dates("31 Jan 2024", "\"Thursday, February 1st, 2024\"", "04-Mar-2024"),
        dates("2024/01/31", "20240201", "2024-03-04 01:00:00 +01:00"),
        dates("1706659200000", "1706745600000", "1709510400000"),
        r#"{"full_name": "Zoë, jr", "amount": 1234.5, "valid_from": "2024-01-31", "valid_to": 1706745600000}
           {"amount": -2, "Full Name": "Bob", "valid_from": {"time": "2024-03-04"}, "valid_to": null}"#
            .into(),
        "[\n {\"full_name\": \"Zo\\u00eb, jr\",\n \"amount\": 1234.5, \"valid_from\": \"2024-01-31\",\n \
         \"valid_to\": \"2024-02-01\"},\n {\"full_name\": \"Bob\", \"amount\": -2, \"valid_from\": \"2024-03-04\"}]"
            .into(),
    ];
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for twin in twins.map(String::into_bytes).into_iter().chain([utf16]) {
        for expected in [Expected::default(), pay()] {
            let shown = String::from_utf8_lossy(&twin);
            let imported = import_with(&twin, &ImportOptions::default(), &expected).expect(&shown);
            assert_eq!(imported.rows, rows, "{shown}");
            assert_eq!(imported.table.names, ["full_name".into(), "amount".into()], "{shown}");
        }
    }
}

#[test]
fn a_new_column_is_typed_only_if_nothing_is_lost() {
    let cases = [
        ("1 2.50 -3 1e3 3000000000", "1 2.5 -3 1000 3000000000"),
        ("7 007", r#""7" "007""#),
        ("1 1234567890123456789012345", "1 1234567890123456789012345"),
        ("1 123456789012345678901234567890123456789", r#""1" "123456789012345678901234567890123456789""#),
        ("0.12345678901234567890123", "0.12345678901234567890123"),
        ("0.10000000000000001", "0.10000000000000001"),
        ("12345678901234567.89 12345678901234567.88", "12345678901234567.89 12345678901234567.88"),
        ("+15551234567", r#""+15551234567""#),
        ("1e999", r#""1e999""#),
        ("TRUE false", "true false"),
        ("1 true", r#""1" "true""#),
        ("9007199254740993.0", "9007199254740993"),
        ("2024-01-31 inf 31/01/2024", "2024-01-31 inf 2024-01-31"),
        ("2024-01-31T00:00:00.000001", r#""2024-01-31T00:00:00.000001""#),
        ("inf", r#""inf""#),
        ("1706659200000", "1706659200000"),
        ("3d #42", r##""3d" "#42""##),
        ("\"1,2\" \"3,4\"", r#""1,2" "3,4""#),
    ];
    for (cells, values) in cases {
        assert_eq!(import(format!("x\n{}", cells.replace(' ', "\n"))).unwrap().column(0), values);
    }
}

#[test]
fn a_short_number_is_the_decimal_that_it_spells() {
    for digits in (0..200_000_u64).map(|count| count.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (15 + count % 49)) {
        let mut text = digits.to_string();
        text.insert(digits as usize % text.len(), '.');
        let exact = text.parse::<whilom_core::Decimal>().ok().map(Value::from);
        assert_eq!(spelled_value(&text), exact, "{text}");
    }
}

#[test]
fn a_known_column_warns_of_a_number_that_it_rounds() {
    let imported =
        import_with(format!("full_name,amount\na,0.{}", "3".repeat(50)), &Default::default(), &pay()).unwrap();
    assert_eq!(imported.column(1), format!("0.{}", "3".repeat(38)));
    assert!(imported.warnings().contains("rounded"));
}

#[test]
fn a_file_s_name_becomes_a_relation_s() {
    let name = |path: &str| {
        files::by_relation([DataFile::at(&path)].into_iter(), None, None).map(|all| all.into_keys().collect())
    };
    let cases = [("a/Edge.csv", "Edge"), ("Pay-2024 (1).csv", "pay_2024_1"), ("2024.tsv.gz", "relation_2024")];
    for (path, relation) in cases {
        assert_eq!(name(path).ok(), Some(vec![Name::from(relation)]));
    }
    assert!(["-", "---.csv", "not.csv", "sys-tx.csv"].iter().all(|path| name(path).is_err()));
}

#[test]
fn json_keeps_its_strings_and_its_digits() {
    let imported = import(r#"{"a": "42", "b": 1234567890123456789012345, "c": "2024-01-31", "d": {"duration": 5}}"#);
    let long = whilom_core::Decimal::new(1_234_567_890_123_456_789_012_345, 0).unwrap();
    let values = ["42".into(), long.into(), time("2024-01-31").into(), whilom_core::Duration(5).into()];
    assert_eq!(imported.unwrap().rows[0].0, values);
}

#[test]
fn a_known_type_decides_how_cells_are_read() {
    let imported =
        import_with("Amount,note,full name\n007,x,42\n+1.5,y,true\n", &ImportOptions::default(), &pay()).unwrap();
    assert_eq!((&*imported.column(0), &*imported.column(1)), (r#""42" "true""#, "7 1.5"));
    assert!(imported.warnings().contains("left out \"note\""));
    let stored = Expected { declared: false, ..pay() };
    assert_eq!(
        import_with("a,b\n1,2\n", &ImportOptions::default(), &stored).unwrap().rows[0].0,
        ["1".into(), 2.into()]
    );
}

#[test]
fn what_has_two_readings_names_the_option() {
    assert_refused(import("a,valid_from\nx,2024-01-01\ny,03/04/2024\n"), (3, 2), "`time_format`");
    assert_refused(import("a,born\nx,03/04/2024\n"), (2, 2), "`time_format`");
    assert_refused(import("a,valid_from\nx,2020\n"), (2, 2), "`time_format`");
    assert_refused(import("a,valid_to\nx,1706659200\n"), (2, 2), "`time_format`");
    assert_refused(import("a;b\nx;1,234\n"), (2, 2), "`decimal`");
    assert_refused(import("a;b\n1,5;1.234\n"), (2, 2), "`decimal`");
    assert_refused(import("1,2\n3,4\n"), (1, 1), "`no_header`");
    assert_refused(import(b"a,b\nx,Zo\xeb\n"), (2, 5), "`encoding`");
}

#[test]
fn options_settle_the_reading() {
    let formats = [("dmy", "03/04/2024"), ("mdy", "04/03/2024"), ("%d.%m.%y", "03.04.24"), ("epoch-s", "1712102400")];
    for (format, cell, day) in
        formats.map(|(f, c)| (f, c, "2024-04-03")).into_iter().chain([("%Y", "2020", "2020-01-01")])
    {
        let (time_format, valid_from) = (Some(format.into()), Some("Start".into()));
        let options = ImportOptions { time_format, valid_from, ..ImportOptions::default() };
        let imported = import_with(format!("a,start\nx,{cell}\n"), &options, &Expected::default()).unwrap();
        assert_eq!(imported.rows, [(vec!["x".into()], Interval::new(time(day), Time::INF))]);
    }
    let (encoding, decimal) = (Some("windows-1252".into()), Some(','));
    let options = ImportOptions { encoding, decimal, no_header: true, skip_lines: Some(1), ..ImportOptions::default() };
    let imported = import_with(b"Pay\nZo\xeb;1,234\n", &options, &pay()).unwrap();
    assert_eq!(imported.rows[0].0, ["Zoë".into(), Value::Float(1.234)]);
}

#[test]
fn a_bad_row_is_refused_with_its_line_and_column() {
    let into_pay = |text| import_with(text, &ImportOptions::default(), &pay());
    assert_refused(into_pay("full_name,amount\n\"a\nb\",1\n\nc,many\n"), (5, 2), "\"many\" in amount");
    assert_refused(into_pay("full_name,sum\na,1\n"), (1, 1), "no column amount");
    assert_refused(into_pay("full_name,amount\nx,1\ny,\n"), (3, 2), "`skip_incomplete`");
    assert_refused(import("a,b\nx,1\ny,2,3\n"), (3, 3), "under no column");
    assert_refused(import("a,b\nx,1\ny,\"2\nz,3\n"), (3, 2), "never closed");
    assert_refused(import("a,valid_from,valid_to\nx,2024-01-02,2024-01-01\n"), (2, 3), "must end after");
    assert_refused(import("a,valid_from\nx,2024-02-30\n"), (2, 2), "cannot be read as a time");
    assert_refused(into_pay(r#"{"full_name": "a", "amount": null}"#), (1, 2), "`skip_incomplete`");
    assert_refused(into_pay(r#"{"full_name": "a", "amount": [1]}"#), (1, 2), "cannot be read as a number");
    assert_refused(import("{\"a\": 1}\n{\"a\" 1}\n"), (2, 6), "not a JSON object");
    assert_refused(import("[{\"a\": 1},\n{\"a\": 2},"), (2, 1), "no closing ]");
    assert_refused(import(""), (1, 1), "empty");
    assert_refused(into_pay("\n{}"), (2, 1), "no keys");
}

#[test]
fn incomplete_rows_can_be_skipped() {
    let options = ImportOptions { skip_incomplete: true, ..ImportOptions::default() };
    let text = "a,b,valid_to\nx,,inf\n,1,\ny,\nz,2,inf\n";
    let imported = import_with(text, &options, &Expected::default()).unwrap();
    assert_eq!(imported.column(0), r#"null "z""#);
    assert_eq!((imported.table.line(0), imported.table.line(1), &imported.table.endless[..]), (3, 5, &[1][..]));
    assert!(imported.warnings().contains("skipped 2 incomplete rows, the first on line 2"));
}

#[test]
fn a_stray_cell_that_makes_a_column_text_draws_a_warning() {
    assert!(import("a\n1\nn/a\n3\n").unwrap().warnings().contains("line 3 has \"n/a\""));
    assert!(import("a,b\nx,1\nTotal,1\n").unwrap().warnings().contains("line 3 starts with \"Total\""));
    assert!(import("Jobs\nwho;where\nal;acme\n").unwrap().warnings().contains("`skip_lines` 1"));
    assert_eq!(import("zip\n10001\n02134\n").unwrap().warnings(), "");
}

#[test]
fn a_large_file_keeps_its_order_and_its_lines() {
    let note = |row: usize| {
        if row.is_multiple_of(7) { format!("a \"b\",\r\nc{}", row % 50) } else { format!("n{}", row % 999) }
    };
    let (mut csv, mut lines, mut array) = (String::from("id,note,valid_from\r\n"), String::new(), String::from("["));
    for row in 0..40_000 {
        csv += &format!("{row},\"{}\",{}\r\n", note(row).replace('"', "\"\""), ["", "31/01/2024"][row % 2]);
        let object = serde_json::json!({"id": row, "note": note(row), "valid_from": (["", "31/01/2024"][row % 2])});
        lines += &format!("{object}\n");
        array += &format!("{object},");
    }
    assert!(csv.len() > 3 * chunks::CHUNK_BYTES);
    let start = |row: usize| [Time::NEG_INF, time("2024-01-31")][row % 2];
    let row = |row: usize| (vec![Value::Int(row as i64), note(row).into()], Interval::new(start(row), Time::INF));
    for (text, last_line) in [(&csv, 40_001 + 5715), (&lines, 40_000), (&(array + "]"), 1)] {
        let imported = import(text).unwrap();
        assert!(imported.rows == (0..40_000).map(row).collect::<Vec<_>>());
        assert_eq!(imported.table.line(39_999), last_line);
    }
    assert_refused(import(format!("{csv}1,2,,4\n{csv}1,2,,,5\n")), (40_002 + 5715, 4), "under no column");
}

#[test]
fn texts_that_differ_in_one_byte_stay_apart() {
    let variant =
        |length: usize, at: usize| (0..length).map(|own| if own == at { '2' } else { '1' }).collect::<String>();
    let all: Vec<_> = (0..24).flat_map(|length| (0..=length).map(move |at| variant(length, at))).collect();
    let (mut texts, mut codes) = (texts::Texts::default(), Vec::new());
    all.iter().chain(&all).for_each(|text| texts.push(text, &mut codes));
    texts.end_run(&mut codes);
    for (position, code) in codes.into_iter().enumerate() {
        assert_eq!((code - Dictionary::FIRST_ENTRY) as usize, position % all.len());
    }
}

#[test]
fn texts_that_start_to_repeat_are_remembered_again() {
    let (mut texts, mut codes) = (texts::Texts::default(), Vec::new());
    let text = |row: usize| format!("{}{}", ["s", "a long sensor name "][row % 2], row % 100_000);
    (0..600_000).for_each(|row| texts.push(&text(row), &mut codes));
    texts.end_run(&mut codes);
    for (row, code) in codes.into_iter().enumerate() {
        assert_eq!(texts.get(code - Dictionary::FIRST_ENTRY), text(row));
    }
    assert!((100_001..250_000).contains(&texts.iter().count()), "{}", texts.iter().count());
}

#[test]
fn an_integer_is_read_only_as_it_prints() {
    let edges = [i64::MIN, i64::MAX, 0, 99_999_999, 1 << 40].map(i128::from);
    for text in edges.iter().flat_map(|edge| [edge - 1, *edge, edge + 1, -edge, edge * 10]).map(|n| n.to_string()) {
        assert_eq!(spelling::numbers::integer(&text), text.parse().ok(), "{text}");
    }
    for text in ["", "-", "-0", "01", "+1", "1234567x9", "12345678x", "1.0", "1 ", "1234é678"] {
        assert_eq!(spelling::numbers::integer(text), None, "{text}");
    }
}

#[test]
fn long_integers_are_read_as_their_column_is_and_codes_follow_the_file() {
    let key = |row: i64| (row % 30_000 + 1).wrapping_mul(0x1e37_79b9_7f4a_7c15);
    let csv = String::from_iter((0..60_000).map(|row| format!("{0},{0},k{0}\n", key(row))));
    let imported = import(format!("a,b,c\n{csv}-7,x,y\n")).unwrap();
    assert_eq!(imported.table.types, [Type::Number, Type::String, Type::String].map(Some));
    for (row, (values, _)) in (0..60_000).zip(&imported.rows) {
        assert_eq!(values[..], [key(row).into(), key(row).to_string().into(), format!("k{}", key(row)).into()]);
    }
    for codes in &imported.table.rows.columns {
        assert!(codes[..30_000].is_sorted_by(|a, b| a + 1 == *b));
    }
    let as_text = import_with("a\n-123456789012\n", &ImportOptions::default(), &declared(&[("a", Type::String)]));
    assert_eq!(as_text.unwrap().column(0), "\"-123456789012\"");
}

#[test]
fn a_first_row_may_be_longer_than_a_chunk() {
    let long = "x\n".repeat(chunks::CHUNK_BYTES);
    let array = format!("[\n{{\n\"a\": {long:?},\n\"A\": 1}}]");
    for text in [array, format!("a,b\n\"{long}\",1\n")] {
        assert!(import(text).unwrap().rows[0].0 == [long.as_str().into(), 1.into()]);
    }
}

#[test]
fn any_bytes_give_a_table_or_an_error() {
    let pieces =
        "a|b|1|007|1,5|.|-|é|,|,|;|\t| |\n|\n|\n|\r|\"|'|{|}|[|]|:|\"a\":|valid_to|:time|inf|3/4/2024|9:5|sep=|\0";
    let pieces = prop::collection::vec(prop::sample::select(pieces.split('|').collect::<Vec<_>>()), 0..24);
    let tables = std::cell::Cell::new(0);
    let config = Config { cases: 5000, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let result = runner.run(&(pieces, any::<[bool; 3]>()), |(pieces, flags)| {
        let [no_header, skip_incomplete, is_known] = flags;
        let options = ImportOptions { no_header, skip_incomplete, ..ImportOptions::default() };
        let expected = if is_known { Expected { declared: false, ..pay() } } else { Expected::default() };
        if let Ok(Imported { table, .. }) = import_with(pieces.concat(), &options, &expected) {
            prop_assert!(table.rows.columns.iter().all(|column| column.len() == table.rows.len));
            tables.set(tables.get() + usize::from(table.rows.len > 1));
        }
        Ok(())
    });
    result.unwrap();
    assert!(tables.get() > 100);
}

#[test]
fn the_guard_stops_an_import() {
    let (text, cancel) = (format!("a,b\n{}", "1,2\n".repeat(500_000)), whilom_core::Cancel::default());
    let code = |guard: Guard| {
        let (options, expected) = (ImportOptions::default(), Expected::default());
        read(text.as_bytes(), text.len(), &options, &expected, &mut Dictionary::default(), &guard).unwrap_err().code
    };
    cancel.cancel();
    assert_eq!(code(Guard { cancel: Some(cancel), ..Guard::default() }), ErrorCode::Cancelled);
    assert_eq!(code(Guard { memory: whilom_core::Quota::Given(1 << 20), ..Guard::default() }), ErrorCode::Limit);
}
