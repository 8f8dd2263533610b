//! The spans of an application of which only the chat messages are known.

use super::answers::{self, Answer, Ask};
use super::tools::fill;
use crate::transcript::{Message, Part};
use crate::value::Value;
use crate::{Span, SpanKind};

/// A tool span for each tool call in `messages`, with its result. They have no ids and no times.
pub fn tool_spans_of_messages(messages: &[Value]) -> Vec<Span> {
    let (asks, answers) = answers::read(messages);
    tools(asks, answers).map(|(_, span)| span).collect()
}

/// The same, among a model span for each of the assistant's turns. Those name no model, so they are no
/// calls that a run counts or pays for. If a tool call may have gone unread, the trace is marked as cut.
pub fn spans_of_messages(messages: &[Value]) -> Vec<Span> {
    let (asks, answers) = answers::read(messages);
    let mut lack =
        answers.iter().any(|it| it.ask.is_none()).then_some("has a tool's result without its call");
    let (mut spans, mut tools) = (Vec::<Span>::new(), tools(asks, answers).peekable());
    // Some formats list a reply's reasoning, words and calls as items of their own.
    let mut turn: Option<usize> = None;
    for (at, message) in messages.iter().enumerate() {
        let message = Message::read(message);
        let is_unknown = message.as_ref().is_none_or(|it| it.parts.iter().any(Part::may_hide_a_tool));
        lack = lack.or(is_unknown.then_some("has a message in an unknown form"));
        let Some(message) = message.filter(|it| it.role == "assistant") else {
            turn = None;
            continue;
        };
        let turn = *turn.get_or_insert_with(|| {
            spans.push(Span {
                name: "assistant".into(),
                kind: SpanKind::Model,
                output: "".into(),
                ..Span::default()
            });
            spans.len() - 1
        });
        if let Value::String(said) = &mut spans[turn].output {
            said.push_str(&message.text());
        }
        while let Some((_, tool)) = tools.next_if(|(asked_at, _)| *asked_at <= at) {
            spans.push(tool);
        }
    }
    spans.extend(tools.map(|(_, span)| span));
    let lack = lack.filter(|_| !spans.is_empty());
    spans.extend(lack.map(|what| Span { unseen: false, ..Span::cut_mark(what) }));
    spans
}

/// Each with the position of the message that asked for it.
fn tools(asks: Vec<(usize, Ask)>, answers: Vec<Answer>) -> impl Iterator<Item = (usize, Span)> {
    let mut answered: Vec<Option<Answer>> = asks.iter().map(|_| None).collect();
    for answer in answers {
        if let Some((place, _)) = answer.ask {
            answered[place] = Some(answer);
        }
    }
    asks.into_iter().zip(answered).map(|((at, ask), answer)| {
        let mut span = Span::default();
        fill(&mut span, ask, answer);
        (at, span)
    })
}
