//! [`PerTurn`]: applies a scorer to single turns of a conversation, and makes one score of theirs.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::text::NO_REPLY;
use super::{Sample, negated};
use crate::conversation::LATENCY;
use crate::trace::tool_spans_of_messages;
use crate::turns::Turns;
use crate::value::Value;
use crate::{CaseResult, Role, Score, Span, SpanKind};

/// Which of the assistant's turns a scorer is applied to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhichTurns {
    /// All of them. The worst decides.
    EachTurn,
    /// The last one.
    LastTurn,
}

impl WhichTurns {
    /// Its name in every language.
    pub fn name(self) -> &'static str {
        if self == Self::EachTurn { "each_turn" } else { "last_turn" }
    }

    /// The name that it gives to the scorer or score called `name`.
    pub fn rename(self, name: &str) -> String {
        if name.is_empty() { String::new() } else { format!("{}_{name}", self.name()) }
    }
}

/// How a scorer is applied to turns.
#[derive(Clone, Copy, Debug)]
pub struct PerTurn {
    pub which: WhichTurns,
    /// How many times the score of all the turns together is turned round.
    pub negations: usize,
}

/// One turn, as an output of its own.
pub struct TurnSample<'a> {
    pub number: u32,
    output: Value,
    traces: Cow<'a, [Span]>,
    whole: Sample<'a>,
}

impl TurnSample<'_> {
    /// The assistant's text, with the spans and the latency of this turn alone.
    pub fn sample(&self) -> Sample<'_> {
        let latency_ms =
            self.traces.iter().find(|it| it.is_turn()).and_then(|it| it.attributes.get(LATENCY)?.as_f64());
        Sample { output: &self.output, equal: None, traces: &self.traces, latency_ms, ..self.whole }
    }
}

impl PerTurn {
    /// The turns of `sample` that are to be scored, of which there is at least one.
    pub fn split<'a>(&self, sample: &Sample<'a>) -> Result<Vec<TurnSample<'a>>, String> {
        let turns = Turns::of(crate::turns::messages_in(sample.output)).ok_or_else(|| {
            format!("not measured: `{}` needs an output that is a list of chat messages", self.which.name())
        })?;
        let replies = turns.replies(&sample.case.input);
        let last = replies.len().checked_sub(1).ok_or(NO_REPLY)?;
        let chosen = replies.into_iter().skip(if self.which == WhichTurns::LastTurn { last } else { 0 });
        let alone = |reply: crate::turns::Reply| TurnSample {
            number: reply.turn,
            output: reply.text.into(),
            traces: spans_of(sample.traces, reply.turn, &turns.messages[reply.range.clone()]),
            whole: Sample { conversation: &turns.messages[..reply.range.end], ..*sample },
        };
        Ok(chosen.map(alone).collect())
    }

    /// The same turns as results of their own, each after its number.
    pub fn results(&self, whole: &CaseResult) -> Result<Vec<(u32, CaseResult)>, String> {
        let alone = |turn: TurnSample| {
            let (position, repeat, case, latency_ms) =
                (whole.position, whole.repeat, whole.case.clone(), turn.sample().latency_ms);
            let (output, traces) = (turn.output, turn.traces.into_owned());
            (
                turn.number,
                CaseResult { position, repeat, case, output, latency_ms, traces, ..CaseResult::default() },
            )
        };
        Ok(self.split(&Sample::of(whole))?.into_iter().map(alone).collect())
    }

    /// One score for each name among those of the `turns`: the worst, which says what turn it is of.
    pub fn combine(&self, turns: impl IntoIterator<Item = (u32, Vec<Score>)>) -> Vec<Score> {
        let mut by_name: Vec<Vec<(u32, Score)>> = Vec::new();
        for (turn, score) in
            turns.into_iter().flat_map(|(turn, all)| all.into_iter().map(move |it| (turn, it)))
        {
            let score = score
                .validate()
                .map_or_else(|problem| Score::error(&score.name, problem), |()| score.clone());
            match by_name.iter_mut().find(|scores| scores[0].1.name == score.name) {
                Some(scores) => scores.push((turn, score)),
                None => by_name.push(vec![(turn, score)]),
            }
        }
        by_name.into_iter().filter_map(worst).map(|score| self.finish(score)).collect()
    }

    /// Makes a score of the scorer into one of the wrapper.
    pub fn finish(&self, mut score: Score) -> Score {
        score.name = self.which.rename(&score.name);
        // The rating of one turn is not what a person's label of the whole conversation stands for.
        if let Some(mut facts) = score.judge.take() {
            facts.rating.iter_mut().for_each(|it| it.criterion = self.which.rename(&it.criterion));
            score = score.judged(*facts);
        }
        (0..self.negations).fold(score, |score, _| negated(score))
    }
}

/// An error outranks a failure, and a failure any value. Of equals, the first.
fn worst(scores: Vec<(u32, Score)>) -> Option<Score> {
    let failed = Vec::from_iter(scores.iter().filter(|it| it.1.passed == Some(false)).map(|it| it.0));
    let rank = |it: &Score| (!it.is_error(), it.passed != Some(false), it.value.unwrap_or(f64::INFINITY));
    let (turn, mut score) = scores.into_iter().reduce(|a, b| if rank(&b.1) < rank(&a.1) { b } else { a })?;
    if let Some(error) = &mut score.error {
        *error = format!("turn {turn}: {error}");
    } else if score.passed == Some(false) || score.value.is_some_and(|value| value < 1.0) {
        let others = Vec::from_iter(failed.iter().filter(|it| **it != turn).map(u32::to_string));
        let also = if others.is_empty() { String::new() } else { format!(" (and {})", others.join(", ")) };
        let cause = score.reason().map(|reason| format!(": {reason}")).unwrap_or_default();
        score = score.because(format!("turn {turn}{also}{cause}"));
    } else {
        return Some(score);
    }
    let score = score.with("turn", turn);
    Some(if failed.is_empty() { score } else { score.with("failed_turns", failed) })
}

/// The spans of the turn that has these `messages`. What went unseen may have been done in any turn.
fn spans_of<'a>(traces: &'a [Span], turn: u32, messages: &[Value]) -> Cow<'a, [Span]> {
    if !traces.iter().any(Span::is_turn) {
        let mut spans = tool_spans_of_messages(messages);
        if traces.iter().any(|it| it.role == Role::Task && !it.earlier) {
            let name = "is not a `conversation`, so its spans belong to no turn".into();
            spans.push(Span { name, cut: true, ..Span::default() });
        }
        return spans.into();
    }
    let is_own = |span: &Span| span.turn == Some(turn) || span.is_mark();
    let start = traces.iter().position(is_own).unwrap_or(0);
    let around = &traces[start..traces.iter().rposition(is_own).map_or(0, |last| last + 1)];
    // A bot that shows its tools in any turn has used none in a turn that shows none.
    let shows_tools =
        traces.iter().any(|it| it.kind == SpanKind::Tool && it.role == Role::Task && !it.earlier);
    if around.iter().all(is_own) && !shows_tools {
        return around.into();
    }
    let alone = |span: &Span| Span {
        kind: if span.is_turn() && shows_tools { SpanKind::Agent } else { span.kind },
        ..span.clone()
    };
    around.iter().filter(|it| is_own(it)).map(alone).collect()
}
