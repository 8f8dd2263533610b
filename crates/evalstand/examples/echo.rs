//! An eval of `cases.jsonl` whose task says its input back, as the scripts in `bench/` time it.
//!
//! `TASK`, `COUNT` and `SCORERS` are the fields of a `Load` in `bench/support/evals.py`.

use std::env;
use std::process::ExitCode;

use evalstand::llm::{self, Request};
use evalstand::{BoxError, Dataset, Eval, Scope, SpanKind, Turn, conversation, fixture, scorers, trace};
use serde_json::{Map, Value, json};

async fn ask(input: Value) -> Result<Value, BoxError> {
    let request = Request::new("gpt-6-luna");
    let request = match input {
        Value::Array(messages) => messages.into_iter().fold(request, Request::message),
        text => request.user(text.as_str().ok_or("the input is no text")?),
    };
    Ok(llm::acall(&request).await?.text.into())
}

fn use_tools(count: usize, input: Value) -> Result<Value, BoxError> {
    let scope = Scope::current().ok_or("no scope")?;
    for n in 0..count {
        scope
            .open_with("find", |span| (span.kind, span.input) = (SpanKind::Tool, json!({"order": n})))
            .close(|span| span.output = input.clone());
    }
    Ok(input)
}

fn main() -> Result<ExitCode, BoxError> {
    let count: usize = env::var("COUNT")?.parse()?;
    let eval = Eval::<Value, Value>::new("echo").dataset(Dataset::open("cases.jsonl"));
    let mut eval = match env::var("TASK")?.as_str() {
        "echo" => eval.task(move |input| {
            (0..count).for_each(|_| trace("step", || ()));
            Ok(input)
        }),
        "model" => eval.async_task(ask),
        "agent" => eval.task(move |input| use_tools(count, input)),
        "fixture" => eval.fixture(|case| Ok(case.input.clone())).task(|_| Ok((*fixture::<Value>()?).clone())),
        "chat" => eval.bot(conversation(|turn: Turn| Ok(turn.message))),
        "variants" => {
            (0..count).fold(eval, |eval, n| eval.variant(&format!("v{n}"), move |input| Ok(input[n].clone())))
        }
        other => return Err(format!("there is no task `{other}`").into()),
    };
    for (name, settings) in serde_json::from_str::<Vec<(String, Map<String, Value>)>>(&env::var("SCORERS")?)?
    {
        eval = eval.scorer(scorers::named(&name, settings)?);
    }
    let report = eval.run();
    println!("{report}");
    Ok(report.exit().code().into())
}
