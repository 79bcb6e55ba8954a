"""The lesson as a student meets it: in JupyterLab, in a real browser."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time

import pytest

from perfhd.reproduce import find

PATIENCE = 120  # seconds
KERNEL_IS_IDLE = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"

pytestmark = pytest.mark.slow
browser_api = pytest.importorskip("playwright.sync_api", reason="needs playwright")


@pytest.fixture
def lesson_url(tmp_path):
    """A private JupyterLab on the loopback address, serving a copy of the lesson."""
    (tmp_path / "notebooks").mkdir()
    for name in ("hdc_from_scratch", "explorer"):
        shutil.copy(find([name])[0], tmp_path / "notebooks" / f"{name}.ipynb")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    token = secrets.token_hex()
    folders = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    options = [
        *("--no-browser", "--allow-root", "--expose-app-in-browser", "--ip=127.0.0.1", f"--port={port}"),
        *("--ServerApp.port_retries=0", f"--ServerApp.root_dir={tmp_path}", "--LabApp.news_url=None"),
        *("--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate", "--LabApp.extension_manager=readonly"),
    ]
    environment = os.environ | folders | {"JUPYTER_TOKEN": token}
    with subprocess.Popen([sys.executable, "-m", "jupyterlab", *options], env=environment) as server:
        try:
            deadline = time.monotonic() + PATIENCE
            while not is_listening(port):
                assert server.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/lab/tree/notebooks/{{}}.ipynb?token={token}"
        finally:
            server.terminate()


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def test_the_lesson_runs_and_its_sliders_move(lesson_url, page, tmp_path):
    page.goto(lesson_url.format("hdc_from_scratch"))
    page.wait_for_function(KERNEL_IS_IDLE)
    assert page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells')")
    for widget, before, after in [(0, "D = 100:", "D = 300:"), (1, "10 items in", "11 items in")]:
        panel = page.locator(".widget-interact").nth(widget)
        browser_api.expect(panel).to_contain_text(before, timeout=PATIENCE * 1000)
        panel.locator(".noUi-handle").first.press("ArrowRight")
        browser_api.expect(panel).to_contain_text(after, timeout=PATIENCE * 1000)
        browser_api.expect(panel.locator("img")).to_have_count(1, timeout=PATIENCE * 1000)
    assert (tmp_path / "reproduction" / "figures" / "02_learning.png").exists()
    assert not (tmp_path / "figures").exists()


def test_the_explorer_redraws_when_a_layer_is_changed(lesson_url, page):
    page.goto(lesson_url.format("explorer"))
    page.wait_for_function(KERNEL_IS_IDLE)
    assert page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells')")
    panel = page.locator(".widget-interact")
    browser_api.expect(panel).to_contain_text("Your network is l131311", timeout=PATIENCE * 1000)
    panel.locator(".noUi-handle").nth(1).press("ArrowDown")
    browser_api.expect(panel).to_contain_text("Your network is l231311", timeout=PATIENCE * 1000)
