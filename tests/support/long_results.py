"""Fetches a job's result in every format, without holding it."""

from uuid import UUID

from pagemeter.api.azure.requests import Operation

OPTIONS = {"include": "words,images,pdf"}
_AZURE = "/documentintelligence/documentModels/prebuilt-layout/analyzeResults/"


def fetches(job_id):
    """By name, a path and the type to accept."""
    azure = {
        f"Azure, {style}": (
            _AZURE + Operation(UUID(job_id), style, "textElements").result_id,
            "*/*",
        )
        for style in ("text", "markdown")
    }
    types = {"JSON": "application/json", "Markdown": "text/markdown", "text": "text/plain"}
    types["PDF"] = "application/pdf"
    result = {name: (f"/charges/{job_id}/result", accept) for name, accept in types.items()}
    result["chunks"] = f"/charges/{job_id}/chunks", "*/*"
    return {"the job": (f"/jobs/{job_id}", "*/*")} | result | azure


def download(client, path, accept):
    """The size of the answer, which is not kept."""
    with client.stream("GET", path, headers={"Accept": accept}, timeout=None) as response:
        return sum(map(len, response.raise_for_status().iter_raw()))
