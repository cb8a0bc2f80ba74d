//! The formatter, the graph and rendered errors.

use whilom_lang::{format, parse_script, render_error, render_warning};

use crate::{script, source};

#[test]
fn the_standard_layout() {
    let text = "\u{feff}% People\r\nrelation  pay ( who:string,n )key( who ).pay(a,-1)from 2020-01-01 .  // first\r\n\r\n\r\n\
        program p{h(X,N):-pay(X,Y),\n!q(X),not(q(Y);q(Y-1)),N=count:{past[0,1d]q(_)}.\n\
        constraint c warn:pay(Somebody,Amount),a_rather_long_name(Somebody),another_long_name(Amount)=>Amount>=0.\n\
        g(X):- % why\nq(X), q(-X).}.?-h(X,_).";
    let expected = "\
% People
relation pay(who: string, n) key(who).
pay(a, -1) from 2020-01-01.  // first

program p {
  h(X, N) :- pay(X, Y), !q(X), not (q(Y) ; q(Y - 1)), N = count : { past[0, 1d] q(_) }.
  constraint c warn:
    pay(Somebody, Amount),
    a_rather_long_name(Somebody),
    another_long_name(Amount)
    => Amount >= 0.
  g(X) :-  % why
    q(X),
    q(-X).
}
?- h(X, _).
";
    assert_eq!(format(source(text)).unwrap(), expected);
}

#[test]
fn the_layout_of_alterations() {
    let text = "alter  relation emp add email:string ? .alter relation emp add n:number=-1.drop relation  emp.
        replace#4 with job (a,-1).merge -1 into -2.merge(1+2)into[3].merge (a,b).into (c).";
    let expected = "\
alter relation emp add email: string?.
alter relation emp add n: number = -1.
drop relation emp.
replace #4 with job(a, -1).
merge -1 into -2.
merge (1 + 2) into [3].
merge(a, b).
into(c).
";
    assert_eq!(format(source(text)).unwrap(), expected);
}

#[test]
fn the_graph_marks_components_inputs_outputs_and_edges() {
    let script = script(
        "node(X) :- edge(X), not node2(X). node(X) :- node(X). size(N) :- N = count : { node(_) }.
         constraint small :- size(9). ?- size(N).",
    );
    let expected = r#"digraph whilom {
  rankdir=LR;
  node [shape=box];
  "edge" [shape=cylinder];
  "node2" [shape=cylinder];
  subgraph cluster_0 {
    label="recursive";
    "node";
  }
  "size" [peripheries=2];
  "constraint small" [shape=octagon];
  "goal 1" [shape=ellipse];
  "size" -> "constraint small";
  "size" -> "goal 1";
  "edge" -> "node";
  "node" -> "node";
  "node2" -> "node" [label="not", style=dashed, color=red];
  "node" -> "size" [label="aggregate", style=bold, color=blue];
}
"#;
    assert_eq!(script.rules.dot(&script.goals), expected);
}

#[test]
fn an_error_shows_its_line() {
    let error = parse_script(source("p(1).\r\nzip(\"é\", 02134).\r\n")).errors().unwrap_err();
    let expected = "\
error[syntax]: `02134` has a leading zero, which a number would lose: quote it, or drop the zero
 --> test:2:10
  |
2 | zip(\"é\", 02134).
  |          ^^^^^";
    assert_eq!(render_error(&error, false), expected);
    assert!(render_warning(&script("h :- p(X).").warnings[0], false).starts_with("warning: `X` occurs once"));
}

#[test]
fn a_rendered_line_is_short_and_holds_no_escape() {
    let filler = "p(1). ".repeat(20_000);
    let error =
        parse_script(source(&format!("{filler}p('\u{1b}[2J\u{9b}\u{202e}', 007). {filler}"))).errors().unwrap_err();
    let rendered = render_error(&error, false);
    assert!(rendered.len() < 600 && rendered.contains("test:1:120013") && rendered.contains("007)"), "{rendered}");
    assert!(!rendered.contains(['\u{1b}', '\u{9b}', '\u{202e}']));
}
