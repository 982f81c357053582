"""`pagemeter trace`. It runs the engine in this process, with no server and no database."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pagemeter.cli.output import one_line


def trace(
    file: Annotated[Path, Argument(help="A PDF or an image.")],
    page: Annotated[int, Option(min=1, help="The page to trace.")] = 1,
    mode: Annotated[str, Option(help="`ocr` never trusts a PDF's own text.")] = "auto",
    language: Annotated[str | None, Option(help="An ISO 639 code, or a list.")] = None,
    out: Annotated[Path, Option(dir_okay=False, help="The file to write.")] = Path("trace.html"),
) -> None:
    """Write an HTML page that shows what each stage of the engine does to one page."""
    import asyncio

    from pagemeter.cli.inputs import InputFile
    from pagemeter.cli.passwords import Passwords
    from pagemeter.cli.validation import validate_options
    from pagemeter.datamodel.document import Document
    from pagemeter.datamodel.options import OcrOptions
    from pagemeter.documents import counting
    from pagemeter.documents.selection import select_pages
    from pagemeter.engine import trace as tracing
    from pagemeter.engine.ocr.models import load_models
    from pagemeter.engine.ocr.scripts.languages import Languages
    from pagemeter.engine.reader import open_document
    from pagemeter.errors import SetupError
    from pagemeter.export.trace_page import write_trace
    from pagemeter.settings import load_settings

    settings, languages = load_settings(), Languages.installed()
    options = validate_options(OcrOptions, mode=mode, language=language)
    languages.check(options.language)
    data = InputFile(file, file).read(settings.max_document_bytes)

    async def count(password: str) -> Document:
        return Document(
            data, *counting.count_and_validate(data, settings.max_image_pixels, password)
        )

    document = asyncio.run(Passwords().unlock(file, count))
    counting.validate(document)
    select_pages(str(page), document.page_count, pages_max=1)
    with closing(open_document(document, load_models(languages))) as reader:
        with reader.open_page(page, options) as state:
            steps = list(tracing.trace(state))
        html = write_trace(f"{file.name}, page {page}", reader.render(page), steps)
    try:
        out.write_text(html, encoding="utf-8", errors="replace")
    except OSError as error:
        raise SetupError(f"Cannot write {one_line(out)}: {error.strerror}.") from None
    typer.echo(one_line(out))
