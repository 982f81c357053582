"""The `pdfcount` command: the package's only input and output."""

import argparse
import json
import os
import signal
import sys
from pathlib import Path

from pdfcount._pages import read_pages
from pdfcount._refusal import Refusal

_ABOUT = """Print the number of pages in each PDF. The page tree is walked, so a count is never
untrue. The exit status is 1 if any file was refused or could not be read. A locked file is opened
with the password in the environment variable PDFCOUNT_PASSWORD."""


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="pdfcount", description=_ABOUT)
    parser.add_argument("files", nargs="+", metavar="FILE", help="a PDF, or - for standard input")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each file")
    options = parser.parse_args(arguments)

    status = 0
    for name in options.files:
        report = _report(name)
        status |= "reason" in report
        # File names are untrusted, and may contain terminal escapes or line breaks.
        shown = name if name.isprintable() else ascii(name)
        if options.json:
            print(json.dumps({"file": name} | report))
        elif "reason" in report:
            print(f"pdfcount: {shown}: {report['reason']}: {report['detail']}", file=sys.stderr)
        else:
            print(f"{report['pages']}\t{shown}")
    return status


def run() -> None:
    """As a program, end quietly on Ctrl-C or a closed pipe, like other filters."""
    for name in {"SIGINT", "SIGPIPE"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], signal.SIG_DFL)
    sys.exit(main())


def _report(name: str) -> dict[str, int | str]:
    try:
        data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
        return {"pages": len(read_pages(data, os.environ.get("PDFCOUNT_PASSWORD", "")))}
    except OSError as error:
        return {"reason": "unreadable_file", "detail": str(error.strerror)}
    except Refusal as refusal:
        detail = str(refusal).removeprefix(f"{refusal.reason}: ")
        return {"reason": refusal.reason, "code": refusal.code, "detail": detail}
