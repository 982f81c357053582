"""Writes a recognized line's superscripts and subscripts, so that none joins a number."""

from dataclasses import replace
from itertools import groupby

from pagemeter.engine.ocr.recognition.lines import Character, Recognition
from pagemeter.engine.superscripts import to_subscript, to_superscript


def write_baseline_shifts(line: Recognition) -> Recognition:
    characters: list[Character] = []
    for level, group in groupby(line.characters, lambda character: character.level):
        run = list(group)
        if level:
            text = (to_superscript if level > 0 else to_subscript)("".join(c.text for c in run))
            run = [run[min(n, len(run) - 1)]._replace(text=new) for n, new in enumerate(text)]
        characters += run
    return replace(line, characters=characters)
