//! Reads a part of a run: one case, or the figures for each value of a key.

use std::collections::{BTreeMap, BTreeSet};

use evalstand_core::summary::Group;
use evalstand_core::value::{self, Object};
use evalstand_core::{Case, CaseResult, suggest};

use super::{Result, Run, Store, StoreError, VARIANT, Which};

impl Store {
    /// The run of `RUN` or `RUN:CASE`, and the case's id. A variant's name and an id may both hold colons.
    pub fn find_with_case<'a>(&self, name: &'a str) -> Result<(Run, Option<&'a str>)> {
        let start = if name.starts_with(VARIANT) { VARIANT.len() } else { 0 };
        let colons = name.rmatch_indices(':').map(|(at, _)| at).filter(|at| *at >= start);
        let mut found = self.find(name).map(|run| (run, None));
        for at in colons {
            found = found.or_else(|_| Ok((self.find(&name[..at])?, Some(&name[at + 1..]))));
        }
        found
    }

    /// The results of the case `id`, of which there is at least one. A repeat's name stands for its case.
    pub fn repeats_of(&self, run: &Run, id: &str) -> Result<Vec<CaseResult>> {
        let case = id.rsplit_once("[repeat=").map(|it| it.0);
        self.of_case(run, id).or_else(|error| case.map_or(Err(error), |case| self.of_case(run, case)))
    }

    fn of_case(&self, run: &Run, id: &str) -> Result<Vec<CaseResult>> {
        let (wanted, mut found, mut others) = (Case::pairing_key(id), None, Vec::new());
        self.each_case(run, |position, id, _| match Case::pairing_key(id) == wanted {
            true => found = Some(position),
            false => others.push(id.to_owned()),
        })?;
        let Some(position) = found else {
            let hint = suggest::brief_hint(id, &others, &format!("`evalstand export {}` lists them", run.id));
            let (run, title) = (&run.id, run.info.title());
            return Err(StoreError::NoSuchRun(format!("run {run} of {title} has no case `{id}`; {hint}")));
        };
        self.results(run, Which::Case(position), usize::MAX)
    }

    /// The figures for each value of `key` in the cases' metadata, in order, and then for the cases that have none.
    /// A case with a list counts for each of its items.
    pub fn figures_by(&self, run: &Run, key: &str) -> Result<Vec<(Option<String>, Group)>> {
        let (mut sets, mut keys) = (BTreeMap::<Option<String>, BTreeSet<usize>>::new(), BTreeSet::new());
        self.each_case(run, |position, _, metadata| {
            let metadata: Object = value::from_own_json(metadata).unwrap_or_default();
            let names: Vec<_> = metadata.get(key).into_iter().flat_map(Case::names_in).map(Some).collect();
            for name in if names.is_empty() { vec![None] } else { names } {
                sets.entry(name).or_default().insert(position);
            }
            keys.extend(metadata.into_iter().map(|(key, _)| key));
        })?;
        if !keys.contains(key) {
            let hint = suggest::brief_hint(key, &keys, "check its spelling");
            return Err(StoreError::NoSuchRun(format!(
                "--by: no case of {} has `{key}` in its metadata; {hint}",
                run.info.title()
            )));
        }
        let tally = self.tally(run)?;
        let figures = |(name, positions)| (name, Group::of_cases(&tally, &run.info.scorer_names, positions));
        let mut groups: Vec<(Option<String>, Group)> = sets.into_iter().map(figures).collect();
        let number =
            |name: &Option<String>| name.as_ref().and_then(|it| it.parse().ok()).unwrap_or(f64::INFINITY);
        groups.sort_by(|(a, _), (b, _)| a.is_none().cmp(&b.is_none()).then(number(a).total_cmp(&number(b))));
        Ok(groups)
    }
}
