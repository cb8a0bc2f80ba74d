//! A proof as a tree, as DOT and as records.

use std::collections::VecDeque;
use std::io::{self, Write};

use whilom::why::{Bindings, Failure, Obstacle, Proof, Reason, Statement, Step};
use whilom::{Interval, Value};

use super::words::validity;
use super::{Records, count, counted, one_line, printable};

/// A tree goes on below from this depth, so that its text is linear in its steps.
const DEEPEST: usize = 12;
/// The most statements of other times, and intervals of one validity, that are spelt out.
const MOST_LISTED: usize = 10;
/// The most characters of one value, as in a fact.
const LONGEST_VALUE: usize = 200;

fn verdict(proof: &Proof) -> String {
    let asked = match proof.asked {
        Interval::ALWAYS => "at any time".into(),
        span => validity(&[span]),
    };
    let when = if proof.holds() {
        format!("holds {}", some(proof.valid.intervals()))
    } else {
        format!("does not hold {asked}")
    };
    format!("{} {when}, as of transaction {}", printable(&proof.fact.to_string()), proof.tx)
}

fn some(spans: &[Interval]) -> String {
    match spans.split_at_checked(MOST_LISTED) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", validity(first), rest.len()),
        _ => validity(spans),
    }
}

fn value(value: &Value) -> String {
    let text = value.to_string();
    let cut = text.char_indices().nth(LONGEST_VALUE).map(|(end, _)| format!("{}…", &text[..end]));
    printable(&cut.unwrap_or(text)).into_owned()
}

fn with(bindings: &Bindings) -> Option<String> {
    let each: Vec<_> = bindings.iter().map(|(name, own)| format!("{} = {}", printable(name), value(own))).collect();
    (!each.is_empty()).then(|| format!("with {}", each.join(", ")))
}

fn statement(Statement { id, tx, changed_tx, valid }: &Statement) -> String {
    let changed = if changed_tx == tx { String::new() } else { format!(", changed in {changed_tx}") };
    format!("statement #{id} of transaction {tx}{changed}, valid {}", some(valid.intervals()))
}

fn rule(proof: &Proof, rule: usize) -> String {
    format!("{}  ({})", one_line(proof.rules[rule].text()), printable(&proof.rules[rule].source.name))
}

/// What a step says.
fn title(step: &Step) -> String {
    match &step.reason {
        Reason::Statement { fact, .. } | Reason::System { fact } | Reason::Rule { fact, .. } => {
            printable(&fact.to_string()).into_owned()
        }
        Reason::Literal { text, .. } | Reason::Aggregate { text, .. } => one_line(text.text()),
        Reason::Member { value: Some(own), .. } => format!("takes {}", value(own)),
        Reason::Member { value: None, .. } => "counts one".into(),
    }
}

/// The lines under a step's title.
fn details(proof: &Proof, step: &Step) -> Vec<String> {
    let lines = match &step.reason {
        Reason::Statement { statement: stated, .. } => [Some(statement(stated)), None],
        Reason::System { .. } => [Some("recorded by the store".into()), None],
        Reason::Rule { rule: at, bindings, .. } => [Some(format!("by {}", rule(proof, *at))), with(bindings)],
        Reason::Literal { bindings, .. } => [with(bindings), None],
        Reason::Member { bindings, rule: at, .. } => [at.map(|at| format!("by {}", rule(proof, at))), with(bindings)],
        Reason::Aggregate { bindings, members, omitted, .. } => {
            let hint = if *omitted > 0 { format!(", {omitted} not shown; --limit shows more") } else { String::new() };
            [with(bindings), Some(format!("over {}{hint}", counted(*members as u64, "binding")))]
        }
    };
    lines.into_iter().flatten().collect()
}

fn failure_lines(proof: &Proof, failure: &Failure) -> Vec<String> {
    let mut lines = vec![rule(proof, failure.rule)];
    lines.push(match &failure.obstacle {
        Obstacle::Literal(literal) => format!("fails at {}", one_line(literal.text())),
        Obstacle::HeadValues => "fails at its head, which has other values".into(),
        Obstacle::HeadTime => "fails at its head, which names another time".into(),
    });
    let others =
        (failure.candidates > 1).then(|| format!(", and {}", counted(failure.candidates as u64 - 1, "other binding")));
    lines.extend(with(&failure.bindings).map(|with| with + &others.unwrap_or_default()));
    if !failure.satisfied.is_empty() {
        let literals: Vec<_> = failure.satisfied.iter().map(|literal| one_line(literal.text())).collect();
        lines.push(format!("after {}{}", literals.join(", "), instants(failure.during, Some(proof.asked))));
    }
    lines
}

/// For a fact that does not hold, each thing to say, as lines.
fn absence(proof: &Proof) -> Vec<Vec<String>> {
    if proof.holds() {
        return Vec::new();
    }
    let mut items: Vec<_> = proof.failures.iter().map(|failure| failure_lines(proof, failure)).collect();
    let stated = proof.other_times.iter().take(MOST_LISTED).map(statement);
    let more = proof.other_times.len().checked_sub(MOST_LISTED + 1).map(|more| format!("and {} more", more + 1));
    let title = match proof.other_times[..] {
        [] if proof.is_search => "the search does not give it",
        [] => "no statement says it",
        _ => "it is stated of other times",
    };
    items.push(std::iter::once(title.into()).chain(stated).chain(more).collect());
    items
}

/// An interval in brackets, unless it goes without saying.
fn instants(span: Interval, understood: Option<Interval>) -> String {
    if Some(span) == understood { String::new() } else { format!("  [{}]", validity(&[span])) }
}

/// Writes one entry of a tree, and returns what stands before the lines of its children.
fn write_entry(
    out: &mut dyn Write,
    indent: &str,
    is_last: Option<bool>,
    lines: &[String],
    has_children: bool,
) -> io::Result<String> {
    let (branch, rail) = is_last.map_or(("", ""), |is_last| if is_last { ("└─ ", "   ") } else { ("├─ ", "│  ") });
    let (inner, own_rail) = (format!("{indent}{rail}"), if has_children { "│ " } else { "  " });
    writeln!(out, "{indent}{branch}{}", lines[0])?;
    lines[1..].iter().try_for_each(|line| writeln!(out, "{inner}{own_rail}{line}"))?;
    Ok(inner)
}

/// Writes a proof as the tree that `whilom why` prints.
pub fn write_tree(out: &mut dyn Write, proof: &Proof) -> io::Result<()> {
    writeln!(out, "{}", verdict(proof))?;
    let items = absence(proof);
    for (at, lines) in items.iter().enumerate() {
        write_entry(out, "", Some(at + 1 == items.len()), lines, false)?;
    }
    let mut uses = vec![0_usize; proof.steps.len()];
    proof.steps.iter().flat_map(|step| &step.premises).chain(&proof.roots).for_each(|&step| uses[step] += 1);
    let is_placed = vec![false; proof.steps.len()];
    let mut tree = Tree { proof, uses, is_placed, tops: proof.roots.iter().map(|&root| (root, false)).collect() };
    proof.roots.iter().for_each(|&root| tree.is_placed[root] = true);
    while let Some((top, is_continued)) = tree.tops.pop_front() {
        writeln!(out)?;
        tree.write(out, top, is_continued)?;
    }
    Ok(())
}

struct Tree<'p> {
    proof: &'p Proof,
    /// How often each step is cited.
    uses: Vec<usize>,
    /// Whether a step is written or waits in `tops`.
    is_placed: Vec<bool>,
    /// The steps that start a tree of their own, and whether they go on from a deep one.
    tops: VecDeque<(usize, bool)>,
}

impl Tree<'_> {
    fn write(&mut self, out: &mut dyn Write, top: usize, is_continued: bool) -> io::Result<()> {
        let asked = self.proof.at.map(|_| self.proof.asked);
        let mut stack = vec![(top, 0, String::new(), None, asked)];
        while let Some((number, depth, indent, is_last, understood)) = stack.pop() {
            let step = &self.proof.steps[number];
            let title = title(step) + &instants(step.during, understood);
            let has_premises = !step.premises.is_empty();
            let was_placed = depth > 0 && std::mem::replace(&mut self.is_placed[number], true);
            if has_premises && (was_placed || depth == DEEPEST) {
                self.tops.extend((!was_placed).then_some((number, true)));
                write_entry(out, &indent, is_last, &[format!("{title}  see ({number})")], false)?;
                continue;
            }
            let is_cited = has_premises && (self.uses[number] > 1 || (depth == 0 && is_continued));
            let title = if is_cited { format!("({number}) {title}") } else { title };
            let lines = [vec![title], details(self.proof, step)].concat();
            let inner = write_entry(out, &indent, is_last, &lines, has_premises)?;
            for (from_end, &premise) in step.premises.iter().rev().enumerate() {
                stack.push((premise, depth + 1, inner.clone(), Some(from_end == 0), Some(step.during)));
            }
        }
        Ok(())
    }
}

/// Lines as a quoted label. Graphviz reads entities in one, so `&` is escaped too.
fn label(lines: &[String]) -> String {
    let escaped = |line: &String| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;") + "\\l";
    format!("\"{}\"", lines.iter().map(escaped).collect::<String>())
}

/// Writes a proof as a graph in DOT.
pub fn write_dot(out: &mut dyn Write, proof: &Proof) -> io::Result<()> {
    writeln!(out, "digraph proof {{\n  node [shape=box];")?;
    writeln!(out, "  verdict [shape=plaintext, label={}];", label(&[verdict(proof)]))?;
    for (at, lines) in absence(proof).iter().enumerate() {
        writeln!(out, "  failure{at} [color=red, label={}];\n  verdict -> failure{at};", label(lines))?;
    }
    proof.roots.iter().try_for_each(|root| writeln!(out, "  verdict -> step{root};"))?;
    for (number, step) in proof.steps.iter().enumerate() {
        let style = match step.reason {
            Reason::Statement { .. } | Reason::System { .. } => "shape=cylinder, ",
            Reason::Rule { .. } => "",
            _ => "style=rounded, ",
        };
        let title = title(step) + &instants(step.during, proof.at.map(|_| proof.asked));
        writeln!(out, "  step{number} [{style}label={}];", label(&[vec![title], details(proof, step)].concat()))?;
        step.premises.iter().try_for_each(|premise| writeln!(out, "  step{number} -> step{premise};"))?;
    }
    writeln!(out, "}}")
}

/// One record for each step, or for each thing to say of a fact that does not hold.
pub fn records(proof: &Proof) -> Records<'static> {
    let record = |(number, step): (usize, &Step)| {
        let premises: Vec<_> = step.premises.iter().map(usize::to_string).collect();
        let texts = [
            step.reason.kind().into(),
            title(step),
            validity(&[step.during]),
            details(proof, step).join("; "),
            premises.join(" "),
        ];
        std::iter::once(count(number as u64)).chain(texts.map(Value::from)).collect()
    };
    let failure = |lines: Vec<String>| {
        ["", "failure", &lines[0], &validity(&[proof.asked]), &lines[1..].join("; "), ""].map(Value::from).to_vec()
    };
    let rows = proof.steps.iter().enumerate().map(record).chain(absence(proof).into_iter().map(failure)).collect();
    Records { headings: &["step", "kind", "text", "during", "reason", "premises"], rows }
}
