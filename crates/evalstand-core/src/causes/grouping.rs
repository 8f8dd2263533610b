//! [`Grouping`]: sorts the results of one run into [`Group`]s.

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::message::{Shared, error_type, shorter_kinds};
use super::{Cause, Group};
use crate::{CaseResult, Status, Unit};

/// This many messages of one source that each only one case has are taken for free text.
const FEWEST_POOLED: usize = 3;
/// This many words in one place of messages that are otherwise alike are taken for names.
const FEWEST_NAMES: usize = 5;

/// Sorts the results of one run into groups. They may come in any order.
#[derive(Default)]
pub struct Grouping(IndexMap<u64, Pile, RandomState>);

/// The results of one key.
struct Pile {
    group: Group,
    members: Vec<(Unit, String)>,
    shared: Shared,
    source: u64,
    shorter_kinds: Vec<u64>,
    error_type: Option<String>,
    has_failed_tool: bool,
}

impl Grouping {
    /// Takes in `result`, if it went wrong.
    pub fn add(&mut self, result: &CaseResult) {
        let Some(cause) = Cause::of(result) else { return };
        let pile = self.0.entry(cause.key).or_insert_with(|| Pile::new(&cause));
        pile.shared.add(&cause.message);
        pile.members.push((Unit::of(result), result.case.id.clone()));
    }

    /// The groups, the largest first.
    pub fn finish(self) -> Vec<Group> {
        let keys = self.group_keys();
        let mut piles = IndexMap::<u64, Pile, RandomState>::default();
        for (key, pile) in keys.into_iter().zip(self.0.into_values()) {
            match piles.get_mut(&key) {
                Some(pool) => pool.take_in(pile),
                None => drop(piles.insert(key, pile)),
            }
        }
        let mut groups: Vec<Group> = piles.into_iter().map(|(key, pile)| pile.finish(key)).collect();
        groups.sort_by_key(|it| {
            (std::cmp::Reverse(it.count), it.status, it.units[0].position, it.units[0].repeat)
        });
        groups
    }

    /// The key of each pile's group.
    fn group_keys(&self) -> Vec<u64> {
        let mut names = HashMap::<u64, usize>::default();
        for kind in self.0.values().flat_map(|pile| &pile.shorter_kinds) {
            *names.entry(*kind).or_default() += 1;
        }
        let is_common = |kind: &u64| self.0.get(kind).is_some_and(|pile| !pile.is_lone());
        let without_name = |(key, pile): (&u64, &Pile)| {
            let has_names = |kind: &u64| names.get(kind).is_some_and(|count| *count >= FEWEST_NAMES);
            // An id that happens to be all letters leaves one case with a word more than the others.
            let fits = |kind: &&u64| has_names(kind) || (pile.is_lone() && is_common(kind));
            let shorter = || pile.shorter_kinds.iter().filter(fits).max_by_key(|kind| names[*kind]);
            Some(key).filter(|key| has_names(key)).or_else(shorter).copied()
        };
        let joined: Vec<Option<u64>> = self.0.iter().map(without_name).collect();
        let mut lone = HashMap::<u64, usize>::default();
        for (pile, _) in self.0.values().zip(&joined).filter(|(pile, key)| key.is_none() && pile.is_lone()) {
            *lone.entry(pile.source).or_default() += 1;
        }
        let pooled =
            |pile: &Pile| (pile.is_lone() && lone[&pile.source] >= FEWEST_POOLED).then_some(pile.source);
        self.0
            .iter()
            .zip(joined)
            .map(|((key, pile), joined)| joined.or_else(|| pooled(pile)).unwrap_or(*key))
            .collect()
    }

    /// Sets each of `groups` against these results, which are its baseline's, of the cases that `count`.
    pub fn serve_as_baseline(&self, groups: &mut [Group], counts: impl Fn(&str) -> bool) {
        // Which messages are joined depends on their run, so the groups of both runs say what belongs together.
        let joined: HashSet<u64> =
            groups.iter().filter(|it| it.causes.len() > 1).map(|it| it.whole_key).collect();
        let mut positions = HashMap::<u64, Vec<usize>>::default();
        let mut before_in = HashMap::<u64, u64>::default();
        for ((key, pile), group_key) in self.0.iter().zip(self.group_keys()) {
            let own = if group_key == pile.source { *key } else { group_key };
            before_in.insert(*key, own);
            let wider =
                pile.shorter_kinds.iter().chain((pile.is_lone() && own == *key).then_some(&pile.source));
            for key in wider.filter(|key| joined.contains(*key)).chain([&own]) {
                let members = pile.members.iter().filter(|(_, id)| counts(id));
                positions.entry(*key).or_default().extend(members.map(|(unit, _)| unit.position));
            }
        }
        for group in groups {
            let keys: HashSet<_> =
                group.causes.iter().filter_map(|key| before_in.get(key)).chain([&group.whole_key]).collect();
            let before: HashSet<_> =
                keys.into_iter().filter_map(|key| positions.get(key)).flatten().collect();
            group.set_baseline(before.len());
        }
    }
}

impl Pile {
    fn new(cause: &Cause) -> Self {
        let group = Group {
            key: String::new(),
            cause: String::new(),
            count: 0,
            case_count: 0,
            status: cause.status,
            scorer: cause.score.map(|score| score.name.clone()),
            place: cause.place.map(Into::into),
            tool: cause.tool.map(Into::into),
            baseline: None,
            rerun: None,
            cases: Vec::new(),
            units: Vec::new(),
            causes: vec![cause.key],
            whole_key: cause.key,
        };
        Self {
            group,
            members: Vec::new(),
            shared: Shared::new(&cause.message),
            source: cause.source,
            shorter_kinds: shorter_kinds(&cause.message, cause.status == Status::Error, cause.source),
            error_type: error_type(&cause.message).filter(|_| cause.status == Status::Error).map(Into::into),
            has_failed_tool: cause.failed_tool.is_some(),
        }
    }

    fn is_lone(&self) -> bool {
        self.members.iter().all(|(unit, _)| unit.position == self.members[0].0.position)
    }

    fn take_in(&mut self, other: Self) {
        self.shared.add_all(&other.shared);
        self.members.extend(other.members);
        self.group.causes.extend(other.group.causes);
    }

    fn finish(mut self, whole_key: u64) -> Group {
        let cause = self.cause(whole_key == self.source);
        self.members.sort_by_key(|(unit, _)| (unit.position, unit.repeat));
        self.group.causes.sort_unstable();
        let units: Vec<Unit> = self.members.iter().map(|(unit, _)| *unit).collect();
        self.members.dedup_by_key(|(unit, _)| unit.position);
        let cases: Vec<String> = self.members.into_iter().map(|(_, id)| id).collect();
        let key = format!("{:010x}", whole_key >> 24);
        Group {
            key,
            whole_key,
            cause,
            count: units.len(),
            case_count: cases.len(),
            cases,
            units,
            ..self.group
        }
    }

    fn cause(&self, is_pool: bool) -> String {
        let Group { scorer, place, tool, status, .. } = &self.group;
        let message = match &self.error_type {
            _ if !is_pool || self.shared.is_telling() => self.shared.text(),
            Some(name) => format!("{name}: various messages"),
            None => "various reasons".into(),
        };
        let mut text = match (scorer, status) {
            (None, _) => message,
            (Some(scorer), Status::Error) => format!("{scorer} gave an error: {message}"),
            (Some(scorer), _) if message.is_empty() => format!("{scorer} failed"),
            (Some(scorer), _) => format!("{scorer}: {message}"),
        };
        if tool.is_some() || place.is_some() {
            text.truncate(text.trim_end_matches('.').len());
        }
        match tool {
            Some(tool) if self.has_failed_tool => text += &format!(", after the tool {tool} failed"),
            Some(tool) if !text.contains(tool) => text += &format!(", about the tool {tool}"),
            _ => {}
        }
        text.extend(place.iter().map(|place| format!(", at {place}")));
        text
    }
}
