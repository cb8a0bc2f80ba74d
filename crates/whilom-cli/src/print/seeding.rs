//! How constraints are checked.

use std::io::Write;

use whilom::output::write_json;
use whilom::{Seed, Seeding, Value};

use super::{Records, one_line, write_lines};
use crate::arguments::Format;
use crate::failure::Done;
use crate::session::Session;

pub fn seedings(session: &mut Session, seedings: &[Seeding]) -> Done {
    let out = &mut session.out;
    match session.format {
        Format::Json => write_json(out, &serde_json::json!({"constraints": seedings}))?,
        Format::Jsonl => write_lines(out, seedings)?,
        Format::Csv | Format::Parquet => {
            let records = |seeding: &Seeding| {
                let record = |seed| vec![Value::from(&*seeding.constraint), change(seed).into(), check(seed).into()];
                seeding.seeds.iter().map(record).collect::<Vec<_>>()
            };
            let rows = seedings.iter().flat_map(records).collect();
            Records { headings: &["constraint", "when", "check"], rows }.write_as(session.format, out)?;
        }
        Format::Table => {
            for (position, seeding) in seedings.iter().enumerate() {
                writeln!(out, "{}{}", if position > 0 { "\n" } else { "" }, one_line(&seeding.text))?;
                seeding.seeds.iter().try_for_each(|seed| writeln!(out, "  when {}: {}", change(seed), check(seed)))?;
            }
        }
    }
    Ok(())
}

fn change(seed: &Seed) -> String {
    let (verb, noun) = (if seed.gains { "gains" } else { "loses" }, if seed.believed { "beliefs" } else { "rows" });
    format!("{} {verb} {noun}", seed.relation)
}

fn check(seed: &Seed) -> String {
    match (&seed.scans[..], &seed.probes[..]) {
        _ if !seed.checked => "no check, as that cannot break it".into(),
        ([], []) => "seeded from the change alone".into(),
        ([], probes) => format!("seeded from the change, with lookups in {}", probes.join(", ")),
        (scans, _) => format!("a full check, as nothing that changed narrows {}", scans.join(", ")),
    }
}
