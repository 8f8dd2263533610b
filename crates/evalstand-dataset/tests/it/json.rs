use std::io;

use evalstand_dataset::{Columns, Format, Rows};
use serde_json::json;

use crate::support::{File, assert_refused, load};

#[test]
fn rows_may_differ_in_keys_and_keep_their_types() {
    let (first, second) = (r#"{"id":1,"question":{"a":[1.5]},"answer":false}"#, r#"{"x":null,"prompt":""}"#);
    let cases =
        json!([{"id": "1", "input": {"a": [1.5]}, "expected": false}, {"id": "case_0002", "input": ""}]);
    assert_eq!(load("a.jsonl", format!("{first}\r\n \n\u{feff}{second}")), cases);
    assert_eq!(load("a.json", format!("[{first},\n{second}]")), cases);
    assert_eq!(load("a.json", format!(r#"{{"tags":["x"],"old":[],"data":[{first},{second}]}}"#)), cases);
}

#[test]
fn what_would_be_lost_or_changed_is_refused_with_its_line() {
    assert_refused("a.jsonl", "\n{\"input\":1,\"input\":2}", &["line 2", "`input` appears twice"]);
    assert_refused("a.json", "[\n{\"input\":{\n\"k\":1,\"k\":2}}]", &["line 3", "`k` appears twice"]);
    assert_refused("a.json", "[{\"input\":\n18446744073709551616}]", &["line 2", "18446744073709551616"]);
    assert_refused("a.jsonl", r#"{"input":-9223372036854775809}"#, &["too many digits"]);
    assert_refused("a.json", r#"{"a":[{"input":1}],"b":[{"input":2}]}"#, &["`a`, `b`"]);
    assert_refused("a.json", "[{\"input\":1},\n\"x\"]", &["line 2", "must be an object"]);
    assert_refused("a.jsonl", r#"[{"input":1}]"#, &["must end in .json"]);
    assert_refused("a.json", "{\"input\":1},\n{\"input\":2}", &["line 1", ".jsonl"]);
}

#[test]
fn large_numbers_that_can_be_kept_are() {
    let input = json!([1e30, u64::MAX, "\" 99999999999999999999999"]);
    assert_eq!(load("a.jsonl", json!({"input": input}).to_string())[0]["input"], input);
}

#[test]
fn a_torn_line_is_reported_without_losing_the_rest() {
    let file = File::new("a.jsonl", b"{\"a\":1}\n{\"a\":\"tor\n{\"a\":\"\xc3\n{\"a\":4}\n");
    let mut rows = Rows::open(&file.path).unwrap();
    let lines =
        rows.by_ref().map(|row| row.map(|row| row.place.line).map_err(|error| error.place().unwrap().line));
    assert_eq!(lines.collect::<Vec<_>>(), [Ok(Some(1)), Err(Some(2)), Err(Some(3)), Ok(Some(4))]);
    assert!(!rows.stopped_early());
}

#[test]
fn rows_arrive_before_the_stream_ends() {
    struct Endless(std::iter::Cycle<std::str::Bytes<'static>>);
    impl io::Read for Endless {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            Ok(buffer.iter_mut().zip(&mut self.0).map(|(slot, byte)| *slot = byte).count())
        }
    }
    for (format, text) in [(Format::JsonLines, "{\"input\":\"x\"}\n"), (Format::Csv, "input\n")] {
        let rows = Rows::from_reader("log", format, Endless(text.bytes().cycle()), &Columns::default());
        assert!(rows.unwrap().nth(1000).unwrap().unwrap().fields.contains_key("input"));
    }
}
