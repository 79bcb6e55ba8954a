"""The site as a reader meets it, in a real browser."""

import functools
import http.server
import shutil
import threading
from urllib.parse import unquote, urldefrag, urlparse

import pytest

from perfhd.reproduce import NOTEBOOKS, site

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("site")
    (out / "notebooks").mkdir()
    shutil.copy(NOTEBOOKS / "02_hdc_from_scratch.ipynb", out / "notebooks")
    return site.build(out).parent


@pytest.fixture(scope="module")
def address(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_only_notebooks_that_were_not_run_are_marked_as_stored(folder):
    marked = {
        page.stem: "Stored outputs" in page.read_text(encoding="utf-8") for page in folder.glob("notebooks/*.html")
    }
    assert [name for name, stored in marked.items() if not stored] == ["02_hdc_from_scratch"]
    assert len(marked) == len(list(NOTEBOOKS.glob("*.ipynb")))


def test_no_link_is_dead_nothing_comes_from_outside_and_every_page_fits_a_phone(folder, address, page):
    faults, links, anchors = [], set(), {}
    page.route(lambda url: not url.startswith(address), lambda route: (faults.append(route.request.url), route.abort()))
    page.on("response", lambda response: response.status >= 400 and faults.append(response.url))
    page.set_viewport_size({"width": 390, "height": 800})
    for path in sorted(folder.rglob("*.html")):
        page.goto(url := f"{address}/{path.relative_to(folder).as_posix()}")
        links |= set(page.eval_on_selector_all("a[href]", "links => links.map(link => link.href)"))
        anchors[url] = page.eval_on_selector_all("[id]", "nodes => nodes.map(node => node.id)")
        faults += [f"{url} is too wide"] * page.evaluate("document.documentElement.scrollWidth > 390")
        faults += page.locator(".xref.myst").all_inner_texts()  # a link that Sphinx could not resolve
    for link in filter(lambda link: link.startswith(address), links):
        url, anchor = urldefrag(link)
        if not (folder / unquote(urlparse(url).path[1:])).is_file() or (anchor and unquote(anchor) not in anchors[url]):
            faults.append(link)
    assert faults == []


def test_formulas_are_typeset_sliders_have_pictures_and_search_finds_a_term(address, page):
    page.goto(f"{address}/notebooks/07_bayeshd.html")
    assert page.locator("math[display=block]").first.bounding_box()["height"] > 15
    page.goto(f"{address}/notebooks/14_explorer.html")
    assert page.locator(".cell_output", has_text="move the sliders").locator("img").count() == 1
    page.goto(f"{address}/search.html?q=Hamming")
    page.locator("#search-results a", has_text="What else can hypervectors do?").first.wait_for()
