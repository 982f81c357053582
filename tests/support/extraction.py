"""Schemas to extract, and ways to buy a result and to see what it cost."""

import json


def record(*required, **properties):
    """An object's schema. A property is a schema, or the name of a type."""
    schemas = {k: {"type": v} if isinstance(v, str) else v for k, v in properties.items()}
    return {"type": "object", "properties": schemas, "required": list(required)}


def list_of(item):
    return {"type": "array", "items": {"type": item} if isinstance(item, str) else item}


def post(client, route, document, schema=None, headers=None, **params):
    form = {} if schema is None else {"schema": json.dumps(schema)}
    return client.post(route, files={"file": document}, data=form, headers=headers, params=params)


def read(client, route, document, schema=None, **params):
    answer = post(client, route, document, schema, **params).raise_for_status().json()
    return answer if route == "/ocr" else client.ended(answer["id"])["result"]


def paid(result):
    return result["credits"], [(line["item"], line["pages"]) for line in result["lines"]]
