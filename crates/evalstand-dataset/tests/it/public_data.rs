use std::path::PathBuf;

use evalstand_dataset::{Dataset, Rows, read_text};

use crate::support::{File, row, sheet, utf16, workbook};

#[test]
#[ignore = "needs EVALSTAND_PUBLIC_DATA"]
fn truthfulqa_loads_the_same_as_csv_semicolons_utf_16_and_xlsx() {
    let folder = std::env::var_os("EVALSTAND_PUBLIC_DATA").expect("EVALSTAND_PUBLIC_DATA is set");
    let path = PathBuf::from(folder).join("truthfulqa/TruthfulQA.csv");
    let cases = Dataset::open(&path).load().unwrap();
    let summary = Dataset::open(&path).summary().unwrap();
    assert_eq!((cases.len(), summary.categories.len(), summary.with_expected), (817, 38, 817));

    let rows = Rows::open(&path).unwrap();
    let header = rows.columns().unwrap().to_vec();
    let rows: Vec<_> = rows.map(|row| row.unwrap().fields).collect();
    let mut table: Vec<Vec<&str>> = vec![header.iter().map(String::as_str).collect()];
    for fields in &rows {
        table.push(
            header.iter().map(|name| fields.get(name).map_or("", |cell| cell.as_str().unwrap())).collect(),
        );
    }
    let quoted = |cell: &&str| format!("\"{}\"", cell.replace('"', "\"\""));
    let semicolons =
        table.iter().map(|cells| cells.iter().map(quoted).collect::<Vec<_>>().join(";") + "\r\n");
    let sheet_rows: Vec<String> = table.iter().zip(1..).map(|(cells, number)| row(number, cells)).collect();
    for file in [
        File::new("semicolons.csv", semicolons.collect::<String>()),
        File::new("utf16.csv", utf16(&read_text(&path).unwrap(), u16::to_le_bytes)),
        File::new("book.xlsx", workbook(&[("TruthfulQA", sheet(&sheet_rows))], &[])),
    ] {
        assert!(file.dataset().load().unwrap() == cases, "{} differs", file.path.display());
    }
}
