use std::io::Read;

use evalstand_dataset::Dataset;
use serde_json::json;

use crate::support::{File, RELATIONSHIPS, assert_refused, assert_says, case, load, row, sheet, workbook};

fn with_input(cell: &str) -> Vec<u8> {
    workbook(&[("Cases", sheet(&[row(1, &["id", "input"]), row(2, &["a", cell])]))], &[])
}

fn part(file: &File, path: &str) -> String {
    let mut archive = zip::ZipArchive::new(std::fs::File::open(&file.path).unwrap()).unwrap();
    let mut xml = String::new();
    archive.by_name(path).unwrap().read_to_string(&mut xml).unwrap();
    xml
}

#[test]
fn cells_become_the_text_that_a_csv_file_would_hold() {
    for (cell, text) in [
        ("<c><v>7.0</v></c>", "7"),
        ("<c><v>0.25</v></c>", "0.25"),
        ("007", "007"),
        (r#"<c t="b"><v>1</v></c>"#, "TRUE"),
        (r#"<c s="1"><v>45293</v></c>"#, "2024-01-02"),
        (r#"<c s="1"><v>45293.5</v></c>"#, "2024-01-02T12:00:00"),
        (r#"<c s="2"><v>0.75</v></c>"#, "18:00:00"),
        ("<c><f>1+1</f><v>2</v></c>", "2"),
        ("<c><f>1.1*3</f><v>3.3000000000000003</v></c>", "3.3"),
        ("<c><v>1234567890123456</v></c>", "1234567890123456"),
    ] {
        assert_eq!(load("a.xlsx", with_input(cell))[0]["input"], text);
    }
}

#[test]
fn a_cell_that_cannot_be_read_faithfully_is_named() {
    let place = "sheet `Cases`, row 2";
    assert_refused(
        "a.xlsx",
        with_input(r#"<c t="e"><f>1/0</f><v>#DIV/0!</v></c>"#),
        &[place, "B2", "#DIV/0!"],
    );
    assert_refused("a.xlsx", with_input("<c><f>1+1</f><v/></c>"), &[place, "no saved result"]);
    assert_refused("a.xlsx", with_input("<c><v>12345678901234567890</v></c>"), &[place, "too many digits"]);
    assert_refused("a.xlsx", "id,input\n", &["save it again as .xlsx"]);
}

#[test]
fn a_merged_cell_belongs_to_every_row_it_spans() {
    let rows =
        sheet(&[row(1, &["Title"]), row(3, &["input", "category"]), row(4, &["x", "p"]), row(5, &["y"])]);
    let merged =
        format!(r#"{rows}<mergeCells><mergeCell ref="A1:B2"/><mergeCell ref="B4:B5"/></mergeCells>"#);
    assert_eq!(load("a.xlsx", workbook(&[("Cases", merged)], &[]))[1]["metadata"]["category"], "p");
}

#[test]
fn notes_are_passed_over_but_a_second_table_needs_a_choice() {
    let cases = |input| sheet(&[row(1, &["id", "input"]), row(2, &["a", input])]);
    let notes = sheet(&[row(1, &["Ask Ann before editing"])]);
    let file =
        File::new("a.xlsx", workbook(&[("Notes", notes), ("Empty", sheet(&[])), ("Cases", cases("x"))], &[]));
    assert_eq!(file.dataset().load().unwrap()[0].input, "x");
    assert_says(file.dataset().summary().unwrap().hints.last().unwrap(), &["not read: `Notes`."]);

    let headless = sheet(&[row(1, &["b", "y"])]);
    assert_refused("a.xlsx", workbook(&[("One", cases("x")), ("More", headless)], &[]), &["`One`, `More`"]);
    let file = File::new("a.xlsx", workbook(&[("One", cases("x")), ("Two", cases("y"))], &[]));
    assert_says(file.dataset().load().unwrap_err(), &["`One`, `Two`", "a.xlsx#One"]);
    let named = |name: &str| Dataset::open(format!("{}#{name}", file.path.display())).load();
    assert_eq!(named("Two").unwrap()[0].input, "y");
    assert_says(named("Twoo").unwrap_err(), &["did you mean `Two`"]);
}

#[test]
fn adding_keeps_formulas_formats_and_other_parts_and_grows_the_table() {
    let old = row(2, &["a", "<c><f>1+1</f><v>2</v></c>"]);
    let formatted = r#"<row r="3" ht="30"><c r="B3" s="2"/></row><row r="9"/>"#;
    let rows = sheet(&[row(1, &["ID", "Question"]), old.clone(), formatted.into()]);
    let link = format!(
        r#"<Relationships><Relationship Id="t" Type="{RELATIONSHIPS}/table" Target="../t.xml"/></Relationships>"#
    );
    let parts = [
        ("xl/worksheets/_rels/s0.xml.rels", link.as_str()),
        ("xl/t.xml", r#"<table ref="A1:B2"><autoFilter ref="A1:B2"/></table>"#),
        ("xl/charts/chart1.xml", "<chart/>"),
    ];
    let file =
        File::new("a.xlsx", workbook(&[("Cases", format!(r#"<dimension ref="A1:B2"/>{rows}"#))], &parts));
    let new = case(json!({"id": "b", "input": "=A1 <&> _x0041_\r", "metadata": {"category": "p"}}));
    file.dataset().add(new.clone()).unwrap();

    assert_eq!(file.dataset().load().unwrap()[1], new);
    let kept =
        [&old, r#"<dimension ref="A1:C3"/>"#, r#"<row r="3" ht="30">"#, r#"<c r="B3" s="2" t="inlineStr">"#];
    assert_says(part(&file, "xl/worksheets/s0.xml"), &kept);
    assert_eq!(part(&file, "xl/t.xml"), r#"<table ref="A1:B3"><autoFilter ref="A1:B3"/></table>"#);
    assert_eq!(part(&file, "xl/charts/chart1.xml"), "<chart/>");
}

#[test]
fn text_too_long_for_a_cell_is_refused() {
    let file = File::new("a.xlsx", with_input("x"));
    assert_says(
        file.dataset().add(case(json!({"id": "b", "input": "x".repeat(40_000)}))).unwrap_err(),
        &["32767"],
    );
}
