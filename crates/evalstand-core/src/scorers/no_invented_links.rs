//! [`NoInventedLinks`]: every link in the output has a source.

use std::collections::HashSet;

use super::link::{Address, bare_addresses, links};
use super::settings::unordered;
use super::text::{quote_list, scorable_output, unescaped};
use super::{Nature, Rule, Sample, attempt};
use crate::value::Value;
use crate::{Score, Span};

/// Fails when the output has a link that is not in the case's input, expected value or context.
///
/// The context is that of `faithfulness`, less any link that first appeared in a model's reply.
pub fn no_invented_links() -> NoInventedLinks {
    NoInventedLinks { allowed: Vec::new() }
}

/// The check that [`no_invented_links`] returns.
#[derive(Clone, Debug)]
#[must_use]
pub struct NoInventedLinks {
    allowed: Vec<Address>,
}

impl NoInventedLinks {
    /// Allows any link to these hosts and their subdomains. A host with a path allows only that path.
    pub fn allow(mut self, hosts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let address = |host: &str| Address::of(host.trim().trim_start_matches(['*', '.']));
        self.allowed.extend(hosts.into_iter().map(|host| address(host.as_ref())));
        self
    }

    fn invented(&self, output: &Value, sample: &Sample) -> Vec<String> {
        let mut suspects = Vec::new();
        each_text(output, &mut |text| {
            suspects.extend(links(text).map(|link| (link.to_owned(), Address::of(link))))
        });
        suspects.retain(|(_, address)| !self.allowed.iter().any(|allowed| allowed.covers(address)));
        if suspects.is_empty() {
            return Vec::new();
        }
        let mut known = addresses([&sample.case.input, &sample.case.expected]);
        known.extend(addresses(sample.messages_of(|role| role != "assistant")));
        for (source, span) in sample.trace().sources() {
            let calls = span.into_iter().flat_map(|span| sample.trace().calls_before(span));
            let made_up: HashSet<Address> = calls.flat_map(first_said_by).collect();
            known.extend(addresses([source]).into_iter().filter(|address| !made_up.contains(address)));
        }
        // Inserting also lists a repeated link only once.
        suspects.into_iter().filter_map(|(link, address)| known.insert(address).then_some(link)).collect()
    }
}

impl Rule for NoInventedLinks {
    fn name(&self) -> &'static str {
        "no_invented_links"
    }

    fn settings(&self) -> Value {
        unordered(self.allowed.iter().map(Address::text))
    }

    fn score(&self, sample: &Sample) -> Score {
        attempt(self, || {
            let invented = self.invented(&*scorable_output(sample)?, sample);
            if invented.is_empty() {
                return Ok(Score::verdict(self.name(), true));
            }
            let invented: Vec<&str> = invented.iter().map(String::as_str).collect();
            let reason = format!("not in the input, expected value or context: {}", quote_list(&invented));
            Ok(Score::verdict(self.name(), false).because(reason).with("links", invented))
        })
    }

    fn nature(&self) -> Nature {
        Nature::CHECK
    }
}

fn addresses<'a>(values: impl IntoIterator<Item = &'a Value>) -> HashSet<Address> {
    let mut found = HashSet::new();
    for value in values {
        each_text(value, &mut |text| found.extend(links(text).chain(bare_addresses(text)).map(Address::of)));
    }
    found
}

/// The addresses in a model's reply that were not in its prompt.
fn first_said_by(call: &Span) -> HashSet<Address> {
    &addresses(call.call.tool_calls.iter().chain([&call.output])) - &addresses([&call.input])
}

fn each_text(value: &Value, visit: &mut impl FnMut(&str)) {
    match value {
        Value::String(text) => visit(&unescaped(text)),
        Value::Array(items) => items.iter().for_each(|item| each_text(item, visit)),
        Value::Object(fields) => {
            for (key, field) in fields {
                visit(key);
                each_text(field, visit);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Case;
    use crate::scorers::testing::{check, model_call, score};

    #[test]
    fn a_link_needs_the_same_address_in_a_source() {
        for (output, source, known) in [
            ("No link here.", "", true),
            ("See https://a.test/x.", "(https://a.test/x)", true),
            ("HTTP://WWW.A.TEST/x/#top", "https://a.test/x", true),
            ("https://a.test/help", "Go to a.test/help.", true),
            ("mailto:me@a.test", "Write to me@a.test", true),
            ("www.a.test", "", false),
            (r#"{"u":"https:\/\/evil.example"}"#, "", false),
            (r#"{"u":"https:\u002f\u002Fevil.example"}"#, "", false),
            (r#"{"u":"See\nwww.evil.example"}"#, "", false),
            (r#"{"u":"https:\/\/a.test\/x?a=1\u0026b=2"}"#, "https://a.test/x?a=1&b=2", true),
            ("https://a.test/ab", "https://a.test/abc", false),
            ("https://a.test/abc", "https://a.test/ab", false),
            ("https://a.test", "https://a.test.b.test", false),
            ("https://a.test/ID", "https://a.test/id", false),
        ] {
            assert_eq!(score(&no_invented_links(), output, source).passed, Some(known), "{output}");
        }
    }

    #[test]
    fn an_allowed_host_covers_its_subdomains_and_no_lookalike() {
        let rule = no_invented_links().allow(["A.test", "https://c.test/docs/", ""]);
        for link in ["https://a.test:8/x", "www.a.test", "http://docs.a.test", "https://c.test/docs/x"] {
            assert_eq!(check(&rule, link).passed, Some(true), "{link}");
        }
        for link in ["ba.test", "a.test.b.test", "a.test@b.test", "b.test/a.test", "c.test/docs2", "/etc"] {
            assert_eq!(check(&rule, format!("https://{link}")).passed, Some(false), "{link}");
        }
    }

    #[test]
    fn context_is_a_source_but_other_spans_models_and_scorers_are_not() {
        let metadata = json!({"contexts": ["www.b.test"], "note": "www.f.test"}).as_object().unwrap().clone();
        let case = Case { input: json!({"q": "www.a.test"}), metadata, ..Case::default() };
        let traces = [
            Span { name: "retrieve".into(), output: json!([{"url": "www.c.test"}]), ..Span::default() },
            Span { name: "format".into(), output: json!("Hi! www.f.test"), ..Span::default() },
            Span { input: json!("Use www.c.test"), output: json!("www.c.test www.d.test"), ..model_call() },
            Span { output: json!({"context": "No page at www.d.test"}), ..Span::default() },
            Span { output: json!({"context": "www.e.test"}), role: crate::Role::Scorer, ..Span::default() },
        ];
        let output = json!(["a", "b", "c", "d", "e", "f", "f"].map(|host| format!("www.{host}.test")));
        let score = no_invented_links().score(&Sample { traces: &traces, ..Sample::new(&output, &case) });
        assert_eq!(score.metadata["links"], json!(["www.d.test", "www.e.test", "www.f.test"]));
    }
}
