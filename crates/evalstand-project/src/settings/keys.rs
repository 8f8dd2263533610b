//! The name and the meaning of each setting, the same for flags, variables and files.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use evalstand_core::keyword::Keyword;
use evalstand_core::picks::Picks;
use evalstand_core::suggest;
use evalstand_core::value::{self, Value};
use evalstand_llm::Price;

use self::flag_groups::*;
use super::Settings;

type Outcome<T = ()> = Result<T, String>;

/// A value, and the folder that a path in it starts from.
pub(super) struct Given<'a>(pub &'a Value, pub &'a Path);

type Setter = fn(&mut Settings, Given) -> Outcome;

/// How a setting is offered on a command line.
#[derive(Clone, Copy)]
pub struct Flag {
    /// One of [`flag_groups`].
    pub group: u8,
    /// What the help calls its value; empty for a switch.
    pub value: &'static str,
    /// One line.
    pub help: &'static str,
}

/// A command takes flags by the group. These are bits, so that it can name several.
pub mod flag_groups {
    pub const SELECTION: u8 = 1 << 0;
    pub const EXECUTION: u8 = 1 << 1;
    pub const HISTORY: u8 = 1 << 2;
    pub const GATE: u8 = 1 << 3;
    pub const VERDICT: u8 = 1 << 4;
    pub const MODELS: u8 = 1 << 5;
    pub const SCALE: u8 = 1 << 6;
    pub const EARLY: u8 = 1 << 7;
}

const fn flag(group: u8, value: &'static str, help: &'static str) -> Option<Flag> {
    Some(Flag { group, value, help })
}

/// The settings that the command and pytest have a flag for, in the order of the help.
pub fn flags() -> impl Iterator<Item = (&'static str, Flag)> {
    KEYS.iter().filter_map(|(name, _, flag)| Some((*name, (*flag)?)))
}

#[rustfmt::skip]
pub(super) const KEYS: &[(&str, Setter, Option<Flag>)] = &[
    ("keyword", |it, given| put(&mut it.keyword, Keyword::parse(&given.text()).map(|_| Some(given.text()))),
        flag(SELECTION, "EXPR", "Only cases whose id, eval, variant or file matches, as in pytest: \"refund and not slow\"")),
    ("case", |it, given| put(&mut it.picks.cases, given.names()),
        flag(SELECTION, "ID", "Only the case with just this id; may be repeated")),
    ("category", |it, given| put(&mut it.picks.categories, given.names()),
        flag(SELECTION, "NAME", "Only the cases of this category; may be repeated")),
    ("failed", |it, given| put(&mut it.picks.failed, given.flag()),
        flag(SELECTION, "", "Only the cases that failed, or ended in an error, when they last ran")),
    ("cause", |it, given| put(&mut it.picks.cause, Ok(Some(given.text()))),
        flag(SELECTION, "RUN:KEY", "Only the cases of one group of `evalstand failures`")),
    ("sample", |it, given| put(&mut it.sample, given.whole(1..=1_000_000_000).map(Some)),
        flag(SELECTION, "N", "Only N random cases of each eval, the same ones each time")),
    ("seed", |it, given| put(&mut it.seed, given.whole(0..=u64::MAX)),
        flag(SELECTION, "N", "Draw another sample, other varied inputs, or another order for --quick [default: 0]")),
    ("repeat", |it, given| put(&mut it.repeat, given.whole(1..=100_000).map(Some)),
        flag(SELECTION, "N", "Run each case N times, whatever its eval says")),
    ("vary", |it, given| put(&mut it.vary, evalstand_core::vary::Kind::list(&given.items())),
        flag(SELECTION, "KINDS", "Also run with changed inputs, and compare each kind with the plain run: typos, case, distractor, injection")),
    ("concurrency", |it, given| {
        it.has_own_concurrency = true;
        put(&mut it.concurrency, given.whole(1..=10_000))
    },
        flag(EXECUTION, "N", "How many cases run at once [default: 8]")),
    ("timeout", |it, given| put(&mut it.timeout, given.seconds().map(Some)),
        flag(EXECUTION, "S", "Give up on a task or a scorer after S seconds")),
    ("max_failures", |it, given| put(&mut it.max_failures, given.whole(1..=1_000_000_000).map(Some)),
        flag(EXECUTION, "", "Start no more cases after the first failure or error")),
    ("no_store", |it, given| put(&mut it.no_store, given.flag()),
        flag(EXECUTION, "", "Keep the results out of history")),
    ("db", |it, given| put(&mut it.db, Ok(given.1.join(given.text()))),
        flag(HISTORY, "PATH", "Use this history instead of the project's")),
    ("threshold", set_threshold,
        flag(GATE, "X | SCORER=X", "The lowest mean, from 0 to 1, of each scorer or of one; may be repeated")),
    ("baseline", |it, given| {
        it.baseline_folder = given.1.into();
        put(&mut it.gate.baseline, Ok(Some(given.text())))
    },
        flag(GATE, "REF", "Compare with a baseline file, a run, `last`, `git:REF` or `variant:NAME`")),
    ("stop_early", |it, given| put(&mut it.stop_early, given.flag()),
        flag(GATE, "", "End a run as soon as a regression is certain")),
    ("quick", |it, given| put(&mut it.quick, given.flag()),
        flag(EARLY, "", "End a run as soon as a regression or a pass is certain")),
    ("race", |it, given| put(&mut it.race, given.flag()),
        flag(EARLY, "", "Drop the variants that cannot be the best, and name the winner if there is one")),
    ("settle", |it, given| put(&mut it.settle, given.whole(1..=1_000)),
        flag(GATE, "N", "Repeat each case up to N times to settle a drop that could be noise; 1 turns that off [default: 10]")),
    ("tolerance", |it, given| put(&mut it.gate.tolerance, given.share().map(Some)),
        flag(VERDICT, "X", "The largest drop, from 0 to 1, that is not a regression [default: 0.05]")),
    ("require_improvement", |it, given| put(&mut it.gate.require_improvement, given.flag()),
        flag(VERDICT, "", "Exit with 1 unless there is a significant gain")),
    ("allow_inconclusive", |it, given| put(&mut it.gate.allow_inconclusive, given.flag()),
        flag(VERDICT, "", "Exit with 0, not 3, when a drop could be noise")),
    ("max_error_rate", |it, given| put(&mut it.gate.max_error_rate, given.share().map(Some)),
        flag(VERDICT, "X", "Tolerate errors in this share of the results [default: 0]")),
    ("cache", |it, given| put(&mut it.cache, given.text().trim().parse()),
        flag(MODELS, "MODE", "Which calls use the cache: judges, all, none, or only (a miss is an error) [default: judges]")),
    ("judge_model", |it, given| put(&mut it.judge_model, Ok(given.text().trim().into())),
        flag(MODELS, "MODEL", "The model of judges that name none [default: gpt-6-luna]")),
    ("budget", |it, given| put(&mut it.budget, given.number(0.0..=1e9, "an amount of dollars").map(Some)),
        flag(MODELS, "USD", "Send no more model calls once this many dollars are spent")),
    ("rpm", |it, given| put(&mut it.rpm, given.whole(1..=1_000_000_000).map(Some)),
        flag(MODELS, "N", "Send at most N requests a minute to each provider")),
    ("tpm", |it, given| put(&mut it.tpm, given.whole(1..=1_000_000_000_000).map(Some)),
        flag(MODELS, "N", "Use at most N tokens a minute at each provider")),
    ("shard", |it, given| put(&mut it.shard, given.text().parse().map(Some)),
        flag(SCALE, "I/N", "Run only part I of N of the cases, with no quality gate, and write a file for `evalstand merge`")),
    ("shard_file", |it, given| put(&mut it.shard_file, Ok(Some(given.1.join(given.text())))),
        flag(SCALE, "PATH", "Where that file goes [default: evalstand-shard-I-of-N.jsonl]")),
    ("dask", |it, given| put(&mut it.dask, given.cluster().map(Some)),
        flag(SCALE, "ADDRESS | local:N", "Run Python tasks and scorers on a Dask cluster, or in N processes of this machine")),
    ("pdb", |it, given| put(&mut it.pdb, given.flag()), None),
    ("labels", |it, given| put(&mut it.labels, Ok(given.1.join(given.text()))), None),
    ("max_retries", |it, given| put(&mut it.max_retries, given.whole(0..=100).map(Some)), None),
    ("prices", set_prices, None),
    ("trace_sdks", |it, given| put(&mut it.trace_sdks, given.flag()), None),
];

pub(super) fn set(settings: &mut Settings, key: &str, given: Given) -> Outcome {
    let key = key.replace('-', "_");
    match KEYS.iter().find(|(name, ..)| *name == key) {
        Some((_, setter, _)) => setter(settings, given),
        None => Err(format!(
            "there is no such setting; {}",
            suggest::hint(&key, KEYS.iter().map(|(name, ..)| *name))
        )),
    }
}

fn put<T>(field: &mut T, value: Outcome<T>) -> Outcome {
    value.map(|value| *field = value)
}

/// `0.8`, `exact=0.9`, a list of those, or a table by scorer.
fn set_threshold(settings: &mut Settings, given: Given) -> Outcome {
    let Given(value, folder) = given;
    let mut set_named = |name: &str, share: &Value| {
        Given(share, folder)
            .share()
            .map(|share| settings.gate.scorers.insert(name.trim().into(), share))
            .map(drop)
    };
    match (value, value.as_str().and_then(|text| text.rsplit_once('='))) {
        (Value::Array(items), _) => {
            items.iter().try_for_each(|item| set_threshold(settings, Given(item, folder)))
        }
        (Value::Object(table), _) => table.iter().try_for_each(|(name, share)| set_named(name, share)),
        (_, Some((name, share))) => set_named(name, &share.into()),
        _ => put(&mut settings.gate.threshold, given.share().map(Some)),
    }
}

fn set_prices(settings: &mut Settings, given: Given) -> Outcome {
    let shape = "a table of models, each with `input` and `output` in dollars per million tokens";
    let prices: BTreeMap<String, Price> =
        serde_json::from_str(&given.text()).map_err(|_| given.expected(shape))?;
    let is_sound =
        |price: &Price| [price.input, price.output].iter().chain(&price.cached_input).all(|it| *it >= 0.0);
    if let Some((model, _)) = prices.iter().find(|(_, price)| !is_sound(price)) {
        return Err(format!("the price of `{model}` is negative"));
    }
    settings.prices.extend(prices);
    Ok(())
}

impl Given<'_> {
    fn text(&self) -> String {
        value::display(self.0).into()
    }

    /// A list as its items with commas between them.
    fn items(&self) -> String {
        match self.0.as_array().map(Vec::as_slice) {
            Some([]) => "none".into(),
            Some(items) => items.iter().map(value::display).collect::<Vec<_>>().join(","),
            None => self.text(),
        }
    }

    /// One name or a list of them. A name may hold a comma, and an empty list must not stand for all.
    fn names(&self) -> Outcome<BTreeSet<String>> {
        match self.0.as_array().map_or(std::slice::from_ref(self.0), Vec::as_slice) {
            [] => Err(self.expected("at least one name")),
            names => Ok(Picks::spelled(names.iter().map(value::display))),
        }
    }

    fn expected(&self, what: &str) -> String {
        format!("expected {what}, but got `{}`", self.text())
    }

    fn whole<T: TryFrom<u64>>(&self, range: RangeInclusive<u64>) -> Outcome<T> {
        let number = self.text().trim().parse().ok().filter(|number| range.contains(number));
        let what = || self.expected(&format!("a whole number from {} to {}", range.start(), range.end()));
        number.and_then(|number| T::try_from(number).ok()).ok_or_else(what)
    }

    fn number(&self, range: RangeInclusive<f64>, what: &str) -> Outcome<f64> {
        self.text()
            .trim()
            .parse()
            .ok()
            .filter(|number| range.contains(number))
            .ok_or_else(|| self.expected(what))
    }

    fn share(&self) -> Outcome<f64> {
        self.number(0.0..=1.0, "a number from 0 to 1")
    }

    fn seconds(&self) -> Outcome<Duration> {
        self.number(1e-6..=1e9, "a number of seconds above 0").map(Duration::from_secs_f64)
    }

    fn cluster(&self) -> Outcome<String> {
        let text = self.text().trim().to_owned();
        let is_sound = match text.strip_prefix("local:") {
            Some(processes) => processes.parse().is_ok_and(|count: u32| (1..=1024).contains(&count)),
            None => text
                .rsplit_once(':')
                .is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok()),
        };
        let what = "a scheduler's address, such as tcp://10.0.0.5:8786, or local:N with N from 1 to 1024";
        if is_sound { Ok(text) } else { Err(self.expected(what)) }
    }

    fn flag(&self) -> Outcome<bool> {
        match self.text().trim().to_lowercase().as_str() {
            "true" | "1" | "yes" | "on" => Ok(true),
            "false" | "0" | "no" | "off" => Ok(false),
            _ => Err(self.expected("true or false")),
        }
    }
}
