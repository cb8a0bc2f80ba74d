//! Nothing is lost in silence.

use super::*;

#[test]
fn cells_that_differ_never_merge_in_silence() {
    let cases = [
        ("9.50 10.25 9.50 7", "9.5 10.25 9.5 7", ""),
        ("1.1 1.10", r#""1.1" "1.10""#, "read as strings, since \"1.1\" and \"1.10\" would be one number"),
        ("1,1 1,10", r#""1,1" "1,10""#, "read as strings"),
        ("1.5 1.50 2.25", "1.5 1.5 2.25", "are read as one number"),
        ("1.1 1.10 2.05", "1.1 1.1 2.05", "are read as one number"),
        ("0.001 1e-3", "0.001 0.001", "are read as one number"),
        ("1000 1e3 1000.0", r#""1000" "1e3" "1000.0""#, "read as strings"),
        ("5 5.00 2.5", "5 5 2.5", "\"5\" and \"5.00\" in column v are read as one number"),
        ("-0 0", "0 0", "are read as one number"),
    ];
    for (cells, values, warning) in cases {
        let imported = import(format!("k;v\nx;{}", cells.replace(' ', "\nx;"))).unwrap();
        let warnings = imported.warnings();
        assert_eq!(imported.column(1), values);
        assert!(warnings.contains(warning) && warnings.is_empty() == warning.is_empty(), "{warnings}");
    }
    assert_eq!(import("k;version\nx;2.2\ny;2.20").unwrap().column(1), r#""2.2" "2.20""#);
    let declared = import_with("full_name,amount\na,1.1\nb,1.10", &ImportOptions::default(), &pay()).unwrap();
    assert_eq!((&*declared.column(1), &*declared.warnings()), ("1.1 1.1", ""));
    assert_eq!(import("{\"v\": 1.1}\n{\"v\": 1.10}").unwrap().column(0), "1.1 1.1");
}

#[test]
fn a_point_that_may_group_thousands_draws_a_warning_between_semicolons() {
    let imported = import("k;v\nx;1.234\ny;980").unwrap();
    assert_eq!(imported.column(1), "1.234 980");
    assert!(imported.warnings().contains("`decimal` ,"));
    for settled in ["k,v\nx,1.234\ny,980", "k;v\nx;1.234\ny;9.5"] {
        assert_eq!(import(settled).unwrap().warnings(), "");
    }
}

#[test]
fn twins_are_found_across_threads() {
    let filler: String = (0..150_000).map(|row| format!("{row}.25\n")).collect();
    let imported = import(format!("v\n1.10\n{filler}1.1\n")).unwrap();
    assert_eq!(imported.table.types, [Some(Type::String)]);
}

#[test]
fn bytes_that_a_decoder_drops_draw_a_warning() {
    assert!(import(b"\xff\xfea\0\n\0x\0\n\0y\0\0\xd8").unwrap().warnings().contains("line 3 has \u{fffd}"));
}
