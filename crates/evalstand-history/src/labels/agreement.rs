//! [`Agreement`]: how far the people agree with each other.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use evalstand_core::stats::{self, Kappa, Level, Weights};
use evalstand_core::wording::count;
use serde::Serialize;

use super::{Confusion, Criterion, Labels, RatedItem};

const MOST_DISPUTED: usize = 5;
/// With fewer shared items, a kappa is mostly luck.
const FEW_ITEMS: usize = 10;

/// How far the people agree. As JSON, it is what `evalstand agreement` prints.
#[derive(Debug, Serialize)]
pub struct Agreement<'a> {
    /// By criterion.
    pub criteria: BTreeMap<&'a str, CriterionAgreement<'a>>,
    /// Rows that are left out because they are wrong.
    pub problems: Vec<String>,
    /// Lines that could not be read, such as a torn one.
    pub notes: Vec<String>,
}

/// How far the people agree on one criterion.
#[derive(Debug, Serialize)]
pub struct CriterionAgreement<'a> {
    /// How many items two or more people labelled.
    pub items: usize,
    /// How many items anybody labelled.
    pub labelled_items: usize,
    /// Who labelled, in alphabetical order.
    pub annotators: Vec<&'a str>,
    /// The lowest and the highest rating.
    pub scale: [i32; 2],
    /// Krippendorff's alpha, for ordinal ratings.
    pub alpha: Option<f64>,
    /// Each two people who share an item.
    pub pairs: Vec<Pair<'a>>,
    /// The items with the widest range of ratings.
    pub disagreements: Vec<RatedItem<'a>>,
    /// Whether a pair's kappa is under 0.6.
    pub needs_sharper_levels: bool,
    /// What the figures mean, or why some are missing.
    pub notes: Vec<String>,
}

/// How far two people agree.
#[derive(Debug, Serialize)]
pub struct Pair<'a> {
    /// Their names.
    pub annotators: [&'a str; 2],
    /// How many items both labelled.
    pub items: usize,
    /// Cohen's kappa.
    pub kappa: Option<f64>,
    /// Its 95% interval.
    pub kappa_ci95: Option<[f64; 2]>,
    /// The usual words for `kappa`.
    pub interpretation: Option<&'static str>,
    /// Cohen's kappa with quadratic weights, by which a near miss costs little.
    pub kappa_quadratic: Option<f64>,
    /// Its 95% interval.
    pub kappa_quadratic_ci95: Option<[f64; 2]>,
    /// The share of items with the same rating.
    pub exact: f64,
    /// The mean distance between their ratings.
    pub mae: f64,
    /// The first person's ratings in rows, and the second's in columns.
    pub confusion: Confusion,
    #[serde(skip)]
    is_low: bool,
    #[serde(skip)]
    caveat: Option<String>,
}

impl<'a> Agreement<'a> {
    /// Measures every criterion of `labels`, on `scale` or else on the labels' own.
    pub fn of(labels: &'a Labels, scale: Option<[i32; 2]>) -> Self {
        let mut problems = labels.invalid.clone();
        let criteria = labels.criteria().into_iter().map(|name| {
            let mut criterion = labels.blind(name, scale);
            problems.append(&mut criterion.off_scale);
            (name, CriterionAgreement::of(&criterion))
        });
        Self { criteria: criteria.collect(), problems, notes: labels.torn.clone() }
    }
}

impl<'a> CriterionAgreement<'a> {
    pub(super) fn of(criterion: &Criterion<'a>) -> Self {
        let names = criterion.items.iter().flat_map(|item| item.labels.keys().copied());
        let annotators = Vec::from_iter(names.collect::<BTreeSet<_>>());
        let mut shared: Vec<&RatedItem> =
            criterion.items.iter().filter(|item| item.labels.len() > 1).collect();
        let mut ratings = BTreeMap::<[&str; 2], Vec<(f64, f64)>>::new();
        for item in &shared {
            for (at, (first, a)) in item.labels.iter().enumerate() {
                for (second, b) in item.labels.iter().skip(at + 1) {
                    ratings.entry([*first, *second]).or_default().push((a.score.into(), b.score.into()));
                }
            }
        }
        let pairs: Vec<Pair> =
            ratings.iter().map(|(names, it)| Pair::of(*names, it, criterion.scale)).collect();
        let by_rater =
            |name: &&str| shared.iter().map(|it| Some(it.labels.get(name)?.score.into())).collect();
        let alpha =
            stats::krippendorff_alpha(&annotators.iter().map(by_rater).collect::<Vec<_>>(), Level::Ordinal);
        let items = shared.len();
        shared.retain(|item| range(item) > 0);
        shared.sort_by_key(|item| Reverse(range(item)));
        let mut agreement = Self {
            items,
            labelled_items: criterion.items.len(),
            annotators,
            scale: criterion.scale,
            alpha: alpha.ok().flatten().filter(|_| items > 1),
            needs_sharper_levels: pairs.iter().any(|pair| pair.is_low),
            pairs,
            disagreements: shared.into_iter().take(MOST_DISPUTED).cloned().collect(),
            notes: criterion.notes(),
        };
        agreement.explain();
        agreement
    }

    fn explain(&mut self) {
        self.notes.extend(self.pairs.iter().filter_map(|pair| pair.caveat.clone()));
        self.notes.push(match self.annotators[..] {
            [] => "No label can be used.".into(),
            [only] => format!("Only one annotator, {only}, has labels; agreement needs a second person on the same items."),
            _ if self.items == 0 => "The annotators' labels do not overlap: no item has two. \
                                     `evalstand review` on the labels file deals out the items of the others."
                .into(),
            _ if self.needs_sharper_levels => "The people do not agree well (kappa under 0.6): the rubric needs sharper \
                                               levels. Talk through the items above, and write down what decides them."
                .into(),
            _ => return,
        });
    }
}

impl<'a> Pair<'a> {
    fn of(annotators @ [first, second]: [&'a str; 2], ratings: &[(f64, f64)], scale: [i32; 2]) -> Self {
        let (a, b): (Vec<f64>, Vec<f64>) = ratings.iter().copied().unzip();
        let [plain, quadratic] = [Weights::Plain, Weights::Quadratic]
            .map(|weights| Kappa::of(&a, &b, weights, scale.map(f64::from)).ok().flatten());
        let items = count(ratings.len(), "item");
        let caveat = match plain {
            None if ratings.len() == 1 => Some("share only 1 item, which is too few for a kappa".into()),
            None => Some(format!(
                "gave all {items} the same score, so kappa is undefined; label some that differ"
            )),
            Some(Kappa { ci95: None, .. }) => {
                Some("have a kappa of 0 only because one of them gave every item the same score".into())
            }
            Some(_) => {
                (ratings.len() < FEW_ITEMS).then(|| format!("share only {items}, so their kappa is rough"))
            }
        };
        let telling = plain.filter(|kappa| kappa.ci95.is_some());
        Self {
            annotators,
            items: ratings.len(),
            kappa: plain.map(|kappa| kappa.value),
            kappa_ci95: plain.and_then(|kappa| kappa.ci95),
            interpretation: telling.map(|kappa| kappa.wording()),
            kappa_quadratic: quadratic.map(|kappa| kappa.value),
            kappa_quadratic_ci95: quadratic.and_then(|kappa| kappa.ci95),
            exact: mean_of(ratings, |a, b| f64::from(a == b)),
            mae: mean_of(ratings, |a, b| (a - b).abs()),
            confusion: Confusion::of(ratings, scale),
            is_low: telling.is_some_and(|kappa| kappa.is_low()),
            caveat: caveat.map(|caveat| format!("{first} and {second} {caveat}.")),
        }
    }
}

/// The mean of `measure` over at least one pair of ratings.
pub(super) fn mean_of(ratings: &[(f64, f64)], measure: impl Fn(f64, f64) -> f64) -> f64 {
    stats::accurate_sum(ratings.iter().map(|&(a, b)| measure(a, b))) / ratings.len() as f64
}

fn range(item: &RatedItem) -> u32 {
    let scores = || item.labels.values().map(|label| label.score);
    scores().max().zip(scores().min()).map_or(0, |(high, low)| high.abs_diff(low))
}
