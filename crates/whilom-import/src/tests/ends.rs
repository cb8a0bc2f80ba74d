//! What the times in a file mean: ends, zones and short years.

use super::*;

fn spans(rows: &str, options: &ImportOptions) -> Result<Imported> {
    import_with(format!("n,valid_from,valid_to\n1,{}", rows.replace('|', "\n1,")), options, &Expected::default())
}

fn shown(imported: Result<Imported>) -> String {
    let span = |(_, span): &(_, Interval)| format!("{},{}", span.from.short(), span.to.short());
    Vec::from_iter(imported.unwrap().rows.iter().map(span)).join("|")
}

fn in_zone(zone: &str) -> ImportOptions {
    ImportOptions { timezone: Some(zone.into()), ..ImportOptions::default() }
}

#[test]
fn rows_of_no_length_are_counted_and_an_end_in_9999_is_open() {
    let rows = "2020-01-01,2020-01-01|2020-01-01,9999-01-01|2021-01-01,inf|2022-01-01,9999-12-31 23:59:59";
    let imported = spans(rows, &ImportOptions::default()).unwrap();
    assert_eq!((imported.table.no_length, &imported.table.endless[..], imported.table.line(0)), (1, &[1][..], 3));
    assert!(imported.warnings().contains("left out 1 row of no length, the first on line 2"));
    assert_eq!(shown(Ok(imported)), "2020-01-01,inf|2021-01-01,inf|2022-01-01,inf");
    for zone in ["Asia/Tokyo", "America/Lima"] {
        let imported = spans(",9999-01-01|,9999-12-31 23:59:59", &in_zone(zone));
        assert_eq!(shown(imported), "-inf,inf|-inf,inf");
    }
}

#[test]
fn an_inclusive_end_is_a_last_day() {
    let options = ImportOptions { inclusive_end: true, ..ImportOptions::default() };
    let imported = spans("2020-01-01,2020-01-01|,2020-12-31 23:59:59|,9999-12-31|,", &options);
    assert_eq!(shown(imported), "2020-01-01,2020-01-02|-inf,2021-01-01|-inf,inf|-inf,inf");
    assert_refused(spans(",2020-01-01T12:00", &options), (2, 3), "middle of a day");
    // That day had 23 hours.
    let imported = spans("2024-03-31,2024-03-31", &ImportOptions { inclusive_end: true, ..in_zone("Europe/Paris") });
    assert_eq!(shown(imported), "2024-03-30T23:00:00Z,2024-03-31T22:00:00Z");
}

#[test]
fn a_zone_applies_to_the_times_that_have_no_offset() {
    let cases = [
        (None, "2024-07-01 12:00|7/1/2024 12:00 PM|Mon Jul 1 12:00:00 2024|20240701T120000|7/13/2024"),
        (None, "2024-07-01T10:00Z|2024-07-01 11:00+01:00|1719828000000|1 Jul 2024 10:00 GMT|20240701T100000Z"),
        (Some("%d.%m.%Y %H"), "01.07.2024 12|2024-07-01T10:00Z"),
        (Some("%FT%TZ"), "2024-07-01T10:00:00Z"),
        (Some("epoch-s"), "1719828000"),
        (Some("serial"), "45474.5"),
    ];
    for (format, cells) in cases {
        let options = ImportOptions { time_format: format.map(Into::into), ..in_zone("Europe/Paris") };
        let starts = shown(spans(cells, &options)).replace("|2024-07-12T22:00:00Z,inf", "");
        assert!(starts.split('|').all(|span| span == "2024-07-01T10:00:00Z,inf"), "{cells}: {starts}");
    }
    let imported = import_with("name,seen\nal,2024-01-01\n", &in_zone("-05:00"), &Expected::default());
    assert_eq!(imported.unwrap().column(1), "2024-01-01T05:00:00Z");
    assert!(spans(",", &in_zone("Mars/Olympus")).unwrap_err().message.contains("Mars/Olympus is unknown"));
}

#[test]
fn a_local_time_that_is_no_one_instant_is_refused() {
    assert_refused(spans("2024-03-31 02:30,", &in_zone("Europe/Paris")), (2, 2), "skips");
    assert_refused(spans(",2024-10-27 02:30", &in_zone("Europe/Paris")), (2, 3), "twice");
    // That day started at one o'clock.
    assert_eq!(shown(spans("2018-11-04,", &in_zone("America/Sao_Paulo"))), "2018-11-04T03:00:00Z,inf");
}

#[test]
fn a_year_of_two_digits_is_read_with_a_warning() {
    let cases = [
        ("12/15/19|1/20/21", "2019-12-15 2021-01-20", "1969 to 2068"),
        ("31.12.69|01.02.68", "1969-12-31 2068-02-01", "1969 to 2068"),
        ("1-Jan-21|13APR99 9:30", "2021-01-01 1999-04-13T09:30:00Z", "1969 to 2068"),
        ("12-15-19|01-20-21", "2019-12-15 2021-01-20", "1969 to 2068"),
        ("24-01-31|24-02-01", r#""24-01-31" "24-02-01""#, "`time_format`"),
        ("10-02-33|11-03-44", r#""10-02-33" "11-03-44""#, "`time_format`"),
        ("1.2.10|1.2.11", r#""1.2.10" "1.2.11""#, ""),
    ];
    for (cells, values, warning) in cases {
        let imported = import(format!("name,day\nx,{}", cells.replace('|', "\nx,"))).unwrap();
        let warnings = imported.warnings();
        assert_eq!(imported.column(1), values);
        assert!(warnings.contains(warning) && warnings.is_empty() == warning.is_empty(), "{cells}: {warnings}");
    }
    assert_eq!(import("name,version\nx,22.04.10").unwrap().column(1), "\"22.04.10\"");
    assert_refused(import("name,day\nx,03/04/24"), (2, 2), "`time_format` dmy");
    assert_refused(spans("24-01-31,", &ImportOptions::default()), (2, 2), "%y-%m-%d");
}

#[test]
fn the_year_9999_is_open_in_every_spelling() {
    let rows = ",99991231|,9999-12-31T23:59:59-05:00|,253402300799000";
    assert_eq!(shown(spans(rows, &ImportOptions::default())), "-inf,inf|-inf,inf|-inf,inf");
    let serial = ImportOptions { time_format: Some("serial".into()), ..ImportOptions::default() };
    assert_eq!(shown(spans("45474,2958465", &serial)), "2024-07-01,inf");
}
