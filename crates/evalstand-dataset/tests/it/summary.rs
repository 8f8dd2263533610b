use serde_json::json;

use crate::support::{File, assert_says};

#[test]
fn the_summary_counts_and_reports_what_would_stop_a_run() {
    let text = "id,input,expected,category,difficulty\na,x,1,p,easy\nb,x ,,p,hard\na,y,,,\nc,,,q,\n";
    let mut summary = File::new("a.csv", text).dataset().summary().unwrap();
    assert_says(summary.hints.remove(0), &["very small"]);
    let expected = json!({
        "total": 3, "with_expected": 1, "model_written": 0,
        "categories": {"p": 2}, "without_category": 1,
        "difficulties": {"easy": 1, "hard": 1}, "without_difficulty": 1,
        "duplicate_ids": [{"value": "a", "ids": ["a", "a"], "lines": [2, 4]}],
        "duplicate_inputs": [{"value": "x", "ids": ["a", "b"], "lines": [2, 3]}],
        "rows_without_input": [5], "hints": [],
    });
    assert_eq!(json!(summary), expected);
}

#[test]
fn hints_name_an_easy_set_and_categories_spelt_two_ways() {
    let rows: String =
        (0..40).map(|n| format!("q{n},Easy,{}\n", if n == 0 { "Policy" } else { "policy" })).collect();
    let hints =
        File::new("a.csv", format!("input,difficulty,category\n{rows}")).dataset().summary().unwrap().hints;
    assert_eq!(hints.len(), 2);
    assert_says(&hints[0], &["easy (40 of 40)"]);
    assert_says(&hints[1], &["`Policy`, `policy`"]);
}

#[test]
fn duplicates_come_in_the_files_order_and_only_from_the_chosen_category() {
    let rows = [("p", json!({"a": 1, "b": 2})), ("p", json!("x")), ("q", json!("x")), ("p", json!("x"))];
    let rows = rows.into_iter().chain([("p", json!({"b": 2, "a": 1})), ("p", json!("x"))]);
    let text: String =
        rows.map(|(name, input)| format!("{}\n", json!({"input": input, "category": name}))).collect();
    let found = File::new("a.jsonl", text).dataset().category("p").summary().unwrap().duplicate_inputs;
    let found: Vec<_> = found.into_iter().map(|it| (it.value, it.lines)).collect();
    assert_eq!(found, [(json!({"a": 1, "b": 2}), vec![1, 5]), (json!("x"), vec![2, 4, 6])]);
}
