//! [`Rows`]: any dataset file as a stream of JSON objects.

pub(crate) mod cell;
pub(crate) mod delimited;
mod gzip;
pub(crate) mod json;
mod parquet;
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

use crate::decoder::Input;
use crate::error::{ErrorKind, Place, Result};
use crate::format::Format;
use crate::layout::Columns;
use crate::limits;
use crate::source::Source;
use crate::text::{self, Decoded, Lines};

/// Where pydantic-evals lists its scorers.
pub(crate) const EVALUATORS: &str = "evaluators";

/// The keys of a row. Rows with the same keys share them, so that their layout is resolved once.
pub(crate) type Names = Arc<[String]>;

/// A row with its keys apart from its values.
pub(crate) struct Record {
    pub line: usize,
    pub names: Names,
    pub values: Vec<Value>,
}

/// One row of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// Where it starts.
    pub place: Place,
    /// Its values, under the file's own names. Cells of a table are text, and empty ones are left out.
    pub fields: Object,
}

/// The rows of a file. JSON Lines, CSV, TSV and Parquet are read in constant memory.
///
/// After an error that concerns one row, such as a torn line of JSON Lines, the next row follows.
/// After any other it ends, and [`Rows::stopped_early`] says so.
pub struct Rows {
    records: Box<dyn Iterator<Item = Result<Record>> + Send>,
    place: Place,
    format: Format,
    header: Option<Header>,
    skipped_sheets: Vec<String>,
    left_out: Vec<String>,
    stopped_early: bool,
}

impl Rows {
    /// Opens a file in the format of its extension. `book.xlsx#Sheet` names one sheet of a workbook.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_source(&Source::new(path.as_ref()), &Columns::default())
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
        match source.format()? {
            Format::Parquet => {
                refuse_needless(source, Format::Parquet, columns)?;
                Ok(Self::of(parquet::records(file, source.place())?, source.place(), Format::Parquet))
            }
            format if source.is_gzip() => {
                Self::new(source, format, Box::new(gzip::Unpacked::new(Box::new(file))), columns)
            }
            format => Self::new(source, format, Box::new(file), columns),
        }
    }

    /// The rows of a list inside a larger YAML document.
    pub(crate) fn from_list(list: &crate::yaml::Node, place: Place) -> Self {
        Self::of(yaml::records(list, &place), place, Format::Yaml)
    }

    fn of(
        records: impl Iterator<Item = Result<Record>> + Send + 'static,
        place: Place,
        format: Format,
    ) -> Self {
        let (records, skipped_sheets, left_out) = (Box::new(records), Vec::new(), Vec::new());
        Self { records, place, format, header: None, skipped_sheets, left_out, stopped_early: false }
    }

    pub(crate) fn new(source: &Source, format: Format, mut input: Input, columns: &Columns) -> Result<Self> {
        refuse_needless(source, format, columns)?;
        let (place, encoding) = (source.place(), source.encoding()?);
        let lines = |text| {
            Self::of(json::lines(Lines::new(text, &place), place.clone()), place.clone(), Format::JsonLines)
        };
        Ok(match format {
            Format::JsonLines => lines(text::decoded(input, encoding)),
            Format::Json => match json::sniff(text::decoded(input, encoding), columns, &place)? {
                (text, true) => lines(text),
                (text, false) => {
                    let (records, left_out) = json::document(whole(text, source)?, place.clone())?;
                    Self { left_out, ..Self::of(records, place, format) }
                }
            },
            Format::Yaml => {
                let (records, left_out) =
                    yaml::document(&whole(text::decoded(input, encoding), source)?, &place)?;
                Self { left_out, ..Self::of(records, place, format) }
            }
            Format::Csv | Format::Tsv => {
                let table = delimited::Table::open(text::decoded(input, encoding), format, columns, &place)?;
                let records = table::records(table.header.clone(), table.rows, &place);
                Self { header: table.header, ..Self::of(records, place, format) }
            }
            Format::Xlsx => {
                let mut bytes = Vec::new();
                input.read_to_end(&mut bytes).map_err(|error| place.error(error))?;
                let sheet = sheet::Table::open(&bytes, source, columns)?;
                let records = table::records(sheet.header.clone(), sheet.rows.into_iter(), &sheet.place);
                Self {
                    header: sheet.header,
                    skipped_sheets: sheet.skipped,
                    ..Self::of(records, sheet.place, format)
                }
            }
            Format::Parquet => {
                return Err(place.error(ErrorKind::Parquet("it is a stream, not a file".into())));
            }
        })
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

    /// The keys beside `cases` whose lists were not read.
    pub(crate) fn left_out(&self) -> &[String] {
        &self.left_out
    }

    /// The format that the content turned out to have.
    pub(crate) fn format(&self) -> Format {
        self.format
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
                _ if self.format == Format::Parquet => true,
                ErrorKind::Read(_) | ErrorKind::Gzip(_) | ErrorKind::RowTooLarge => true,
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

/// An option that would do nothing is most likely meant for another file.
fn refuse_needless(source: &Source, format: Format, columns: &Columns) -> Result<()> {
    let needless = if source.encoding.is_some() && !format.is_text() {
        ErrorKind::NeedlessOption("encoding", "text files")
    } else if columns.names.is_some() && !format.is_table() {
        ErrorKind::NeedlessOption("columns", "CSV, TSV and xlsx files with no header")
    } else {
        return Ok(());
    };
    Err(source.place().error(needless))
}

/// A document that is held in memory, however small its file is.
fn whole(text: Decoded, source: &Source) -> Result<String> {
    let mut text = text.take(if source.is_gzip() { limits::UNPACKED_BYTES + 1 } else { u64::MAX });
    let read = text::whole(&mut text, &source.place());
    if text.limit() == 0 { Err(source.place().error(ErrorKind::DocumentTooLarge)) } else { read }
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

/// Which key at the top of a document holds the cases, and which others hold what a user would miss.
fn choose_list(keys: &[(&str, Holds)]) -> Result<(usize, Vec<String>), ErrorKind> {
    let find = |fits: &dyn Fn(&str, Holds) -> bool| -> Vec<usize> {
        (0..keys.len()).filter(|&at| fits(keys[at].0, keys[at].1)).collect()
    };
    let names = |found: &[usize]| found.iter().map(|&at| keys[at].0.into()).collect();
    if let [at] = find(&|key, holds| key == "cases" && holds != Holds::Other)[..] {
        let is_missed = |key: &str, holds| {
            key != "cases"
                && (holds == Holds::Objects || holds == Holds::OtherList && key.ends_with(EVALUATORS))
        };
        return Ok((at, names(&find(&is_missed))));
    }
    let mut found = find(&|_, holds| holds == Holds::Objects);
    if found.is_empty() {
        found = find(&|_, holds| holds == Holds::EmptyList);
    }
    match found[..] {
        [] => Err(ErrorKind::NoList),
        [at] => Ok((at, Vec::new())),
        _ => Err(ErrorKind::SeveralLists(names(&found))),
    }
}
