//! Statistics: intervals for one run, tests between two, and agreement between raters.

mod agreement;
mod betting;
mod classification;
mod correlation;
mod counts;
mod distribution;
mod error;
mod estimate;
mod kappa;
mod paired;
mod power;
mod ppi;
#[cfg(test)]
mod public_data;
mod random;
mod repeats;
mod sample;
#[cfg(test)]
mod tests;

pub use agreement::{Level, Weights, cohen_kappa, krippendorff_alpha};
pub(crate) use betting::{Bet, Lot, Urn};
pub use classification::{
    Classification, Figure, LabelFigures, Metrics, classification, paired_classification,
};
pub(crate) use classification::{
    Kinds, Margins, Predicted, classification_of, in_lowest_terms, paired_classification_of,
};
pub use correlation::spearman;
#[doc(hidden)]
pub use counts::{Counts, Moments};
pub(crate) use distribution::Z_95;
pub use error::StatsError;
pub use estimate::{Estimate, estimate};
pub use kappa::Kappa;
pub(crate) use paired::paired_test_on_scale;
pub use paired::{PairedTest, Test, holm, paired_test, sign_test};
pub use power::Power;
pub use ppi::{CorrectedMean, corrected_mean};
pub use repeats::{pass_all_k, pass_at_k};
pub use sample::{DUST, accurate_sum, percentile};
