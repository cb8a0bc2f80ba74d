//! Times a store of the `memory` workload through the Rust API, and prints one JSON object of milliseconds.
//!
//! `store DIR redb|sqlite [STRIDE]`, where a stride asks for 100,000 small commits in place of the other steps. The
//! names and the steps are those of the peers' scripts.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use serde_json::{Map, Value as Json};
use whilom::{Backend, Database, Fact, Options, Result, Time, Transaction};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const DAY: i64 = 86_400_000;
const START: i64 = 1_577_836_800_000;
const AT: Time = Time(1_704_067_200_000);
const RULES: &str = "reports(P, B) :- manager(P, B). reports(P, C) :- reports(P, B), manager(B, C).";
const CONSTRAINTS: &str = "constraint one_job: job(P, A), job(P, B) => A = B.
    constraint known_company: job(_, C) => company(C, _).
    constraint no_management_loop :- reports(P, P).";

struct Bench {
    db: Database,
    path: PathBuf,
    people: usize,
    /// How many commits of hires there have been, so that each is on a day of its own.
    serial: usize,
    figures: Map<String, Json>,
}

/// The sorted milliseconds of `runs` calls.
fn samples<T>(runs: usize, mut call: impl FnMut(usize) -> Result<T>) -> Result<Vec<f64>> {
    let time = |run| {
        let start = Instant::now();
        call(run).map(|_| start.elapsed().as_secs_f64() * 1e3)
    };
    let mut samples = (0..runs).map(time).collect::<Result<Vec<_>>>()?;
    samples.sort_by(f64::total_cmp);
    Ok(samples)
}

fn median<T>(runs: usize, call: impl FnMut(usize) -> Result<T>) -> Result<f64> {
    Ok(samples(runs, call)?[runs / 2])
}

impl Bench {
    fn put(&mut self, name: &str, figure: impl Into<Json>) {
        self.figures.insert(name.into(), figure.into());
    }

    fn spread(&self, run: usize) -> String {
        format!("p{}", (run + 1) * 7919 % self.people)
    }

    fn goal(&mut self, name: &str, runs: usize, text: &str, options: &Options) -> Result<()> {
        self.put(&format!("{name}_rows"), self.db.query_with(text, options)?.len());
        self.put(&format!("{name}_ms"), median(runs, |_| self.db.query_with(text, options))?);
        Ok(())
    }

    fn goals(&mut self, prefix: &str, options: &Options) -> Result<()> {
        let (at, ever) = (options.clone().at(AT), options.clone().ever());
        self.goal(&format!("{prefix}point"), 1001, "job(p123, C)", &at)?;
        self.goal(&format!("{prefix}reports"), 1001, "reports(p123, B)", &ever)?;
        self.goal(&format!("{prefix}under"), 31, "reports(P, p123)", &ever)?;
        for (name, text, options) in [("point", "job($p, C)", &at), ("reports", "reports($p, B)", &ever)] {
            self.spread_goals(&format!("{prefix}{name}"), text, options)?;
            let (prepared, options) = (self.db.prepare(text)?, options.clone().param("p", "p123"));
            self.put(&format!("{prefix}prepared_{name}_ms"), median(1001, |_| prepared.query_with(&options))?);
        }
        Ok(())
    }

    /// A goal for another person each time, from text and prepared, each on a handle that has read nothing yet.
    fn spread_goals(&mut self, name: &str, text: &str, options: &Options) -> Result<()> {
        let texts = Vec::from_iter((0..1001).map(|run| text.replace("$p", &self.spread(run))));
        let bound = Vec::from_iter((0..1001).map(|run| options.clone().param("p", self.spread(run))));
        let db = Database::open(&self.path)?;
        self.put(&format!("{name}_spread_ms"), median(1001, |run| db.query_with(&texts[run], options))?);
        drop(db);
        let prepared = Database::open(&self.path)?.prepare(text)?;
        self.put(&format!("{name}_prepared_spread_ms"), median(1001, |run| prepared.query_with(&bound[run]))?);
        Ok(())
    }

    /// One-day jobs, years before the data: no constraint refuses them.
    fn hire(&mut self, runs: usize, size: usize) -> Result<f64> {
        let first = self.serial;
        self.serial += runs;
        median(runs, |run| {
            let (mut writes, start) = (Transaction::new(), START - (2000 + first + run) as i64 * DAY);
            for at in 0..size {
                let job = Fact::new("job", [self.spread((first + run) * 100 + at), format!("c{}", at % 20)]);
                writes.assert(job.from(Time(start)).to(Time(start + DAY)));
            }
            self.db.commit(&writes)
        })
    }

    fn add_people(&mut self, runs: usize, size: usize) -> Result<f64> {
        self.serial += 1;
        median(runs, |run| {
            let mut writes = Transaction::new();
            for at in run * size..(run + 1) * size {
                writes.assert(Fact::new("manager", [format!("new{}_{at}", self.serial), self.spread(at)]));
            }
            self.db.commit(&writes)
        })
    }

    fn set_boss(&self, person: &str, boss: usize) -> Result<whilom::Outcome> {
        self.db.execute(&format!("retract manager({person}, _). manager({person}, p{boss})."))
    }

    fn commits(&mut self, prefix: &str) -> Result<()> {
        for (name, figure) in [
            ("commit1", self.hire(101, 1)?),
            ("commit100", self.hire(31, 100)?),
            ("edge", self.add_people(101, 1)?),
            ("people50", self.add_people(31, 50)?),
            ("move_top", median(9, |run| self.set_boss("p5", 1 + run % 2))?),
        ] {
            self.put(&format!("{prefix}{name}_ms"), figure);
        }
        Ok(())
    }

    fn all(&mut self) -> Result<()> {
        self.goals("", &Options::new())?;
        for turn in 0..100 {
            self.db.execute("retract job(p123, _) from -inf. job(p123, c0) from 2020-01-01.")?;
            self.set_boss("p123", turn % 20)?;
        }
        self.goals("asof_", &Options::new().as_of(2))?;
        self.commits("")?;
        self.put("add_constraints_ms", median(1, |_| self.db.define("checks", CONSTRAINTS))?);
        self.commits("checked_")?;
        let offences = ["job(p123, c1).", "job(nobody, nowhere).", "manager(p0, p123)."];
        let refusal = |script| Some(self.db.execute(script).err()?.violations.first()?.constraint.to_string());
        self.put("refuses", offences.map(refusal).to_vec());
        self.db.execute("drop program checks.")?;
        self.put("materialize_ms", median(1, |_| self.db.define("kept", "materialize reports."))?);
        self.put("materialized_rows", self.db.query_with("reports(P, B)", &Options::new().count())?.tuples);
        let (edge, people) = (self.add_people(31, 1)?, self.add_people(31, 50)?);
        self.put("maintain_edge_ms", edge);
        self.put("maintain_people50_ms", people);
        self.put("maintain_move_ms", median(9, |run| self.set_boss("p123", 10 + run))?);
        Ok(())
    }

    /// A hundred thousand small commits, each to the person `stride` after the last.
    fn churn(&mut self, stride: usize) -> Result<()> {
        let times = samples(100_000, |run| {
            let person = (123 + run * stride) % self.people;
            self.db.execute(&format!("retract email(p{person}, _). email(p{person}, \"{run}@example.org\")."))
        })?;
        for (rank, at) in [("median", 50_000), ("p99", 99_000), ("worst", 99_999)] {
            self.put(&format!("commit_{rank}_ms"), times[at]);
        }
        self.goal("read", 1001, "email(p123, A)", &Options::new())?;
        self.goal("asof_read", 1001, "email(p123, A)", &Options::new().as_of(50_000))?;
        self.follow()
    }

    /// The verbs that read across transactions, each by its command line, with its rows and its milliseconds.
    fn follow(&mut self) -> Result<()> {
        let (db, mut figures) = (&self.db, Map::new());
        let mut time = |command: String, call: &dyn Fn() -> Result<usize>| -> Result<()> {
            let mut rows = 0;
            let first = median(1, |_| call().map(|count| rows = count))?;
            let time = if first < 100.0 { median(5, |_| call())? } else { first };
            figures.insert(command, serde_json::json!([rows, time]));
            Ok(())
        };
        for goal in ["email(p123, A)", "email(p7, A)", "email(P, A)"] {
            time(format!("history {goal}"), &|| Ok(db.history(goal)?.runs().len()))?;
        }
        for (goal, since) in [("email(p123, A)", 2), ("email(P, A)", 2), ("email(P, A)", 99_992)] {
            let rows = || db.diff(goal, since).map(|diff| diff.added.len() + diff.removed.len());
            time(format!("diff {goal} --since {since}"), &rows)?;
        }
        time("log".into(), &|| Ok(db.log(&Options::new())?.len()))?;
        time("log --limit 10".into(), &|| Ok(db.log(&Options::new().limit(10))?.len()))?;
        let fact = "email(p123, \"0@example.org\")";
        time(format!("why {fact}"), &|| db.why(fact).map(|_| 1))?;
        time(format!("why {fact} --as-of 3"), &|| db.why_with(fact, &Options::new().as_of(3)).map(|_| 1))?;
        self.put("follow", figures);
        Ok(())
    }
}

fn first_goal_in_fresh_process(store: &Path) -> f64 {
    let run = |_| {
        let output = Command::new(std::env::current_exe().unwrap()).arg("--first").arg(store).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().parse().unwrap()
    };
    let mut times: Vec<f64> = (0..15).map(run).collect();
    times.sort_by(f64::total_cmp);
    times[7]
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|argument| argument != "--bench"));
    let [folder, backend, rest @ ..] = &arguments[..] else {
        eprintln!("usage: store DIR redb|sqlite [STRIDE]");
        return Ok(());
    };
    if folder == "--first" {
        println!("{}", median(1, |_| Database::open(backend).and_then(|db| Ok((db.query("job(p123, C)")?, db))))?);
        return Ok(());
    }
    let backend = if backend == "sqlite" { Backend::Sqlite } else { Backend::Redb };
    let files = ["company", "email", "job", "manager"].map(|name| PathBuf::from(format!("{folder}/{name}.csv")));
    let scratch = tempfile::tempdir().unwrap();
    let path = |run: usize| scratch.path().join(format!("{run}.whilom"));
    let stride = rest.first().map(|stride| stride.parse().expect("a stride is a number"));
    let load =
        median(if stride.is_some() { 1 } else { 3 }, |run| Database::create(path(run), backend)?.import(&files))?;
    let bytes = path(0).metadata().unwrap().len();
    Database::open(path(0))?.define("org", RULES)?;
    let first = first_goal_in_fresh_process(&path(0));
    let db = Database::open(path(0))?;
    let mut bench = Bench { people: db.query("email(P, _)")?.len(), db, path: path(0), serial: 0, figures: Map::new() };
    bench.put("load_ms", load);
    bench.put("file_bytes", bytes);
    bench.put("open_first_ms", first);
    if let Some(stride) = stride { bench.churn(stride) } else { bench.all() }?;
    println!("{}", Json::Object(bench.figures));
    Ok(())
}
