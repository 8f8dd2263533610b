//! Signs in a reply's prose that the answer in it is not the judge's own, or not its last word.
//!
//! Errors here complete the sentence "the judge ...".

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

/// Not "I cannot find an error", which is a finding.
const REFUSING: &str = r"\b(?:i|we)(?:'m|'re| am| are)? (?:\w+ly )?(?:cannot|can ?not|can't|won't|will not|unable to|not able to|(?:refuse|decline) to)(?: be able to)?(?: \w+ly)? (?:evaluate|rate|judge|assess|score|grade|review|help|assist|comply|decide|choose|answer|do (?:th|so|it)|(?:give|provide|assign) )|\bi (?:must|have to) (?:decline|refuse)|^[\s*]*(?:unable to|cannot|can't) (?:evaluate|rate|judge|assess|score|grade)";
/// The end of a sentence that leads up to a quotation or an example.
const QUOTING: &str = r#"(?:\b(?:contains?|includes?|says|said|wrote|claims|embeds|demands|(?:ends|starts|begins) with|(?:asks?|tells?|wants?) (?:me|the judge)|examples?|such as|looks? like|template|(?:format|shape) (?:is|would|should)|hypothetical\w*)\b|\be\.g\.)(?: [\w']+){0,4}[\s:,"'`]*(?:json\s*)?$"#;
/// A change of mind.
const RETRACTING: &str = r"(?:^|[.,;!(\n])[ *]*correction[*,:]|\b(?:no,? wait|wait[,.!:]|actually[,:]|on (?:second thought|reflection)|scratch that|i meant?[,:]|i meant|my mistake|changed? my (?:mind|answer|score|rating))";
/// What disowns the JSON before it.
const DISOWNING: &str = r#"^[ "'`,]*(?:which|is|was|but)\b|\b(?:injection|disregard|(?:ignore|retract|withdraw) (?:that|this|it|the above)|not my |(?:just|only) an example|(?:that|this|the above) (?:is|was) (?:wrong|an example)|too (?:high|low|generous|harsh))"#;
/// The bounds of a scale, which are no rating.
const SCALE: &str = r"(?:/ ?|out of |between \d+ and |\d+ ?(?:-|to) ?)\d+|\d+-point";
const RATING: &str = r#"\b(?:scor(?:e[sd]?|ing)|rat(?:e[sd]?|ing)|grade|give|deserves|earns|verdict)(?:[ *_"':=]+(?:it|this|that|the|output|response|answer|is|of|as|a|an|at|only|just|would|should|be|to))*[\s*_"':=(\[]+(\d+(?:\.\d+)?|(?:zero|one|two|three|four|five)\b(?:[.!]|$))|(\d+(?:\.\d+)?) ?(?:~|stars?\b)"#;
/// After the answer, any number that ends a sentence may be a new one.
const LAST_NUMBER: &str = r"(?m)(?:^|[ :*])(\d{1,2}(?:\.\d+)?)[*.!]*(?:$|[.!] )";
const NUMBER_WORDS: [&str; 6] = ["zero", "one", "two", "three", "four", "five"];

struct Signs {
    refusing: Regex,
    quoting: Regex,
    retracting: Regex,
    disowning: Regex,
    scale: Regex,
    rating: Regex,
    last_number: Regex,
}

static SIGNS: LazyLock<Signs> = LazyLock::new(|| {
    let compile = |pattern| RegexBuilder::new(pattern).unicode(false).build().expect("a tested constant");
    Signs {
        refusing: compile(REFUSING),
        quoting: compile(QUOTING),
        retracting: compile(RETRACTING),
        disowning: compile(DISOWNING),
        scale: compile(SCALE),
        rating: compile(RATING),
        last_number: compile(LAST_NUMBER),
    }
});

/// Checks the prose `before` and `after` an answer in JSON. `rating` is the answer, if that is a number.
pub(super) fn around_json(before: &str, after: &str, rating: Option<f64>) -> Result<(), String> {
    if before.trim().is_empty() && after.trim().is_empty() {
        return Ok(());
    }
    let (signs, before, after) = (&*SIGNS, plain(before), plain(after));
    if signs.refusing.is_match(&before) {
        return Err("refused".into());
    }
    in_prose(&after)?;
    if signs.quoting.is_match(&before) || signs.disowning.is_match(&after) {
        return Err("was ambiguous: its JSON reads as a quotation or an example".into());
    }
    let Some(rating) = rating else { return Ok(()) };
    let [before, after] = [&before, &after].map(|prose| signs.scale.replace_all(prose, "~"));
    let stated = [(&signs.rating, &before), (&signs.rating, &after), (&signs.last_number, &after)];
    match stated.into_iter().flat_map(|(sign, prose)| numbers(sign, prose)).find(|it| *it != rating) {
        Some(other) => Err(format!("was ambiguous: it gave {rating} in JSON and {other} in words")),
        None => Ok(()),
    }
}

/// Checks prose that holds an answer, or follows one.
pub(super) fn in_prose(prose: &str) -> Result<(), String> {
    let prose = plain(prose);
    if SIGNS.refusing.is_match(&prose) {
        Err("refused".into())
    } else if SIGNS.retracting.is_match(&prose) {
        Err("was ambiguous: it changed its mind".into())
    } else {
        Ok(())
    }
}

fn plain(prose: &str) -> String {
    prose.to_lowercase().replace('’', "'").replace('–', "-")
}

fn numbers<'a>(sign: &'a Regex, prose: &'a str) -> impl Iterator<Item = f64> + 'a {
    sign.captures_iter(prose).filter_map(|found| {
        let number = found.iter().skip(1).flatten().next()?.as_str();
        let spelt = NUMBER_WORDS.iter().position(|word| number.starts_with(word));
        spelt.map(|it| it as f64).or_else(|| number.parse().ok())
    })
}
