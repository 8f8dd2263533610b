//! [`Dataset`]: a file of cases.

use std::io::Read;
use std::path::Path;

use evalstand_core::Case;

use crate::cases::{Cases, CategoryFilter};
use crate::error::{Error, Result};
use crate::format::Format;
use crate::layout::Columns;
use crate::log::Log;
use crate::mapper::Mapper;
use crate::read::Rows;
use crate::source::Source;
use crate::summary::Summary;
use crate::write;

/// A file of cases, and how to read it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Dataset {
    source: Source,
    columns: Columns,
    category: Option<String>,
}

impl Dataset {
    /// Names the file, without reading it yet. `book.xlsx#Sheet` names one sheet of a workbook.
    pub fn open(path: impl AsRef<Path>) -> Self {
        Self { source: Source::new(path.as_ref()), columns: Columns::default(), category: None }
    }

    /// Names the column of ids.
    pub fn id(mut self, column: impl Into<String>) -> Self {
        self.columns.id = Some(column.into());
        self
    }

    /// Names the column of inputs. Like the others, it may be a dotted path such as `inputs.question`.
    pub fn input(mut self, column: impl Into<String>) -> Self {
        self.columns.input = Some(column.into());
        self
    }

    /// Names the column of reference answers.
    pub fn expected(mut self, column: impl Into<String>) -> Self {
        self.columns.expected = Some(column.into());
        self
    }

    /// Names every column of a table that has no header.
    pub fn columns(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.columns.names = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Names the encoding of a text file, such as `windows-1252`. A byte-order mark overrides it.
    pub fn encoding(mut self, name: impl Into<String>) -> Self {
        self.source.encoding = Some(name.into());
        self
    }

    /// Sets all of the above at once.
    pub fn read_as(mut self, columns: Columns, encoding: Option<String>) -> Self {
        self.source.encoding = encoding;
        Self { columns, ..self }
    }

    /// Keeps only the cases of one category. Their ids stay those of the whole file.
    pub fn category(self, name: impl Into<String>) -> Self {
        Self { category: Some(name.into()), ..self }
    }

    /// The file, without the name of a sheet.
    pub fn path(&self) -> &Path {
        &self.source.file
    }

    /// All the cases. A row with no input, an id used twice and a file with no cases are errors.
    pub fn load(&self) -> Result<Vec<Case>> {
        self.cases()?.collect()
    }

    /// The same cases one at a time. Faults of the whole file, such as an unknown category, come last.
    pub fn cases(&self) -> Result<Cases> {
        Ok(Cases::new(self.mapper()?, CategoryFilter::new(self.category.clone())))
    }

    /// Counts the cases, and reports duplicates and rows with no input instead of failing on them.
    pub fn summary(&self) -> Result<Summary> {
        Summary::read(|| self.mapper(), CategoryFilter::new(self.category.clone()))
    }

    /// Appends `case`, creating the file if need be, and returns its id. An empty id is numbered.
    ///
    /// The file is replaced only once the new content has loaded as the old cases and this one.
    pub fn add(&self, case: Case) -> Result<String> {
        Ok(self.write(vec![case], write::Known::RefuseId)?.pop().flatten().unwrap_or_default())
    }

    /// Appends, in one step, those of `cases` that the file lacks, and returns the id of each that
    /// was added. An id that is taken gets a number, as in `window-2`.
    pub fn add_new(&self, cases: Vec<Case>) -> Result<Vec<Option<String>>> {
        self.write(cases, write::Known::Skip)
    }

    /// Refuses, as adding it would, a `case` whose shape is not that of the rows that can be read.
    #[doc(hidden)]
    pub fn check_shape(&self, case: &Case) -> Result<()> {
        let (Ok(mut file), mut shape) = (self.mapper(), write::Shape::default()) else { return Ok(()) };
        while let Ok(Some((old, _))) = file.next() {
            shape.note(&old, &file);
        }
        shape.check(case, &file, &self.columns).map_err(|error| error.or_at(&self.source.place()))
    }

    fn write(&self, cases: Vec<Case>, known: write::Known) -> Result<Vec<Option<String>>> {
        let added = write::add(&self.source, &self.columns, cases, known);
        added.map_err(|error| error.or_at(&self.source.place()).of_dataset())
    }

    /// The file as a log, or in its place a `stream` of JSON Lines. `response` names the column of responses.
    pub fn log(mut self, response: Option<String>, stream: Option<Box<dyn Read + Send>>) -> Result<Log> {
        (self.columns.response, self.columns.is_log) = (response.clone(), true);
        let mapper = match stream {
            Some(it) => {
                Mapper::new(Rows::new(&self.source, Format::JsonLines, it, &self.columns)?, &self.columns)
            }
            None => self.mapper(),
        };
        Ok(Log::new(mapper?, response))
    }

    fn mapper(&self) -> Result<Mapper> {
        let rows = Rows::from_source(&self.source, &self.columns).map_err(Error::of_dataset)?;
        Mapper::new(rows, &self.columns)
    }
}
