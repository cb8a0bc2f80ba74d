//! Random reloads and backdated writes, held to the oracle. `WHILOM_SEED` and `WHILOM_CASES` pick other runs.

use whilom_tests::{seeds, verify_reloads};

const SERIES: u64 = 120;

#[test]
fn reloads_do_what_the_oracle_does() {
    let tally = verify_reloads(seeds(SERIES));
    println!("{tally:?}");
    if (seeds(SERIES).count() as u64) < SERIES {
        return;
    }
    tally.assert_seen(
        "keyed snapshot | unkeyed snapshot | keyed replace | unkeyed replace | keyed merge | keyed replay \
         | unkeyed replay | backdated | snapshot changes the copies | replace changes the copies \
         | replay changes the copies | snapshot empties it | replace empties it | snapshot refused as ambiguous \
         | snapshot refused as input | merge refused as input",
    );
    for write in ["snapshot", "replace", "merge", "replay"] {
        for event in ["keeps a statement", "keeps one with null", "shortens one", "extends one"] {
            tally.assert_seen(&format!("{write} {event}"));
        }
        tally.assert_seen(&format!("{write} refused as conflict | {write} refused as constraint"));
    }
}
