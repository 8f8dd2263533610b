//! Reads the `scorers` of an eval file.

use evalstand_dataset::{Result, Yaml};
use evalstand_engine::scoring::ScorerPlan;
use evalstand_engine::scoring::written::Written;

pub fn read(list: &Yaml) -> Result<Vec<ScorerPlan>> {
    let scorers: Vec<ScorerPlan> = list.items().map(|item| scorer(&item)).collect::<Result<_>>()?;
    if scorers.is_empty() {
        return Err(list.error("`scorers` must list at least one scorer, as in `scorers: [contains]`; leave it out if every case has its own"));
    }
    Ok(scorers)
}

pub fn scorer(item: &Yaml) -> Result<ScorerPlan> {
    let file = item.place().file;
    let written = Written::read(&item.deserialize()?, file.parent().unwrap_or(&file));
    written.and_then(Written::into_plan).map_err(|message| {
        // The key at fault is the first that the message quotes.
        let at_fault = message.split('`').nth(1).and_then(|quoted| find_key(item, quoted));
        at_fault.as_ref().unwrap_or(item).error(message)
    })
}

fn find_key(mapping: &Yaml, name: &str) -> Option<Yaml> {
    mapping
        .entries()
        .find_map(|(key, value)| if key.text() == Some(name) { Some(key) } else { find_key(&value, name) })
}
