import csv
import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.fixtures.pdf import build_pdf
from tests.support.postgres import sql
from tests.support.scripted import scripted
from tests.support.servers import PAGEMETER, Process, environment, eventually, pagemeter


@pytest.fixture
def run(server, client, tmp_path):
    return lambda *args, **settings: pagemeter(
        *args, cwd=tmp_path, **{"url": server.url, "api_key": client.key} | settings
    )


@pytest.fixture
def write(tmp_path):
    def write(name, data=None, pages=1, **script):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data or scripted(build_pdf(pages), **{"text": name} | script))

    return write


def outputs(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_text_goes_to_stdout_in_order_without_control_characters(run, write):
    write("slow.pdf", seconds=0.3)
    write("b\x1b[2J.pdf", pages=2, text="Grüße \x1b]0;title\x07")
    done = run("ocr", "slow.pdf", "b\x1b[2J.pdf", "./slow.pdf")
    page = "Grüße �]0;title�\n"
    assert done.stdout == f"==> slow.pdf <==\nslow.pdf\n==> b�[2J.pdf <==\n{page}\f{page}"
    assert (done.returncode, *done.stderr.splitlines()) == (
        0,
        "Price: 19.5 credits, for 3 pages in 2 documents.",
        "2 read, 0 refused, 0 refunded. Paid 19.5 credits.",
    )


def test_bad_files_do_not_stop_the_rest(run, write, client, tmp_path):
    write("in/good.pdf")
    write("in/deep/no suffix")
    write("in/long.pdf", pages=11)
    write("in/cut.pdf", build_pdf(2)[:200])
    write("in/fails.pdf", fail="provider_failed")
    write("in/long and short.pdf", pages=11, numbers=[1])
    write("in/notes.txt", b"words")
    write("in/.hidden.pdf")
    done = run("ocr", "in", "missing.pdf", "--out", "out", "--format", "json")
    assert done.returncode == 1
    assert done.stderr.endswith(
        "Skipped: in/notes.txt\n3 read, 2 refused, 2 refunded, 1 skipped. Paid 84.5 credits.\n"
    )
    for line in ("in/notes.txt: skipped", "in/cut.pdf: refused", "missing.pdf: refused: No such"):
        assert line in done.stderr
    written = outputs(tmp_path / "out")
    assert written.keys() == {"good.pdf.json", "deep/no suffix.json", "long.pdf.json"}
    assert client.job(json.loads(written["long.pdf.json"])["id"])["state"] == "settled"
    assert client.balance() == "915.5"


def test_no_output_replaces_anothers_in_this_run_or_a_later_one(run, write, client, tmp_path):
    for name in ("a/scan.pdf", "b/scan.pdf", "c/scan.pdf"):
        write(name)
    write("a/copy.pdf", (tmp_path / "a/scan.pdf").read_bytes())
    write("out/copy.pdf.txt", b"mine")
    assert "Price: 13 credits" in run("ocr", "a", "b", "--out", "out").stderr
    for entry in client.entries(kind="charge"):
        client.delete(f"/charges/{entry['charge_id']}/result")  # Only the folder remembers now.
    again = run("ocr", "c", "b", "a", "--out", "out")
    assert "1 read, 0 refused, 0 refunded, 3 already there" in again.stderr
    assert outputs(tmp_path / "out") == {
        "copy.pdf.txt": "mine",
        "copy.pdf-2.txt": "a/scan.pdf\n",
        "scan.pdf.txt": "a/scan.pdf\n",
        "scan.pdf-2.txt": "b/scan.pdf\n",
        "scan.pdf-3.txt": "c/scan.pdf\n",
    }
    assert client.balance() == "980.5"

    (tmp_path / "c/scan.pdf").rename(tmp_path / "c/renamed.pdf")
    write("b/scan.pdf", text="a new scan under the old name")
    assert "Paid 6.5 credits" in run("ocr", "b", "c", "--out", "out").stderr
    later = outputs(tmp_path / "out")
    assert (later["renamed.pdf.txt"], later["scan.pdf-2.txt"]) == ("c/scan.pdf\n", "b/scan.pdf\n")
    assert later["scan.pdf-4.txt"] == "a new scan under the old name\n"


def test_a_result_that_expires_during_the_run_is_not_bought_again(
    server, client, write, gate, tmp_path
):
    for name in "1234":
        write(f"in/{name}.pdf", gate=gate)
    write("in/5.pdf")
    settings = {"url": server.url, "api_key": client.key}
    pagemeter("ocr", tmp_path / "in/5.pdf", **settings)
    earlier = client.charged()
    with Process([*PAGEMETER, "ocr", "in", "--max-credits=26"], tmp_path, **settings) as run:
        client.charged(5)
        sql(
            server.settings["database_url"],
            "DELETE FROM idempotency_keys WHERE charge_id = $1",
            earlier,
        )
        gate.touch()
        assert (run.process.wait(), "Paid 26 credits" in run.logged) == (1, True)
    assert client.balance() == "967.5"


def test_a_pipe_is_read_and_an_oversize_file_is_named(server, client, tmp_path):
    with (tmp_path / "big.pdf").open("wb") as big:
        big.truncate(200 * 1024 * 1024)
    done = subprocess.run(
        [*PAGEMETER, "ocr", "/dev/stdin", tmp_path / "big.pdf"],
        input=scripted(build_pdf(1), text="Привет"),
        env=environment(url=server.url, api_key=client.key) | {"PYTHONIOENCODING": "latin-1"},
        capture_output=True,
    )
    assert done.stdout.decode().endswith("Привет\n")
    assert b"big.pdf: refused: A document may be at most" in done.stderr


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        (["--dry-run", "--out", "out"], 0, "Price: 13 credits"),
        (["--max-credits", "12.9"], 1, "more than --max-credits"),
        (["--out", "a.pdf/under"], 1, "Cannot write"),
    ],
)
def test_these_runs_cost_nothing(run, write, client, tmp_path, options, status, said):
    write("a.pdf", pages=2)
    done = run("ocr", "a.pdf", *options)
    assert (done.returncode, said in done.stderr) == (status, True), done.stderr
    assert (client.movements(), (tmp_path / "out").exists()) == ([], False)


def test_after_ctrl_c_nothing_is_paid_twice_even_at_a_zero_balance(server, write, gate, tmp_path):
    client = server.account(credits="84.5")
    write("in/1.pdf")
    write("in/2.pdf", gate=gate)
    write("in/3.pdf", pages=11, gate=gate)
    command = [*PAGEMETER, "ocr", "in"]
    with Process(command, tmp_path, url=server.url, api_key=client.key) as first:
        client.charged(3)
        eventually(lambda: first.printed)
        first.process.send_signal(signal.SIGINT)
        assert (first.process.wait(), "Traceback" in first.logged) == (130, False)
    with Process([*command, "--max-credits=0"], tmp_path, **first.settings) as second:
        eventually(lambda: "Waiting: That request is still running" in second.logged)
        gate.touch()
        assert second.process.wait() == 0
        assert second.printed.count("in/3.pdf\n") == 11
    assert (len(client.movements()), client.balance()) == (3, "0")


def test_429_and_503_are_retried_under_a_progress_bar(server, write, tmp_path):
    client, (ours, theirs) = server.account(concurrency=1), pty.openpty()
    write("a.pdf", seconds=0.3)
    write("b.pdf", fail="unavailable", fail_once=tmp_path / "failed")
    env = environment(url=server.url, api_key=client.key) | {"TERM": "xterm"}
    command, shown = [*PAGEMETER, "ocr", "a.pdf", "b.pdf", "--out=out"], b""
    with subprocess.Popen(command, cwd=tmp_path, env=env, stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError), os.fdopen(ours, "rb", 0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
    assert process.returncode == 0
    for words in (b"Reading", b"too many requests in flight", b"cannot take the request now"):
        assert words in shown
    assert client.balance() == "987"


@pytest.mark.parametrize("setting", [{"api_key": ""}, {"api_key": "wrong"}, {"url": "localhost"}])
def test_a_wrong_setting_gets_one_line(run, write, setting):
    write("a.pdf")
    done = run("ocr", "a.pdf", **setting)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    assert f"PAGEMETER_{next(iter(setting)).upper()}" in done.stderr


def test_the_ledger_as_a_table_and_as_csv(run, client):
    client.ocr(build_pdf(3, count=2))
    heading, row = run("ledger", "--kind", "refund").stdout.splitlines()
    assert (heading.split()[1], *row.split()[1:4]) == ("KIND", "refund", "13", "1000")
    rows = csv.DictReader(run("ledger", "--csv").stdout.splitlines())
    assert [row["amount"] for row in rows] == ["13", "-13", "1000"]
    assert run("ledger", "--since", "soon").stderr.startswith("Error: --since:")


def test_help_imports_nothing_heavy():
    traced = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "pagemeter", "--help"],
        capture_output=True,
        text=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in traced.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"asyncio", "httpx", "numpy", "pydantic", "rich", "sqlalchemy"}


def test_a_language_pays_only_for_documents_not_read_in_full(run, write, tmp_path):
    write("in/whole.pdf")
    write("in/partly.pdf", pages=3, illegible=[2])
    assert "Paid 26 credits" in run("ocr", "in", "--out", "out", "--language", "en").stderr
    again = run("ocr", "in", "--out", "out", "--language", "en,ru")
    assert "1 already there. Paid 19.5 credits" in again.stderr
    assert outputs(tmp_path / "out").keys() == {
        "whole.pdf.txt",
        "partly.pdf.txt",
        "partly.pdf-2.txt",
    }
    forced = run("ocr", "in", "--out", "out", "--language", "en,ru", "--reread")
    assert "1 already there. Paid 6.5 credits" in forced.stderr


def test_the_server_says_what_was_read_in_full_where_no_manifest_does(run, write, tmp_path):
    write("in/whole.pdf")
    write("in/partly.pdf", pages=3, unread=[2])
    run("ocr", "in", "--out", "out")
    manifest = tmp_path / "out/.pagemeter.jsonl"
    entries = map(json.loads, manifest.read_text().strip().splitlines())
    released = ({name: entry[name] for name in ("output", "source", "key")} for entry in entries)
    manifest.write_text("\n".join(map(json.dumps, released)))
    again = run("ocr", "in", "--out", "out", "--language", "ru")
    assert "1 already there. Paid 13 credits" in again.stderr
    printed = run("ocr", "in", "--language", "ru")
    assert "Paid 0 credits" in printed.stderr
    assert "==> in/whole.pdf <==\nin/whole.pdf" in printed.stdout


def test_the_servers_refusals_name_flags(run, write):
    write("a.pdf", illegible=[1])
    assert "refused: --language: give up to 8" in run("ocr", "a.pdf", "--language=Russian").stderr
    assert "with --language, or choose the other pages with --pages." in run("ocr", "a.pdf").stderr


def test_unread_and_partly_read_pages_are_reported(run, write):
    write("a.pdf", pages=6, unread=[2, 3], illegible=[5])
    done = run("ocr", "a.pdf")
    assert done.returncode == 0
    assert "a.pdf: pages 2-3 could not be read, and 13 credits were refunded." in done.stderr
    assert "a.pdf: page 5 could be read only in part." in done.stderr
    assert "Paid 26 credits." in done.stderr


def test_chunks_are_json_lines_and_another_size_is_free(run, write, client, tmp_path):
    write("a.pdf", pages=2, text="Grüße\u2028aus dem Hafen, wo die Boote liegen.")
    [line] = run("ocr", "a.pdf", "--format", "chunks").stdout.splitlines()
    assert json.loads(line).items() >= {"path": "a.pdf", "block_ids": ["p1-b1", "p2-b1"]}.items()
    for size in ("512", "20", "20"):
        run("ocr", "a.pdf", "--format", "chunks", "--max-tokens", size, "--out", "out")
    pages = {
        name: [json.loads(line)["pages"] for line in content.splitlines()]
        for name, content in outputs(tmp_path / "out").items()
    }
    assert pages == {"a.pdf.chunks.jsonl": [[1, 2]], "a.pdf-2.chunks.jsonl": [[1], [2]]}
    marked = run("ocr", "a.pdf", "--format", "markdown", "--page-markers").stdout
    assert marked.startswith("<!-- page 1 -->\n")
    assert client.balance() == "987"


def test_a_wrong_size_of_chunks_costs_nothing(run, write, client):
    write("a.pdf")
    assert run("ocr", "a.pdf", "--format", "chunks", "--max-tokens", "5").returncode == 2
    assert run("ocr", "a.pdf", "--max-tokens", "100").returncode == 2
    assert client.balance() == "1000"
