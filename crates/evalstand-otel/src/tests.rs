use std::io::Write;

use evalstand_core::SpanKind;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{Error, Export, RawSpan, Reported, Tree, read_unpacked};

const KEYS: [&str; 12] = [
    "gen_ai.operation.name",
    "gen_ai.input.messages",
    "gen_ai.output.messages",
    "gen_ai.usage.output_tokens",
    "gen_ai.response.id",
    "gen_ai.tool.call.arguments",
    "openinference.span.kind",
    "llm.output_messages.0.message.content",
    "langfuse.observation.type",
    "langfuse.observation.input",
    "ai.operationId",
    "ai.response.toolCalls",
];
const VALUES: [&str; 12] = [
    "chat",
    "execute_tool",
    "LLM",
    "generation",
    "tool",
    "ai.doGenerate",
    "7",
    "[]",
    "[1, {}]",
    "{\"args\": 1}",
    "[{\"ro",
    "",
];
const JSON: &str = r#"{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "01", "spanId": "02", "status": {"code": 2},
    "attributes": [{"key": "gen_ai.operation.name", "value": {"arrayValue": {"values": [{"stringValue": "chat"}]}}}]}]}]}]}"#;
const PROTOBUF: &[u8] =
    b"\x0a\x1b\x12\x19\x12\x17\x0a\x01\x01\x12\x01\x02\x4a\x0b\x0a\x04ai.x\x12\x03\x0a\x01a\x7a\x02\x18\x02";

fn errors_in(bytes: &[u8]) -> Result<Vec<bool>, Error> {
    Export::of(bytes)?.spans.iter().map(|it| Ok(Reported::from(it.decode()?).span.error.is_some())).collect()
}

fn spans() -> impl Strategy<Value = Vec<Reported>> {
    let attribute = (prop::sample::select(&KEYS[..]), prop::sample::select(&VALUES[..]));
    let span = (0..8u64, 0..8u64, 0..4u64, 0..4u64, any::<bool>(), prop::collection::vec(attribute, 0..6));
    let span = span.prop_map(|(id, parent_id, start, end, is_other, attributes)| {
        let attributes =
            attributes.into_iter().map(|(key, it)| (key.into(), crate::Attribute::Text(it.into())));
        let (start_ns, end_ns, recorder) = (start << 20, end << 20, if is_other { "other" } else { "" });
        RawSpan {
            id,
            parent_id,
            start_ns,
            end_ns,
            recorder,
            attributes: attributes.collect(),
            ..RawSpan::default()
        }
        .into()
    });
    prop::collection::vec(span, 1..10)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, cases: 2000, ..Config::default() })]

    #[test]
    fn any_spans_make_a_tree_with_no_circle_and_no_new_call(spans in spans()) {
        let calls = spans.iter().filter(|it| it.span.kind == SpanKind::Model).count();
        let tree = Tree::new(spans, None, &[]);
        tree.exchange();
        for start in 0..tree.parents.len() {
            prop_assert!(std::iter::successors(Some(start), |it| tree.parents[*it]).nth(10).is_none());
        }
        let spans = tree.into_spans(|place| place.to_string(), |_, _| None);
        prop_assert!(spans.filter(|it| it.is_call()).count() <= calls);
    }

    #[test]
    fn a_changed_byte_never_panics_and_a_cut_export_is_refused(at: prop::sample::Index, byte: u8) {
        for whole in [JSON.as_bytes(), PROTOBUF] {
            prop_assert_eq!(errors_in(whole).unwrap(), [true]);
            let (mut changed, at) = (whole.to_vec(), at.index(whole.len()));
            changed[at] = byte;
            let _ = errors_in(&changed);
            prop_assert!(at == 0 || errors_in(&whole[..at]).is_err());
        }
    }
}

#[test]
fn the_limit_holds_for_what_gzip_unpacks_to() {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(&[0; 1000]).unwrap();
    let packed = packer.finish().unwrap();
    assert_eq!(read_unpacked(&packed[..], packed.len() as u64, 1000).unwrap().len(), 1000);
    assert!(matches!(read_unpacked(&packed[..], packed.len() as u64, 999), Err(Error::TooLarge(999))));
}
