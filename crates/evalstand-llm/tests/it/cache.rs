//! What the cache keeps, under which key, and what happens when its file is unusable.

use std::path::Path;

use evalstand_llm::{CacheMode, Client, ErrorKind, Options, Purpose};
use serde_json::json;
use tempfile::tempdir;

use crate::bodies::{TEXT, formats, says};
use crate::mock::{Mock, assert_near, assert_says, call, hello, ok, status, stream};

const FILE: &str = "new folder?/cache.db";

pub fn options(mock: &Mock, folder: &Path, cache: CacheMode) -> Options {
    Options { cache, cache_path: Some(folder.join(FILE)), ..mock.options() }
}

pub fn caching(mock: &Mock, folder: &Path) -> Client {
    Client::new(options(mock, folder, CacheMode::All))
}

#[tokio::test]
async fn a_hit_is_free_and_marked_and_keeps_its_latency() {
    for format in formats() {
        let (mock, folder) = (Mock::new([ok(&format.plain), ok(&format.streamed)]), tempdir().unwrap());
        let (recorder, request) = (caching(&mock, folder.path()), hello(format.model));
        let firsts = [call(&recorder, &request).await, stream(&recorder, &request).await.1];

        let keyless =
            Client::new(Options { env: mock.env(&[]), ..options(&mock, folder.path(), CacheMode::Only) });
        let (pieces, streamed) = stream(&keyless, &request).await;
        for (first, hit) in firsts.into_iter().zip([call(&keyless, &request).await, streamed]) {
            let (first, hit) = (first.unwrap(), hit.unwrap());
            assert_eq!((hit.cached, hit.cost_usd, hit.saved_usd), (true, Some(0.0), first.cost_usd));
            assert_eq!(
                (hit.latency_ms, hit.first_token_ms, hit.raw),
                (first.latency_ms, first.first_token_ms, first.raw)
            );
        }
        assert_eq!((pieces.as_str(), mock.count(), keyless.spent_usd()), (TEXT, 2, 0.0));
    }
}

#[tokio::test]
async fn each_mode_keeps_its_own_calls() {
    for (mode, task, judge) in
        [(CacheMode::None, false, false), (CacheMode::Judges, false, true), (CacheMode::All, true, true)]
    {
        let (mock, folder) = (Mock::new([ok(says("Hi"))]), tempdir().unwrap());
        let client = Client::new(options(&mock, folder.path(), mode));
        assert!(!folder.path().join(FILE).exists());
        for (is_judge, expected) in [(false, task), (true, judge)] {
            let purpose = || Purpose { judge: is_judge, vote: is_judge.into(), ..Purpose::default() };
            client.call(&hello("gpt-4o"), &purpose()).await.unwrap();
            let again = client.call(&hello("gpt-4o"), &purpose()).await.unwrap();
            assert_eq!(
                (again.cached, again.trace().role == evalstand_core::Role::Scorer),
                (expected, is_judge),
                "{mode:?}"
            );
        }
    }
}

#[tokio::test]
async fn the_key_covers_what_can_change_the_reply_and_nothing_else() {
    let (mock, folder) = (Mock::new([ok(says("Hi"))]), tempdir().unwrap());
    let client = caching(&mock, folder.path());
    let base = || hello("gpt-4o").param("a", 1).param("b", 2);
    let schema = |properties| base().json_schema("s", json!({"properties": properties}));
    let table = [
        (base(), Purpose::task(0), false),
        (
            hello("openai/gpt-4o").param("b", 2).param("a", 1).api_key("other").header("traceparent", "1"),
            Purpose::task(0),
            true,
        ),
        (base(), Purpose::task(1), false),
        (base(), Purpose::task(0).for_vote(1), false),
        (base().param("a", "1"), Purpose::task(0), false),
        (base().user("More"), Purpose::task(0), false),
        (base().api_base(format!("{}/other", mock.url)), Purpose::task(0), false),
        (base().header("openai-beta", "new"), Purpose::task(0), false),
        (schema(json!({"reasoning": {}, "score": {}})), Purpose::task(0), false),
        (schema(json!({"score": {}, "reasoning": {}})), Purpose::task(0), false),
    ];
    for (request, purpose, hit) in table {
        assert_eq!(client.call(&request, &purpose).await.unwrap().cached, hit, "{request:?} {purpose:?}");
    }
}

#[tokio::test]
async fn identical_calls_within_one_result_each_keep_their_own_answer() {
    let (mock, folder) = (Mock::new([status(400, ""), ok(says("one")), ok(says("two"))]), tempdir().unwrap());
    let (client, first_run) = (caching(&mock, folder.path()), Purpose::task(1));
    client.call(&hello("gpt-4o"), &first_run).await.unwrap_err();
    for purpose in [first_run, Purpose::task(1)] {
        for expected in ["one", "two"] {
            assert_eq!(client.call(&hello("gpt-4o"), &purpose.clone()).await.unwrap().text, expected);
        }
    }
    assert_eq!(mock.count(), 3);
}

#[tokio::test]
async fn cut_off_blank_and_forgotten_replies_are_asked_again() {
    let cut_off = json!({"choices": [{"message": {"content": "Once"}, "finish_reason": "length"}]});
    let (mock, folder) = (Mock::new([ok(cut_off), ok(says(" ")), ok(says("Hi"))]), tempdir().unwrap());
    let client = caching(&mock, folder.path());
    for cached in [false, false, false, true, false] {
        let reply = call(&client, &hello("gpt-4o")).await.unwrap();
        assert_eq!(reply.cached, cached);
        if cached {
            client.forget(&reply, &Purpose::default());
        }
    }
}

#[tokio::test]
async fn a_parameter_that_was_given_up_does_not_change_the_key() {
    let (mock, folder) =
        (Mock::new([status(400, "temperature is unsupported"), ok(says("Hi"))]), tempdir().unwrap());
    let requests = [hello("gpt-4o").temperature(0.0), hello("gpt-4o").user("More").temperature(0.0)];
    for (mode, cached) in [(CacheMode::All, false), (CacheMode::Only, true)] {
        let client = Client::new(options(&mock, folder.path(), mode));
        for request in &requests {
            assert_eq!(call(&client, request).await.unwrap().cached, cached);
        }
    }
}

#[tokio::test]
async fn only_never_calls_out_and_creates_nothing() {
    let (mock, folder) = (Mock::new([ok(says("Hi"))]), tempdir().unwrap());
    let client = Client::new(options(&mock, folder.path(), CacheMode::Only));
    let error = call(&client, &hello("gpt-4o")).await.unwrap_err();
    assert_eq!((error.kind(), mock.count(), client.halt()), (ErrorKind::CacheMiss, 0, None));
    assert_says(error, &["cache.db", "does not exist", "--cache all"]);
    assert!(!folder.path().join(FILE).exists());
}

#[tokio::test]
async fn a_damaged_cache_fails_no_call_except_in_only_mode() {
    let (mock, folder) = (Mock::new([ok(says("Hi"))]), tempdir().unwrap());
    std::fs::create_dir_all(folder.path().join(FILE).parent().unwrap()).unwrap();
    std::fs::write(folder.path().join(FILE), "not a database, whatever its name").unwrap();
    let client = caching(&mock, folder.path());
    assert_near(call(&client, &hello("gpt-4o-mini")).await.unwrap().cost_usd, 6e-6);
    assert_says(client.cache_problem().unwrap(), &["cache.db", "safe to delete"]);
    let only = Client::new(options(&mock, folder.path(), CacheMode::Only));
    assert_says(call(&only, &hello("gpt-4o")).await.unwrap_err(), &["not a database"]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_read_only_cache_still_answers() {
    use std::os::unix::fs::PermissionsExt;

    let (mock, folder) = (Mock::new([ok(says("Hi"))]), tempdir().unwrap());
    call(&caching(&mock, folder.path()), &hello("gpt-4o")).await.unwrap();
    let file = folder.path().join(FILE);
    let permit =
        |path: &Path, mode| std::fs::set_permissions(path, std::fs::Permissions::from_mode(mode)).unwrap();
    permit(&file, 0o444);
    permit(file.parent().unwrap(), 0o555);
    let client = caching(&mock, folder.path());
    assert!(call(&client, &hello("gpt-4o")).await.unwrap().cached);
    assert!(!call(&client, &hello("gpt-4o-mini")).await.unwrap().cached);
    permit(file.parent().unwrap(), 0o755);
}

#[test]
fn clients_that_race_to_create_one_file_all_keep_their_replies() {
    let (mock, folder) = (Mock::new([ok(says("Hi"))]), tempdir().unwrap());
    let ask = |repeat| {
        let client = caching(&mock, folder.path());
        evalstand_llm::runtime()
            .block_on(client.call(&hello("ollama/small"), &Purpose::task(repeat)))
            .unwrap()
    };
    std::thread::scope(|scope| (0..6).for_each(|repeat| drop(scope.spawn(move || ask(repeat)))));
    assert!((0..6).all(|repeat| ask(repeat).cached));
}
