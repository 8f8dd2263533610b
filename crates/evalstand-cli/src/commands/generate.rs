//! `evalstand dataset generate`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::Args;
use evalstand::Exit;
use evalstand::internal::report::{Tone, count};
use evalstand::internal::workflows::generate::{Generated, Generation, generate};
use serde::Serialize;
use serde_json::json;

use super::dataset::ReadingFlags;
use super::flags::{self, ModelFlags, ProgressFlags};
use crate::output::{self, PlainFormat, Result};
use crate::{interrupt, progress};

/// Have a model write cases about your documents, each with a quote that is checked
#[derive(Args, Serialize)]
#[command(
    mut_arg("judge_model", |flag| flag.hide(true)),
    after_help = "Example:\n  evalstand dataset generate docs --to golden.jsonl --count 50 --model gpt-6-luna"
)]
pub struct Generate {
    /// A folder of text and Markdown files, or one such file
    #[serde(skip)]
    docs: PathBuf,
    /// The dataset to add to, or to create
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    to: PathBuf,
    /// How many cases to add
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    #[serde(skip)]
    count: u32,
    /// The model that writes them [default: the judges']
    #[arg(long)]
    #[serde(skip)]
    model: Option<String>,
    /// How many requests are made at once [default: 8]
    #[arg(long, value_name = "N")]
    concurrency: Option<String>,
    /// What to print
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
    #[serde(skip)]
    output: PlainFormat,
    #[command(flatten)]
    #[serde(skip)]
    progress: ProgressFlags,
    #[command(flatten)]
    #[serde(skip)]
    reading: ReadingFlags,
    #[command(flatten)]
    #[serde(flatten)]
    models: ModelFlags,
}

impl Generate {
    pub fn execute(self) -> Result {
        let (settings, stop) = (flags::settings(&self)?, Arc::new(AtomicBool::new(false)));
        let flag = stop.clone();
        let _handling = interrupt::handle(move || flag.store(true, Ordering::Relaxed));
        let (wanted, model) = (self.count as usize, self.model.as_ref().unwrap_or(&settings.judge_model));
        let job = Generation {
            docs: &self.docs,
            to: &self.reading.open(&self.to),
            count: wanted,
            model,
            stop: &stop,
        };
        let mut show = progress::line(!self.progress.quiet);
        let made = generate(&job, &settings, move |made| {
            let dropped: usize = made.dropped.values().sum();
            show(format!("{} of {wanted} cases made, {dropped} dropped", made.added.len()));
        })?;
        let exit = match made.added.len() == wanted {
            true => Exit::Passed,
            false if stop.load(Ordering::Relaxed) => Exit::Interrupted,
            false => Exit::NotMeasured,
        };
        match self.output {
            PlainFormat::Terminal => output::draw(|screen| {
                self.lines(&made).iter().try_for_each(|line| screen.line(&[(Tone::Plain, line)]))
            })?,
            PlainFormat::Json => {
                let mut document = json!(made);
                (document["file"], document["exit_code"]) =
                    (self.to.display().to_string().into(), json!(exit));
                output::print_json(&document)?;
            }
        }
        if exit != Exit::Passed {
            let reason = made.stopped.or(made.last_error);
            let reason =
                reason.unwrap_or("too many were dropped; add documents, or try another model".into());
            output::say(&format!(
                "Only {} of {} were made: {reason}",
                made.added.len(),
                count(wanted, "case")
            ));
        }
        Ok(exit)
    }

    fn lines(&self, made: &Generated) -> Vec<String> {
        let (cases, documents) = (count(made.added.len(), "case"), count(made.sources.len(), "document"));
        let mut lines = vec![format!("Added {cases} from {documents} to {}.", self.to.display())];
        lines.extend(made.dropped.iter().map(|(why, amount)| format!("Dropped {amount} {}.", why.reason())));
        let cost = made.usage.whole_cost_usd().map_or("an unknown cost".into(), |cost| format!("${cost:.4}"));
        lines.push(format!(
            "{}, {} from the cache, for {cost}.",
            count(made.usage.calls, "call"),
            made.usage.cached_calls
        ));
        if !made.added.is_empty() {
            lines.push("A model wrote them, so read them before you rely on them.".into());
        }
        lines
    }
}
