//! [`CasePage`]: all that is known of one result, laid out for a screen that scrolls.

use std::borrow::Cow;
use std::collections::HashSet;
use std::time::Duration;

use console::measure_text_width;
use evalstand_core::value::{self, Value};
use evalstand_core::{CaseResult, Span};
use similar::{ChangeTag, TextDiff};

use super::details::{
    Field, conversation_fields, failure_text, laid_out, score_field, span_fields, trace_facts, tree,
};
use super::steps::step_fields;
use super::{Line, Tone, inert};

/// How many bytes of each end of a huge text are laid out.
const REACH: usize = 16 << 10;
/// Two texts that share less than this are not marked word by word, which would mark nearly all.
const ALIKE: f32 = 0.3;
const INDENT: &str = "  ";

/// One result as lines of a given width.
#[derive(Debug, Default)]
pub struct CasePage {
    /// The lines, whose text is inert.
    pub lines: Vec<Line>,
    /// The line of each node of the trace tree that has something to open.
    pub nodes: Vec<usize>,
    width: usize,
}

impl CasePage {
    /// Lays out `result`, beside the one `before` it. The nodes in `open` show their messages.
    pub fn new(
        result: &CaseResult,
        before: Option<&CaseResult>,
        open: &HashSet<usize>,
        width: usize,
    ) -> Self {
        let mut page = Self { width, ..Self::default() };
        page.section("input", Tone::Plain, &laid_out(&result.case.input));
        let turns = conversation_fields(result).unwrap_or_default();
        let is_conversation = !turns.is_empty();
        page.labelled("conversation", turns.into_iter().map(|it| (it.label, it.tone, it.text)).collect());
        match (&result.error, &result.case.expected) {
            (None, Value::Null) if is_conversation => {}
            (None, expected) if is_conversation => page.section("expected", Tone::Plain, &laid_out(expected)),
            (Some(error), expected) => {
                page.section("error", Tone::Warning, &failure_text(error));
                if !expected.is_null() {
                    page.section("expected", Tone::Plain, &laid_out(expected));
                }
            }
            (None, Value::Null) => page.section("output", Tone::Plain, &laid_out(&result.output)),
            (None, expected) => page.side_by_side([("output", &result.output), ("expected", expected)]),
        }
        let scores = result.scores.iter().map(score_field).map(|it| (it.label, it.tone, it.text));
        page.labelled("scores", scores.collect());
        page.labelled(
            "steps",
            step_fields(result).into_iter().map(|it| (it.label, it.tone, it.text)).collect(),
        );
        if let Some(before) = before.filter(|it| it.output != result.output || it.error != result.error) {
            match (&before.error, &result.error) {
                (None, None) => {
                    page.side_by_side([("previous pass", &before.output), ("this pass", &result.output)])
                }
                (None, _) => page.section("previous pass", Tone::Plain, &laid_out(&before.output)),
                (Some(error), _) => page.section("previous pass", Tone::Warning, &error.message),
            }
        }
        let facts = result.columns.iter().chain(&result.case.metadata);
        let facts = facts.map(|(title, it)| (title.clone(), Tone::Plain, value::display(it).into()));
        page.labelled("about", facts.collect());
        if !result.printed.is_empty() {
            page.section("printed", Tone::Plain, result.printed.trim_end());
        }
        page.traces(&result.traces, open);
        page.lines.pop_if(|line| line.is_empty());
        page
    }

    /// Lays out the end of a reply that is still arriving.
    pub fn of_streamed(text: &Value, width: usize) -> Self {
        let mut page = Self { width, ..Self::default() };
        page.section("reply so far", Tone::Plain, &value::display(text));
        page
    }

    fn section(&mut self, title: &str, tone: Tone, text: &str) {
        self.lines.push(vec![(Tone::Strong, title.into())]);
        self.hanging(INDENT, INDENT, tone, text);
        self.lines.push(Line::new());
    }

    /// Adds `text`, with `first` before its first line and `rest` before the others.
    fn hanging(&mut self, first: &str, rest: &str, tone: Tone, text: &str) {
        let room = self.width.saturating_sub(measure_text_width(first));
        for (index, line) in wrap(&[(tone, &ends_of(text))], room).into_iter().enumerate() {
            self.lines.push([vec![(Tone::Dim, if index == 0 { first } else { rest }.into())], line].concat());
        }
    }

    fn labelled(&mut self, title: &str, fields: Vec<(String, Tone, String)>) {
        if !fields.is_empty() {
            self.lines.push(vec![(Tone::Strong, title.into())]);
            self.fields(INDENT, fields);
            self.lines.push(Line::new());
        }
    }

    fn fields(&mut self, lead: &str, fields: Vec<(String, Tone, String)>) {
        let label = |text: &str| super::clip(text, self.width / 3);
        let labels: Vec<String> = fields.iter().map(|(text, ..)| label(text)).collect();
        let widest = labels.iter().map(|label| measure_text_width(label)).max().unwrap_or(0) + 2;
        for (label, (_, tone, text)) in labels.iter().zip(&fields) {
            let first = format!("{lead}{label}{}", " ".repeat(widest - measure_text_width(label)));
            self.hanging(&first, &format!("{lead}{}", " ".repeat(widest)), *tone, text);
        }
    }

    /// Two values, with the words that only one of them has marked.
    fn side_by_side(&mut self, sides: [(&str, &Value); 2]) {
        let texts = sides.map(|(_, value)| ends_of(&laid_out(value)).into_owned());
        let diff =
            TextDiff::configure().timeout(Duration::from_millis(15)).diff_unicode_words(&texts[0], &texts[1]);
        let only_words =
            |tag| diff.iter_all_changes().filter(move |it| it.tag() == tag && it.value().trim() != "");
        let shorter = texts.iter().map(|text| text.split_whitespace().count()).min().unwrap_or(0);
        let is_alike = shorter < 4 || only_words(ChangeTag::Equal).count() as f32 >= ALIKE * shorter as f32;
        let room = self.width.saturating_sub(2 * INDENT.len() + 2) / 2;
        let [left, right] =
            [(ChangeTag::Delete, Tone::Bad), (ChangeTag::Insert, Tone::Good)].map(|(own, tone)| {
                let parts = diff.iter_all_changes().filter(|it| [own, ChangeTag::Equal].contains(&it.tag()));
                let parts = parts
                    .map(|it| (if it.tag() == own && is_alike { tone } else { Tone::Plain }, it.value()));
                wrap(&parts.collect::<Vec<_>>(), room)
            });
        let titles = format!("{:width$}{}", sides[0].0, sides[1].0, width = INDENT.len() + room + 1);
        self.lines.push(vec![(Tone::Strong, titles)]);
        for index in 0..left.len().max(right.len()) {
            let [left, right] = [&left, &right].map(|side| side.get(index).cloned().unwrap_or_default());
            let rule = format!("{} │ ", " ".repeat(room.saturating_sub(width_of(&left))));
            self.lines
                .push([vec![(Tone::Plain, INDENT.into())], left, vec![(Tone::Dim, rule)], right].concat());
        }
        self.lines.push(Line::new());
    }

    fn traces(&mut self, traces: &[Span], open: &HashSet<usize>) {
        self.lines.extend((!traces.is_empty()).then(|| vec![(Tone::Strong, "trace".into())]));
        for (trace, branch, lead) in tree(traces, INDENT.len()) {
            let is_open = open.contains(&self.nodes.len());
            let mut messages = span_fields(trace, if is_open { laid_out } else { |_| String::new() });
            messages.extend(trace.error.iter().map(|error| Field::new("error", error).toned(Tone::Warning)));
            let handle = match messages.is_empty() {
                true => "",
                false if is_open => "▾ ",
                false => "▸ ",
            };
            let tone = if trace.error.is_some() { Tone::Warning } else { Tone::Plain };
            let (name, facts) = (format!("{handle}{}", trace.name), trace_facts(trace));
            let room = self.width.saturating_sub(measure_text_width(&branch) + INDENT.len());
            self.nodes.extend((!messages.is_empty()).then_some(self.lines.len()));
            for (index, line) in wrap(&[(tone, &name), (Tone::Dim, &facts)], room).into_iter().enumerate() {
                let lead = if index == 0 { branch.clone() } else { lead.clone() + INDENT };
                self.lines.push([vec![(Tone::Dim, lead)], line].concat());
            }
            if is_open {
                self.fields(
                    &(lead + INDENT),
                    messages.into_iter().map(|it| (it.label, it.tone, it.text)).collect(),
                );
            }
        }
    }
}

fn ends_of(text: &str) -> Cow<'_, str> {
    if text.len() <= 3 * REACH {
        return text.into();
    }
    let (end, start) = (text.floor_char_boundary(REACH), text.floor_char_boundary(text.len() - REACH));
    format!("{}\n[… {} bytes left out …]\n{}", &text[..end], start - end, &text[start..]).into()
}

/// The columns that `line` fills.
pub fn width_of(line: &Line) -> usize {
    line.iter().map(|(_, text)| measure_text_width(text)).sum()
}

/// `parts` made inert, and broken into lines of at most `width` columns, between words where possible.
pub fn wrap(parts: &[(Tone, &str)], width: usize) -> Vec<Line> {
    let (width, mut lines, mut line, mut used) = (width.max(8), Vec::new(), Line::new(), 0);
    for (tone, text) in parts {
        for piece in text.split_inclusive([' ', '\n']) {
            let bare = piece.strip_suffix('\n').map(|it| it.strip_suffix('\r').unwrap_or(it));
            let spaced = bare.unwrap_or(piece).replace('\t', "    ");
            let spelled = inert(&spaced);
            let word = textwrap::core::Word::from(&spelled);
            let fragments = if word.word.is_empty() { vec![word] } else { word.break_apart(width).collect() };
            for fragment in fragments {
                let needed = measure_text_width(fragment.word);
                if used + needed > width {
                    lines.push(std::mem::take(&mut line));
                    used = 0;
                }
                let space = fragment.whitespace.len().min(width.saturating_sub(used + needed));
                used += needed + space;
                if line.last().is_none_or(|(last, _)| last != tone) {
                    line.push((*tone, String::new()));
                }
                if let Some((_, text)) = line.last_mut() {
                    text.extend([fragment.word, &fragment.whitespace[..space]]);
                }
            }
            if bare.is_some() {
                lines.push(std::mem::take(&mut line));
                used = 0;
            }
        }
    }
    if !line.is_empty() || lines.is_empty() {
        lines.push(line);
    }
    lines
}
