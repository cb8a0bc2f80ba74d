//! Any dump is restored or refused. A restored store verifies, can be read and written, and its own dump restores to the same.
#![no_main]

use whilom::{Database, Options};
use whilom_fuzz::{accepted, limits};

fn dump(db: &Database) -> Vec<u8> {
    let mut dump = Vec::new();
    db.dump(&mut dump, &Options::new()).unwrap();
    dump
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some(db) = accepted(Database::restore_in_memory(data, &limits())) else { return };
    let first = dump(&db);
    if let Some(again) = accepted(Database::restore_in_memory(&first[..], &limits())) {
        assert_eq!(String::from_utf8_lossy(&dump(&again)), String::from_utf8_lossy(&first));
    }
    accepted(db.verify(&limits()));
    accepted(db.log(&limits()));
    accepted(db.check(&limits()));
    for relation in accepted(db.schema(&limits())).iter().flat_map(|schema| &schema.relations) {
        let atom = |argument: &dyn Fn(usize) -> String| {
            format!("{}({})", relation.name, (0..relation.columns.len()).map(argument).collect::<Vec<_>>().join(", "))
        };
        accepted(db.history_with(&atom(&|column| format!("C{column}")), &limits()));
        accepted(db.execute_with(&format!("retract {} from 2021-01-01.", atom(&|_| "_".into())), &limits()));
    }
    accepted(db.execute_with("fresh(1).", &limits()));
    accepted(db.verify(&limits()));
});
