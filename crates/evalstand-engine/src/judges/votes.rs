//! [`poll`]: asks for votes until no further one could move their median.

use evalstand_core::value::Object;
use futures_util::future::join_all;

use super::ask::Fault;

/// One answer of a judge.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Vote {
    /// On the measure's own scale.
    pub value: f64,
    /// What goes with it in the score's metadata.
    pub details: Object,
}

/// The outcome of a poll.
pub(super) struct Poll {
    /// The median of all the planned votes, unless it depends on one that failed.
    pub median: Option<f64>,
    pub votes: Vec<Vote>,
    pub faults: Vec<Fault>,
}

pub(super) async fn poll<F>(planned: u32, scale: [f64; 2], vote: impl Fn(u32) -> F) -> Poll
where
    F: Future<Output = Result<Vote, Fault>>,
{
    let mut poll = Poll { median: None, votes: Vec::new(), faults: Vec::new() };
    // Nothing short of a majority can settle a median, so that many are asked for at once.
    let majority = planned / 2 + 1;
    let mut numbers = 0..majority;
    loop {
        for outcome in join_all(numbers.clone().map(&vote)).await {
            match outcome {
                Ok(vote) => poll.votes.push(vote),
                Err(fault) => poll.faults.push(fault),
            }
        }
        let [lowest, highest] = scale.map(|rest| median_with(&poll.votes, planned as usize, rest));
        poll.median = (lowest == highest).then_some(lowest);
        if poll.median.is_some() || numbers.end == planned || poll.faults.len() as u32 > planned - majority {
            return poll;
        }
        numbers = numbers.end..numbers.end + 1;
    }
}

/// The median of `planned` votes, if all the missing ones were `rest`.
fn median_with(votes: &[Vote], planned: usize, rest: f64) -> f64 {
    let mut values: Vec<f64> = votes.iter().map(|vote| vote.value).collect();
    values.resize(planned, rest);
    values.sort_by(f64::total_cmp);
    values[(planned - 1) / 2].midpoint(values[planned / 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The median of `ratings`, in which 0 is a vote that fails, and how many were asked for.
    fn run(ratings: &[u32]) -> (Option<f64>, usize) {
        let vote = |number: u32| {
            std::future::ready(match ratings[number as usize] {
                0 => Err(String::new().into()),
                rating => Ok(Vote { value: rating.into(), details: Object::new() }),
            })
        };
        let poll = pollster::block_on(poll(ratings.len() as u32, [1.0, 5.0], vote));
        (poll.median, poll.votes.len() + poll.faults.len())
    }

    #[test]
    fn a_poll_stops_once_the_median_is_settled() {
        assert_eq!(run(&[4, 4, 1]), (Some(4.0), 2));
        assert_eq!(run(&[5, 2, 4]), (Some(4.0), 3));
        assert_eq!(run(&[3, 4]), (Some(3.5), 2));
        assert_eq!(run(&[2, 4, 4, 4, 1]), (Some(4.0), 4));
    }

    #[test]
    fn a_failed_vote_is_an_error_unless_it_could_not_have_mattered() {
        assert_eq!(run(&[0]), (None, 1));
        assert_eq!(run(&[0, 4, 4]), (Some(4.0), 3));
        assert_eq!(run(&[0, 4, 5]), (None, 3));
        assert_eq!(run(&[0, 0, 5]), (None, 2));
    }

    #[test]
    fn stopping_early_never_changes_the_median() {
        for size in 1..=5 {
            for code in 0..5_u32.pow(size) {
                let mut ratings: Vec<u32> = (0..size).map(|place| code / 5_u32.pow(place) % 5 + 1).collect();
                let (median, _) = run(&ratings);
                ratings.sort_unstable();
                let middle = ratings[(ratings.len() - 1) / 2] + ratings[ratings.len() / 2];
                assert_eq!(median, Some(f64::from(middle) / 2.0));
            }
        }
    }
}
