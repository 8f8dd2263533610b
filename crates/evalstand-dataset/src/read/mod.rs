//! [`Rows`]: any dataset file as a stream of JSON objects.

pub(crate) mod cell;
pub(crate) mod delimited;
pub(crate) mod json;
pub(crate) mod sheet;
mod splitter;
pub(crate) mod table;
pub(crate) mod yaml;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use evalstand_core::value::{Object, Value};
use table::Header;

use crate::error::{ErrorKind, Place, Result};
use crate::layout::Columns;
use crate::source::{Format, Source};
use crate::text::{self, Input, Lines};

/// The keys of a row. Rows with the same keys share them, so that their layout is resolved once.
pub(crate) type Names = Arc<[String]>;

/// A row with its keys apart from its values.
pub(crate) struct Record {
    pub line: usize,
    pub names: Names,
    pub values: Vec<Value>,
}

type Records = Box<dyn Iterator<Item = Result<Record>> + Send>;

/// One row of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// Where it starts.
    pub place: Place,
    /// Its values, under the file's own names. Cells of a table are text, and empty ones are left out.
    pub fields: Object,
}

/// The rows of a file. JSON Lines, CSV and TSV are read in constant memory.
///
/// After an error that concerns one row, such as a torn line of JSON Lines, the next row follows.
/// After any other it ends, and [`Rows::stopped_early`] says so.
pub struct Rows {
    records: Records,
    place: Place,
    format: Format,
    header: Option<Header>,
    skipped_sheets: Vec<String>,
    stopped_early: bool,
}

impl Rows {
    /// Opens a file in the format of its extension. `book.xlsx#Sheet` names one sheet of a workbook.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &Columns::default())
    }

    /// The same, where the user named columns: they help to find a header below a title.
    pub fn open_with(path: impl AsRef<Path>, columns: &Columns) -> Result<Self> {
        Self::from_source(&Source::new(path.as_ref()), columns)
    }

    /// Reads a stream, such as standard input, that messages call `name`.
    pub fn from_reader(
        name: impl AsRef<Path>,
        format: Format,
        reader: impl Read + Send + 'static,
        columns: &Columns,
    ) -> Result<Self> {
        Self::new(&Source::new(name.as_ref()), format, Box::new(reader), columns)
    }

    pub(crate) fn from_source(source: &Source, columns: &Columns) -> Result<Self> {
        let file = File::open(&source.file).map_err(|error| source.place().error(error))?;
        Self::new(source, source.format()?, Box::new(file), columns)
    }

    /// The rows of a list inside a larger YAML document.
    pub(crate) fn from_list(list: &crate::yaml::Node, place: Place) -> Self {
        let (records, format) = (Box::new(yaml::records(list, &place)), Format::Yaml);
        Self { records, place, format, header: None, skipped_sheets: Vec::new(), stopped_early: false }
    }

    pub(crate) fn new(source: &Source, format: Format, mut input: Input, columns: &Columns) -> Result<Self> {
        let mut place = source.place();
        let mut skipped_sheets = Vec::new();
        let (header, records): (_, Records) = match format {
            Format::JsonLines => (None, Box::new(json::lines(Lines::new(input, &place), place.clone()))),
            Format::Json => (None, Box::new(json::document(text::decode(input, &place)?, place.clone())?)),
            Format::Yaml => (None, Box::new(yaml::document(&text::decode(input, &place)?, &place)?)),
            Format::Csv | Format::Tsv => {
                let table = delimited::Table::open(input, format, columns, &place)?;
                table::records(table.header, table.rows, &place)
            }
            Format::Xlsx => {
                let mut bytes = Vec::new();
                input.read_to_end(&mut bytes).map_err(|error| place.error(error))?;
                let sheet = sheet::Table::open(&bytes, source, columns)?;
                (place, skipped_sheets) = (sheet.place, sheet.skipped);
                table::records(sheet.header, sheet.rows.into_iter(), &place)
            }
        };
        Ok(Self { records, place, format, header, skipped_sheets, stopped_early: false })
    }

    /// The names of a table's columns. None for JSON and YAML, whose rows each have their own keys.
    pub fn columns(&self) -> Option<&[String]> {
        self.header.as_ref().map(|header| &*header.names)
    }

    /// The sheets of a workbook that were passed over because they look like notes.
    pub fn skipped_sheets(&self) -> &[String] {
        &self.skipped_sheets
    }

    /// Whether an error left the rest of the file unread.
    pub fn stopped_early(&self) -> bool {
        self.stopped_early
    }

    pub(crate) fn place(&self) -> &Place {
        &self.place
    }

    pub(crate) fn header(&self) -> Option<&Header> {
        self.header.as_ref()
    }

    pub(crate) fn next_record(&mut self) -> Result<Option<Record>> {
        if self.stopped_early {
            return Ok(None);
        }
        self.records.next().transpose().inspect_err(|error| {
            self.stopped_early = match error.kind() {
                ErrorKind::Read(_) | ErrorKind::RowTooLarge => true,
                ErrorKind::UnclosedQuote | ErrorKind::TextAfterQuote(_) => true,
                // The bad line may have opened or closed a quoted cell.
                ErrorKind::NotText => self.format.is_table(),
                _ => false,
            }
        })
    }
}

impl Iterator for Rows {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        let keeps_null = !self.format.is_table();
        let record = self.next_record().transpose()?;
        Some(record.map(|Record { line, names, values }| {
            let fields = names.iter().zip(values).filter(|(_, value)| keeps_null || !value.is_null());
            let fields = fields.map(|(name, value)| (name.clone(), value)).collect();
            Row { place: self.place.at(line), fields }
        }))
    }
}

/// Names the usual fault of text that was copied from a chat or a README.
pub(crate) fn refuse_code_fence(text: &str, line: usize, place: &Place) -> Result<()> {
    if text.starts_with("```") { Err(place.at(line).error(ErrorKind::CodeFence)) } else { Ok(()) }
}

/// What a key at the top of a JSON or YAML document holds.
#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Objects,
    EmptyList,
    OtherList,
    Nothing,
    Other,
}

/// Which key at the top of a document holds the cases.
fn choose_list(keys: &[(&str, Holds)]) -> Result<usize, ErrorKind> {
    let find = |fits: &dyn Fn(&str, Holds) -> bool| -> Vec<usize> {
        (0..keys.len()).filter(|&at| fits(keys[at].0, keys[at].1)).collect()
    };
    let mut found = find(&|key, holds| holds == Holds::Objects || key == "cases" && holds != Holds::Other);
    if found.is_empty() {
        found = find(&|_, holds| holds == Holds::EmptyList);
    }
    match found[..] {
        [] => Err(ErrorKind::NoList),
        [at] => Ok(at),
        _ => Err(ErrorKind::SeveralLists(found.iter().map(|&at| keys[at].0.into()).collect())),
    }
}
