//! Works out a [`Reduction`] from all the rows of a relation.

mod components;
mod connected;
mod extremes;

use whilom_core::{Interval, Result, Rows};
use whilom_plan::{Reduction, RelationId};

use crate::context::Context;
use crate::data::key_table::KeyTable;
use crate::data::relation::Relation;
use crate::data::{borrowed, gather};
pub(crate) use components::strong;

/// About what numbering the nodes and finding their components takes for each link, and for each node.
const BYTES_PER_LINK: usize = 20;
const BYTES_PER_NODE: usize = 32;

/// The rows of the relation `id`, which is this reduction of `input`.
pub(crate) fn reduction(context: &Context, id: RelationId, reduction: Reduction, input: &Relation) -> Result<Rows> {
    let relation = &context.plan.relations[id];
    let (width, window) = (relation.arity, context.window(relation.reach));
    match reduction {
        Reduction::Classes => classes(context, input, width - 2, window),
        Reduction::Extremes => extremes::extremes(context, input, width - 1, window),
    }
}

/// A link between two numbered nodes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Link {
    ends: [u32; 2],
    span: Interval,
}

/// The class of each node, where the first `keys` columns of a link belong to both its nodes.
fn classes(context: &Context, input: &Relation, keys: usize, window: Interval) -> Result<Rows> {
    let (env, (chunks, _)) = (context.env, input.any_rows()?);
    let (mut table, mut nodes) = (KeyTable::new(env.tuning), vec![Vec::new(); keys + 1]);
    let (mut ends, mut charge) = (Vec::new(), env.guard.charge(input.len * BYTES_PER_LINK)?);
    for chunk in &chunks {
        let [from, to] = [keys, keys + 1].map(|end| {
            let mut node = borrowed(&chunk.columns[..keys]);
            node.push(&chunk.columns[end]);
            table.insert_copying(&node, chunk.len, &mut nodes)
        });
        ends.extend(from.into_iter().zip(to).map(<[u32; 2]>::from));
        charge.set(input.len * BYTES_PER_LINK + table.bytes() + table.len() * (BYTES_PER_NODE + 4 * keys))?;
        context.spend(chunk.len)?;
    }
    let (count, spans) = (table.len(), chunks.iter().flat_map(|chunk| (0..chunk.len).map(|row| chunk.span(row))));
    if spans.clone().all(|span| span.covers(window)) {
        env.tuning.note("classes");
        nodes.push(components::strong(count, ends.iter().copied()));
        return Ok(Rows { len: count, columns: nodes, spans: None });
    }
    // The links, and those that a test for symmetry turns round.
    let _links = env.guard.charge(2 * input.len * size_of::<Link>())?;
    let links = ends.into_iter().zip(spans).map(|(ends, span)| Link { ends, span: span.intersect(window) });
    let mut links = Vec::from_iter(links.filter(|link| link.ends[0] != link.ends[1] && !link.span.is_empty()));
    if is_symmetric(&mut links) {
        env.tuning.note("classes with time, of symmetric links");
        links.retain(|link| link.ends[0] < link.ends[1]);
    } else {
        env.tuning.note("classes with time, of cycles");
        links = components::on_cycles(context, count, &links, window)?;
    }
    let Rows { len, columns, spans } = connected::classes(context, count, &links, window)?;
    let named = nodes.iter().map(|column| gather(column, &columns[0]).collect());
    Ok(Rows { len, columns: named.chain([columns[1].clone()]).collect(), spans })
}

fn is_symmetric(links: &mut [Link]) -> bool {
    let mut turned =
        Vec::from_iter(links.iter().map(|&Link { ends: [from, to], span }| Link { ends: [to, from], span }));
    links.sort_unstable();
    turned.sort_unstable();
    *links == *turned
}
