//! [`Error`]: what is wrong with a dataset, where, and what to do about it.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use crate::format::Format;
use crate::limits;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Where a row or a fault is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The file, as it was named.
    pub file: Arc<Path>,
    /// The sheet, in a workbook.
    pub sheet: Option<Arc<str>>,
    /// The line or row, from 1. None means the file as a whole.
    pub line: Option<usize>,
}

impl Place {
    pub(crate) fn file(file: &Path) -> Self {
        Self { file: file.into(), sheet: None, line: None }
    }

    /// Line 0 stands for none.
    pub(crate) fn at(&self, line: usize) -> Self {
        Self { line: Some(line).filter(|&line| line > 0), ..self.clone() }
    }

    pub(crate) fn error(&self, kind: impl Into<ErrorKind>) -> Error {
        Error::from(kind.into()).or_at(self)
    }

    /// What this kind of file calls a line.
    pub(crate) fn unit(&self) -> &'static str {
        if self.sheet.is_some() || Format::of(&self.file) == Some(Format::Parquet) { "row" } else { "line" }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some(sheet) = &self.sheet {
            write!(f, ", sheet `{sheet}`")?;
        }
        self.line.map_or(Ok(()), |line| write!(f, ", {} {line}", self.unit()))
    }
}

/// A cause and, where it is about a file, its place. The message is complete in itself.
#[derive(Debug)]
pub struct Error(Box<(ErrorKind, Option<Place>, Advice)>);

#[derive(Debug, Default)]
struct Advice {
    interface: Interface,
    /// Whether the user can name the file's encoding and columns, as they cannot for a prompt or labels.
    has_options: bool,
}

/// Where the user named a dataset, which decides how a message shows them to name a column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interface {
    /// `Dataset::open(path).input("...")`
    #[default]
    Rust,
    /// `dataset(path, input="...")`
    Python,
    /// `dataset(path, { input: "..." })`
    TypeScript,
    /// `cases: {file: PATH, input: "..."}`
    Yaml,
    /// `--input-column "..."`
    CommandLine,
}

impl Interface {
    /// How `option` is set to `value`, which is written as JSON.
    fn setting(self, option: &str, value: &str) -> String {
        match (self, option) {
            (Self::Rust, _) => format!("Dataset::open(path).{option}({value})"),
            (Self::Python, _) => format!("dataset(path, {option}={value})"),
            (Self::TypeScript, _) => format!("dataset(path, {{ {option}: {value} }})"),
            (Self::Yaml, _) => format!("cases: {{file: PATH, {option}: {value}}}"),
            (Self::CommandLine, "columns" | "encoding") => {
                format!("--{option} {}", value.replace(['[', ']', '"', ' '], ""))
            }
            (Self::CommandLine, _) => format!("--{option}-column {value}"),
        }
    }
}

impl Error {
    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.0
    }

    /// Where it is; none for records that came from no file.
    pub fn place(&self) -> Option<&Place> {
        self.0.1.as_ref()
    }

    /// The same error, with its advice in the syntax of `interface`.
    #[must_use]
    pub fn shown_in(mut self, interface: Interface) -> Self {
        self.0.2.interface = interface;
        self
    }

    /// The same error, with the options of a dataset among its advice.
    pub(crate) fn of_dataset(mut self) -> Self {
        self.0.2.has_options = true;
        self
    }

    pub(crate) fn or_at(mut self, place: &Place) -> Self {
        self.0.1.get_or_insert_with(|| place.clone());
        self
    }
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new((kind, None, Advice::default())))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = self.place() {
            write!(f, "{place}: ")?;
        }
        self.kind().fmt(f)?;
        let Advice { interface, has_options } = self.0.2;
        let setting = |option, value: &str| interface.setting(option, value);
        let is_table =
            self.place().and_then(|place| Format::inside(&place.file)).is_some_and(Format::is_table);
        let names = setting("columns", r#"["input", "expected"]"#);
        let no_header = if is_table {
            format!(". If the file has no header, list its columns: {names}")
        } else {
            String::new()
        };
        match self.kind() {
            ErrorKind::NoInputColumn(_) => write!(f, ": {}{no_header}", setting("input", r#""...""#)),
            ErrorKind::DuplicateColumn(_) if has_options => f.write_str(&no_header),
            ErrorKind::AmbiguousColumn { role, candidates, .. } => {
                // Beside a ground truth, `answer` is what a model once said.
                let truth = candidates.iter().find(|name| name.to_lowercase().contains("truth"));
                let likeliest = truth.or(candidates.first()).map_or("...", String::as_str);
                write!(f, ": {}", setting(role, &format!("{likeliest:?}")))
            }
            ErrorKind::OtherShape { role, column, key } => {
                write!(f, ": {}", setting(role, &format!("\"{column}.{key}\"")))
            }
            ErrorKind::NotText => {
                if is_table {
                    f.write_str(" (in Excel, \"CSV UTF-8\")")?;
                }
                if has_options {
                    write!(f, ", or name its encoding: {}", setting("encoding", r#""windows-1252""#))?;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

impl From<io::Error> for ErrorKind {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Read)
    }
}

impl std::error::Error for Error {}

/// The causes of an [`Error`]. Each message explains its variant.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    #[error("cannot read it: {0}; check the path and its permissions")]
    Read(io::Error),
    #[error("cannot write it: {0}; the file is unchanged")]
    Write(io::Error),
    #[error("unknown kind of file; save it as .csv, .tsv, .xlsx, .json, .jsonl, .yaml or .parquet")]
    UnknownFormat,
    #[error("this is not valid text; save the file again as UTF-8")]
    NotText,
    #[error("there is no encoding `{0}`; use a name such as utf-8, utf-16le, windows-1252 or shift_jis")]
    UnknownEncoding(String),
    #[error("`{0}` is only for {1}; leave it out")]
    NeedlessOption(&'static str, &'static str),
    #[error("cannot unpack it as gzip: {0}; if it is cut short or damaged, copy it again")]
    Gzip(String),
    #[error("cannot read it as Parquet: {0}; copy it again, or write it with snappy, zstd, gzip or lz4")]
    Parquet(String),
    #[error("the column `{column}` holds {what}; convert it to text, or leave it out of the file")]
    NoJsonForm { column: String, what: &'static str },
    #[error("this is a Markdown code fence; delete the lines with ```")]
    CodeFence,

    #[error("invalid JSON at column {column}: {cause}; {advice}")]
    Json { column: usize, cause: String, advice: &'static str },
    #[error("invalid YAML: {0}; check the indentation, and put text with `:`, `{{` or `*` in quotes")]
    Yaml(String),
    #[error("{0}")]
    WrongValue(String),
    #[error("the key `{0}` appears twice; remove or rename one")]
    DuplicateKey(String),
    #[error("the number {0} has too many digits to keep exactly; store it as text")]
    NumberTooLarge(String),
    #[error("found no list of cases; write a list of objects, at the top or under the key `cases`")]
    NoList,
    #[error("{} each hold a list that could be the cases; keep one list in a file", list(.0))]
    SeveralLists(Vec<String>),
    #[error("a row must be an object such as {{\"input\": \"...\"}}, but this is {0}")]
    NotAnObject(&'static str),

    #[error("a quote opens here and is never closed; close it, and write a quote inside a cell as \"\"")]
    UnclosedQuote,
    #[error(
        "the quoted cell that opens here has text after its closing quote on line {0}; \
         add the missing quote, or quote the whole cell and write each quote inside it as \"\""
    )]
    TextAfterQuote(usize),
    #[error(
        "cell {cell} has a value, but the header ends at column {columns}; \
         give the column a name, or put quotes around a cell that holds the separator"
    )]
    ExtraCell { cell: usize, columns: usize },
    #[error("two columns are named `{0}`; rename or remove one")]
    DuplicateColumn(String),
    #[error("this row repeats the header; delete it")]
    RepeatedHeader,
    #[error("this row is a header, and `columns` is for a file that has none; leave `columns` out")]
    HasHeader,
    #[error(
        "`columns` has {names} names, but this row has {cells} cell(s); give one name for each cell, and delete any title"
    )]
    ColumnCount { names: usize, cells: usize },
    #[error("cannot read it as a workbook: {0}; save it again as .xlsx, without a password")]
    Workbook(String),
    #[error("cell {cell} holds the error {error}; correct the formula, or type the value as text")]
    FormulaError { cell: String, error: String },
    #[error(
        "cell {0} is a formula with no saved result; open the workbook in a spreadsheet program \
         and save it, or store the cell as text"
    )]
    FormulaWithoutValue(String),
    #[error("the sheets {} could each hold the cases; name one, as in \"{example}\"", list(.sheets))]
    SeveralSheets { sheets: Vec<String>, example: String },
    #[error("there is no sheet `{name}`; {hint}")]
    UnknownSheet { name: String, hint: String },

    #[error(
        "no column is clearly the input; the columns are {}. \
         Rename one to `input`, or name it",
        list(.0)
    )]
    NoInputColumn(Vec<String>),
    #[error(
        "{} could each be `{role}`; the columns are {}. Name the right one",
        list(.candidates), list(.columns)
    )]
    AmbiguousColumn { role: &'static str, candidates: Vec<String>, columns: Vec<String> },
    #[error("there is no column `{name}` to use as `{role}`; {hint}")]
    UnknownColumn { role: &'static str, name: String, hint: String },
    #[error(
        "the path `{0}` leads into text that is not a JSON object or list; correct the value or the path"
    )]
    PathIntoText(String),
    #[error(
        "the messages start as a list but cannot be read as one; write the cell as JSON, or save the file as .jsonl"
    )]
    BrokenMessages,
    #[error("the column `{0}` is named for two roles; name a different column for each")]
    ColumnNamedTwice(String),
    #[error("this row has no input; fill it in, or delete the row")]
    NoInput,
    #[error("this row has no `{0}`; if the responses are in another column, name it with --response-column")]
    NoResponse(String),
    #[error("an id must be text or a number, but this is {0}; put it in quotes")]
    BadId(&'static str),
    #[error("`criteria` must be a list of names, such as \"accuracy, relevance\", but holds {0}")]
    BadCriteria(&'static str),
    #[error(
        "the assertion `{name}` is not supported; use a scorer in its place, \
         or write `equals:` before a plain answer; {hint}"
    )]
    UnknownAssertion { name: String, hint: String },
    #[error("`{0}` has one value as a column and another inside `metadata`; keep one")]
    ConflictingMetadata(String),
    #[error("the id `{id}` is already used on {unit} {first}; give each case its own id")]
    DuplicateId { id: String, unit: &'static str, first: usize },
    #[error("no case has the category `{name}`; {hint}")]
    UnknownCategory { name: String, hint: String },
    #[error("there are no cases; add one with `evalstand dataset add`")]
    NoCases,
    #[error("the case was not added, and the file is unchanged: {0}")]
    CannotAdd(String),
    #[error(
        "nothing was added, since every `{column}` is an object and the new one is not. Name its place inside"
    )]
    OtherShape { role: &'static str, column: String, key: String },

    #[error(
        "this row is over the limit of {} MB; look for a missing quote or line end, \
         or keep large content in a file of its own",
        limits::ROW_BYTES >> 20
    )]
    RowTooLarge,
    #[error("lists and objects reach the nesting limit of {} levels; flatten the value", limits::NESTING)]
    TooDeep,
    #[error("aliases expand beyond the limit of {} MB; write the values out, or use fewer aliases", .0 >> 20)]
    TooManyAliases(usize),
    #[error(
        "the workbook unpacks to over the limit of {} GB; save the sheet as CSV",
        limits::UNPACKED_BYTES >> 30
    )]
    WorkbookTooLarge,
    #[error(
        "the file unpacks to over the limit of {} GB; save it as JSON Lines, which is read as a stream",
        limits::UNPACKED_BYTES >> 30
    )]
    DocumentTooLarge,
}

/// Names in backticks, cut short so that a file with no real header still gives a readable message.
pub(crate) fn list(names: &[String]) -> String {
    const SHOWN: usize = 40;
    let mut shown: Vec<String> = names.iter().take(SHOWN).map(|name| format!("`{name:.60}`")).collect();
    if names.len() > SHOWN {
        shown.push(format!("and {} more", names.len() - SHOWN));
    }
    if shown.is_empty() { "none".into() } else { shown.join(", ") }
}
