//! What an erasure leaves in the bytes, and what other processes see of it.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use fastrand::Rng;
use whilom::{AsOf, Database, Erase, ErrorCode, Options, Scratchpad, Time};

use crate::crashes::limit_files_to;
use crate::{Process, dump_of, names_beside, on_files, say, setting};

/// The value to erase, and the others that only its statements, their reports or their beliefs have.
const NAME: &str = "Zq7Xv9Kw2Jy";
const SECRETS: [&str; 6] = [NAME, "Pl4Mn8Bv3Cx", "Rt5Yu1Io6Hg", "Lk0Jh7Gf2Ds", "ZQ7XV9KW2JY", "Wd3Ec6Rf9Tb"];

fn fill(db: &Database) {
    let [name, old, new, cited, _, long] = SECRETS;
    let scripts = [
        format!("relation home(who, at) key(who). home('{name}', '{old}') from 2020-01-01 as S. source(S, '{cited}')."),
        "program p { loud(upper(P)) :- home(P, _). materialize loud. constraint noise warn :- loud(L), L != 'BO'. }"
            .into(),
        format!("home('{name}', '{new}') from 2019-01-01. home('{name}', '{new}') from 2021-01-01. home(bo, here)."),
        "assert other(I, concat('Zq7', string(I))) :- between(1, 600, I).".into(),
        format!("note('{name}', '{}{long}'). retract home('{name}', _) from 2024-01-01.", "and ".repeat(600)),
        format!("retract note('{name}', _). retract loud(upper('{name}')) from -inf to inf. retract other(7, _)."),
    ];
    for (number, script) in scripts.iter().enumerate() {
        let id = if number == 3 { format!("for {name}") } else { number.to_string() };
        db.execute_with(script, &Options::new().request_id(id).meta("why", format!("{name} asked"))).unwrap();
    }
}

fn secrets_in(path: &Path) -> Vec<&'static str> {
    found_in(path, &SECRETS)
}

/// Those of some words that are in a store's files, as they are or in anything there that decodes as a block.
fn found_in<W: AsRef<str> + Clone>(path: &Path, words: &[W]) -> Vec<W> {
    // Another process reads them, as closing a file here would cancel SQLite's locks on it.
    let files = names_beside(path).into_iter().map(|name| path.with_file_name(name));
    let mut bytes = Command::new("cat").args(files).output().unwrap().stdout;
    let blocks = memchr::memchr_iter(1, &bytes).filter_map(|at| inflate(&bytes[at + 1..]));
    bytes.extend(blocks.flatten().collect::<Vec<_>>());
    // A key keeps only what it does not share with the one before.
    words
        .iter()
        .filter(|word| memchr::memmem::find(&bytes, &word.as_ref().as_bytes()[4..]).is_some())
        .cloned()
        .collect()
}

/// Reads a length and then LZ4, whose own end nothing marks, for as far as it makes sense.
fn inflate(bytes: &[u8]) -> Option<Vec<u8>> {
    let digits = 1 + bytes.iter().take(3).position(|byte| *byte < 0x80)?;
    let length = bytes[..digits].iter().rfold(0, |length, byte| length << 7 | usize::from(byte & 0x7F));
    let (mut bytes, mut out) = (bytes[digits..].iter().map(|byte| usize::from(*byte)), Vec::new());
    let count = |bytes: &mut dyn Iterator<Item = usize>, half: usize| {
        let mut more = half == 15;
        half + std::iter::from_fn(|| more.then(|| bytes.next())?.inspect(|byte| more = *byte == 255)).sum::<usize>()
    };
    while let Some(token) = bytes.next().filter(|_| out.len() < length) {
        let literals = count(&mut bytes, token >> 4);
        out.extend(bytes.by_ref().take(literals).map(|byte| byte as u8));
        let Some(back) = bytes.next().zip(bytes.next()).map(|(low, high)| high << 8 | low) else { break };
        if back == 0 || back > out.len() {
            break;
        }
        (0..4 + count(&mut bytes, token & 15)).for_each(|_| out.push(out[out.len() - back]));
    }
    Some(out)
}

fn erase_name(db: &Database, options: &Options) -> whilom::Result<u64> {
    db.clone().with_clock(|| Time::LAST).erase(&Erase::Value(NAME.into()), options).map(|erasure| erasure.erased)
}

#[test]
fn erased_values_are_gone_from_the_bytes_of_every_name_of_the_file() {
    on_files(|db, path| {
        fill(&db);
        drop(db);
        let others = tempfile::tempdir().unwrap();
        let [link, twin] = ["link", "twin"].map(|name| others.path().join(name));
        symlink(path, &link).and_then(|()| fs::hard_link(path, &twin)).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o640)).unwrap();
        let db = Database::open(&link).unwrap();
        let before = dump_of(&db);
        assert_eq!(erase_name(&db, &Options::new().dry_run()).unwrap(), 5);
        assert!(dump_of(&db) == before && secrets_in(path) == SECRETS, "{:?}", secrets_in(path));
        assert_eq!(erase_name(&db, &Options::new()).unwrap(), 5);
        assert_eq!([secrets_in(path), secrets_in(&twin)], [[""; 0]; 2]);
        assert!(SECRETS.iter().all(|secret| !dump_of(&db).contains(secret)));
        let (file, twin) = (path.metadata().unwrap(), twin.metadata().unwrap());
        assert!(link.is_symlink() && file.ino() == twin.ino() && file.mode() & 0o777 == 0o640);
        assert_eq!(db.verify(&Options::new()).unwrap().statements, 601);
        db.execute("home(cy, there).").unwrap();
        drop(db);
        assert_eq!((secrets_in(path), names_beside(path)), (vec![], vec!["store".into()]));
    });
}

#[test]
fn values_inside_lists_and_long_strings_are_gone_from_the_bytes() {
    on_files(|db, path| {
        let [name, short, spilled, cited, start, end] = SECRETS;
        let filler = "and ".repeat(60);
        let script = format!(
            "tags(1, [x, ['{name}', '{short}']]) as S. tags(2, [['{name}'], '{filler}{spilled}']). tags(3, [x, null]).
             basis('{cited}', [1.5, [S]]). note(['{name}'], '{start}{filler}{end}')."
        );
        db.execute_with(&script, &Options::new().request_id("lists")).unwrap();
        assert_eq!(secrets_in(path), SECRETS);
        assert_eq!(erase_name(&db, &Options::new()).unwrap(), 4);
        assert_eq!((secrets_in(path), db.verify(&Options::new()).unwrap().statements), (vec![], 1));
    });
}

#[test]
fn no_word_of_an_erased_text_stays_in_the_index() {
    on_files(|db, path| {
        let [name, settled, recent, ..] = SECRETS;
        // Only the index has them in lower case.
        let words = || found_in(path, &[settled, recent].map(str::to_lowercase)).len();
        db.index_everything(&Options::new()).unwrap();
        db.execute(&format!("note('{name}', 'she met {settled}'). assert other(I) :- between(1, 4100, I).")).unwrap();
        db.execute(&format!("note('{name}', 'and {recent} too'). note(bo, 'she stays').")).unwrap();
        assert_eq!(words(), 2);
        assert_eq!(erase_name(&db, &Options::new()).unwrap(), 2);
        assert_eq!((words(), secrets_in(path)), (0, vec![]));
        assert_eq!(db.query(&format!("search('stay {settled}', S, _)")).unwrap().len(), 1);
        assert!(db.verify(&Options::new()).is_ok() && dump_of(&db).contains(r#""indexed": true"#));
    });
}

#[test]
fn a_report_keeps_no_word_of_a_statement_that_ended_in_its_own_transaction() {
    on_files(|db, path| {
        let [name, replaced, last, ended, ..] = SECRETS;
        let script = format!(
            "relation home(who, at) key(who). home(bo, rome) from 2020-01-01. home(bo, kyiv) from 2021-01-01.
             home('{name}', '{replaced}') from 2021-01-01. home('{name}', '{last}') from 2021-01-01.
             home('{name}', '{ended}') from 2019-01-01. retract home('{name}', '{ended}') from -inf to inf."
        );
        db.execute_with(&script, &Options::new().request_id("move")).unwrap();
        assert!([replaced, ended].into_iter().all(|secret| dump_of(&db).contains(secret)));
        assert_eq!(erase_name(&db, &Options::new()).unwrap(), 1);
        assert_eq!(secrets_in(path), [""; 0]);
        let entry: serde_json::Value = serde_json::from_str(dump_of(&db).lines().nth(1).unwrap()).unwrap();
        let replaced = entry["report"][4].as_array().unwrap();
        assert_eq!(Vec::from_iter(replaced.iter().map(|old| &old[0])), [1]);
    });
}

#[test]
fn an_erasure_removes_the_draft_that_a_killed_process_left_and_no_other() {
    on_files(|db, path| {
        fill(&db);
        let drafts =
            || names_beside(path).into_iter().filter(|name| path.with_file_name(name).join("unfinished").exists());
        let start = |count: usize| {
            let process = Process::start(&path.with_file_name("new"), "restore");
            while drafts().count() < count {
                std::thread::sleep(Duration::from_millis(1));
            }
            process
        };
        let mut running = start(1);
        start(2).kill();
        erase_name(&db, &Options::new()).unwrap();
        assert_eq!(drafts().count(), 1);
        running.child.stdin.as_mut().unwrap().write_all(dump_of(&db).as_bytes()).unwrap();
        running.finish();
        assert!(drafts().count() == 0 && dump_of(&Database::open(path.with_file_name("new")).unwrap()) == dump_of(&db));
    });
}

pub fn erase(path: &Path) {
    let erased = Database::open(path).and_then(|db| erase_name(&db, &Options::new()));
    say(erased.map_or_else(|error| error.code.name(), |_| "done"));
}

/// Runs a trial on a copy of a filled store, again and again. Returns how many left it unchanged and how many erased.
fn is_all_or_nothing(db: &Database, trials: u64, mut trial: impl FnMut(u64, &Path)) -> [u64; 2] {
    fill(db);
    let erased = Database::restore_in_memory(dump_of(db).as_bytes(), &Options::new()).unwrap();
    erase_name(&erased, &Options::new()).unwrap();
    let (states, mut counts) = ([dump_of(db), dump_of(&erased)], [0; 2]);
    for number in 0..trials {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("copy");
        db.backup(&path, None, &Options::new()).unwrap();
        trial(number, &path);
        let copy = Database::open(&path).unwrap();
        let state = states.iter().position(|state| *state == dump_of(&copy)).expect("all of the erasure or none");
        assert!(state == 0 || secrets_in(&path).is_empty(), "trial {number}");
        copy.verify(&Options::new()).unwrap();
        counts[state] += 1;
    }
    counts
}

#[test]
fn a_killed_erasure_is_whole_or_absent_at_the_next_open() {
    on_files(|db, _| {
        let (mut rng, mut whole) = (Rng::with_seed(1), Duration::ZERO);
        let counts = is_all_or_nothing(&db, 1 + setting("WHILOM_KILLS", 6), |number, path| {
            let mut process = Process::start(path, "erase");
            let (_, started) = (process.hear(), Instant::now());
            if number == 0 {
                assert_eq!(process.hear(), "done");
                whole = started.elapsed();
            } else {
                std::thread::sleep(whole.mul_f64(rng.f64()));
            }
            process.kill();
        });
        println!("{counts:?} were absent and whole");
    });
}

#[test]
fn an_erasure_on_a_full_disk_is_whole_or_absent_at_the_next_open() {
    on_files(|db, _| {
        let counts = is_all_or_nothing(&db, 5, |number, path| {
            let said = Process::start_after(&limit_files_to(20 << (2 * number)), path, "erase").finish();
            assert!(["io", "done"].contains(&&*said[1]), "{said:?}");
        });
        assert!(counts[0] > 0 && counts[1] > 0, "{counts:?}");
    });
}

/// Keeps a store open, with all that can be cached, and answers each line with how many rows it sees.
pub fn serve(path: &Path) {
    let db = Database::open(path).unwrap();
    let (mut pad, prepared, mut snapshot) = (Scratchpad::new(db.clone()), db.prepare("loud(L)").unwrap(), None);
    let (now, then) = (Options::new().ever(), Options::new().ever().as_of(3));
    pad.execute("lives(P) :- home(P, _).", &now).unwrap();
    let mut watch = db.watch("home(P, _)", AsOf::Latest).unwrap();
    for line in std::io::stdin().lines() {
        match &*line.unwrap() {
            "hold" => snapshot = Some(db.snapshot(AsOf::Latest).unwrap()),
            "let go" => drop(snapshot.take()),
            "write" => drop(db.execute("other(0, more).").unwrap()),
            _ => {}
        }
        let answers = [prepared.query_with(&now), prepared.query_with(&then), pad.query("lives(P)", &then)];
        let news = std::iter::from_fn(|| watch.poll().unwrap()).map(|diff| (diff.erasure, diff.removed.len()));
        say(format_args!("{:?} {:?}", answers.map(|answer| answer.unwrap().len()), Vec::from_iter(news)));
    }
}

#[test]
fn a_process_that_has_the_store_open_goes_on_with_the_new_history() {
    on_files(|db, path| {
        fill(&db);
        let mut server = Process::start(path, "serve");
        server.hear();
        let mut ask = |line: &str| {
            writeln!(server.child.stdin.as_mut().unwrap(), "{line}").unwrap();
            server.hear()
        };
        assert_eq!([ask("write"), ask("hold")], ["[2, 2, 2] []"; 2]);
        let (before, error) = (dump_of(&db), erase_name(&db, &Options::new().wait(Duration::from_millis(300))));
        assert!(error.unwrap_err().code == ErrorCode::Busy && dump_of(&db) == before);
        ask("let go");
        erase_name(&db, &Options::new()).unwrap();
        assert_eq!([ask("read"), ask("write")], ["[1, 1, 1] [(true, 0)]", "[1, 1, 1] []"]);
        assert_eq!((db.verify(&Options::new()).unwrap().tx, secrets_in(path)), (9, vec![]));
        server.finish();
        assert_eq!(secrets_in(path), [""; 0]);
    });
}

#[test]
fn an_erasure_takes_its_turn_among_busy_processes() {
    on_files(|db, path| {
        crate::workload::set_up(&db);
        db.execute(&format!("secret('{NAME}').")).unwrap();
        let mut processes = [0, 1, 3].map(|number| Process::start(path, &format!("share {number} 2")));
        let mut said = Vec::new();
        processes.iter_mut().for_each(|process| said.push([process.hear(), process.hear()][1].clone()));
        assert_eq!(db.erase(&Erase::Value(NAME.into()), &Options::new()).unwrap().erased, 1);
        assert_eq!(secrets_in(path), [""; 0]);
        said.extend(processes.into_iter().flat_map(Process::finish));
        let model = crate::workload::Model::of(&db);
        said.iter().for_each(|said| model.check(said));
        db.verify(&Options::new()).unwrap();
    });
}

#[test]
fn no_earlier_shape_of_a_statement_leaves_bytes() {
    on_files(|db, path| {
        let [name, dropped, replaced, merged, added, long] = SECRETS;
        let long = format!("{}{long}", "and ".repeat(600));
        let scripts = [
            format!(
                "relation emp(who, mail, town). emp('{name}', '{dropped}', '{replaced}'). emp('{name}', '{long}', b)."
            ),
            format!("replace #1 with emp('{name}', x, a). retract #2. emp('{merged}', x, a)."),
            format!("merge '{merged}' into '{name}'. alter relation emp drop mail."),
            format!("alter relation emp add note = '{added}'. alter relation emp rename to staff. staff(bo, c, null)."),
        ];
        for (number, script) in scripts.iter().enumerate() {
            db.execute_with(script, &Options::new().request_id(number.to_string())).unwrap();
        }
        assert_eq!(secrets_in(path).len(), SECRETS.len());
        let erasure = db.erase(&Erase::Pattern(&format!("staff('{name}', _, _)")), &Options::new()).unwrap();
        assert_eq!((erasure.erased, secrets_in(path)), (3, vec![]));
        assert_eq!(db.verify(&Options::new()).unwrap().statements, 1);
    });
}

#[test]
fn no_embedding_of_an_erased_text_stays_in_the_file() {
    // With 127 as the greatest number, each number is stored as that byte. So an embedding spells its word backwards.
    let backwards = |word: &str| String::from_iter(word.chars().rev().take(NAME.len()));
    let spell = move |text: &&str| backwards(text).bytes().chain([127]).map(f32::from).collect();
    let model = whilom::Model::from_fn(Some("spelling"), move |texts| Ok(texts.iter().map(spell).collect()));
    on_files(|db, path| {
        let words = [NAME, SECRETS[1]];
        db.clone().with_model(&model).execute(&format!("note('{NAME}'). note('{}').", words[1])).unwrap();
        let embeddings = words.map(backwards);
        assert_eq!(found_in(path, &embeddings), embeddings);
        erase_name(&db, &Options::new()).unwrap();
        assert_eq!(found_in(path, &embeddings), embeddings[1..]);
    });
}
