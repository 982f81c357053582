"""Turns a request's contents into token counts and costs, and checks the model's limits."""

import math
from collections.abc import Sequence
from typing import Final

from pagemeter.billing.pricing import Rate, quote
from pagemeter.estimate import images
from pagemeter.estimate.contents import Contents, PageContent
from pagemeter.estimate.request_limits import claude_rejection_reason
from pagemeter.estimate.schemas import Estimate, EstimateOptions, Scenario, TextTokens, Tokens, Usd
from pagemeter.estimate.text import TokenCounter
from pagemeter.providers.catalog import Model

TYPICAL_PAGE: Final = Tokens(min=1500, max=3000)
# For a prompt's own text, when there is no vocabulary: from easy prose to digits and symbols.
BYTES_PER_TOKEN: Final = (7, 1)


class Estimator:
    def __init__(
        self, model: Model, counter: TokenCounter | None, options: EstimateOptions
    ) -> None:
        self._model, self._counter, self._options = model, counter, options
        self._tier = images.tier_of(model)
        self._notes: dict[str, str] = {}

    def estimate(self, contents: Contents, price_millicredits: int) -> Estimate:
        pages, model = contents.pages, self._model
        if model.window is None:
            self._notes["context_window"] = f"The window of {model.info.id} is not known."
        picture_pages = [page for page in pages if page.picture_share]
        # A PDF's page is sent twice, as a picture and as text. An image is sent once.
        sent_text = self._text(contents)
        text = sent_text + _typical(sum(not page.is_pdf for page in pages))
        return Estimate(
            model=model.info.id,
            context_window=model.window,
            page_count=len(pages),
            image_tokens=self._image_tokens("image_tokens", [*contents.pictures, *pages]),
            text_tokens=TextTokens(**vars(text), basis=self._basis(contents)),
            as_pdf=self._scenario("as_pdf", contents, pages, sent_text),
            as_text=self._scenario("as_text", contents, [], text),
            as_mix=self._scenario("as_mix", contents, picture_pages, sent_text),
            text_pages=[n for n, page in enumerate(pages, 1) if not page.picture_share],
            picture_pages=[n for n, page in enumerate(pages, 1) if page.picture_share],
            ocr_credits=quote([Rate("ocr", price_millicredits)], len(pages)).millicredits,
            notes=self._notes,
        )

    def _scenario(
        self, name: str, contents: Contents, as_pictures: Sequence[PageContent], text: Tokens
    ) -> Scenario | None:
        """The pages in `as_pictures` are sent unchanged, and the others as text."""
        pictures = [*contents.pictures, *as_pictures]
        if (image_tokens := self._image_tokens(name, pictures)) is None:
            return None
        tokens = text + Tokens(min=image_tokens, max=image_tokens)
        options = self._options
        low, high = (
            self._model.prices(count, options.output_tokens, options.cached_tokens)
            for count in (tokens.min, tokens.max)
        )
        usd = Usd(min=min(low) * options.times, max=max(high) * options.times)
        window = self._model.window
        reason = self._model.is_claude and claude_rejection_reason(contents, pictures, window)
        if reason := reason or self._window_overflow_reason(tokens):
            self._notes[name] = reason
            return Scenario(tokens=tokens, usd=usd, fits=False)
        return Scenario(tokens=tokens, usd=usd, fits=True if window else None)

    def _window_overflow_reason(self, tokens: Tokens) -> str | None:
        if (window := self._model.window) is None:
            return None
        input_tokens_max = window - self._options.output_tokens
        if tokens.max > input_tokens_max:
            verb = "is" if tokens.min > input_tokens_max else "may be"
            return f"It {verb} over the window of {window:,} tokens."
        return None

    def _image_tokens(self, name: str, pictures: Sequence[PageContent]) -> int | None:
        if self._tier is None:
            if not pictures:
                return 0
            self._notes[name] = f"How {self._model.info.id} counts image tokens is not known."
            return None
        return sum(
            images.page_ceiling(picture.width, picture.height, self._tier)
            if picture.is_pdf
            else images.image_tokens(int(picture.width), int(picture.height), self._tier)
            for picture in pictures
        )

    def _text(self, contents: Contents) -> Tokens:
        """The text tokens of the prompt and the PDFs."""
        pages = [page for page in contents.pages if page.is_pdf]
        framing = Tokens(min=contents.framing_tokens, max=contents.framing_tokens)
        counted = [page for page in pages if page.text is not None and self._counter]
        # A picture on a page may hold more text, up to its share of a typical page.
        in_pictures = math.ceil(sum(page.picture_share for page in counted) * TYPICAL_PAGE.max)
        typical = _typical(len(pages) - len(counted)) + Tokens(max=in_pictures)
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
        without_text = sum(page.text is None for page in contents.pages)
        counted = (
            [self._counter.basis] if contents.texts or without_text < len(contents.pages) else []
        )
        guessed = (
            [f"the typical band, for {without_text} of {len(contents.pages)} pages"]
            if without_text
            else []
        )
        return "; ".join(counted + guessed) or self._counter.basis


def _typical(pages: int) -> Tokens:
    return Tokens(min=pages * TYPICAL_PAGE.min, max=pages * TYPICAL_PAGE.max)
