"""The main job, with nothing scripted."""

import io
import subprocess

import pikepdf
import pytest
from PIL import Image

from tests.fixtures.pictures import PLAIN, TEXT
from tests.fixtures.scans import encode
from tests.support.servers import ROOT, problem

SCAN = ROOT / "tests/fixtures/scan.pdf"
FALSE_COUNT = ROOT / "tests/fixtures/lies.pdf"


@pytest.fixture
def client(real_server):
    return real_server.account()


@pytest.mark.parametrize("upload", [["--data-binary", f"@{SCAN}"], ["-F", f"file=@{SCAN}"]])
def test_curl_gets_a_scans_words_for_13_credits(client, upload):
    headers = ["-H", f"Authorization: Bearer {client.key}", "-H", "Accept: text/plain"]
    command = [
        "curl",
        "-sSf",
        "--noproxy",
        "*",
        *headers,
        *upload,
        str(client.base_url.join("ocr")),
    ]
    first, second = subprocess.check_output(command, text=True).split("\f")
    assert "invoice" in first.lower()
    assert "terms" in second.lower()
    assert client.movements() == [("charge", "-13", None)]
    assert client.balance() == "987"


def test_the_sample_with_a_false_count_is_refunded(client):
    assert problem(client.ocr(FALSE_COUNT.read_bytes())) == (422, "page_count_mismatch")
    assert [e["reason"] for e in client.entries(kind="refund")] == ["page_count_mismatch"]
    assert client.balance() == "1000"


@pytest.mark.parametrize("kind", PLAIN)
def test_a_picture_is_quoted_previewed_stored_and_read(client, kind):
    data = PLAIN[kind]
    assert client.post("/quote", content=data).json()["format"] == kind
    assert len(client.post("/preview", content=data).json()["pages"]) == 1
    stored = client.post("/v1/files", files={"file": ("note", data)}, data={"purpose": "ocr"})
    assert stored.json()["mimetype"] == f"image/{kind}"
    result = client.ocr(data).json()
    assert ([page["text"] for page in result["pages"]], result["credits"]) == ([TEXT], "6.5")


@pytest.mark.parametrize("kind", ["png", "jpeg", "webp"])
def test_a_blank_image_is_a_page_and_a_cut_off_one_is_free(client, kind):
    whole, noisy = io.BytesIO(), io.BytesIO()
    Image.new("RGB", (300, 200), "white").save(whole, kind)
    Image.effect_noise((300, 200), 60).convert("RGB").save(noisy, kind)

    cut_off = noisy.getvalue()[: noisy.tell() // 2]
    assert problem(client.ocr(cut_off)) == (422, "unreadable_document")
    assert problem(client.post("/quote", content=cut_off)) == (422, "unreadable_document")
    assert client.balance() == "1000"

    result = client.ocr(whole.getvalue()).json()
    assert (result["format"], result["credits"]) == (kind, "6.5")
    assert [(p["text"], p["width"], p["height"]) for p in result["pages"]] == [("", 300, 200)]


@pytest.mark.parametrize("revision", [3, 4, 6])
def test_a_scan_that_only_forbids_copying_is_read_and_a_locked_one_is_free(client, revision):
    def encrypted(password):
        lock = pikepdf.Encryption(
            owner="owner", user=password, R=revision, aes=revision > 3, metadata=revision > 3
        )
        saved = io.BytesIO()
        with pikepdf.open(SCAN) as pdf:
            pdf.save(saved, encryption=lock, object_stream_mode=pikepdf.ObjectStreamMode.generate)
        return saved.getvalue()

    assert problem(client.ocr(encrypted("secret"))) == (422, "password_required")
    assert client.movements() == []
    assert "invoice" in client.ocr(encrypted(""), pages="1").json()["pages"][0]["text"].lower()


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 3000)])
@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF"])
def test_a_tiny_or_very_thin_image_is_a_blank_page(real_server, size, format):
    [page] = real_server.account().ocr(encode(Image.new("L", size), format)).json()["pages"]
    assert (page["text"], page["width"], page["height"]) == ("", *size)


def test_a_language_that_is_not_installed_is_refused_for_free(real_server):
    client = real_server.account()
    refused = client.ocr(SCAN.read_bytes(), language="tlh")
    assert problem(refused) == (400, "invalid_request")
    assert ("deu" in refused.json()["languages"], client.movements()) == (True, [])
