"""A file as a collection of numbered objects, each read when it is first asked for."""

from pdfcount._filters import decode
from pdfcount._limits import (
    COPIED_BYTES_PER_STEP,
    HEADER_WINDOW_BYTES,
    OPENING_STREAMS_MAX,
    REFERENCE_HOPS_MAX,
    STEPS_PER_STREAM,
    Budget,
)
from pdfcount._object_stream import ObjectStream
from pdfcount._refusal import Reason, Refusal
from pdfcount._sections import InFile, InObjectStream
from pdfcount._security import Security
from pdfcount._syntax import expand, parse_object_body, parse_object_header, stream_data
from pdfcount._values import Deferred, Ref, Stream, Value, check_object_number, non_negative_int
from pdfcount._xref import Xref


class Document:
    def __init__(self, data: bytes, password: str | bytes) -> None:
        header = data.find(b"%PDF-", 0, HEADER_WINDOW_BYTES + len(b"%PDF-"))
        if header < 0:
            raise Refusal(Reason.MALFORMED, f"no %PDF- in the first {HEADER_WINDOW_BYTES} bytes")
        self.budget = Budget()
        self._data = bytes(data)
        if header:
            # Offsets count from the header (7.5.2).
            self.budget.spend(len(data) // COPIED_BYTES_PER_STEP)
            self._data = self._data[header:]
        self._xref = Xref(self._data, self.budget)
        self.trailer = self._xref.trailer
        self._objects: dict[Ref | Deferred, Value] = {}
        self._object_streams: dict[int, ObjectStream] = {}
        self._opening: set[int] = set()
        self._security: Security | None = None
        if self.trailer.get("Encrypt") is not None:
            self._security = Security(self.trailer, self.resolve, self.budget, password)
            if self._object_streams:
                raise Refusal(Reason.MALFORMED, "/Encrypt needs an object stream to be read")

    @property
    def password(self) -> bytes:
        return self._security.password if self._security else b""

    def resolve(self, value: Value) -> Value:
        """Follow references and parse deferred values. Never returns a `Ref` or a `Deferred`.

        Values are cached, so two references to one value give the same Python object.
        """
        if type(value) is Ref:
            return self._follow(value)
        if type(value) is Deferred:
            if value not in self._objects:
                self._objects[value] = expand(value, self.budget)
            return self._objects[value]
        return value

    def is_alias(self, value: Value) -> bool:
        """Whether a value that has been resolved is a reference to another reference."""
        return type(value) is Ref and type(self._objects[value]) is Ref

    def _follow(self, ref: Ref) -> Value:
        followed = []
        while True:
            if ref in self._objects:
                value = self._objects[ref]
            else:
                value = self._objects[ref] = self._read(ref)
            if type(value) is not Ref:
                return value
            self.budget.spend(1)
            followed.append(ref)
            ref = value
            if ref in followed:
                raise Refusal(Reason.CYCLE, "references form a loop", number=ref.number)
            if len(followed) == REFERENCE_HOPS_MAX:
                detail = f"over {REFERENCE_HOPS_MAX} references in a row"
                raise Refusal(Reason.TOO_DEEP, detail, number=ref.number)

    def _read(self, ref: Ref) -> Value:
        """A free or unlisted object is null (7.3.10). Callers refuse a null that they need."""
        try:
            check_object_number(ref.number)
            entry = self._xref.find(ref.number)
            if type(entry) is InFile:
                return self._read_in_file(ref, entry)
            if type(entry) is InObjectStream:
                return self._read_in_object_stream(ref, entry)
        except Refusal as refusal:
            refusal.add_location(ref.number)
            raise
        return None

    def _read_in_file(self, ref: Ref, entry: InFile) -> Value:
        if entry.generation != ref.generation:
            detail = f"generation {ref.generation} is wanted, and {entry.generation} is listed"
            raise Refusal(Reason.MALFORMED, detail)
        # Writers use offset 0 for a missing object. Parsing there would find the first object.
        # An xref stream's offset can be too large to give to `re`.
        in_file = 0 < entry.offset < len(self._data)
        header = in_file and parse_object_header(self._data, entry.offset, self.budget)
        if not header:
            raise Refusal(Reason.MALFORMED, "its entry points at no object", offset=entry.offset)
        pos, number, generation = header
        if (number, generation) != ref:
            detail = f"its entry points at {number} {generation} obj"
            raise Refusal(Reason.MALFORMED, detail, offset=entry.offset)
        return parse_object_body(self._data, pos, self.budget)

    def _read_in_object_stream(self, ref: Ref, entry: InObjectStream) -> Value:
        if ref.generation:
            raise Refusal(Reason.MALFORMED, "an object in a stream can only be of generation 0")
        objects = self._object_stream(entry.stream_number)
        try:
            return objects.read(ref.number, entry.index)
        except Refusal as refusal:
            refusal.add_location(ref.number, entry.stream_number)
            raise

    def _object_stream(self, number: int) -> ObjectStream:
        if number in self._object_streams:
            return self._object_streams[number]
        if number in self._opening:
            raise Refusal(Reason.CYCLE, "an object stream is needed to open itself", number=number)
        if len(self._opening) == OPENING_STREAMS_MAX:
            detail = f"over {OPENING_STREAMS_MAX} object streams wait on one another"
            raise Refusal(Reason.TOO_DEEP, detail, number=number)
        self._opening.add(number)
        try:
            objects = self._object_streams[number] = self._open_object_stream(Ref(number, 0))
        except Refusal as refusal:
            refusal.add_location(number)
            raise
        finally:
            self._opening.remove(number)
        return objects

    def _open_object_stream(self, ref: Ref) -> ObjectStream:
        self.budget.spend(STEPS_PER_STREAM)
        stream = self._read(ref)
        if not isinstance(stream, Stream) or self.resolve(stream.entries.get("Type")) != "ObjStm":
            raise Refusal(Reason.MALFORMED, "it is not an object stream")
        entries = stream.entries
        count = non_negative_int(self.resolve(entries.get("N")), "/N")
        first = non_negative_int(self.resolve(entries.get("First")), "/First")
        length = self.resolve(entries.get("Length"))
        stored = stream_data(self._data, stream.start, length, self.budget)
        if self._security:
            # Object streams are the only encrypted data that a count reads (7.6.2).
            stored = self._security.decrypt(ref, stored)
        decoded = bytes(decode(stored, entries, self.resolve, self.budget))
        return ObjectStream(decoded, count, first, self.budget)
