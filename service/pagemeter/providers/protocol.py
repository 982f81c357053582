"""The interface of an OCR provider."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Final, Protocol
from uuid import UUID, uuid4

from pagemeter.datamodel.document import Document
from pagemeter.datamodel.mistral import MistralOptions
from pagemeter.datamodel.options import DEFAULT_OPTIONS, OcrOptions
from pagemeter.datamodel.packing import PackedPage
from pagemeter.errors import Code, Problem
from pagemeter.settings import MIB

# A request's pages wait in memory until it settles, and a short result is sent as one body.
RESULT_IMAGE_BYTES_MAX: Final = 48 * MIB

InferenceCallback = Callable[[int], None]


@dataclass(frozen=True)
class OcrRequest:
    document: Document
    numbers: Sequence[int]
    """The pages to read: from 1, ascending, none repeated."""
    options: OcrOptions = DEFAULT_OPTIONS
    is_batch: bool = False
    """More requests for the same document are likely to follow, and the job retries them."""
    purchase_id: UUID = field(default_factory=uuid4, compare=False)
    """Its charge's id. It is the same in every attempt, so a remote server can bill it once."""
    purchased_pages: int | None = None
    """The pages of the whole purchase, if `numbers` are only some of them."""
    mistral_options: MistralOptions | None = None
    """What a caller of /v1/ocr asked for. A remote server is asked for the same."""

    @property
    def image_bytes_per_page(self) -> int:
        """Each page's share of the limit, so that batches need not know of one another."""
        return RESULT_IMAGE_BYTES_MAX // (self.purchased_pages or len(self.numbers))


class ProviderUnavailable(Problem):
    """The provider is down or rate-limited. A job waits for it."""

    def __init__(
        self, code: Code, cause: str, retry_after: int | None = None, detail: str | None = None
    ) -> None:
        super().__init__(code, detail, cause=cause, retry_after=retry_after)
        self.is_caller_fault = False


class Provider(Protocol):
    name: str

    async def start(self) -> None:
        """Load whatever reading needs, or raise."""

    async def close(self) -> None:
        """Release every process and connection."""

    def check(self, request: OcrRequest) -> None:
        """Raise a `Problem` for a request that cannot be served. This runs before the charge."""

    async def read(self, request: OcrRequest, on_inference: InferenceCallback) -> list[PackedPage]:
        """Read the pages or raise a `Problem`. When cancelled, start no further work.

        Call `on_inference(n)` as n more pages go to inference, so that a refund can count the
        wasted work. The pipeline verifies the page numbers, so a provider must not correct them.
        """
