//! [`Metric`]: figures of a whole run, which are not means of its cases.

mod figures;
mod label;
mod predictions;

use std::collections::BTreeSet;

pub use figures::{Confusion, MetricSummary, RunMetrics};
pub(crate) use label::Label;
pub use predictions::{Guess, Labels, Predictions};
use serde::{Deserialize, Serialize};

use crate::scorers::Rule;
use crate::{Case, suggest};

/// The figures that [`Metric::Classification`] gives, each with the lowest value that it can have.
pub const FIGURES: [(&str, f64); 4] =
    [("accuracy", 0.0), ("macro_f1", 0.0), ("weighted_f1", 0.0), ("mcc", -1.0)];

/// The most labels that a classifier may have. Each run stores the square of their number.
pub const MOST_LABELS: usize = 500;

/// How many cases are looked at before a run. The gate sees to the rest.
const CHECKED_CASES: usize = 10_000;

/// Figures of a whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// Accuracy, macro and weighted F1, MCC, each label's precision and recall, and the confusion matrix.
    Classification,
}

/// Takes each output as a predicted label, and each expected value as the right one.
pub fn classification() -> Metric {
    Metric::Classification
}

impl std::str::FromStr for Metric {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        serde_json::from_value(name.into()).map_err(|_| {
            format!("there is no metric named `{name}`; {}", suggest::hint(name, ["classification"]))
        })
    }
}

impl Metric {
    /// What scores each result of an eval that has no scorers.
    #[doc(hidden)]
    pub fn scorer(self) -> impl Rule {
        label::RightLabel
    }

    /// Says why it cannot be measured on `cases`, before any money is spent.
    #[doc(hidden)]
    pub fn check(self, cases: impl Iterator<Item: AsRef<Case>>) -> Result<(), String> {
        let mut labels = Labels::default();
        for case in cases.take(CHECKED_CASES) {
            let case = case.as_ref();
            let name =
                label::expected(case).map_err(|problem| format!("the case `{}` {problem}", case.id))?;
            labels.learn(&name);
            if labels.are_too_many() {
                return Err(too_many_labels());
            }
        }
        Ok(())
    }
}

/// The labels that `cases` expect.
pub fn labels_of(cases: impl Iterator<Item: AsRef<Case>>) -> BTreeSet<String> {
    cases.filter_map(|case| Some(label::expected(case.as_ref()).ok()?.into_owned())).collect()
}

pub(crate) fn too_many_labels() -> String {
    format!(
        "the cases have more than {MOST_LABELS} different expected values, too many for `classification`; \
         score free text with a scorer such as `exact`"
    )
}

/// The lowest value of the figure called `name`, or why there is no such figure.
pub(crate) fn lowest(name: &str) -> Result<f64, String> {
    let found = FIGURES.iter().find(|(known, _)| *known == name).map(|(_, lowest)| *lowest);
    found.ok_or_else(|| {
        format!("no metric is named `{name}`; {}", suggest::hint(name, FIGURES.map(|it| it.0)))
    })
}
