//! [`Failures`]: what `evalstand failures` found, and how it is drawn.

use std::io;

use evalstand_core::causes::{Cause, Gathering, Group};
use evalstand_core::wording::{pasteable, some_of};
use evalstand_core::{CaseResult, Usage};
use evalstand_history::store::Run;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::causes::{growth, size, went_wrong};
use super::details::{draw_fields, gist, shown};
use super::field::Field;
use super::figures::{self, count};
use super::turns::asked;
use super::{Screen, Tone, clip};

/// How many letters of each text an example keeps.
const EXAMPLE_WIDTH: usize = 300;
const MOST_GATHERINGS: usize = 3;

/// The failures of some runs, by cause.
#[derive(Default, Serialize)]
pub struct Failures {
    /// The runs that were read.
    pub runs: Vec<FailingRun>,
    /// The groups of them all, the largest first.
    pub groups: Vec<FailureGroup>,
    /// The files that the latest command could not load, if no run was named.
    pub unloaded: Vec<String>,
    /// The model calls of `--explain`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

/// A run that was read.
pub struct FailingRun {
    /// The run.
    pub run: Run,
    /// The id of the run that its groups are set against.
    pub baseline: Option<String>,
    /// Where its failures gather, whatever their cause.
    pub gatherings: Vec<Gathering>,
    /// If its cases were picked, the id of the whole run before it, unless nothing went wrong there.
    pub red_whole_run: Option<String>,
}

/// A group, with what helps to understand it.
#[derive(Serialize)]
pub struct FailureGroup {
    /// Its run's id.
    pub run: String,
    /// Its cause and its cases.
    #[serde(flatten)]
    pub group: Group,
    /// The results of its first cases.
    pub examples: Vec<Example>,
    /// Where it gathers. Only the largest groups are searched.
    pub gatherings: Option<Vec<Gathering>>,
    /// What a model made of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
}

/// One result that went wrong, with its texts cut short.
#[derive(Serialize)]
pub struct Example {
    case_id: String,
    repeat: u32,
    input: String,
    expected: Option<String>,
    output: Option<String>,
    /// The error, or the scorer's reason.
    reason: Option<String>,
    tool_error: Option<String>,
}

/// The themes that a model saw in some cases of a group.
#[derive(Default, Serialize)]
pub struct Explanation {
    /// The model, whose words the themes' names are.
    pub model: String,
    /// How many cases it was shown.
    pub cases_read: usize,
    /// The largest first. No case is in two.
    pub themes: Vec<Theme>,
    /// How many ids it cited that it had not been shown. They count for nothing.
    pub unknown_ids: usize,
    /// Why there are no themes.
    pub error: Option<String>,
}

/// Some cases that a model says went wrong in one way.
#[derive(Serialize)]
pub struct Theme {
    /// The model's words.
    pub name: String,
    /// How many `cases` there are.
    pub count: usize,
    /// The ids that it cited, and had been shown.
    pub cases: Vec<String>,
}

impl Serialize for FailingRun {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (run, mut fields) = (&self.run, serializer.serialize_map(None)?);
        fields.serialize_entry("id", &run.id)?;
        fields.serialize_entry("eval", &run.info.eval)?;
        fields.serialize_entry("variant", &run.info.variant)?;
        fields.serialize_entry("status", &run.status)?;
        fields.serialize_entry("partial", &run.info.partial)?;
        fields.serialize_entry("total", &run.summary.overall.total)?;
        fields.serialize_entry("failed", &run.summary.overall.counts.failed)?;
        fields.serialize_entry("errors", &run.summary.overall.counts.errors)?;
        fields.serialize_entry("findings", &run.verdict.as_ref().map(|verdict| &verdict.findings))?;
        fields.serialize_entry("baseline", &self.baseline)?;
        fields.serialize_entry("gatherings", &self.gatherings)?;
        fields.end()
    }
}

impl From<&CaseResult> for Example {
    fn from(result: &CaseResult) -> Self {
        let (cause, cut) = (Cause::of(result), |text: &str| clip(text, EXAMPLE_WIDTH));
        let reason = cause.as_ref().and_then(|cause| match cause.score {
            Some(score) if !score.is_error() => score.reason(),
            _ => Some(&cause.message),
        });
        Self {
            case_id: result.case.id.clone(),
            repeat: result.repeat,
            input: cut(&asked(&result.case.input).unwrap_or_else(|| shown(&result.case.input))),
            expected: (!result.case.expected.is_null()).then(|| cut(&shown(&result.case.expected))),
            output: result.error.is_none().then(|| cut(&gist(&result.output))),
            reason: reason.map(cut),
            tool_error: cause.as_ref().and_then(|cause| cause.failed_tool?.error.as_deref()).map(cut),
        }
    }
}

impl Failures {
    /// Draws each run with its `most` largest groups. `db` is the flag by which a command finds their history.
    pub fn draw(&self, screen: &mut Screen, most: usize, db: &str) -> io::Result<()> {
        for file in &self.unloaded {
            let text = format!("The latest command could not load {file}; `evalstand list` says why.");
            screen.line(&[(Tone::Bad, &text)])?;
            screen.gap()?;
        }
        for failing in &self.runs {
            let groups: Vec<_> = self.groups.iter().filter(|it| it.run == failing.run.id).collect();
            failing.draw(screen, groups.len(), db)?;
            let (drawn, rest) = groups.split_at(most.min(groups.len()));
            drawn.iter().try_for_each(|group| group.draw(screen))?;
            if !rest.is_empty() {
                let results = count(rest.iter().map(|it| it.group.count).sum::<usize>(), "result");
                let rest = format!("  and {results} of {}; -n shows more", count(rest.len(), "other cause"));
                screen.line(&[(Tone::Dim, &rest)])?;
                screen.gap()?;
            }
        }
        if let Some(usage) = &self.usage {
            let (calls, cost) = (count(usage.calls, "call"), figures::cost(usage));
            let text = match usage.calls {
                0 => "--explain made no call.".into(),
                _ => format!("--explain: {calls}, {} from the cache, cost {cost}.", usage.cached_calls),
            };
            screen.line(&[(Tone::Dim, &text)])?;
        }
        let Some(largest) = self.groups.first() else { return Ok(()) };
        let case = pasteable(&format!("{}:{}", largest.run, largest.group.cases[0]));
        let case = case.unwrap_or_else(|| format!("{}:CASE", largest.run));
        screen.line(&[(Tone::Dim, &format!("`evalstand show {case}{db}` shows one case."))])
    }
}

impl FailingRun {
    fn draw(&self, screen: &mut Screen, causes: usize, db: &str) -> io::Result<()> {
        let run = &self.run;
        let about = format!("  {} · {}", figures::about(run, true), run.started_text());
        screen.line(&[(Tone::Strong, &run.info.title()), (Tone::Dim, &about)])?;
        let mut outcome = format!("  {}", figures::outcome(&run.summary.overall));
        outcome.extend((causes > 0).then(|| format!(" · {}", count(causes, "cause"))));
        outcome.extend(self.baseline.iter().map(|id| format!(" · against {id}")));
        screen.line(&[(Tone::Plain, &outcome)])?;
        let findings = run.verdict.iter().flat_map(|verdict| &verdict.findings);
        let mut fields: Vec<_> =
            findings.map(|it| Field::new("gate", &it.message).toned(it.exit_code.into())).collect();
        if went_wrong(run) == 0 {
            let next = match fields.is_empty() {
                true => String::new(),
                false => format!("; `evalstand show {}` has the lowest scores", run.id),
            };
            fields.push(Field::new("causes", format!("no result failed or ended in an error{next}")));
        }
        fields.extend(self.red_whole_run.iter().map(|id| {
            Field::new(
                "earlier",
                format!("`evalstand failures {id}{db}` has the causes of the last whole run"),
            )
        }));
        fields.extend(gathering_fields(&self.gatherings));
        draw_fields(screen, &fields, 2, false)?;
        screen.gap()
    }
}

impl FailureGroup {
    fn draw(&self, screen: &mut Screen) -> io::Result<()> {
        let (group, growth) = (&self.group, growth(&self.group));
        let growth = if growth.text.is_empty() {
            (growth.tone, String::new())
        } else {
            (growth.tone, format!(" ({})", growth.text))
        };
        let (size, cause) =
            (format!("  {}", size(group)), format!("  {}", clip(&group.cause, EXAMPLE_WIDTH)));
        screen.line(&[(group.status.into(), &size), (growth.0, &growth.1), (Tone::Strong, &cause)])?;
        let mut fields: Vec<Field> =
            gathering_fields(self.gatherings.as_deref().unwrap_or_default()).collect();
        fields.extend(self.explanation.iter().map(Explanation::field));
        let room = screen.width.saturating_sub(16);
        fields.extend(self.examples.iter().map(|it| Field::new("example", it.text(&group.cause, room))));
        fields.extend(group.rerun.iter().map(|command| Field::new("rerun", command)));
        draw_fields(screen, &fields, 4, true)?;
        screen.gap()
    }
}

fn gathering_fields(gatherings: &[Gathering]) -> impl Iterator<Item = Field> {
    gatherings.iter().take(MOST_GATHERINGS).map(|it| {
        let Gathering { key, value, failed, cases, other_failed, other_cases, .. } = it;
        let place = clip(&format!("{key}={value}"), 60);
        Field::new(
            "gathers",
            format!(
                "in {place}: {failed} of {cases} cases, against {other_failed} of the other {other_cases}"
            ),
        )
    })
}

impl Example {
    /// A line for the case, and one for each thing that `cause` does not say already.
    fn text(&self, cause: &str, room: usize) -> String {
        let mut first = format!("{}: {}", clip(&self.case_id, room / 2), clip(&self.input, room / 3));
        first.extend(self.output.iter().map(|output| format!(" → {output}")));
        let reason = self.reason.clone().filter(|reason| !cause.contains(reason));
        let tool_error = self.tool_error.as_ref().map(|error| format!("the tool said: {error}"));
        let rest = reason.into_iter().chain(tool_error).map(|line| format!("\n  {}", clip(&line, room - 2)));
        clip(&first, room) + &rest.collect::<String>()
    }
}

impl Explanation {
    fn field(&self) -> Field {
        let (model, read) = (clip(&self.model, 60), count(self.cases_read, "case"));
        if let Some(error) = &self.error {
            return Field::new("themes", format!("none: {}", clip(error, EXAMPLE_WIDTH)))
                .toned(Tone::Warning);
        }
        let mut text = format!("in the words of the model {model}, which read {read}:");
        for Theme { name, count, cases } in &self.themes {
            text += &format!("\n  {count}  \"{}\" ({})", clip(name, 120), clip(&some_of(cases), 80));
        }
        if self.unknown_ids > 0 {
            text += &format!("\n  left out: {} that it was not shown", count(self.unknown_ids, "cited id"));
        }
        Field::new("themes", text)
    }
}
