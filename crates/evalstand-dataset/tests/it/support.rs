//! Throwaway files and workbooks.

use std::fs;
use std::io::{Cursor, Write};
use std::path::PathBuf;

use evalstand_core::Case;
use evalstand_dataset::Dataset;
use serde_json::Value;
use tempfile::TempDir;
use zip::write::SimpleFileOptions;

pub struct File {
    pub path: PathBuf,
    _folder: TempDir,
}

impl File {
    pub fn missing(name: &str) -> Self {
        let folder = TempDir::new().unwrap();
        Self { path: folder.path().join(name), _folder: folder }
    }

    pub fn new(name: &str, content: impl AsRef<[u8]>) -> Self {
        let file = Self::missing(name);
        fs::write(&file.path, content).unwrap();
        file
    }

    pub fn dataset(&self) -> Dataset {
        Dataset::open(&self.path)
    }

    pub fn text(&self) -> String {
        fs::read_to_string(&self.path).unwrap()
    }
}

/// The cases of a file with this content, as JSON.
#[track_caller]
pub fn load(name: &str, content: impl AsRef<[u8]>) -> Value {
    serde_json::to_value(File::new(name, content).dataset().load().unwrap()).unwrap()
}

#[track_caller]
pub fn assert_refused(name: &str, content: impl AsRef<[u8]>, parts: &[&str]) {
    assert_says(File::new(name, content).dataset().load().unwrap_err(), parts);
}

#[track_caller]
pub fn assert_says(error: impl ToString, parts: &[&str]) {
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} should contain {parts:?}");
}

pub fn case(json: Value) -> Case {
    serde_json::from_value(json).unwrap()
}

pub fn utf16(text: &str, unit_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(unit_bytes).collect()
}

/// A sheet row of text cells; one that starts with `<c` is taken as XML.
pub fn row(number: usize, cells: &[&str]) -> String {
    let cells = cells.iter().map(|text| match text.starts_with("<c") {
        true => text.to_string(),
        false => format!(
            r#"<c t="inlineStr"><is><t xml:space="preserve">{}</t></is></c>"#,
            text.replace('&', "&amp;").replace('<', "&lt;")
        ),
    });
    format!(r#"<row r="{number}">{}</row>"#, cells.collect::<String>())
}

pub fn sheet(rows: &[String]) -> String {
    format!("<sheetData>{}</sheetData>", rows.concat())
}

pub const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// A workbook of named sheets and other parts. Style 1 is a date and style 2 a time.
pub fn workbook(sheets: &[(&str, String)], other_parts: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut part = |path: &str, xml: &str| {
        zip.start_file(path, SimpleFileOptions::default()).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    };
    let link = |id: usize, kind: &str, target: &str| {
        format!(r#"<Relationship Id="r{id}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>"#)
    };
    let (mut names, mut links) = (String::new(), String::new());
    for (id, (name, content)) in sheets.iter().enumerate() {
        names += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        links += &link(id, "worksheet", &format!("worksheets/s{id}.xml"));
        part(&format!("xl/worksheets/s{id}.xml"), &format!("<worksheet>{content}</worksheet>"));
    }
    let book = link(0, "officeDocument", "xl/workbook.xml");
    part("_rels/.rels", &format!("<Relationships>{book}</Relationships>"));
    part(
        "xl/workbook.xml",
        &format!(r#"<workbook xmlns:r="{RELATIONSHIPS}"><sheets>{names}</sheets></workbook>"#),
    );
    part("xl/_rels/workbook.xml.rels", &format!("<Relationships>{links}</Relationships>"));
    let formats = r#"<xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="21"/>"#;
    part("xl/styles.xml", &format!("<styleSheet><cellXfs>{formats}</cellXfs></styleSheet>"));
    other_parts.iter().for_each(|(path, xml)| part(path, xml));
    zip.finish().unwrap().into_inner()
}
