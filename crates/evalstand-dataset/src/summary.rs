//! [`Summary`]: what a dataset holds, and what would make it a better test.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use evalstand_core::value::{self, Value};
use serde::Serialize;

use crate::cases::{CategoryFilter, Mapper};
use crate::error::{Result, list};
use crate::layout::normalise;

const FEW_CASES: usize = 30;
const NEARLY_ALL: f64 = 0.8;

/// Counts and faults of a dataset.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Summary {
    /// The number of cases. Rows with no input are not counted, here or below.
    pub total: usize,
    /// How many have a reference answer.
    pub with_expected: usize,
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

/// A value that several cases share.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Duplicate {
    /// The id or the input.
    pub value: Value,
    /// The ids of those cases.
    pub ids: Vec<String>,
    /// Their lines or sheet rows.
    pub lines: Vec<usize>,
}

/// Finds repeats by fingerprint, so that only repeated values are kept.
#[derive(Default)]
struct Repeats {
    /// The place in `seen` of the first case with each value.
    first: HashMap<u64, usize>,
    /// Each such case's line, and the range of its id in `ids`. A string each would take most of the time.
    seen: Vec<(usize, Range<usize>)>,
    ids: String,
    repeated: HashMap<u64, Duplicate>,
}

impl Repeats {
    fn note(&mut self, value: Value, id: &str, line: usize) {
        let key = value::fingerprint(&value, 0);
        let Some((first_line, first_id)) = self.seen.get(*self.first.entry(key).or_insert(self.seen.len()))
        else {
            self.seen.push((line, self.ids.len()..self.ids.len() + id.len()));
            return self.ids.push_str(id);
        };
        let first =
            || Duplicate { value, ids: vec![self.ids[first_id.clone()].into()], lines: vec![*first_line] };
        let duplicate = self.repeated.entry(key).or_insert_with(first);
        duplicate.ids.push(id.into());
        duplicate.lines.push(line);
    }

    fn finish(self) -> Vec<Duplicate> {
        let mut duplicates: Vec<Duplicate> = self.repeated.into_values().collect();
        duplicates.sort_by(|a, b| (&a.lines, &a.ids).cmp(&(&b.lines, &b.ids)));
        duplicates
    }
}

impl Summary {
    pub(crate) fn read(mut mapper: Mapper, mut filter: CategoryFilter) -> Result<Self> {
        let mut summary = Self::default();
        let (mut ids, mut inputs) = (Repeats::default(), Repeats::default());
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
            match case.category() {
                Some(name) => *summary.categories.entry(name.into()).or_default() += 1,
                None => summary.without_category += 1,
            }
            match case.metadata.get("difficulty").filter(|level| !level.is_null()) {
                Some(level) => *summary.difficulties.entry(value::display(level).into()).or_default() += 1,
                None => summary.without_difficulty += 1,
            }
            ids.note(case.id.as_str().into(), &case.id, line);
            let trimmed = case.input.as_str().map(|text| text.trim().into());
            inputs.note(trimmed.unwrap_or(case.input), &case.id, line);
        }
        mapper.require_columns()?;
        filter.finish().map_err(|kind| mapper.rows.place().error(kind))?;
        summary.duplicate_ids = ids.finish();
        summary.duplicate_inputs = inputs.finish();
        summary.hints = summary.advice();
        if let skipped @ [_, ..] = mapper.rows.skipped_sheets() {
            summary.hints.push(format!("These sheets look like notes and were not read: {}.", list(skipped)));
        }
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
        for counts in [&self.categories, &self.difficulties] {
            let mut spellings: BTreeMap<String, Vec<String>> = BTreeMap::new();
            for name in counts.keys() {
                spellings.entry(normalise(name.trim_end_matches('.'))).or_default().push(name.clone());
            }
            hints.extend(spellings.values().filter(|names| names.len() > 1).map(|names| {
                format!("{} are counted apart. If they mean the same, spell them one way.", list(names))
            }));
        }
        hints
    }
}
