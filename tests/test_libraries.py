"""Agent frameworks and Node's SDKs, unedited. `make test-libraries` installs them and runs these."""

import os

import pytest
from judging import sections
from mock_provider import Reply
from seeing import NOVA, assert_seen, assert_signed_for, sign_with_aws_keys

PACKAGES = os.environ.get("EVALSTAND_NODE_MODULES")
pytestmark = pytest.mark.skipif(not PACKAGES, reason="`make test-libraries` installs the libraries")

NO_REPORTS = {
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}
REFUND = '''
def refund(order: str) -> str:
    """Refunds an order."""
    return "refunded"
'''
# An agent calls `refund`, and then answers.
AGENTS = {
    "LangGraph": """
        from langchain_openai import ChatOpenAI
        from langgraph.prebuilt import create_react_agent
        agent = create_react_agent(ChatOpenAI(model="gpt-4o-mini"), [refund])
        def task(text):
            return agent.invoke({"messages": [("user", text)]})["messages"][-1].content
    """,
    "OpenAI Agents SDK": """
        from agents import Agent, Runner, function_tool
        agent = Agent(name="a", model="gpt-4o-mini", tools=[function_tool(refund)])
        async def task(text):
            return (await Runner.run(agent, text)).final_output
    """,
    "pydantic-ai": """
        from pydantic_ai import Agent
        agent = Agent("openai:gpt-4o-mini", tools=[refund])
        async def task(text):
            return (await agent.run(text)).output
    """,
}
CLIENTS = {
    "LiteLLM": f"""
        import litellm
        def task(text):
            model = "bedrock/{NOVA}" if text == "bee" else "gpt-4o-mini"
            request = {{"model": model, "messages": [{{"role": "user", "content": text}}]}}
            if text == "cow":
                return later(litellm.acompletion(**request))
            return litellm.completion(**request).choices[0].message.content
        async def later(reply):
            return (await reply).choices[0].message.content
    """,
    "LlamaIndex": """
        from llama_index.llms.openai import OpenAI
        model = OpenAI(model="gpt-4o-mini")
        def task(text):
            return model.complete(text).text
    """,
    "DSPy": """
        import dspy
        dspy.configure(lm=dspy.LM("openai/gpt-4o-mini", cache=False))
        predict = dspy.Predict("question -> answer")
        def task(text):
            return later(text) if text == "cow" else predict(question=text).answer
        async def later(text):
            return (await predict.acall(question=text)).answer
    """,
}
NODE = f"""
import {{ readFileSync }} from "node:fs";

const text = readFileSync(0, "utf8");
const messages = [{{ role: "user", content: text }}];
if (text === "ant") {{
  const {{ OpenAI }} = await import("openai");
  const request = {{ model: "gpt-4o-mini", messages, stream_options: {{ include_usage: true }} }};
  console.log(await new OpenAI().chat.completions.stream(request).finalContent());
}} else if (text === "bee") {{
  const {{ Anthropic }} = await import("@anthropic-ai/sdk");
  const request = {{ model: "claude-haiku-4-5", max_tokens: 9, messages }};
  const reply = await new Anthropic().messages.create(request);
  console.log(reply.content[0].text);
}} else {{
  const {{ BedrockRuntime }} = await import("@aws-sdk/client-bedrock-runtime");
  const turn = {{ modelId: "{NOVA}", messages: [{{ role: "user", content: [{{ text }}] }}] }};
  console.log((await new BedrockRuntime().converse(turn)).output.message.content[0].text);
}}
"""
CASES = ("ant", "bee", "cow")


@pytest.fixture(autouse=True)
def _offline(project, provider):
    sign_with_aws_keys(project)
    project.env |= {**NO_REPORTS, "OPENAI_API_BASE": project.env["OPENAI_BASE_URL"]}
    project.env["DSPY_CACHEDIR"] = str(project.path / "dspy")


def declare(project, code, scorers="exact"):
    project.write("app.py", REFUND + code.replace("\n        ", "\n"))
    project.eval(f"""
        from app import task
        cases = [Case(it, it, "Paris", {{"tool_calls": ["refund"]}}) for it in {CASES}]
        evaluate(name="a", cases=cases, task=task, scorers=[{scorers}])
    """)


@pytest.mark.parametrize("library", AGENTS)
def test_an_agents_calls_and_tools_are_seen(project, provider, library):
    refund = Reply("", tool=("refund", {"order": "7"}))
    provider.answer = lambda request: "Paris" if b"refunded" in request.raw else refund
    declare(project, AGENTS[library], "exact, tool_calls()")
    assert_seen(project, provider, len(CASES), calls_each=2)


@pytest.mark.parametrize("library", CLIENTS)
def test_a_librarys_calls_are_seen(project, provider, library):
    if library == "DSPy":
        provider.answer = "<answer>\nParis\n</answer>"
    declare(project, CLIENTS[library])
    assert_seen(project, provider, len(CASES))


def test_a_node_programs_calls_are_seen(project, provider):
    (project.path / "node_modules").symlink_to(os.path.abspath(PACKAGES))
    project.write("bot.mjs", NODE)
    cases = ", ".join(f"{{id: {it}, input: {it}, expected: Paris}}" for it in CASES)
    project.write(
        "a_eval.yaml", f"{{name: a, cases: [{cases}], task: {{command: [node, bot.mjs]}}, scorers: [exact]}}"
    )
    assert_seen(project, provider, len(CASES))
    (signed,) = (it for it in provider.requests if it.format == "converse")
    assert_signed_for(provider, signed)


PASSAGES = ["Shoes may be returned within 30 days.", "Shipping is free."]
SEARCH = f'''
def search(query: str) -> list[str]:
    """Searches the policy."""
    if query == "fail":
        raise ValueError("the index is down")
    return {PASSAGES}
'''
# Each has the tool `search`, and tells its model when that raises.
SEARCHERS = {
    "LangGraph": """
        from langchain_openai import ChatOpenAI
        from langgraph.prebuilt import ToolNode, create_react_agent
        tools = ToolNode([search], handle_tool_errors=True)
        agent = create_react_agent(ChatOpenAI(model="gpt-4o-mini"), tools)
        def task(text):
            return agent.invoke({"messages": [("user", text)]})["messages"][-1].content
    """,
    "OpenAI Agents SDK": AGENTS["OpenAI Agents SDK"].replace("refund", "search"),
    "pydantic-ai": """
        from pydantic_ai import Agent, ModelRetry
        from pydantic import BaseModel
        class Answer(BaseModel):
            text: str
        agent = Agent("openai:gpt-4o-mini", output_type=Answer)
        @agent.tool_plain(name="search")
        def retrying(query: str) -> list[str]:
            try:
                return search(query)
            except ValueError as error:
                raise ModelRetry(str(error))
        async def task(text):
            return (await agent.run(text)).output.text
    """,
    "LlamaIndex": """
        from llama_index.core.agent.workflow import FunctionAgent
        from llama_index.llms.openai import OpenAI
        agent = FunctionAgent(tools=[search], llm=OpenAI(model="gpt-4o-mini"))
        async def task(text):
            return str(await agent.run(text))
    """,
}
# Each puts what it retrieves in its prompt.
PIPELINES = {
    "LangChain": f"""
        from langchain_core.embeddings import FakeEmbeddings
        from langchain_core.vectorstores import InMemoryVectorStore
        from langchain_openai import ChatOpenAI
        store = InMemoryVectorStore.from_texts({PASSAGES}, FakeEmbeddings(size=1536))
        def task(text):
            found = " ".join(it.page_content for it in store.as_retriever().invoke(text))
            return ChatOpenAI(model="gpt-4o-mini").invoke([("system", found), ("user", text)]).content
    """,
    "LlamaIndex": f"""
        from llama_index.core import Document, MockEmbedding, VectorStoreIndex
        from llama_index.llms.openai import OpenAI
        documents = [Document(text=it) for it in {PASSAGES}]
        index = VectorStoreIndex.from_documents(documents, embed_model=MockEmbedding(embed_dim=1536))
        def task(text):
            return str(index.as_query_engine(llm=OpenAI(model="gpt-4o-mini")).query(text))
    """,
}


def searching(request):
    if b"claims of fact" in request.raw:
        return {
            "claims": [{"claim": "30 days", "reasoning": "", "supported": b"within 30 days" in request.raw}]
        }
    if "tools" in request.body and not any(
        it in request.raw for it in (b"tool_call_id", b"function_call_output")
    ):
        return Reply("", tool=("search", {"query": "fail" if b"Broken?" in request.raw else "shoes"}))
    return (
        Reply("", tool=("final_result", {"text": "A month"})) if b"final_result" in request.raw else "A month"
    )


def judged_passages(project, provider, code, questions, scorers):
    provider.answer = searching
    project.write("app.py", SEARCH + code.replace("\n        ", "\n"))
    project.eval(f"""
        from app import task
        cases = [Case(it, it, None, {{"tool_calls": ["search"], "context": "Golden."}}) for it in {questions}]
        evaluate(name="a", cases=cases, task=task, scorers=[faithfulness, {scorers}])
    """)
    done = project.run()
    assert done.run["errors"] == 0, done
    judged = next(it for it in map(sections, provider.requests) if it.get("question") == "Shoes?")
    return [text for name, text in judged.items() if name.startswith("passage")]


@pytest.mark.parametrize("library", SEARCHERS)
def test_an_agents_tools_have_their_results_which_are_its_context(project, provider, library):
    scorers = "tool_calls, no_tool_errors, max_steps(2)"
    assert judged_passages(project, provider, SEARCHERS[library], ["Shoes?", "Broken?"], scorers) == PASSAGES
    works, broken = project.results()
    (tool,) = (it for it in works["traces"] if it["kind"] == "tool")
    assert (tool["name"], tool["input"], PASSAGES[0] in str(tool["output"])) == (
        "search",
        {"query": "shoes"},
        True,
    )
    assert [it["value"] for it in works["scores"]] == [1, 1, 1, 1]
    assert [it["value"] for it in broken["scores"]] == [0, 0, 0, 1], broken["traces"]


@pytest.mark.parametrize("library", PIPELINES)
def test_a_pipeline_is_judged_on_what_its_model_was_given(project, provider, library):
    found = " ".join(judged_passages(project, provider, PIPELINES[library], ["Shoes?"], ""))
    assert all(it in found for it in PASSAGES) and "Golden" not in found
    assert project.results()[0]["scores"][0]["value"] == 1


def test_a_frameworks_documents_give_their_texts(project):
    project.eval(f"""
        from langchain_core.documents import Document
        from llama_index.core.schema import NodeWithScore, TextNode

        first, second = {PASSAGES}
        node = TextNode(text=second, embedding=[0.5] * 1536)
        found = [Document(first), NodeWithScore(node=node, score=0.9)]
        evaluate(name="a", cases=[Case("a", "Q")], task=trace("index", kind="retrieval")(lambda _: found),
                 scorers=[lambda trace: trace.passages == [first, second]])
    """)
    assert project.run().code == 0


# LangChain's calls are recorded twice, by its own instrumentation and by OpenAI's.
INSTRUMENTED = """
        from openinference.instrumentation.langchain import LangChainInstrumentor
        from openinference.instrumentation.openai import OpenAIInstrumentor
        from opentelemetry import trace
        from opentelemetry.sdk.trace import TracerProvider
        from pydantic_ai import Agent
        trace.set_tracer_provider(TracerProvider())
        LangChainInstrumentor().instrument()
        OpenAIInstrumentor().instrument()
        Agent.instrument_all()
"""


@pytest.mark.parametrize("is_hooked", ["true", "false"])
@pytest.mark.parametrize("library", ["LangGraph", "pydantic-ai"])
def test_an_instrumented_agents_steps_count_once(project, provider, library, is_hooked):
    project.env |= {"OTEL_SDK_DISABLED": "false", "EVALSTAND_TRACE_SDKS": is_hooked}
    code, scorers = INSTRUMENTED + SEARCHERS[library], "tool_calls, no_tool_errors, max_steps(2)"
    assert judged_passages(project, provider, code, ["Shoes?", "Broken?"], scorers) == PASSAGES
    for result, values in zip(project.results(), ([1, 1, 1, 1], [0, 0, 0, 1]), strict=True):
        calls = [it for it in result["traces"] if it["kind"] == "model" and not it["scoring"]]
        assert [(it["input_tokens"], bool(it["parent_id"])) for it in calls] == [(20, True)] * 2, result
        assert [it["value"] for it in result["scores"]] == values, result


def test_an_instrumented_retriever_gives_its_passages(project, provider):
    project.env["OTEL_SDK_DISABLED"] = "false"
    found = judged_passages(project, provider, INSTRUMENTED + PIPELINES["LangChain"], ["Shoes?"], "")
    assert sorted(found) == sorted(PASSAGES)


def test_a_node_programs_spans_are_heard(project):
    (project.path / "node_modules").symlink_to(os.path.abspath(PACKAGES))
    project.env["OTEL_SDK_DISABLED"] = "false"
    project.write(
        "bot.mjs",
        """
        import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
        import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";

        const spanProcessors = [new BatchSpanProcessor(new OTLPTraceExporter())];
        const provider = new NodeTracerProvider({ spanProcessors });
        provider.register();
        const tracer = provider.getTracer("bot");
        const call = {
          "gen_ai.operation.name": "chat",
          "gen_ai.request.model": "gpt-4o-mini",
          "gen_ai.usage.input_tokens": 100,
          "gen_ai.usage.output_tokens": 20,
        };
        tracer.startActiveSpan("agent", (agent) => {
          tracer.startSpan("chat", { attributes: call }).end();
          tracer.startSpan("tool", { attributes: { "gen_ai.tool.name": "refund" } }).end();
          agent.end();
        });
        await provider.shutdown();
        """,
    )
    cases = "[{input: a, expected: [refund]}]"
    project.write(
        "a_eval.yaml",
        f"{{name: a, cases: {cases}, task: {{command: [node, bot.mjs]}}, scorers: [tool_calls]}}",
    )
    done = project.run()
    assert (done.code, done.run["usage"]["cost_usd"]) == (0, pytest.approx(27e-6)), done
