//! The ways in which people and programs write one date, number or table.

use super::*;

fn start(cell: &str, format: Option<&str>) -> Result<Imported> {
    let options = ImportOptions { time_format: format.map(Into::into), ..ImportOptions::default() };
    import_with(format!("a,valid_from\nx,\"{cell}\"\n"), &options, &Expected::default())
}

#[test]
fn a_date_with_one_reading_needs_no_option() {
    let days = "2024-4-13|2024.04.13|13. 4. 2024|13APR2024|13 avril 2024|13 de abril de 2024|13. April 2024|2024-W15-6|\
                2024-104|2024‑04‑13|2024-04-13Z|2024-04-12T24:00:00|1712966400000.0|2024年4月13日";
    let clocks = "Sat Apr 13 21:00:00 2024|Sat Apr 13 21:00:00 UTC 2024|Sat Apr 13 23:00:00 2024 +0200|4/13/2024 9 PM|\
                  Sat Apr 13 2024 23:00:00 GMT+0200 (Central European Summer Time)|4/13/2024 9:00 p.m.|2024-04-13T21|\
                  2024-04-13T23:00:00+02:00[Europe/Paris]|13/Apr/2024:21:00:00 +0000|2024:04:13 21:00:00|\
                  Sat, 13 Apr 2024 21:00:00 GMT|2024-04-13 21:00:00 +0000 UTC|April 13, 2024 at 9:00\u{202f}PM";
    for (cells, instant) in [(days, "2024-04-13"), (clocks, "2024-04-13T21:00"), ("-Infinity", "-inf")] {
        for cell in cells.split('|') {
            assert_eq!(start(cell, None).expect(cell).rows[0].1.from, time(instant), "{cell}");
        }
    }
    assert_eq!(start("45395.875", Some("serial")).unwrap().rows[0].1.from, time("2024-04-13T21:00"));
}

#[test]
fn a_date_that_is_refused_names_its_cause() {
    let cases = [
        ("24/13/13", "two digits"),
        ("45395", "`time_format` serial"),
        ("1712966400", "`time_format` epoch-s"),
        ("2024-04", "`time_format`"),
        ("2023-366", "`time_format`"),
        ("13 jui 2024", "`time_format`"),
        ("2024-04-13 09:30 CST", "`time_format`"),
        ("2024-04-13 09:30 [Europe/Paris]", "`time_format`"),
    ];
    cases.into_iter().for_each(|(cell, cause)| assert_refused(start(cell, None), (2, 2), cause));
    assert_refused(import("a,valid_from\nx,13/04/2024\ny,04/14/2024\n"), (3, 2), "has its month first");
}

#[test]
fn grouped_thousands_are_numbers_unless_they_may_be_lists_or_codes() {
    let cases = [
        ("a;b\n52.000;1,5\n1.234.567;2", "52000 1234567"),
        ("a,b\n\"52,000\",1.5\n980,2", "52000 980"),
        ("a;b\n1 234,5;x\n1'234,25;y", "1234.5 1234.25"),
        ("a,b\n\"2,192,098\",x\n\"674,306\",y", "2192098 674306"),
        ("a,b\n\"674,306\",\"2,192,098\"", "674306"),
        ("a;b\n1.234.567;x", "1234567"),
        ("a,b\n\"1,234\",\"1,5\"", r#""1,234""#),
        ("a,b\n1.234.567,x", r#""1.234.567""#),
        ("a;b\n10.200.100.200;1,5", r#""10.200.100.200""#),
        ("a,b\n\"200,404\",1.5", r#""200,404""#),
        ("a,b\n555 123 456,1.5", r#""555 123 456""#),
    ];
    for (text, values) in cases {
        assert_eq!(import(text).unwrap().column(0), values);
    }
    assert!(import("a\tb\n1.234.567\tx").unwrap().warnings().contains("pass `decimal`"));
    let guessed = import("a,b\n\"1,234\",x\n980,y").unwrap();
    assert!(guessed.column(0) == "1234 980" && guessed.warnings().contains("`decimal` ,"));
}

#[test]
fn a_title_is_told_from_the_header() {
    let titles = ["Jobs", "Jobs, 2024", "Jobs, all\n", "# Jobs\n# by hand, in May", "2024"];
    for title in titles {
        let imported = import(format!("{title}\nwho,n\nal,1\n")).expect(title);
        assert_eq!((imported.column(0), imported.column(1)), ("\"al\"".into(), "1".into()), "{title}");
        assert!(imported.warnings().contains("for a title"));
    }
    for text in ["Jobs\nwho,where\nal,acme", "Jobs\nwho\twhere\nal\tacme", "Jobs, 2024\nwho,where,why\nal,acme,pay"] {
        assert_eq!(import(text).unwrap().column(1), "\"acme\"", "{text}");
    }
    assert_eq!(import(",Jobs,\n\n,who,n\n,al,1\n").unwrap().column(1), "1");
    assert_eq!(import("Jobs\nwho;n\nal;1\nbo;NA\n").unwrap().column(1), "1 null");
    assert_eq!(import("Counts\n\nn\n1\n2\n").unwrap().column(0), "1 2");
    let stored = Expected { declared: false, ..pay() };
    let imported = import_with("Pay\namount;full name\n1;al\n", &ImportOptions::default(), &stored);
    assert_eq!(imported.unwrap().column(0), "\"al\"");

    assert_eq!(import("who, where\n\nal,acme\nbo,globex").unwrap().rows.len(), 2);
    assert_refused(import("name\nSmith, Jo\nDoe, Al"), (2, 2), "quote a cell");
}

#[test]
fn an_encoding_is_named_in_any_usual_way_and_a_mark_overrides_it() {
    let files: [(&str, &[u8]); 5] = [
        ("latin-1", b"a\nZo\xeb\n\x1a"),
        ("cp1252", b"a\nZo\xeb"),
        ("utf_16_le", b"a\0\n\0Z\0o\0\xeb\0"),
        ("utf-8-sig", "\u{feff}a\nZoë".as_bytes()),
        ("windows-1252", "\u{feff}a\nZoë".as_bytes()),
    ];
    for (label, bytes) in files {
        let options = ImportOptions { encoding: Some(label.into()), ..ImportOptions::default() };
        assert_eq!(import_with(bytes, &options, &Expected::default()).unwrap().column(0), "\"Zoë\"", "{label}");
    }
    let unmarked = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter("名前,n\na,1\n".encode_utf16().flat_map(bytes));
    assert!(import(unmarked(u16::to_le_bytes)).unwrap_err().message.contains("`encoding` utf-16le"));
    assert!(import(unmarked(u16::to_be_bytes)).unwrap_err().message.contains("`encoding` utf-16be"));
}

#[test]
fn curly_quotes_are_named() {
    assert_refused(import("a,b\n“x, y”,1\n"), (2, 3), "curly quotes");
    assert_refused(import("{\"a\": 1}\n{“a”: 1}\n"), (2, 2), "curly quotes");
}
