//! The peer of `upkeep.rs` on differential dataflow, with its joins ordered and keyed by hand.
//!
//! `differential PROGRAM WORKERS DIR UPDATES` prints what `upkeep DIR UPDATES` does.

mod tables;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Instant;

use differential_dataflow::VecCollection;
use differential_dataflow::input::InputSession;
use differential_dataflow::operators::CountTotal;
use differential_dataflow::operators::iterate::Variable;
use tables::{FIRST_TEXT, Tables};
use timely::order::Product;

/// A row of any relation, filled up with zeros.
type Row = (u32, u32, u32);
type Rows<'scope> = VecCollection<'scope, u32, Row, i32>;

const WORDS: [&str; 2] = ["top", "bottom"];
const TOP: u32 = FIRST_TEXT;
const BOTTOM: u32 = FIRST_TEXT + 1;

static GAINED: AtomicI64 = AtomicI64::new(0);
static LOST: AtomicI64 = AtomicI64::new(0);
static CHECKSUM: AtomicI64 = AtomicI64::new(0);

fn closure<'scope>(mut input: impl FnMut(&'static str) -> Rows<'scope>) -> Vec<Rows<'scope>> {
    let edges = input("edge").map(|(from, to, _)| (from, to));
    let (outer, onward) = (edges.scope(), edges.clone().arrange_by_key());
    let paths = outer.iterative::<u32, _, _>(|inner| {
        let (variable, paths) = Variable::new(inner, Product::new(0, 1));
        let longer = paths.join_core(onward.enter(inner), |_: &u32, &from: &u32, &to| Some((to, from)));
        let paths = longer.concat(edges.enter(inner).map(|(from, to)| (to, from))).distinct_core::<i32>();
        variable.set(paths.clone());
        paths.leave(outer)
    });
    vec![paths.map(|(to, from)| (from, to, 0))]
}

/// Each amount becomes a multiplicity, so that only the sums are kept and the rows are not.
fn grouped_sum<'scope>(mut input: impl FnMut(&'static str) -> Rows<'scope>) -> Vec<Rows<'scope>> {
    let amounts = input("sale").explode(|(_, shop, amount)| Some((shop, amount as i32)));
    vec![amounts.count_total_core::<i32>().map(|(shop, sum)| (shop, sum as u32, 0))]
}

fn galen<'scope>(mut input: impl FnMut(&'static str) -> Rows<'scope>) -> Vec<Rows<'scope>> {
    let (named, tested) = (input("named").map(|row| row.0), input("tested").map(|row| row.0));
    let (both, has) = (input("both").map(|(c, a, b)| (c, (a, b))), input("has").map(|(c, r, d)| (c, (r, d))));
    let parts = both.clone().flat_map(|(c, (a, b))| [(c, a), (c, b)]);
    let implied = input("told").map(|(d, e, _)| (d, e)).concat(parts).arrange_by_key();
    let subrole = input("subrole").map(|(r, s, _)| (r, s)).arrange_by_key();
    let both_by_part = both.semijoin(tested.clone()).map(|(c, (a, b))| (b, (a, c))).arrange_by_key();
    let has_by_filler = has.clone().semijoin(tested).map(|(c, (s, e))| (e, (s, c))).arrange_by_key();
    let (outer, has) = (named.scope(), has.arrange_by_key());
    outer.iterative::<u32, _, _>(|inner| {
        // A pair is (parent, class), since most joins are on the parent.
        let (variable, pairs) = Variable::<_, Vec<((u32, u32), _, i32)>>::new(inner, Product::new(0, 1));
        let (named, isa) = (named.enter(inner), pairs.clone().arrange_by_key());
        let link = isa.clone().join_core(has.enter(inner), |_, &c, &(r, d)| Some((r, (d, c)))).distinct_core::<i32>();
        let start = link.clone().map(|(_, (d, _))| d).concat(named.clone()).distinct_core::<i32>();
        let told = isa.clone().join_core(implied.enter(inner), |_, &c, &e| Some((e, c)));
        let halves = isa.clone().join_core(both_by_part.enter(inner), |_, &c, &(a, whole)| Some(((a, c), whole)));
        let wholes = halves.semijoin(pairs.clone()).map(|((_, c), whole)| (whole, c));
        let fillers = isa.join_core(has_by_filler.enter(inner), |_, &d, &(s, whole)| Some(((d, s), whole)));
        let links = link.clone().join_core(subrole.enter(inner), |_, &(d, c), &s| Some(((d, s), c)));
        let linked = links.join_map(fillers, |_, &c, &whole| (whole, c));
        let empty = pairs.filter(|&(parent, _)| parent == BOTTOM).map(|(_, d)| d);
        let emptied = link.clone().map(|(_, pair)| pair).semijoin(empty).map(|(_, c)| (BOTTOM, c));
        let derived = [named.map(|c| (TOP, c)), told, wholes, linked, emptied];
        let pairs = start.clone().map(|c| (c, c)).concatenate(derived).distinct_core::<i32>();
        variable.set(pairs.clone());
        vec![
            pairs.leave(outer).map(|(parent, c)| (c, parent, 0)),
            link.leave(outer).map(|(r, (d, c))| (c, r, d)),
            start.leave(outer).map(|c| (c, 0, 0)),
        ]
    })
}

fn padded(cells: &[u32]) -> Row {
    let cell = |at: usize| cells.get(at).copied().unwrap_or(0);
    (cell(0), cell(1), cell(2))
}

fn tally(&((a, b, c), _, change): &(Row, u32, i32)) {
    (if change > 0 { &GAINED } else { &LOST }).fetch_add(i64::from(change.abs()), Relaxed);
    let numbers: i64 = [a, b, c].into_iter().filter(|&code| code < FIRST_TEXT).map(i64::from).sum();
    CHECKSUM.fetch_add(numbers * i64::from(change), Relaxed);
}

fn work(worker: &mut timely::worker::Worker, program: &str, folder: &str, updates: usize) {
    let (mut inputs, probe) = (BTreeMap::new(), timely::dataflow::ProbeHandle::new());
    worker.dataflow::<u32, _, _>(|scope| {
        let input = |name| inputs.entry(name).or_insert_with(InputSession::new).to_collection(scope);
        let outputs = match program {
            "closure" => closure(input),
            "galen" => galen(input),
            "grouped-sum" => grouped_sum(input),
            _ => panic!("no program is named {program}"),
        };
        for output in outputs {
            output.consolidate().inspect(tally).probe_with(&probe);
        }
    });
    if worker.index() > 0 {
        drop(inputs);
        // A worker that parked would add the time to wake it to each update.
        return worker.step_while(|| !probe.done());
    }
    let mut settle = |inputs: &mut BTreeMap<&str, InputSession<u32, Row, i32>>, time: u32, start: Instant| {
        for input in inputs.values_mut() {
            input.advance_to(time);
            input.flush();
        }
        worker.step_while(|| probe.less_than(&time));
        let milliseconds = start.elapsed().as_secs_f64() * 1e3;
        format!("[{milliseconds}, {}, {}]", GAINED.swap(0, Relaxed), LOST.swap(0, Relaxed))
    };
    let (start, mut tables) = (Instant::now(), Tables::new(folder, &WORDS));
    for (name, input) in &mut inputs {
        tables.each_row(name, |cells| input.update(padded(cells), 1));
    }
    let mut steps = vec![settle(&mut inputs, 1, start)];
    let lines = std::fs::read_to_string(format!("{folder}/updates.txt")).unwrap();
    for (line, time) in lines.lines().take(updates).zip(2..) {
        let [sign, relation, cells @ ..] = &Vec::from_iter(line.split(','))[..] else { panic!("not an update") };
        let start = Instant::now();
        let row = padded(&Vec::from_iter(cells.iter().map(|cell| tables.code(cell.as_bytes()))));
        inputs.get_mut(relation).unwrap().update(row, if *sign == "+" { 1 } else { -1 });
        steps.push(settle(&mut inputs, time, start));
    }
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let (steps, checksum) = (steps.join(", "), CHECKSUM.load(Relaxed));
    println!(r#"{{"steps": [{steps}], "checksum": {checksum}, "status": {status:?}}}"#);
}

fn main() {
    let Ok([program, workers, folder, updates]) = <[String; 4]>::try_from(Vec::from_iter(std::env::args().skip(1)))
    else {
        panic!("usage: differential PROGRAM WORKERS DIR UPDATES")
    };
    let (workers, updates) = (workers.parse().unwrap(), updates.parse().unwrap());
    let config = if workers == 1 { timely::Config::thread() } else { timely::Config::process(workers) };
    timely::execute(config, move |worker| work(worker, &program, &folder, updates)).unwrap();
}
