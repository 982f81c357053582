"""The models file, and the client against a stand-in on a socket."""

import asyncio
import json
import threading
from decimal import Decimal

import pytest

from pagemeter.errors import Problem, SetupError
from pagemeter.process_pool.meter import metered
from pagemeter.providers.chat.client import ChatClient
from pagemeter.providers.chat.models import ChatModel, load_models
from pagemeter.providers.protocol import ProviderUnavailable
from pagemeter.settings import MIB, Settings
from tests.support.chat import entry, models_file, says
from tests.support.servers import pagemeter
from tests.support.upstream import DROP, HANG, Upstream

pytestmark = pytest.mark.anyio

URL = "http://127.0.0.1:9"  # It is never called.
NO_COSTS = dict.fromkeys(["usd_per_million_input_tokens", "usd_per_million_output_tokens"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"url": "gpu:8000"}, "url: "),
        ({"model": None}, "model: Field required"),
        ({"profile": "best"}, "profile: choose one of paddleocr-vl, "),
        ({"price_per_page": "-1"}, "price_per_page: this amount cannot be negative"),
        ({"price_per_page": "1,5"}, "price_per_page: write credits as a decimal"),
        ({"price_per_page": None}, "price_per_page: Field required"),
        ({"price": "1"}, "price: there is no such option"),
        ({"key_variable": "sk-secret"}, "key_variable: name an environment variable"),
        ({"usd_per_million_input_tokens": "NaN"}, "usd_per_million_input_tokens: "),
        ({"usd_per_million_input_tokens": None}, "give both"),
        (NO_COSTS, "give both"),
        ({"concurrency": 0}, "concurrency: "),
    ],
)
def test_a_bad_entry_is_named(tmp_path, changes, message):
    path = models_file(tmp_path, good=entry(URL), bad=entry(URL) | changes)
    with pytest.raises(SetupError, match=f"models.toml: models.bad: {message}") as raised:
        load_models(Settings(models_file=path))
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[models.a]\nurl = http://a", "not valid TOML: .*line 2"),
        (b"", "lists no model"),
        (b"[model.a]\n", "'model': each entry must begin with"),
        (b"[models]\nurl = 'a'", "models.url: each entry must begin with"),
        (b"[models.gpt-4.1]\nurl = 'a'", r'as in \[models."gpt-4.1"\]'),
        (b"[models.'a b']\n", "models.'a b': a model's name"),
        (b"[models.mistral-ocr-latest]\n", "clients send this name by default"),
        ("[models.a]".encode("utf-16"), "save the file as UTF-8"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, message):
    (path := tmp_path / "models.toml").write_bytes(content)
    with pytest.raises(SetupError, match=message):
        load_models(Settings(models_file=path))


@pytest.mark.parametrize(
    ("name", "message"), [("a", "models.a: context_tokens: "), ("b", "must name an entry")]
)
def test_the_extraction_model_must_be_listed_with_its_context(tmp_path, name, message):
    with pytest.raises(SetupError, match=message):
        load_models(
            Settings(models_file=models_file(tmp_path, a=entry(URL)), extraction_model=name)
        )


def test_a_file_from_windows_with_plain_numbers_is_read(tmp_path):
    path = models_file(tmp_path, a=entry(URL, price_per_page=6.5, usd_per_million_input_tokens=0.1))
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    model = load_models(Settings(models_file=path))["a"]
    assert (model.price_per_page, model.cost_usd(10**6, 10**6)) == (6500, Decimal("4.1"))


def test_a_bad_file_stops_the_start(tmp_path):
    path = models_file(tmp_path, strong=entry(URL, profile="best"))
    done = pagemeter("serve", "--port=0", models_file=path, data_dir=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "models.strong: profile" in done.stderr


def test_the_command_says_which_models_can_lose_money(tmp_path):
    path = models_file(
        tmp_path,
        dear=entry(URL, price_per_page="60"),
        tiled=entry(URL, price_per_page="60", image_tokens_max=1000),
        hosted=entry(URL, model="claude-haiku-4-5", **NO_COSTS),
    )
    done = pagemeter("models", "--json", "--usd-per-credit=0.001", models_file=path)
    rows = json.loads(done.stdout)
    assert [(Decimal(r["worst_cost_usd"]), r["image_rule"], r["can_lose_money"]) for r in rows] == [
        (Decimal("0.0578"), "assumed", False),
        (Decimal("0.1008"), "configured", True),
        (Decimal("0.0698"), "published", True),
    ]
    assert "tiled, hosted." in done.stderr


def test_the_command_gives_the_worst_cost_of_a_schema(tmp_path):
    path = models_file(tmp_path, writer=entry(URL, price_per_page=None, context_tokens=128_000))
    settings = {"models_file": path, "extraction_model": "writer"}
    [row] = json.loads(pagemeter("models", "--json", "--usd-per-credit=1", **settings).stdout)
    # The page is sent whole, then in 2, 4 and 8 parts.
    assert (row["input_tokens"], row["output_tokens"]) == (15 * 12_200 + 4 * 10_000, 15 * 16_000)
    assert (row["item"], row["price_per_page"]) == ("extraction", "3.5")
    assert (Decimal(row["worst_cost_usd"]), row["can_lose_money"]) == (Decimal("1.183"), False)


@pytest.fixture
def model():
    with Upstream() as upstream:
        yield upstream


@pytest.fixture
async def connect(model):
    clients = []

    def connect(**changes):
        clients.append(ChatClient("strong", ChatModel(**entry(model.url) | changes)))
        return clients[-1]

    yield connect
    for client in clients:
        await client.aclose()


@pytest.mark.parametrize("path", ["", "/v1", "/v1/", "/v1/chat/completions"])
async def test_a_call_follows_the_protocol(model, connect, monkeypatch, path):
    monkeypatch.setenv("GPU_KEY", "k3y")
    model.will(says("<text>a</text>"))
    client = connect(url=model.url + path, key_variable="GPU_KEY", profile="granite-docling")
    answer = await client.ask("formula", b"png", 77)
    assert (answer.text.strip(), answer.input_tokens, answer.output_tokens) == ("a", 100, 10)
    [call] = model.calls
    assert (call["path"], call["headers"]["Authorization"]) == (
        "/v1/chat/completions",
        "Bearer k3y",
    )
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}}
    prompt = {"type": "text", "text": "Convert formula to LaTeX."}
    assert call["body"] == {
        "model": "maker/reader",
        "messages": [{"role": "user", "content": [image, prompt]}],
        "max_tokens": 77,
        "temperature": 0,
        "skip_special_tokens": False,
    }


@pytest.mark.parametrize(
    ("answer", "is_cut_off", "is_refusal"),
    [
        (says("a", "length"), True, False),
        (says(None, "length", usage=None), True, False),
        (says(None, refusal="No."), False, True),
        (says("", "content_filter"), False, True),
    ],
)
async def test_an_unfinished_answer_is_flagged(model, connect, answer, is_cut_off, is_refusal):
    model.will(answer)
    got = await connect().ask("text", b"", 9)
    assert (got.is_cut_off, got.is_refusal) == (is_cut_off, is_refusal)


async def test_a_passing_fault_is_retried(model, connect):
    model.will(DROP, (429, {}, b""), says("a"))
    assert (await connect().ask("text", b"", 9)).text == "a"


@pytest.mark.parametrize(
    ("answer", "retry_after"),
    [
        (HANG, 5),
        (DROP, 5),
        ((500, {}, b""), 5),
        ((401, {}, b""), 5),
        ((429, {"Retry-After": 60}, b""), 60),
    ],
)
async def test_an_outage_ends_in_a_503_within_the_deadline(model, connect, answer, retry_after):
    model.will(answer)
    with pytest.raises(ProviderUnavailable) as raised:
        await connect(timeout_seconds=0.5).ask("text", b"", 9)
    assert (raised.value.status, raised.value.retry_after) == (503, retry_after)


@pytest.mark.parametrize(
    "answer",
    [
        (400, {}, b"secret"),
        (200, {}, b"<html>secret"),
        (200, {}, b'{"choices": []}'),
        says("a", usage={"prompt_tokens": -1}),
        says("a" * 2 * MIB),
    ],
    ids=["refused", "not JSON", "no choice", "bad usage", "huge"],
)
async def test_an_unusable_server_is_a_502_at_once(model, connect, answer):
    model.will(answer)
    with pytest.raises(Problem) as raised:
        await connect().ask("text", b"", 9)
    assert (raised.value.status, len(model.calls)) == (502, 1)
    assert "secret" not in f"{raised.value} {raised.value.cause}"


async def test_accounts_share_the_limit_on_concurrency(model, connect):
    client, overlaps, busy = connect(concurrency=1), [], threading.Lock()

    def answer(body):
        overlaps.append(not busy.acquire(blocking=False))
        threading.Event().wait(0.02)
        busy.release()
        return says("a")

    async def ask(account):
        with metered(account):
            async with client.turn():
                await client.ask("text", b"", account)

    model.will(answer)
    await asyncio.gather(*map(ask, [1, 1, 1, 1, 1, 2, 2]))
    assert [call["body"]["max_tokens"] for call in model.calls] == [1, 1, 2, 1, 2, 1, 1]
    assert not any(overlaps)
