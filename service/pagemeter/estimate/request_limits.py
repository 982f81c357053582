"""What Claude's API rejects, whatever the number of tokens."""

from collections.abc import Sequence
from typing import Final

from pagemeter.estimate.contents import Contents, PageContent
from pagemeter.providers.catalog import LONG_WINDOW

# The most pages or images in one request.
PAGES_MAX: Final = 600
PAGES_MAX_BELOW_LONG_WINDOW: Final = 100
# The whole body, in which files are base64.
REQUEST_BYTES_MAX: Final = 32_000_000
# An image's longer side. A request with more than `FEW_IMAGES_MAX` images has the lower limit.
SIDE_PIXELS_MAX: Final = 8000
SIDE_PIXELS_MAX_AMONG_MANY: Final = 2000
FEW_IMAGES_MAX: Final = 20


def claude_rejection_reason(
    contents: Contents, pictures: Sequence[PageContent], window: int | None
) -> str | None:
    """`pictures` are sent as they are, and the other pages of `contents` as text."""
    files = {picture.file for picture in pictures}
    if refused := next((p.file.refused_as for p in pictures if p.file.refused_as), None):
        return f"Claude takes no {refused}."

    pages_max = PAGES_MAX_BELOW_LONG_WINDOW if window and window < LONG_WINDOW else PAGES_MAX
    if len(pictures) > pages_max:
        return f"One request holds at most {pages_max} pages or images."

    sides = [max(picture.width, picture.height) for picture in pictures if not picture.is_pdf]
    if max(sides, default=0) > SIDE_PIXELS_MAX:
        return f"An image may be at most {SIDE_PIXELS_MAX:,} pixels a side."
    if len(sides) > FEW_IMAGES_MAX and max(sides) > SIDE_PIXELS_MAX_AMONG_MANY:
        return (
            f"With more than {FEW_IMAGES_MAX} images, "
            f"each may be at most {SIDE_PIXELS_MAX_AMONG_MANY:,} pixels a side."
        )

    # A file counts whole if any of its pages is sent, since its pictures are most of its bytes.
    texts = (page.text or "" for page in contents.pages if page.file not in files)
    size = contents.prompt_bytes + sum(file.base64_bytes for file in files)
    size += sum(len(text.encode(errors="replace")) for text in texts)
    if size > REQUEST_BYTES_MAX:
        return f"One request holds at most {REQUEST_BYTES_MAX // 10**6} MB, with files as base64."
    return None
