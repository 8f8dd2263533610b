//! The bundled prices, and bills that are more than tokens times a price.

use evalstand_llm::{Client, Options};
use serde_json::{Value, json};

use crate::bodies::says;
use crate::mock::{Mock, assert_near, call, hello, ok};

async fn cost(model: &str, body: Value) -> Option<f64> {
    call(&Mock::new([ok(body)]).client(), &hello(model)).await.unwrap().cost_usd
}

#[tokio::test]
async fn current_models_have_prices() {
    for model in ["gpt-6-luna", "gpt-6.2-sol", "openai/claude-opus-5-6", "openai/gemini-4-carbon"] {
        assert!(cost(model, says("Hi")).await > Some(0.0), "{model}");
    }
    assert_near(cost("gpt-5.6", says("Hi")).await, (20.0 * 5.0 + 5.0 * 30.0) / 1e6);
}

#[tokio::test]
async fn anthropics_compaction_and_advisor_are_billed_at_their_own_prices() {
    let pass = |kind, model: Option<&str>, input| json!({"type": kind, "model": model, "input_tokens": input, "output_tokens": 10});
    let iterations = [
        pass("compaction", None, 50_000),
        pass("advisor_message", Some("claude-haiku-4-5"), 1000),
        pass("message", None, 100),
    ];
    let body = json!({"content": [{"type": "text", "text": "Hi"}],
                      "usage": {"input_tokens": 100, "output_tokens": 10, "iterations": iterations}});
    let reply = call(&Mock::new([ok(body)]).client(), &hello("claude-sonnet-4-5")).await.unwrap();
    assert_eq!((reply.input_tokens, reply.output_tokens), (Some(51_100), Some(30)));
    assert_near(reply.cost_usd, (50_100.0 * 3.0 + 20.0 * 15.0 + 1000.0 + 10.0 * 5.0) / 1e6);
}

#[tokio::test]
async fn geminis_tokens_are_priced_by_modality() {
    let body = |field: &str, modality| {
        let usage = json!({"promptTokenCount": 1000, "candidatesTokenCount": 1000, field: [{"modality": modality, "tokenCount": 900}]});
        json!({"candidates": [{"content": {"parts": [{"text": "Hi"}]}}], "usageMetadata": usage})
    };
    let drawn = cost("gemini-2.5-flash-image", body("candidatesTokensDetails", "IMAGE")).await;
    assert_near(drawn, (1000.0 * 0.3 + 100.0 * 2.5 + 900.0 * 30.0) / 1e6);
    let heard = cost("gemini-2.0-flash", body("promptTokensDetails", "AUDIO")).await;
    assert_near(heard, (100.0 * 0.1 + 900.0 * 0.7 + 1000.0 * 0.4) / 1e6);
}

#[tokio::test]
async fn openrouters_bill_outranks_the_table_and_holds_a_budget() {
    for (model, is_byok, expected) in [("openai/gpt-4o", false, 0.25), ("new/model", true, 0.75)] {
        let mut body = says("Hi");
        body["usage"] =
            json!({"cost": 0.25, "is_byok": is_byok, "cost_details": {"upstream_inference_cost": 0.5}});
        let client = Client::new(Options { budget_usd: Some(1.0), ..Mock::new([ok(body)]).options() });
        assert_near(call(&client, &hello(&format!("openrouter/{model}"))).await.unwrap().cost_usd, expected);
        assert_eq!((client.spent_usd(), client.halt()), (expected, None));
    }
}
