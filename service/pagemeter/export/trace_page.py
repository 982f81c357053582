"""Writes the trace of a page as one HTML file, which needs no script and no network."""

import math
from collections.abc import Sequence
from html import escape
from typing import Final

import cv2

from pagemeter.datamodel.document import Format
from pagemeter.documents.data_urls import data_url
from pagemeter.documents.raster import PageImage
from pagemeter.engine.trace import Mark, Step

LISTED_CHANGES_MAX: Final = 300

_STYLE: Final = """
body { margin: 0; font: 14px/1.4 system-ui, sans-serif; }
main { width: 38%; padding: 1em; box-sizing: border-box; }
img, svg { position: fixed; top: 0; right: 0; width: 61%; height: 100%; object-fit: contain; }
summary { cursor: pointer; color: #777; }
summary.changed { color: inherit; font-weight: 600; }
summary span { float: right; font-weight: 400; }
ul { max-height: 50vh; margin: 0.5em 0; padding: 0; overflow: auto; list-style: none; }
li { font-family: monospace; white-space: pre-wrap; }
rect { fill: #0000; stroke: #58c; vector-effect: non-scaling-stroke; }
.added { color: #071; stroke: #0a2; fill: #0a22; }
.removed { color: #b11; stroke: #d22; fill: #d222; }
"""


def write_trace(title: str, image: PageImage, steps: Sequence[Step]) -> str:
    picture = data_url(cv2.imencode(".jpg", image.pixels)[1].tobytes(), Format.JPEG)
    last = max((n for n, step in enumerate(steps) if step.added), default=0)
    sections = "".join(_section(step, image, n == last) for n, step in enumerate(steps))
    total = 1000 * sum(step.seconds for step in steps)
    return (
        f'<!doctype html><meta charset="utf-8"><title>{escape(title)}</title>'
        f'<style>{_STYLE}</style><img alt="The page" src="{picture}">'
        f"<main><h1>{escape(title)}</h1><p>{total:,.0f} ms of CPU time. Open a stage to see what "
        f"it added, in green, and what it removed, in red.</p>{sections}</main>"
    )


def _section(step: Step, image: PageImage, is_open: bool) -> str:
    time = f"{1000 * step.seconds:,.1f} ms"
    if not (step.added or step.removed):
        heading = f"<summary>{step.stage}<span>{time}</span></summary>"
        return f'<details name="stage">{heading}It changed no box and no text.</details>'
    added = set(step.added)
    changes = [*(("removed", m) for m in step.removed), *(("added", m) for m in step.added)]
    kept = [("", mark) for mark in step.marks if mark not in added]
    if len(changes) < len(step.marks):  # A correction's two sides belong together.
        changes.sort(key=lambda change: (change[1].box.y, change[1].box.x))
    with_text_first = sorted(changes, key=lambda change: not change[1].text)
    listed = "".join(
        f'<li class="{change}">{"+" if change == "added" else "-"} {_describe(mark)}</li>'
        for change, mark in with_text_first[:LISTED_CHANGES_MAX]
    )
    shapes = "".join(_shape(change, mark) for change, mark in (*kept, *changes))
    return (
        f'<details name="stage"{" open" * is_open}><summary class="changed">{step.stage}'
        f"<span>+{len(step.added)} -{len(step.removed)}, {time}</span></summary><ul>{listed}</ul>"
        f'<svg viewBox="0 0 {image.width} {image.height}">{shapes}</svg></details>'
    )


def _shape(change: str, mark: Mark) -> str:
    box = mark.box
    return (
        f'<rect class="{change}" x="{-box.length / 2:.1f}" y="{-box.height / 2:.1f}" '
        f'width="{box.length:.1f}" height="{box.height:.1f}" '
        f'transform="translate({box.x:.1f} {box.y:.1f}) rotate({math.degrees(box.angle):.1f})">'
        f"<title>{_describe(mark)}</title></rect>"
    )


def _describe(mark: Mark) -> str:
    return escape(f"{mark.kind}: {mark.text}" if mark.text else mark.kind)
