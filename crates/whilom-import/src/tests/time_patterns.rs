//! Every field of a `--time-format` pattern is used.

use super::*;

fn start(pattern: &str, cell: &str) -> Result<Time> {
    let options = ImportOptions { time_format: Some(pattern.into()), ..ImportOptions::default() };
    Ok(import_with(format!("a,valid_from\nx,\"{cell}\"\n"), &options, &Expected::default())?.rows[0].1.from)
}

#[test]
fn every_field_is_used() {
    let cases = [
        ("%F %R %Q", "2024-07-01 12:00 America/New_York", "2024-07-01T16:00"),
        ("%F %R %:Q", "2024-01-01 12:00 America/New_York", "2024-01-01T17:00"),
        ("%F %Q", "2024-07-01 Asia/Tokyo", "2024-06-30T15:00"),
        ("%F %R %Q", "2024-07-01 12:00 +0530", "2024-07-01T06:30"),
        ("%F %R%:z[%Q]", "2024-11-03 01:30-05:00[America/New_York]", "2024-11-03T06:30"),
        ("%G-W%V", "2024-W10", "2024-03-04"),
        ("%g W%V %a", "25 W01 Tue", "2024-12-31"),
        ("%Y-%W", "2023-10", "2023-03-06"),
        ("%Y-%W", "2023-00", "2023-01-01"),
        ("%Y-%U", "2024-10", "2024-03-10"),
        ("%Y-%U-%w", "2024-00-3", "2024-01-03"),
        ("%Y-%W-%u", "2024-10-7", "2024-03-10"),
        ("%F W%V", "2024-03-05 W10", "2024-03-05"),
        ("%Y.%j", "2024.060", "2024-02-29"),
        ("%B %Y", "March 2024", "2024-03-01"),
        ("%d/%m/%Y", "01/02/0024", "0024-02-01"),
        ("%Y", "476", "0476-01-01"),
        ("%F %H %p", "2024-03-04 15 PM", "2024-03-04T15:00"),
        ("%F %R %p", "2024-03-04 00:30 AM", "2024-03-04T00:30"),
        ("%F %T %p", "2024-03-04 03:00:01 PM", "2024-03-04T15:00:01"),
        ("%F %p %-H", "2024-03-04 PM 3", "2024-03-04T15:00"),
        ("%y%m%d %I%M%p", "240304 0130PM", "2024-03-04T13:30"),
        ("%C", "19", "1900-01-01"),
        ("%s%.f", "1712102400.25", "2024-04-03T00:00:00.250"),
        ("%s,%N", "-1,5", "1969-12-31T23:59:58.500"),
        ("%s%.f", "-0.5", "1969-12-31T23:59:59.500"),
        ("%s %z", "1712102400 -0400", "2024-04-03"),
        ("%D %l:%M:%S%.3f %p", "04/03/24 12:05:06.007 AM", "2024-04-03T00:05:06.007"),
        ("%A %-d %h %Y%t%k%%", "Wednesday 3 Apr 2024 9%", "2024-04-03T09:00"),
    ];
    for (pattern, cell, instant) in cases {
        assert_eq!(start(pattern, cell).expect(pattern), time(instant), "{pattern}");
    }
}

#[test]
fn a_week_is_read_as_it_is_printed() {
    for day in jiff::civil::date(2020, 12, 20).series(jiff::Span::new().days(1)).take(1500) {
        for pattern in ["%G %V %u", "%Y %U %w", "%Y %W %a", "%F %j %G %V %U %W %A"] {
            let text = jiff::fmt::strtime::format(pattern, day).unwrap();
            assert_eq!(time_pattern::read(pattern, &text), Time::from_date(day, 0), "{text} as {pattern}");
        }
    }
}

#[test]
fn a_cell_whose_fields_disagree_is_refused() {
    let cases = [
        ("%a %F", "Mon 2024-04-03"),
        ("%F %j", "2024-04-03 001"),
        ("%F %V", "2024-04-03 01"),
        ("%Y-%m %W", "2024-01 30"),
        ("%G-%V", "2024-53"),
        ("%Y-%W", "2024-00"),
        ("%Y%m%d%H%M", "202413010930"),
        ("%F %R %Q", "2024-07-01 12:00 Mars/Olympus"),
        ("%F %R %Q", "2024-11-03 01:30 America/New_York"),
        ("%F %R %Q", "2024-03-10 02:30 America/New_York"),
    ];
    for (pattern, cell) in cases {
        assert_eq!(start(pattern, cell).expect_err(cell).cell, Some((2, 2)), "{cell}");
    }
}

#[test]
fn a_pattern_with_a_field_that_cannot_be_used_is_refused() {
    let patterns = "%Y-W%V|%G|%G-%m|%C%y|%Y-%Y|%d-%d %b %Y|%Y %d|%Y %a|%d/%m|%H:%M|%F %I:%M|%F %p|%Y-%M-%d|%F %H %S|\
                    %F%.f|%s %F|%s %H|%F %T %Z|%c|%x|%Y Q%q|%F %r|%F %X|%Y%";
    for pattern in patterns.split('|') {
        let options = ImportOptions { time_format: Some(pattern.into()), ..ImportOptions::default() };
        let error = import_with("a\nx\n", &options, &Expected::default()).expect_err(pattern);
        assert!(error.message.contains("cannot be used"), "{error}");
    }
}

#[test]
fn a_column_that_nearly_fits_the_pattern_draws_a_warning() {
    let options = ImportOptions { time_format: Some("%G-W%V".into()), ..ImportOptions::default() };
    let imported = import_with("week\n2024-W52\n2024-W53\n", &options, &Expected::default()).unwrap();
    assert!(imported.warnings().contains("line 3 has \"2024-W53\""));
}

fn import_by(pattern: &str, text: String) -> Result<Imported> {
    let options = ImportOptions { time_format: Some(pattern.into()), ..ImportOptions::default() };
    import_with(text, &options, &Expected::default())
}

#[test]
fn a_cell_that_does_not_fit_is_not_read_another_way() {
    let cases = [
        ("%F %R %Q", "2024-07-01 12:00 America/New_York", "2024-07-01 12:00", "add its zone"),
        ("%d/%m/%Y %R %z", "01/07/2024 12:00 -0400", "2024-07-01", "add its zone"),
        ("%Y-%d-%m", "2024-02-03", "2024-02-13", "day before its month"),
        ("%Y-%d-%m %R", "2024-02-03 10:00", "2024-02-04", "day before its month"),
        ("%d/%m/%Y", "01/02/2024", "01/02/24", "four digits"),
        ("%d/%m/%Y", "01/02/2024", "01/02/202", "four digits"),
        ("%d/%m/%Y %H%M", "01/02/2024 0024", "01/02/24 0024", "four digits"),
        ("%F", "2024-02-01", "24-02-01", "four digits"),
        ("%G-W%V", "2024-W10", "24-W10", "four digits"),
        ("%Y", "2024", "24", "four digits"),
        ("%F %H %p", "2024-03-04 03 AM", "2024-03-04 15 AM", "correct it"),
        ("%F %p %R", "2024-03-04 AM 03:00", "2024-03-04 AM 15:00", "correct it"),
        ("%F %T %p", "2024-03-04 12:00:00 PM", "2024-03-04 00:00:00 PM", "correct it"),
        ("%F %H%M", "2024-03-04 0130", "2024-03-04 130", "correct it"),
        ("%Y%m%d", "20241101", "2024111", "correct it"),
        ("%Y%m%d-%H%M", "20240131-0930", "202401310930", "other times"),
        ("%s", "1712102400", "1712102400000", "other times"),
    ];
    for (pattern, good, bad, fix) in cases {
        assert_refused(import_by(pattern, format!("a,valid_from\nx,{good}\ny,{bad}\n")), (3, 2), fix);
    }
    assert_refused(import_by("%Y-%d-%m", "born\n2024-02-13\n2024-02-03\n".into()), (2, 1), "day before");
    assert_refused(import_by("%Y-%d-%m %R", "born\n2024-02-03\n".into()), (2, 1), "day before");
}

#[test]
fn iso_8601_is_read_beside_a_pattern_where_it_cannot_mislead() {
    let cases = [
        ("%d/%m/%Y", "01/02/2024", "2024-02-03"),
        ("%F %R %Q", "2024-07-01 12:00 America/New_York", "2024-07-01T12:00-04:00"),
        ("%F %R %Q", "2024-07-01", "2024-07-01 12:00"),
        ("%Y-%d-%m", "2024-02-13", "2024-02-03T10:00Z"),
        ("%Y-%d-%m", "2024-02-03", "-inf"),
        ("%d/%m/%Y", "1712102400000", "2024-02-03"),
    ];
    for (pattern, other, iso) in cases {
        let imported = import_by(pattern, format!("a,valid_from\nx,{other}\ny,{iso}\n")).expect(iso);
        assert_eq!(imported.rows[1].1.from, time(iso), "{pattern}");
    }
}
