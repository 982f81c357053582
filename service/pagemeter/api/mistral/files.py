"""/v1/files."""

import re
import time
from datetime import timedelta
from typing import Annotated, Final, Literal, Self
from uuid import UUID

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from pagemeter.accounts import authentication
from pagemeter.accounts.authentication import Caller
from pagemeter.api.http.auth import ACCOUNT, LEASE, PUBLIC, bearer_key
from pagemeter.api.http.parameters import Path, Query, validate, validate_pairs
from pagemeter.api.http.routing import BYTES, DOCUMENT, Routes
from pagemeter.api.http.uploads import read_upload
from pagemeter.api.services import Service
from pagemeter.datamodel.document import Format
from pagemeter.datamodel.fields import matching
from pagemeter.db.engine import BULK_SECONDS
from pagemeter.documents.sniff import sniff
from pagemeter.errors import Code, Problem
from pagemeter.pipeline.context import RequestContext
from pagemeter.storage import files
from pagemeter.storage.files import File

routes = Routes("Mistral's API")

_Name = Annotated[str, matching(r"^[^\x00]*$", "write up to 1,000 characters, with no NUL", 1000)]
# The host is not checked, since a proxy may change it. The signature proves that the URL is ours.
_SIGNED_URL: Final = re.compile(
    r"https?://[^?#]{1,1000}/v1/files/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/signed"
    r"\?until=([0-9]{1,12})&signature=([0-9a-f]{64})"
)


class UploadForm(BaseModel, extra="forbid"):
    purpose: Literal["ocr"] = "ocr"
    visibility: Literal["workspace", "user"] = Field(
        "workspace", description="Both mean the account."
    )
    expiry: int | None = Field(None, ge=1, description="Hours, if fewer than the server's.")


class FileName(BaseModel):
    filename: _Name


class FileQuery(BaseModel, extra="forbid"):
    page: int = Field(0, ge=0, le=1_000_000)
    page_size: int = Field(100, ge=1, le=1000)
    include_total: bool = True
    search: _Name = Field("", description="Part of a name.")
    purpose: str = Field("ocr", description="Every file's is `ocr`.")
    sample_type: list[str] = Field(["ocr_input"], description="Every file's is `ocr_input`.")
    source: list[str] = Field(["upload"], description="Every file's is `upload`.")
    mimetypes: list[str] = Field([], description="Any of these. By default, all.")

    @property
    def formats(self) -> list[Format]:
        """The formats of the files that pass the filters."""
        if not (
            self.purpose == "ocr" and "ocr_input" in self.sample_type and "upload" in self.source
        ):
            return []
        return [each for each in Format if not self.mimetypes or each.media_type in self.mimetypes]


class UrlQuery(BaseModel, extra="forbid"):
    expiry: int = Field(24, ge=1, le=168, description="Hours, if the file is kept so long.")


class SignatureQuery(BaseModel, extra="forbid"):
    until: int = Field(ge=0, lt=10**12)
    signature: Annotated[str, matching(r"^[0-9a-f]{64}$", "use the signed URL as it was given")]


class FileObject(BaseModel):
    id: UUID
    object: Literal["file"] = "file"
    bytes: int
    created_at: int
    expires_at: int
    filename: str
    mimetype: str
    purpose: Literal["ocr"] = "ocr"
    sample_type: Literal["ocr_input"] = "ocr_input"
    source: Literal["upload"] = "upload"
    deleted: bool = False

    @classmethod
    def of(cls, file: File) -> Self:
        return cls(
            id=file.id,
            bytes=file.size_bytes,
            created_at=int(file.created_at.timestamp()),
            expires_at=int(file.expires_at.timestamp()),
            filename=file.name,
            mimetype=file.format.media_type,
        )


class FileList(BaseModel):
    object: Literal["list"] = "list"
    data: list[FileObject]
    total: int


class DeletedFile(BaseModel):
    id: UUID
    object: Literal["file"] = "file"
    deleted: bool = True


class SignedUrl(BaseModel):
    url: str


@routes.add(
    "POST",
    "/v1/files",
    LEASE,
    upload=DOCUMENT,
    form=UploadForm,
    response=FileObject,
    errors=[Code.STORAGE_FULL],
)
async def upload_file(service: Service, context: RequestContext, *, request: Request) -> FileObject:
    """Store a document, for free, to be read later."""
    caller = context.caller
    caller.refuse_if_suspended()
    settings = service.settings
    upload = await read_upload(request, context, settings)
    form = validate_pairs(UploadForm, upload.fields)
    name = validate(FileName, {"filename": upload.name}).filename
    kept = timedelta(hours=min(form.expiry or settings.file_hours, settings.file_hours))
    format = sniff(upload.data)
    quota = files.Quota(settings.max_stored_bytes, settings.max_total_stored_bytes)
    async with service.database.transaction(timeout=BULK_SECONDS) as tx:
        file = await files.add(tx, caller.id, caller.key_id, name, format, upload.data, kept, quota)
    return FileObject.of(file)


@routes.add("GET", "/v1/files", ACCOUNT, response=FileList)
async def list_files(service: Service, caller: Caller, *, query: Query[FileQuery]) -> FileList:
    """The account's files, newest first."""
    offset = query.page * query.page_size
    async with service.database.connect() as db:
        page, total = await files.list_page(
            db, caller.scope, query.search, query.formats, offset, query.page_size
        )
    return FileList(data=[FileObject.of(file) for file in page], total=total)


@routes.add("GET", "/v1/files/{id}", ACCOUNT, response=FileObject)
async def get_file(service: Service, caller: Caller, *, id: Path[UUID]) -> FileObject:
    """A file's name, size and expiry."""
    async with service.database.connect() as db:
        return FileObject.of(await files.get(db, caller.scope, id))


@routes.add("DELETE", "/v1/files/{id}", ACCOUNT, response=DeletedFile)
async def delete_file(service: Service, caller: Caller, *, id: Path[UUID]) -> DeletedFile:
    """Delete a file, which invalidates its signed URLs."""
    async with service.database.connect() as db:
        await files.delete(db, caller.scope, id)
    return DeletedFile(id=id)


@routes.add("GET", "/v1/files/{id}/content", ACCOUNT, media_types=[BYTES])
async def download_file(service: Service, caller: Caller, *, id: Path[UUID]) -> Response:
    """A file's bytes."""
    async with service.database.connect() as db:
        file = await files.get(db, caller.scope, id)
    return _download(service, file)


@routes.add("GET", "/v1/files/{id}/url", ACCOUNT, response=SignedUrl)
async def sign_url(
    service: Service, caller: Caller, *, request: Request, id: Path[UUID], query: Query[UrlQuery]
) -> SignedUrl:
    """A URL for `document_url`. Its holder can download the file, until this key is revoked."""
    async with service.database.connect() as db:
        file = await files.get(db, caller.scope, id)
    until = int(min(time.time() + query.expiry * 3600, file.expires_at.timestamp()))
    signature = file.signature(until, authentication.digest(bearer_key(request)))
    signed = f"until={until}&signature={signature}"
    return SignedUrl(url=f"{request.base_url}v1/files/{id}/signed?{signed}")


@routes.add("GET", "/v1/files/{id}/signed", PUBLIC, media_types=[BYTES])
async def download_signed_file(
    service: Service, *, id: Path[UUID], query: Query[SignatureQuery]
) -> Response:
    """Download a file by its signed URL."""
    async with service.database.connect() as db:
        file = await files.get_signed(db, id, query.until, query.signature)
    return _download(service, file)


def parse_signed_url(url: str) -> tuple[UUID, SignatureQuery]:
    if not (found := _SIGNED_URL.fullmatch(url)):
        raise Problem(
            Code.INVALID_REQUEST,
            "document: this service fetches no URL. Send a base64 `data:` URL, "
            "or upload the file to /v1/files and send its id or its signed URL.",
        )
    return UUID(found[1]), SignatureQuery(until=int(found[2]), signature=found[3])


def _download(service: Service, file: File) -> Response:
    # Streamed, so that many slow downloads cannot exhaust memory.
    headers = {"Content-Disposition": "attachment", "Content-Length": str(file.size_bytes)}
    return StreamingResponse(files.stream(service.database, file), 200, headers, BYTES)
