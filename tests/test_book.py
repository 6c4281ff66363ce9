"""The rendered book, in a real browser. Run `make book` first."""

import os
import shutil
from pathlib import Path
from urllib.parse import urldefrag, urlparse
from urllib.request import url2pathname

import pytest

ROOT = Path(__file__).parents[1]
HTML = ROOT / "_build" / "html"
PAGES = [line.split()[-1] for line in (ROOT / "_toc.yml").read_text().splitlines() if "/" in line]
BROWSERS = ["chromium", "chromium-browser", "google-chrome", "chrome"]
INSPECT = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const prose = document.querySelector("article").cloneNode(true);
  prose.querySelectorAll("pre, code, script, style, mjx-container").forEach((e) => e.remove());
  return {
    maths: [
      ...all(".math").filter((e) => !e.querySelector("mjx-container")),
      ...all("mjx-merror, mjx-mtext[style*='red']"),
    ].map((e) => e.textContent).concat(prose.textContent.match(/\\$.{0,20}|\\\\[a-z]{3,}/g) ?? []),
    images: all("img").filter((e) => !e.naturalWidth).map((e) => e.src),
    captions: all("article img").filter(
      (e) => e.alt.endsWith(".png") || !e.alt || !e.closest("figure")?.querySelector("figcaption")
    ).map((e) => e.src),
    width: document.documentElement.scrollWidth > innerWidth ? ["wider than the screen"] : [],
    links: all("a[href]").map((e) => e.href),
  };
}"""


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    path = os.environ.get("AGGMDP_BROWSER") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if not path:
        pytest.skip("no Chromium or Chrome on PATH; AGGMDP_BROWSER can name one")
    if not HTML.exists():
        pytest.skip("the book is not built; run make book")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 390, "height": 800}, offline=True)
    yield context.new_page()
    context.close()


def is_dead(link):
    address, anchor = urldefrag(link)
    target = Path(url2pathname(urlparse(address).path))
    return not target.exists() or bool(anchor and f'id="{anchor}"' not in target.read_text("utf-8"))


def faults(page, path):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.goto(path.as_uri())
    page.evaluate("() => window.MathJax?.startup?.promise")
    found = page.evaluate(INSPECT)
    found["links"] += requests
    found["links"] = [
        url for url in set(found["links"]) if url.startswith("file:") and is_dead(url)
    ]
    found["outside"] = [url for url in requests if not url.startswith(("file:", "data:", "blob:"))]
    found["errors"] = errors
    return {kind: items for kind, items in found.items() if items}


@pytest.mark.parametrize("name", PAGES)
def test_page_renders_whole_and_offline(page, name):
    assert faults(page, HTML / f"{name}.html") == {}


def test_the_inspection_catches_each_kind_of_fault(page, tmp_path):
    (tmp_path / "bad.html").write_text(
        '<article><span class="math">x</span><img src="gone.png"><a href="#nowhere">link</a>'
        '<img src="http://localhost:9/a.png"><p style="width:900px">wide</p></article>'
        "<script>missing()</script>"
    )
    kinds = {"maths", "images", "captions", "width", "links", "outside", "errors"}
    assert set(faults(page, tmp_path / "bad.html")) == kinds


def test_the_interactive_figure_follows_its_controls(page):
    page.goto((HTML / "book" / "explore.html").as_uri())
    figure, seen = page.locator("#explorer"), set()
    for change in [
        lambda: None,
        lambda: figure.get_by_role("button").click(),
        lambda: figure.get_by_role("checkbox").check(),
        lambda: figure.get_by_role("slider").first.fill("5"),
        lambda: figure.get_by_role("slider").last.fill("1"),
    ]:
        change()
        seen.add(figure.locator("p").inner_text() + figure.locator("svg").first.inner_html())
    assert len(seen) == 5
    # With a thousand histories, five states settle on the threshold 20.
    assert figure.locator("p").inner_text().startswith("Regret: 241 months")
