//! Faults under redb, at every step of opening, committing and closing.

use std::fs;
use std::io;
use std::ops::Bound;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};
use whilom_core::{ErrorCode, Guard, Result, Time};
use whilom_tree::file::{Redb, StoreFile};
use whilom_tree::kv::lock;

use crate::{Backend, Store, Tx, When};

/// How many statements each commit adds. The large one makes the file grow.
const COMMITS: [i64; 3] = [2, 400, 1];

#[derive(Clone, Debug)]
enum Step {
    Write(u64, Vec<u8>),
    SetLen(u64),
    Sync,
    /// The writer has been told that this transaction is committed.
    Acknowledged(Tx),
}

#[derive(Debug, Default)]
struct Disk {
    steps: Vec<Step>,
    /// How many more calls succeed before one fails.
    fuse: Option<usize>,
    has_failed: bool,
}

/// A file that records what is done to it, and fails when it is told to.
#[derive(Debug)]
struct Faulty(FileBackend, Arc<Mutex<Disk>>);

type Outcome<T> = std::result::Result<T, BackendError>;

impl Faulty {
    fn call(&self, step: Option<Step>) -> Outcome<()> {
        let mut disk = lock(&self.1);
        disk.steps.extend(step);
        let is_due = disk.fuse == Some(0);
        disk.fuse = disk.fuse.and_then(|calls| calls.checked_sub(1));
        disk.has_failed |= is_due;
        if is_due { Err(io::Error::other("an injected fault").into()) } else { Ok(()) }
    }
}

macro_rules! forward_locks {
    ($($method:ident -> $output:ty),*) => {$(
        fn $method(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<$output> {
            self.0.$method(start, end)
        }
    )*};
}

impl StorageBackend for Faulty {
    fn len(&self) -> Outcome<u64> {
        self.0.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome<()> {
        self.call(None).and_then(|()| self.0.read(offset, out))
    }

    fn set_len(&self, len: u64) -> Outcome<()> {
        self.call(Some(Step::SetLen(len))).and_then(|()| self.0.set_len(len))
    }

    fn sync_data(&self) -> Outcome<()> {
        self.call(Some(Step::Sync))
    }

    fn write(&self, offset: u64, data: &[u8]) -> Outcome<()> {
        self.call(Some(Step::Write(offset, data.into()))).and_then(|()| self.0.write(offset, data))
    }

    fn close(&self) -> Outcome<()> {
        self.0.close()
    }

    forward_locks!(try_lock_range -> bool, try_lock_shared_range -> bool, query_lock_range -> bool);
    forward_locks!(lock_range -> (), lock_shared_range -> (), unlock_range -> ());
}

fn open_on(disk: &Arc<Mutex<Disk>>, path: &Path) -> Store {
    let disk = disk.clone();
    let opener = move |builder: &redb::Builder, file| builder.create_with_backend(Faulty(file, disk.clone()));
    let file = Arc::new(StoreFile::open(path).unwrap());
    Store::new(Backend::Redb, Box::new(Redb::with_opener(file, Arc::new(opener)).unwrap()))
}

fn statements_in(tx: Tx) -> i64 {
    COMMITS[(tx as usize - 1) % COMMITS.len()]
}

fn commit(store: &Store) -> Result<Tx> {
    let guard = Guard::default();
    let mut writer = store.writer(&|| Time(0), Duration::from_secs(60), &guard)?;
    let mut rng = Rng::with_seed(writer.tx());
    for _ in 0..statements_in(writer.tx()) {
        writer.assert("p", &[rng.i64(..).into()], When::UNNAMED)?;
    }
    writer.commit(b"")
}

/// The store's latest transaction, having checked that each is all there.
fn checked_tx(store: &Store) -> Tx {
    let (view, checked) = store.check(&Guard::default()).unwrap();
    assert_eq!(checked.statements as i64, (1..=view.tx()).map(statements_in).sum::<i64>());
    view.tx()
}

#[test]
fn an_error_at_any_step_loses_nothing_and_the_same_handle_goes_on() {
    let (mut refused, mut landed_anyway) = (0, 0);
    for fuse in 0.. {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store");
        drop(Store::create(&path, Backend::Redb).unwrap());
        let disk = Arc::new(Mutex::new(Disk { fuse: Some(fuse), ..Disk::default() }));
        let (store, mut latest) = (open_on(&disk, &path), 0);
        for _ in COMMITS {
            match commit(&store) {
                Ok(tx) => assert_eq!(std::mem::replace(&mut latest, tx) + 1, tx, "call {fuse}"),
                Err(error) => {
                    assert_eq!(error.code, ErrorCode::Io, "call {fuse}: {error}");
                    let found = checked_tx(&store);
                    assert!(found == latest || found == latest + 1, "call {fuse}");
                    (refused, landed_anyway, latest) = (refused + 1, landed_anyway + found - latest, found);
                }
            }
        }
        drop(store);
        assert_eq!(checked_tx(&Store::open(&path).unwrap()), latest, "call {fuse}");
        if !lock(&disk).has_failed {
            break;
        }
    }
    assert!(refused > 20 && landed_anyway > 0, "{refused} {landed_anyway}");
}

/// Does a step to a file's bytes, of which a write keeps only the first `kept`.
fn apply(file: &mut Vec<u8>, step: &Step, kept: usize) {
    match step {
        Step::SetLen(len) => file.resize(*len as usize, 0),
        Step::Write(offset, data) => {
            file.iter_mut().skip(*offset as usize).zip(data).take(kept).for_each(|(old, new)| *old = *new)
        }
        Step::Sync | Step::Acknowledged(_) => {}
    }
}

#[test]
fn losing_power_at_any_step_loses_no_acknowledged_commit() {
    let (folder, disk, mut rng) = (tempfile::tempdir().unwrap(), Arc::default(), Rng::with_seed(1));
    let (path, crashed) = (folder.path().join("store"), folder.path().join("crashed"));
    drop(Store::create(&path, Backend::Redb).unwrap());
    let (mut durable, store) = (fs::read(&path).unwrap(), open_on(&disk, &path));
    for _ in COMMITS {
        let tx = commit(&store).unwrap();
        lock(&disk).steps.push(Step::Acknowledged(tx));
    }
    drop(store);
    let (steps, mut unsynced, mut acknowledged, mut early) = (lock(&disk).steps.clone(), Vec::new(), 0, 0);
    assert!(steps.iter().any(|step| matches!(step, Step::SetLen(_))));
    for (number, step) in steps.iter().enumerate() {
        match step {
            Step::Sync => unsynced.drain(..).for_each(|step| apply(&mut durable, step, usize::MAX)),
            Step::Acknowledged(tx) => acknowledged = *tx,
            _ => unsynced.push(step),
        }
        // Of the unsynced steps, none reach the disk; or all, with the last torn; or some, whole or torn.
        for way in 0..3 {
            let mut file = durable.clone();
            for (position, step) in unsynced.iter().enumerate().filter(|_| way > 0) {
                let length = if let Step::Write(_, data) = step { data.len() } else { 0 };
                match if way == 1 { u8::from(position + 1 == unsynced.len()) } else { rng.u8(..3) } {
                    0 => apply(&mut file, step, length),
                    1 => apply(&mut file, step, rng.usize(..=length)),
                    _ => {}
                }
            }
            fs::write(&crashed, file).unwrap();
            let store = Store::open(&crashed).unwrap_or_else(|error| panic!("step {number}, way {way}: {error}"));
            let found = checked_tx(&store);
            assert!(found == acknowledged || found == acknowledged + 1, "step {number}, way {way}");
            early += found - acknowledged;
            if way == 2 {
                assert!(commit(&store).unwrap() > found, "step {number}");
            }
        }
    }
    assert!(acknowledged == 3 && early > 0);
}
