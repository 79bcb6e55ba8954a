"""A study as one page of HTML, which needs no other file and runs no script."""

import base64
import warnings
from collections.abc import Callable, Hashable, Iterator
from html import escape
from typing import Protocol

import pandas as pd
from matplotlib.figure import Figure

from perfhd import plots
from perfhd.core import progress
from perfhd.core.files import StrPath, atomic
from perfhd.errors import DataWarning, InputError
from perfhd.io.options import Names

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>perfhd report</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
pre { white-space: pre-wrap; overflow-wrap: anywhere; background: #f4f4f4; padding: 1rem }
img { max-width: 100% }
div { overflow-x: auto }
th, td { padding: 0.2rem 0.7rem; text-align: right }
</style>
<h1>What these runs show</h1>"""


class Explained(Protocol):
    """What the page shows of a study."""

    @property
    def summary(self) -> str: ...

    @property
    def targets(self) -> list[Hashable]: ...

    def evaluate(self) -> pd.DataFrame: ...

    def plot_held_out(self) -> Figure: ...

    def plot_effects(self) -> Figure: ...

    def plot_progress(self) -> Figure: ...

    def plot_pareto(self, against: Names) -> Figure: ...


def write(path: StrPath, study: Explained, against: Names) -> None:
    """Write the page whole or not at all. A section that the table is too small for says so."""
    sections: dict[str, Callable[[], Iterator[str]]] = {
        "How the table was read": lambda: iter([f"<pre>{escape(study.summary)}</pre>"]),
        "How far to trust a ranking": lambda: _trust(study),
        "Which choices matter": lambda: _picture(study.plot_effects(), "What each choice adds, with 90% intervals."),
        "The best so far": lambda: _picture(study.plot_progress(), "Each result, in the order of the table."),
    }
    if against or len(study.targets) > 1:
        front = study.plot_pareto(against)  # now, since a wrong name should stop the command
        sections["The Pareto front"] = lambda: _picture(front, "No other run beats one on the line on both counts.")
    page = [_HEAD]
    for title in progress.track(sections, "Explaining"):
        page.append(f"<h2>{title}</h2>")
        try:
            page += sections[title]()
        except InputError as error:
            page.append(f"<p>{escape(str(error))}</p>")
    with atomic(path) as scratch:
        scratch.write_text("\n".join([*page, "</html>\n"]), encoding="utf-8")


def _trust(study: Explained) -> Iterator[str]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        report = study.evaluate()
    yield from (f"<p><strong>{escape(str(it.message))}</strong></p>" for it in caught if it.category is DataWarning)
    table = report.drop(columns="mostly_noise").to_html(index=False, border=0, float_format="{:.3f}".format)
    yield f"<div>{table}</div>"
    yield (
        f"<p>By {report.attrs['protocol']}. Kendall's τ is 1 for a perfect order and 0 for a random one; low and high "
        "bound its 95% interval. Precision is the share of the top held-out picks that belong there.</p>"
    )
    yield from _picture(study.plot_held_out(), "Each result against the place predicted for it while it was held out.")


def _picture(figure: Figure, caption: str) -> Iterator[str]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a letter that the font lacks is drawn as a box
        png = base64.b64encode(plots.render(figure, "png", dpi=150)).decode()
    yield f'<img src="data:image/png;base64,{png}" width="{100 * figure.get_figwidth():.0f}" alt="{caption}">'
    yield f"<p>{caption}</p>"
