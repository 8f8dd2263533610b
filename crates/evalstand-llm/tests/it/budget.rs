//! Prices and the budget.

use evalstand_llm::{Client, ErrorKind, HaltKind, Options, Price};
use serde_json::json;

use crate::bodies::{chat, says};
use crate::mock::{Mock, assert_near, assert_says, call, hello, ok, status};

fn with_budget(mock: &Mock, budget: f64) -> Client {
    Client::new(Options { budget_usd: Some(budget), ..mock.options() })
}

#[tokio::test]
async fn an_unknown_or_local_model_is_unpriced_and_never_free() {
    for model in ["openai/my-own", "ollama/deepseek-r1"] {
        let client = Mock::new([ok(says("Hi")), status(400, "")]).client();
        assert_eq!(call(&client, &hello(model)).await.unwrap().cost_usd, None);
        assert_eq!(call(&client, &hello(model)).await.unwrap_err().trace().call.cost_usd, None);
    }
}

#[tokio::test]
async fn a_gateways_model_is_priced_by_its_name_and_a_deployment_by_its_reply() {
    let client = Mock::new([ok(says("Hi"))]).client();
    assert_near(call(&client, &hello("openai/claude-sonnet-4-5")).await.unwrap().cost_usd, 135e-6);
    assert_near(call(&client, &hello("azure/my-deployment")).await.unwrap().cost_usd, 6e-6);
}

#[tokio::test]
async fn given_prices_outrank_the_table() {
    let mock = Mock::new([ok(chat().plain)]);
    let price = Price { input: 1.0, output: 10.0, cached_input: Some(0.5) };
    for (given, model) in
        [("gpt-4o", "openai/gpt-4o"), ("openai/gpt-4o", "gpt-4o"), ("ollama/small", "ollama/small")]
    {
        let client = Client::new(Options {
            prices: [(given.into(), price)].into(),
            budget_usd: Some(1.0),
            ..mock.options()
        });
        assert_near(call(&client, &hello(model)).await.unwrap().cost_usd, 380e-6);
    }
}

#[tokio::test]
async fn a_spent_budget_halts_and_refuses_further_calls() {
    let mock = Mock::new([ok(says("Hi"))]);
    let client = with_budget(&mock, 0.00001);
    for halted in [false, true] {
        call(&client, &hello("gpt-4o-mini")).await.unwrap();
        assert_eq!(client.halt().map(|halt| halt.kind), halted.then_some(HaltKind::BudgetSpent));
    }
    assert_says(client.budget_breach().unwrap(), &["was passed"]);
    let refusal = call(&client, &hello("gpt-4o-mini")).await.unwrap_err();
    assert_eq!((refusal.kind(), mock.count()), (ErrorKind::BudgetSpent, 2));
    assert_near(Some(client.spent_usd()), 12e-6);
    assert_says(client.halt().unwrap(), &["$0.00001", "Raise --budget"]);
    assert!(with_budget(&mock, 0.0).halt().is_some());
}

#[tokio::test]
async fn with_a_budget_an_unpriced_model_is_refused_before_it_is_called() {
    let mock = Mock::new([ok(says("Hi"))]);
    let client = with_budget(&mock, 5.0);
    assert_eq!(call(&client, &hello("openai/my-own")).await.unwrap_err().kind(), ErrorKind::Unpriced);
    assert_eq!((client.halt().unwrap().kind, mock.count()), (HaltKind::Unpriced, 0));
    assert_says(client.halt().unwrap(), &["my-own", "cannot be held", "prices"]);
}

#[tokio::test]
async fn a_reply_without_tokens_has_no_cost_and_the_budget_cannot_be_held() {
    let mock = Mock::new([ok(json!({"choices": [{"message": {"content": "word ".repeat(1000)}}]}))]);
    let client = with_budget(&mock, 0.0005);
    assert_eq!(call(&client, &hello("gpt-4o-mini")).await.unwrap().cost_usd, None);
    assert_says(client.halt().unwrap(), &["cannot be held", "include_usage"]);
}
