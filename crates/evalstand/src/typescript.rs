//! [`catalog`]: the part of the npm package that is made from the catalog of scorers and from the gate.

use evalstand_core::gate::Gate;
use evalstand_core::value::Value;
use evalstand_engine::scoring::catalog::descriptions;

/// The types of settings, by their names. Any other setting takes whatever is given.
const TYPES: &[(&str, &str)] = &[
    ("boolean", "arguments full include_expected json require_all"),
    (
        "number",
        "abs_tol dimensions flags k max max_completion_tokens max_retries max_tokens min n num_retries rel_tol \
         seconds seed temperature threshold timeout top_p usd votes",
    ),
    (
        "string",
        "api_base api_key api_version base_url dialect failed model name pattern reasoning_effort span",
    ),
    ("Texts", "allow criteria ignore kinds names only sections stop texts"),
    ("object", "extra_body params schema"),
    ("Record<string, string>", "extra_headers"),
    ("Record<string, number>", "choices"),
    ("Rubrics", "rubric rubrics"),
    (r#""only" | "last""#, "pick"),
    (r#""exact" | "subset" | "any""#, "order"),
    (r#""output" | "trace""#, "sees"),
];

const HEAD: &str = "// Made by `evalstand schema --typescript`. Do not edit it.
import { builtIn, type Rubrics, type Texts } from \"./scorer.js\";
";

/// The text of `typescript/src/catalog.ts`.
pub fn catalog() -> String {
    let (judges, gate) =
        (Vec::from_iter(descriptions().filter(|it| it.takes_others)), schemars::schema_for!(Gate));
    let is_common = |key: &&str| judges.iter().all(|judge| judge.settings.contains(key));
    let common = judges.iter().take(1).flat_map(|it| it.settings.iter().copied()).filter(is_common);
    let mut lines = vec![
        HEAD.into(),
        "/** The rules that an eval's runs are held to. */\nexport interface Gate {".into(),
    ];
    for (key, rule) in gate.get("properties").and_then(Value::as_object).into_iter().flatten() {
        let kind = match rule["type"].as_str().or(rule["type"][0].as_str()) {
            Some("object") => "Record<string, number>",
            other => other.unwrap_or("unknown"),
        };
        let summary = rule["description"].as_str().unwrap_or_default();
        lines.push(format!("  /** {summary} */\n  {}?: {kind};", camel_case(key)));
    }
    lines.push(format!(
        "}}\n\n/** What every judge takes. */\nexport type JudgeSettings = {};",
        fields(common)
    ));
    for scorer in descriptions() {
        let (name, camel, positional) = (scorer.name, camel_case(scorer.name), scorer.positional);
        let mark = if scorer.required.is_empty() { "?" } else { "" };
        let first = Vec::from_iter(
            positional.iter().map(|key| format!("{}{mark}: {}", camel_case(key), type_of(key))),
        );
        let is_own = |key: &&str| !(positional.contains(key) || scorer.takes_others && is_common(key));
        let own = fields(scorer.settings.iter().copied().filter(is_own));
        let settings = match (scorer.takes_others, own.as_str()) {
            (true, "never") => "JudgeSettings".into(),
            (true, _) => format!("JudgeSettings & {own}"),
            (false, _) => own,
        };
        let (summary, first) = (scorer.summary, first.join(", "));
        lines.push(format!(
            "\n/** {summary} */\nexport const {camel} = builtIn<[{first}], {settings}>({name:?}, {positional:?});"
        ));
        lines.extend((camel != name).then(|| format!("export {{ {camel} as {name} }};")));
    }
    lines.join("\n") + "\n"
}

fn fields<'a>(keys: impl Iterator<Item = &'a str>) -> String {
    let fields = Vec::from_iter(keys.map(|key| format!("{}?: {}", camel_case(key), type_of(key))));
    if fields.is_empty() { "never".into() } else { format!("{{ {} }}", fields.join("; ")) }
}

fn type_of(key: &str) -> &'static str {
    TYPES.iter().find(|(_, keys)| keys.split(' ').any(|it| it == key)).map_or("unknown", |(kind, _)| kind)
}

fn camel_case(name: &str) -> String {
    let word = |(at, word): (usize, &str)| match word.split_at_checked(1).filter(|_| at > 0) {
        Some((first, rest)) => first.to_uppercase() + rest,
        None => word.into(),
    };
    name.split('_').enumerate().map(word).collect()
}
