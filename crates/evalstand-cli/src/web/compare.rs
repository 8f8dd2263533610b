//! A comparison as the API and the offline report give it.

use evalstand::internal::report::{Said, laid_out};
use evalstand::{Object, Run, Value};
use evalstand_history::compared::{Compared, FlipOutputs};
use serde_json::json;

use super::texts::diff;

/// How many ids of each list are sent. A run of a sample against a whole one differs by thousands.
const LISTED: usize = 100;

/// What `compare --output json` prints, with long lists cut and the flips' outputs set against each other.
pub fn shown(compared: &Compared, after: Option<&Run>) -> Value {
    let mut shown = super::figures::comparison(compared, after);
    let mut counts = Object::new();
    for list in ["edited", "added", "removed", "now_errors", "errored_before", "unvouched_failures"] {
        if let Some(ids) = shown[list].as_array_mut() {
            counts.insert(list.into(), ids.len().into());
            ids.truncate(LISTED);
        }
    }
    shown["counts"] = counts.into();
    shown["flip_outputs"] = compared.flip_outputs.iter().map(flip_texts).collect();
    shown
}

fn flip_texts(flip: &FlipOutputs) -> Value {
    let [input, before, after] = [&flip.input, &flip.before, &flip.after].map(|it| it.as_ref().map(laid_out));
    let diff = flip.before.as_ref().zip(flip.after.as_ref()).and_then(|(before, after)| diff(before, after));
    let [before_turns, after_turns] = [&flip.before, &flip.after].map(|it| Said::all(it.as_ref()?));
    json!({
        "before_turns": before_turns, "after_turns": after_turns,
        "case_id": flip.case_id, "input": input, "before": before, "after": after, "diff": diff,
        "before_repeat": flip.before_repeat, "after_repeat": flip.after_repeat,
    })
}
