"""Coverage-guided fuzzing: `python -m tests.pdfcount.fuzz -max_total_time=600`.

The options are libFuzzer's. A find is saved as `crash-…`; name that file to run it again.
"""

import logging
import sys
import tempfile
from pathlib import Path

import atheris

# The ciphers take the same path for any data, so tracing them would only cost time.
with atheris.instrument_imports(include=["pdfcount"], exclude=["pdfcount._ciphers"]):
    from pdfcount._syntax import KEYS_READ

from tests.fixtures.pdf import LAYOUTS, PAGE, build_pdf, page_tree
from tests.pdfcount import test_geometry, test_layouts, test_refusals, test_tolerated_errors
from tests.pdfcount.oracle import check
from tests.pdfcount.strategies import QUICK_SCHEMES, VALUES, WORDS

INPUT_BYTES_MAX = 4096
SEPARATOR = b"|"


def fuzz_one(data):
    """A whole file, or else a layout's number and the bodies of objects 1, 2, 3 and so on.

    In the second form a change breaks no offset and no checksum, so it reaches the page tree.
    """
    if data and data[0] < len(LAYOUTS):
        objects = dict(enumerate(data[1:].split(SEPARATOR), 1))
        data = build_pdf(objects=objects, layout=LAYOUTS[data[0]])
    check(data)


def seeds():
    """The suite's own fixtures."""
    yield from test_tolerated_errors.ACCEPTED.values()
    tables = [test_layouts.VALID, test_geometry.SIZES]
    for table in [*tables, *test_refusals.REFUSED.values(), *test_refusals.FALSE_COUNTS.values()]:
        yield from (document for document, _ in table.values())
    for scheme in QUICK_SCHEMES:
        yield build_pdf(2, layout="packed", encryption=scheme)
    for layout in range(len(LAYOUTS)):
        for shape in (1, [PAGE, [PAGE, []], PAGE]):
            yield bytes([layout]) + SEPARATOR.join(page_tree(shape).values())


def main():
    logging.disable()  # qpdf reports each fault that it meets
    with tempfile.TemporaryDirectory() as folder:
        corpus, dictionary = Path(folder, "corpus"), Path(folder, "words")
        corpus.mkdir()
        for number, seed in enumerate(seed for seed in seeds() if len(seed) <= INPUT_BYTES_MAX):
            (corpus / str(number)).write_bytes(seed)
        words = WORDS + VALUES + [b"/" + key.encode() for key in sorted(KEYS_READ)]
        dictionary.write_text(
            "".join('"\\x' + word.hex(" ").replace(" ", "\\x") + '"\n' for word in words)
        )

        options = [f"-dict={dictionary}", f"-max_len={INPUT_BYTES_MAX}", "-timeout=10"]
        replaying = any(not argument.startswith("-") for argument in sys.argv[1:])
        inputs = [] if replaying else [str(corpus)]
        atheris.Setup([sys.argv[0], *options, *sys.argv[1:], *inputs], fuzz_one)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
