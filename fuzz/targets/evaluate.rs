//! Any script runs or fails cleanly, alone and against a store, and demand changes no answer.
#![no_main]

use whilom::{ImportOptions, Options, output};
use whilom_fuzz::{accepted, assert_inert, assert_round_trip, limits, rows, store};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let run = |options: &Options| accepted(whilom::run_with(text, None, &ImportOptions::default(), options));
    let Some(outcome) = run(&limits()) else { return };
    outcome.warnings.iter().for_each(|warning| assert_inert(&whilom::render_warning(warning, false)));
    for answer in outcome.answers.iter().filter(|answer| answer.intervals < 100) {
        let mut json = Vec::new();
        output::write_json(&mut json, answer).unwrap();
        assert_inert(str::from_utf8(&json).unwrap());
        assert_round_trip(answer);
    }
    let reads_the_clock = text.contains("now") || text.contains("sys_");
    if let Some(whole) = run(&limits().no_demand()).filter(|_| !reads_the_clock) {
        assert!(whole.answers.iter().map(rows).eq(outcome.answers.iter().map(rows)));
    }
    let db = store();
    for answer in accepted(db.execute_with(text, &limits())).iter().flat_map(|outcome| &outcome.answers) {
        accepted(db.why_with(&answer.goal, &limits()));
        accepted(db.history_with(&answer.goal, &limits()));
    }
    accepted(db.verify(&limits()));
});
