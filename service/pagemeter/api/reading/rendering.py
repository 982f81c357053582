"""Renders a stored result into a response, a few pages at a time, whatever the format."""

from collections.abc import AsyncIterable, AsyncIterator, Mapping, Sequence
from typing import Final

from starlette.responses import Response, StreamingResponse

from pagemeter.api.http.json_stream import StreamedArray
from pagemeter.api.http.result_delivery import ResultDelivery
from pagemeter.api.services import Service
from pagemeter.datamodel.packing import PackedPage, unpack_document, unpacked_bytes
from pagemeter.db.scope import Scope
from pagemeter.errors import Code, Problem
from pagemeter.export.formats import PageWriter, write_pages
from pagemeter.process_pool.meter import metered
from pagemeter.process_pool.threads import to_thread_if_large
from pagemeter.settings import MIB
from pagemeter.storage.pages import load_groups
from pagemeter.storage.results import GONE_DETAILS, StoredResult

# A result of more pages is streamed. One of fewer is sent as one body, with its length.
WHOLE_PAGES_MAX: Final = 10
# After this much of the tree, a stream goes on in a worker process.
# A short one should not wait for a worker, and a long one should not slow other requests.
IN_PROCESS_BYTES_MAX: Final = 2 * MIB


class Renderer:
    def __init__(self, service: Service, scope: Scope, stored: StoredResult) -> None:
        self.charge_id, self.document = stored.charge_id, unpack_document(stored.body)
        self._service, self.scope = service, scope
        self._is_streamed = self.document.page_count > WHOLE_PAGES_MAX
        self._has_settled_it = bool(stored.pages)
        # A slow client must not keep a long result in memory.
        self._pages = () if self._is_streamed else stored.pages
        self._rendered_bytes = 0

    async def pages(
        self, write: PageWriter, separator: bytes = b"", *, in_worker: bool = False
    ) -> AsyncIterator[bytes]:
        """What `write` gives for each page, with `separator` between those that give anything."""
        lead = b""
        async for group in self._groups():
            write, chunk = await self._write(write, group, separator, in_worker)
            if chunk:
                chunk, lead = lead + chunk, separator
                yield chunk

    def array(self, write: PageWriter, *, in_worker: bool = False) -> StreamedArray:
        return StreamedArray(self.pages(write, b",", in_worker=in_worker))

    async def response(
        self,
        chunks: AsyncIterable[bytes],
        media_type: str,
        headers: Mapping[str, str],
        status: int = 200,
    ) -> Response:
        if self._is_streamed:
            response: Response = StreamingResponse(chunks, status, headers, media_type)
        else:
            self._pages = [page async for group in self._groups() for page in group]
            body = b"".join([chunk async for chunk in chunks])
            response = Response(body, status, headers, media_type)
        return ResultDelivery(
            self._service, self.charge_id, response, has_settled_it=self._has_settled_it
        )

    async def _groups(self) -> AsyncIterator[Sequence[PackedPage]]:
        if self._pages:
            yield self._pages
            return
        remaining = self.document.page_count
        async for group in load_groups(self._service.database, self.charge_id, remaining):
            remaining -= len(group)
            yield group
        if remaining:  # In a stream this ends the connection, so no client takes a part for all.
            raise Problem(Code.RESULT_GONE, GONE_DETAILS["deleted"])

    async def _write(
        self, write: PageWriter, group: Sequence[PackedPage], separator: bytes, in_worker: bool
    ) -> tuple[PageWriter, bytes]:
        pages = [(page, self.document.roles.get(page.number, {})) for page in group]
        arguments, size_bytes = (write, pages, separator), unpacked_bytes(group)
        self._rendered_bytes += size_bytes
        if in_worker or (self._is_streamed and self._rendered_bytes > IN_PROCESS_BYTES_MAX):
            with metered(self.scope.account_id):
                return await self._service.background_pool.run(write_pages, *arguments)
        return await to_thread_if_large(size_bytes, write_pages, *arguments)
