"""The real documents of `PAGEMETER_TEST_DATA`, and the measures of each kind."""

import json
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from benchmarks.accuracy import checks, fields, measures
from benchmarks.accuracy.rendering import Rendering
from pagemeter.datamodel.page import ILLEGIBLE
from pagemeter.extraction.invoices import extract_invoices

# Others would change what is read, so the baseline is made with just these.
TESSERACT_LANGUAGES = frozenset({"ara", "rus"})
PRICE_PER_PAGE = Decimal("6.5")


def _form_f1(shown, truth):
    return measures.word_f1(shown, json.loads(truth)["text"])


_OF_TEXT = {
    "word F1": measures.text_f1,
    "characters right": measures.characters_right,
    "numbers kept": measures.numbers_kept,
}
_OF_MARKDOWN = {
    "tables": {"table F1": measures.table_f1},
    "dense-tables": {"table F1": measures.table_f1},
    "articles": {"heading F1": measures.heading_f1, "text similarity": measures.text_similarity},
    "financial": {"numbers addressed": measures.numbers_addressed},
    "forms": {"word F1": _form_f1, "pairs kept": measures.pairs_kept},
    "receipt-photos": {"fields found": measures.fields_found, "pairs kept": measures.pairs_kept},
    "office-scans": {"word F1": measures.word_f1},
    "mixed-layouts": {"words in order": measures.words_in_order},
    "table-crops": {"table F1": measures.table_f1},
    "handwriting": {"word F1": measures.word_f1},
    "hard-pdfs": {"tests passed": checks.unit_tests_passed},
    "invoices": {"items in rows": measures.items_in_rows},
}


@dataclass(frozen=True)
class Sample:
    name: str
    """Its key in the baseline."""
    kind: str
    path: Path
    mode: str
    row: dict
    truth: str

    def score(self, pages):
        """By measure. `pages` are as the API gives them, or None if the document was refused."""
        if self.kind in ("cases", "reports"):
            return {"passed": 0 if self.faults(pages) else 100}
        if self.kind == "fields":
            return {}
        pages = pages or []
        text = "\n".join(page["text"] for page in pages)
        if self.kind == "pages":
            sides = [s.upper() if self.row.get("casefold") else s for s in (text, self.truth)]
            scores = {name: measure(*sides) for name, measure in _OF_TEXT.items()}
        else:
            markdown = "\n\n".join(page["markdown"] for page in pages)
            shown = Rendering(markdown.replace(ILLEGIBLE, " "))
            of_kind = _OF_MARKDOWN[self.kind.removesuffix(", ocr")]
            scores = {name: measure(shown, self.truth) for name, measure in of_kind.items()}
        if self.mode == "ocr" or self.path.suffix != ".pdf":
            scores["no false superscripts"] = measures.without_false_superscripts(text, self.truth)
        return scores

    @property
    def is_extracted(self):
        return self.kind in ("fields", "invoices")

    def score_fields(self, packed):
        """Of the first entry that built-in extraction gives."""
        if not self.is_extracted:
            return {}
        kind = self.row["kind"].removesuffix("s")
        entries = extract_invoices((page.unpack() for page in packed), kind)
        values = entries[0].values if entries else {}
        if self.kind == "invoices":
            return {"item amounts": fields.item_amounts(values, json.loads(self.truth))}
        return fields.score(values, self.row["truth"])

    def faults(self, pages):
        paid = PRICE_PER_PAGE * sum(page["charged"] for page in pages or [])
        return checks.find_faults(self.row, pages, paid)

    def weight(self, measure):
        """Pairs and items are pooled, since some documents have one and others dozens."""
        if measure == "item amounts":
            return len(json.loads(self.truth))
        return len(json.loads(self.truth)["pairs"]) if measure == "pairs kept" else 1


def list_samples(root):
    for collection in ("pages", "markdown", "wide", "cases", "reports", "fields"):
        folder = root / collection
        for row in map(json.loads, (folder / "manifest.jsonl").read_text().splitlines()):
            needed, unwanted = (set(row.get(k, [])) for k in ("tesseract", "without_tesseract"))
            if needed - TESSERACT_LANGUAGES or unwanted & TESSERACT_LANGUAGES:
                continue
            kind = {"markdown": row.get("set"), "wide": row.get("kind")}.get(collection, collection)
            name, path = f"{collection}/{row['file']}", folder / row["file"]
            has_file = isinstance(row.get("truth"), str)
            truth = (folder / row["truth"]).read_text() if has_file else ""
            yield Sample(name, kind, path, "ocr" if kind == "pages" else "auto", row, truth)
            if kind == "financial":
                yield Sample(f"{name}, ocr", f"{kind}, ocr", path, "ocr", row, truth)
