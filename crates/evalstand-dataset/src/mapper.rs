//! [`Mapper`]: turns each row into a case, by the layout of its keys.

use std::collections::HashMap;
use std::sync::Arc;

use evalstand_core::Case;

use crate::error::Result;
use crate::layout::{Columns, Layout, Role};
use crate::read::{Names, Rows};

/// Bounds the memory spent on a file whose rows all have different keys.
const REMEMBERED_LAYOUTS: usize = 1024;

/// Maps every row to a case, including those with no input or a used id.
pub(crate) struct Mapper {
    pub rows: Rows,
    columns: Columns,
    current: Option<(Names, Arc<Layout>)>,
    layouts: HashMap<Names, Arc<Layout>>,
    /// How the file first spells the column of each role.
    pub spellings: HashMap<Role, String>,
    pub position: usize,
}

impl Mapper {
    pub fn new(rows: Rows, columns: &Columns) -> Result<Self> {
        let (columns, layouts, spellings) = (columns.clone(), HashMap::new(), HashMap::new());
        let mut mapper = Self { rows, columns, current: None, layouts, spellings, position: 0 };
        if let Some(header) = mapper.rows.header().cloned() {
            let place = mapper.rows.place().at(header.line);
            Layout::resolve(&header.names, &mapper.columns).map_err(|error| error.or_at(&place))?;
            mapper.layout(&header.names)?;
        }
        Ok(mapper)
    }

    /// The next case and its line.
    pub fn next(&mut self) -> Result<Option<(Case, usize)>> {
        let Some(record) = self.rows.next_record()? else { return Ok(None) };
        let position = self.position;
        self.position += 1;
        let case = self.layout(&record.names).and_then(|layout| layout.case(position, record.values));
        let case = case.map_err(|error| error.or_at(&self.rows.place().at(record.line)))?;
        Ok(Some((case, record.line)))
    }

    /// Whether the last row had a column of this role, though it may have been null.
    pub fn had(&self, role: &Role) -> bool {
        self.current.as_ref().is_some_and(|(_, layout)| layout.roles().contains(role))
    }

    /// Checks that the input and each named column were in at least one of the rows so far.
    pub fn require_columns(&self) -> Result<()> {
        if self.position == 0 {
            return Ok(());
        }
        let mut names: Vec<String> = self.spellings.values().cloned().collect();
        names.sort();
        let found = |role: &Role| self.spellings.contains_key(role);
        self.columns.require(found, &names).map_err(|error| error.or_at(self.rows.place()))
    }

    fn layout(&mut self, names: &Names) -> Result<&Layout> {
        let current = match self.current.take() {
            Some(current) if Arc::ptr_eq(&current.0, names) => current,
            _ => (names.clone(), self.look_up(names)?),
        };
        Ok(&self.current.insert(current).1)
    }

    fn look_up(&mut self, names: &Names) -> Result<Arc<Layout>> {
        if let Some(layout) = self.layouts.get(names) {
            return Ok(layout.clone());
        }
        let layout = Arc::new(Layout::resolve_partial(names, &self.columns)?);
        for (role, name) in layout.roles().iter().zip(names.iter()) {
            self.spellings.entry(role.clone()).or_insert_with(|| name.clone());
        }
        if self.layouts.len() < REMEMBERED_LAYOUTS {
            self.layouts.insert(names.clone(), layout.clone());
        }
        Ok(layout)
    }
}
