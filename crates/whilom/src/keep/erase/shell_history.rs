//! The file in which the shell keeps what was typed.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use whilom_core::Warning;

use super::Erasure;
use super::mentions::Mentions;
use super::remains::{Site, Tally};

/// The line editor's first line, which says that each later one is an entry with `\n` and `\\` as escapes.
const HEADER: &[u8] = b"#V2\n";

/// The shell's history file: the one that `WHILOM_HISTORY` names, none if that is empty, or `~/.whilom_history`.
pub fn shell_history_path() -> Option<PathBuf> {
    match std::env::var_os("WHILOM_HISTORY") {
        Some(path) => Some(PathBuf::from(path)).filter(|path| !path.as_os_str().is_empty()),
        None => std::env::home_dir().map(|home| home.join(".whilom_history")),
    }
}

/// Removes the entries that have one of the values. The erasure has committed, so a failure here is only a warning.
pub fn redact(mentions: &Mentions, is_dry_run: bool, erasure: &mut Erasure) {
    let Some(path) = shell_history_path().filter(|path| !mentions.is_empty() && path.is_file()) else { return };
    match remove_entries(&path, mentions, is_dry_run) {
        Ok(removed) => erasure.redacted.extend(removed.into_occurrences()),
        Err(error) => {
            let message = format!("the shell's history may still have the values ({error}): delete {}", path.display());
            erasure.warnings.push(Warning::new(message, None));
        }
    }
}

/// It writes in place and under the line editor's lock, so a shell that is running goes on from the new contents.
fn remove_entries(path: &Path, mentions: &Mentions, is_dry_run: bool) -> io::Result<Tally> {
    let mut file = File::options().read(true).write(!is_dry_run).open(path)?;
    file.lock()?;
    let (mut old, mut kept, mut removed) = (Vec::new(), Vec::new(), Tally::default());
    file.read_to_end(&mut old)?;
    for line in old.split_inclusive(|byte| *byte == b'\n') {
        let text = String::from_utf8_lossy(line);
        let entry = text.split(r"\\").map(|part| part.replace(r"\n", "\n")).collect::<Vec<_>>().join(r"\");
        let values = mentions.values_in(&[&text, &entry]);
        if values.is_empty() || line == HEADER {
            kept.extend_from_slice(line);
        } else {
            values.into_iter().for_each(|value| removed.add(value, Site::ShellHistory, &"".into(), 0));
        }
    }
    if !is_dry_run && kept.len() < old.len() {
        file.rewind()?;
        file.write_all(&kept)?;
        file.set_len(kept.len() as u64)?;
        file.sync_all()?;
    }
    Ok(removed)
}
