//! [`Format`]: what the name of a file says of its content.

use std::path::{Path, PathBuf};

/// A kind of dataset file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// An array of objects, or an object with one such array.
    Json,
    /// One object a line.
    JsonLines,
    /// The same shapes as JSON.
    Yaml,
    /// A table; the header shows which separator it uses.
    Csv,
    /// The same, with tabs where the header leaves it open.
    Tsv,
    /// An Excel workbook.
    Xlsx,
    /// Typed columns.
    Parquet,
}

impl Format {
    /// The format that a path's extension stands for, in any letter case.
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        Self::of_extension(&split_sheet(path.as_ref()).0)
    }

    /// The format of the file's content, once that is unpacked.
    pub(crate) fn inside(file: &Path) -> Option<Self> {
        match is_gzip(file) {
            true => Self::of_extension(&file.with_extension("")).filter(|format| format.is_text()),
            false => Self::of_extension(file),
        }
    }

    fn of_extension(file: &Path) -> Option<Self> {
        match file.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "json" => Some(Self::Json),
            "jsonl" | "ndjson" => Some(Self::JsonLines),
            "yaml" | "yml" => Some(Self::Yaml),
            "csv" => Some(Self::Csv),
            "tsv" | "tab" => Some(Self::Tsv),
            "xlsx" | "xlsm" => Some(Self::Xlsx),
            "parquet" | "pq" => Some(Self::Parquet),
            _ => None,
        }
    }

    pub(crate) fn is_text(self) -> bool {
        !matches!(self, Self::Xlsx | Self::Parquet)
    }

    /// Whether all rows share one header, and every cell is text.
    pub(crate) fn is_table(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv | Self::Xlsx)
    }
}

/// The file and the sheet of `book.xlsx#Sheet`.
pub(crate) fn split_sheet(path: &Path) -> (PathBuf, Option<String>) {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let lower = name.to_ascii_lowercase();
    match lower.find(".xlsx#").or_else(|| lower.find(".xlsm#")).map(|dot| dot + ".xlsx".len()) {
        Some(end) => (path.with_file_name(&name[..end]), Some(name[end + 1..].into())),
        None => (path.into(), None),
    }
}

pub(crate) fn is_gzip(file: &Path) -> bool {
    file.extension().is_some_and(|it| it.eq_ignore_ascii_case("gz"))
}
