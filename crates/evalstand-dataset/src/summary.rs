//! [`Summary`]: what a dataset holds, and what would make it a better test.

use std::collections::BTreeMap;

use evalstand_core::spelling;
use serde::Serialize;

use crate::cases::CategoryFilter;
use crate::duplicates::{Duplicate, Fingerprints};
use crate::error::{Result, list};
use crate::mapper::Mapper;

/// The key of the metadata that names the model which wrote a case.
pub const GENERATED_BY: &str = "generated_by";

const FEW_CASES: usize = 30;
const NEARLY_ALL: f64 = 0.8;

/// Counts and faults of a dataset.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Summary {
    /// The number of cases. Rows with no input are not counted, here or below.
    pub total: usize,
    /// How many have a reference answer.
    pub with_expected: usize,
    /// How many a model wrote.
    pub model_written: usize,
    /// The number of cases in each category.
    pub categories: BTreeMap<String, usize>,
    /// How many have no category.
    pub without_category: usize,
    /// The number of cases of each difficulty.
    pub difficulties: BTreeMap<String, usize>,
    /// How many have no difficulty.
    pub without_difficulty: usize,
    /// Ids that several cases have, which stops a run.
    pub duplicate_ids: Vec<Duplicate>,
    /// Inputs that several cases have, apart from spaces around them.
    pub duplicate_inputs: Vec<Duplicate>,
    /// The lines or sheet rows that have no input, which stops a run.
    pub rows_without_input: Vec<usize>,
    /// Advice, a sentence each.
    pub hints: Vec<String>,
}

impl Summary {
    pub(crate) fn read(open: impl Fn() -> Result<Mapper>, mut filter: CategoryFilter) -> Result<Self> {
        let mut summary = Self::default();
        let (mut mapper, mut fingerprints) = (open()?, Fingerprints::default());
        while let Some((case, line)) = mapper.next()? {
            if !filter.keeps(&case) {
                continue;
            }
            if case.input.is_null() {
                summary.rows_without_input.push(line);
                continue;
            }
            summary.total += 1;
            summary.with_expected += usize::from(!case.expected.is_null());
            summary.model_written += usize::from(case.metadata.contains_key(GENERATED_BY));
            match case.category() {
                Some(name) => *summary.categories.entry(name.into()).or_default() += 1,
                None => summary.without_category += 1,
            }
            match case.difficulty() {
                Some(level) => *summary.difficulties.entry(level.into()).or_default() += 1,
                None => summary.without_difficulty += 1,
            }
            fingerprints.add(&case);
        }
        mapper.require_columns()?;
        filter.finish().map_err(|kind| mapper.rows.place().error(kind))?;
        [summary.duplicate_ids, summary.duplicate_inputs] = fingerprints.duplicates(open, filter)?;
        summary.hints = summary.advice();
        if let skipped @ [_, ..] = mapper.rows.skipped_sheets() {
            summary.hints.push(format!("These sheets look like notes and were not read: {}.", list(skipped)));
        }
        summary.hints.extend(mapper.notes());
        Ok(summary)
    }

    fn advice(&self) -> Vec<String> {
        let mut hints = Vec::new();
        if self.total < FEW_CASES {
            hints.push(format!(
                "This set is very small: with fewer than {FEW_CASES} cases, only a large change \
                 stands out from noise. Add cases, starting with real failures."
            ));
        }
        let easy = self.difficulties.iter().filter(|(level, _)| level.eq_ignore_ascii_case("easy"));
        let easy: usize = easy.map(|(_, count)| count).sum();
        if easy > 0 && easy as f64 >= NEARLY_ALL * self.total as f64 {
            hints.push(format!(
                "Nearly all cases are easy ({easy} of {}). Add hard ones, where a regression shows first.",
                self.total
            ));
        }
        hints.extend(spelling::counted_apart(self.categories.keys()));
        hints.extend(spelling::counted_apart(self.difficulties.keys()));
        hints
    }
}
