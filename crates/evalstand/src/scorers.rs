//! The built-in scorers, under the same names as in Python and YAML.

pub use evalstand_core::scorers::*;
pub use evalstand_engine::judges::catalog::*;
#[doc(hidden)]
pub use evalstand_engine::scoring::catalog::named;

use crate::api::Scorer;

/// Makes any scorer a check: it runs first, and a value with no verdict must be 1 to pass.
pub fn required<I, O, E>(scorer: impl Into<Scorer<I, O, E>>) -> Scorer<I, O, E> {
    scorer.into().required(1.0)
}

/// Passes what `scorer` fails. An error stays an error, and a value becomes 1 minus itself.
pub fn not_<I: 'static, O: 'static, E: 'static>(scorer: impl Into<Scorer<I, O, E>>) -> Scorer<I, O, E> {
    scorer.into().negated()
}

/// Applies `scorer` to the text of each of the assistant's turns. The worst turn decides, and is named.
pub fn each_turn<I, O, E>(scorer: impl Into<Scorer<I, String, E>>) -> Scorer<I, O, E> {
    scorer.into().per_turn(WhichTurns::EachTurn)
}

/// Applies `scorer` to the text of the assistant's last turn.
pub fn last_turn<I, O, E>(scorer: impl Into<Scorer<I, String, E>>) -> Scorer<I, O, E> {
    scorer.into().per_turn(WhichTurns::LastTurn)
}
