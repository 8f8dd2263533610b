//! The API of labels: reviews in progress, and agreement.

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use evalstand::Value;
use evalstand::internal::report::{laid_out, percent};
use evalstand_history::labels::{Agreement, Labels, Reveal, Review, ReviewOptions, default_annotator};
use evalstand_project as project;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

use super::error::{ApiError, Result};
use super::figures::{each, fixed, show};
use super::history::History;
use super::images::images_in;
use super::request::{ApiRequest, Segments, answer};
use super::secret::secret;
use super::texts::Drawn;

/// Past this many, the review that was used longest ago is closed. Its labels are in the file already.
const MOST_OPEN: usize = 100;

/// The reviews in progress, the one used last at the end.
pub type Reviews = Mutex<Vec<OpenReview>>;

pub struct OpenReview {
    id: String,
    run: String,
    review: Review,
    /// Counts the steps, so that one that is sent twice cannot label an item that nobody saw.
    turn: u64,
}

#[derive(Deserialize)]
pub struct Start {
    run: String,
    #[serde(flatten)]
    options: ReviewOptions,
}

#[derive(Deserialize)]
pub struct Step {
    turn: u64,
    #[serde(flatten)]
    action: Action,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Action {
    Score {
        score: i32,
        #[serde(default)]
        notes: String,
    },
    Skip,
    Undo,
    Revisit,
}

type Body<T> = std::result::Result<Json<T>, JsonRejection>;

fn read<T>(body: Body<T>) -> Result<T> {
    body.map(|Json(body)| body).map_err(|error| ApiError(error.status(), error.body_text()))
}

/// Draws what an item was rated on: its question and response, and any expected value or goal.
pub fn show_item(item: &mut Value) {
    let given = ["question", "response", "expected", "goal"].map(|key| Some((key, item.get(key)?)));
    let given = given.into_iter().flatten();
    let images = images_in(given.clone().map(|(_, value)| value));
    item["shown"] = given.map(|(key, value)| (key, json!(Drawn::of(value)))).collect();
    item["images"] = images.into();
}

impl OpenReview {
    /// Blind: it holds no score of the current item.
    fn state(&self) -> Value {
        let item = self.review.current().map(|item| {
            let expected = (!item.expected.is_null()).then(|| laid_out(&item.expected));
            let mut shown = json!(item);
            show_item(&mut shown);
            json!({
                "question": laid_out(&item.question), "response": laid_out(&item.response), "expected": expected,
                "shown": shown["shown"], "images": shown["images"],
            })
        });
        let Review { rubric, options, file, .. } = &self.review;
        json!({
            "id": self.id, "turn": self.turn, "rubric": rubric, "options": options, "file": project::shown(file),
            "progress": self.review.progress(), "item": item, "levels": rubric.listed_levels(), "scale": rubric.scale(),
            "run": self.run, "one_key": self.review.is_one_key(), "can_undo": self.review.can_undo(), "caveat": self.review.caveat(),
        })
    }
}

/// What the form that starts a review is filled with.
pub fn defaults(request: &ApiRequest) -> Result<Value> {
    let settings = &request.history.settings;
    // On a shared server, the browser may be anyone's.
    let annotator = default_annotator(&settings.root).ok().filter(|_| request.history.token.is_none());
    let annotator = annotator.unwrap_or_default();
    Ok(json!({
        "options": ReviewOptions { annotator, ..ReviewOptions::default() },
        "file": project::shown(&settings.labels),
        "criteria": evalstand::Rubric::built_in().iter().map(|rubric| &rubric.name).collect::<Vec<_>>(),
    }))
}

pub async fn start(State(history): State<Arc<History>>, body: Body<Start>) -> Result<Json<Value>> {
    let Start { run, options } = read(body)?;
    if options.sample == 0 {
        return Err("`sample` must be 1 or more".to_owned().into());
    }
    answer(move || {
        let store = history.open()?;
        let run = history.browser.find(&store, &run)?;
        let index = history.browser.index(&store, &run)?;
        let review = Review::of_indexed_run(&store, &run, &index.tickets, options, &history.settings.labels)?;
        let id = secret().map_err(ApiError::internal)?;
        let (mut open, mut reviews) =
            (OpenReview { id, run: run.id.clone(), review, turn: 0 }, history.reviews.lock());
        reviews.iter().for_each(|earlier| open.review.follow(&earlier.review));
        let state = open.state();
        if reviews.len() >= MOST_OPEN {
            reviews.remove(0);
        }
        reviews.push(open);
        Ok(state)
    })
    .await
}

pub async fn step(
    State(history): State<Arc<History>>,
    id: Segments<String>,
    body: Body<Step>,
) -> Result<Json<Value>> {
    let (Path(id), Step { turn, action }) = (id?, read(body)?);
    answer(move || {
        let mut reviews = history.reviews.lock();
        let at = reviews.iter().position(|open| open.id == id);
        let at = at.ok_or_else(|| {
            ApiError::missing("this review was closed, so this step was not saved; start it again to go on")
        })?;
        reviews[at..].rotate_left(1);
        let last = reviews.len() - 1;
        let open = &mut reviews[last];
        if turn != open.turn {
            return Err(ApiError(StatusCode::CONFLICT, "that item has had its turn; reload to go on".into()));
        }
        let (key, outcome) = match action {
            Action::Score { score, notes } => ("reveal", revealed(&open.review.score(score, &notes)?)),
            Action::Revisit => {
                open.review.revisit();
                ("reveal", Value::Null)
            }
            Action::Undo => ("notes", json!(open.review.undo()?)),
            Action::Skip => {
                open.review.skip();
                ("reveal", Value::Null)
            }
        };
        open.turn += 1;
        let mut state = open.state();
        state[key] = outcome;
        Ok(state)
    })
    .await
}

fn revealed(reveal: &Reveal) -> Value {
    let mut shown = json!(reveal);
    show(
        &mut shown,
        &["judge"],
        |rating| if rating.fract() == 0.0 { rating.to_string() } else { fixed(rating) },
    );
    shown
}

pub fn agreement(request: &ApiRequest) -> Result<Value> {
    let labels = Labels::read_or_none(&request.history.settings.labels)?;
    let mut shown = json!(Agreement::of(&labels, None));
    for criterion in each(&mut shown, "criteria") {
        show(criterion, &["alpha"], fixed);
        each(criterion, "disagreements").into_iter().for_each(show_item);
        for pair in each(criterion, "pairs") {
            show(pair, &["kappa", "kappa_ci95", "kappa_quadratic", "mae"], fixed);
            show(pair, &["exact"], percent);
        }
    }
    Ok(shown)
}
