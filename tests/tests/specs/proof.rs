//! A proof as the short lines that transcripts expect.

use whilom::Interval;
use whilom::why::{Bindings, Obstacle, Proof, Reason};

/// Any warnings and the verdict, then a line for each step, failure and statement of another time.
pub fn lines(proof: &Proof) -> Vec<String> {
    let mut lines = super::render::warnings(&proof.warnings);
    lines.push(if proof.holds() { "holds" } else { "does not hold" }.to_owned());
    for (number, step) in proof.steps.iter().enumerate() {
        let said = match &step.reason {
            Reason::Statement { fact, statement } => format!("{fact} #{} tx {}", statement.id, statement.tx),
            Reason::System { fact } => format!("{fact} system"),
            Reason::Rule { fact, rule, .. } => format!("{fact} by {}", proof.rules[*rule].text()),
            Reason::Literal { text, bindings, .. } => format!("{}{}", text.text(), with(bindings)),
            Reason::Aggregate { value, members, omitted, .. } => format!("{value} over {members}, less {omitted}"),
            Reason::Member { bindings, .. } => format!("member{}", with(bindings)),
        };
        let is_asked = proof.at.is_some_and(|at| step.during == Interval::instant(at));
        let during = if is_asked { String::new() } else { format!(" {:?}", step.during) };
        let premises = if step.premises.is_empty() { String::new() } else { format!(" <- {:?}", step.premises) };
        lines.push(format!("{number}: {said}{during}{premises}"));
    }
    lines.extend(proof.failures.iter().map(|failure| match &failure.obstacle {
        Obstacle::Literal(literal) => format!("fails at {}{}", literal.text(), with(&failure.bindings)),
        head => format!("fails at {head:?}"),
    }));
    lines.extend(
        proof.other_times.iter().map(|statement| format!("#{} {:?}", statement.id, statement.valid.intervals())),
    );
    lines
}

fn with(bindings: &Bindings) -> String {
    bindings.iter().map(|(name, value)| format!(" {name}={value}")).collect()
}
