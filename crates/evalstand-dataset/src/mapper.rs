//! [`Mapper`]: turns each row into a case, by the layout of its keys.

use std::collections::HashMap;
use std::sync::Arc;

use evalstand_core::Case;

use crate::error::{Error, Result, list};
use crate::fields::Parts;
use crate::layout::{Columns, Layout, Role};
use crate::read::{EVALUATORS, Names, Rows};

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
    /// The column and the path inside it, for the roles that a dotted path has led to.
    pub paths: HashMap<Role, (String, String)>,
    /// Paths that a row has, where one that the user named led nowhere.
    other_paths: Vec<String>,
    has_evaluators: bool,
    pub position: usize,
}

impl Mapper {
    pub fn new(rows: Rows, columns: &Columns) -> Result<Self> {
        let (columns, layouts, spellings) = (columns.clone(), HashMap::new(), HashMap::new());
        let (paths, other_paths) = Default::default();
        let mut mapper = Self {
            rows,
            columns,
            current: None,
            layouts,
            spellings,
            paths,
            other_paths,
            has_evaluators: false,
            position: 0,
        };
        if let Some(header) = mapper.rows.header().cloned() {
            let place = mapper.rows.place().at(header.line);
            Layout::resolve(&header.names, &mapper.columns).map_err(|error| error.or_at(&place))?;
            mapper.layout(&header.names)?;
        }
        Ok(mapper)
    }

    /// The next case and its line.
    pub fn next(&mut self) -> Result<Option<(Case, usize)>> {
        Ok(self.next_parts()?.map(|(parts, line)| (parts.into_case(), line)))
    }

    pub fn next_parts(&mut self) -> Result<Option<(Parts, usize)>> {
        let Some(record) = self.rows.next_record().map_err(Error::of_dataset)? else {
            return Ok(None);
        };
        let position = self.position;
        self.position += 1;
        let parts = self.layout(&record.names).and_then(|layout| layout.read(position, record.values));
        let parts = parts.map_err(|error| error.or_at(&self.rows.place().at(record.line)))?;
        self.note(&parts);
        Ok(Some((parts, record.line)))
    }

    /// Keeps what only the values of a row show.
    fn note(&mut self, parts: &Parts) {
        for path in self.current.iter().flat_map(|(_, layout)| &layout.paths) {
            match parts.missed.iter().find(|(role, _)| *role == path.role) {
                _ if self.spellings.contains_key(&path.role) => {}
                Some((_, found)) if self.other_paths.is_empty() => self.other_paths.clone_from(found),
                Some(_) => {}
                None => {
                    self.spellings.insert(path.role.clone(), path.to_string());
                    self.paths.insert(path.role.clone(), (path.column_name.clone(), path.inside.clone()));
                }
            }
        }
        let evaluators = parts.case.metadata.get(EVALUATORS).and_then(|it| it.as_array());
        self.has_evaluators |= evaluators.is_some_and(|them| !them.is_empty());
    }

    /// What the rows so far hold that does not take part in a run, a sentence each.
    pub fn notes(&self) -> Vec<String> {
        let (file, mut notes) = (self.rows.place().file.display(), Vec::new());
        if let keys @ [_, ..] = self.rows.left_out() {
            notes.push(format!(
                "{file}: only `cases` was read, and {} left out. The eval's scorers apply.",
                list(keys)
            ));
        }
        if self.has_evaluators {
            notes.push(format!(
                "{file}: the `{EVALUATORS}` of its cases are kept as metadata, and are not run."
            ));
        }
        notes
    }

    /// Whether the last row had a column of this role, though it may have been null.
    pub fn had(&self, role: &Role) -> bool {
        self.current.as_ref().is_some_and(|(_, layout)| layout.has(role))
    }

    /// Whether the input of the last row was a conversation, and then whether it ended with the reply.
    pub fn chat(&self) -> Option<bool> {
        self.current.as_ref().filter(|(_, layout)| layout.is_chat).map(|(_, layout)| layout.takes_reply)
    }

    /// Whether the input of the last row was spread over `turns`, `goal` and `persona`.
    pub fn is_script(&self) -> bool {
        self.current.as_ref().is_some_and(|(_, layout)| layout.is_script)
    }

    /// Checks that the input and each named column were in at least one of the rows so far.
    pub fn require_columns(&self) -> Result<()> {
        if self.position == 0 {
            return Ok(());
        }
        let mut names: Vec<String> = self.spellings.values().chain(&self.other_paths).cloned().collect();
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
        if layout.is_script {
            self.spellings.entry(Role::Input).or_insert_with(|| "input".into());
        }
        if self.layouts.len() < REMEMBERED_LAYOUTS {
            self.layouts.insert(names.clone(), layout.clone());
        }
        Ok(layout)
    }
}
