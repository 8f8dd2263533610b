//! Puts each judge's standing, and the human-corrected mean, beside its mean in a report.

use std::collections::{BTreeMap, HashMap, HashSet};

use evalstand_core::stats::{self, CorrectedMean};
use evalstand_project::settings::Settings;
use jiff::Timestamp;

use super::calibration::{rating_of, standing};
use super::queue::draw;
use super::{Item, Labels, Pick};
use crate::store::{Run, Store, StoreError, Which};

impl Run {
    /// Fills in `standing` and `corrected` for every judge of `runs`, which are in `store`.
    #[doc(hidden)]
    pub fn appraise_judges(runs: &mut [Self], store: &Store, settings: &Settings) -> Result<(), String> {
        if runs.iter().flat_map(|run| run.summary.overall.scorers.values()).all(|it| it.judge.is_none()) {
            return Ok(());
        }
        // A run that is not stored was still judged by the project's judge.
        match store.is_saved() {
            true => Self::add_standings(runs, store)?,
            false => Self::add_standings(runs, &Store::read(&settings.db)?)?,
        }
        let labels = Labels::read_or_none(&settings.labels)?;
        for run in runs {
            for at in 0..run.summary.overall.scorers.len() {
                let corrected = corrected(run, at, store, &labels).map_err(|error| error.to_string())?;
                run.summary.overall.scorers[at]
                    .judge
                    .iter_mut()
                    .for_each(|judge| judge.corrected = corrected);
            }
        }
        Ok(())
    }

    /// Fills in only each judge's `standing`, by the calibrations in `history`.
    #[doc(hidden)]
    pub fn add_standings(runs: &mut [Self], history: &Store) -> Result<(), StoreError> {
        let (calibrations, now) = (history.calibrations()?, Timestamp::now());
        let scorers = runs.iter_mut().flat_map(|run| run.summary.overall.scorers.values_mut());
        for judge in scorers.filter_map(|scorer| scorer.judge.as_mut()) {
            judge.standing = Some(standing(judge, &calibrations, now));
        }
        Ok(())
    }
}

/// One judged result.
struct Judged {
    position: usize,
    key: u64,
    rating: f64,
    /// Its place in the order of each seed.
    draws: Vec<u64>,
}

/// A review walks the results in a random order, so those up to the last one that it labelled are a random
/// sample. Every label in that stretch counts, since a review does not ask again for one that it has; no
/// label outside it does.
fn corrected(
    run: &Run,
    at: usize,
    store: &Store,
    labels: &Labels,
) -> Result<Option<CorrectedMean>, StoreError> {
    let Some((name, scorer)) = run.summary.overall.scorers.get_index(at) else { return Ok(None) };
    let criterion = scorer.judge.as_ref().and_then(|judge| judge.criterion.as_deref());
    let Some((criterion, scale)) = criterion.zip(scorer.rating.map(|it| it.scale)) else { return Ok(None) };
    let mut reviewed = BTreeMap::<u64, Reviewed>::new();
    for label in labels.all().filter(|it| it.is_of(criterion) && it.origin.run.as_ref() == Some(&run.id)) {
        if let (Some(Pick::Random), Some(seed)) = (label.origin.pick, label.origin.seed) {
            let Reviewed { keys, sample } = reviewed.entry(seed).or_default();
            keys.insert(label.item.key());
            *sample = label.origin.sample.unwrap_or_default().max(*sample);
        }
    }
    if reviewed.is_empty() {
        return Ok(None);
    }
    let mut results = Vec::new();
    store.each(run, Which::All, |result| {
        if let Some(rating) = result.scores.iter().find(|score| score.name == *name).and_then(rating_of) {
            let key = Item::new(&result.case, result.output.clone()).key();
            let draws = reviewed.keys().map(|seed| draw(&result, key, *seed)).collect();
            results.push(Judged { position: result.position, key, rating, draws });
        }
    })?;
    let rated = labels.blind(criterion, Some(scale.map(|end| end as i32))).items;
    let people: HashMap<u64, f64> = rated.iter().map(|it| (it.item.key(), it.mean())).collect();
    let end = |(seed, reviewed): (usize, &Reviewed)| reviewed.last_draw(&results, seed, &people);
    let ends: Vec<Option<u64>> = reviewed.values().enumerate().map(end).collect();
    let label_of = |result: &Judged| {
        let is_drawn = result.draws.iter().zip(&ends).any(|(draw, end)| Some(*draw) <= *end);
        Some((*people.get(&result.key).filter(|_| is_drawn)?, result.rating))
    };
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    // The case is the unit, as in the mean that this corrects.
    let (mut labelled, mut others) = (Vec::new(), Vec::new());
    for case in results.chunk_by(|a, b| a.position == b.position) {
        let (of_people, of_judge): (Vec<f64>, Vec<f64>) = case.iter().filter_map(label_of).unzip();
        if of_people.is_empty() {
            others.push(mean(&case.iter().map(|result| result.rating).collect::<Vec<_>>()));
        } else {
            labelled.push((mean(&of_people), mean(&of_judge)));
        }
    }
    Ok(stats::corrected_mean(&labelled, &others, scale))
}

/// The random reviews of a run under one seed.
#[derive(Default)]
struct Reviewed {
    /// The items that they labelled.
    keys: HashSet<u64>,
    /// The size of the largest.
    sample: usize,
}

impl Reviewed {
    /// How far they came into the order of the seed at index `seed`.
    fn last_draw(&self, results: &[Judged], seed: usize, labelled: &HashMap<u64, f64>) -> Option<u64> {
        let mut order: Vec<(u64, u64)> =
            results.iter().map(|result| (result.draws[seed], result.key)).collect();
        order.sort_unstable();
        let mut seen = HashSet::new();
        order.retain(|(_, key)| seen.insert(*key));
        let last = order.iter().rposition(|(_, key)| self.keys.contains(key))?;
        // The sample may end in items that had their labels already.
        let rest = order.get(last..self.sample.min(order.len())).unwrap_or_default();
        let end = rest.last().filter(|_| rest.iter().all(|(_, key)| labelled.contains_key(key)));
        Some(end.unwrap_or(&order[last]).0)
    }
}
