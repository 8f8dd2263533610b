use evalstand_core::Case;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::{File, case};

/// Pieces that mean something in at least one format.
fn awkward() -> impl Strategy<Value = String> {
    let pieces = vec![
        "a", "é", "🙂", " ", "\n", "\r", "\t", ",", ";", "|", "\"", "'", "=", "-", "- ", "#", ": ", ":", "[",
        "]", "{", "}", "&a ", "*a", "<", "\\", "007", "1e3", "no", "null", "input", "cases", "---",
        "_x000D_", "\0", "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}", "\u{ffff}",
    ];
    prop::collection::vec(prop::sample::select(pieces), 0..9).prop_map(|pieces| pieces.concat())
}

fn text() -> impl Strategy<Value = Value> + Clone {
    awkward()
        .prop_filter("a blank cell is no value", |text| !text.trim().is_empty())
        .prop_map(Value::from)
        .boxed()
}

fn any_value() -> impl Strategy<Value = Value> + Clone {
    let scalar = prop_oneof![
        awkward().prop_map(Value::from),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        prop::num::f64::NORMAL.prop_map(Value::from),
    ];
    scalar.prop_recursive(2, 6, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((awkward(), inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

fn cases(value: impl Strategy<Value = Value> + Clone) -> impl Strategy<Value = Vec<Case>> {
    let key =
        prop::sample::select(vec!["note", "answer", "Category", "metadata", "a,b", "=k", "<<", " x", ""]);
    let metadata = prop::collection::vec((key, value.clone()), 0..3).prop_map(Value::from_iter);
    prop::collection::vec((value.clone(), prop::option::of(value), metadata), 1..4).prop_map(|parts| {
        let cases = parts.into_iter().enumerate().map(|(id, (input, expected, metadata))| {
            case(json!({"id": format!("0{id}"), "input": input, "expected": expected, "metadata": metadata}))
        });
        cases.collect()
    })
}

fn added_and_loaded(name: &str, cases: &[Case]) -> Vec<Case> {
    let file = File::missing(name);
    for case in cases {
        file.dataset().add(case.clone()).unwrap_or_else(|error| panic!("{error}"));
    }
    file.dataset().load().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_survives_a_table(cases in cases(text())) {
        for name in ["a.csv", "a.tsv", "a.xlsx"] {
            prop_assert_eq!(&added_and_loaded(name, &cases), &cases);
        }
    }

    #[test]
    fn any_value_survives_a_document(cases in cases(any_value())) {
        // A file of nothing but objects takes no other value, so only a lone case goes without a text before it.
        let text = case(json!({"id": "text", "input": "q", "expected": "a"}));
        let mixed = [&[text], &cases[..]].concat();
        for name in ["a.json", "a.jsonl", "a.yaml"] {
            prop_assert_eq!(&added_and_loaded(name, &cases[..1]), &cases[..1]);
            prop_assert_eq!(&added_and_loaded(name, &mixed), &mixed);
        }
    }

    #[test]
    fn adding_to_any_text_appends_one_case_or_changes_nothing(
        start in prop::sample::select(vec!["", "input\n", "- input: ", "cases:\n", "[{\"input\":1}"]),
        rest in awkward(),
    ) {
        for name in ["a.csv", "a.json", "a.jsonl", "a.yaml"] {
            let file = File::new(name, format!("{start}{rest}"));
            let before = file.dataset().summary();
            match file.dataset().add(case(json!({"id": "new", "input": "q"}))) {
                Ok(_) => prop_assert_eq!(file.dataset().summary().unwrap().total, before.unwrap().total + 1),
                Err(_) => prop_assert_eq!(file.text(), format!("{start}{rest}")),
            }
        }
    }
}
