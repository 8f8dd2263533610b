use std::io::{self, Read};

use evalstand_dataset::{Columns, ErrorKind, Format, Rows};

use crate::support::{assert_refused, load, sheet, workbook};

#[test]
fn an_endless_row_is_refused() {
    for (format, start) in [(Format::JsonLines, "\n{\"input\":\""), (Format::Csv, "input\n\"")] {
        let endless = start.as_bytes().chain(io::repeat(b'x'));
        let mut rows = Rows::from_reader("a", format, endless, &Columns::default()).unwrap();
        let error = rows.next().unwrap().unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::RowTooLarge), "{error}");
        assert_eq!(error.place().unwrap().line, Some(2));
        assert!(rows.next().is_none() && rows.stopped_early());
    }
}

#[test]
fn deep_nesting_is_refused_in_every_format() {
    let row = |depth| format!("{{\"input\": {}{}}}", "[".repeat(depth), "]".repeat(depth));
    for (name, open, close) in [("a.jsonl", "", ""), ("a.json", "[", "]"), ("a.yaml", "[", "]")] {
        assert!(load(name, format!("{open}{}{close}", row(120)))[0]["input"].is_array());
        for depth in [128, 100_000] {
            assert_refused(name, format!("{open}{}{close}", row(depth)), &["line 1", "128"]);
        }
    }
    let chain: String = (1..200).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
    assert_refused("a.yaml", format!("a0: &a0 x\n{chain}"), &["128"]);
}

#[test]
fn aliases_that_multiply_are_refused_before_they_expand() {
    let levels: String =
        (1..30).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    assert_refused("a.yaml", format!("a0: &a0 x\n{levels}"), &["aliases expand", "64 MB"]);
}

#[test]
fn a_workbook_is_held_to_the_size_it_declares() {
    for (declared, message) in [(3u32 << 30, "2 GB"), (1, "cannot read it as a workbook")] {
        let mut bytes = workbook(&[("Cases", sheet(&[]))], &[]);
        let entry = bytes.windows(4).position(|window| window == b"PK\x01\x02").unwrap();
        let unpacked_size = entry + 24..entry + 28;
        bytes[unpacked_size].copy_from_slice(&declared.to_le_bytes());
        assert_refused("a.xlsx", bytes, &[message]);
    }
}
