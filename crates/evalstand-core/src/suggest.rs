//! Finds the name that a user most likely meant.

/// The end of an error message about an unknown `name`: the nearest known one, or all of them.
pub fn hint<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let lower = name.to_lowercase();
    let likeness =
        |candidate: &str| strsim::normalized_damerau_levenshtein(&lower, &candidate.to_lowercase());
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) >= 0.55 => format!("did you mean `{nearest}`?"),
        Some(_) => format!("use one of: {}", known.join(", ")),
        None => "there are none to choose from".into(),
    }
}

/// [`hint`], or `otherwise` where that would list too many names to read.
pub fn brief_hint<'a>(name: &str, known: impl IntoIterator<Item = &'a String>, otherwise: &str) -> String {
    const MOST_LISTED: usize = 20;
    let known: Vec<&str> = known.into_iter().map(String::as_str).collect();
    match known.len() <= MOST_LISTED || is_near(name, known.iter().copied(), 0.55) {
        true => hint(name, known),
        false => otherwise.into(),
    }
}

/// Whether `name` is more alike than `likeness`, from 0 to 1, to any of the `known` names.
pub fn is_near<'a>(name: &str, known: impl IntoIterator<Item = &'a str>, likeness: f64) -> bool {
    let lower = name.to_lowercase();
    known.into_iter().any(|it| strsim::normalized_damerau_levenshtein(&lower, it) > likeness)
}
