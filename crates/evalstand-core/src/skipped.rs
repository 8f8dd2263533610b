//! [`Skipped`]: a file that is named like an eval file, and was not run.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

/// A file that is named like an eval file, and why it was not run. It displays as a line that says so.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Skipped {
    /// It never mentions evalstand.
    Stray(String),
    /// An ignore rule of git's covers it.
    Ignored {
        /// The file.
        ignored: String,
    },
}

impl Skipped {
    /// The file, as the user would type it.
    pub fn file(&self) -> &str {
        let (Self::Stray(file) | Self::Ignored { ignored: file }) = self;
        file
    }

    /// Serializes only the files.
    pub fn files<S: Serializer>(all: &[Self], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(all.iter().map(Self::file))
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let reason = match self {
            Self::Stray(_) => "it never mentions evalstand",
            Self::Ignored { .. } => "git's ignore rules cover it; name the file to run it",
        };
        write!(formatter, "skipped {}: {reason}", self.file())
    }
}
