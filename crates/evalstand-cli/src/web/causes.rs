//! A run's groups of failures as the API and the offline report give them.

use evalstand::Value;
use evalstand::internal::report::{growth, size};
use evalstand_core::causes::Group;
use serde_json::json;

use super::figures::class;
use super::results::without;

/// How many groups are sent.
pub const LISTED: usize = 100;

/// The largest of `groups`, without their cases, which the results' filter `cause` gives.
pub fn shown(groups: &[Group]) -> Value {
    let shown = |group: &Group| {
        let (mut shown, growth) = (without(json!(group), &["cases"]), growth(group));
        shown["shown"] =
            json!({ "size": size(group), "growth": { "text": growth.text, "tone": class(growth.tone) } });
        shown
    };
    json!({ "total": groups.len(), "groups": groups.iter().take(LISTED).map(shown).collect::<Value>() })
}
