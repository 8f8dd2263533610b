//! [`Source`]: the file that a path names, and its [`Format`].

use std::path::{Path, PathBuf};

use crate::error::{ErrorKind, Place, Result};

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
}

impl Format {
    /// The format that a path's extension stands for, in any letter case.
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        let source = Source::new(path.as_ref());
        match source.file.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "json" => Some(Self::Json),
            "jsonl" | "ndjson" => Some(Self::JsonLines),
            "yaml" | "yml" => Some(Self::Yaml),
            "csv" => Some(Self::Csv),
            "tsv" | "tab" => Some(Self::Tsv),
            "xlsx" | "xlsm" => Some(Self::Xlsx),
            _ => None,
        }
    }

    /// Whether all rows share one header, and every cell is text.
    pub(crate) fn is_table(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv | Self::Xlsx)
    }
}

/// A file and, for `book.xlsx#Sheet`, one of its sheets.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub file: PathBuf,
    pub sheet: Option<String>,
}

impl Source {
    pub fn new(path: &Path) -> Self {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let lower = name.to_ascii_lowercase();
        match lower.find(".xlsx#").or_else(|| lower.find(".xlsm#")).map(|dot| dot + ".xlsx".len()) {
            Some(end) => {
                Self { file: path.with_file_name(&name[..end]), sheet: Some(name[end + 1..].into()) }
            }
            None => Self { file: path.into(), sheet: None },
        }
    }

    pub fn place(&self) -> Place {
        Place::file(&self.file)
    }

    pub fn format(&self) -> Result<Format> {
        Format::of(&self.file).ok_or_else(|| self.place().error(ErrorKind::UnknownFormat))
    }
}
