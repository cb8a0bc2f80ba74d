//! Each rewrite, held to the plan that it prints for a small program.

use std::sync::Arc;

use whilom_core::{Interval, SourceText, Time, Value};
use whilom_lang::{Context, Script, checked, parse_script};
use whilom_plan::{Change, Method, Plan, Relation, Rulebook, Sought, Stored, Tag};

/// Rules and one goal. The relations `e` and `f`, of two columns, and `m`, of one, are stored.
struct Program(Script);

impl Rulebook for Program {
    fn rules(&self, relation: &str) -> Vec<Arc<checked::Rule>> {
        self.0.rules.rules(relation).cloned().collect()
    }

    fn null_columns(&self, relation: &str) -> Vec<usize> {
        if relation == "gappy" { vec![0, 1] } else { Vec::new() }
    }

    fn has_copies(&self, relation: &str) -> bool {
        relation == "sale"
    }

    fn is_stored(&self, relation: &str) -> bool {
        ["e", "f", "m", "gappy", "sale"].contains(&relation)
    }
}

fn program(text: &str) -> Program {
    let text = format!("relation e(a, b). relation f(a, b). relation m(a). relation gappy(a, b). {text}");
    let parsed = parse_script(Arc::new(SourceText { name: "test".into(), text }));
    let context = Context { schema: &Vec::new(), rules: &Default::default(), against_store: false };
    Program(parsed.check(context).unwrap_or_else(|error| panic!("{error}")))
}

fn plan(text: &str) -> Plan {
    let program = program(text);
    Plan::new(&program.0.goals[0].rule, &program)
}

fn named<'p>(plan: &'p Plan, name: &str) -> (usize, &'p Relation) {
    plan.relations.iter().enumerate().find(|(_, relation)| relation.name.as_deref() == Some(name)).unwrap()
}

/// The tasks that derive `p` for keys in `columns`, with `or` between them.
fn tasks(rules: &str, columns: &[usize]) -> String {
    let plan = plan(&format!("{rules} ?- p(X, Y)."));
    Vec::from_iter(plan.for_keys(named(&plan, "p").0, columns).iter().map(|task| plan.print_task(task))).join("or\n")
}

/// A change, as words: `+e` if `e` gained rows, `-e` if it lost some, `=p` if `p` was believed, and `?` to
/// follow it by backward/forward.
struct Words(&'static str);

impl Change for Words {
    fn gained(&self, relation: &Stored) -> bool {
        self.0.contains(&format!("+{}", relation.name))
    }

    fn lost(&self, relation: &Stored) -> bool {
        self.0.contains(&format!("-{}", relation.name))
    }

    fn was_believed(&self, relation: &str) -> bool {
        self.0.contains(&format!("={relation}"))
    }

    fn method(&self) -> Method {
        if self.0.contains('?') { Method::BackwardForward } else { Method::Forward }
    }
}

fn change(text: &str, change: &'static str, sought: Sought) -> Option<Plan> {
    let program = program(text);
    Plan::for_change(&program.0.goals[0].rule, &program, &Words(change), sought)
}

#[track_caller]
fn prints(printed: impl ToString, expected: &str) {
    let printed = printed.to_string();
    assert!(printed.lines().eq(expected.trim().lines().map(str::trim)), "it prints as:\n{printed}");
}

const LEFT: &str = "p(X, Y) :- e(X, Y). p(X, Z) :- p(X, Y), e(Y, Z).";
const RIGHT: &str = "p(X, Y) :- e(X, Y). p(X, Z) :- e(X, Y), p(Y, Z).";

#[test]
fn arguments_become_variables_and_constants() {
    prints(
        plan("next(X + 1) :- e(X, X), f(X, _), X < $most. ?- next(3)."),
        "f(A, B) is read where A < $most.
         e(A, B) is read where A < $most.
         next(C) :- B = A, e(A, B), f(A, _), A < $most, C = (A + 1).
         goal() :- next(3).",
    );
}

#[test]
fn a_limit_passes_through_a_simple_rule_and_no_other() {
    prints(
        plan("flip(Y, X) :- e(X, Y). half(X) :- m(X), X / 2 > 1. ?- flip(X, _), half(X), Low = 2, Low + 1 < X."),
        "e(A, B) is read where B > (2 + 1).
         flip(A, B) :- e(B, A).
         half(A) :- m(A), (A / 2) > 1.
         goal(A, B) :- flip(A, _), half(A), B = 2, (B + 1) < A.",
    );
}

#[test]
fn statements_facts_and_rules_of_one_relation_are_a_union() {
    prints(
        plan("program main { m(7). m(X) :- e(X, _). } ?- m(X)."),
        "r3(7).
         m(A) :- e(A, _).
         m(A) :- m[current](A).
         m(A) :- r3(A).
         goal(A) :- m(A).",
    );
}

#[test]
fn a_compound_formula_becomes_a_relation_and_a_lone_atom_does_not() {
    prints(
        plan("?- m(X), not f(X, _), not (e(X, Y), Y > X), (e(X, 1) ; f(X, 2))."),
        "r3(A) :- e(A, B), B > A.
         r4(A) :- e(A, 1).
         r4(A) :- f(A, 2).
         goal(A) :- m(A), not f(A, _), not r3(A), r4(A).",
    );
}

#[test]
fn an_aggregate_is_a_relation_over_its_keys_and_locals() {
    prints(
        plan("?- m(X), N = sum Y * 2 : { e(X, Y) }."),
        "r2(A, C, E) :- e(A, C), D = (C * 2), E = D.
         r3 = Sum of r2 by (A).
         goal(A, B) :- m(A), D = B, r3(A, D).",
    );
}

#[test]
fn a_repeated_variable_is_pushed_into_the_rules() {
    prints(
        plan("pair(X, Y) :- m(X), e(Y, _). ?- pair(X, X)."),
        "pair(A, B) :- m(A), e(B, _), B = A.
         goal(A) :- B = A, pair(A, B).",
    );
}

#[test]
fn a_disjunction_that_connects_atoms_is_distributed() {
    prints(
        plan("?- m(X), e(Y, Z), (X = Y ; X = Z)."),
        "goal(A, B, C) :- m(A), e(B, C), A = B.
         goal(A, B, C) :- m(A), e(B, C), A = C.",
    );
}

#[test]
fn atoms_that_are_compared_as_one_are_set_apart() {
    prints(
        plan("?- m(T), e(I, Low), f(I, High), Low <= T, T < High."),
        "r4(B, C, D) :- e(B, C), f(B, D).
         r5(A, B, C, D) :- m(A), C <= A, A < D, r4(B, C, D).
         goal(A, B, C, D) :- m(A), e(B, C), f(B, D), C <= A, A < D.
         goal is r5 for many keys.",
    );
}

#[test]
fn time_operators_become_shifts() {
    prints(
        plan("?- past[1h, 2h] m(X), always_future[0, 1h] e(X, _), ever f(X, X)."),
        "r6(A) :- B = A, f(A, B) | spread[-inf, inf].
         r4(A) :- e(A, _).
         r5(A) :- r4(A) | within[0d, 1h].
         r3(A) :- m(A) | spread[1h, 2h].
         goal(A) :- r3(A), r5(A), r6(A).",
    );
}

#[test]
fn since_is_an_episode_a_spread_and_a_clip() {
    prints(
        plan("?- m(X) since[0, 1h] e(X, 1)."),
        "r2(A, B) :- C = B, m(A) from _ to C | spread[-1ms, -1ms].
         r3(A, B) :- e(A, 1), r2(A, B) | spread[1ms, 1h].
         r4(A) :- e(A, 1).
         r4(A) :- r3(A, B), to B.
         goal(A) :- r4(A).",
    );
}

#[test]
fn inside_a_recursion_a_demand_rule_lists_what_a_formula_needs() {
    prints(
        plan("p(X) :- m(X). p(X) :- e(X, _), past[0, 1h] (p(Y), Y < X). ?- p(X)."),
        "demand r3(A) :- e(A, _).
         p(A) :- m(A).
         p(A) :- e(A, _), r4(A, B).
         r4(A, B) :- r3(A), p(B), B < A | spread[0d, 1h].
         goal(A) :- p(A).",
    );
}

#[test]
fn a_transitive_rule_becomes_linear() {
    prints(
        plan("p(X, Y) :- e(X, Y). p(X, Z) :- p(X, Y), p(Y, Z). ?- p(X, Y)."),
        "r3(A, B) :- e(A, B).
         p(A, B) :- r3(A, B).
         p(A, B) :- p(A, C), r3(C, B).
         goal(A, B) :- p(A, B).",
    );
}

#[test]
fn a_stratum_in_full_is_partitioned_by_the_column_that_it_passes_through() {
    let plan = plan(&format!("{RIGHT} ?- p(X, Y)."));
    let task = plan.in_full(named(&plan, "p").1.stratum);
    prints(
        plan.print_task(task),
        "m0(A, B) :- e(A, B).
         m0(A, B) :- e(A, C), m0(C, B).",
    );
    assert_eq!(task.groups[0].partitions, [[1]]);
}

#[test]
fn keys_that_a_recursion_passes_through_only_restrict_its_base() {
    prints(
        tasks(LEFT, &[0]),
        "answer(A, B) :- e(A, B), keys(A).
         answer(A, B) :- answer(A, C), e(C, B).",
    );
}

#[test]
fn a_closure_is_turned_to_pass_its_keys_through() {
    prints(
        tasks(RIGHT, &[0]),
        "answer(A, B) :- e(A, B), keys(A).
         answer(C, B) :- e(A, B), answer(C, A).",
    );
}

#[test]
fn a_linear_recursion_is_factored_and_also_gets_magic_sets() {
    prints(
        tasks("p(X, Y) :- f(X, Y). p(X, Z) :- e(X, Y), p(Y, Z).", &[0]),
        "m2(A, A) :- keys(A).
         m2(D, C) :- e(A, C), m2(D, A).
         answer(C, B) :- f(A, B), m2(C, A).
         or
         demand keys(C) :- keys(A), e(A, C).
         answer(A, B) :- f(A, B), keys(A).
         answer(A, B) :- e(A, C), answer(C, B), keys(A).",
    );
}

#[test]
fn a_test_of_the_carried_column_waits_for_the_answer() {
    let both = tasks("p(X, Y) :- f(X, Y). p(X, Z) :- e(X, Y), p(Y, Z), m(Z).", &[0]);
    prints(
        both.split("or\n").next().unwrap(),
        "m2(A, A) :- keys(A).
         m3(D, C) :- e(A, C), m2(D, A).
         m3(D, C) :- e(A, C), m3(D, A).
         answer(C, B) :- f(A, B), m2(C, A).
         answer(C, B) :- f(A, B), m3(C, A), m(E), E = B.",
    );
}

#[test]
fn same_generation_gets_magic_sets_alone() {
    prints(
        tasks("p(X, X) :- m(X). p(X, Y) :- e(X, A), p(A, B), e(Y, B).", &[0]),
        "demand keys(C) :- keys(A), e(A, C).
         answer(A, A) :- m(A), keys(A).
         answer(A, B) :- e(A, C), answer(C, D), e(B, D), keys(A).",
    );
}

#[test]
fn keys_do_not_pass_through_arithmetic() {
    assert_eq!(tasks("p(X, Y) :- e(X, Y). p(X, Y) :- m(X), p(X + 1, Y).", &[0]), "");
}

#[test]
fn an_operator_widens_the_reach_and_a_recursion_through_one_opens_it() {
    let plan = plan("p(X) :- f(X, _). p(X) :- past[5ms, 5ms] p(X). ?- future[0, 2ms] m(X), e(X, _), p(X).");
    let reach = |name| named(&plan, name).1.reach.around(Interval::new(Time(10), Time(20)));
    assert_eq!(
        ["e", "m", "f"].map(reach),
        [(Time(10), 20), (Time(10), 22), (Time::NEG_INF, 20)].map(|(from, to)| Interval::new(from, Time(to)))
    );
}

#[test]
fn a_change_starts_from_its_rows_and_subtracts_the_other_state() {
    prints(
        change("?- e(X, Y), not m(Y).", "+e +m", Sought::Both).unwrap(),
        "r8(A, B) :- e[before](A, B), not m[before](B), m[gained](C), B = C.
         r7(A, B) :- e[before](A, B), not m[before](B).
         r9(A, B) :- not m(B), e[gained](C, D), A = C, B = D.
         r2(A, B) :- e(A, B), not m(B).
         goal(A, B, true) :- r9(C, D), A = C, B = D, not r7(A, B).
         goal(A, B, false) :- r8(C, D), A = C, B = D, not r2(A, B).",
    );
}

#[test]
fn a_change_that_cannot_add_rows_gets_no_plan() {
    assert!(change("?- e(X, Y), not m(Y).", "-e +m +f", Sought::Gained).is_none());
    assert!(change("?- e(X, Y), not m(Y).", "-m", Sought::Gained).is_some());
}

#[test]
fn a_change_under_an_aggregate_only_says_which_groups_to_look_at() {
    prints(
        change("?- m(X), N = count : { e(X, _) }.", "+e", Sought::Gained).unwrap(),
        "r8(A, C) :- e[gained](D, E), A = D, C = E.
         demand r11(A) :- r8(A, B).
         r7(A, C) :- e[before](A, C).
         r9 = Count of r7 by (A).
         r2(A, C) :- e(A, C).
         r3 = Count of r2 by (A).
         r14(A, B) :- m(A), D = B, r3(A, D), r11(E), A = E.
         r12(A, B) :- m(A), D = B, r9(A, D).
         goal(A, B) :- r14(C, D), A = C, B = D, not r12(A, B).",
    );
}

#[test]
fn a_believed_recursion_deletes_and_rederives() {
    prints(
        change(&format!("{LEFT} ?- p(X, Y)."), "-e =p", Sought::Both).unwrap(),
        "r6(A, B) :- e[lost](C, D), A = C, B = D.
         r6(A, B) :- e[before](C, B), r6(D, E), A = D, C = E.
         r6(A, B) :- p[believed](A, C), e[lost](D, E), C = D, B = E.
         r8(A, B) :- p[believed](A, B), not r6(A, B).
         r7(A, B) :- r11(A, B), not r8(A, B).
         r11(A, B) :- r7(A, C), e(C, B), r6(D, E), A = D, B = E.
         r11(A, B) :- r8(A, C), e(C, B), r6(D, E), A = D, B = E.
         r11(A, B) :- e(A, B), r6(C, D), A = C, B = D.
         r11(A, B) :- e(C, B), r7(D, E), A = D, C = E.
         r10(A, B) :- r6(A, B), not r7(A, B).
         r13(A, B) :- r10(C, D), A = C, B = D.
         r9(A, B) :- r7(A, B), not r6(A, B).
         r14(A, B) :- r9(C, D), A = C, B = D.
         goal(A, B, true) :- r14(C, D), A = C, B = D.
         goal(A, B, false) :- r13(C, D), A = C, B = D.",
    );
}

#[test]
fn backward_forward_checks_each_lost_tuple_by_the_rules() {
    prints(
        change(&format!("{LEFT} ?- p(X, Y)."), "-e =p ?", Sought::Both).unwrap(),
        "r7(A, B) :- e(A, B).
         r7(A, B) :- r7(A, C), e(C, B).
         r8(A, B) :- r7(A, B).
         r6(A, B) :- r9(A, B), not r8(A, B).
         r9(A, B) :- e[lost](C, D), A = C, B = D.
         r9(A, B) :- e[before](C, B), r6(D, E), A = D, C = E.
         r9(A, B) :- p[believed](A, C), e[lost](D, E), C = D, B = E.
         r14(A, B) :- r6(C, D), A = C, B = D.
         r11(A, B) :- p[believed](A, B), not r6(A, B).
         r10(A, B) :- r12(A, B), not r11(A, B).
         r12(A, B) :- e(C, B), r10(D, E), A = D, C = E.
         r15(A, B) :- r10(C, D), A = C, B = D.
         goal(A, B, true) :- r15(C, D), A = C, B = D.
         goal(A, B, false) :- r14(C, D), A = C, B = D.",
    );
}

#[test]
fn a_linear_recursion_is_unfolded_into_a_constraint() {
    let plan = change(&format!("{LEFT} ?- p(X, X)."), "+e", Sought::Gained).unwrap();
    prints(
        &plan,
        "r5(A, B) :- e[before](A, B).
         r5(A, B) :- r5(A, C), e[before](C, B).
         r8(A) :- B = A, r5(A, B).
         r7(C, B) :- e(C, B).
         r7(D, B) :- e(C, B), r7(D, C).
         p(A, B) :- e(A, B).
         p(A, B) :- p(A, C), e(C, B).
         r9(A) :- B = A, e[gained](E, F), C = E, D = F, A = C, B = D.
         r9(A) :- B = A, e[gained](E, F), C = E, D = F, r7(D, G), A = C, B = G.
         r9(A) :- B = A, p(C, E), e[gained](F, G), E = F, D = G, A = C, B = D.
         r9(A) :- B = A, p(C, E), e[gained](F, G), E = F, D = G, r7(D, H), A = C, B = H.
         goal(A) :- r9(B), A = B, not r8(A).",
    );
    let lookups = plan.lookups();
    assert_eq!((Vec::from_iter(lookups.probed), lookups.scanned.len()), (vec!["e".into()], 0));
}

#[test]
fn a_failure_is_joined_with_the_literals_that_do_not_need_its_result() {
    let plan = plan("?- m(X), X != 0, Y = 1 / X, Y > 5.");
    let division = plan.relations[plan.goal].rules()[0].body.iter().find_map(|literal| literal.site).unwrap();
    let failures = vec![(vec![Value::Int(0), Value::Int(7)], Interval::ALWAYS)];
    prints(
        plan.for_failures(division, &[false, true], failures).0,
        "r2(0, 7).
         goal(C) :- r2(A, C), m(A), A != 0.",
    );
}

#[test]
fn a_join_filters_null_only_where_every_side_may_have_it() {
    prints(plan("?- gappy(X, Y), e(Y, Z)."), "goal(A, B, C) :- gappy(A, B), e(B, C).");
    prints(
        plan("p(X, Y) :- gappy(X, Y). p(X, Z) :- p(X, Y), p(Y, Z). ?- p(X, Y)."),
        "
        r3(A, B) :- gappy(A, B).
        p(A, B) :- r3(A, B).
        p(A, B) :- p(A, C), r3(C, B), C != null.
        goal(A, B) :- p(A, B).",
    );
}

#[test]
fn patterns_and_member_become_equalities_and_a_range() {
    prints(plan("?- m([X, _])."), "goal(A) :- A = item(B, 0), C = item(B, 1), B = [A, C], m(B).");
    prints(
        plan("?- m(L), member(X, L)."),
        "goal(A, B) :- m(A), between(0, member(A), C), B = member(A, C), B != null.",
    );
}

#[test]
fn only_a_counted_read_of_a_relation_with_copies_numbers_them() {
    let reads = |goal: &str| {
        let plan = plan(&format!("relation sale(a, b). {goal}"));
        let numbered = plan.stored().filter(|stored| stored.tag == Some(Tag::Copy));
        Vec::from_iter(numbered.map(|stored| (stored.name.to_string(), stored.arity)))
    };
    assert_eq!(reads("?- T = sum X : { sale(K, X), e(K, _), sale(X, _) }."), [("sale".into(), 3)]);
    assert_eq!(reads("?- sale(K, _), T = max X : { sale(K, X) }."), []);
    assert_eq!(reads("?- N = count : { m(K), not sale(K, _), (sale(_, K) ; m(K)), sale(K, _) as _ }."), []);
}

#[test]
fn a_row_with_none_between_is_found_by_an_extreme() {
    let printed = plan("?- e(K, T), e(K, U), T < U, not (e(K, M), T < M, M < U).").to_string();
    assert!(printed.contains("= Min of") && printed.contains("= Max of"), "{printed}");
    // `U` need not be among the rows of `f`.
    let printed = plan("?- e(K, T), e(K, U), T < U, not (f(K, M), T < M, M < U).").to_string();
    assert!(!printed.contains(" of "), "{printed}");
}

#[test]
fn a_column_that_a_recursion_only_carries_is_projected_away() {
    let rules = "p(X, Y) :- e(X, Y). p(X, Z) :- p(X, Y), f(Y, Z).";
    prints(
        plan(&format!("{rules} ?- p(_, Y).")),
        "r4(B) :- e(A, B).
         r4(B) :- r4(C), f(C, B).
         goal(A) :- r4(A).",
    );
    prints(plan(&format!("{rules} ?- p(X, _).")), "r4(A) :- e(A, B).\ngoal(A) :- r4(A).");
}

#[test]
fn a_symmetric_rule_turns_only_the_links() {
    prints(
        plan("p(X, Y) :- e(X, Y) ; p(Y, X). p(X, Z) :- p(X, Y), p(Y, Z). ?- p(X, Y)."),
        "r4(A, B) :- e(A, B).
         r5(A, B) :- r4(A, B).
         r5(A, B) :- r4(B, A).
         p(A, B) :- r5(A, B).
         p(A, B) :- p(A, C), r5(C, B).
         goal(A, B) :- p(A, B).",
    );
}

#[test]
fn a_condensed_plan_reads_classes_and_their_sides() {
    prints(
        plan(&format!("{LEFT} ?- f(X, _), p(X, Y), p(Y, X), m(Y).")).condensed(&[0], false),
        "r5(A, B) :- e(A, B).
         r6 = Classes of r5.
         r8(C, D) :- r5(E, F), r6(E, C), r6(F, D).
         r11(C, B) :- r6(B, C), m(B).
         r10(C, A) :- f(A, _), r6(A, C).
         goal(A, B) :- D = C, r8(C, D), r10(C, A), r11(C, B).",
    );
}
