"""HTML pages: one file each, which opens offline. Every value is escaped."""

from pathlib import Path
from typing import Any

import jinja2

from uav_core import __version__
from uav_core.support.disk import write_file

PAGE_FILE = "report.html"


def write_page(path: Path, template: str, **values: Any) -> None:
    """Render a Jinja template from `templates/` with these values, into a file."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template(template).render(version=__version__, **values)
    write_file(path, page.encode())
