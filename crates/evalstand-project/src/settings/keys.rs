//! The name and the meaning of each setting, the same for flags, variables and files.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use evalstand_core::keyword::Keyword;
use evalstand_core::suggest;
use evalstand_core::value::{self, Value};
use evalstand_llm::Price;

use super::Settings;

type Outcome<T = ()> = Result<T, String>;

/// A value, and the folder that a path in it starts from.
pub(super) struct Given<'a>(pub &'a Value, pub &'a Path);

type Setter = fn(&mut Settings, Given) -> Outcome;

pub(super) const KEYS: &[(&str, Setter)] = &[
    ("concurrency", |it, given| {
        it.has_own_concurrency = true;
        put(&mut it.concurrency, given.whole(1..=10_000))
    }),
    ("timeout", |it, given| put(&mut it.timeout, given.seconds().map(Some))),
    ("repeat", |it, given| put(&mut it.repeat, given.whole(1..=100_000).map(Some))),
    ("sample", |it, given| put(&mut it.sample, given.whole(1..=1_000_000_000).map(Some))),
    ("seed", |it, given| put(&mut it.seed, given.whole(0..=u64::MAX))),
    ("keyword", |it, given| put(&mut it.keyword, Keyword::parse(&given.text()).map(|_| Some(given.text())))),
    ("max_failures", |it, given| put(&mut it.max_failures, given.whole(1..=1_000_000_000).map(Some))),
    ("shard", |it, given| put(&mut it.shard, given.text().parse().map(Some))),
    ("shard_file", |it, given| put(&mut it.shard_file, Ok(Some(given.1.join(given.text()))))),
    ("dask", |it, given| put(&mut it.dask, given.cluster().map(Some))),
    ("pdb", |it, given| put(&mut it.pdb, given.flag())),
    ("db", |it, given| put(&mut it.db, Ok(given.1.join(given.text())))),
    ("labels", |it, given| put(&mut it.labels, Ok(given.1.join(given.text())))),
    ("no_store", |it, given| put(&mut it.no_store, given.flag())),
    ("threshold", set_threshold),
    ("max_error_rate", |it, given| put(&mut it.gate.max_error_rate, given.share().map(Some))),
    ("baseline", |it, given| {
        it.baseline_folder = given.1.into();
        put(&mut it.gate.baseline, Ok(Some(given.text())))
    }),
    ("tolerance", |it, given| put(&mut it.gate.tolerance, given.share().map(Some))),
    ("require_improvement", |it, given| put(&mut it.gate.require_improvement, given.flag())),
    ("allow_inconclusive", |it, given| put(&mut it.gate.allow_inconclusive, given.flag())),
    ("settle", |it, given| put(&mut it.settle, given.whole(1..=1_000))),
    ("stop_early", |it, given| put(&mut it.stop_early, given.flag())),
    ("cache", |it, given| put(&mut it.cache, given.text().trim().parse())),
    ("budget", |it, given| put(&mut it.budget, given.number(0.0..=1e9, "an amount of dollars").map(Some))),
    ("rpm", |it, given| put(&mut it.rpm, given.whole(1..=1_000_000_000).map(Some))),
    ("tpm", |it, given| put(&mut it.tpm, given.whole(1..=1_000_000_000_000).map(Some))),
    ("max_retries", |it, given| put(&mut it.max_retries, given.whole(0..=100).map(Some))),
    ("judge_model", |it, given| put(&mut it.judge_model, Ok(given.text().trim().into()))),
    ("prices", set_prices),
    ("trace_sdks", |it, given| put(&mut it.trace_sdks, given.flag())),
];

pub(super) fn set(settings: &mut Settings, key: &str, given: Given) -> Outcome {
    let key = key.replace('-', "_");
    match KEYS.iter().find(|(name, _)| *name == key) {
        Some((_, setter)) => setter(settings, given),
        None => Err(format!(
            "there is no such setting; {}",
            suggest::hint(&key, KEYS.iter().map(|(name, _)| *name))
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
