//! [`Labels`]: a labels file or a spreadsheet of labels, read and paired up.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use evalstand_core::spelling::{composed, fold};
use evalstand_core::value::{self, Object, Value};
use evalstand_dataset::{Interface, Row, Rows};
use evalstand_project as project;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::{DEFAULT_CRITERION, Item, Label, Origin};

const USUAL_SCALE: [i32; 2] = [1, 5];
/// Each field's own name, and then the names that spreadsheets give it.
const QUESTION: &[&str] = &["question", "input", "prompt"];
const RESPONSE: &[&str] = &["response", "output", "answer"];
const ANNOTATOR: &[&str] = &["annotator", "rater", "reviewer"];
const SCORE: &[&str] = &["score", "rating"];

/// The labels of one file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Labels {
    /// Each label with its place, oldest first, including those that later ones replace.
    placed: Vec<(Label, String)>,
    /// Each person's first spelling of their name, by its [`person`].
    #[serde(default)]
    names: HashMap<String, String>,
    /// Lines that could not be read, such as a torn one.
    pub torn: Vec<String>,
    /// Rows that were read but are not labels.
    pub invalid: Vec<String>,
}

/// The labels that count for one criterion.
#[derive(Clone, Debug)]
pub struct Criterion<'a> {
    /// The lowest and the highest rating.
    pub scale: [i32; 2],
    /// The items, in the order they were first labelled.
    pub items: Vec<RatedItem<'a>>,
    /// The labels that are left out because their score is not on the scale.
    pub off_scale: Vec<String>,
    /// How many are left out because they were given on another scale.
    pub on_other_scales: usize,
    /// How many are left out because they were not given blind.
    pub not_blind: usize,
}

/// An item with each person's latest label of it.
#[derive(Clone, Debug, Serialize)]
pub struct RatedItem<'a> {
    /// The text that was scored.
    #[serde(flatten)]
    pub item: &'a Item,
    /// The labels, by annotator.
    pub labels: BTreeMap<&'a str, &'a Label>,
}

impl Labels {
    /// Reads a file in any dataset format. A bad row is noted, and the rest are kept.
    pub fn read(path: &Path) -> Result<Self, String> {
        let worded = |error: evalstand_dataset::Error| error.shown_in(Interface::CommandLine).to_string();
        let mut rows = Rows::open(project::shown(path)).map_err(worded)?;
        let is_table = rows.columns().is_some();
        if let Some(columns) = rows.columns() {
            let has = |names: &[&str]| columns.iter().any(|it| names.contains(&&*it.trim().to_lowercase()));
            if let Some(missing) =
                [QUESTION, RESPONSE, ANNOTATOR, SCORE].into_iter().find(|names| !has(names))
            {
                return Err(format!("{}: {}", project::shown(path), lacks(missing)));
            }
        }
        let mut labels = Self::default();
        while let Some(row) = rows.next() {
            match row {
                Ok(Row { place, fields }) => match label_of(fields, is_table) {
                    Ok(label) => labels.placed.extend(label.map(|label| (label, place.to_string()))),
                    Err(cause) => labels.invalid.push(format!("{place}: {cause}")),
                },
                Err(error) if rows.stopped_early() => return Err(worded(error)),
                Err(error) => labels.torn.push(worded(error)),
            }
        }
        // A merge may put lines in any order, so only a spreadsheet's labels, and those with no time of day,
        // go by their place.
        let tie = |label: &Label, time: Timestamp| (!is_table && !is_a_date(time)).then_some(label.score);
        labels.placed.sort_by_key(|(label, _)| label.labelled_at.map(|time| (time, tie(label, time))));
        for (Label { annotator, .. }, _) in &mut labels.placed {
            let first = labels.names.entry(person(annotator)).or_insert_with(|| annotator.clone());
            annotator.clone_from(first);
        }
        Ok(labels)
    }

    /// The name under which these labels know `annotator`, who may spell it in another letter case.
    pub fn name_of<'a>(&'a self, annotator: &'a str) -> &'a str {
        self.names.get(&person(annotator)).map_or(annotator, String::as_str)
    }

    /// The same, where a file that does not exist yet has no labels.
    pub fn read_or_none(path: &Path) -> Result<Self, String> {
        if path.exists() { Self::read(path) } else { Ok(Self::default()) }
    }

    /// Every label, oldest first, including those that later ones replace.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Label> {
        self.placed.iter().map(|(label, _)| label)
    }

    /// The criteria that have labels, in alphabetical order.
    pub fn criteria(&self) -> Vec<&str> {
        let names = self.all().map(|label| (label.criterion.to_lowercase(), &*label.criterion));
        names.collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// Drops the labels of every criterion but `name`, or says that it has none.
    pub fn keep_only(&mut self, name: &str) -> Result<(), String> {
        if !self.all().any(|label| label.is_of(name)) {
            let hint = evalstand_core::suggest::hint(name, self.criteria());
            return Err(format!("no label has the criterion `{name}`; {hint}"));
        }
        self.placed.retain(|(label, _)| label.is_of(name));
        Ok(())
    }

    /// Pairs up the labels of `name`. Without a `scale`, it is the latest that a label states, or 1 to 5.
    pub fn criterion(&self, name: &str, scale: Option<[i32; 2]>) -> Criterion<'_> {
        self.paired(name, scale, false)
    }

    /// The same of only the labels that were given blind, by which people and judges are measured.
    pub fn blind(&self, name: &str, scale: Option<[i32; 2]>) -> Criterion<'_> {
        self.paired(name, scale, true)
    }

    fn paired(&self, name: &str, scale: Option<[i32; 2]>, only_blind: bool) -> Criterion<'_> {
        let own = || self.placed.iter().filter(|(label, _)| label.is_of(name));
        let scale @ [low, high] =
            scale.or_else(|| own().rev().find_map(|(it, _)| it.scale)).unwrap_or(USUAL_SCALE);
        let mut criterion =
            Criterion { scale, items: Vec::new(), off_scale: Vec::new(), on_other_scales: 0, not_blind: 0 };
        let mut index = HashMap::new();
        for (label, place) in own() {
            if label.scale.is_some_and(|stated| stated != scale) {
                criterion.on_other_scales += 1;
            } else if !(low..=high).contains(&label.score) {
                let score = label.score;
                criterion.off_scale.push(format!(
                    "{place}: the score {score} is off the scale of {low} to {high}; correct it"
                ));
            } else if only_blind && !label.blind {
                criterion.not_blind += 1;
            } else {
                let at = *index.entry(label.item.key()).or_insert_with(|| {
                    criterion.items.push(RatedItem { item: &label.item, labels: BTreeMap::new() });
                    criterion.items.len() - 1
                });
                let rated = &mut criterion.items[at];
                rated.labels.insert(&label.annotator, label);
                if !label.item.expected.is_null() {
                    rated.item = &label.item;
                }
            }
        }
        criterion
    }
}

impl Criterion<'_> {
    /// What to tell the user of the labels that are left out.
    pub fn notes(&self) -> Vec<String> {
        let labels = evalstand_core::wording::count(self.not_blind, "label");
        let not_blind = format!("Left out: {labels} changed after another rating of the item was shown.");
        self.scale_note().into_iter().chain((self.not_blind > 0).then_some(not_blind)).collect()
    }

    /// What to tell the user of labels that were given on another scale.
    pub fn scale_note(&self) -> Option<String> {
        let ([low, high], labels) =
            (self.scale, evalstand_core::wording::count(self.on_other_scales, "label"));
        (self.on_other_scales > 0)
            .then(|| format!("Left out: {labels} given on another scale than {low} to {high}."))
    }
}

impl RatedItem<'_> {
    /// The people's mean rating.
    pub fn mean(&self) -> f64 {
        self.labels.values().map(|label| f64::from(label.score)).sum::<f64>() / self.labels.len() as f64
    }

    /// Each person's rating.
    pub fn scores(&self) -> BTreeMap<String, i32> {
        self.labels.iter().map(|(name, label)| (name.to_string(), label.score)).collect()
    }
}

/// The same for one name in any letter case, spacing or Unicode form.
fn person(name: &str) -> String {
    fold(name).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn is_a_date(time: Timestamp) -> bool {
    TimeZone::UTC.to_datetime(time).time() == jiff::civil::Time::midnight()
}

fn lacks(names: &[&str]) -> String {
    format!("there is no `{}`; a label has a question, a response, an annotator and a score", names[0])
}

/// `None` for a row of a table that nobody has scored yet.
fn label_of(fields: Object, is_table: bool) -> Result<Option<Label>, String> {
    let fields: Object =
        fields.into_iter().map(|(name, value)| (name.trim().to_lowercase(), value)).collect();
    let field = |names: &[&str]| names.iter().find_map(|name| fields.get(*name).filter(|it| !it.is_null()));
    let text = |names: &[&str]| {
        field(names).map(|it| value::display(it).trim().to_owned()).filter(|it| !it.is_empty())
    };
    let Some(score) = text(SCORE) else { return if is_table { Ok(None) } else { Err(lacks(SCORE)) } };
    let rating = score.parse().ok().filter(|it: &f64| it.fract() == 0.0 && it.abs() <= i32::MAX.into());
    let rating = rating
        .ok_or_else(|| format!("the score `{score:.40}` is not a whole number on the scale; correct it"))?;
    // An empty cell is an empty response, and a task may have returned null.
    let blank = || if is_table { Some("".into()) } else { fields.get("response").cloned() };
    let item = Item {
        question: field(QUESTION).or(fields.get("question")).cloned().ok_or_else(|| lacks(QUESTION))?,
        response: field(RESPONSE).cloned().or_else(blank).ok_or_else(|| lacks(RESPONSE))?,
        expected: field(&["expected", "reference"]).cloned().unwrap_or_default(),
        goal: field(&["goal"]).cloned().unwrap_or_default(),
    };
    let scale = text(&["scale"]).map(|text| {
        let scale = serde_json::from_str(&text).ok().filter(|[low, high]: &[i32; 2]| low < high);
        scale.ok_or_else(|| {
            format!("`scale` is the lowest and the highest rating, as in [1, 5], not `{text:.40}`")
        })
    });
    let labelled_at = text(&["labelled_at"]).map(|text| {
        // Spreadsheets know no time zones.
        let in_utc = |_| TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?);
        text.parse().or_else(in_utc).map_err(|_| {
            format!("`labelled_at` is a time such as 2027-01-31 or 2027-01-31T09:30:00Z, not `{text:.40}`")
        })
    });
    Ok(Some(Label {
        item,
        criterion: composed(text(&["criterion"]).as_deref().unwrap_or(DEFAULT_CRITERION)).into(),
        annotator: text(ANNOTATOR).ok_or_else(|| lacks(ANNOTATOR))?,
        score: rating as i32,
        scale: scale.transpose()?,
        notes: text(&["notes", "note", "comment"]).unwrap_or_default(),
        blind: text(&["blind"]).is_none_or(|text| !text.eq_ignore_ascii_case("false")),
        labelled_at: labelled_at.transpose()?,
        origin: Origin {
            run: text(&["run"]),
            source: text(&["source"]),
            case_id: text(&["case_id"]),
            pick: text(&["pick"]).and_then(|text| serde_json::from_value(Value::String(text)).ok()),
            sample: text(&["sample"]).and_then(|text| text.parse().ok()),
            seed: text(&["seed"]).and_then(|text| text.parse().ok()),
        },
    }))
}
