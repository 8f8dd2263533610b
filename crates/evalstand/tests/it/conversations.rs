//! Bots written in Rust.

use evalstand::scorers::{each_turn, last_turn, not_};
use evalstand::{Case, Course, Ending, Eval, Scorer, Turn, Value, async_conversation, conversation};
use serde_json::json;

use crate::server;

#[test]
fn closures_score_the_whole_conversation_or_its_turns() {
    let brief = || Scorer::new("brief", |text: &String, _| text.len() < 3);
    let report = Eval::<_, _, Value>::new("echo")
        .cases([Case::new("a", ["a", "long", "b"])])
        .bot(conversation(|turn: Turn| Ok(turn.message)))
        .score_with("whole", |messages, _| messages[5]["content"] == "b")
        .scorer(each_turn(brief()))
        .scorer(not_(each_turn(brief())))
        .scorer(last_turn(not_(brief())))
        .set("no_store", true)
        .run();
    let results = report.results(&report.runs[0]).unwrap();
    let found = Vec::from_iter(results[0].scores.iter().map(|it| (&*it.name, it.passed.unwrap())));
    let wanted = [
        ("whole", true),
        ("each_turn_brief", false),
        ("not_each_turn_brief", true),
        ("last_turn_not_brief", false),
    ];
    assert_eq!(found, wanted);
    assert_eq!(results[0].scores[1].reason(), Some("turn 2"));
}

#[test]
fn a_simulated_user_talks_until_the_limit() {
    let api_base = server::answering_by(200, |_| {
        let content = json!({"message": "More", "done": false}).to_string();
        json!({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}).to_string()
    });
    let bot = async_conversation(async |turn: Turn| Ok(turn.messages.len().to_string()))
        .max_turns(2)
        .user_model("openai/user")
        .user_param("api_base", api_base)
        .user_param("api_key", "chat-5e2a9c7d");
    let report = Eval::<_, _, Value>::new("count")
        .cases([Case::new("a", json!({"goal": "Count"}))])
        .bot(bot)
        .scorer(last_turn(Scorer::new("three", |text: &String, _| text == "3")))
        .set("no_store", true)
        .run();
    report.assert_passed();
    let course = Course::of(&report.results(&report.runs[0]).unwrap()[0].traces).unwrap();
    assert_eq!((course.turns, course.ended), (2, Some(Ending::MaxTurns)));
}
