//! Parquet, workbooks and gzip.

use std::io::{Cursor, Write};
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_schema::Field;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::*;

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn parquet(columns: Vec<(&str, ArrayRef)>, compression: Compression) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder().set_compression(compression).build();
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

/// Each sheet is its name and its rows' XML. Style 1 is a date.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, xml: String| {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    };
    let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link =
        |id, kind: &str, target: &str| format!(r#"<Relationship Id="r{id}" Type="{kinds}/{kind}" Target="{target}"/>"#);
    let (mut names, mut links) = (String::new(), String::new());
    for (at, (name, rows)) in sheets.iter().enumerate() {
        names += &format!(r#"<sheet name="{name}" r:id="r{at}"/>"#);
        links += &link(at, "worksheet", &format!("worksheets/{at}.xml"));
        add(&format!("xl/worksheets/{at}.xml"), format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"));
    }
    add("_rels/.rels", format!("<Relationships>{}</Relationships>", link(0, "officeDocument", "xl/workbook.xml")));
    add("xl/workbook.xml", format!(r#"<workbook xmlns:r="{kinds}"><sheets>{names}</sheets></workbook>"#));
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>"));
    add("xl/styles.xml", r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#.into());
    archive.finish().unwrap().into_inner()
}

/// A row of a sheet. A cell is text, or after `#` a number, after `@` a date, and after `!` an error.
fn row(number: usize, cells: &[&str]) -> String {
    let cell = |cell: &&str| match cell.split_at_checked(1) {
        None => "<c/>".into(),
        Some(("#", number)) => format!("<c><v>{number}</v></c>"),
        Some(("@", days)) => format!(r#"<c s="1"><v>{days}</v></c>"#),
        Some(("!", error)) => format!(r#"<c t="e"><v>{error}</v></c>"#),
        _ => format!(r#"<c t="inlineStr"><is><t>{cell}</t></is></c>"#),
    };
    format!(r#"<row r="{number}">{}</row>"#, String::from_iter(cells.iter().map(cell)))
}

#[test]
fn a_packed_file_imports_as_its_plain_twin() {
    let days = |days: [Option<i32>; 2]| Arc::new(Date32Array::from(days.to_vec())) as ArrayRef;
    let columns: Vec<(_, ArrayRef)> = vec![
        ("Full Name", Arc::new(StringArray::from(vec!["Zoë, jr", "Bob"]))),
        ("amount", Arc::new(Decimal128Array::from(vec![123_450, -200]).with_precision_and_scale(9, 2).unwrap())),
        ("valid_from", days([Some(19_753), Some(19_786)])),
        ("valid_to", days([Some(19_754), None])),
    ];
    let rows = [
        row(1, &["Pay for 2024"]),
        row(3, &["Full\nName", "Amount", "valid_from", "valid_to"]),
        row(4, &["Zoë, jr", "#1234.5", "@45322", "2024-02-01"]),
        row(5, &["Bob", "-2", "@45355", ""]),
    ];
    let codecs = [Compression::SNAPPY, Compression::LZ4_RAW, Compression::ZSTD(Default::default())];
    let mut twins = Vec::from(codecs.map(|compression| parquet(columns.clone(), compression)));
    twins.push(parquet(columns, Compression::GZIP(Default::default())));
    twins.extend([gzip(CLEAN), [gzip(&CLEAN[..9]), gzip(&CLEAN[9..])].concat(), gzip(&twins[0])]);
    twins.push(workbook(&[("Empty", ""), ("Pay", &rows.concat())]));
    for (at, twin) in twins.iter().enumerate() {
        let imported = import(twin).unwrap_or_else(|error| panic!("{at}: {error}"));
        assert_eq!(imported.rows, import(CLEAN).unwrap().rows, "{at}");
        assert_eq!(imported.table.names, ["full_name".into(), "amount".into()], "{at}");
        assert!(import(&twin[..twin.len() - 30]).is_err(), "{at} is cut short");
    }
    assert_eq!(import("PAR1,PAR2\n1,2").unwrap().column(1), "2");
}

#[test]
fn arrow_s_types_load_exactly() {
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>([Some(vec![Some(1), None]), None]);
    let town = Arc::new(StringArray::from(vec!["Ayr", "hidden"]));
    let fields = vec![Field::new("town", town.data_type().clone(), false)];
    let long = Decimal128Array::from(vec![Some(1_234_567_890_123_456_789), None]).with_precision_and_scale(38, 2);
    let columns: Vec<(_, ArrayRef)> = vec![
        ("long", Arc::new(long.unwrap())),
        ("narrow", Arc::new(Float32Array::from(vec![0.1, f32::NAN]))),
        ("wide", Arc::new(UInt64Array::from(vec![u64::MAX, 0]))),
        ("list", Arc::new(lists)),
        ("home", Arc::new(StructArray::new(fields.into(), vec![town], Some(vec![true, false].into())))),
        ("seen", Arc::new(TimestampMicrosecondArray::from(vec![1, i64::MAX]))),
        ("clock", Arc::new(Time64MicrosecondArray::from(vec![34_200_500_000, 0]))),
    ];
    let options = ImportOptions { timezone: Some("+01:00".into()), ..ImportOptions::default() };
    let imported = import_with(parquet(columns, Compression::SNAPPY), &options, &Expected::default()).unwrap();
    let expected = [
        "12345678901234567.89 null",
        "0.1 null",
        "18446744073709551615 0",
        "[1, null] null",
        "\"Ayr\" null",
        "1969-12-31T23:00:00Z inf",
        "\"09:30:00.5\" \"00:00:00\"",
    ];
    assert_eq!(Vec::from_iter((0..7).map(|column| imported.column(column))), expected);
    assert!(&*imported.table.names[4] == "home_town" && imported.warnings().contains("whole milliseconds"));
}

#[test]
fn a_parquet_column_that_is_no_value_can_be_left_out() {
    let columns: Vec<(_, ArrayRef)> =
        vec![("n", Arc::new(Int8Array::from(vec![1]))), ("shape", Arc::new(BinaryArray::from(vec![&b"\xff"[..]])))];
    let file = parquet(columns, Compression::UNCOMPRESSED);
    assert!(import(&file).unwrap_err().message.contains("index 0, in the column \"shape\""));
    assert_eq!(
        import_with(&file, &ImportOptions::default(), &declared(&[("n", Type::Number)])).unwrap().column(0),
        "1"
    );
}

#[test]
fn a_workbook_names_its_other_sheets_and_its_own_rows() {
    let first = [row(1, &["note", "n"]), row(2, &["a\nb", "!#DIV/0!"]), row(3, &["'=c", "#0.1"])].concat();
    let file = workbook(&[("One", &first), ("Two", &[row(1, &["n", "valid_to"]), row(7, &["#1", "soon"])].concat())]);
    let imported = import(&file).unwrap();
    assert_eq!((&*imported.column(0), &*imported.column(1)), (r#""a\nb" "'=c""#, "null 0.1"));
    assert!(imported.warnings().contains("and not \"Two\"") && imported.warnings().contains("line 2, column 2"));
    let sheet = |name: &str| {
        import_with(&file, &ImportOptions { sheet: Some(name.into()), ..Default::default() }, &Expected::default())
    };
    assert_refused(sheet("two"), (7, 2), "cannot be read as a time");
    assert!(sheet("Three").unwrap_err().message.contains("only \"One\", \"Two\""));
}

#[test]
fn a_small_file_that_unpacks_to_a_large_one_meets_the_memory_budget() {
    let long = "x".repeat(3 << 20);
    let files = [
        gzip(format!("a,b\n{}", "1,2\n".repeat(700_000))),
        gzip(format!("a\n{long}")),
        parquet(vec![("a", Arc::new(StringArray::from(vec![&*long])))], Compression::ZSTD(Default::default())),
        parquet(vec![("a", Arc::new(Int8Array::from(vec![1; 700_000])))], Compression::SNAPPY),
        workbook(&[("One", &row(1, &[&long]))]),
    ];
    for (at, bytes) in files.iter().enumerate() {
        let guard = Guard { memory: whilom_core::Quota::Given(2 << 20), ..Guard::default() };
        let file = DataFile::holding(&("data", bytes));
        let read = read_file(file, &Default::default(), &Default::default(), &mut Dictionary::default(), &guard);
        assert!(bytes.len() < 100_000 && read.is_err_and(|error| error.code == ErrorCode::Limit), "{at}");
    }
}

#[test]
fn a_workbook_s_numbers_and_dates_are_not_read_again() {
    let sheet =
        |cells: [&str; 2]| workbook(&[("One", &[row(1, &["v"]), row(2, &cells[..1]), row(3, &cells[1..])].concat())]);
    let (numbers, mixed) = (declared(&[("v", Type::Number)]), sheet(["#1.234", "2,5"]));
    assert_refused(import_with(&mixed, &ImportOptions::default(), &numbers), (3, 1), "`decimal`");
    let comma = ImportOptions { decimal: Some(','), ..ImportOptions::default() };
    assert_eq!(import_with(&mixed, &comma, &numbers).unwrap().column(0), "1.234 2.5");

    let pattern = ImportOptions { time_format: Some("%Y-%d-%m".into()), ..ImportOptions::default() };
    let read = import_with(sheet(["@45293", "@45322"]), &pattern, &Expected::default());
    assert_eq!(read.unwrap().column(0), "2024-01-02 2024-01-31");

    assert_eq!(import(sheet(["@-18260", "@-1.5"])).unwrap().column(0), "1850-01-01 1899-12-28T12:00:00Z");
}
