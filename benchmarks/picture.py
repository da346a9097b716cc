"""docs/dashboard.png, from the campaign in DIR: the top of its dashboard, and the first rows of its table.

python benchmarks/picture.py DIR
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from ccladder.orchestrator import Campaign

LEFT_OUT = "#charts > :nth-child(n+3), #work, #methods, #rows tbody tr:nth-child(n+4), #rows .tools"

with Campaign(sys.argv[1]).dashboard(0) as url, sync_playwright() as playwright:
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[offline])
    page = browser.new_page(viewport={"width": 1280, "height": 600})
    page.goto(url)
    page.add_style_tag(content=f"{LEFT_OUT} {{ display: none }} main {{ padding-bottom: 20px }}")
    page.screenshot(path=Path(__file__).parents[1] / "docs/dashboard.png", full_page=True)
