"""Gives the lines that the bundled model could not read to the Tesseract language that can.

Tesseract's own script detection needs a paragraph and knows few scripts. So a few lines are read
in one language of each script, and a language is used if it reads one of them well.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

from pagemeter.engine.ocr.detection.orientation import read_upright
from pagemeter.engine.ocr.recognition.lines import BoxReader, Recognition
from pagemeter.engine.ocr.recognition.tokens import UNREAD
from pagemeter.engine.ocr.scripts import script_detection, tesseract
from pagemeter.engine.ocr.scripts.languages import Candidates
from pagemeter.engine.ocr.scripts.legibility import total_length
from pagemeter.engine.ocr.scripts.mixed_lines import MixedLine, merge
from pagemeter.engine.ocr.scripts.skipped_print import mark_skipped

PROBE_LINES: Final = 3
# Each round probes lines that no language has read so far, and can find another script.
PROBE_ROUNDS_MAX: Final = 3
# A language reads a script that is not its own below these confidences, by the number of letters.
PROVING_CONFIDENCES_MIN: Final = {4: 0.9, 12: 0.8}
# Poor scans of a language stay above this. It suffices once the language is known to be there.
LINE_CONFIDENCE_MIN: Final = 0.6
# With less text than this, in line heights, the bundled model can take a page for upside down.
ORIENTING_LENGTH_MIN: Final = 30


def read_other_scripts(
    reader: BoxReader,
    lines: Sequence[Recognition],
    angle: float,
    candidates: Candidates,
    may_turn: bool,
) -> tuple[list[Recognition], float]:
    """The lines, and the page's angle, which the bundled model may have got upside down."""
    if not candidates.scripts:
        return list(lines), angle
    page = _Page.of(reader, lines, angle, candidates)
    found = page.probe(page.suspects[:PROBE_LINES])
    read_length = total_length(lines) - total_length(page.suspects)
    is_unsure = page.is_foreign or read_length < ORIENTING_LENGTH_MIN
    if may_turn and is_unsure and page.suspects and not found:
        turned_lines = read_upright(reader, [line.box for line in lines], angle + math.pi)
        turned = _Page.of(reader, turned_lines, angle + math.pi, candidates)
        if found := turned.probe(turned.suspects[:PROBE_LINES]):
            page, lines, angle = turned, turned_lines, angle + math.pi
    page.read(found)
    return [page.best(line) for line in lines], angle


@dataclass
class _Page:
    candidates: Candidates
    marked: dict[Recognition, Recognition]
    """Each line that may be in another script, upright and with its skipped print marked."""
    suspects: list[Recognition]
    """Those that show it, the longest first. The rest are read only in a language that is found."""
    is_foreign: bool
    results: dict[Recognition, dict[str, MixedLine]]
    languages: set[str]

    @classmethod
    def of(
        cls, reader: BoxReader, lines: Sequence[Recognition], angle: float, candidates: Candidates
    ) -> "_Page":
        marked = {line: mark_skipped(line) for line in lines}
        misread = [line for line in lines if script_detection.is_misread(marked[line])]
        # The bundled model's choice of a direction means nothing for a line that it cannot read.
        flipped = [line for line in misread if math.cos(line.box.angle - angle) < -0.5]
        upright = reader.read([line.box.facing(angle) for line in flipped])
        marked |= dict(zip(flipped, map(mark_skipped, upright), strict=True))
        suspects = misread + [
            line
            for line in lines
            if script_detection.looks_foreign(line.text)
            or script_detection.has_foreign_capitals(line.characters)
            if line not in misread
        ]
        is_foreign = 2 * total_length(suspects) > total_length(lines)
        suspects.sort(key=lambda line: (-marked[line].text.count(UNREAD), -line.box.aspect))
        if not any(script_detection.VIETNAMESE.search(line.text) for line in marked.values()):
            candidates = candidates.without_latin()
        results: dict[Recognition, dict[str, MixedLine]] = {line: {} for line in lines}
        return cls(candidates, marked, suspects, is_foreign, results, set())

    def probe(self, lines: Sequence[Recognition]) -> set[str]:
        """The languages that read these lines best, and well enough to prove themselves."""
        for first, *others in self.candidates.scripts:
            self._recognize(lines, first)
            if any(self.results[line][first].confidence >= LINE_CONFIDENCE_MIN for line in lines):
                for language in others:
                    self._recognize(lines, language)
        best = [max(self.results[line].values(), key=_confidence, default=None) for line in lines]
        return {mixed.language for mixed in best if mixed and _is_proof(mixed)}

    def read(self, found: set[str]) -> None:
        unprobed = self.suspects[PROBE_LINES:]
        self._add(found | self.candidates.named)
        for _ in range(1, PROBE_ROUNDS_MAX):
            unprobed = [line for line in unprobed if self.best(line) is line]
            # Earlier rounds took the longest lines. These are spread over the rest.
            probed = unprobed[:: max(1, len(unprobed) // PROBE_LINES)][:PROBE_LINES]
            self._add(self.probe(probed))
            unprobed = [line for line in unprobed if line not in probed]

    def best(self, line: Recognition) -> Recognition:
        usable = [
            mixed
            for language, mixed in self.results[line].items()
            if language in self.languages
            and mixed.letters
            and (mixed.shows_script or self.is_foreign)
            and mixed.confidence >= LINE_CONFIDENCE_MIN
        ]
        return max(usable, key=_confidence).recognition if usable else line

    def _add(self, languages: set[str]) -> None:
        for language in sorted(languages - self.languages):
            self.languages.add(language)
            lines = [
                line
                for line in self.marked
                if line in self.suspects
                or language == "vie"
                or script_detection.may_be_foreign(line)
            ]
            self._recognize(lines, language)

    def _recognize(self, lines: Sequence[Recognition], language: str) -> None:
        new = [line for line in lines if language not in self.results[line]]
        images = [self.marked[line].image.pixels for line in new]
        results = tesseract.recognize(images, language)
        for line, characters in zip(new, results, strict=True):
            mixed = merge(self.marked[line], characters, language, self.is_foreign)
            self.results[line][language] = mixed


def _confidence(mixed: MixedLine) -> float:
    return mixed.confidence


def _is_proof(mixed: MixedLine) -> bool:
    return mixed.shows_script and any(
        mixed.letters >= letters and mixed.confidence >= confidence
        for letters, confidence in PROVING_CONFIDENCES_MIN.items()
    )
