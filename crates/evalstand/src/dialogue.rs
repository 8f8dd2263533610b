//! A [`Review`] as questions and answers, a line at a time.

use std::io::{self, Write};

use evalstand_core::value::Value;
use evalstand_core::{Case, Score};
use evalstand_history::labels::{Reveal, Review, ReviewOptions, default_annotator};
use evalstand_project::Rubric;
use evalstand_project::settings::Settings;

use crate::report::{self, Screen};

const WIDTH: usize = 100;

/// A person at the other end of two streams.
pub trait Dialogue {
    /// Shows `text`, which ends its own lines.
    fn say(&mut self, text: &str);
    /// Shows `prompt` and waits for a line; `None` when no more will come.
    fn ask(&mut self, prompt: &str) -> Option<String>;
}

/// A person who reads this stream, and answers on standard input.
pub struct Stdin<W>(pub W);

impl<W: Write> Dialogue for Stdin<W> {
    fn say(&mut self, text: &str) {
        let _ = self.0.write_all(text.as_bytes()).and_then(|()| self.0.flush());
    }

    fn ask(&mut self, prompt: &str) -> Option<String> {
        self.say(prompt);
        let mut line = Vec::new();
        io::BufRead::read_until(&mut io::stdin().lock(), b'\n', &mut line).ok().filter(|read| *read > 0)?;
        Some(String::from_utf8_lossy(&line).into())
    }
}

/// Asks about each item until the person stops. Returns what the last score revealed.
pub fn converse(review: &mut Review, person: &mut dyn Dialogue) -> Result<Option<Reveal>, String> {
    let [low, high] = review.rubric.scale();
    let prompt = format!("Score {low}-{high}, then any notes (s skips, u undoes, q quits): ");
    let (mut last, mut is_shown) = (None, false);
    while review.current().is_some() {
        if !std::mem::replace(&mut is_shown, true) {
            person.say(&Screen::capture(false, WIDTH, |screen| {
                report::draw_progress(review, screen)?;
                report::draw_item(review, screen)?;
                report::draw_rubric(review, screen)
            }));
        }
        let answer = person.ask(&prompt).unwrap_or_else(|| "q".into());
        let (word, notes) = answer.trim().split_once(char::is_whitespace).unwrap_or((answer.trim(), ""));
        match (&*answer.trim().to_lowercase(), word.parse()) {
            ("", _) => continue,
            ("q" | "quit", _) => break,
            ("s" | "skip", _) => review.skip(),
            ("u" | "undo", _) if review.undo()?.is_some() => last = None,
            ("u" | "undo", _) => person.say("There is nothing to undo.\n"),
            (_, Ok(score)) if (low..=high).contains(&score) => {
                let reveal = last.insert(review.score(score, notes)?);
                person.say(&Screen::capture(false, WIDTH, |screen| {
                    screen.gap().and_then(|()| report::draw_reveal(reveal, screen))
                }));
            }
            _ => {
                person.say(&format!("That is not a score; give a whole number from {low} to {high}.\n"));
                continue;
            }
        }
        person.say("\n");
        is_shown = false;
    }
    Ok(last)
}

/// The human layer of a check: asks `person` to score `response`, and appends the label to the labels file.
pub fn ask_about(
    case: &Case,
    response: &Value,
    rubric: Rubric,
    person: &mut dyn Dialogue,
) -> Result<Option<Score>, String> {
    let settings = Settings::load(&[])?;
    let options = ReviewOptions { annotator: default_annotator(&settings.root)?, ..ReviewOptions::default() };
    let mut review =
        Review::of_responses("check", [(case.clone(), response.clone())], rubric, options, &settings.labels)?;
    review.stand_alone();
    let Some(Reveal { score: rating, .. }) = converse(&mut review, person)? else { return Ok(None) };
    let (rubric, [low, high]) = (&review.rubric, review.rubric.scale().map(f64::from));
    let score = Score::graded("human", (f64::from(rating) - low) / (high - low));
    let score = Score { passed: Some(f64::from(rating) >= rubric.passing_rating()), ..score };
    let score = score.with("rating", rating).with("scale", rubric.scale().to_vec());
    Ok(Some(score.with("criterion", &*rubric.name).with("annotator", &*review.options.annotator)))
}
