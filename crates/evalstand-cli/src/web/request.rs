//! [`ApiRequest`]: one request to the API, and the [`Paging`] of its answer.

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Query, State};
use axum::http::Uri;
use axum::routing::{MethodRouter, get};
use evalstand::{Run, Value};
use evalstand_history::store::Store;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::error::{ApiError, Result};
use super::history::History;

pub const PAGE: usize = 50;
pub const LONGEST_PAGE: usize = 1_000;

/// The variable parts of a path. Taking the rejection lets it be answered in JSON.
pub type Segments<T> = std::result::Result<Path<T>, PathRejection>;

/// One request.
pub struct ApiRequest<'a> {
    pub history: &'a History,
    pub store: Store,
    uri: Uri,
    /// The variable parts of the path.
    pub path: Vec<String>,
}

/// Runs `work` on a thread that may wait for the disk.
pub async fn answer(work: impl FnOnce() -> Result<Value> + Send + 'static) -> Result<Json<Value>> {
    tokio::task::spawn_blocking(work).await.map_err(ApiError::internal)?.map(Json)
}

pub fn reading(handler: fn(&ApiRequest) -> Result<Value>) -> MethodRouter<Arc<History>> {
    get(move |State(history): State<Arc<History>>, path: Segments<Vec<String>>, uri: Uri| {
        answer(move || handler(&ApiRequest { path: path?.0, store: history.open()?, history: &history, uri }))
    })
}

impl ApiRequest<'_> {
    pub fn query<T: DeserializeOwned>(&self) -> Result<T> {
        let parameters = Query::try_from_uri(&self.uri);
        let reworded = |text: String| text.replace("Failed to deserialize query string", "bad parameter");
        Ok(parameters.map_err(|error| reworded(error.body_text()))?.0)
    }

    pub fn find(&self, name: &str) -> Result<Arc<Run>> {
        Ok(self.history.browser.find(&self.store, name)?)
    }

    pub fn run(&self) -> Result<Arc<Run>> {
        self.find(&self.path[0])
    }

    pub fn records(&self) -> Result<Vec<Arc<Run>>> {
        Ok(self.history.browser.records(&self.store)?)
    }

    pub fn current(&self, record: &Arc<Run>) -> Result<Arc<Run>> {
        Ok(self.history.browser.current(&self.store, record)?)
    }

    pub fn paging(&self) -> Result<Paging> {
        let paging: Paging = self.query()?;
        if paging.limit > LONGEST_PAGE {
            return Err(
                format!("`limit` may be at most {LONGEST_PAGE}; ask for the rest with `offset`").into()
            );
        }
        Ok(paging)
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(default)]
pub struct Paging {
    pub offset: usize,
    pub limit: usize,
}

impl Default for Paging {
    fn default() -> Self {
        Self { offset: 0, limit: PAGE }
    }
}

impl Paging {
    /// The page of `all`, each as `show` gives it.
    pub fn of<T>(self, name: &str, all: &[T], show: impl Fn(&T) -> Result<Value>) -> Result<Value> {
        let items = all.iter().skip(self.offset).take(self.limit).map(show).collect::<Result<_>>()?;
        Ok(self.page(name, items, all.len()))
    }

    pub fn page(self, name: &str, items: Vec<Value>, total: usize) -> Value {
        let mut page = json!({ "total": total, "offset": self.offset, "limit": self.limit });
        page[name] = items.into();
        page
    }
}
