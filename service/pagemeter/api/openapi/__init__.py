"""The OpenAPI document, from which `/docs` is drawn."""
