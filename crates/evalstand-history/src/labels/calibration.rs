//! [`Calibration`]: one judge set against the people, and the [`standing`] that follows from it.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use evalstand_core::standing::{JudgeSummary, Standing, Trust};
use evalstand_core::stats::{self, DUST, Kappa, Weights};
use evalstand_core::wording::count;
use evalstand_core::{Score, Usage};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::agreement::{CriterionAgreement, mean_of};
use super::{Confusion, Criterion, Item, RatedItem};

const FRESH_DAYS: i64 = 30;
/// On fewer labels, the 95% interval of a typical judge's error is wider than the half point of drift.
pub const FEWEST_LABELS: usize = 20;
/// Agreement below this is "slight" at best, in the usual wording.
const SLIGHT_KAPPA: f64 = 0.2;
/// The largest error that is not drift, in points. Coin tosses would meet that on a scale of yes and no.
const USUAL_DRIFT: f64 = 0.5;
const USUAL_DRIFT_OF_VERDICTS: f64 = 0.2;
const MOST_MISSES: usize = 5;

/// One judge set against the people. Ratings and errors are in points of the rubric's scale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// The rubric's name.
    pub criterion: String,
    /// The judge's model.
    pub model: String,
    /// Changes with the model and the rubric.
    pub fingerprint: String,
    /// When it was made.
    pub calibrated_at: Timestamp,
    /// How many labelled items the judge rated.
    pub items: usize,
    /// How many it did not.
    pub errors: usize,
    /// The judge's rating less the people's mean, on average.
    pub bias: f64,
    /// The mean absolute error.
    pub mae: f64,
    /// The rank correlation.
    pub spearman: Option<f64>,
    /// Cohen's kappa with quadratic weights.
    pub kappa_quadratic: Option<f64>,
    /// The largest `mae` that is not drift.
    pub max_drift: f64,
    /// Whether `mae` is over `max_drift`.
    pub drifted: bool,
    /// Whether the people's ratings differ, and the judge's follow them no more than guesses could.
    pub no_better_than_chance: bool,
    /// The people's ratings in rows, and the judge's in columns.
    pub confusion: Confusion,
    /// The items on which the judge is furthest from the people.
    pub misses: Vec<Miss>,
    /// How far the people agree with each other, where they share items.
    pub ceiling: Option<Ceiling>,
    /// The judge's calls, tokens and money.
    pub usage: Usage,
}

/// An item on which the judge differs from the people.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Miss {
    /// The text that was scored.
    #[serde(flatten)]
    pub item: Item,
    /// Each person's rating.
    pub people: BTreeMap<String, i32>,
    /// The judge's rating.
    pub judge: f64,
    /// The judge's reasoning.
    pub reasoning: String,
}

/// The agreement between people, which a judge cannot be expected to beat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ceiling {
    /// How many items two or more people labelled.
    pub items: usize,
    /// The mean distance between two people's ratings.
    pub mae: f64,
    /// The mean of the pairs' weighted kappas, by how many items each shares.
    pub kappa_quadratic: Option<f64>,
    /// Krippendorff's alpha.
    pub alpha: Option<f64>,
    /// Whether a pair's plain kappa is under 0.6.
    pub needs_sharper_levels: bool,
}

/// The rating behind a rubric judge's score.
pub(super) fn rating_of(score: &Score) -> Option<f64> {
    Some(score.rating()?.points)
}

/// Where most items are good, a judge that likes everything has a small error, which kappa corrects for.
fn is_no_better_than_chance(of_people: &[f64], kappa: Option<f64>) -> bool {
    let people_differ = of_people.iter().any(|it| (it - of_people[0]).abs() > DUST);
    of_people.len() >= FEWEST_LABELS && people_differ && kappa.is_some_and(|kappa| kappa < SLIGHT_KAPPA)
}

impl Calibration {
    /// How far it vouches for its own judge at the time `now`, in a word and in a phrase.
    pub fn verdict(&self, now: Timestamp) -> (Trust, String) {
        let days = now.duration_since(self.calibrated_at).as_hours() / 24;
        let kappa = self.kappa_quadratic.map(|kappa| format!(", kappa {kappa:.2}")).unwrap_or_default();
        let figures = format!("on {}: error {:.2}{kappa}", count(self.items, "item"), self.mae);
        match self.items {
            _ if self.drifted => (Trust::Drifted, format!("drifted when calibrated {figures}")),
            _ if self.no_better_than_chance => {
                (Trust::NoBetterThanChance, format!("no better than chance {figures}"))
            }
            few @ ..FEWEST_LABELS => {
                (Trust::TooFewLabels, format!("too few labels to tell: {few} of {FEWEST_LABELS}"))
            }
            _ if days >= FRESH_DAYS => (Trust::Stale, format!("stale: calibrated {days} days ago")),
            _ => (Trust::Calibrated, format!("calibrated {figures}")),
        }
    }

    /// The order of judges: the sound ones first, then by their error, and then by their price.
    pub fn rank(&self, other: &Self) -> Ordering {
        let price =
            |it: &Self| it.usage.cost_usd.filter(|_| it.usage.unpriced_calls == 0).unwrap_or(f64::MAX);
        let faults = |it: &Self| (it.drifted, it.no_better_than_chance);
        let by_error = faults(self).cmp(&faults(other)).then(self.mae.total_cmp(&other.mae));
        by_error.then(price(self).total_cmp(&price(other)))
    }

    /// Why the judge is not to be trusted, if it is not.
    pub fn fault(&self) -> Option<String> {
        let Self { criterion, model, mae, max_drift, .. } = self;
        let cause = if self.drifted {
            format!(
                "has drifted, with a mean absolute error of {mae:.2} points against the {max_drift} allowed"
            )
        } else if self.no_better_than_chance {
            "tells good from bad no better than chance, although the people's ratings differ".into()
        } else {
            return None;
        };
        Some(format!("{criterion}: {model} {cause}; sharpen the rubric, or try other judges with --model"))
    }

    /// What to tell the user if it rests on too few labels.
    pub fn note_on_few_labels(&self) -> Option<String> {
        let Self { criterion, items, .. } = self;
        (*items < FEWEST_LABELS).then(|| {
            format!(
                "{criterion}: {items} labelled items are too few to call a judge calibrated, which takes \
                 {FEWEST_LABELS}; label more with `evalstand review`"
            )
        })
    }

    /// Sets `scores`, one for each of the criterion's items, against the labels. `None` if none is a rating.
    pub fn of(
        criterion: &Criterion,
        scores: &[Option<Score>],
        usage: Usage,
        max_drift: Option<f64>,
    ) -> Option<Self> {
        let is_verdict = criterion.scale[0].abs_diff(criterion.scale[1]) == 1;
        let max_drift = max_drift.unwrap_or(if is_verdict { USUAL_DRIFT_OF_VERDICTS } else { USUAL_DRIFT });
        let mut rated: Vec<(&RatedItem, &Score, f64)> = (criterion.items.iter().zip(scores))
            .filter_map(|(item, score)| {
                score.as_ref().and_then(|score| Some((item, score, rating_of(score)?)))
            })
            .collect();
        let judge = JudgeSummary::of(rated.first()?.1)?;
        let ratings: Vec<(f64, f64)> = rated.iter().map(|(item, _, rating)| (item.mean(), *rating)).collect();
        let (of_people, of_judge): (Vec<f64>, Vec<f64>) = ratings.iter().copied().unzip();
        let kappa = Kappa::of(&of_people, &of_judge, Weights::Quadratic, criterion.scale.map(f64::from));
        let kappa = kappa.ok().flatten().map(|kappa| kappa.value);
        let mae = mean_of(&ratings, |people, judge| (judge - people).abs());
        let drifted = mae > max_drift + DUST;
        let gap = |(item, _, rating): &(&RatedItem, &Score, f64)| (rating - item.mean()).abs();
        rated.retain(|it| gap(it) > DUST);
        rated.sort_by(|a, b| gap(b).total_cmp(&gap(a)));
        let misses = rated.into_iter().take(MOST_MISSES).map(|(rated, score, judge)| Miss {
            item: rated.item.clone().redacted(),
            people: rated.scores(),
            judge,
            reasoning: score.reason().unwrap_or_default().into(),
        });
        Some(Self {
            criterion: judge.criterion?,
            model: judge.model,
            fingerprint: judge.fingerprint,
            calibrated_at: Timestamp::now(),
            items: ratings.len(),
            errors: criterion.items.len() - ratings.len(),
            bias: mean_of(&ratings, |people, judge| judge - people),
            mae,
            spearman: stats::spearman(&ratings),
            kappa_quadratic: kappa,
            max_drift,
            drifted,
            no_better_than_chance: !drifted && is_no_better_than_chance(&of_people, kappa),
            confusion: Confusion::of(&ratings, criterion.scale),
            misses: misses.collect(),
            ceiling: Ceiling::of(&CriterionAgreement::of(criterion)),
            usage,
        })
    }
}

impl Ceiling {
    fn of(people: &CriterionAgreement) -> Option<Self> {
        let mean = |figure: fn(&super::Pair) -> Option<f64>| {
            let known = || people.pairs.iter().filter_map(|pair| Some((figure(pair)?, pair.items as f64)));
            let total: f64 = known().map(|(_, items)| items).sum();
            (total > 0.0).then(|| known().map(|(figure, items)| figure * items).sum::<f64>() / total)
        };
        Some(Self {
            items: people.items,
            mae: mean(|pair| Some(pair.mae))?,
            kappa_quadratic: mean(|pair| pair.kappa_quadratic),
            alpha: people.alpha,
            needs_sharper_levels: people.needs_sharper_levels,
        })
    }
}

/// What `calibrations`, newest first, say of `judge` at the time `now`.
pub fn standing(judge: &JudgeSummary, calibrations: &[Calibration], now: Timestamp) -> Standing {
    let of_criterion = || calibrations.iter().filter(|it| judge.criterion.as_ref() == Some(&it.criterion));
    let own = of_criterion().find(|it| it.fingerprint == judge.fingerprint);
    let nearest =
        own.or_else(|| of_criterion().find(|it| it.model == judge.model)).or_else(|| of_criterion().next());
    let (status, text) = match nearest {
        None if judge.criterion.is_none() => {
            (Trust::CannotBeCalibrated, "cannot be calibrated: it has no rubric".into())
        }
        None => (Trust::NeverCalibrated, Trust::NeverCalibrated.as_str().into()),
        Some(it) if it.model != judge.model => {
            (Trust::Stale, format!("stale: the model changed from {}", it.model))
        }
        Some(_) if own.is_none() => (Trust::Stale, "stale: the rubric changed".into()),
        Some(it) => it.verdict(now),
    };
    Standing {
        status,
        text,
        items: own.map(|it| it.items),
        mae: own.map(|it| it.mae),
        kappa_quadratic: own.and_then(|it| it.kappa_quadratic),
        calibrated_at: own.map(|it| it.calibrated_at.to_string()),
    }
}
