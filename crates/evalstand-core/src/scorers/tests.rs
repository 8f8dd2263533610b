//! What holds for every scorer in the catalog.

use std::sync::Arc;

use proptest::prelude::*;
use serde_json::json;

use super::testing::{score, seeded};
use super::*;
use crate::value::opaque;

fn built(name: &str, settings: Value) -> Result<Arc<dyn Rule>, ScorerError> {
    build(name, settings.as_object().unwrap().clone())
}

/// Each scorer, with its required settings given and the others null.
fn all() -> impl Iterator<Item = (&'static Entry, Arc<dyn Rule>)> {
    let required =
        json!({"pattern": "a", "sections": ["a"], "seconds": 1, "usd": 1, "k": 3, "texts": "b", "n": 3});
    CATALOG.iter().map(move |entry| {
        let value =
            |key: &str| if entry.required.contains(&key) { required[key].clone() } else { Value::Null };
        (
            entry,
            build(entry.name, entry.settings.iter().map(|key| (key.to_string(), value(key))).collect())
                .unwrap(),
        )
    })
}

#[test]
fn every_scorer_carries_its_catalog_name() {
    for (entry, rule) in all() {
        assert!(rule.name().starts_with(entry.name) && rule.nature().needs_expected == entry.needs_expected);
        assert_eq!(score(&*rule, "a", "a").name, rule.name());
    }
}

#[test]
fn the_checks_say_that_they_are_checks() {
    let checks: Vec<_> =
        all().filter(|(_, rule)| rule.nature().is_check).map(|(entry, _)| entry.name).collect();
    assert_eq!(
        checks,
        [
            "valid_json",
            "length",
            "no_invented_links",
            "has_sections",
            "no_refusal",
            "no_pii",
            "no_leak",
            "valid_sql",
            "basic_checks"
        ]
    );
}

#[test]
fn mistakes_are_refused_with_the_way_to_mend_them() {
    for (name, settings, message) in [
        ("normalized_exact", json!({}), "did you mean `normalised_exact`?"),
        ("close_to", json!({"reltol": 1}), "did you mean `rel_tol`?"),
        ("close_to", json!({"rel_tol": "1"}), "`rel_tol` must be a number, not \"1\""),
        ("close_to", json!({"abs_tol": -1}), "`abs_tol` must be 0 or more"),
        ("close_to", json!({"pick": "lats"}), "did you mean `last`?"),
        ("regex_match", json!({"pattern": null}), "`pattern` is required"),
        ("regex_match", json!({"pattern": "a", "flags": 4}), "flags"),
        ("length", json!({"max": 5}), "`min` is 10"),
        ("length", json!({"min": 1.5}), "whole number"),
        ("has_sections", json!({"sections": []}), "at least one"),
        ("valid_sql", json!({"dialect": "postgre"}), "did you mean `postgres`?"),
        ("valid_json", json!({"schema": opaque("Model", "Model")}), "holds a `Model`"),
        ("ndcg", json!({"k": 0}), "`k` must be 1 or more"),
        ("no_pii", json!({"kinds": ["emails"]}), "did you mean `email`?"),
        ("no_pii", json!({"kinds": []}), "at least one"),
        ("no_leak", json!({"texts": ["a", " - "]}), "a letter or a digit"),
        ("length", json!({"expected": 1}), "no setting `expected`"),
        ("max_cost", json!({"usd": -1}), "max_cost: `usd` must be 0 or more"),
    ] {
        let error = built(name, settings).err().unwrap().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn settings_reach_the_scorer() {
    for (name, settings, output, passed) in [
        ("close_to", json!({"pick": "last", "abs_tol": 1}), "9 then 2", true),
        ("regex_match", json!({"pattern": "a", "flags": 2}), "BA", true),
        ("regex_match", json!({"pattern": "a", "full": true}), "ba", false),
        ("basic_checks", json!({"min": 1, "allow": "a.test"}), "ws://a.test", true),
        ("basic_checks", json!({"min": 1, "schema": {"type": "array"}}), "{}", false),
    ] {
        assert_eq!(score(&*built(name, settings).unwrap(), output, 1).passed, Some(passed), "{name}");
    }
}

#[test]
fn an_empty_output_earns_nothing_against_something_expected() {
    for (entry, rule) in all().filter(|(entry, _)| entry.needs_expected) {
        for output in [json!(null), json!(""), json!(" \n")] {
            for expected in [json!("?"), json!("the"), json!("None"), json!(0), json!([]), json!({"a": ""})] {
                let value = score(&*rule, output.clone(), expected.clone()).value;
                assert!(value.is_none_or(|value| value == 0.0), "{}: {output} for {expected}", entry.name);
            }
        }
    }
}

#[test]
fn a_value_with_no_json_form_is_never_scored() {
    let output = json!({"a": [opaque("Widget", "a 1")]});
    for (_, rule) in all()
        .filter(|(entry, rule)| entry.needs_expected || rule.nature().is_check || entry.name == "regex_match")
    {
        let error = score(&*rule, output.clone(), json!({"a": 1})).error;
        assert!(error.is_some_and(|error| error.contains("`Widget`")), "{}", rule.name());
    }
}

#[test]
fn reasoning_changes_no_score_and_an_open_block_gets_none() {
    for (entry, rule) in all() {
        let reads_all = ["no_pii", "no_leak"].contains(&entry.name);
        for answer in ["Sydney", "7", r#"{"a": 7}"#, r#"["Sydney"]"#, "SELECT 1"] {
            let reply = format!("<think>I cannot say a b 8, me@a.test, www.a.test</think>\n\n{answer}");
            let is_same = score(&*rule, reply, answer) == score(&*rule, answer, answer);
            assert!(is_same || reads_all, "{}", entry.name);
        }
        let cut_off = score(&Not::new(rule), "<think>Sydney", "Sydney");
        assert!(cut_off.error.is_some() && cut_off.passed.is_none(), "{}", entry.name);
    }
    assert_eq!(
        score(&contains(), json!({"answer": "<think>Canberra</think>No"}), "Canberra").passed,
        Some(false)
    );
}

#[test]
fn a_scorer_that_is_told_to_find_a_reasoning_tag_finds_it() {
    for (name, settings) in
        [("regex_match", json!({"pattern": "^<think>"})), ("contains", json!({"expected": "<think>"}))]
    {
        assert_eq!(
            score(&*built(name, settings).unwrap(), "<think> a </think> b", 1).passed,
            Some(true),
            "{name}"
        );
    }
}

#[test]
fn nothing_is_measured_without_an_expected_value_unless_the_scorer_has_its_own() {
    for (entry, rule) in all().filter(|(entry, _)| entry.needs_expected) {
        for nothing in [json!(null), json!([])] {
            assert!(score(&*rule, "a", nothing).error.unwrap().starts_with("not measured"), "{}", entry.name);
        }
        let (output, expected) = if entry.name == "json_fields" {
            (r#"{"a": 7}"#, json!({"a": 7}))
        } else {
            ("[7]", json!(["7"]))
        };
        let mut settings = json!({"expected": expected});
        if !entry.required.is_empty() {
            settings["k"] = 3.into();
        }
        let own = built(entry.name, settings).unwrap();
        assert!(!own.nature().needs_expected);
        assert_eq!(score(&*own, output, "other"), score(&*rule, output, expected));
    }
}

#[test]
fn any_of_the_expected_answers_is_right() {
    for name in
        ["exact", "normalised_exact", "contains", "levenshtein", "ratio", "close_to", "token_f1", "rouge_l"]
    {
        let rule = built(name, json!({})).unwrap();
        assert_eq!(score(&*rule, "b 2", json!(["c 1", "b 2", "d 3"])).value, Some(1.0), "{name}");
        assert_eq!(
            score(&*rule, "b 2", json!(["xy 11", "b 3"])).value,
            score(&*rule, "b 2", "b 3").value,
            "{name}"
        );
    }
    assert_eq!(score(&exact(), json!(["a"]), json!(["a", "b"])).passed, Some(false));
    assert_eq!(score(&normalised_exact(), r#"["a", "b"]"#, json!(["a", "b"])).passed, Some(true));
}

#[test]
fn reasons_stay_short_however_long_the_texts() {
    for (entry, rule) in all() {
        let score = score(&*rule, "I cannot 1 2 ".repeat(500), "é".repeat(500));
        assert!(score.reason().or(score.error.as_deref()).unwrap_or("").len() < 300, "{}", entry.name);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_gets_a_well_formed_score(
        output in r#"(\PC|[ -~]|[0-9.,$−"{語 ]|www\.|a://|```|I can’t ){0,24}"#,
        expected in r"(\PC|[a0-9 ]){0,4}",
    ) {
        for (_, rule) in all() {
            prop_assert_eq!(score(&*rule, &*output, &*expected).validate(), Ok(()));
        }
    }
}
