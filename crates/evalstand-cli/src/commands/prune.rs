//! `evalstand prune`.

use std::io;
use std::time::Duration;

use clap::{ArgGroup, Args, ValueEnum};
use evalstand::Exit;
use evalstand::internal::report::{Screen, Table, count};
use evalstand_history::store::Run;
use evalstand_llm::StaleReplies;
use jiff::Timestamp;

use super::flags::{self, HistoryFlags};
use crate::output::{self, Error, PlainFormat, Result, say};

/// How many of the runs the question shows.
const SHOWN: usize = 10;

/// Delete old runs and cached replies, after asking
#[derive(Args)]
#[command(
    group = ArgGroup::new("limit").required(true).multiple(true),
    after_help = "\
Examples:
  evalstand prune --older-than 30d
  evalstand prune --keep 20 --keep-replies 100000 --yes

Given an age and a count, it deletes only what is past both."
)]
pub struct Prune {
    /// Delete runs and replies older than this: 12h, 30d, 8w
    #[arg(long, group = "limit", value_name = "AGE", value_parser = age)]
    older_than: Option<Duration>,
    /// Keep the newest N runs of each eval and variant
    #[arg(long, group = "limit", value_name = "N")]
    keep: Option<usize>,
    /// Keep the newest N cached replies
    #[arg(long, group = "limit", value_name = "N")]
    keep_replies: Option<u32>,
    /// Leave the other one alone [default with --db: history]
    #[arg(long, value_enum, value_name = "WHICH")]
    only: Option<Part>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// What to print
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
    output: PlainFormat,
    #[command(flatten)]
    history: HistoryFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    History,
    Cache,
}

impl Prune {
    pub fn execute(self) -> Result {
        let settings = flags::settings(&self.history)?;
        let store = self.history.open_with(&settings)?;
        let before =
            Timestamp::now().checked_sub(self.older_than.unwrap_or_default()).unwrap_or(Timestamp::MIN);
        let only = self
            .only
            .or((self.history.given("db").is_some() && self.keep_replies.is_none()).then_some(Part::History));
        let trims = |part, has_count| {
            only.is_none_or(|only| only == part) && (has_count || self.older_than.is_some())
        };

        let runs =
            trims(Part::History, self.keep.is_some()).then(|| store.prunable(before, self.keep.unwrap_or(0)));
        let runs = runs.transpose()?.unwrap_or_default();
        let replies = trims(Part::Cache, self.keep_replies.is_some()).then(|| {
            StaleReplies::new(&settings.cache_path(), before.as_second(), self.keep_replies.unwrap_or(0))
        });
        let stale = replies.as_ref().map_or(Ok(0), StaleReplies::count).map_err(Error::not_measured)?;
        if !self.yes && runs.len() + stale > 0 && !is_confirmed(&runs, stale) {
            return Err(String::from("nothing was deleted; answer y, or add --yes").into());
        }

        let runs = if runs.is_empty() { 0 } else { store.prune(&runs)? };
        let replies =
            replies.filter(|_| stale > 0).map_or(Ok(0), |it| it.remove()).map_err(Error::not_measured)?;
        match self.output {
            PlainFormat::Json => {
                output::print_json(&serde_json::json!({"deleted": {"runs": runs, "replies": replies}}))
            }
            PlainFormat::Terminal => {
                output::print(|out| writeln!(out, "Deleted {}.", amounts(runs, replies)))
            }
        }?;
        Ok(Exit::Passed)
    }
}

fn amounts(runs: usize, replies: usize) -> String {
    format!("{} and {}", count(runs, "run"), count(replies, "cached model call"))
}

fn is_confirmed(runs: &[Run], replies: usize) -> bool {
    if !runs.is_empty() {
        let newest = Table::of_runs(&runs[..runs.len().min(SHOWN)]);
        say(&Screen::capture(false, Screen::DEFAULT_WIDTH, |screen| newest.draw(screen, 0)));
    }
    if runs.len() > SHOWN {
        say(&format!("and {} older", runs.len() - SHOWN));
    }
    say(&format!("Delete {} for good? [y/N]", amounts(runs.len(), replies)));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok()
        && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

fn age(text: &str) -> std::result::Result<Duration, String> {
    let units = [("s", 1.0), ("h", 3600.0), ("d", 86_400.0), ("w", 604_800.0)];
    let read = |(unit, seconds): (&str, f64)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * seconds);
    let age = units.into_iter().find_map(read).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    age.ok_or_else(|| "expected a number and one of s, h, d and w, as in 30d".into())
}
