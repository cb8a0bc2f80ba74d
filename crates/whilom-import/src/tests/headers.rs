//! No row is taken for a title or a header in silence.

use super::*;

#[test]
fn a_table_is_no_title_of_what_follows_it() {
    let cases = [
        ("id,town\n1,Ayr\n2,Ely\n\nSource: census, table 4, revised\n", 5),
        ("id,town\n1,Ayr\n\nSource: census, table 4, revised\nSee also: a, b, c\n", 4),
        ("who,where\nal,acme\n\nsource,census,revised\nsee,a,b\n", 4),
        ("name,age\nann,3\nbob,4\n\nx,y,z\n1,2,3\n", 5),
        ("name\nann\nbob\n\nSource: census, revised\n", 5),
        ("name\nann\nbob\ncy\nSmith,Jo\nDoe,Al\n", 5),
        ("n\n1\n2\n\nx,y\n1,2\n", 5),
    ];
    for (text, line) in cases {
        let error = import(text).expect_err(text);
        assert!(error.cell.unwrap().0 == line && error.message.contains("under no column"), "{text}: {error}");
    }
    assert_eq!(import("name, age\nann, 3\nbob,NA\ncy,4\n").unwrap().rows.len(), 3);
    let sorted = "al,1\nfull_name,amount\nzoe,2\n";
    assert_refused(import_with(sorted, &ImportOptions::default(), &pay()), (1, 2), "`no_header`");
}

#[test]
fn details_of_an_export_are_still_a_title() {
    let imported = import("Station,Ayr\nHeight,12\n\nday,rain,wind\n2024-01-31,1,2\n").unwrap();
    assert!(imported.rows.len() == 1 && imported.warnings().contains("the 2 rows from \"Station\" on for a title"));
}

#[test]
fn a_first_row_like_the_others_is_no_header() {
    let texts = [
        "ann,3,2024-01-31\nbob,4,2024-02-01\n",
        "ann,3\n",
        "ann,true\nbob,false\n",
        "ann;1,5\nbob;2,5\n",
        "ann,2019\nbob,2020\n",
        "ann,2019,2021\nbob,2018,2022\n",
        "ann,1990,1995,2001\nbob,1980,1987,1999\ncy,1970,1971,1990",
        "ann,NA\nbob,4\ncy,5",
        "ann,NA,3\nbob,1,4\n",
        "ann,-\nbob,1.5\ncy,2\n",
        "ann,null\nbob,2024-01-31\n",
        "ann,007\nbob,008\n",
        "ann,09:30\nbob,10:15\n",
        "ann,$5.00\nbob,$6.50\n",
    ];
    for text in texts {
        assert_refused(import(text), (1, 2), "`no_header`");
    }
    let options = ImportOptions { skip_lines: Some(0), ..ImportOptions::default() };
    let imported = import_with("who,1,2\nal,4,5\n", &options, &Expected::default()).unwrap();
    assert_eq!((imported.rows.len(), &*imported.table.names[1]), (1, "column_1"));
}

#[test]
fn a_first_row_that_may_be_data_draws_a_warning() {
    let texts = [
        "ann,acme\nbob,acme\n",
        "ann,a@x.org\nbob,b@y.org\n",
        "E1,ann\nE2,bob\n",
        "a@x.com,Ann\nb.c@y.org,Bob\nd.e@z.org,Cy",
        "a@x.com,lots\nb.c@y.org,4\nd.e@z.org,5",
        "ann,1990,1995,2000\nbob,1980,1987,1999\ncy,1970,1971,1990",
        "ann,1990,2000\nbob,1985,35000\ncy,1970,120",
        "https://x.org,Ann\nhttp://y.org/a/b,Bob\n",
        "/etc/hosts,Ann\n/usr/local/bin,Bob\n",
        "C:\\a\\b,Ann\nD:\\c,Bob\n",
        "notes.txt,Ann\nmy-plan.pdf,Bob\n",
        "f47ac10b-58cc-4372-a567-0e02b2c3d479,Ann\n9b2e4c1a-0d3f-4e6b-8a7c-5f1d2e3c4b5a,Bob\n",
        "SW1A 1AA,Ann\nM1 1AE,Bob\n",
        "US,Ann\nFR,Bob\nDE,Cy\n",
        "Ann Lee,Ayr\nBob Ray,Ely\nCy Fox,Rye\n",
        "ann,yes\nbob,no\n",
        "ann,<5\nbob,7\n",
        "ann,NA\nbob,Ely\n",
        "ann,,Ayr\nbob,4,Ely\n",
        "ann,2024-01-31\nbob,NA\ncy,NA\n",
        "ann,2000\nbob,35\n",
    ];
    for text in texts {
        assert!(import(text).unwrap().warnings().contains("`no_header`"), "{text}");
    }
    let stored = Expected { declared: false, ..declared(&[("who", Type::String), ("town", Type::String)]) };
    let imported = import_with("ann,Ayr\nbob,Ely\n", &ImportOptions::default(), &stored).unwrap();
    assert!(imported.warnings().contains("names no column of pay"));
}

#[test]
fn years_dates_and_ranges_may_be_headings() {
    let texts = [
        "country,2019,2020\nUK,1.5,2\n",
        "country,2020,2010,2000\nUK,1999,2001,2002\n",
        "country,1990,1995,2000\nUK,1800,20.5,31000\n",
        "Land,1990,1995,2001\nUK,1,2,3\n",
        "Land,0-4,5-9\nUK,1,2\n",
        ",2019,2020\nUK,1,2\n",
        "2019,2020\n1,2\n",
        "country,2024-01-31,2024-02-29\nUK,1,2\n",
        "country,0-4,5-9\nUK,1,2\n",
    ];
    for text in texts {
        let imported = import(text).expect(text);
        assert_eq!((imported.rows.len(), &*imported.warnings()), (1, ""), "{text}");
    }
    assert_eq!(import("country,2020\nUK,5\n").unwrap().table.names, ["country".into(), "column_2020".into()]);
}

#[test]
fn a_line_that_may_be_no_row_is_kept_with_a_warning() {
    let cases = [
        ("Towns of Scotland\n\nname\nAyr\n", 2, "`skip_lines` 2"),
        ("who,where\nal,acme\n\nSource: census\n", 2, "line 4 stands apart"),
        ("who\tsize\nal\t\"\nbo\tbig\ncy\t\"\n", 1, "line 2 runs over lines"),
    ];
    for (text, rows, warning) in cases {
        let imported = import(text).unwrap();
        assert!(imported.rows.len() == rows && imported.warnings().contains(warning), "{text}: {imported:?}");
    }
}

#[test]
fn a_plain_heading_outweighs_a_slight_likeness() {
    let texts = [
        "market,NA,EU\ntoys,1,2\n",
        "sample,Na\nwell,4\n",
        "name,address1\nann,12 High St\nbob,3 Low Rd\n",
        "Full Name,Town\nAnn Lee,Ayr\nBob Ray,Ely\n",
        "Home Team,Goals\nReal Madrid,1\nAston Villa,NA\n",
        "mail,site\na@x.org,https://x.org\n",
    ];
    for text in texts {
        assert!(!import(text).expect(text).warnings().contains("header"), "{text}");
    }
}
