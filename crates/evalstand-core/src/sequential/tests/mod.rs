//! Tests of the referee, which is driven as the engine drives it.

mod early_stop;
mod quick;
mod race;

use super::{Admission, Draws, Referee, Terms};
use crate::CaseResult;
use crate::compare::tests::support::tally;
use crate::event::{Event, RunInfo};
use crate::gate::Gate;
use crate::tally::Tally;

fn terms(before: &Tally, after: &[CaseResult], gate: &Gate, may_pass: bool, seed: u64) -> Terms {
    let cases = tally(after.iter().map(|it| CaseResult { scores: Vec::new(), ..it.clone() }));
    let draws = match may_pass {
        true => Draws::across_categories(&cases, Some(before), false, seed),
        false => Draws::shuffled(&cases, seed),
    };
    let gate = Gate { baseline: Some("baseline.json".into()), ..gate.clone() };
    Terms { run: RunInfo { gate, ..RunInfo::default() }, cases, draws, may_pass }
}

/// Makes the results of `after` one at a time. Returns how many, and the event that ended the run.
fn watch(before: &Tally, after: &[CaseResult], terms: Terms) -> (usize, Option<Event>) {
    let (key, order) = (terms.run.key(), Vec::from_iter(terms.draws.positions()));
    let mut referee = Referee::against(before, terms, |_| 1);
    for (made, position) in (1..).zip(order) {
        assert_eq!(referee.admit(key, position, 1, false), Admission::Now);
        if let Some(event) = referee.observe(key, &after[position]).pop() {
            return (made, Some(event));
        }
    }
    (after.len(), None)
}

fn median(mut values: Vec<usize>) -> usize {
    values.sort_unstable();
    values[values.len() / 2]
}
