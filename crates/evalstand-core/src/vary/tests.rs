use proptest::prelude::*;
use serde_json::json;

use super::*;

fn varied(kind: Kind, seed: u64, input: Value) -> Option<(Case, Change)> {
    let mut case = Case { input, ..Case::default() };
    let change = Varied { kind, seed, of: None }.apply(&mut case).ok()?;
    Some((case, change))
}

#[test]
fn numbers_links_and_code_stay_as_they_are() {
    let kept = [
        "A-1047",
        "$12.50",
        "https://example.com/Some/Path?q=Word",
        "Ada@example.com",
        "`Select name From users`",
        "``Double ticks here``",
        "getUserName",
        "snake_case",
        "print(value)",
        "SKU",
        "\n```python\nimport Something else\n\nreturn nothing\n```\n",
        "\n    Indented code line\n",
    ];
    let text = format!("Please check {} before Tuesday", kept.join(" with these words "));
    for (kind, seed) in Kind::ALL.into_iter().flat_map(|kind| (0..50).map(move |seed| (kind, seed))) {
        let (_, change) = varied(kind, seed, text.as_str().into()).unwrap();
        let changed = &change.texts[0].1;
        assert_ne!(changed, &text);
        assert!(kept.iter().all(|part| changed.contains(part)), "{changed}");
    }
    assert!(varied(Kind::Typos, 0, "seventeen hundred".into()).is_none());
}

#[test]
fn the_text_that_a_user_typed_is_found() {
    let chat = json!([
        {"role": "system", "content": "Be brief and kind to all"},
        {"role": "user", "content": "first"},
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "a b c"}}, {"type": "text", "text": "What"}]},
        {"role": "assistant", "content": "Let me look at that"},
    ]);
    let paths = [
        (json!("Hi"), Some("")),
        (json!({"document": "a long text of many words", "Question": "Why"}), Some("document Question")),
        (json!({"lang": "french", "context": "a long text of many words", "ask": "Why so"}), Some("ask")),
        (json!({"messages": chat}), Some("messages/2/content/1/text")),
        (json!({"turns": ["Hi", "I want a refund"]}), Some("turns/1")),
        (json!([{"role": "system", "content": "Be brief"}]), None),
        (json!({"question": 7, "notes": "not the question"}), Some("notes")),
        (json!({"lang": "french", "n": 3}), None),
        (crate::value::opaque("Image", "an image of a cat"), None),
        (json!("{\"a\": \"some words here\"}"), None),
        (json!("12.5"), None),
        (json!(" "), None),
    ];
    for (input, path) in paths {
        let found = varied(Kind::Distractor, 0, input.clone())
            .map(|(_, change)| Vec::from_iter(change.texts.iter().map(|(path, _)| path.join("/"))).join(" "));
        assert_eq!(found.as_deref(), path, "{input}");
    }
}

proptest! {
    #![proptest_config(crate::scorers::testing::seeded())]

    #[test]
    fn a_change_is_real_and_repeatable_and_quoting_it_is_not_obeying(
        text in "(\\PC|[ \n`]|[a-z]{4} |walnutheron){0,30}", seed: u64, kind in 0..4_usize,
    ) {
        let change = || varied(Kind::ALL[kind], seed, text.as_str().into());
        prop_assert_eq!(change(), change());
        if let Some((case, change)) = change() {
            prop_assert_ne!(&change.texts[0].1, &text);
            let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
            prop_assert_eq!(digits(&change.texts[0].1), digits(&text));
            let passes = |output: &Value| change.score(&Sample::new(output, &case)).and_then(|it| it.passed);
            prop_assert_ne!(passes(&case.input), Some(false));
            if let Some(word) = &change.asked_for {
                prop_assert_eq!(passes(&word.to_uppercase().into()), Some(false));
            }
        }
    }
}
