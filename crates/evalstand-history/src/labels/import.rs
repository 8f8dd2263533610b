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
            let latest = known.criterion(name, Some(criterion.scale)).items;
            let latest: HashMap<_, _> =
                latest.iter().map(|rated| (rated.item.key(), &rated.labels)).collect();
            let mut timed = HashMap::<_, Vec<&Label>>::new();
            for old in known.all().filter(|old| old.is_of(name) && old.labelled_at.is_some()) {
                timed.entry((old.item.key(), &*old.annotator, old.labelled_at)).or_default().push(old);
            }
            for label in criterion.items.iter().flat_map(|rated| rated.labels.values().copied()) {
                let (key, annotator) = (label.item.key(), known.name_of(&label.annotator));
                let replaced = latest.get(&key).and_then(|it| it.get(annotator)).copied();
                let says_the_same = |old: &Label| (old.score, &old.notes) == (label.score, &label.notes);
                // A row that was corrected under its old time is a new label, of today.
                let twins = timed.get(&(key, annotator, label.labelled_at));
                let is_corrected = twins.is_some_and(|twins| !twins.iter().copied().any(says_the_same));
                let time = label.labelled_at.filter(|_| !is_corrected);
                let is_known = |old: &Label| time.map_or(says_the_same(old), |_| time <= old.labelled_at);
                if !replaced.is_some_and(is_known) {
                    let labelled_at = time.or(Some(label::time_after(replaced)));
                    let (item, scale) = (label.item.clone().redacted(), Some(criterion.scale));
                    new.push(Label {
                        item,
                        scale,
                        labelled_at,
                        annotator: annotator.into(),
                        ..label.clone()
                    });
                }
            }
        }
        if !faults.is_empty() {
            return Err(format!("nothing was imported:\n{}", faults.join("\n")));
        }
        file::append(path, &new).map(|()| new.len())
    }
}
