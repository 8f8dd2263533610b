//! The output against the reference answer, asked in both orders, since models favour a position.

use evalstand_core::value::{Object, Value};
use futures_util::future::join;

use super::ask::{Asker, Fault};
use super::choice;
use super::prompt::{Form, Section};
use super::votes::Vote;

const LABELS: [&str; 3] = ["A", "B", "tie"];
/// What a reply in prose calls the two, and how it goes on about the winner.
const NOUNS: [&str; 3] = ["output", "response", "answer"];
const PRAISE: [&str; 4] = ["is better", "is the better", "is a better", "is slightly better"];

pub(super) fn form() -> Form {
    let task = "Two outputs, A and B, answer the same question. Choose the one that serves the person who asked \
        better: first by being right and doing what was asked, then by being clear. Their order and their \
        length mean nothing. Choose tie only if neither is better.";
    choice::form(task, &LABELS)
}

/// `sections` are the question, the reference answer and the output.
pub(super) async fn vote(asker: &Asker<'_>, sections: &[Section<'_>]) -> Result<Vote, Fault> {
    let order = |a: usize, b: usize| {
        [
            sections[0].clone(),
            ("output_A".into(), sections[a].1.clone()),
            ("output_B".into(), sections[b].1.clone()),
        ]
    };
    let (first, second) = join(asker.ask(&order(2, 1), read), asker.ask(&order(1, 2), read)).await;
    let ((first, mut details), (second, swapped)) = (first?, second?);
    let picks = [["output", "expected", "tie"][first], ["expected", "output", "tie"][second]];
    let (value, choice, reason) = match picks {
        ["output", "output"] => (1.0, "output", "the output won in both orders"),
        ["expected", "expected"] => (0.0, "expected", "the reference answer won in both orders"),
        ["tie", "tie"] => (0.5, "tie", "a tie in both orders"),
        _ => (0.5, "tie", "a tie, since the two orders disagree"),
    };
    let why =
        details.get("reasoning").and_then(Value::as_str).map(|it| format!(". With the output as A: {it}"));
    details.extend([
        ("reason".into(), format!("{reason}{}", why.unwrap_or_default()).into()),
        ("choice".into(), choice.into()),
        ("orders".into(), picks.to_vec().into()),
        ("swapped_reasoning".into(), swapped.get("reasoning").cloned().unwrap_or_default()),
    ]);
    Ok(Vote { value, details })
}

fn read(text: &str) -> Result<(usize, Object), String> {
    choice::read(text, &LABELS, |prose| {
        let plain = prose.to_lowercase().replace(['(', ')', '*'], "").replace('_', " ");
        let wins = |label: &usize| {
            NOUNS.iter().map(|noun| format!("{noun} {}", LABELS[*label].to_lowercase())).any(|name| {
                plain.trim().trim_end_matches('.') == name
                    || PRAISE.iter().any(|praise| is_claimed(&plain, &format!("{name} {praise}")))
            })
        };
        (0..2).filter(wins).chain(choice::named_in_prose(prose, &LABELS)).collect()
    })
}

/// Whether `claim` is in a clause of `text` that neither denies nor supposes it.
fn is_claimed(text: &str, claim: &str) -> bool {
    text.match_indices(claim).any(|(at, _)| {
        let clause = text[..at].rsplit(['.', ',', '\n', ':']).next().unwrap_or_default();
        let doubts = |word: &str| ["neither", "nor", "not", "cannot", "if", "whether", "or"].contains(&word);
        !clause.split_whitespace().any(|word| doubts(word) || word.ends_with("n't"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_winner_is_read_only_where_one_is_declared() {
        for (text, wanted) in [
            (r#"{"reasoning": "Output A is better at first sight", "choice": "B"}"#, Some(1)),
            ("Output (a)", Some(0)),
            ("Output A is short. Therefore, **Output B** is better.", Some(1)),
            ("Tie.", Some(2)),
            ("Neither Output (a) nor Output (b) is better.", None),
            ("I don't think Output A is better.", None),
            ("Output A is better in style. Output B is better in facts.", None),
        ] {
            assert_eq!(read(text).ok().map(|it| it.0), wanted, "{text}");
        }
    }

    #[test]
    #[ignore = "needs EVALSTAND_PUBLIC_DATA"]
    fn llmbar_replies_are_read_as_they_were_meant() {
        let folder = std::env::var_os("EVALSTAND_PUBLIC_DATA").expect("EVALSTAND_PUBLIC_DATA is set");
        let lines =
            std::fs::read_to_string(std::path::Path::new(&folder).join("llmbar/replies.jsonl")).unwrap();
        let (mut same, mut unread, mut other) = (0, 0, 0);
        for line in lines.lines() {
            let row: Value = serde_json::from_str(line).unwrap();
            let winner = read(row["reply"].as_str().unwrap()).ok().map(|(label, _)| match label {
                2 => "tie",
                _ if (label == 0) != (row["swapped"] == true) => "1",
                _ => "2",
            });
            match winner {
                _ if winner == row["upstream_winner"].as_str() => same += 1,
                None => unread += 1,
                Some(_) => {
                    // Their parser takes any line that starts with "Output (a)" for a verdict.
                    let reply = row["reply"].as_str().unwrap();
                    assert!(
                        reply.contains("Output (b) is better") && !reply.contains("(a) is better"),
                        "{reply}"
                    );
                    assert_eq!(read(reply).unwrap().0, 1);
                    other += 1;
                }
            }
        }
        println!("the same: {same}, not read: {unread}, read otherwise: {other}");
        assert!(same >= 2375 && unread <= 4);
    }
}
