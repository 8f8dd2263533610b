//! Brings labels from a spreadsheet, or any other dataset file, into the labels file.

use std::collections::HashMap;
use std::path::Path;

use evalstand_core::event::RunInfo;

use super::{Label, Labels, file, find_rubric, label};

impl Labels {
    /// Appends to `path` those labels that it does not have yet, and counts them. A fault in any row refuses
    /// them all. The rubrics of `runs` give the scales.
    pub fn import_into(&self, path: &Path, runs: &[RunInfo]) -> Result<usize, String> {
        let known = Self::read_or_none(path)?;
        let (mut faults, mut new) = ([&self.torn[..], &self.invalid].concat(), Vec::new());
        for name in self.criteria() {
            let criterion = self.criterion(name, find_rubric(name, runs).ok().map(|rubric| rubric.scale()));
            faults.extend(criterion.off_scale.iter().cloned().chain(criterion.scale_note()));
            let known = known.criterion(name, Some(criterion.scale)).items;
            let known: HashMap<_, _> = known.iter().map(|rated| (rated.item.key(), &rated.labels)).collect();
            for label in criterion.items.iter().flat_map(|rated| rated.labels.values().copied()) {
                let replaced = known.get(&label.item.key()).and_then(|it| it.get(&*label.annotator)).copied();
                let is_known = |old: &Label| match label.labelled_at {
                    Some(_) => label.labelled_at <= old.labelled_at,
                    None => (old.score, &old.notes) == (label.score, &label.notes),
                };
                if !replaced.is_some_and(is_known) {
                    let labelled_at = label.labelled_at.or(Some(label::time_after(replaced)));
                    let (item, scale) = (label.item.clone().redacted(), Some(criterion.scale));
                    new.push(Label { item, scale, labelled_at, ..label.clone() });
                }
            }
        }
        if !faults.is_empty() {
            return Err(format!("nothing was imported:\n{}", faults.join("\n")));
        }
        file::append(path, &new).map(|()| new.len())
    }
}
