"""The document's introduction, and that of each group of routes."""

from pathlib import Path
from string import Template
from typing import Final

from pagemeter.accounts.accounts import AccountSettings
from pagemeter.datamodel.sizes import format_size
from pagemeter.settings import Settings

TAGS: Final = {
    "Reading": "Price a document, read it in one request, and fetch its result again.",
    "Jobs": "A job is paid for when it is submitted, and is read in the background.",
    "Money": "The account's balance, ledger, receipts, statements and top-ups.",
    "Keys": "An owner key manages the account's keys. Any key may see and revoke itself.",
    "Webhooks": (
        "The operator gives an account a URL and a secret. Events are signed as Standard Webhooks, "
        "so `Webhook(secret).verify(body, headers)` from the `standardwebhooks` package checks "
        "one. An event holds no document text, and may arrive twice or out of order."
    ),
    "Mistral's API": "Give Mistral's SDK this server's address and an account's key.",
    "Azure's API": "Give Azure's SDK this server's address and an account's key.",
    "Admin": "The operator's routes. `pagemeter key create --admin` makes a key for them.",
    "Probes": "For load balancers and orchestrators. They take no key.",
}


def introduction(settings: Settings) -> str:
    guide = Template(Path(__file__).with_suffix(".md").read_text(encoding="utf-8"))
    # The shell's variables have no braces, and are left as they are.
    return guide.safe_substitute(
        replay_minutes=f"{settings.replay_minutes:,g}",
        document_size=format_size(settings.max_document_bytes),
        pages=f"{settings.max_pages:,}",
        megapixels=f"{settings.max_image_pixels / 10**6:,g}",
        upload_seconds=f"{settings.upload_seconds:,g}",
        concurrency=AccountSettings.model_fields["concurrency"].default,
        open_jobs=f"{settings.max_open_jobs:,}",
        job_hours=f"{settings.job_hours:,g}",
        result_hours=f"{settings.result_hours:,g}",
        unfetched_hours=f"{max(settings.unfetched_result_hours, settings.result_hours):,g}",
        files_size=format_size(settings.max_stored_bytes),
        file_hours=f"{settings.file_hours:,g}",
        pdfs_size=format_size(settings.max_stored_pdf_bytes),
    )
