use evalstand_dataset::Yaml;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{assert_refused, assert_says, load};

fn settings<T: serde::de::DeserializeOwned>(text: &str) -> evalstand_dataset::Result<T> {
    Yaml::parse(text, "e.yaml")?.deserialize()
}

#[test]
fn a_scalar_is_typed_only_where_nothing_is_lost() {
    let texts = [
        "no",
        "on",
        "007",
        "1e3",
        "1.10",
        "0x1F",
        "1_000",
        "2024-01-02",
        "12:30",
        ".nan",
        "99999999999999999999",
    ];
    for text in texts {
        assert_eq!(load("a.yaml", format!("- input: {text}"))[0]["input"], text);
    }
    let typed = load("a.yml", "- input: [7, -2.5, true, ~, '7', !!str 7]");
    assert_eq!(typed[0]["input"], json!([7, -2.5, true, null, "7", "7"]));
}

#[test]
fn anchors_and_merges_are_expanded() {
    let text =
        "base: &base {category: a, expected: x}\ncases:\n  - <<: *base\n    input: q\n    expected: y\n";
    let cases = json!([{"id": "case_0001", "input": "q", "expected": "y", "metadata": {"category": "a"}}]);
    assert_eq!(load("a.yaml", text), cases);
}

#[test]
fn broken_yaml_names_the_line() {
    assert_refused("a.yaml", "- input: a\n  input: b\n", &["line 2", "appears twice"]);
    assert_refused("a.yaml", "- input: a\n- input: b: c\n", &["line 2", "invalid YAML"]);
    assert_refused("a.yaml", "- input: a\n---\n- input: b\n", &["line 3", "second YAML document"]);
    assert_refused("a.yaml", "- input: !important thing\n", &["line 1", "`!important`"]);
    assert_refused("a.yaml", "- input: {{ name }}\n", &["line 1", "quotes"]);
    assert_refused("a.yaml", "- id:\u{a0}a\n  input: b\n", &["line 2", "no-break space"]);
    assert_refused("a.yaml", "- &a {input: *a}\n", &["line 1", "alias"]);
    assert_refused("a.yaml", "- input: a\n- input:\n", &["line 2", "no input"]);
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
struct Eval {
    name: String,
    threshold: Option<f64>,
    task: Task,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Task {
    Command(Vec<String>),
    Params(Value),
}

#[test]
fn a_typed_field_gets_the_type_it_asks_for() {
    let eval: Eval = settings("name: 1.10\nthreshold: .80\ntask: {command: [sleep, 1, true]}").unwrap();
    let command = Task::Command(vec!["sleep".into(), "1".into(), "true".into()]);
    assert_eq!(eval, Eval { name: "1.10".into(), threshold: Some(0.8), task: command });
    let task: Task = settings("params: [0.70, 1e-6, 007, 1e3, no]").unwrap();
    assert_eq!(task, Task::Params(json!([0.7, 1e-6, "007", "1e3", "no"])));
}

#[test]
fn a_wrong_key_or_value_names_its_line_and_the_nearest_name() {
    let error = |text| settings::<Eval>(text).unwrap_err();
    assert_says(error("name: a\ntreshold: 1\n"), &["e.yaml, line 2", "did you mean `threshold`"]);
    assert_says(error("name: a\ntask:\n  comand: []\n"), &["line 3", "did you mean `command`"]);
    assert_says(error("name: a\n\nthreshold: high\n"), &["line 3", "high"]);
    assert_says(error("name:\ntask: {params: 1}\n"), &["line 1", "expected text, but found nothing"]);
    assert_says(error("name: a\n"), &["`task` is missing"]);
}

#[test]
fn a_part_of_a_document_knows_its_line() {
    let document = Yaml::parse("scorers:\n  - exact\n  - {length: 1.10}\n", "e.yaml").unwrap();
    let second = document.get("scorers").unwrap().items().nth(1).unwrap();
    assert_eq!(second.place().to_string(), "e.yaml, line 3");
    assert_eq!(second.to_value(), json!({"length": "1.10"}));
}
