"""Turns a recognized line into words, each with a box that fits its ink."""

from pagemeter.datamodel.page import ILLEGIBLE, Phrase, Word
from pagemeter.engine.ocr.recognition.lines import Recognition
from pagemeter.engine.ocr.recognition.tokens import tokenize


def to_phrase(recognition: Recognition) -> Phrase:
    width = recognition.image.width
    words = [
        Word(
            ILLEGIBLE if token.is_unread else token.text,
            recognition.box.part(token.start / width, token.stop / width),
            token.confidence,
            is_struck=token.characters[0].is_struck,
        )
        for token in tokenize(recognition)
    ]
    return Phrase(words, recognition.box)
