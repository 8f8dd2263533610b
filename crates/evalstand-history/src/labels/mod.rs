//! People's labels, and what they say of each other and of the judges.
//!
//! A [`Review`] deals out items and appends each [`Label`] to the labels file. [`Labels`] reads that file,
//! [`Agreement`] sets the people against each other, and a [`Calibration`] sets a judge against them.

mod agreement;
mod appraise;
mod calibration;
mod confusion;
mod file;
mod import;
mod label;
mod queue;
mod read;
mod review;
mod shortlist;
mod stored;

pub use self::agreement::{Agreement, CriterionAgreement, Pair};
pub use self::calibration::{Calibration, Ceiling, FEWEST_LABELS, Miss, standing};
pub use self::confusion::Confusion;
pub use self::file::{append, retract};
pub use self::label::{DEFAULT_CRITERION, Item, Label, Origin, Pick, default_annotator};
pub use self::read::{Criterion, Labels, RatedItem};
pub use self::review::{Progress, Reveal, Review, ReviewOptions, find_rubric};
pub use self::shortlist::Tickets;
