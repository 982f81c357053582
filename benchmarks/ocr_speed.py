"""CPU seconds a page and accuracy, beside stock RapidOCR, Tesseract and faster-paddle.

    PAGEMETER_TEST_DATA=FOLDER python -m benchmarks.ocr_speed [--pages] [--every N]

Each engine has a process and one thread. They take turns page by page, so that a machine whose
speed drifts treats them alike. Our times include rendering and decoding. The others are handed
our pixels for free, and Tesseract is told each page's language. It needs the `bench` extra.
"""

import argparse
import io
import json
import os
import runpy
import shutil
import subprocess
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple
from unittest.mock import patch

from PIL import Image

from benchmarks.clock import cpu_seconds
from benchmarks.tables import print_table
from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import OcrOptions
from pagemeter.documents.sniff import sniff
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.process_pool.environment import WORKER_ENV
from tests.support.rendering import render_page

if TYPE_CHECKING:
    from pagemeter.documents.raster import PageImage

STOCK = "Stock RapidOCR"
# By a part of the file's name. The rest are in English.
TESSERACT_LANGUAGES = {"_de": "deu", "_fr": "fra", "_ja": "jpn", "_zh": "chi_sim"}


class Result(NamedTuple):
    seconds: float
    word_f1: float
    character_errors: float


def image_of(path: Path) -> "PageImage":
    from pagemeter.documents import pdf, raster

    data = path.read_bytes()
    document = Document(data, sniff(data), 1)
    if document.format is Format.PDF:
        with closing(pdf.Pdf(document)) as opened, opened.page(1) as page:
            return page.image
    return raster.decode_image(document, 1)


@cache
def our_models() -> Any:
    from pagemeter.engine.ocr.models import load_models

    return load_models(Languages.installed())


def ours(path: Path) -> Callable[[], str]:
    from pagemeter.engine.reader import open_document

    data, models = path.read_bytes(), our_models()

    def read() -> str:
        with closing(open_document(Document(data, sniff(data), 1), models)) as reader:
            return render_page(reader.read_page(1, OcrOptions(mode="ocr"))).text

    return read


@cache
def stock_engine() -> Any:
    import cv2
    from rapidocr import RapidOCR

    cv2.setNumThreads(1)
    threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    return RapidOCR(params={"Global.log_level": "error", **threads})


def stock(path: Path) -> Callable[[], str]:
    engine, pixels = stock_engine(), image_of(path).pixels
    return lambda: "\n".join(engine(pixels).txts or ())


def uncompressed(image: "PageImage", format: str) -> bytes:
    Image.fromarray(image.pixels[..., ::-1]).save(file := io.BytesIO(), format)
    return file.getvalue()


@cache
def faster_paddle_engine(size: str) -> Any:
    from faster_paddle import OcrEngine

    return OcrEngine(model_size=size, threads=1)


def faster_paddle(size: str, path: Path) -> Callable[[], str]:
    engine, data = faster_paddle_engine(size), uncompressed(image_of(path), "BMP")
    return lambda: engine.ocr(data)["text"]


def tesseract(path: Path) -> Callable[[], str]:
    image = image_of(path)
    language = next((v for part, v in TESSERACT_LANGUAGES.items() if part in path.name), "eng")
    command = ["tesseract", "stdin", "stdout", "--psm", "1", "-l", language]
    if image.dpi:
        command += ["--dpi", f"{image.dpi:.0f}"]
    data = uncompressed(image, "PPM")  # It states no resolution, which Tesseract would believe.
    return lambda: subprocess.check_output(command, input=data, stderr=subprocess.DEVNULL).decode()


def timed(prepare: Callable[[Path], Callable[[], str]], path: Path) -> tuple[str, float]:
    read = prepare(path)
    before = cpu_seconds()
    return read(), cpu_seconds() - before


def engines() -> dict[str, Callable[[Path], Callable[[], str]]]:
    found: dict[str, Callable[[Path], Callable[[], str]]] = {STOCK: stock}
    needed = {"eng", "osd", *TESSERACT_LANGUAGES.values()}
    listing = subprocess.getoutput("tesseract --list-langs") if shutil.which("tesseract") else ""
    if needed <= set(listing.split()):
        found["Tesseract"] = tesseract
    else:
        print(f"Tesseract is left out. It needs: {', '.join(sorted(needed))}.")
    for size in "small", "tiny":
        found[f"faster-paddle, {size}"] = partial(faster_paddle, size)
    return found | {"Pagemeter": ours}


def start_process(name: str) -> ProcessPoolExecutor:
    """Ours run as workers do. The others keep the default allocator, as ours could slow them."""
    is_ours = name.startswith("Pagemeter")
    env = {k: v for k, v in WORKER_ENV.items() if is_ours or not k.startswith("MALLOC_")}
    process = ProcessPoolExecutor(1, get_context("spawn"))
    with patch.dict(os.environ, env, OMP_THREAD_LIMIT="1", ORT_DISABLE_TELEMETRY="1"):
        process.submit(os.getpid).result()  # The first job starts it.
    return process


def measure(folder: Path, every: int) -> dict[str, dict[str, Result]]:
    """By engine, then by file."""
    score = runpy.run_path(str(folder / "score.py"))
    rows = [json.loads(line) for line in (folder / "manifest.jsonl").read_text().splitlines()]
    readers = engines()
    results: dict[str, dict[str, Result]] = {name: {} for name in readers}
    with ExitStack() as stack:
        processes = {name: stack.enter_context(start_process(name)) for name in readers}
        for row in rows[::every]:
            truth = (folder / row["truth"]).read_text(), row.get("casefold", False)
            for name, prepare in readers.items():
                job = processes[name].submit(timed, prepare, folder / row["file"])
                text, seconds = job.result()
                scores = (score[key](text, *truth) for key in ("word_f1", "character_error_rate"))
                results[name][row["file"]] = Result(seconds, *scores)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pages", action="store_true", help="also print each page's figures")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="read every Nth page")
    options = parser.parse_args()
    if not (root := os.environ.get("PAGEMETER_TEST_DATA")):
        parser.error("PAGEMETER_TEST_DATA must name a folder that holds pages/")
    results = measure(Path(root, "pages"), options.every)

    headers = ["CPU s a page", "Word F1", "Character errors, %"]
    if options.pages:
        pages = [[file, name, *results[name][file]] for file in results[STOCK] for name in results]
        print_table(["File", "Engine", *headers], pages)
    means = {
        name: Result(*map(fmean, zip(*by_file.values(), strict=True)))
        for name, by_file in results.items()
    }
    table = [[name, mean.seconds / means[STOCK].seconds, *mean] for name, mean in means.items()]
    print_table(["Engine", "CPU against stock", *headers], table)


if __name__ == "__main__":
    main()
