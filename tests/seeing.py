"""What it means for an application's model calls to be seen."""

import pytest
from mock_provider import KEY, Reply

AWS_KEYS = {
    "AWS_ACCESS_KEY_ID": "AKIDTEST",
    "AWS_SECRET_ACCESS_KEY": KEY,
    "AWS_SESSION_TOKEN": "session-4f9c2a",
}
NOVA, HAIKU = "us.amazon.nova-micro-v1:0", "us.anthropic.claude-haiku-4-5-20251001-v1:0"


def sign_with_aws_keys(project):
    project.env |= {**AWS_KEYS, "AWS_DEFAULT_REGION": "us-east-1"}
    del project.env["AWS_BEARER_TOKEN_BEDROCK"]


def assert_signed_for(provider, sent):
    """As botocore would sign it."""
    import re

    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    signer = SigV4Auth(Credentials(*AWS_KEYS.values()), "bedrock", "us-east-1")
    names, signature = re.search(
        r"SignedHeaders=(.*), Signature=(.*)", sent.headers["authorization"]
    ).groups()
    headers = {name: sent.headers[name] for name in names.split(";")}
    request = AWSRequest("POST", provider.url + sent.path, headers, sent.raw)
    request.context["timestamp"] = headers["x-amz-date"]
    canonical = signer.canonical_request(request)
    assert signature == signer.signature(signer.string_to_sign(request, canonical), request)
    assert headers["x-amz-security-token"] == AWS_KEYS["AWS_SESSION_TOKEN"]


def calls_of(result):
    return [span for span in result["traces"] if span.get("model")]


def assert_seen(project, provider, cases, calls_each=1):
    """For an eval whose cases each put their own input in their prompts, and pass if all goes well."""
    total = cases * calls_each
    done = project.run("--cache", "only")
    assert (done.code, done.run["errors"], provider.requests) == (2, cases, []), done

    done = project.run("--cache", "all")
    assert (done.code, done.run["passed"], len(provider.requests)) == (0, cases, total), done
    usage = done.run["usage"]
    assert (usage["calls"], usage["input_tokens"], usage["unpriced_calls"]) == (total, 20 * total, 0), done
    for result in project.results():
        asked = [result["input"] in str(call["input"]) for call in calls_of(result)]
        assert asked == [True] * calls_each, result

    keyless = {name: it for name, it in project.env.items() if it != KEY and name not in AWS_KEYS}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(project, "env", keyless | {"HOME": str(project.path)})
        done = project.run("--cache", "only")
    assert (done.code, done.run["usage"]["cached_calls"], len(provider.requests)) == (0, total, total), done

    answer = provider.answer

    def costly(request):
        reply = answer(request) if callable(answer) else answer
        return Reply(**vars(reply if isinstance(reply, Reply) else Reply(reply)) | {"input_tokens": 10**6})

    provider.answer = costly
    done = project.run("--cache", "none", "--budget", "0.01", "--concurrency", "1")
    assert done.code == 2 and 1 <= len(provider.requests) - total <= calls_each, done
    provider.answer = answer
