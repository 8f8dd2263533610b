//! [`Query`]: which results of a run, in which order.

use std::cmp::Ordering;
use std::collections::HashSet;

use evalstand_core::tally::Counts;
use evalstand_core::{Status, suggest};
use indexmap::IndexSet;
use serde::Deserialize;

use super::index::{Entry, RunIndex};
use super::search::{searchable, simplified};
use crate::store::{Result, Run, Store, Which};

type SortKey = Box<dyn Fn(&Entry) -> Option<f64>>;

/// Which results of a run, in which order. Every condition that is given must hold.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Query {
    /// Text to find in what is [`searchable`], once it is [`simplified`].
    pub q: Option<String>,
    /// How the result ended.
    pub status: Option<Status>,
    /// The case's category.
    pub category: Option<String>,
    /// The case's difficulty.
    pub difficulty: Option<String>,
    /// The key of a group of failures.
    pub cause: Option<String>,
    /// The row of the confusion matrix.
    pub expected: Option<String>,
    /// Its column.
    pub predicted: Option<String>,
    /// Its column of outputs that are no known label.
    pub no_label: bool,
    /// A scorer that gave the result a value.
    pub scorer: Option<String>,
    /// The lowest value of that scorer.
    pub from: Option<f64>,
    /// What the value of that scorer stays under.
    pub below: Option<f64>,
    /// `attention` (the default: errors, failures, then the lowest scores), `case`, `latency`, `cost`
    /// or `score:NAME`. What is unknown comes last in either order.
    pub sort: Option<String>,
    /// The direction.
    pub order: Order,
}

/// The direction of a sort.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    /// The lowest first.
    #[default]
    Asc,
    /// The highest first.
    Desc,
}

/// One page of the results that match.
pub struct Found {
    /// How many match in all.
    pub total: usize,
    /// How many of each status match, whichever status was asked for.
    pub counts: Counts,
    /// The position and the repeat of each on the page.
    pub places: Vec<(usize, u32)>,
}

impl Query {
    /// Says what is wrong with a query that cannot mean anything for `run`.
    pub fn validate(&self, run: &Run) -> std::result::Result<(), String> {
        let sort = self.sort.as_deref().unwrap_or("attention");
        let by_score = sort.strip_prefix("score:");
        if by_score.is_none() && !["attention", "case", "latency", "cost"].contains(&sort) {
            return Err(format!("cannot sort by `{sort}`; use attention, case, latency, cost or score:NAME"));
        }
        if self.scorer.is_none() && self.from.or(self.below).is_some() {
            return Err("`from` and `below` bound a scorer's value; name it with `scorer`".into());
        }
        if self.from.into_iter().chain(self.below).any(f64::is_nan) {
            return Err("`from` and `below` must be numbers, such as 0.5".into());
        }
        let scorers = &run.summary.overall.scorers;
        match by_score.into_iter().chain(self.scorer.as_deref()).find(|name| !scorers.contains_key(*name)) {
            Some(name) => Err(format!(
                "no scorer is named `{name}`; {}",
                suggest::hint(name, scorers.keys().map(String::as_str))
            )),
            None => Ok(()),
        }
    }
}

impl RunIndex {
    /// The `limit` results that match `query`, after the first `offset`.
    pub fn find(
        &self,
        store: &Store,
        run: &Run,
        query: &Query,
        offset: usize,
        limit: usize,
    ) -> Result<Found> {
        let mut found = self.searched(store, run, query.q.as_deref().unwrap_or_default())?;
        let is_named = |wanted: &Option<String>, number: Option<usize>, names: &IndexSet<String>| {
            wanted.is_none() || number.map(|at| &names[at]) == wanted.as_ref()
        };
        let column = query.scorer.as_deref().map(|name| self.column(name));
        let range = query.from.unwrap_or(f64::NEG_INFINITY)..query.below.unwrap_or(f64::INFINITY);
        found.retain(|entry| {
            self.is_in_cell(entry, query)
                && is_named(&query.category, entry.category, &self.categories)
                && is_named(&query.difficulty, entry.difficulty, &self.difficulties)
                && column.is_none_or(|at| entry.value(at).is_some_and(|value| range.contains(&value)))
        });
        if let Some(key) = &query.cause {
            let groups = store.grouping(run)?.finish().into_iter().filter(|group| group.key == *key);
            let places: HashSet<_> =
                groups.flat_map(|it| it.units).map(|it| (it.position, it.repeat)).collect();
            found.retain(|entry| places.contains(&(entry.position, entry.repeat)));
        }
        let mut counts = Counts::default();
        found.iter().for_each(|entry| counts.add(entry.status));
        found.retain(|entry| query.status.is_none_or(|status| entry.status == status));
        let key = self.sort_key(query.sort.as_deref().unwrap_or_default());
        let sign = if query.order == Order::Desc { -1.0 } else { 1.0 };
        let keyed = |entry: &Entry| {
            (key(entry).map_or(f64::INFINITY, |key| sign * key), (entry.position, entry.repeat))
        };
        let mut found: Vec<_> = found.into_iter().map(keyed).collect();
        let total = found.len();
        let order = |a: &(f64, _), b: &(f64, (usize, u32))| -> Ordering {
            a.0.total_cmp(&b.0).then(Ord::cmp(&a.1, &b.1))
        };
        let end = offset.saturating_add(limit);
        if end < total {
            found.select_nth_unstable_by(end, order);
            found.truncate(end);
        }
        found.sort_unstable_by(order);
        Ok(Found { total, counts, places: found.into_iter().skip(offset).map(|(_, place)| place).collect() })
    }

    fn is_in_cell(&self, entry: &Entry, query: &Query) -> bool {
        if query.expected.is_none() && query.predicted.is_none() && !query.no_label {
            return true;
        }
        let cell = self.tally.labels.as_ref().zip(entry.guess).and_then(|(labels, it)| labels.cell_of(it));
        cell.is_some_and(|(expected, predicted)| {
            query.expected.as_ref().is_none_or(|name| name == expected)
                && query.predicted.as_ref().is_none_or(|name| Some(name) == predicted)
                && !(query.no_label && predicted.is_some())
        })
    }

    /// A scorer that never gave a value has a column beyond every entry's.
    fn column(&self, name: &str) -> usize {
        self.tally.scorers.iter().position(|column| column.name == name).unwrap_or(usize::MAX)
    }

    fn sort_key(&self, sort: &str) -> SortKey {
        match (sort, sort.strip_prefix("score:").map(|name| self.column(name))) {
            (_, Some(column)) => Box::new(move |entry| entry.value(column)),
            ("case", _) => Box::new(|entry| Some(entry.position as f64)),
            ("latency", _) => Box::new(|entry| entry.latency_ms),
            ("cost", _) => Box::new(|entry| entry.cost_usd),
            // Values are at most 1, so they order the results within each status.
            _ => Box::new(|entry| {
                let lowest = entry.values.iter().flatten().copied().reduce(f64::min);
                Some(2.0 * f64::from(entry.status as u8) + lowest.unwrap_or_default())
            }),
        }
    }

    fn searched(&self, store: &Store, run: &Run, text: &str) -> Result<Vec<&Entry>> {
        let text = simplified(text);
        if text.is_empty() {
            return Ok(self.entries.iter().collect());
        }
        let finder = memchr::memmem::Finder::new(&text);
        let holds = |haystack: &str| finder.find(haystack.as_bytes()).is_some();
        let (kept, rest) = self.entries.split_at(self.texts.len());
        let mut places = HashSet::new();
        if !rest.is_empty() {
            store.each(run, Which::All, |result| {
                places.extend(holds(&searchable(&result)).then_some((result.position, result.repeat)));
            })?;
        }
        let kept = kept.iter().zip(&self.texts).filter(|(_, text)| holds(text)).map(|(entry, _)| entry);
        Ok(kept.chain(rest.iter().filter(|entry| places.contains(&(entry.position, entry.repeat)))).collect())
    }
}
