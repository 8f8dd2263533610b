use evalstand_dataset::{Rows, read_text};
use serde_json::json;

use crate::support::{File, assert_refused, assert_says, load, utf16};

const CLEAN: &str = "id,input,expected\na,\"é, \"\"x\"\"\ny\",007\nb,no,\n";

#[test]
fn a_file_as_people_save_it_gives_the_same_cases() {
    let cases = json!([{"id": "a", "input": "é, \"x\"\ny", "expected": "007"}, {"id": "b", "input": "no"}]);
    let with =
        |separator: &str| "id|input|expected\na|\"é, \"\"x\"\"\ny\"|007\nb|no|\n".replace('|', separator);
    let texts = [
        CLEAN.into(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end_matches([',', '\n']).into(),
        with(";"),
        with("\t"),
        with("|"),
        with(", "),
        format!("sep=;\n{}", with(";")),
        format!("Golden set, v2\n{}", with(";")),
        format!("Golden set,,\n,,\nPrompt,v2,\n{CLEAN}  \n,,\n"),
        format!("Owner,Ann,2024\n\n{CLEAN}"),
        ",id,,input,expected,\n,a,,\"é, \"\"x\"\"\ny\",007,\n\n,b,,no,,\n".into(),
    ];
    for text in texts {
        assert_eq!(load("a.CSV", &text), cases, "{text:?}");
    }
    assert_eq!(load("a.tsv", utf16(&with("\t"), u16::to_le_bytes)), cases);
    assert_eq!(load("a.csv", utf16(CLEAN, u16::to_be_bytes)), cases);
}

#[test]
fn separators_inside_cells_do_not_decide_the_dialect() {
    assert_eq!(load("a.csv", "question\na;b;c\n")[0]["input"], "a;b;c");
    assert_eq!(
        load("a.csv", "x,input\n1,\"Parse:\nid|question|answer\n\"\n")[0]["input"],
        "Parse:\nid|question|answer\n"
    );
}

#[test]
fn text_keeps_its_spaces_and_apostrophes() {
    for text in ["  indented ", "'-' is a dash", "5\" disk", "=1+1", "1e3"] {
        assert_eq!(load("a.csv", format!("id,input\na,{text}\n"))[0]["input"], text);
    }
}

#[test]
fn a_broken_table_names_the_line_and_the_cause() {
    assert_refused("a.csv", "id,input\na,\"open\nb,x\n", &["line 2", "never closed"]);
    assert_refused("a.csv", "id,input\na,\"open\nb,\"x\"\n", &["line 2", "closing quote on line 3"]);
    assert_refused("a.csv", "id,input\na,\"x\ny\"\nb,one, two\n", &["line 4", "cell 3"]);
    assert_refused("a.csv", "question\nWell, why?\n", &["line 2", "cell 2"]);
    assert_refused("a.csv", "input,x,x\na,b,c\n", &["line 1", "two columns are named `x`"]);
    assert_refused("a.csv", "input,category,Category\na,b,c\n", &["`Category`"]);
    assert_refused("a.csv", "input,x\na,b\ninput,x\n", &["line 3", "repeats the header"]);
}

#[test]
fn cases_above_a_header_are_not_taken_for_a_title() {
    assert_refused("a.csv", "Are you there?,Yes\ninput,expected\nWhy?,Because\n", &["line 1", "no column"]);
}

#[test]
fn bytes_that_are_not_text_name_the_line_and_how_to_save_again() {
    assert_refused("a.csv", b"input\nok\ncaf\xe9\n", &["line 3", "UTF-8"]);
    assert_refused("a.csv", b"\xef\xbb\xbfinput\ncaf\xe9\n", &["line 2", "UTF-8"]);
    assert_eq!(load("a.csv", "input\n\u{fffd}\n")[0]["input"], "\u{fffd}");
}

#[test]
fn any_text_file_is_decoded_by_the_same_rules() {
    assert_eq!(read_text(&File::new("p.txt", utf16("é\r\nb", u16::to_le_bytes)).path).unwrap(), "é\r\nb");
    assert_says(read_text(&File::new("p.txt", b"a\n\xff").path).unwrap_err(), &["p.txt, line 2"]);
    assert_says(read_text(&File::new("p.txt", b"a\rb\r\nc\xe9\n").path).unwrap_err(), &["p.txt, line 3"]);
}

#[test]
fn rows_carry_their_first_line_and_leave_out_empty_cells() {
    let file = File::new("a.csv", format!("Title\n\n{CLEAN}"));
    let rows = Rows::open(&file.path).unwrap();
    assert_eq!(rows.columns().unwrap(), ["id", "input", "expected"]);
    let rows: Vec<_> = rows.map(Result::unwrap).collect();
    assert_eq!([rows[0].place.line, rows[1].place.line], [Some(4), Some(6)]);
    assert_eq!(json!(rows[1].fields), json!({"id": "b", "input": "no"}));
}
