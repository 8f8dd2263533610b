//! Draws the parts of a [`Review`], for the full screen and for plain lines alike.

use std::io;

use evalstand_core::value::Value;
use evalstand_history::labels::{Progress, Reveal, Review};

use super::details::Field;
use super::{Said, Screen, Tone, clip, laid_out, wrap};

const BAR: usize = 20;

/// Draws who is scoring what, and how far they have come.
pub fn draw_progress(review: &Review, screen: &mut Screen) -> io::Result<()> {
    let Progress { labelled, skipped, total } = review.progress();
    let filled = BAR * (labelled + skipped) / total.max(1);
    let skips = if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
    screen.line(&[
        (Tone::Good, &"━".repeat(filled)),
        (Tone::Dim, &"─".repeat(BAR - filled)),
        (Tone::Strong, &format!("  {labelled} of {total} labelled{skips}")),
        (Tone::Dim, &format!(" · {}", review.options.annotator)),
    ])
}

/// Draws the current item's question, response and reference, uncut.
pub fn draw_item(review: &Review, screen: &mut Screen) -> io::Result<()> {
    let Some(item) = review.current() else { return Ok(()) };
    let given =
        [("Reference", &item.expected), ("Goal", &item.goal)].into_iter().filter(|it| !it.1.is_null());
    for (title, value) in
        [("Question", &item.question), ("Response", &item.response)].into_iter().chain(given)
    {
        screen.line(&[(Tone::Strong, title)])?;
        match (Said::all(value), value) {
            (Some(all), _) => draw_turns(&all, screen),
            (_, Value::String(text)) if text.trim().is_empty() => {
                hanging(screen, "  ", &[(Tone::Dim, "(empty)")])
            }
            (_, Value::String(text)) => hanging(screen, "  ", &[(Tone::Plain, text)]),
            _ => hanging(screen, "  ", &[(Tone::Plain, &laid_out(value))]),
        }?;
        screen.gap()?;
    }
    let warn = |text: String| hanging(screen, "", &[(Tone::Warning, &text)]).and_then(|()| screen.gap());
    review.caveat().map_or(Ok(()), warn)
}

fn draw_turns(all: &[Said], screen: &mut Screen) -> io::Result<()> {
    let fields = Vec::from_iter(all.iter().map(Field::from));
    let labels = Vec::from_iter(fields.iter().map(|field| clip(&field.label, 20)));
    let width = labels.iter().map(String::len).max().unwrap_or_default();
    let mut lines = labels.iter().zip(&fields);
    lines.try_for_each(|(label, field)| {
        hanging(screen, &format!("  {label:width$}  "), &[(field.tone, &field.text)])
    })
}

/// Draws the criterion and what earns each rating.
pub fn draw_rubric(review: &Review, screen: &mut Screen) -> io::Result<()> {
    let rubric = &review.rubric;
    hanging(
        screen,
        "",
        &[(Tone::Strong, &rubric.name), (Tone::Plain, ": "), (Tone::Plain, &rubric.description)],
    )?;
    let mut levels = rubric.listed_levels().into_iter();
    levels.try_for_each(|(rating, text)| hanging(screen, &format!("{rating:>3}  "), &[(Tone::Plain, &text)]))
}

/// Draws the person's rating beside the others, and then the judge's reasoning.
pub fn draw_reveal(reveal: &Reveal, screen: &mut Screen) -> io::Result<()> {
    let judge = reveal.judge.map(|rating| format!(" · judge {rating}"));
    let others = reveal.others.iter().map(|(name, rating)| format!(" · {name} {rating}"));
    let rest: String = judge.into_iter().chain(others).collect();
    screen.line(&[
        (Tone::Good, "Saved the last one"),
        (Tone::Plain, &format!(": you {}{rest}", reveal.score)),
    ])?;
    reveal.reasoning.iter().try_for_each(|text| hanging(screen, "  ", &[(Tone::Dim, text)]))
}

/// Wraps `parts` to the right of `lead`.
pub(super) fn hanging(screen: &mut Screen, lead: &str, parts: &[(Tone, &str)]) -> io::Result<()> {
    let mut lead = lead.to_owned();
    for mut line in wrap(parts, screen.width.saturating_sub(lead.len())) {
        let indent = " ".repeat(lead.len());
        line.insert(0, (Tone::Strong, std::mem::replace(&mut lead, indent)));
        screen.put(&line)?;
    }
    Ok(())
}
