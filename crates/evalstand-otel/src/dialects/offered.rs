//! The names of the tools that a model was offered, in any dialect.

use std::cell::RefCell;

use evalstand_core::tool_names::{UNNAMED, defined};
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::attributes::Attributes;

const KEPT: usize = 1024;

thread_local! {
    /// Every request of an application repeats the same long definitions, so each is parsed once.
    static PARSED: RefCell<HashMap<u64, Vec<String>>> = RefCell::default();
}

/// The attributes stay. A span that `is_cut` may have lost some of them.
pub(super) fn read(from: &Attributes, is_cut: bool) -> Vec<String> {
    let mut names = Vec::new();
    for key in from.keys() {
        let is_indexed = |start, end| key.starts_with(start) && key.ends_with(end);
        if is_indexed("llm.request.functions.", ".name") {
            names.extend(from.peek(key).map(String::from));
        } else if is_indexed("llm.tools.", ".json_schema")
            || matches!(key, "gen_ai.tool.definitions" | "ai.prompt.tools")
        {
            let parse = || defined(&from.get(key).unwrap_or_default());
            names.extend(from.peek(key).map_or_else(parse, |text| remembered(text, parse)));
        }
    }
    names.extend((is_cut && !names.is_empty()).then(|| UNNAMED.into()));
    names
}

fn remembered(text: &str, parse: impl FnOnce() -> Vec<String>) -> Vec<String> {
    PARSED.with_borrow_mut(|parsed| {
        if parsed.len() >= KEPT {
            parsed.clear();
        }
        parsed.entry(xxh3_64(text.as_bytes())).or_insert_with(parse).clone()
    })
}
