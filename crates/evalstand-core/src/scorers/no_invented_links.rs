//! [`NoInventedLinks`]: every link in the output has a source.

use std::collections::HashSet;

use super::link::{Address, bare_addresses, links};
use super::text::{quote_list, scorable_output};
use super::{Rule, Sample, attempt};
use crate::Score;
use crate::value::Value;

/// Fails when the output has a link that is not in the case's input, expected value or context.
///
/// The context is `context` or `contexts` in the case's metadata, and the outputs of the task's
/// spans other than model calls.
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

    fn invented<'a>(&self, output: &'a Value, sample: &Sample) -> Vec<&'a str> {
        let mut suspects = Vec::new();
        each_text(output, &mut |text| suspects.extend(links(text).map(|link| (link, Address::of(link)))));
        suspects.retain(|(_, address)| !self.allowed.iter().any(|allowed| allowed.covers(address)));
        if suspects.is_empty() {
            return Vec::new();
        }
        let mut known = HashSet::new();
        for source in sources(sample) {
            each_text(source, &mut |text| {
                known.extend(links(text).chain(bare_addresses(text)).map(Address::of))
            });
        }
        // Inserting also lists a repeated link only once.
        suspects.into_iter().filter_map(|(link, address)| known.insert(address).then_some(link)).collect()
    }
}

impl Rule for NoInventedLinks {
    fn name(&self) -> &'static str {
        "no_invented_links"
    }

    fn score(&self, sample: &Sample) -> Score {
        attempt(self, || {
            let invented = self.invented(scorable_output(sample)?, sample);
            if invented.is_empty() {
                return Ok(Score::verdict(self.name(), true));
            }
            let reason = format!("not in the input, expected value or context: {}", quote_list(&invented));
            Ok(Score::verdict(self.name(), false).because(reason).with("links", invented))
        })
    }

    fn is_check(&self) -> bool {
        true
    }
}

fn sources<'a>(sample: &Sample<'a>) -> impl Iterator<Item = &'a Value> {
    let case = sample.case;
    let context = ["context", "contexts"].into_iter().filter_map(|key| case.metadata.get(key));
    // What a model said is no source: that is where invented links come from.
    // Nor is a span that only hands a model's reply on.
    let (calls, spans): (Vec<_>, Vec<_>) =
        sample.traces.iter().filter(|trace| !trace.scoring).partition(|trace| trace.call.model.is_some());
    let replies: HashSet<&Value> = calls.iter().map(|call| &call.output).collect();
    let retrieved =
        spans.into_iter().map(|span| &span.output).filter(move |output| !replies.contains(output));
    [&case.input, &case.expected].into_iter().chain(context).chain(retrieved)
}

fn each_text<'a>(value: &'a Value, visit: &mut impl FnMut(&'a str)) {
    match value {
        Value::String(text) => visit(text),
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
    use crate::scorers::testing::{check, model_call, score};
    use crate::{Case, Trace};

    #[test]
    fn a_link_needs_the_same_address_in_a_source() {
        for (output, source, known) in [
            ("No link here.", "", true),
            ("See https://a.test/x.", "(https://a.test/x)", true),
            ("HTTP://WWW.A.TEST/x/#top", "https://a.test/x", true),
            ("https://a.test/help", "Go to a.test/help.", true),
            ("mailto:me@a.test", "Write to me@a.test", true),
            ("www.a.test", "", false),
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
    fn context_and_plain_spans_are_sources_but_models_and_scorers_are_not() {
        let metadata = json!({"contexts": ["www.b.test"], "note": "www.f.test"}).as_object().unwrap().clone();
        let case = Case { input: json!({"q": "www.a.test"}), metadata, ..Case::default() };
        let traces = [
            Trace { output: json!([{"url": "www.c.test"}]), ..Trace::default() },
            Trace { output: json!("www.d.test"), ..Trace::default() },
            Trace { output: json!("www.d.test"), ..model_call() },
            Trace { output: json!("www.e.test"), scoring: true, ..Trace::default() },
        ];
        let output = json!(["a", "b", "c", "d", "e", "f", "f"].map(|host| format!("www.{host}.test")));
        let score = no_invented_links().score(&Sample { traces: &traces, ..Sample::new(&output, &case) });
        assert_eq!(score.metadata["links"], json!(["www.d.test", "www.e.test", "www.f.test"]));
    }
}
