//! [`Cause`]: the first fault of one result.

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::message;
use crate::value::Value;
use crate::{CaseResult, Role, Score, Span, SpanKind, Status};

const CAUSED_BY: &str = "caused by";

/// The first fault of one result.
#[derive(Clone, Debug)]
pub struct Cause<'a> {
    /// `Error` or `Failed`.
    pub status: Status,
    /// The score, unless the task raised.
    pub score: Option<&'a Score>,
    /// The user's innermost frame, as `file:line in function`.
    pub place: Option<&'a str>,
    /// The tool that the score names as `tool` in its metadata, or else that of `failed_tool`.
    pub tool: Option<&'a str>,
    /// [`failed_tool`], unless the score names a tool.
    pub failed_tool: Option<&'a Span>,
    /// The error, or the `cause` that the score states, or its reason. A judge's reasoning is no part of it, since no two are alike.
    pub message: Cow<'a, str>,
    /// A hash of all but the message.
    pub(super) source: u64,
    /// A hash of all, without the message's particulars.
    pub(super) key: u64,
}

impl<'a> Cause<'a> {
    /// `None` unless `result` failed or ended in an error. It reads only the error, the scores, and the name,
    /// kind, role and error of spans.
    pub fn of(result: &'a CaseResult) -> Option<Self> {
        let status = Some(result.status()).filter(|status| *status <= Status::Failed)?;
        let is_fault =
            |it: &&Score| if status == Status::Error { it.is_error() } else { it.passed == Some(false) };
        let faults = result.scores.iter().filter(|_| result.error.is_none()).filter(is_fault);
        let score = faults.min_by_key(|it| (it.is_skipped(), it.judge.is_some()));
        let noted = |key: &str| score?.metadata.get(key);
        let noted_text = |key: &str| noted(key)?.as_str();
        let stated = noted_text("cause").filter(|_| status == Status::Failed);
        let (message, frames): (_, Vec<&str>) = match (&result.error, score) {
            (Some(error), _) => (Some(&*error.message), error.frames.iter().map(String::as_str).collect()),
            (_, Some(Score { error: Some(error), .. })) => {
                let frames = noted("frames").and_then(Value::as_array).into_iter().flatten();
                (Some(&**error), frames.filter_map(Value::as_str).collect())
            }
            _ if stated.is_some() => (stated, Vec::new()),
            (_, Some(Score { judge: Some(_), .. })) => (noted_text("choice"), Vec::new()),
            (_, Some(_)) => (noted_text("reason"), Vec::new()),
            (_, None) => (Some("no scorer gave a score"), Vec::new()),
        };
        let message = match (message.unwrap_or_default(), frames.iter().rfind(|it| it.starts_with(CAUSED_BY)))
        {
            (message, Some(root)) => format!("{message}, {root}").into(),
            (message, None) => Cow::Borrowed(message),
        };
        let own = frames.iter().take_while(|frame| !frame.starts_with(CAUSED_BY));
        let frame = own.last().and_then(|frame| Frame::read(frame)).unwrap_or_default();
        let failed_tool = noted_text("tool").is_none().then(|| failed_tool(&result.traces)).flatten();
        let tool = noted_text("tool").or(failed_tool.map(|span| &*span.name));
        let scorer = score.map_or("", |it| &it.name);
        let parts = [
            status.as_str(),
            scorer,
            tool.unwrap_or_default(),
            frame.file,
            frame.function,
            frame.code,
            stated.unwrap_or_default(),
        ];
        let source = parts.iter().fold(0, |seed, part| xxh3_64_with_seed(part.as_bytes(), seed));
        let error_type =
            message::error_type(&message).filter(|_| status == Status::Error).unwrap_or_default();
        let source = xxh3_64_with_seed(error_type.as_bytes(), source);
        let key = message::kind(&message, status == Status::Error, source);
        Some(Self { status, score, place: frame.place, tool, failed_tool, message, source, key })
    }
}

/// A frame, without what an edit elsewhere or another working folder would change.
#[derive(Default)]
struct Frame<'a> {
    place: Option<&'a str>,
    file: &'a str,
    function: &'a str,
    code: &'a str,
}

impl<'a> Frame<'a> {
    fn read(frame: &'a str) -> Option<Self> {
        let (place, code) = frame.split_once('\n').unwrap_or((frame, ""));
        let (line, function) = place.rsplit_once(" in ").unwrap_or((place, ""));
        let path = line.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == ':');
        let file =
            path.rsplit(['/', '\\']).next().filter(|file| file.contains('.') && !file.contains(": "))?;
        let has_line = line[path.len()..].strip_prefix(':').is_some_and(|number| !number.is_empty());
        has_line.then_some(Self { place: Some(place), file, function, code })
    }
}

/// The task's last call of a tool that failed, and that no later call of that tool made good.
pub fn failed_tool(spans: &[Span]) -> Option<&Span> {
    let mut made_good = foldhash::HashSet::default();
    let mut calls = spans
        .iter()
        .rev()
        .filter(|span| span.kind == SpanKind::Tool && span.role == Role::Task && !span.earlier);
    calls.find(|call| made_good.insert(&call.name) && call.error.is_some())
}
