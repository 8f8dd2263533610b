//! Seeded fuzzing of `-k` expressions and of numbers in prose. `PROPTEST_CASES` makes it longer.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::keyword::Keyword;
use crate::scorers::parse_number;

/// An expression's text, and whether it selects something that is named `ab`.
fn expression() -> impl Strategy<Value = (String, bool)> {
    let words = [("a", true), ("AB", true), ("ba", false), ("nota", false), ("or_", false), ("é", false)];
    let word = prop::sample::select(words.map(|(text, selects)| (text.to_string(), selects)).to_vec());
    word.prop_recursive(5, 40, 4, |inner| {
        // A sum of products, written without the parentheses that precedence makes needless.
        let factor = (inner, 0..3_usize).prop_map(|((text, selects), nots)| {
            (format!("{}({text})", "not ".repeat(nots)), selects == (nots % 2 == 0))
        });
        let product = prop::collection::vec(factor, 1..3).prop_map(|factors| {
            let (texts, values): (Vec<_>, Vec<_>) = factors.into_iter().unzip();
            (texts.join("and\t"), !values.contains(&false))
        });
        prop::collection::vec(product, 1..3).prop_map(|products| {
            let (texts, values): (Vec<_>, Vec<_>) = products.into_iter().unzip();
            (texts.join(" or "), values.contains(&true))
        })
    })
}

fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_expression_means_what_it_says((text, selects) in expression()) {
        prop_assert_eq!(Keyword::parse(&text).map(|it| it.matches(&["ab".into()])), Ok(selects));
    }

    #[test]
    fn any_expression_is_refused_or_the_opposite_of_its_negation(
        text in "(not|and|or|[() ]|[ab]|[\\s\u{85}\u{2028}]|\\PC|\\PC){1,12}",
    ) {
        if let (Ok(keyword), false) = (Keyword::parse(&text), text.trim().is_empty()) {
            let names = ["ab".into()];
            let negation = Keyword::parse(&format!("not ({text})")).map(|it| it.matches(&names));
            prop_assert_eq!(negation, Ok(!keyword.matches(&names)));
        }
    }

    #[test]
    fn a_number_in_prose_is_read_back(
        (whole, cents, is_negative) in (0..1_u64 << 40, 0..100_u32, any::<bool>()),
        before in "([a-zé]{1,5}[ :(=]){0,2}",
        sign in "[$€]?",
        after in "([.,)%!]? [a-z]{0,5})?",
    ) {
        let minus = if is_negative { "-" } else { "" };
        let number = format!("{minus}{whole}.{cents:02}").parse().ok();
        for digits in [whole.to_string(), grouped(whole)] {
            let text = format!("{before}{minus}{sign}{digits}.{cents:02}{after}");
            prop_assert_eq!(parse_number(&text.as_str().into()), number, "{}", text);
        }
    }

    #[test]
    fn any_text_gives_a_finite_number_or_none_and_two_copies_give_none(
        text in "([0-9]{1,4}|[-+.,_eE$ −]|[٤５万²½]|\\PC){0,10}",
    ) {
        if let Some(number) = parse_number(&text.as_str().into()) {
            prop_assert!(number.is_finite());
            prop_assert_eq!(parse_number(&format!("{text} or {text}").into()), None);
        }
    }
}
