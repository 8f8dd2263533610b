//! Dataset files as people keep them: JSON, JSON Lines, YAML, CSV, TSV, xlsx and Parquet.
//!
//! [`Rows`] reads any of them as JSON objects, [`Layout`] decides what each column means, and
//! [`Dataset`] joins the two to load, summarise and add cases. What is ambiguous or broken is an
//! [`Error`] that names the place; no row is dropped and no value is retyped silently.
//!
//! ```no_run
//! # use evalstand_dataset::Dataset;
//! let cases = Dataset::open("golden.csv").category("policy").load()?;
//! # Ok::<(), evalstand_dataset::Error>(())
//! ```

mod assertion;
mod cases;
mod chat;
mod dataset;
mod decoder;
mod duplicates;
mod envelope;
mod error;
mod fields;
mod format;
mod formula;
mod json_value;
mod layout;
pub mod limits;
mod literal;
mod log;
mod mapper;
mod path;
mod read;
mod source;
mod summary;
mod text;
mod write;
mod yaml;
mod yaml_document;

pub use assertion::ASSERTION_TYPES;
pub use cases::Cases;
pub use dataset::Dataset;
pub use duplicates::Duplicate;
pub use error::{Error, ErrorKind, Interface, Place, Result};
pub use fields::{Parts, criteria_list, id_text};
pub use format::Format;
pub use layout::{Columns, Layout, Role};
pub use log::Log;
pub use read::{Row, Rows};
pub use summary::{GENERATED_BY, Summary};
pub use text::{read_lines, read_text};
pub use yaml_document::Yaml;
