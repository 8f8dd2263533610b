//! A part of a run: [`OneCase`] with its repeats, or a [`Breakdown`] by a key of the metadata.

use std::io;

use evalstand_core::summary::Group;
use evalstand_core::value::{self, Value};
use evalstand_core::{CaseResult, Span};
use evalstand_history::store::Run;
use serde_json::json;

use super::details::{draw_fields, draw_traces, input_field, outcome_fields, shown};
use super::field::Field;
use super::terminal::{draw_table, results_table};
use super::{Exported, Screen, Tone, figures};

/// How many bytes of each end of a long text are shown, unless all are asked for.
const REACH: usize = 1000;

/// One case of a run.
pub struct OneCase<'a> {
    /// The run.
    pub run: &'a Run,
    /// The case's results, of which there is at least one.
    pub repeats: Vec<CaseResult>,
}

/// The figures of a run for each value of one key.
pub struct Breakdown<'a> {
    /// The run.
    pub run: &'a Run,
    /// The key.
    pub key: &'a str,
    /// Each value's figures. `None` stands for the cases that have no value.
    pub groups: Vec<(Option<String>, Group)>,
}

fn heading(run: &Run) -> Value {
    let info = &run.info;
    json!({"run": run.id, "eval": info.eval, "variant": info.variant, "status": run.status, "partial": info.partial})
}

fn draw_heading(screen: &mut Screen, run: &Run) -> io::Result<()> {
    screen.line(&[
        (Tone::Strong, &run.info.title()),
        (Tone::Plain, "  "),
        (Tone::Dim, &figures::about(run, true)),
    ])
}

impl OneCase<'_> {
    /// What `--output json` prints.
    pub fn json(&self) -> Value {
        let mut document = heading(self.run);
        document["case_id"] = json!(self.repeats[0].case.id);
        document["results"] = json!(self.repeats.iter().map(Exported::from).collect::<Vec<_>>());
        document
    }

    /// Draws the case, its repeats side by side, and each that differs from those before it.
    pub fn draw(&self, screen: &mut Screen, full: bool) -> io::Result<()> {
        let case = &self.repeats[0].case;
        let draw = |screen: &mut Screen, mut fields: Vec<Field>, indent| {
            fields.iter_mut().filter(|_| !full).for_each(|field| keep_ends(&mut field.text));
            draw_fields(screen, &fields, indent, true)
        };
        draw_heading(screen, self.run)?;
        let mut fields = vec![Field::new("case", &case.id), input_field(&case.input)];
        fields.extend((!case.expected.is_null()).then(|| Field::new("expected", shown(&case.expected))));
        fields.extend(case.metadata.iter().map(|(key, it)| Field::new(key, value::display(it))));
        draw(screen, fields, 2)?;
        screen.gap()?;
        if self.repeats.len() > 1 {
            draw_table(screen, &results_table(self.run, &self.repeats).without(&["difficulty"]))?;
        }
        let mut alike: Vec<Vec<&CaseResult>> = Vec::new();
        for result in &self.repeats {
            match alike.iter_mut().find(|others| !full && look_alike(others[0], result)) {
                Some(others) => others.push(result),
                None => alike.push(vec![result]),
            }
        }
        for results in alike {
            let (first, status) = (results[0], results[0].status());
            let numbers = results.iter().map(|it| it.repeat.to_string()).collect::<Vec<_>>().join(", ");
            let which =
                if self.run.info.repeat > 1 { format!(" in repeat {numbers}") } else { String::new() };
            screen.line(&[(Tone::Plain, "  "), (status.into(), status.as_str()), (Tone::Plain, &which)])?;
            draw(screen, outcome_fields(first, &Value::Null), 4)?;
            draw_traces(screen, &first.traces, 4, full)?;
            screen.gap()?;
        }
        Ok(())
    }
}

/// Whether two results differ in nothing that is drawn but times and costs.
fn look_alike(a: &CaseResult, b: &CaseResult) -> bool {
    let is_same_step =
        |(a, b): (&Span, &Span)| a.name == b.name && a.error == b.error && a.output == b.output;
    (&a.output, &a.error, &a.scores, &a.printed, &a.columns)
        == (&b.output, &b.error, &b.scores, &b.printed, &b.columns)
        && a.traces.len() == b.traces.len()
        && a.traces.iter().zip(&b.traces).all(is_same_step)
}

fn keep_ends(text: &mut String) {
    if text.len() > 3 * REACH {
        let middle = text.floor_char_boundary(REACH)..text.floor_char_boundary(text.len() - REACH);
        text.replace_range(middle.clone(), &format!("\n[… {} bytes, which --full shows …]\n", middle.len()));
    }
}

impl Breakdown<'_> {
    /// What `--output json` prints.
    pub fn json(&self) -> Value {
        let mut document = heading(self.run);
        (document["by"], document["values"], document["without"]) = (self.key.into(), json!({}), Value::Null);
        for (value, group) in &self.groups {
            match value {
                Some(value) => document["values"][value] = json!(group),
                None => document["without"] = json!(group),
            }
        }
        document
    }

    /// Draws a row for each value.
    pub fn draw(&self, screen: &mut Screen) -> io::Result<()> {
        draw_heading(screen, self.run)?;
        screen.gap()?;
        let rows = self.groups.iter().map(|(value, group)| (value.as_deref().unwrap_or("(none)"), group));
        draw_table(screen, &figures::groups(self.key, rows))
    }
}
