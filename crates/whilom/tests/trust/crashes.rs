//! Killed writers, full disks, and eight processes at once.

use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;
use whilom::{AsOf, Database, ErrorCode, Options};

use crate::workload::{self, Model};
use crate::{Process, names_beside, on_files, say, setting};

fn commit_and_say(db: &Database, writer: u64, turn: u64) -> whilom::Result<()> {
    workload::commit(db, writer, turn).map(|tx| say(format_args!("wrote {tx} {writer} {turn}")))
}

pub fn write_until_killed(path: &Path, writer: u64) {
    // Opening and closing write too, so they are among the points.
    for turns in (0..).step_by(3) {
        let db = Database::open(path).unwrap();
        (turns..turns + 3).for_each(|turn| commit_and_say(&db, writer, turn).unwrap());
    }
}

#[test]
fn a_killed_writer_leaves_every_acknowledged_commit_and_half_of_none() {
    const KILLS_PER_STORE: u64 = 20;
    let (kills, mut rng) = (setting("WHILOM_KILLS", 6), Rng::with_seed(1));
    let [acknowledged, unacknowledged] = [(); 2].map(|()| std::cell::Cell::new(0));
    for first in (0..kills).step_by(KILLS_PER_STORE as usize) {
        let seed = rng.u64(..);
        on_files(|db, path| {
            workload::set_up(&db);
            let (mut rng, mut bystander, mut latest) = (Rng::with_seed(seed), Some(db), 1);
            for writer in first..kills.min(first + KILLS_PER_STORE) {
                let mut process = Process::start(path, &format!("write {writer}"));
                let (_, started) = (process.hear(), Instant::now());
                let mut said: Vec<_> = (0..rng.u64(1..4)).map(|_| process.hear()).collect();
                // Up to three times as long again, so that the kill may fall anywhere in a large commit.
                std::thread::sleep(started.elapsed().mul_f64(3.0 * rng.f64()));
                said.extend(process.kill());
                let db = bystander.take().unwrap_or_else(|| Database::open(path).unwrap());
                // A commit that was under way is there for all once the file has been repaired, or for none.
                workload::commit(&db, u64::from(u32::MAX), writer).unwrap();
                let model = Model::of(&db);
                said.iter().for_each(|said| model.check(said));
                let extra = model.latest() - latest - 1 - said.len() as u64;
                assert!(extra <= 1, "writer {writer}");
                for as_of in [AsOf::Latest, AsOf::Tx(model.latest() - 1), AsOf::Tx(rng.u64(1..=model.latest()))] {
                    model.check_state(&db, as_of);
                }
                acknowledged.update(|count| count + said.len() as u64);
                unacknowledged.update(|count| count + extra);
                (latest, bystander) = (model.latest(), rng.bool().then_some(db));
            }
            assert_eq!(Database::open(path).unwrap().verify(&Options::new()).unwrap().tx, latest);
        });
    }
    println!("{} commits were acknowledged, and {} more were whole", acknowledged.get(), unacknowledged.get());
}

pub fn write_until_full(path: &Path) {
    let db = Database::open(path).unwrap();
    let error = (0..).find_map(|turn| commit_and_say(&db, 0, turn).err()).unwrap();
    assert_eq!(error.code, ErrorCode::Io, "{error}");
    let (tx, state) = workload::observe(&db, AsOf::Latest);
    say(format_args!("saw {tx} {state}"));
}

/// The shell's line after which no file can grow past a size, and trying is an error.
pub fn limit_files_to(kibibytes: u64) -> String {
    format!("trap '' XFSZ; ulimit -f {}", 2 * kibibytes)
}

#[test]
fn a_full_disk_refuses_a_commit_and_loses_none() {
    for kibibytes in [150, 400] {
        on_files(|db, path| {
            workload::set_up(&db);
            drop(db);
            let said = Process::start_after(&limit_files_to(kibibytes), path, "fill").finish();
            let db = Database::open(path).unwrap();
            let model = Model::of(&db);
            said[1..].iter().for_each(|said| model.check(said));
            assert!(model.latest() == said.len() as u64 - 1 && (kibibytes < 400 || model.latest() > 2), "{said:?}");
            assert_eq!(workload::commit(&db, 1, 0).unwrap(), db.verify(&Options::new()).unwrap().tx);
            drop(db);
            assert_eq!(names_beside(path), ["store"]);
        });
    }
}

/// Even numbers write and odd ones read, for so many seconds. Each opens the store anew now and then.
pub fn share(path: &Path, number: u64, seconds: u64) {
    let (mut rng, started, mut db) = (Rng::with_seed(number), Instant::now(), Database::open(path).unwrap());
    let (mut turn, mut seen) = (0, 1);
    while turn < 4 || started.elapsed().as_secs() < seconds {
        if number.is_multiple_of(2) {
            commit_and_say(&db, number / 2, turn).unwrap();
        } else {
            let as_of = if rng.bool() { AsOf::Latest } else { AsOf::Tx(rng.u64(1..=seen)) };
            let (tx, state) = workload::observe(&db, as_of);
            assert!(as_of != AsOf::Latest || tx >= seen, "transaction {tx} after {seen}");
            seen = seen.max(tx);
            say(format_args!("saw {tx} {state}"));
        }
        if rng.u8(..10) == 0 {
            db = Database::open(path).unwrap();
        }
        turn += 1;
        // All wake at the same moments, so that they collide without keeping the machine busy.
        if turn.is_multiple_of(4) && seconds > 0 {
            let millisecond = std::time::UNIX_EPOCH.elapsed().unwrap().subsec_millis();
            std::thread::sleep(Duration::from_millis(1000 - u64::from(millisecond)));
        }
    }
}

#[test]
fn eight_processes_make_one_history() {
    let seconds = setting("WHILOM_SOAK_SECONDS", 0);
    let soak = |backend| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store");
        let db = Database::create(&path, backend).unwrap();
        workload::set_up(&db);
        let processes = (0..8).map(|number| Process::start(&path, &format!("share {number} {seconds}")));
        let listeners: Vec<_> = processes.map(|process| std::thread::spawn(|| process.finish())).collect();
        let said: Vec<_> = listeners.into_iter().flat_map(|said| said.join().unwrap().into_iter().skip(1)).collect();
        let model = Model::of(&db);
        said.iter().for_each(|said| model.check(said));
        assert_eq!(said.iter().filter(|said| said.starts_with("wrote")).count() as u64 + 1, model.latest());
        assert_eq!(db.verify(&Options::new()).unwrap().tx, model.latest());
        println!("{backend:?}: {} commits and {} reads", model.latest(), said.len() as u64 + 1 - model.latest());
    };
    std::thread::scope(|scope| {
        crate::BACKENDS.into_iter().for_each(|backend| drop(scope.spawn(move || soak(backend))))
    });
}
