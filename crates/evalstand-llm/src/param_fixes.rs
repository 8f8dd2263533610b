//! [`ParamFixes`]: parameters that a model does not take, known by its name or learnt from its errors.

use evalstand_core::value::Object;

use crate::error::Failure;
use crate::request::Request;
use crate::route::{Action, Route, gpt_version, is_o_series};

/// Left out for any request, once the model says that it takes none.
const SAMPLING_PARAMS: [&str; 2] = ["temperature", "top_p"];
const UNSUPPORTED: &str = "unsupported|not support|deprecated|not permitted|not allowed|unknown|unrecognized|\
    unexpected|n't support|no longer|only the default";
/// What `response_format` is called in providers' errors.
const FORMAT_NAMES: &str =
    "response_format|schema|output_config|outputconfig|text.format|mime|json mode|structured|grammar";

/// How a request departs from what its caller wrote.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ParamFixes {
    pub dropped: Vec<String>,
    renames_max_tokens: bool,
    /// Some came from this call's own errors, so other calls should hear of its success.
    pub is_news: bool,
}

impl ParamFixes {
    /// What the model's name gives away.
    pub fn by_name(request: &Request, route: &Route) -> Self {
        let name = if route.provider.is_openai_or_azure() { route.name.as_str() } else { "" };
        let o_series = is_o_series(name);
        let reasons = o_series || gpt_version(name).is_some();
        // Later models take a temperature in some modes, so they are asked.
        let never_samples =
            o_series || ((name == "gpt-5" || name.starts_with("gpt-5-")) && !name.contains("chat"));
        let dropped = SAMPLING_PARAMS.iter().filter(|_| never_samples).chain(route.wire.facts().lacks);
        let dropped = dropped
            .filter(|param| request.params.contains_key(**param))
            .map(|param| (*param).into())
            .collect();
        Self { dropped, renames_max_tokens: reasons, is_news: false }
    }

    /// Adds what earlier calls learnt, as far as `request` allows it.
    pub fn adopt(&mut self, learnt: &Self, request: &Request, action: Action) {
        self.renames_max_tokens |= learnt.renames_max_tokens;
        let known: Vec<String> =
            self.droppable(request, action).filter(|name| learnt.drops(name)).map(Into::into).collect();
        self.dropped.extend(known);
    }

    /// Adds everything in `other`.
    pub fn merge(&mut self, other: &Self) {
        self.renames_max_tokens |= other.renames_max_tokens;
        let new: Vec<String> = other.dropped.iter().filter(|name| !self.drops(name)).cloned().collect();
        self.dropped.extend(new);
    }

    /// Makes a change that may get past `failure`, if there is one left to make.
    pub fn answer(&mut self, failure: &Failure, request: &Request, action: Action) -> bool {
        let Some(status @ (400 | 422 | 500 | 501)) = failure.status.filter(|_| failure.halt_kind().is_none())
        else {
            return false;
        };
        self.is_news = true;
        let mentions = |words: &str| words.split('|').any(|word| failure.provider_words.contains(word));
        if !self.renames_max_tokens
            && request.params.contains_key("max_tokens")
            && mentions("max_completion_tokens")
            && mentions(UNSUPPORTED)
        {
            self.renames_max_tokens = true;
            return true;
        }
        let is_optional = |name: &str| request.optional_params.iter().any(|optional| optional == name);
        let named = self.droppable(request, action).find(|name| {
            let named = mentions(name) || (*name == "response_format" && mentions(FORMAT_NAMES));
            // A temperature that is merely out of range is the caller's mistake, and stays an error.
            named && (is_optional(name) || *name == "stream_options" || mentions(UNSUPPORTED))
        });
        // Some servers do not say what they dislike. The one that fewer servers know goes first.
        let guessed = || {
            let optional = self.droppable(request, action).filter(|name| is_optional(name));
            let unexplained = status < 500 && !mentions("context|too long|content_filter|policy");
            optional.min_by_key(|name| SAMPLING_PARAMS.contains(name)).filter(|_| unexplained)
        };
        let culprit = named.or_else(guessed).map(str::to_owned);
        culprit.map(|name| self.dropped.push(name)).is_some()
    }

    pub fn apply(&self, params: &mut Object) {
        params.retain(|name, _| !self.drops(name));
        if self.renames_max_tokens
            && let Some(limit) = params.shift_remove("max_tokens")
        {
            params.entry("max_completion_tokens").or_insert(limit);
        }
    }

    fn drops(&self, name: &str) -> bool {
        self.dropped.iter().any(|dropped| dropped == name)
    }

    /// The parameters that are still sent and that the call can do without.
    fn droppable<'a>(&'a self, request: &'a Request, action: Action) -> impl Iterator<Item = &'a str> {
        let spare = |name: &&String| {
            SAMPLING_PARAMS.contains(&name.as_str()) || request.optional_params.contains(name)
        };
        let ours = (action == Action::Stream).then_some("stream_options");
        request.params.keys().filter(spare).map(String::as_str).chain(ours).filter(|name| !self.drops(name))
    }
}
