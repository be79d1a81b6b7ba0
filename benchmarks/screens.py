"""Takes the pictures of the dashboard and the terminal UI, on made-up tickets.

python -m benchmarks.screens            # the two in docs/images
python -m benchmarks.screens DIRECTORY  # every view: 3 and 500 tickets, light, dark and narrow
"""

import asyncio
import html
import io
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rich.console import Console

from tests.dashboard.chromium import chromium
from tests.dashboard.stage import Stage
from towline.client import Client
from towline.tui.app import Towline

IMAGES = Path(__file__).parent.parent / "docs" / "images"
PAGES = {
    "board": "/",
    "tickets": "/tickets",
    "ticket": "/tickets/acme/widgets/100",
    "running": "/tickets/acme/widgets/102",
    "repositories": "/repositories",
    "report": "/report",
}
LOOKS = {"light": ("light", 1360, 900), "dark": ("dark", 1360, 900), "phone": ("light", 390, 844)}
KEYS = {
    "tickets": [],
    "activity": ["tab", "tab"],
    "details": ["escape", "f", *"widgets#100", "enter", "enter", "2"],
    "diff": ["3"],
    "menu": ["m"],
    "repositories": ["escape", "escape", "escape", "tab"],
    "palette": ["slash"],
}
TERMINALS = {"dark": ([], 156, 38), "light": (["t"], 156, 38), "narrow": ([], 80, 24)}
CELL = "font: 14px/20px 'JetBrains Mono', 'DejaVu Sans Mono', monospace; font-variant-ligatures: none"


def dashboard(browser, stage, look, address, path, *, whole=True, height=None):
    scheme, width, usual_height = LOOKS[look]
    with browser.new_context(
        color_scheme=scheme, viewport={"width": width, "height": height or usual_height}
    ) as context:
        page = context.new_page()
        page.goto(stage.access.new_link())
        page.goto(stage.url + address)
        page.wait_for_selector("#link.good")
        page.wait_for_timeout(400)
        page.screenshot(path=path, full_page=whole, animations="disabled")


def _as_html(app):
    """Each run of cells gets its exact width, as a terminal would give it."""
    console = Console(width=app.size.width, height=app.size.height, file=io.StringIO(), force_terminal=True)
    update = app.screen._compositor.render_update(full=True, screen_stack=app._background_screens, simplify=True)
    rows = [
        "".join(
            f'<span style="width: {8.4 * part.cell_length}px; {part.style.get_html_style() if part.style else ""}">'
            f"{html.escape(part.text)}</span>"
            for part in line
        )
        for line in console.render_lines(update)
    ]
    style = f"body {{ margin: 0; {CELL} }} div {{ display: flex; white-space: pre }} span {{ flex: none }}"
    frame = f"display: inline-block; padding: 10px; background: {app.current_theme.background}"
    return f'<style>{style}</style><main style="{frame}"><div>{"</div><div>".join(rows)}</div></main>'


async def _drive(stage, look, views):
    keys, *size = TERMINALS[look]
    async with Client(stage.home) as client, (app := Towline(stage.home, client)).run_test(size=tuple(size)) as pilot:
        await pilot.press(*keys)
        while not app._shown:
            await pilot.pause(0.2)
        found = {}
        for name in views:
            for key in KEYS[name]:
                await pilot.press(key)
                await pilot.pause(0.1)
            await pilot.pause(0.5)
            found[name] = _as_html(app)
        return found


def terminal(browser, stage, look, paths):
    # Playwright keeps an event loop of its own in this thread.
    with ThreadPoolExecutor() as pool, browser.new_page(viewport={"width": 1500, "height": 900}) as page:
        for name, content in pool.submit(asyncio.run, _drive(stage, look, paths)).result().items():
            page.set_content(content)
            page.locator("main").screenshot(path=paths[name])


def for_the_docs(browser, folder):
    with Stage(folder, 500, live=13) as stage:
        dashboard(browser, stage, "light", "/", IMAGES / "dashboard.png", whole=False, height=1096)
        terminal(browser, stage, "dark", {"tickets": IMAGES / "tui.png"})
    if shutil.which("pngquant"):
        subprocess.run(["pngquant", "--force", "--ext=.png", IMAGES / "dashboard.png", IMAGES / "tui.png"], check=True)


def every_view(browser, folder, out):
    for count in (3, 500):
        with Stage(folder / str(count), count, live=min(count, 60)) as stage:
            for look in LOOKS:
                for name, address in PAGES.items():
                    dashboard(browser, stage, look, address, out / f"web-{count}-{look}-{name}.png")
            for look in TERMINALS:
                terminal(browser, stage, look, {name: out / f"tui-{count}-{look}-{name}.png" for name in KEYS})


def main(folder, words):
    with chromium() as browser:
        return every_view(browser, folder, Path(words[0])) if words else for_the_docs(browser, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:])
