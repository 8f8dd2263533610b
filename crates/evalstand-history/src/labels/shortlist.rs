//! [`Tickets`]: enough of each result to tell which could be in a review's sample, without reading it again.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use evalstand_core::CaseResult;
use evalstand_core::value::fingerprint;

use super::queue::{draw_of, has_failed};
use super::{Item, Pick, ReviewOptions};

/// The results of one run, in groups within which a review ranks by the draw alone: by whether they
/// failed, and by which criteria were judged.
#[derive(Clone, Default)]
pub struct Tickets(HashMap<(bool, u64), Vec<Ticket>>);

#[derive(Clone)]
struct Ticket {
    key: u64,
    case_id: Arc<str>,
    position: usize,
    repeat: u32,
}

impl Tickets {
    pub fn add(&mut self, result: &CaseResult) {
        if result.error.is_none() {
            let criteria =
                result.scores.iter().filter_map(|score| Some(score.rating()?.criterion.as_str().into()));
            let group = (has_failed(result), criteria.fold(0, |seed, name| fingerprint(&name, seed)));
            self.0.entry(group).or_default().push(Ticket {
                key: Item::new(&result.case, result.output.clone()).key(),
                case_id: result.case.id.as_str().into(),
                position: result.position,
                repeat: result.repeat,
            });
        }
    }

    /// The positions and repeats of some results that include the whole sample. `None` where the
    /// sample depends on more than tickets hold.
    pub fn shortlist(&self, options: &ReviewOptions) -> Option<Vec<(usize, u32)>> {
        let first_drawn = |tickets: &Vec<Ticket>| {
            let drawn = tickets.iter().map(|it| (draw_of(it.key, it.repeat, &it.case_id, options.seed), it));
            let (mut drawn, mut seen) = (Vec::from_iter(drawn), HashSet::new());
            drawn.sort_unstable_by_key(|(draw, _)| *draw);
            let distinct = drawn.into_iter().filter(|(_, ticket)| seen.insert(ticket.key));
            Vec::from_iter(distinct.take(options.sample).map(|(_, it)| (it.position, it.repeat)))
        };
        (options.pick != Pick::Disagreements).then(|| self.0.values().flat_map(first_drawn).collect())
    }
}
