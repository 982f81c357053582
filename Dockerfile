FROM python:3.12-slim-bookworm AS build
WORKDIR /src
COPY pyproject.toml hatch_build.py constraints.txt README.md LICENSE ./
COPY pdfcount pdfcount
COPY migrations migrations
COPY service service
RUN python -m venv /opt/pagemeter \
    && /opt/pagemeter/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.12-slim-bookworm
# For the scripts that the bundled models lack. The names end Debian's tesseract-ocr-* packages.
ARG LANGUAGES="ara hin kor rus"
# The pins leave Debian's revision open, because its archive drops a revision that it has patched.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends "tesseract-ocr=5.3.0-*" \
    && for language in $LANGUAGES; do \
        apt-get install --yes --no-install-recommends "tesseract-ocr-$language=1:4.1.0-*" || exit; \
    done \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home pagemeter \
    && install --directory --owner pagemeter /data
COPY --from=build /opt/pagemeter /opt/pagemeter
ENV PATH=/opt/pagemeter/bin:$PATH PAGEMETER_DATA_DIR=/data
USER 10001
# Used only without PAGEMETER_DATABASE_URL.
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
CMD ["pagemeter", "serve", "--host", "0.0.0.0"]
