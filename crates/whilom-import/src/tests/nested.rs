//! JSON that is more than flat objects with the same keys.

use super::*;

fn shown(imported: &Imported) -> String {
    let column = |(at, name)| format!("{name}: {}", imported.column(at));
    Vec::from_iter(imported.table.names.iter().enumerate().map(column)).join("; ")
}

#[test]
fn objects_become_columns_and_arrays_lists() {
    let cases = [
        (r#"{"a": null} {"a": {"b": 1, "c": {"d": 2}}} {"a": {}}"#, "a_b: null 1 null; a_c_d: null 2 null"),
        (r#"{"a": NaN, "b": "\"NaN"} {"a": 1, "b": "NaN"}"#, r#"a: null 1; b: "\"NaN" "NaN""#),
        (r#"{"a": 1} {"a": {"b": 2}}"#, "a: 1 null; a_b: null 2"),
        (r#"{"a": {"duration": 5}, "b": {"time": "noon"}}"#, "a: 5ms; b_time: \"noon\""),
        (r#"{"a": {"number": "12"}}"#, "a_number: \"12\""),
        (r#"{"a": [1.10, "x", [null]]} {"a": []} {}"#, "a: [1.1, \"x\", [null]] [] null"),
        (r#"{"a": [12345678901234567.89, {"duration": 5}]}"#, "a: [12345678901234567.89, 5ms]"),
        (r#"{"a": [{"k": 1}]} {"a": "x"}"#, "a: [[[\"k\", 1]]] \"x\""),
    ];
    for (text, columns) in cases {
        assert_eq!(shown(&import(text).expect(text)), columns);
    }
    assert!(import(r#"{"rows": [{"k": 1}]}"#).unwrap().warnings().contains("objects in rows"));
    assert_refused(import(format!("{{\"a\": {}{}}}", "[".repeat(9999), "]".repeat(9999))), (1, 1), "64 levels");
    assert_refused(import(r#"{"a": 1, "valid_from": {"time": "soon"}}"#), (1, 2), "cannot be read as a time");
}

#[test]
fn a_key_may_first_come_in_any_row() {
    let row = |row: usize| match row {
        30_000 => "{\"n\": 30000, \"z\": null, \"y\": 2.5}\n".into(),
        50_000.. => format!("{{\"n\": {row}, \"z\": {{\"w\": \"k{row}\"}}}}\n"),
        _ => format!("{{\"n\": {row}}}\n"),
    };
    let imported = import(String::from_iter((0..80_000).map(row))).unwrap();
    assert_eq!(imported.table.names, ["n", "y", "z_w"].map(Name::from));
    for (row, (values, _)) in imported.rows.iter().enumerate() {
        let (y, w) = ((row == 30_000).then_some(Value::Float(2.5)), (row >= 50_000).then(|| format!("k{row}")));
        assert_eq!(values, &[Value::Int(row as i64), y.into(), w.into()]);
    }
}

#[test]
fn a_later_file_may_lack_a_key_throughout() {
    let (mut expected, options) = (pay(), ImportOptions::default());
    expected.columns.iter_mut().flatten().for_each(|column| column.required = false);
    assert_refused(import_with(r#"{"amount": 1, "name": "al"}"#, &options, &expected), (1, 1), "no column full_name");
    for declared in [true, false] {
        let imported =
            import_with(r#"{"full": null, "amount": 1}"#, &options, &Expected { declared, ..expected.clone() });
        assert_eq!(shown(&imported.unwrap()), "full_name: null; amount: 1");
    }
}

#[test]
fn arrays_are_rows_by_position() {
    let cases = [
        (r#"[["who", "age"], ["ann", 3], ["bob"]]"#, "who: \"ann\" \"bob\"; age: 3 null", false),
        ("[\"who\", \"age\"]\n[\"ann\", 3]", "who: \"ann\"; age: 3", false),
        (r#"[["ann", 3], ["bob", 4]]"#, "column_1: \"ann\" \"bob\"; column_2: 3 4", false),
        ("[[1], 2]\n[[3], 4]\n", "column_1: [1] [3]; column_2: 2 4", false),
        (r#"[["a", "b"], ["c", "d"]]"#, "a: \"c\"; b: \"d\"", true),
    ];
    for (text, columns, warns) in cases {
        let imported = import(text).expect(text);
        assert_eq!((&*shown(&imported), imported.warnings().contains("`no_header`")), (columns, warns));
    }
    assert_refused(import("[[1, 2],\n[3, 4]"), (2, 1), "no closing ]");
    assert_refused(import("[[1, 2],\n[3, 4, 5]]"), (2, 3), "3 values");
    assert_refused(import("[1, 2]"), (1, 1), "one array of values");

    let rows = String::from_iter((0..60_000).map(|row| format!(",\n[{row}, [\"]\"]]")));
    let imported = import(format!("[\n[\"n\", \"v\"]{rows}\n]")).unwrap();
    assert_eq!((imported.rows.len(), imported.table.line(59_999)), (60_000, 60_002));
    assert!(imported.rows.iter().zip(0..).all(|((values, _), row)| values[0] == Value::Int(row)));
}

#[test]
fn one_column_is_not_taken_for_another() {
    let calls = r#"{"call": {"duration": 30}} {"call": {"duration": 40, "to": "bob"}}"#;
    assert_eq!(shown(&import(calls).unwrap()), "call_duration: 30 40; call_to: null \"bob\"");
    let (options, timed) = (ImportOptions::default(), declared(&[("call_duration", Type::Number)]));
    assert_eq!(shown(&import_with(r#"{"call": {"duration": 30}}"#, &options, &timed).unwrap()), "call_duration: 30");

    let stored = Expected { declared: false, ..pay() };
    assert_refused(import_with(r#"{"full_name": "al", "age": 3}"#, &options, &stored), (1, 1), "no column \"age\"");
    let warnings = |text| import_with(text, &options, &stored).unwrap().warnings();
    assert!(warnings("full_name,age\nal,3").contains("took \"age\" for amount"));
    assert!(warnings("full_name,amount\nal,03").contains("leading zero"));
    assert_eq!(shown(&import("a,b,\nx,1,note").unwrap()), r#"a: "x"; b: 1; column_3: "note""#);
}
