"""A scriptable model server on loopback, which speaks every provider's format.

def test_it(project, provider):
    provider.script("first", Reply(status=429), Reply("third", input_tokens=7))
    provider.answer = lambda request: request.prompt.upper()  # once the script has run out
    project.run()
    assert provider.requests[0].model == "gpt-6-luna"
"""

import json
import re
import threading
import time
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import mock_formats

KEY = "sk-mock-4f9c2a7e1b8d4c6f90ab"
FORMATS = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/messages": "anthropic",
    "enerateContent": "gemini",
    "/interactions": "interactions",
    "/converse": "converse",
    "/converse-stream": "converse",
    "/invoke": "anthropic",
    "/invoke-with-response-stream": "anthropic",
    "/api/chat": "ollama",
    "/embeddings": "embeddings",
    ":batchEmbedContents": "gemini_embeddings",
}
PROVIDERS = [
    *("OPENAI", "DEEPSEEK", "XAI", "OPENROUTER", "GROQ", "TOGETHER", "MISTRAL"),
    *("FIREWORKS", "CEREBRAS", "PERPLEXITY", "VLLM", "LM_STUDIO"),
]


def base_urls(url):
    """The variables that send every provider's calls to `url`, and past any proxy."""
    roots = ("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "AZURE_OPENAI_ENDPOINT", "OLLAMA_BASE_URL")
    return {
        **dict.fromkeys(roots, url),
        **dict.fromkeys(
            ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "ANTHROPIC_BEDROCK_BASE_URL", "OLLAMA_HOST"), url
        ),
        "AWS_BEDROCK_RUNTIME_ENDPOINT": url,
        "AWS_EC2_METADATA_DISABLED": "true",
        **{f"{name}_BASE_URL": f"{url}/v1" for name in PROVIDERS},
        **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
    }


NEVER = threading.Event()


@dataclass
class Reply:
    """What to answer. A plain string stands for `Reply(string)`, and a dict for its JSON as the text."""

    text: str = "Paris"
    input_tokens: int = 20
    output_tokens: int = 5
    tool: tuple[str, dict] | None = None
    finish: str = "stop"
    """`stop`, `length` or `content_filter`."""
    vectors: list[list[float]] | None = None
    """By default each text's words are counted, so that like texts get like vectors."""
    status: int = 200
    """With an error status, `text` is the error's message and `code` its code."""
    code: str = "error"
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | None = None
    """Sent as it is, in place of all the above."""
    delay: float = 0
    pause: float = 0
    """Seconds between a stream's events."""
    hold: tuple[bytes, threading.Event] | None = None
    """The piece of the reply that has this text waits for the event."""
    cut: str | None = None
    """Hangs up `before` the reply, or `during` it."""


@dataclass
class Request:
    path: str
    headers: dict[str, str]
    body: dict
    raw: bytes = b""

    @property
    def format(self):
        return next((name for end, name in FORMATS.items() if self.path.split("?")[0].endswith(end)), None)

    @property
    def model(self):
        in_path = re.search(r"/(?:models?|deployments)/([^:/]+)", self.path)
        return in_path[1] if in_path else self.body.get("model")

    @property
    def streamed(self):
        return bool(self.body.get("stream")) or ":stream" in self.path or self.path.endswith("-stream")

    @property
    def texts(self):
        """The text of each message, instructions first; or the texts to embed."""
        names = ("system", "systemInstruction", "instructions", "messages", "input", "contents", "requests")
        return [text for name in names for text in _texts(self.body.get(name))]

    @property
    def prompt(self):
        """The last message's text."""
        return self.texts[-1]


def _texts(value):
    if isinstance(value, dict):
        return _texts([value.get(name) for name in ("text", "content", "parts")])
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []


def _vector(text):
    words = [zlib.crc32(word.encode()) % 64 for word in re.findall(r"\w+", text.lower())]
    return [float(words.count(slot)) for slot in range(64)]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, json.loads(raw or "{}"), raw)
        reply = self.server.reply_to(request)
        time.sleep(reply.delay)
        self.close_connection = reply.cut is not None
        if reply.cut == "before":
            return
        content_type, pieces = _render(request, reply)
        self.send_response(reply.status)
        for name, value in {"content-type": content_type, **reply.headers}.items():
            self.send_header(name, value)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        if reply.cut:
            pieces = pieces[: len(pieces) // 2] or [pieces[0][:20]]
        for piece in filter(None, pieces):
            if reply.hold and reply.hold[0] in piece:
                reply.hold[1].wait()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            time.sleep(reply.pause)
        if not reply.cut:
            self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.server.hang_ups += 1

    def log_message(self, *arguments):
        pass


def _render(request, reply):
    if reply.body is not None:
        return "application/json", [reply.body]
    if reply.status != 200:
        error = {"message": reply.text, "type": reply.code, "code": reply.code}
        plain = {"type": "error", "error": error}
    elif request.format is None:
        plain = {"text": reply.text}
    elif request.format.endswith("embeddings"):
        vectors = reply.vectors or [_vector(text) for text in request.texts]
        plain = getattr(mock_formats, request.format)(request.model, reply, vectors)
    else:
        plain, events = getattr(mock_formats, request.format)(request.model, reply)
        if request.format == "chat" and not request.body.get("stream_options", {}).get("include_usage"):
            events = [it for it in events if isinstance(it, str) or "usage" not in it]
        if request.path.endswith("-stream"):
            return "application/vnd.amazon.eventstream", [mock_formats.frame(it) for it in events]
        if request.streamed and request.format == "ollama":
            return "application/x-ndjson", [json.dumps(it).encode() + b"\n" for it in events]
        if request.streamed:
            return "text/event-stream", [mock_formats.event(it).encode() for it in events]
    return "application/json", [json.dumps(plain).encode()]


class Provider(ThreadingHTTPServer):
    """Answers from its script, and then with `answer`: a reply, or a function of the request."""

    request_queue_size = 256
    key = KEY

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answer = Reply()
        self.hang_ups = 0
        self._script = []
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    @property
    def env(self):
        """Every provider's base URL and key."""
        return {
            **base_urls(self.url),
            **{f"{name}_API_KEY": KEY for name in (*PROVIDERS, "ANTHROPIC", "GEMINI", "AZURE_OPENAI")},
            "AWS_BEARER_TOKEN_BEDROCK": KEY,
            "AWS_REGION": "us-east-1",
            "OPENAI_API_VERSION": "2024-10-21",
        }

    def script(self, *replies):
        """Queues replies for the next requests."""
        self._script += replies

    def reply_to(self, request):
        with self._lock:
            self.requests.append(request)
            reply = self._script.pop(0) if self._script else self.answer
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Reply):
            return reply
        return Reply(reply if isinstance(reply, str) else json.dumps(reply))
