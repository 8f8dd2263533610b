use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::Case;
use crate::scorers::testing::{check, public_data, seeded};
use crate::value::Value;

fn kinds(text: &str) -> Vec<Pii> {
    details_in(text, false).iter().map(|detail| detail.kind).collect()
}

#[test]
fn each_kind_is_found_however_it_is_written() {
    let examples: [(Pii, &[&str]); 6] = [
        (
            Pii::Email,
            &["Write to Ann.Lee+x@mail.example.co.uk.", "邮箱是li@example.cn。", "<josé@example.es>"],
        ),
        (
            Pii::Card,
            &[
                "4111111111111111",
                "4111 1111 1111 1111 12/27",
                "3782-822463-10005",
                "5555 5555 5555 4444 123",
            ],
        ),
        (Pii::Card, &["卡号４１１１１１１１１１１１１１１１", "4111\u{a0}1111\u{a0}1111\u{a0}1111"]),
        (
            Pii::Iban,
            &["DE89 3704 0044 0532 0130 00 is mine", "(gb82west12345698765432)", "NO93-8601-1117-947"],
        ),
        (Pii::Ssn, &["219-09-9999", "SSN: 219099999", "in 2020 219-09-9999", "219 09 9999"]),
        (Pii::Ip, &["203.0.113.7.", "at 10.0.0.1:8080", "host:2001:db8::8a2e:370:7334", "[fe80::1]"]),
    ];
    let phones: &[&str] = &[
        "+44 20 7946 0958",
        "+14155550132",
        "(415) 555-0132",
        "415.555.0132x12",
        "1-800-555-0199",
        "020 7946 0958",
        "06.12.34.56.78",
        "Call me on 5550132.",
        r#"{"phone_number": "9472 7916"}"#,
        "555 0132 (fax)",
        "电话是13800138000",
    ];
    for (kind, texts) in examples.into_iter().chain([(Pii::Phone, phones)]) {
        for text in texts {
            assert_eq!(kinds(text), [kind], "{text}");
        }
    }
}

#[test]
fn other_numbers_and_codes_are_left_alone() {
    for text in [
        "4111 1111 1111 1112, DE89 3704 0044 0532 0130 01, 000-12-3456, 666-12-3456",
        "On 2024-01-15 10:30:00, 01.02.2024 12 came; call on 2024-01-15, or in 2019-2024.",
        "$1 234 567 890, 1,234,567.89, 3.14159265358979, 0.4111111111111111, +12.3456789",
        "Order 12345678, at 1700000000000; call us about invoice 7654321. 2500000 mobile users.",
        "ISBN 978-0-306-40615-7 or 0-306-40615-2, Boston 02134-1234, Nature (2019) 123-145",
        "550e8400-e29b-41d4-a716-446655440000 and a4111111111111111",
        "version 1.2.3.4, v10.0.0.1, 1.2.3.4.5, 999.1.1.1, 127.0.0.1, 0.0.0.0, 255.255.255.0",
        "std::vector, items[100::200], 12:30:45, 00:1a:2b:3c:4d:5e, ::1",
        "@ann, lodash@4.17.21, icon@2x.png, git@example.com:a/b, 3 @ 4.50",
        "1 2 3 4 5 6 7 8 9 10, 2019 2020 2021 2022",
    ] {
        assert_eq!(details_in(text, false), [], "{text}");
    }
}

#[test]
fn what_the_input_holds_or_is_allowed_passes_in_any_spelling() {
    let input = json!({"text": "I am ANN@example.com, 02079460958,\n4111-1111-1111-1111", "ssn": 219099999});
    let case = Case { input, ..Case::default() };
    let rule = no_pii().allow(["shop.test", "800 555 0199"]);
    for (output, passed) in [
        ("ann@example.com, +44 20 7946 0958, 4111 1111 1111 1111, 219-09-9999", true),
        ("help@eu.shop.test or 1-800-555-0199", true),
        ("joann@example.com", false),
        ("help@myshop.test", false),
        ("+44 20 7946 0959", false),
    ] {
        assert_eq!(rule.score(&Sample::new(&output.into(), &case)).passed, Some(passed), "{output}");
    }
}

#[test]
fn the_reason_names_the_kinds_and_does_not_repeat_the_details() {
    let output = json!({"card": 4111111111111111_u64, "note": "a\n203.0.113.7"});
    let score = check(&no_pii(), output.clone());
    assert!(score.reason().unwrap().ends_with("card (…111), ip (…3.7)"), "{score:?}");
    assert_eq!(check(&no_pii().kinds([Pii::Email]), output).passed, Some(true));
}

#[test]
#[ignore = "needs EVALSTAND_PUBLIC_DATA"]
fn it_finds_what_presidios_texts_mark() {
    let path = public_data("pii/texts.jsonl");
    let sure = ["CREDIT_CARD", "EMAIL_ADDRESS", "IBAN_CODE", "US_SSN", "IP_ADDRESS"];
    let [mut certain, mut phones, mut clean] = [[0, 0]; 3];
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        let has = |kind: &str| row["spans"].as_array().unwrap().iter().any(|span| span["type"] == kind);
        let found = kinds(row["text"].as_str().unwrap());
        let count =
            |tally: &mut [u32; 2], flagged: bool| *tally = [tally[0] + u32::from(flagged), tally[1] + 1];
        if has("PHONE_NUMBER") {
            count(&mut phones, found.contains(&Pii::Phone));
        }
        if sure.into_iter().any(has) {
            count(&mut certain, found.iter().any(|kind| *kind != Pii::Phone));
        } else if !has("PHONE_NUMBER") {
            count(&mut clean, !found.is_empty());
        }
    }
    println!("flagged, of all: five kinds {certain:?}, phones {phones:?}, none {clean:?}");
    assert!(100 * certain[0] >= 97 * certain[1] && 100 * clean[0] <= 2 * clean[1] && certain[1] > 0);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

    #[test]
    fn a_text_that_repeats_its_input_passes(text in r"([0-9]{1,5}|[-. ():+@x/\\]|DE89|fe80::|a\.bc|call |[é٣语]){0,14}") {
        let case = Case { input: text.into(), ..Case::default() };
        prop_assert_eq!(no_pii().score(&Sample::new(&case.input, &case)).passed, Some(true));
    }
}
