"""Model calls through `http.client`, from pools, and from Python's child processes."""

import gzip
import json
import multiprocessing
import random

import mock_formats
import pytest
from mock_provider import Reply
from seeing import HAIKU, NOVA, assert_seen, assert_signed_for, calls_of, sign_with_aws_keys

HTTP = f"""
import http.client, json, os, urllib.parse, urllib.request
import anthropic, boto3, requests

URL = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
session, bedrock = requests.Session(), boto3.client("bedrock-runtime")

def ask(text, **more):
    return {{"model": "gpt-4o-mini", "messages": [{{"role": "user", "content": text}}], **more}}

def text_of(reply):
    return reply["choices"][0]["message"]["content"]

def with_requests(text):
    return text_of(session.post(URL, json=ask(text)).json())

def with_requests_streamed(text):
    body = ask(text, stream=True, stream_options={{"include_usage": True}})
    lines = session.post(URL, json=body, stream=True).iter_lines()
    events = [json.loads(line[6:]) for line in lines if line.startswith(b"data: {{")]
    return "".join(it["delta"].get("content") or "" for event in events for it in event["choices"])

def with_urllib(text):
    return text_of(json.load(urllib.request.urlopen(URL, json.dumps(ask(text)).encode())))

def with_http_client(text):
    url, body = urllib.parse.urlsplit(URL), json.dumps(ask(text)).encode()
    connection = http.client.HTTPConnection(url.netloc)
    connection.request("POST", url.path, iter([body[:9], body[9:]]), {{"content-length": len(body)}})
    return text_of(json.load(connection.getresponse()))

def turn(text):
    return {{"modelId": "{NOVA}", "messages": [{{"role": "user", "content": [{{"text": text}}]}}]}}

def converse(text):
    return bedrock.converse(**turn(text))["output"]["message"]["content"][0]["text"]

def converse_stream(text):
    events = bedrock.converse_stream(**turn(text))["stream"]
    return "".join(it["contentBlockDelta"]["delta"]["text"] for it in events if "contentBlockDelta" in it)

def invoke_model(text):
    body = {{"anthropic_version": "bedrock-2023-05-31", "max_tokens": 9, "messages": ask(text)["messages"]}}
    reply = bedrock.invoke_model(modelId="{HAIKU}", body=json.dumps(body))
    return json.load(reply["body"])["content"][0]["text"]

def anthropic_bedrock(text):
    request = ask(text, model="{HAIKU}", max_tokens=9)
    return anthropic.AnthropicBedrock().messages.create(**request).content[0].text

WAYS = [with_requests, with_requests_streamed, with_urllib, with_http_client,
        converse, converse_stream, invoke_model, anthropic_bedrock]
cases = [Case(it.__name__, it.__name__, "Paris") for it in WAYS]
evaluate(name="a", cases=cases, task=lambda text: globals()[text](text), scorers=[exact])
"""

APP = """
import json, os, urllib.request
import encodings.idna  # A fork while another thread imports it would hang.
from evalstand import llm, trace

URL = os.environ["OPENAI_BASE_URL"] + "/chat/completions"

def ask(text):
    body = json.dumps({"model": "gpt-4o-mini", "messages": [{"role": "user", "content": text}]})
    with trace("asking"):
        json.load(urllib.request.urlopen(URL, body.encode()))
    return llm.call("gpt-4o-mini", text).text

def tell(text, queue):
    queue.put(ask(text))
"""


def test_calls_through_http_client_are_seen(project, provider):
    sign_with_aws_keys(project)
    project.eval(HTTP)
    assert_seen(project, provider, 8)
    signed = [it for it in provider.requests if it.path.startswith("/model/")]
    assert len(signed) == 4
    for request in signed:
        assert_signed_for(provider, request)


def test_a_cut_reply_is_an_error_of_unknown_cost_through_http_client(project, provider):
    provider.answer = Reply("one two three four five six", cut="during")
    sign_with_aws_keys(project)
    project.eval(HTTP)
    done = project.run("-k", "with_ or converse_stream")
    assert (done.code, done.run["errors"], done.run["usage"]["cost_usd"]) == (2, 5, None), done
    assert all("cut during the reply" in it["traces"][0]["error"] for it in project.results())


def test_a_compressed_reply_is_read_and_a_kept_connection_serves_the_next_call(project, provider):
    body = gzip.compress(json.dumps(mock_formats.chat("gpt-4o-mini", Reply())[0]).encode())
    provider.answer = Reply(body=body, headers={"content-encoding": "gzip"})
    sign_with_aws_keys(project)
    project.eval(HTTP)
    done = project.run("-k", "with_requests and not streamed", "--repeat", "3", "--concurrency", "1")
    assert (done.code, done.run["usage"]["input_tokens"]) == (0, 60), done


def test_cache_only_opens_no_tls_connection(project):
    project.eval("""
        import os, requests
        url = os.environ["OPENAI_BASE_URL"].replace("http", "https") + "/responses"
        task = lambda text: requests.post(url, json={"model": "gpt-4o-mini", "input": text}).json()
        evaluate(name="a", cases=[Case("a", "Hi")], task=task, scorers=[exact])
    """)
    assert project.run("--cache", "only").code == 2
    assert "never calls out" in project.results()[0]["traces"][0]["error"]
    assert project.run().code == 2
    assert "Connection refused" in project.results()[0]["traces"][0]["error"]


def test_boto3_asks_the_cache_over_tls_with_no_credentials(project):
    project.eval(HTTP)
    url = project.env["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"].replace("http", "https")
    env = {
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": url,
        "AWS_DEFAULT_REGION": "us-east-1",
        "HOME": str(project.path),
    }
    assert project.run("--cache", "only", "-k", "invoke", env=env).code == 2
    assert "never calls out" in project.results()[0]["traces"][0]["error"]


def test_a_chunked_body_reads_the_same_however_it_is_split():
    from evalstand._sdks.http_client import _Body

    rng = random.Random(1)
    for _ in range(300):
        chunks = [bytes(rng.choices(b"0a;\r\n", k=rng.randint(1, 40))) for _ in range(rng.randint(0, 5))]
        sent = b"".join(b"%x;a=b\r\n%s\r\n" % (len(it), it) for it in chunks) + b"0\r\n\r\n"
        cuts = sorted(rng.choices(range(len(sent)), k=6))
        body = _Body(None, True)
        pieces = [body.content_of(sent[a:b]) for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        assert (b"".join(pieces), body.is_whole) == (b"".join(chunks), True)


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_calls_of_pools_and_child_processes_belong_to_the_result_that_asked(project, provider, method):
    project.write("app.py", APP)
    project.eval(f"""
        import app, multiprocessing.pool
        from concurrent.futures import ProcessPoolExecutor

        context = multiprocessing.get_context("{method}")
        threads, processes = multiprocessing.pool.ThreadPool(2), context.Pool(1)
        executor = ProcessPoolExecutor(1, context)
        executor.submit(int).result()

        def own_process(text):
            queue = context.Queue()
            process = context.Process(target=app.tell, args=(text, queue))
            process.start()
            process.join()
            return queue.get(block=not process.exitcode)

        WAYS = {{
            "threads": lambda text: threads.map(app.ask, [text])[0],
            "pool": lambda text: processes.apply(app.ask, [text]),
            "executor": lambda text: executor.submit(app.ask, text).result(),
            "process": own_process,
        }}
        cases = [Case(f"{{way}} {{n}}", f"{{way}} {{n}}", "Paris") for way in WAYS for n in range(2)]
        evaluate(name="a", cases=cases, task=lambda text: WAYS[text.split()[0]](text), scorers=[exact])
    """)
    assert_seen(project, provider, 8, calls_each=2)
    for result in project.results(project.history()[1]["id"]):
        span, (inner, outer) = result["traces"][0], calls_of(result)
        assert (span["name"], inner["parent_id"], outer["parent_id"]) == ("asking", span["id"], None)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="forks")
def test_a_forked_process_hands_its_result_on_to_its_own_children(project, provider):
    project.write("app.py", APP)
    project.eval("""
        import app, os, subprocess, sys

        def fork(work):
            if not (child := os.fork()):
                try:
                    work()
                    os._exit(0)
                finally:
                    os._exit(1)
            assert os.waitpid(child, 0)[1] == 0

        def task(text):
            program = [sys.executable, "-c", f"import app; app.ask({text!r})"]
            fork(lambda: (app.ask(text), fork(lambda: app.ask(text)), subprocess.run(program, check=True)))

        cases = [Case(it, it) for it in ("ant", "bee")]
        evaluate(name="a", cases=cases, task=task, scorers=[lambda output: 1])
    """)
    done = project.run("--timeout", "60")
    assert (done.code, done.run["usage"]["calls"], len(provider.requests)) == (0, 12, 12), done
    assert all(it["input"] in str(call["input"]) for it in project.results() for call in calls_of(it))
