use evalstand_dataset::{Columns, Layout, Role, criteria_list, id_text};
use serde_json::json;

use crate::support::{File, assert_refused, assert_says, load};

#[test]
fn usual_names_are_understood_in_any_case_or_spacing() {
    let names = ["Case ID", " QUESTION", "Reference-Answer", "Difficulty", "Meta Data", "Source"];
    let key = |key: &str| Role::Key(key.into());
    assert_eq!(
        Layout::resolve(&names, &Columns::default()).unwrap().roles(),
        [Role::Id, Role::Input, Role::Expected, key("difficulty"), Role::Metadata, key("Source")]
    );
}

#[test]
fn two_columns_that_could_be_the_input_are_listed_with_the_way_to_choose() {
    assert_refused(
        "a.csv",
        "input,prompt,x\na,b,c\n",
        &["line 1", "`input`, `prompt`, `x`", "(path).input("],
    );
    assert_refused("a.csv", "input,expected,answer\na,b,c\n", &["(path).expected("]);
}

#[test]
fn a_file_with_no_input_column_lists_its_columns() {
    assert_refused("a.csv", "foo,bar\na,b\n", &["`foo`, `bar`", "(path).input("]);
    assert_refused("a.jsonl", "{\"foo\":1}\n{\"bar\":1}\n", &["`bar`, `foo`", "(path).input("]);
}

#[test]
fn a_named_column_wins_and_its_rival_becomes_metadata() {
    let cases = File::new("a.csv", "question,Answer\nq,a\n").dataset().input("answer").load().unwrap();
    assert_eq!(json!(cases), json!([{"id": "case_0001", "input": "a", "metadata": {"question": "q"}}]));
}

#[test]
fn a_misspelt_named_column_is_refused_with_the_nearest_name() {
    for (name, text) in [("a.csv", "input,truth\nq,a\n"), ("a.jsonl", r#"{"input":"q","truth":"a"}"#)] {
        let error = File::new(name, text).dataset().expected("thruth").load().unwrap_err();
        assert_says(error, &["no column `thruth`", "did you mean `truth`"]);
    }
}

#[test]
fn a_metadata_object_is_merged_unless_it_contradicts_a_column() {
    let merged = json!([{"id": "case_0001", "input": "q", "metadata": {"category": "a", "k": 1}}]);
    assert_eq!(load("a.jsonl", r#"{"input":"q","Category":"a","metadata":{"k":1}}"#), merged);
    assert_eq!(load("a.csv", "input,category,metadata\nq,a,\"{\"\"k\"\":1}\"\n"), merged);
    assert_eq!(load("a.csv", "input,metadata\nq,note\n")[0]["metadata"], json!({"metadata": "note"}));
    assert_refused("a.jsonl", r#"{"input":"q","k":2,"metadata":{"k":1}}"#, &["line 1", "`k`"]);
}

#[test]
fn criteria_become_a_list_however_they_are_typed() {
    for value in [
        json!("a, b"),
        json!("a;b;"),
        json!("a\nb"),
        json!("['a', 'b']"),
        json!(r#"["a","b"]"#),
        json!(["a", "b"]),
    ] {
        assert_eq!(criteria_list(&value).unwrap(), ["a", "b"], "{value}");
    }
    assert_says(criteria_list(&json!([1])).unwrap_err(), &["a number"]);
}

#[test]
fn ids_become_text() {
    for (value, id) in
        [(json!(7), Some("7")), (json!(7.0), Some("7")), (json!(" 007 "), Some("007")), (json!(""), None)]
    {
        assert_eq!(id_text(&value).unwrap().as_deref(), id);
    }
    assert_says(id_text(&json!(true)).unwrap_err(), &["put it in quotes"]);
}

#[test]
fn a_duplicate_id_names_both_lines_and_a_missing_input_its_own() {
    assert_refused("a.csv", "id,input\na,x\nb,y\na,z\n", &["a.csv, line 4", "`a`", "line 2"]);
    assert_refused("a.csv", "id,input\ncase_0002,x\n,y\n", &["line 3", "`case_0002`", "line 2"]);
    assert_refused("a.csv", "id,input\na,x\nb,\n", &["line 3", "no input"]);
    assert_refused("a.jsonl", "{\"id\":1}\n{\"input\":1}", &["line 1", "no input"]);
}

#[test]
fn a_category_keeps_the_ids_of_the_whole_file() {
    let file = File::new("a.csv", "input,category\nx,billing\ny, policy \n");
    assert_eq!(file.dataset().category("policy").load().unwrap()[0].id, "case_0002");
    assert_says(file.dataset().category("polcy").load().unwrap_err(), &["did you mean `policy`"]);
}

#[test]
fn a_missing_empty_or_unknown_file_says_so() {
    assert_says(File::missing("a.csv").dataset().load().unwrap_err(), &["a.csv: cannot read"]);
    assert_refused("a.xls", "", &["save it as .csv"]);
    for name in ["a.csv", "a.json", "a.jsonl", "a.yaml"] {
        assert_refused(name, "\n", &["no cases"]);
    }
}

#[test]
fn a_code_fence_left_from_a_chat_is_named() {
    for name in ["a.csv", "a.json", "a.jsonl", "a.yaml"] {
        assert_refused(name, "```\ninput,x\na,b\n```\n", &["line 1", "code fence"]);
    }
}
