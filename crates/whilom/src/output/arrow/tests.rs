use arrow_schema::{DataType, TimeUnit};

use super::*;
use crate::Database;

fn types(db: &Database, goal: &str) -> Vec<DataType> {
    let batch = to_arrow(&db.query(goal).unwrap(), None).unwrap();
    batch.schema().fields().iter().map(|field| field.data_type().clone()).collect()
}

#[test]
fn numbers_take_the_first_type_that_holds_them_all() {
    let cases = [
        ("X = 1 ; X = null", DataType::Int64),
        ("X = 1 ; X = 0.1", DataType::Float64),
        ("X = 9007199254740993 ; X = 0.5", DataType::Decimal128(38, 1)),
        ("X = 12345678901234567.89", DataType::Decimal128(38, 2)),
        ("X = 12345678901234567.89 ; X = 1e300", DataType::LargeUtf8),
        ("X = [1, null] ; X = []", DataType::new_large_list(DataType::Int64, true)),
        ("X = [1, a]", DataType::LargeUtf8),
    ];
    for (goal, kind) in cases {
        assert_eq!(types(&Database::memory(), goal), [kind], "{goal}");
    }
}

#[test]
fn a_column_with_no_value_has_its_known_type() {
    use DataType::{Boolean, Int64, LargeUtf8, Null};
    let db = Database::memory();
    db.execute(
        "relation pay(who: string, amount: number?, day: time). relation any(x). relation link(a: number, b: number).
         pay(al, null, 2024-01-01). flag(true).
         program p {
           path(A, B) :- link(A, B).
           path(A, C) :- path(A, B), path(B, C).
           mixed(W) :- pay(W, _, _) ; flag(W).
         }",
    )
    .unwrap();
    let (time, span) =
        (DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into())), DataType::Duration(TimeUnit::Millisecond));
    let cases = [
        ("pay(W, A, D)", vec![LargeUtf8, Int64, time.clone()]),
        ("pay(bo, _, D), Age = now - D, Next = D + 1d, flag(F)", vec![time.clone(), span, time, Boolean]),
        ("path(A, B), N = count : { link(A, _) }, S = string(A)", vec![Int64, Int64, Int64, LargeUtf8]),
        ("any(X), mixed(Y)", vec![Null, Null]),
    ];
    for (goal, kinds) in cases {
        assert_eq!(types(&db, goal), kinds, "{goal}");
    }
    assert_eq!(db.history("path(A, _)").unwrap().answer.known_type(0), Some(Type::Number));
}
