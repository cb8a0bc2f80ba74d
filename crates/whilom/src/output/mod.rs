//! Results as JSON and as CSV, the same on every surface.
//!
//! Rows stream to a writer. Everything else is small, and becomes a [`Json`] tree that [`to_line`] prints.
//!
//! ```
//! let outcome = whilom::run("job(alice, acme) from 2020-01-01. ?- job(alice, C).")?;
//! let mut csv = Vec::new();
//! whilom::output::write_csv(&mut csv, &outcome.answers[0]).unwrap();
//! assert_eq!(csv, b"C,valid_from,valid_to\nacme,2020-01-01T00:00:00Z,\n");
//! # Ok::<(), whilom::Error>(())
//! ```

mod answer;
mod changes;
mod csv;
mod documents;
mod proof;
#[cfg(test)]
mod tests;
mod text;

use std::io::{self, Write};

pub(crate) use answer::add_times;
pub use answer::{write_json, write_json_lines};
pub use changes::{
    write_diff_csv, write_diff_json, write_diff_json_lines, write_history_csv, write_history_json,
    write_history_json_lines,
};
pub use csv::{write_csv, write_csv_records};
pub use documents::ToJson;
pub use proof::write_proof;
pub(crate) use text::append_time;
pub use text::{append_text, is_mistakable};
pub(crate) use whilom_core::json::append as append_value;
pub use whilom_core::json::{Json, to_json, to_json as value_to_json, to_line, value_from_json, value_from_text};
pub use whilom_core::{is_unprintable, printable};

/// Writes what `append` makes of each item, in blocks, so that `out` needs no buffer of its own.
pub fn write_each<T>(
    out: &mut dyn Write,
    items: impl Iterator<Item = T>,
    mut append: impl FnMut(&mut Vec<u8>, T),
) -> io::Result<()> {
    let mut block = Vec::new();
    for item in items {
        append(&mut block, item);
        if block.len() >= 60 << 10 {
            out.write_all(&block)?;
            block.clear();
        }
    }
    out.write_all(&block)
}
