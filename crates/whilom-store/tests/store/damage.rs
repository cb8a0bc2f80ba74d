//! Files with a bit flipped, a stretch overwritten or an end cut off.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use whilom_core::{ErrorCode, Guard, Result, Value};
use whilom_store::{Store, Tx};

use crate::{commit, on_files, put, tuples};

fn read_all(path: &Path) -> Result<[Vec<Vec<Value>>; 2]> {
    let view = Store::open(path)?.snapshot()?;
    Ok([tuples(&view, "p", 2)?, tuples(&view.as_of(1)?, "p", 2)?])
}

fn add_rows(store: &Store, count: i64, rng: &mut Rng) -> Result<Tx> {
    commit(store, |writer| (0..count).try_for_each(|n| put(writer, "p", &[n.into(), rng.i64(..).into()]).map(drop)))
}

/// The outcome, unless it is `corrupt`. Any other error fails the test.
#[track_caller]
fn unless_corrupt<T>(outcome: Result<T>, trial: &str) -> Option<T> {
    outcome.inspect_err(|error| assert_eq!(error.code, ErrorCode::Corrupt, "{trial}: {error}")).ok()
}

#[test]
fn damage_gives_the_right_answer_or_corrupt() {
    let trials = std::env::var("WHILOM_DAMAGE_TRIALS").map_or(120, |trials| trials.parse().unwrap());
    on_files(|path, backend| {
        let (store, mut rng) = (Store::create(path, backend).unwrap(), Rng::with_seed(7));
        (0..3).for_each(|_| _ = add_rows(&store, 200, &mut rng).unwrap());
        drop(store);
        let (sound, answer, mut refused) = (fs::read(path).unwrap(), read_all(path).unwrap(), 0);
        let used: Vec<_> =
            sound.chunks(4096).enumerate().filter(|(_, page)| page.iter().any(|byte| *byte != 0)).collect();
        for trial in 0..trials {
            // A page's own structure is at its start.
            let at = rng.choice(&used).unwrap().0 * 4096 + rng.usize(..[32, 320, 4096][trial % 3]);
            // Byte 9 of a redb file chooses between its two last commits.
            let at = if trial < 8 { 9 } else { at };
            let (mut damaged, name) = (sound.clone(), format!("{backend:?}, trial {trial} at {at}"));
            match trial % 10 {
                _ if trial < 8 => damaged[at] ^= 1 << trial,
                0 => damaged.truncate(at),
                1 => damaged[at..].iter_mut().take(rng.usize(..600)).for_each(|byte| *byte = rng.u8(..)),
                2 => damaged[at] ^= 0xFF,
                _ => damaged[at] ^= 1 << rng.u8(..8),
            }
            let folder = tempfile::tempdir().unwrap();
            let copy = folder.path().join("copy");
            fs::write(&copy, damaged).unwrap();
            let read = unless_corrupt(read_all(&copy), &name).inspect(|found| assert!(*found == answer, "{name}"));
            let check = || Store::open(&copy)?.check(&Guard::default()).map(drop);
            let is_sound = unless_corrupt(check(), &name).is_some();
            let write = |store| add_rows(&store, 3, &mut rng).and_then(|_| add_rows(&store, 3, &mut rng));
            let written = unless_corrupt(Store::open(&copy).and_then(write), &name);
            assert!(written.is_none_or(|tx| tx == 5), "{name}");
            assert!(!is_sound || (read.is_some() && written.is_some() && check().is_ok()), "{name} passed its check");
            refused += usize::from(read.is_none());
        }
        assert!(refused > trials / 10, "{refused}");
    });
}

#[test]
fn damage_to_each_page_of_an_open_redb_file_ends_no_process() {
    let (folder, mut rng, mut refused) = (tempfile::tempdir().unwrap(), Rng::with_seed(3), 0);
    for page in 1.. {
        let path = folder.path().join(page.to_string());
        let store = Store::create(&path, whilom_store::Backend::Redb).unwrap();
        let other = Store::open(&path).unwrap();
        [&store, &other].into_iter().for_each(|store| _ = add_rows(store, 20, &mut rng).unwrap());
        let mut bytes = fs::read(&path).unwrap();
        let Some(start) = bytes.chunks_mut(4096).filter(|page| page[0] != 0).nth(page) else { break };
        start[4..64].iter_mut().for_each(|byte| *byte ^= 0x21);
        std::io::Write::write_all(&mut fs::File::options().write(true).open(&path).unwrap(), &bytes).unwrap();
        // Commits in quick succession share one check.
        std::thread::sleep(std::time::Duration::from_millis(10));
        refused += usize::from(unless_corrupt(add_rows(&store, 3, &mut rng), &format!("page {page}")).is_none());
    }
    assert!(refused > 3, "{refused}");
}
