//! [`Grouping`]: sorts the results of one run into [`Group`]s.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::message::{Shared, error_type};
use super::{Cause, Group};
use crate::{CaseResult, Status, Unit};

/// This many messages of one source that each only one case has are taken for free text.
const FEWEST_POOLED: usize = 3;

/// Sorts the results of one run into groups. They may come in any order.
#[derive(Default)]
pub struct Grouping(IndexMap<u64, Pile, RandomState>);

/// The results of one key.
struct Pile {
    group: Group,
    members: Vec<(Unit, String)>,
    shared: Shared,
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
        let mut lone = HashMap::<u64, usize>::default();
        for pile in self.0.values().filter(|pile| pile.is_lone()) {
            *lone.entry(pile.group.source).or_default() += 1;
        }
        let mut piles = IndexMap::<u64, Pile, RandomState>::default();
        for (key, pile) in self.0 {
            let is_pooled = pile.is_lone() && lone[&pile.group.source] >= FEWEST_POOLED;
            let key = if is_pooled { pile.group.source } else { key };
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

    /// Sets each of `groups` against these results, which are its baseline's, of the cases that `count`.
    pub fn serve_as_baseline(&self, groups: &mut [Group], counts: impl Fn(&str) -> bool) {
        let mut positions = HashMap::<u64, Vec<usize>>::default();
        for (key, pile) in &self.0 {
            // Whether lone messages are pooled depends on their run.
            for key in [*key].into_iter().chain(pile.is_lone().then_some(pile.group.source)) {
                let members = pile.members.iter().filter(|(_, id)| counts(id));
                positions.entry(key).or_default().extend(members.map(|(unit, _)| unit.position));
            }
        }
        for group in groups {
            let pool = (group.causes.len() > 1).then_some(&group.source);
            let keys = group.causes.iter().chain(pool);
            let before: foldhash::HashSet<_> = keys.filter_map(|key| positions.get(key)).flatten().collect();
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
            source: cause.source,
        };
        Self {
            group,
            members: Vec::new(),
            shared: Shared::new(&cause.message),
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

    fn finish(mut self, key: u64) -> Group {
        let cause = self.cause();
        self.members.sort_by_key(|(unit, _)| (unit.position, unit.repeat));
        self.group.causes.sort_unstable();
        let units: Vec<Unit> = self.members.iter().map(|(unit, _)| *unit).collect();
        self.members.dedup_by_key(|(unit, _)| unit.position);
        let cases: Vec<String> = self.members.into_iter().map(|(_, id)| id).collect();
        let key = format!("{:010x}", key >> 24);
        Group { key, cause, count: units.len(), case_count: cases.len(), cases, units, ..self.group }
    }

    fn cause(&self) -> String {
        let Group { scorer, place, tool, status, causes, .. } = &self.group;
        let message = match &self.error_type {
            _ if causes.len() == 1 || self.shared.is_telling() => self.shared.text(),
            Some(name) => format!("{name}: various messages"),
            None => "various reasons".into(),
        };
        let mut text = match (scorer, status) {
            (None, _) => message,
            (Some(scorer), Status::Error) => format!("{scorer} gave an error: {message}"),
            (Some(scorer), _) if message.is_empty() => format!("{scorer} failed"),
            (Some(scorer), _) => format!("{scorer}: {message}"),
        };
        match tool {
            Some(tool) if self.has_failed_tool => text += &format!(", after the tool {tool} failed"),
            Some(tool) if !text.contains(tool) => text += &format!(", about the tool {tool}"),
            _ => {}
        }
        text.extend(place.iter().map(|place| format!(", at {place}")));
        text
    }
}
