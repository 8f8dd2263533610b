use std::fs;

use serde_json::{Value, json};

use crate::support::{File, assert_says, case, utf16};

#[track_caller]
fn after_adding(name: &str, before: &str, new: Value) -> String {
    let file = File::new(name, before);
    file.dataset().add(case(new)).unwrap();
    file.text()
}

#[test]
fn a_new_row_follows_the_ways_of_the_file() {
    for (name, before, added) in [
        ("a.csv", "\u{feff}Title\r\n\r\nAnswer;ID;Question\r\n\"1\";a;x", "\r\nno;b;y\r\n"),
        ("a.csv", "id, input, expected\n", "b, y, no\n"),
        ("a.tsv", "", "id\tinput\texpected\nb\ty\tno\n"),
        (
            "a.jsonl",
            "{ \"ID\": 1, \"prompt\": 1.50 }",
            "\n{\"ID\":\"b\",\"prompt\":\"y\",\"expected\":\"no\"}\n",
        ),
        ("a.yaml", "# set\n- question: x # why\n", "- id: b\n  question: \"y\"\n  expected: \"no\"\n"),
        ("a.yaml", "# nothing yet", "\n- id: b\n  input: \"y\"\n  expected: \"no\"\n"),
    ] {
        let after = after_adding(name, before, json!({"id": "b", "input": "y", "expected": "no"}));
        assert_eq!(after, format!("{before}{added}"));
    }
}

#[test]
fn a_row_goes_inside_the_list_of_a_document() {
    for (name, before, after) in [
        ("a.json", "[\n  {\"input\": 1}\n]", "[\n  {\"input\": 1},\n  {\"input\":\"q\"}\n]"),
        (
            "a.json",
            "{\"v\": 1.0, \"cases\": [\n\t{\n\t\t\"input\": 1\n\t}\n]}",
            "{\"v\": 1.0, \"cases\": [\n\t{\n\t\t\"input\": 1\n\t},\n\t{\n\t\t\"input\": \"q\"\n\t}\n]}",
        ),
        ("a.json", "[]\n", "[\n  {\n    \"id\": \"case_0001\",\n    \"input\": \"q\"\n  }\n]\n"),
        (
            "a.yaml",
            "cases:\n  - input: |\n      é\n# owner\nby: Ann\n",
            "cases:\n  - input: |\n      é\n  - input: q\n# owner\nby: Ann\n",
        ),
        (
            "a.yaml",
            "cases:\r\n- input: x\r\nby: Ann\r\n",
            "cases:\r\n- input: x\r\n- input: q\r\nby: Ann\r\n",
        ),
        ("a.yaml", "---\n- input: x\n...\n", "---\n- input: x\n- input: q\n...\n"),
        ("a.yaml", "[{input: x}, ] # end\n", "[{input: x}, {\"input\":\"q\"}, ] # end\n"),
        (
            "a.yaml",
            "cases: [] # none\nby: Ann\n",
            "cases: # none\n  - id: case_0001\n    input: q\nby: Ann\n",
        ),
        ("a.yaml", "cases:\nby: Ann\n", "cases:\n  - id: case_0001\n    input: q\nby: Ann\n"),
        ("a.yaml", "[]\n", "- id: case_0001\n  input: q\n\n"),
    ] {
        assert_eq!(after_adding(name, before, json!({"id": "", "input": "q"})), after);
    }
}

#[test]
fn fields_that_a_table_lacks_become_columns() {
    let metadata = json!({"source": "log", "criteria": ["a", "b"], "prompt": "v2", "tags": [1]});
    let after = after_adding(
        "a.csv",
        "input,Source\n\"x\ny\"\n",
        json!({"id": "b", "input": "q", "metadata": metadata}),
    );
    let added = r#"q,log,b,"a, b","{""prompt"":""v2"",""tags"":[1]}""#;
    assert_eq!(after, format!("input,Source,id,criteria,metadata\n\"x\ny\",,,,\n{added}\n"));
}

#[test]
fn a_formula_is_written_as_text_and_loads_unchanged() {
    for (input, cell) in [("=1+1", "'=1+1"), ("@a 'b'", "'@a ''b''"), ("'=x", "'''=x"), ("-5", "-5")] {
        let file = File::new("a.csv", "id,input\n");
        file.dataset().add(case(json!({"id": "a", "input": input}))).unwrap();
        assert_eq!(file.text(), format!("id,input\na,{cell}\n"));
        assert_eq!(file.dataset().load().unwrap()[0].input, input);
    }
}

#[test]
fn utf_16_stays_utf_16() {
    let file = File::new("a.csv", utf16("input\r\né\r\n", u16::to_be_bytes));
    assert_eq!(file.dataset().add(case(json!({"id": "", "input": "🙂"}))).unwrap(), "case_0002");
    assert_eq!(fs::read(&file.path).unwrap(), utf16("input\r\né\r\n🙂\r\n", u16::to_be_bytes));
}

#[test]
fn a_refused_case_leaves_the_file_alone() {
    let file = File::new("a.csv", "id,input\na,x\n");
    for (new, cause) in [
        (json!({"id": "a", "input": "y"}), "already used on line 2"),
        (json!({"id": "b", "input": null}), "no input"),
        (json!({"id": "b", "input": {"q": 1}}), "use a .jsonl file"),
        (json!({"id": "b", "input": "y", "expected": ""}), "`expected`"),
        (json!({"id": "b", "input": evalstand_core::value::opaque("Socket", "<socket>")}), "`Socket`"),
    ] {
        assert_says(file.dataset().add(case(new)).unwrap_err(), &["a.csv", cause]);
        assert_eq!(file.text(), "id,input\na,x\n");
    }
    assert_eq!(fs::read_dir(file.path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn a_numbered_id_skips_those_in_use() {
    let file = File::new("a.csv", "id,input\ncase_0002,x\n");
    assert_eq!(file.dataset().add(case(json!({"id": "", "input": "y"}))).unwrap(), "case_0003");
}

#[test]
fn writers_at_the_same_time_lose_nothing() {
    let file = File::missing("new/a.jsonl");
    std::thread::scope(|scope| {
        for n in 0..16 {
            let dataset = file.dataset();
            scope.spawn(move || dataset.add(case(json!({"id": "", "input": n}))).unwrap());
        }
    });
    assert_eq!(file.dataset().load().unwrap().len(), 16);
}

#[cfg(unix)]
#[test]
fn links_and_permissions_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let (file, link) = (File::new("a.csv", "input\nx\n"), File::missing("link.csv"));
    symlink(&file.path, &link.path).unwrap();
    fs::set_permissions(&file.path, PermissionsExt::from_mode(0o640)).unwrap();
    link.dataset().add(case(json!({"id": "", "input": "y"}))).unwrap();
    assert!(link.path.is_symlink());
    assert_eq!(file.text(), "input\nx\ny\n");
    assert_eq!(fs::metadata(&file.path).unwrap().permissions().mode() & 0o777, 0o640);

    fs::set_permissions(&file.path, PermissionsExt::from_mode(0o440)).unwrap();
    assert_says(link.dataset().add(case(json!({"id": "", "input": "z"}))).unwrap_err(), &["read-only"]);
}
