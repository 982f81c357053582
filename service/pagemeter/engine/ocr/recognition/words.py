"""Turns a recognized line into words, each with a box that fits its ink."""

from pagemeter.datamodel.page import ILLEGIBLE, Phrase, Word
from pagemeter.engine.ocr.recognition.lines import Recognition
from pagemeter.engine.ocr.recognition.tokens import BOUNDARY, tokenize


def to_phrase(recognition: Recognition) -> Phrase:
    width = recognition.image.width
    characters = recognition.characters
    unspaced = {
        after
        for before, between, after in zip(characters, characters[1:], characters[2:], strict=False)
        if between.text == BOUNDARY and not before.text.isspace()
    }
    words = [
        Word(
            ILLEGIBLE if token.is_unread else token.text,
            recognition.box.part(token.start / width, token.stop / width),
            token.confidence,
            has_space_before=token.characters[0] not in unspaced,
            is_struck=token.characters[0].is_struck,
        )
        for token in tokenize(recognition)
    ]
    return Phrase(words, recognition.box)
