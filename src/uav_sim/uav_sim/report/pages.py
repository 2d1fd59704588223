"""HTML pages: one file each, which opens offline. Every value is escaped."""

import base64
import gzip
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import orjson

from uav_core import __version__
from uav_core.support.disk import write_file

PAGE_FILE = "report.html"


def page_text(template: str, **values: Any) -> str:
    """Render a Jinja template from `templates/` with these values."""
    return _environment().get_template(template).render(version=__version__, **values)


def write_page(path: Path, template: str, **values: Any) -> None:
    """Write the `page_text` of a template into a file."""
    write_file(path, page_text(template, **values).encode())


def as_json(document: Any) -> bytes:
    """Serialise a document that may hold NumPy arrays. NaN and infinity become null."""
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)


def packed(document: Any) -> str:
    """Return a document as gzipped JSON in base64, which `unpacked` in `common.js` reads."""
    return base64.b64encode(gzip.compress(as_json(document), 4, mtime=0)).decode()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["vendored"] = _vendored
    return environment


@cache
def _vendored(name: str) -> str:
    """Return a script or a style sheet of `vendor/` as a data URI."""
    path = Path(__file__).parent / "vendor" / name
    # A data URI has no folder, so a module finds its neighbours in the page's import map.
    content = path.read_bytes().replace(b"from '../lines/", b"from '")
    kind = "css" if path.suffix == ".css" else "javascript"
    return f"data:text/{kind};charset=utf-8;base64,{base64.b64encode(content).decode()}"
