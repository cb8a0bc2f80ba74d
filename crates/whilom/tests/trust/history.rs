//! A history with something of everything that a store keeps, and all that can be asked about it.

use std::sync::atomic::{AtomicI64, Ordering};

use whilom::output::{to_line, write_json};
use whilom::{Database, Erase, Options, Time, Value};

const SCRIPTS: [&str; 9] = [
    "relation salary(person: string, amount: number) key(person).
     salary(alice, 100) from 2020-01-01. salary(alice, 120) from 2022-01-01. salary(bob, 90.5).
     job(alice, acme) from 2020-01-01 as S. source(S, \"HR export\"). job(bob, acme) from 2021-03-01T09:30:00.250.
     manager(alice, bob). manager(bob, carol) to 2023-01-01. raining.",
    "program org {
       reports(P, B) :- manager(P, B).
       reports(P, C) :- reports(P, B), manager(B, C).
       profile(P, C, A, B, 1) :- job(P, C), salary(P, A), reports(P, B).
       materialize reports. materialize profile.
       constraint no_loop :- reports(P, P).
       constraint underpaid warn :- salary(P, A), A < 50.
     }",
    "relation any(value). any(-9223372036854775807 - 1). any(1.5e300). any(\"\"). any(\"π \\\"\\n\\u009b\"). any(true).
     any(inf). any(-0044-03-15). any(-3d). any(#1). any(node(mentor, alice)). any($long) at 9999-12-31T23:59:59.999.
     wide(1, 2, 3, 4, 5, $long) from 1969-12-31T23:59:59.999. passing(1). retract passing(1).",
    "salary(alice, 110) from 2021-01-01. salary(dan, 10). retract job(alice, acme) from 2021-01-01 to 2021-02-01.",
    "assert reading(I, node(noise, I)) :- between(1, 300, I). gone(eve) as S. source(S, \"a rumour\").",
    "retract reading(I, N) :- reading(I, N), I mod 3 = 0. retract raining. retract wide(_, _, _, _, _, _) from 2000-01-01.",
    "relation job(person: string, company: string) key(person). program extra { staff(P) :- job(P, _). }",
    "program extra { staff(P) :- past job(P, _). materialize staff. } manager(carol, dan).",
    "drop program extra. relation passing(what: string). passing(again).",
];

fn options_of(number: usize) -> Options {
    let mut options = Options::new().param("long", "long ".repeat(300)).meta("step", number.to_string());
    options.request_id = (number % 2 == 1).then(|| format!("request {number}"));
    options
}

/// Commits ten transactions, the last an erasure, with a clock that gives each its own hour.
pub fn write(db: &Database) {
    let hour = AtomicI64::new(480_000);
    let db = db.clone().with_clock(move || Time(hour.fetch_add(1, Ordering::Relaxed) * 3_600_000));
    for (number, script) in SCRIPTS.into_iter().enumerate() {
        db.execute_with(script, &options_of(number)).unwrap();
    }
    assert_eq!(db.erase(&Erase::Value(Value::from("eve")), &Options::new()).unwrap().erased, 2);
}

/// The log, and for every transaction the schema, the violations and each relation's rows and statements.
pub fn everything(db: &Database) -> String {
    let log = db.log(&Options::new()).unwrap();
    let mut out = to_line(&log).into_bytes();
    for tx in 0..=log.len() as u64 {
        let options = Options::new().as_of(tx).ever();
        let schema = db.schema(&options).unwrap();
        out.extend([to_line(&schema), to_line(&db.check(&options).unwrap())].concat().bytes());
        let mut goals = vec!["sys_statement(S, R, T)".to_owned(), "sys_program(N, T) as S".into()];
        for relation in &schema.relations {
            let columns: Vec<_> = (0..relation.columns.len()).map(|column| format!("C{column}")).collect();
            let atom = format!("{}({})", relation.name, columns.join(", "));
            goals.push(if relation.rules > 0 { atom } else { format!("{atom} as S") });
        }
        goals.iter().for_each(|goal| write_json(&mut out, &db.query_with(goal, &options).unwrap()).unwrap());
    }
    for (number, script) in SCRIPTS.into_iter().enumerate().skip(1).step_by(2) {
        let report = db.execute_with(script, &options_of(number)).unwrap().report.unwrap();
        assert!(report.repeated && report.tx == Some(number as u64 + 1));
        out.extend(to_line(&report).bytes());
    }
    String::from_utf8(out).unwrap()
}
