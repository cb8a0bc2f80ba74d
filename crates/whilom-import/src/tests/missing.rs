//! Cells with no value.

use super::*;

fn with_nulls(nulls: &[&str]) -> ImportOptions {
    ImportOptions { null: nulls.iter().map(|&text| text.into()).collect(), ..ImportOptions::default() }
}

#[test]
fn a_cell_is_null_where_it_is_empty_or_its_column_holds_no_text() {
    let cases = [
        ("1||NA|N/A|NULL|NaN|\\N|\"\"|\"NA\"", "1 null null null null null null null null"),
        ("NA|NA|NA|7.5", "null null null 7.5"),
        ("true|NA|", "true null null"),
        ("2024-01-31|NULL|", "2024-01-31 null null"),
        ("FR|NA||\"\"|NULL", r#""FR" "NA" null "" "NULL""#),
        ("NA|", r#""NA" null"#),
        ("007|NA", r#""007" "NA""#),
        ("\"1,234,567\"|NA|", "1234567 null null"),
        ("'null|''null", r#"null "'null""#),
    ];
    for (cells, values) in cases {
        let imported = import(format!("name,v\nx,{}\n", cells.replace('|', "\nx,"))).expect(cells);
        assert_eq!((&*imported.column(1), &*imported.warnings()), (values, ""));
    }
}

#[test]
fn a_column_of_nulls_has_no_type() {
    for text in ["name,v\nx,\ny", "{\"name\": \"x\", \"v\": null}\n{\"name\": \"y\"}"] {
        let imported = import(text).unwrap();
        assert_eq!((&*imported.column(1), &imported.table.types[..]), ("null null", &[Some(Type::String), None][..]));
    }
}

#[test]
fn a_declaration_says_which_columns_take_null() {
    let (mut expected, options) = (pay(), ImportOptions::default());
    assert_eq!(import_with("full_name,amount\n,1\nNA,2", &options, &expected).unwrap().column(0), r#""" "NA""#);
    assert_refused(import_with("full_name,amount\nal,1\nbo,NA", &options, &expected), (3, 2), "`number?`");
    assert_refused(import_with("{\"full_name\": null, \"amount\": 1}", &options, &expected), (1, 1), "takes no null");
    for column in expected.columns.iter_mut().flatten() {
        (column.nullable, column.required) = (true, false);
    }
    let imported = import_with("full_name,amount\n,NA\n\"\",", &options, &expected).unwrap();
    assert_eq!((&*imported.column(0), &*imported.column(1)), ("null \"\"", "null null"));
    let skipping = ImportOptions { skip_incomplete: true, ..options };
    assert_eq!(import_with("full_name,amount\nal,", &skipping, &expected).unwrap().rows.len(), 1);
}

#[test]
fn an_option_names_other_texts_for_null() {
    let options = with_nulls(&["-", "999", "1900-01-01"]);
    let csv = "name,v,valid_from\n-,999,1900-01-01\nal,-,NULL\nbo,1,-\n";
    let json = r#"[["name", "v", "valid_from"], ["-", 999, "1900-01-01"], ["al", "-", "NULL"], ["bo", 1, "-"]]"#;
    for text in [csv, json] {
        let imported = import_with(text, &options, &Expected::default()).unwrap();
        assert_eq!((&*imported.column(0), &*imported.column(1)), (r#"null "al" "bo""#, "null null 1"));
        assert_eq!(imported.table.rows.spans, None);
    }
    assert_eq!(import_with("full_name,amount\n-,1", &options, &pay()).unwrap().column(0), "\"-\"");
    assert!(import("name,v\na,?\nb,?\nc,?\nd,1").unwrap().warnings().contains("pass that text to `null`"));
}

#[test]
fn records_take_null_as_files_do() {
    let read = |options: &ImportOptions, expected: &Expected| {
        let mut records = Records::named(["full_name", "amount"]);
        for (column, value) in ["al".into(), Value::Null, "bo".into(), Value::Int(2)].iter().enumerate() {
            records.push(column % 2, value).unwrap();
        }
        read_records(records, options, expected).map(|(table, _)| table.rows.columns[1].clone())
    };
    let (plain, skipping) = (ImportOptions::default(), ImportOptions { skip_incomplete: true, ..Default::default() });
    assert_eq!(read(&plain, &Expected::default()).unwrap(), [Dictionary::NULL, 2]);
    assert!(read(&plain, &pay()).unwrap_err().message.contains("index 0: amount has no value"));
    assert_eq!(read(&skipping, &pay()).unwrap(), [2]);
    let times = declared(&[("full_name", Type::String), ("amount", Type::Time)]);
    assert_eq!(read(&skipping, &times).unwrap_err().code, ErrorCode::Type);
}

#[test]
fn a_column_that_takes_null_may_be_absent() {
    let (mut expected, options) = (pay(), ImportOptions::default());
    expected.columns.iter_mut().flatten().for_each(|column| (column.nullable, column.required) = (true, false));
    let imported = import_with("full_name\nal\nbo,\n", &options, &expected).unwrap();
    assert_eq!((&*imported.column(0), &*imported.column(1)), (r#""al" "bo""#, "null null"));
    assert!(imported.warnings().contains("lacks amount"));
    assert_refused(import_with("full_name,sum\nal,1", &options, &expected), (1, 1), "no column amount");
    assert_refused(import_with("full_name,valid_to\nal,,1", &options, &expected), (2, 3), "under no column");
}

#[test]
fn the_order_of_files_does_not_decide_what_na_is() {
    let read = |texts: &[&str]| {
        let files = Vec::from_iter(texts.iter().map(|text| DataFile::holding(&("m.csv", text.as_bytes()))));
        let (mut dictionary, options) = (Dictionary::default(), ImportOptions::default());
        let all =
            files::Gathered::read(&files, &options, Expected::default(), true, &mut dictionary, &Guard::default());
        let all = all.unwrap();
        (
            Vec::from_iter(all.rows.columns[1].iter().map(|&code| dictionary.value(code).to_string())).join(" "),
            all.warnings.len(),
        )
    };
    assert_eq!(read(&["a,b\nx,NA", "a,b\ny,5"]), ("null 5".into(), 0));
    assert_eq!(read(&["a,b\ny,5", "a,b\nx,NA"]), ("5 null".into(), 0));
    assert_eq!(read(&["a,b\nx,NA", "a,b\ny,FR"]), (r#""NA" "FR""#.into(), 0));
    assert_eq!(read(&["a,b\nx,NA"]), (r#""NA""#.into(), 1));
}
