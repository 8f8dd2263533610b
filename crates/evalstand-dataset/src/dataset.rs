//! [`Dataset`]: a file of cases.

use std::path::Path;

use evalstand_core::Case;

use crate::cases::{Cases, CategoryFilter};
use crate::error::Result;
use crate::layout::Columns;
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

    /// Names the column of inputs.
    pub fn input(mut self, column: impl Into<String>) -> Self {
        self.columns.input = Some(column.into());
        self
    }

    /// Names the column of reference answers.
    pub fn expected(mut self, column: impl Into<String>) -> Self {
        self.columns.expected = Some(column.into());
        self
    }

    /// Names all the columns at once.
    pub fn columns(self, columns: Columns) -> Self {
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
        write::add(&self.source, &self.columns, case).map_err(|error| error.or_at(&self.source.place()))
    }

    fn mapper(&self) -> Result<Mapper> {
        Mapper::new(Rows::from_source(&self.source, &self.columns)?, &self.columns)
    }
}
