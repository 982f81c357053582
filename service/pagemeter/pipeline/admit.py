"""The first step: count and price a document, then open its charge. A refusal here is free."""

import json
from dataclasses import dataclass, field, replace
from hashlib import sha256

from pagemeter.accounts.authentication import Caller
from pagemeter.accounts.cpu_allowances import CpuAllowances
from pagemeter.billing import pricing
from pagemeter.billing.charge_service import ChargeService
from pagemeter.billing.charges import ChargeRequest, OpenCharge
from pagemeter.datamodel.mistral import MistralOptions
from pagemeter.datamodel.options import DEFAULT_OPTIONS, OcrOptions
from pagemeter.db import DatabaseUnavailable
from pagemeter.documents.inspector import Inspector
from pagemeter.documents.selection import select_pages
from pagemeter.pipeline.context import RequestContext
from pagemeter.pipeline.extract.step import Extractor
from pagemeter.pipeline.refund import refund_request
from pagemeter.pipeline.reread.step import Rereader
from pagemeter.process_pool.threads import to_thread_if_large
from pagemeter.providers import OcrRequest, Provider
from pagemeter.storage.results import StoredResult


@dataclass(frozen=True)
class RequestParams:
    """What a caller sends beside the document."""

    options: OcrOptions = DEFAULT_OPTIONS
    pages: str | None = None
    cap_millicredits: int | None = None
    idempotency_key: str | None = None
    password: str = field(default="", repr=False)
    schema: bytes | None = field(default=None, repr=False)
    """The JSON Schema to extract, as it was sent."""
    tag: str | None = None
    file_name: str | None = None
    """A job keeps it, to show in lists."""
    upload_name: str | None = None
    """The document's name in the request's body. It is not kept."""
    first_page: int = 1
    """The number that `pages` gives to the first page."""
    clips_pages: bool = False
    """Whether pages past the document's end are left out of `pages`, instead of refused."""
    route: str = ""
    """A request with no idempotency key is a retry only of one on the same route."""
    waits_for_key: bool = False
    """Whether a repeat of a key that is still running waits for it, instead of getting 409."""
    mistral_options: MistralOptions | None = None
    """Left out of a key's fingerprint: clients send some unasked, and 0.1.0 ignored them."""


@dataclass(frozen=True)
class Admission:
    inspector: Inspector
    provider: Provider
    rereader: Rereader
    extractor: Extractor
    charges: ChargeService
    allowances: CpuAllowances
    pages_max: int

    async def price(
        self, context: RequestContext, data: bytes, params: RequestParams, *, is_job: bool = False
    ) -> tuple[OcrRequest, ChargeRequest]:
        """Work out which pages will be read, and what they will cost."""
        model = params.options.model
        added_rates = [self.model_rate(context.caller, model)] if model else []
        if params.password:  # Or guessing could go on where reads are paid for.
            await self.allowances.check_free(context.caller.id)
        async with context.interruptible():
            options = await self.extractor.accept(params.options, params.schema)
            document = await self.inspector.count(data, params.password)
        if options.extracts:
            added_rates.append(self.extractor.rate(context.caller, has_schema=not options.extract))
        numbers = select_pages(
            params.pages, document.page_count, self.pages_max, params.first_page, params.clips_pages
        )
        request = OcrRequest(document, numbers, options, purchase_id=context.id)
        self.provider.check(request)
        digest = await to_thread_if_large(len(data), fingerprint, request, is_job)
        if asked := params.mistral_options:
            request = _with_mistral_options(request, asked)
        return request, ChargeRequest(
            id=context.id,
            account_id=context.caller.id,
            page_count=len(numbers),
            unit_price_millicredits=context.caller.price_millicredits,
            format=document.format,
            provider=self.provider.name,
            cap_millicredits=params.cap_millicredits,
            idempotency_key=params.idempotency_key,
            fingerprint=digest,
            is_job=is_job,
            request_hash=request_hash(context.caller.first_digest, digest, params),
            pdf_bytes=len(data) if "pdf" in request.options.include else 0,
            job_bytes=len(data) if is_job else 0,
            key_id=context.caller.key_id,
            key_digest=context.key_digest,
            hides_balance=context.caller.role == "restricted",
            tag=params.tag,
            arrived_at=context.arrived_at,
            added_rates=added_rates,
        )

    def model_rate(self, caller: Caller, name: str) -> pricing.Rate:
        listed_millicredits = self.rereader.find_price(name)
        return pricing.rate("model", listed_millicredits, caller.own_prices, model=name)

    async def charge(
        self, context: RequestContext, request: ChargeRequest
    ) -> OpenCharge | StoredResult:
        """Open a request's charge, or return the stored result if the request is a retry."""
        context.raise_if_interrupted()
        try:
            return await self.charges.open(request)
        except DatabaseUnavailable as error:
            # The charge may have committed, with only the database's reply lost.
            raise await refund_request(self.charges, context, error) or error from error


def _with_mistral_options(request: OcrRequest, asked: MistralOptions) -> OcrRequest:
    wants_images = asked.include_image_base64 and asked.image_limit != 0
    options = request.options.including("images") if wants_images else request.options
    return replace(request, options=options, mistral_options=asked)


def request_hash(key_digest: bytes, fingerprint: bytes, params: RequestParams) -> bytes:
    """Hash what a retry with no idempotency key must repeat. These hashes are stored.

    The tag and the name do not change the result, but they tell apart the senders who share a key.
    """
    scope = params.route
    if params.mistral_options:
        scope += params.mistral_options.model_dump_json(exclude_none=True)
    digest = sha256(key_digest + fingerprint + scope.encode()).digest()
    labels = [params.tag or "", params.file_name or params.upload_name or ""]
    if not any(labels):
        return digest
    return sha256(digest + "\n".join(labels).encode(errors="surrogatepass")).digest()


def fingerprint(request: OcrRequest, is_job: bool) -> bytes:
    """Hash everything that decides a result. A repeated idempotency key must match it.

    Fingerprints are stored, so they must not change between versions. The first release hashed
    `mode` and `language` by position. Any other option is hashed only when it differs from its
    default, so adding an option leaves the stored fingerprints valid.

    The password is left out, since a stored hash would let it be guessed. A request without the
    right one is refused when its pages are counted, and so never reaches a replay.
    """
    options = request.options
    parts: list[object] = [request.numbers, options.mode, options.language, is_job]
    if others := options.model_dump(exclude={"mode", "language"}, exclude_defaults=True):
        parts.append(others)
    digest = sha256(request.document.data)
    # Sets are sorted, because their order differs from one process to the next.
    digest.update(json.dumps(parts, sort_keys=True, default=sorted).encode())
    return digest.digest()
