//! Results as JSON, CSV, Arrow and Parquet, the same on every surface.
//!
//! Every result is [`serde::Serialize`]. [`write_json`] streams one as the line that the command prints.
//!
//! ```
//! let outcome = whilom::run("job(alice, acme) from 2020-01-01. ?- job(alice, C).")?;
//! let mut csv = Vec::new();
//! whilom::output::write_csv(&mut csv, &outcome.answers[0]).unwrap();
//! assert_eq!(csv, b"C,valid_from,valid_to\nacme,2020-01-01T00:00:00Z,\n");
//! # Ok::<(), whilom::Error>(())
//! ```

mod answer;
#[cfg(feature = "arrow")]
mod arrow;
mod changes;
mod csv;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(test)]
mod tests;
mod text;

use std::io::{self, Write};

pub(crate) use answer::serialize_window;
#[cfg(feature = "schema")]
pub(crate) use answer::{AnswerJson, DiffJson, HistoryJson, Times};
pub use answer::{Counts, write_diff_json_lines, write_history_json_lines, write_json_lines};
#[cfg(feature = "arrow")]
pub use arrow::to_arrow;
pub use changes::{write_diff_csv, write_history_csv};
pub use csv::write_csv;
#[doc(hidden)]
pub use csv::write_csv_records;
#[cfg(feature = "parquet")]
#[doc(hidden)]
pub use parquet::write_parquet_records;
#[cfg(feature = "parquet")]
pub use parquet::{write_diffs_parquet, write_history_parquet, write_parquet};
#[doc(hidden)]
pub use text::{append_text, is_mistakable};
pub use whilom_core::json::{Json, to_json, to_line, value_from_json, value_from_text, write_line as write_json};

/// Writes what `append` makes of each item, in blocks, so that `out` needs no buffer of its own.
#[doc(hidden)]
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
