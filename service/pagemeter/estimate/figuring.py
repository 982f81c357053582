"""From what was found to tokens, dollars and whether it fits."""

import math
from collections.abc import Sequence
from typing import Final

from pagemeter.estimate import images
from pagemeter.estimate.models import LONG_WINDOW, Model
from pagemeter.estimate.parts import Contents, PagePart
from pagemeter.estimate.shapes import Estimate, Question, TextTokens, Tokens, Usd, Way
from pagemeter.estimate.text import Counter

TYPICAL_PAGE: Final = Tokens(min=1500, max=3000)
# For a prompt's own text, when there is no vocabulary: from easy prose to digits and symbols.
BYTES_PER_TOKEN: Final = (7, 1)
# What one request to Claude may hold.
PAGES_MAX: Final = 600
PAGES_MAX_BELOW_LONG_WINDOW: Final = 100


class Sums:
    def __init__(self, model: Model, counter: Counter | None, question: Question) -> None:
        self._model, self._counter, self._question = model, counter, question
        version = model.claude_version or ()
        self._tier = (
            images.HIGH if version >= (4, 7) else images.STANDARD if version >= (3,) else None
        )
        self._notes: dict[str, str] = {}

    def estimate(self, contents: Contents, price_millicredits: int) -> Estimate:
        pages, model = contents.pages, self._model
        if model.window is None:
            self._notes["context_window"] = f"The window of {model.info.id} is not known."
        seen = [page for page in pages if page.picture_share]
        # A PDF's page is sent twice, as a picture and as text. An image is sent once.
        written = self._text(contents)
        text = written + _typical(sum(not page.is_pdf for page in pages))
        return Estimate(
            model=model.info.id,
            context_window=model.window,
            page_count=len(pages),
            image_tokens=self._image_tokens("image_tokens", [*contents.pictures, *pages]),
            text_tokens=TextTokens(**vars(text), basis=self._basis(contents)),
            as_pdf=self._way("as_pdf", contents, pages, written),
            as_text=self._way("as_text", contents, [], text),
            as_mix=self._way("as_mix", contents, seen, written),
            text_pages=[n for n, page in enumerate(pages, 1) if not page.picture_share],
            picture_pages=[n for n, page in enumerate(pages, 1) if page.picture_share],
            ocr_credits=len(pages) * price_millicredits,
            notes=self._notes,
        )

    def _way(
        self, name: str, contents: Contents, shown: Sequence[PagePart], text: Tokens
    ) -> Way | None:
        """The pages in `shown` are sent as they are, and the others as text."""
        pictures = [*contents.pictures, *shown]
        if (seeing := self._image_tokens(name, pictures)) is None:
            return None
        tokens = text + Tokens(min=seeing, max=seeing)
        asked = self._question
        low, high = (
            self._model.prices(count, asked.output_tokens, asked.cached_tokens)
            for count in (tokens.min, tokens.max)
        )
        usd = Usd(min=min(low) * asked.times, max=max(high) * asked.times)
        sends_locked_pdf = contents.has_encrypted_pdf and any(page.is_pdf for page in shown)
        if obstacle := self._obstacle(tokens, len(pictures), sends_locked_pdf):
            self._notes[name] = obstacle
        return Way(tokens=tokens, usd=usd, fits=not obstacle if self._model.window else None)

    def _obstacle(self, tokens: Tokens, pictures: int, sends_locked_pdf: bool) -> str | None:
        if (window := self._model.window) is None:
            return None
        most = PAGES_MAX if window >= LONG_WINDOW else PAGES_MAX_BELOW_LONG_WINDOW
        room = window - self._question.output_tokens
        if sends_locked_pdf:
            return "Claude takes no encrypted PDF."
        if pictures > most:
            return f"One request holds at most {most} pages or images."
        if tokens.max > room:
            verb = "is" if tokens.min > room else "may be"
            return f"It {verb} over the window of {window:,} tokens."
        return None

    def _image_tokens(self, name: str, pictures: Sequence[PagePart]) -> int | None:
        if self._tier is None:
            if not pictures:
                return 0
            self._notes[name] = f"What {self._model.info.id} makes of an image is not known."
            return None
        return sum(
            images.page_ceiling(part.width, part.height, self._tier)
            if part.is_pdf
            else images.image_tokens(int(part.width), int(part.height), self._tier)
            for part in pictures
        )

    def _text(self, contents: Contents) -> Tokens:
        """Of the prompt and the PDFs."""
        pages = [page for page in contents.pages if page.is_pdf]
        framing = Tokens(min=contents.framing_tokens, max=contents.framing_tokens)
        counted = [page for page in pages if page.text is not None and self._counter]
        # A picture on a page may hold more text, up to its share of a typical page.
        maybe = math.ceil(sum(page.picture_share for page in counted) * TYPICAL_PAGE.max)
        typical = _typical(len(pages) - len(counted)) + Tokens(max=maybe)
        if self._counter:
            return (
                framing
                + typical
                + self._counter.count([*contents.texts, *(p.text or "" for p in counted)])
            )
        size = sum(len(text.encode(errors="replace")) for text in contents.texts)
        low, high = (math.ceil(size / ratio) for ratio in BYTES_PER_TOKEN)
        return framing + typical + Tokens(min=low, max=high)

    def _basis(self, contents: Contents) -> str:
        if self._counter is None:
            guess = "the typical band" if contents.pages else "the length in bytes"
            return f"{guess}, since the vocabulary cannot be loaded"
        bare = sum(page.text is None for page in contents.pages)
        counted = [self._counter.basis] if contents.texts or bare < len(contents.pages) else []
        guessed = [f"the typical band, for {bare} of {len(contents.pages)} pages"] if bare else []
        return "; ".join(counted + guessed) or self._counter.basis


def _typical(pages: int) -> Tokens:
    return Tokens(min=pages * TYPICAL_PAGE.min, max=pages * TYPICAL_PAGE.max)
