//! [`Source`]: the file that a path names.

use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};

use crate::decoder::encoding_named;
use crate::error::{ErrorKind, Place, Result};
use crate::format::{self, Format};

/// A file and, for `book.xlsx#Sheet`, one of its sheets.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub file: PathBuf,
    pub sheet: Option<String>,
    /// As the user named it.
    pub encoding: Option<String>,
}

impl Source {
    pub fn new(path: &Path) -> Self {
        let (file, sheet) = format::split_sheet(path);
        Self { file, sheet, encoding: None }
    }

    pub fn place(&self) -> Place {
        Place::file(&self.file)
    }

    pub fn is_gzip(&self) -> bool {
        format::is_gzip(&self.file)
    }

    pub fn format(&self) -> Result<Format> {
        Format::inside(&self.file).ok_or_else(|| self.place().error(ErrorKind::UnknownFormat))
    }

    pub fn encoding(&self) -> Result<&'static Encoding> {
        self.encoding.as_deref().map_or(Ok(UTF_8), encoding_named).map_err(|kind| self.place().error(kind))
    }
}
