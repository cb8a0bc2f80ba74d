//! The timeless workloads on Datafrog: `datafrog PROGRAM DIR` prints the size of the result.
//!
//! Datafrog has no planner, so these joins are ordered and keyed by hand.

mod tables;

use datafrog::{Iteration, Relation, RelationLeaper};

type Pairs = Vec<(u32, u32)>;

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [program, folder] = &arguments[..] else { panic!("usage: datafrog PROGRAM DIR") };
    let mut tables = tables::Tables::new(folder, &[]);
    let mut read = |relation| tables.read(relation, |row| (row[0], row[1]));
    let size = match program.as_str() {
        "closure" => {
            let edges = read("edge");
            reach(edges.clone(), edges)
        }
        "dataflow" => reach(read("null_at"), read("flow")),
        "same-generation" => same_generation(read("edge").into()),
        "triangles" => triangles(read("edge").into()),
        _ => panic!("no program is named {program}"),
    };
    println!("{size}");
}

fn reach(starts: Pairs, edges: Pairs) -> usize {
    let edges: Relation<_> = edges.into();
    let mut iteration = Iteration::new();
    let reached = iteration.variable::<(u32, u32)>("reached");
    reached.extend(starts.into_iter().map(|(origin, at)| (at, origin)));
    while iteration.changed() {
        reached.from_join(&reached, &edges, |_, &origin, &next| (next, origin));
    }
    reached.complete().len()
}

fn same_generation(edges: Relation<(u32, u32)>) -> usize {
    let siblings = Relation::from_join(&edges, &edges, |_, &x, &y| (x, y));
    let mut iteration = Iteration::new();
    let peer = iteration.variable::<(u32, u32)>("peer");
    let half = iteration.variable::<(u32, u32)>("half");
    peer.extend(siblings.iter().filter(|(x, y)| x != y));
    while iteration.changed() {
        half.from_join(&peer, &edges, |_, &b, &x| (b, x));
        peer.from_join(&half, &edges, |_, &x, &y| (x, y));
    }
    peer.complete().len()
}

fn triangles(edges: Relation<(u32, u32)>) -> usize {
    let reversed = Relation::from_map(&edges, |&(a, b)| (b, a));
    let leapers = (edges.extend_with(|&(_, b)| b), reversed.extend_with(|&(a, _)| a));
    Relation::from_leapjoin(&edges, leapers, |&(a, b), &c| (a, b, c)).len()
}
