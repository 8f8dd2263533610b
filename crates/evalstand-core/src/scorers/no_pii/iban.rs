//! Reads an international bank account number.

/// The countries whose IBANs have each length.
const LENGTHS: [(usize, &str); 18] = [
    (15, "NO"),
    (16, "BE"),
    (18, "DK FI FK FO GL NL SD"),
    (19, "MK SI"),
    (20, "AT BA EE KZ LT LU MN XK"),
    (21, "CH HR LI LV"),
    (22, "BG BH CR DE GB GE IE ME RS VA"),
    (23, "AE GI IL IQ OM SO TL"),
    (24, "AD CZ ES MD PK RO SA SE SK TN VG"),
    (25, "LY PT ST"),
    (26, "IR IS TR"),
    (27, "BI DJ FR GR IT MC MR SM"),
    (28, "AL AZ BY CY DO GT HN HU LB NI PL SV"),
    (29, "BR EG PS QA UA"),
    (30, "JO KW MU YE"),
    (31, "MT SC"),
    (32, "LC"),
    (33, "RU"),
];

/// The IBAN that `text` starts with, in capitals and without spaces, and the bytes that it takes.
pub(super) fn leading(text: &[u8]) -> Option<(String, usize)> {
    let &[a, b, b'0'..=b'9', b'0'..=b'9', ..] = text else { return None };
    let country = [a, b].map(|letter| letter.to_ascii_uppercase());
    let (length, _) =
        LENGTHS.iter().find(|(_, list)| list.as_bytes().chunks(3).any(|it| it[..2] == country))?;
    let (mut iban, mut end) = (String::new(), 0);
    while iban.len() < *length {
        end += usize::from(matches!(text.get(end), Some(b' ' | b'-')));
        iban.push(char::from(text.get(end).filter(|it| it.is_ascii_alphanumeric())?.to_ascii_uppercase()));
        end += 1;
    }
    let values = iban[4..].chars().chain(iban[..4].chars()).filter_map(|c| c.to_digit(36));
    let remainder = values.fold(0, |sum, value| (sum * if value < 10 { 10 } else { 100 } + value) % 97);
    (remainder == 1 && !text.get(end).is_some_and(u8::is_ascii_alphanumeric)).then_some((iban, end))
}
