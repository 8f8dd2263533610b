//! [`Cases`]: the rows of a file as cases, one at a time.

use std::collections::BTreeSet;

use evalstand_core::{Case, spelling, suggest};
use foldhash::{HashMap, HashMapExt};
use xxhash_rust::xxh3::xxh3_128;

use crate::error::{ErrorKind, Result};
use crate::layout::Role;
use crate::mapper::Mapper;

/// Keeps the cases of one category, or all of them.
pub(crate) struct CategoryFilter {
    wanted: Option<String>,
    matched: bool,
    others: BTreeSet<String>,
}

impl CategoryFilter {
    pub fn new(wanted: Option<String>) -> Self {
        Self { wanted, matched: false, others: BTreeSet::new() }
    }

    pub fn keeps(&mut self, case: &Case) -> bool {
        let Some(wanted) = &self.wanted else { return true };
        let Some(category) = case.category() else { return false };
        if spelling::is_alike(&category, wanted) {
            self.matched = true;
            return true;
        }
        if !self.matched && !self.others.contains(&*category) {
            self.others.insert(category.into_owned());
        }
        false
    }

    /// Checks, after the last case, that the category exists.
    pub fn finish(&self) -> Result<(), ErrorKind> {
        let Some(name) = self.wanted.clone().filter(|_| !self.matched) else { return Ok(()) };
        let hint = suggest::hint(&name, self.others.iter().map(String::as_str));
        Err(ErrorKind::UnknownCategory { name, hint })
    }
}

/// The cases of a dataset, in the file's order. It ends after its first error.
pub struct Cases {
    mapper: Mapper,
    filter: CategoryFilter,
    /// The line of each id so far, by a hash of the id.
    lines: HashMap<u128, usize>,
    ended: bool,
}

impl Cases {
    pub(crate) fn new(mapper: Mapper, filter: CategoryFilter) -> Self {
        Self { mapper, filter, lines: HashMap::new(), ended: false }
    }

    /// What the file holds that does not take part in a run, a sentence each. It is whole after the last case.
    pub fn notes(&self) -> Vec<String> {
        self.mapper.notes()
    }

    fn advance(&mut self) -> Result<Option<Case>> {
        while let Some((case, line)) = self.mapper.next()? {
            let place = self.mapper.rows.place();
            if case.input.is_null() {
                let place = place.at(line);
                // Where no row has an input, the fault is in the names and not in this row.
                while !self.mapper.spellings.contains_key(&Role::Input) {
                    if !matches!(self.mapper.next(), Ok(Some(_))) {
                        self.mapper.require_columns()?;
                    }
                }
                return Err(place.error(ErrorKind::NoInput));
            }
            if let Some(first) = self.lines.insert(xxh3_128(case.id.as_bytes()), line) {
                let kind = ErrorKind::DuplicateId { id: case.id, unit: place.unit(), first };
                return Err(place.at(line).error(kind));
            }
            if self.filter.keeps(&case) {
                return Ok(Some(case));
            }
        }
        self.mapper.require_columns()?;
        let place = self.mapper.rows.place();
        if self.lines.is_empty() {
            return Err(place.error(ErrorKind::NoCases));
        }
        self.filter.finish().map_err(|kind| place.error(kind))?;
        Ok(None)
    }
}

impl Iterator for Cases {
    type Item = Result<Case>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ended {
            return None;
        }
        let next = self.advance().transpose();
        self.ended = !matches!(next, Some(Ok(_)));
        next
    }
}
