"""Templates to HTML. Every value is escaped unless it is `Markup`, and a page loads nothing from elsewhere."""

import base64
import hashlib
import math
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ccladder.chem.files import check_writable, replacing
from ccladder.orchestrator import wording

_TEMPLATES = Path(__file__).parent / "templates"


def _percent(share: float | None) -> str:
    return "–" if share is None or math.isnan(share) else f"{share:.0%}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    style, script = (Markup((_TEMPLATES / name).read_text(encoding="utf-8")) for name in ("style.css", "page.js"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'; connect-src 'self'"
    environment.globals |= {"style": style, "script": script, "policy": f"{policy}; img-src data:; base-uri 'none'"}
    environment.filters |= {
        "number": wording.number,
        "energy": wording.energy,
        "span": wording.span,
        "numbers": wording.numbers,
        "count": "{:,}".format,
        "percent": _percent,
    }
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def check_page_path(path: Path) -> None:
    check_writable(path, ".html", ".htm")


def write_page(path: Path, page: str) -> None:
    check_page_path(path)
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")
