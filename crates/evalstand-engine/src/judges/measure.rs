//! [`Measure`]: the way from one output to one score.

use std::borrow::Cow;

use evalstand_core::scorers::Sample;
use evalstand_core::scorers::reading::{
    as_text, output_data, output_text, scorable_expected, without_reasoning,
};
use evalstand_core::trace::Wanted;
use evalstand_core::transcript::Message;
use evalstand_core::turns::Turns;
use evalstand_core::value::{self, Value, number};
use evalstand_core::{Case, JudgeFacts, Rating, Score};
use serde_json::json;

use super::ask::{Asker, Fault};
use super::choice::Choices;
use super::prompt::{Form, Section};
use super::votes::{self, Poll, Vote};
use super::{Judge, Rubric, Sees, context, goal, prefers, retrieval, similarity, trajectory, transcript};
use crate::llm::{Caller, Request};

#[derive(Clone, Copy, Debug)]
pub(super) enum Method<'a> {
    Rubric(&'a Rubric),
    Choice(&'a Choices),
    Goal,
    Prefers,
    Faithfulness,
    ContextPrecision,
    ContextRecall,
    Similarity,
}

impl<'a> Method<'a> {
    pub fn name(self) -> &'a str {
        match self {
            Self::Rubric(rubric) => &rubric.name,
            Self::Choice(_) => "judge",
            Self::Goal => "goal_reached",
            Self::Prefers => "prefers",
            Self::Faithfulness => "faithfulness",
            Self::ContextPrecision => "context_precision",
            Self::ContextRecall => "context_recall",
            Self::Similarity => "semantic_similarity",
        }
    }

    /// What people rate by, where their labels can be set against its own.
    pub fn rubric(self) -> Option<&'a Rubric> {
        match self {
            Self::Rubric(rubric) => Some(rubric),
            Self::Goal => Some(&*goal::RUBRIC),
            _ => None,
        }
    }

    fn form(self) -> Form {
        match self {
            Self::Rubric(rubric) => super::rating::form(rubric),
            Self::Choice(choices) => choices.form(),
            Self::Goal => goal::form(),
            Self::Prefers => prefers::form(),
            Self::Faithfulness => retrieval::claims_form("output"),
            Self::ContextPrecision => retrieval::precision_form(),
            Self::ContextRecall => retrieval::claims_form("reference answer"),
            Self::Similarity => Form::default(),
        }
    }

    fn scale(self) -> [f64; 2] {
        if let Self::Rubric(rubric) = self { rubric.scale().map(f64::from) } else { [0.0, 1.0] }
    }
}

pub(super) struct Measure<'a> {
    pub judge: &'a Judge,
    pub name: &'a str,
    pub method: Method<'a>,
    pub model: &'a str,
}

impl Measure<'_> {
    fn form(&self) -> Form {
        let mut form = self.method.form();
        form.task.extend((self.judge.sees == Sees::Trace).then_some(trajectory::INSTRUCTION));
        form
    }

    /// Changes with the model, the instructions and the worth of the labels: with what a value means.
    pub fn fingerprint(&self) -> String {
        let worth = if let Method::Choice(choices) = self.method { &*choices.labels } else { &[] };
        let model = evalstand_llm::plain_name(self.model);
        let parts = json!([model, self.form().instructions(), self.judge.include_expected, worth]);
        format!("{:016x}", value::fingerprint(&parts, 0))
    }

    /// The score of a case that the measure does not apply to.
    fn inapplicable(&self, case: &Case) -> Option<Score> {
        let skip = || Score { name: self.name.into(), ..Score::skip("the case has no goal") };
        (matches!(self.method, Method::Goal) && goal::of(case).is_none()).then(skip)
    }

    pub fn skipped(&self, case: &Case, check: &str) -> Score {
        let score = self.bottom(format!("not judged, since `{check}` failed"), true);
        self.inapplicable(case).unwrap_or(Score { passed: score.passed.map(|_| false), ..score })
    }

    pub async fn take(&self, sample: &Sample<'_>, caller: &Caller) -> Score {
        if let Some(skip) = self.inapplicable(sample.case) {
            return skip;
        }
        let sections = match self.sections(sample) {
            Ok(sections) => sections,
            Err(problem) => return self.signed(Score::error(self.name, problem), None, false),
        };
        if let Some(reason) = self.nothing_to_judge(&sections) {
            return self.bottom(reason.into(), false);
        }
        let (form, caller) = (self.form(), caller.inside(self.name));
        let polling = votes::poll(self.judge.votes, self.method.scale(), |number| {
            let template = Request { model: self.model.into(), ..self.judge.template.clone() };
            self.vote(Asker { caller: caller.for_vote(number), template, form: &form }, &sections)
        });
        let poll = polling.await;
        let (point, mut score) = (poll.median, self.conclude(poll));
        if sections.iter().any(|(tag, text)| tag == "trace" && text.starts_with(trajectory::SHORTENED)) {
            let reason = format!("[on a shortened trace] {}", score.reason().unwrap_or_default());
            score = score.because(reason.trim_end()).with("trace_shortened", true);
        }
        caller.leave(score.error.clone());
        self.signed(score, point, false)
    }

    /// What the judge is shown, or why the output cannot be measured.
    fn sections<'s>(&self, sample: &Sample<'s>) -> Result<Vec<Section<'s>>, String> {
        let section = |tag: &'static str, text: Cow<'s, str>| (Cow::Borrowed(tag), text);
        let output = || output_text(sample).map(|text| section("output", text));
        let optional_reference = || {
            let expected = self.judge.expected.as_ref().map_or_else(|| scorable_expected(sample), Ok)?;
            let answer = without_reasoning(expected).unwrap_or(Cow::Borrowed(expected));
            let text = Cow::from(as_text(&answer).into_owned());
            Ok::<_, String>((!text.trim().is_empty()).then(|| section("reference_answer", text)))
        };
        let reference = || {
            optional_reference()?
                .ok_or_else(|| "not measured: the case has no expected value; give it one".to_owned())
        };
        let offered_reference = || if self.judge.include_expected { optional_reference() } else { Ok(None) };
        let passages = || {
            let passages = context::passages(
                sample,
                match (&self.judge.span, self.method) {
                    (Some(name), _) => Wanted::Span(name),
                    (None, Method::Faithfulness) => Wanted::Given,
                    (None, _) => Wanted::Retrieved,
                },
            )?;
            Ok::<_, String>(
                (1..).zip(passages).map(|(number, text)| (format!("passage_{number}").into(), text.into())),
            )
        };
        let whole_output = || {
            let data = output_data(sample)?;
            let Some(turns) = Turns::of(sample.output) else {
                return Ok::<_, String>(vec![section("output", value::as_text(&data).into_owned().into())]);
            };
            let lines = transcript::lines(turns.read.iter().map(|(_, message)| message))?;
            Ok(vec![section("note", transcript::NOTE.into()), section("output", lines.into())])
        };
        // What a single turn answers is the conversation before it.
        let before = Vec::from_iter(sample.conversation.iter().filter_map(Message::read));
        let asked = before.iter().rposition(|message| message.role == "user");
        let mut sections = vec![match (self.method, asked, &sample.case.input) {
            (Method::Goal, ..) => section("goal", goal::of(sample.case).unwrap_or_default().into()),
            (_, Some(asked), _) => section("question", transcript::lines(before[..=asked].iter())?.into()),
            (.., Value::Null) => section("question", "".into()),
            (.., input) => section("question", value::display(input)),
        }];
        match self.method {
            Method::Prefers | Method::Similarity | Method::Choice(Choices { needs_expected: true, .. }) => {
                sections.extend([reference()?, output()?]);
            }
            Method::Rubric(_) | Method::Choice(_) | Method::Goal => {
                sections.extend(offered_reference()?.into_iter().chain(whole_output()?))
            }
            Method::Faithfulness => sections.extend(passages()?.chain([output()?])),
            Method::ContextRecall => sections.extend(passages()?.chain([reference()?])),
            Method::ContextPrecision => sections.extend(passages()?.chain(offered_reference()?)),
        }
        if self.judge.sees == Sees::Trace {
            sections.insert(1, section("trace", trajectory::lines(sample)?.into()));
        }
        Ok(sections)
    }

    /// Why the value is 0 whatever a model would say.
    fn nothing_to_judge(&self, sections: &[Section]) -> Option<&'static str> {
        match self.method {
            Method::ContextPrecision | Method::ContextRecall if passage_count(sections) == 0 => {
                Some("nothing was retrieved")
            }
            Method::Similarity if sections[2].1.trim().is_empty() => Some("the output is empty"),
            _ => None,
        }
    }

    async fn vote(&self, asker: Asker<'_>, sections: &[Section<'_>]) -> Result<Vote, Fault> {
        match self.method {
            Method::Rubric(rubric) => asker.ask(sections, |text| super::rating::read(rubric, text)).await,
            Method::Choice(choices) => asker.ask(sections, |text| choices.read(text)).await,
            Method::Goal => asker.ask(sections, goal::read).await,
            Method::Prefers => prefers::vote(&asker, sections).await,
            Method::Faithfulness | Method::ContextRecall => {
                let vote = asker.ask(sections, retrieval::read_claims).await?;
                vote.ok_or_else(|| {
                    "not measured: the judge found no claim of fact to check".to_owned().into()
                })
            }
            Method::ContextPrecision => {
                asker.ask(sections, |text| retrieval::read_precision(text, passage_count(sections))).await
            }
            Method::Similarity => similarity::vote(&asker, [&sections[2].1, &sections[1].1]).await,
        }
    }

    fn conclude(&self, Poll { median, votes, faults }: Poll) -> Score {
        let mut score = match (median, faults.first()) {
            (Some(median), _) => {
                let distance = |vote: &&Vote| (vote.value - median).abs();
                let nearest = votes.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
                let mut score = self.scored(median);
                score.metadata.extend(nearest.into_iter().flat_map(|vote| vote.details.clone()));
                score
            }
            (None, fault) => Score::error(self.name, fault.map_or("no vote was cast", |it| &it.message)),
        };
        if let Some(raw_reply) = faults.iter().find_map(|fault| fault.raw_reply.clone()) {
            score = score.with("raw_reply", raw_reply);
        }
        if self.judge.votes == 1 {
            return score;
        }
        let values = || votes.iter().map(|vote| vote.value);
        let spread =
            values().reduce(f64::max).zip(values().reduce(f64::min)).map(|(high, low)| number(high - low));
        score = score.with("votes", values().map(number).collect::<Value>()).with("spread", spread);
        if !faults.is_empty() {
            score =
                score.with("failed_votes", faults.into_iter().map(|fault| fault.message).collect::<Value>());
        }
        score.with("vote_details", votes.into_iter().map(|vote| vote.details).collect::<Value>())
    }

    /// The score for a point on the measure's scale. The verdict is decided here, never by the model.
    fn scored(&self, point: f64) -> Score {
        let [low, high] = self.method.scale();
        let score = Score::graded(self.name, (point - low) / (high - low));
        let Method::Rubric(rubric) = self.method else {
            return Score { passed: self.judge.passing_value().map(|least| point >= least), ..score };
        };
        let threshold = self.judge.threshold.unwrap_or_else(|| rubric.passing_rating());
        Score { passed: Some(point >= threshold), ..score }.with("threshold", number(threshold))
    }

    /// The score at the bottom of the scale, for which no model is asked.
    fn bottom(&self, reason: String, skipped: bool) -> Score {
        let low = self.method.scale()[0];
        self.signed(self.scored(low).because(reason), Some(low), skipped)
    }

    fn signed(&self, score: Score, point: Option<f64>, skipped: bool) -> Score {
        let rating = self.method.rubric().zip(point).map(|(it, points)| Rating {
            criterion: it.name.clone(),
            points,
            scale: it.scale(),
        });
        score.judged(JudgeFacts {
            model: self.model.into(),
            fingerprint: self.fingerprint(),
            rating,
            skipped,
        })
    }
}

fn passage_count(sections: &[Section]) -> usize {
    sections.iter().filter(|(tag, _)| tag.starts_with("passage")).count()
}
