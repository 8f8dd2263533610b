//! The causes of a run's failures, as a summary gives them.

use std::io;

use evalstand_core::causes::{Change, Group};
use evalstand_core::{CaseResult, Status, Unit};
use evalstand_history::store::{Run, Store, StoreError, Which};
use evalstand_project::settings::Settings;

use super::figures::count;
use super::{Cell, Report, Table, Tone};

/// What a report keeps of a run's groups. `evalstand failures` has them all.
const MOST_GROUPS: usize = 10;
const MOST_CASES: usize = 20;

/// What a summary says of a run's failures.
#[derive(Default)]
pub(super) struct Digest {
    /// The largest groups; empty where the examples say it all.
    pub causes: Table,
    /// Every failure if there are few, or else one of each group.
    pub examples: Vec<CaseResult>,
    /// What is left out, and where to find it.
    pub more: Option<String>,
}

impl Report {
    /// Fills in `failures` for every run. It reads no result of a run in which nothing went wrong.
    #[doc(hidden)]
    pub fn group_failures(&mut self, settings: &Settings) {
        for run in &mut self.runs {
            match largest_groups(&self.store, run, settings) {
                Ok(groups) => run.failures = Some(groups),
                Err(error) => self.notes.push(format!("The causes of the failures are unknown: {error}")),
            }
        }
    }

    /// The failures of `run`, in at most `most` groups and as many examples.
    pub(super) fn digest(&self, run: &Run, most: usize) -> io::Result<Digest> {
        let (all, mut digest) = (went_wrong(run), Digest::default());
        digest.causes = Table::new(["results", "cause", "against the baseline"]);
        let (mut listed, mut said) = (0, 0);
        for group in run.failures.iter().flatten() {
            let units = if all <= most { &group.units[..] } else { &group.units[..1] };
            let examples = results_at(&self.store, run, units.iter().copied()).map_err(io::Error::other)?;
            if !examples.iter().any(|result| self.is_news(result)) {
                said += group.count;
            } else if digest.causes.rows.len() < most {
                let size = Cell::toned(size(group), group.status);
                digest.causes.rows.push(vec![size, Cell::prose(&group.cause), growth(group)]);
                digest.examples.extend(examples);
                listed += group.count;
            }
        }
        let lead = match all.saturating_sub(said + listed) {
            0 => (listed > digest.examples.len()).then(|| "One example of each cause is shown".to_string()),
            others => Some(format!("Other causes have {}", count(others, "more result"))),
        };
        digest.more = lead.map(|lead| match self.store.is_saved() {
            true => format!("{lead}; `evalstand failures {}` has more, and how to rerun each cause", run.id),
            false => lead,
        });
        if digest.more.is_none() && listed == digest.causes.rows.len() {
            digest.causes.rows.clear();
        }
        Ok(Digest { causes: digest.causes.trimmed(), ..digest })
    }
}

fn largest_groups(store: &Store, run: &Run, settings: &Settings) -> Result<Vec<Group>, StoreError> {
    if went_wrong(run) == 0 {
        return Ok(Vec::new());
    }
    let mut groups = store.groups_against_gate(run, settings)?;
    groups.truncate(MOST_GROUPS);
    groups.iter_mut().for_each(|group| group.cases.truncate(MOST_CASES));
    Ok(groups)
}

/// How many results of `run` failed or ended in an error.
pub(crate) fn went_wrong(run: &Run) -> usize {
    (run.summary.overall.counts.failed + run.summary.overall.counts.errors) as usize
}

pub(crate) fn results_at(
    store: &Store,
    run: &Run,
    units: impl Iterator<Item = Unit>,
) -> Result<Vec<CaseResult>, StoreError> {
    let read = |unit: Unit| store.results(run, Which::One(unit.position, unit.repeat), 1);
    units.filter_map(|unit| read(unit).map(|mut found| found.pop()).transpose()).collect()
}

/// "12 errors", or "12 failed in 4 cases".
pub fn size(group: &Group) -> String {
    let results = match group.status {
        Status::Error => count(group.count, "error"),
        _ => format!("{} failed", group.count),
    };
    match group.case_count < group.count {
        true => format!("{results} in {}", count(group.case_count, "case")),
        false => results,
    }
}

/// What became of `group` since the baseline.
pub fn growth(group: &Group) -> Cell {
    let Some(growth) = group.baseline else { return Cell::default() };
    let before = count(growth.case_count, "case");
    match growth.change {
        Change::New => Cell::toned("new", Tone::Bad),
        Change::Grew => Cell::toned(format!("grew from {before}"), Tone::Bad),
        Change::Same => Cell::toned("as many", Tone::Dim),
        Change::Shrank => Cell::toned(format!("shrank from {before}"), Tone::Dim),
    }
}
