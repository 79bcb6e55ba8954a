import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from perfhd import datasets

os.environ["PERFHD_OFFLINE"] = "1"

settings.register_profile(
    "seeded", derandomize=True, max_examples=25, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["PERFHD_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real():
    """Call a loader, or skip the test, saying why, if its data is not on this machine."""

    def load(loader, *arguments):
        try:
            return loader(*arguments)
        except datasets.DataUnavailable as error:
            pytest.skip(f"needs the real data: {error}")

    return load


@pytest.fixture(scope="session")
def vimer_ufo(real):
    return real(datasets.load_vimer_ufo)


@pytest.fixture(scope="session")
def simulated():
    """500 labelled architectures and 1,000 candidates."""
    return datasets.simulate(n_test=1_000)


@pytest.fixture
def page():
    """A page in Chromium. It is tall, because JupyterLab draws only the cells in view."""
    browser_api = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("needs chromium on the PATH")
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with browser_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        page = browser.new_page(viewport={"width": 1100, "height": 16_000})
        page.set_default_timeout(120_000)
        yield page
        browser.close()
