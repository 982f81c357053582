"""Has a document's searchable PDF written in another process."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final

from pagemeter.datamodel.document import Document
from pagemeter.errors import Code, Problem
from pagemeter.export.searchable_pdf import write_pdf
from pagemeter.observability.metrics import STAGE_SECONDS
from pagemeter.process_pool import Pool, WorkerFailed
from pagemeter.settings import MIB

# A PDF's page takes milliseconds. Compressing a color frame without loss takes a few seconds,
# and the largest image a minute.
CPU_SECONDS_MAX: Final = 120
PAGE_CPU_SECONDS_MAX: Final = 5
# A format that a PDF cannot hold grows. A 48-megapixel photo takes about 80 MB without loss.
GROWTH_BYTES_MAX: Final = 200 * MIB

Overlays = Mapping[int, bytes | None]
"""By the number of each selected page, ascending."""


@dataclass(frozen=True)
class PdfWriter:
    """It has workers of its own, so that a long document delays no quote and no page."""

    pool: Pool

    async def write(self, document: Document, overlays: Overlays) -> bytes:
        bytes_max = len(document.data) + GROWTH_BYTES_MAX
        seconds = CPU_SECONDS_MAX + PAGE_CPU_SECONDS_MAX * len(overlays)
        try:
            with STAGE_SECONDS.labels("pdf").time():
                return await self.pool.run(
                    write_pdf, document, overlays, bytes_max, cpu_seconds=seconds
                )
        except WorkerFailed as error:
            detail = "The searchable PDF could not be written."
            raise Problem(Code.INTERNAL_ERROR, detail, cause=str(error)) from None
