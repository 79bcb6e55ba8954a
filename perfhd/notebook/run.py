"""What every notebook starts with: checked parameters, data, and stamped figures and tables."""

import html
import importlib.metadata
import platform
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import HTML, Image, display
from matplotlib.figure import Figure

import perfhd
from perfhd import datasets, plots
from perfhd.core import cache
from perfhd.core.files import write_bytes
from perfhd.errors import check_choice
from perfhd.io import write_table
from perfhd.notebook import parameters, stamps
from perfhd.notebook.stamps import Stamp

if TYPE_CHECKING:
    from ipywidgets import ValueWidget


_COMMON = ("profile", "data", "figures_dir")
_PIXELS_PER_POINT = 1.5  # figures are saved at 150 dots an inch and shown at 100


def start(namespace: dict[str, Any], **standard: object) -> "Run":
    """Check the parameters in a notebook's `globals()`, set the style, and say what is running.

    standard: the values of the notebook's own parameters that its text describes, so that an edit is noticed.
    """
    defaults, values = parameters.read(namespace, standard)
    namespace.update(values)
    profile, data, figures_dir = (values[name] for name in _COMMON)
    check_choice("profile", profile, stamps.PROFILES)
    check_choice("data", data, ("auto", "real", "simulated"))
    own = {name: value for name, value in defaults.items() if name not in _COMMON}
    run = Run(profile, data, _folder(figures_dir), figures_dir == "auto", namespace, own)
    plots.use_style()
    torch = importlib.metadata.version("torch")
    versions = f"perfhd {perfhd.__version__}, Python {platform.python_version()}, PyTorch {torch}"
    caveat = "" if run.settings == "full" else " The text describes the full profile with the default parameters."
    settings = html.escape(run.settings)
    _say(
        f"<em>These outputs were made under the profile <b>{settings}</b> ({versions}).{caveat}</em>",
        profile=run.settings,
    )
    return run


@dataclass
class Run:
    """One run of a notebook."""

    profile: str
    data: str
    figures_dir: Path
    shared_folder: bool  # whether that is the folder in which standard results belong
    namespace: dict[str, Any] = field(repr=False)
    standard: dict[str, Any]
    changed: dict[str, Any] = field(default_factory=dict)  # since `start`, even if put back later
    cache: Path = field(default_factory=cache.default_folder)  # for `evaluation`'s `cache=`
    loaded: str = "none"  # one of `stamps.DATA`

    @property
    def simulated(self) -> bool:
        """Whether the simulation has stood in for any real data. If so, no claim of the papers gets a verdict."""
        return self.loaded == "simulated"

    @property
    def settings(self) -> str:
        """The profile, and what was changed in it."""
        now = {name: self.namespace.get(name) for name in self.standard}
        self.changed |= {name: value for name, value in now.items() if repr(value) != repr(self.standard[name])}
        return ", ".join([self.profile, *(f"{name}={value}" for name, value in self.changed.items())])

    def pick[T](self, *, quick: T, full: T) -> T:
        """The value for this run's profile."""
        return full if self.profile == "full" else quick

    def load(
        self,
        loader: Callable[..., Any] = datasets.load_vimer_ufo,
        *arguments: Any,
        fallback: Callable[[], Any] = datasets.load_simulated,
    ) -> Any:
        """`loader(*arguments)`, or with a notice `fallback()`, after which every result is stamped as simulated."""
        reason = 'The parameter data is "simulated".'
        if self.data != "simulated":
            try:
                real = loader(*arguments)
            except datasets.DataUnavailable as error:
                if self.data == "real":
                    raise
                reason = str(error)
            else:
                self.loaded = "simulated" if self.simulated else "real"
                return real
        self.loaded = "simulated"
        notice = "The numbers below are no evidence for or against the papers, and the text describes the real data."
        _say(f"<b>Running on simulated data.</b> {html.escape(reason)} {notice}", simulated=reason)
        return fallback()

    def figure(
        self, figure: Figure, name: str, numbers: pd.DataFrame | pd.Series | None = None, *, data: str | None = None
    ) -> None:
        """Stamp the figure, show it, and save it as PNG and PDF beside a CSV of its numbers.

        `data` ("simulated", "reported", "mixed" or "none") is for a figure that does not come from what `load` gave.
        """
        stamp = self._stamp(data)
        plots.footnote(figure, str(stamp), warning=stamp.data == "simulated")
        pictures = {kind: plots.render(figure, kind) for kind in ("png", "pdf")}
        plt.close(figure)
        width = int.from_bytes(pictures["png"][16:20]) / _PIXELS_PER_POINT  # from the PNG's header
        display(Image(pictures["png"], width=round(width), alt=name.replace("_", " ")))
        self._save(name, stamp, numbers, pictures)

    def table(self, table: pd.DataFrame | pd.Series, name: str, *, digits: int = 3, data: str | None = None) -> None:
        """Show the whole table above its stamp, and save it as CSV. `data` is as for `figure`."""
        stamp, table = self._stamp(data), pd.DataFrame(table)
        look: dict[str, Any] = {"float_format": f"{{:z.{digits}f}}".format, "na_rep": ""}
        with pd.option_context("display.max_colwidth", None):
            views = {
                "text/html": f"{table.to_html(border=0, **look)}\n<small>{html.escape(str(stamp))}</small>",
                "text/plain": f"{table.to_string(**look)}\n{stamp}",
            }
        display(views, raw=True)
        self._save(name, stamp, table, {})

    def answer(self, table: pd.DataFrame, name: str) -> None:
        """Show the first ten architectures, one to a column, and save them all in the folder `answers`."""
        stamp = self._stamp(None)
        folder = self.figures_dir / "answers" / f"{stamp.folder}{'-simulated' * self.simulated}"
        write_table(folder / f"{name}.csv", table)
        first = table.head(10).astype(object).map(_as_text)
        with pd.option_context("display.max_rows", None, "display.max_colwidth", None):
            display(first.set_axis(range(1, len(first) + 1)).T)
        _say(f"<em>All {len(table):,} are saved in <code>{html.escape(self._shown(folder))}/{name}.csv</code>.</em>")

    def explore(self, draw: Callable[..., None], *rows: Mapping[str, "ValueWidget"], **controls: "ValueWidget") -> None:
        """Call `draw` with the controls' values whenever one moves. Each of `rows` is more controls, side by side.

        With nobody at the keyboard, as under papermill, it is called once. That leaves a picture for readers, and
        avoids output widgets, on which nbclient sometimes hangs.
        """
        controls = controls | {name: control for row in rows for name, control in row.items()}
        if not self.namespace["get_ipython"]().kernel.get_parent()["content"].get("allow_stdin"):
            draw(**{name: control.value for name, control in controls.items()})
            _say("<em>This is the first position. Run the notebook in JupyterLab to move the sliders.</em>")
            return
        import ipywidgets

        panel = ipywidgets.interactive(draw, **controls)
        in_rows = [control for row in rows for control in row.values()]
        for control in in_rows:
            control.description = ""
        alone = (control for control in controls.values() if control not in in_rows)
        panel.children = [*alone, *(ipywidgets.HBox(list(row.values())) for row in rows), panel.out]
        display(panel)

    def _stamp(self, data: str | None) -> Stamp:
        check_choice("data", data, (None, "simulated", "reported", "mixed", "none"))
        data = None if data == "mixed" and self.simulated else data
        return Stamp(self.settings, data or self.loaded)

    def _shown(self, folder: Path) -> str:
        """Standard outputs are published, so they name no folder of this machine."""
        return str(folder) if self.changed else f"figures/{folder.relative_to(self.figures_dir).as_posix()}"

    def _save(self, name: str, stamp: Stamp, numbers: pd.DataFrame | pd.Series | None, files: dict[str, bytes]) -> None:
        obstacle, folder = stamp.obstacle(Stamp.of_csv(self.figures_dir / f"{name}.csv")), self.figures_dir
        if obstacle == "changed" or (stamp.changes and self.shared_folder):
            folder = folder / stamp.folder
            obstacle = stamp.obstacle(Stamp.of_csv(folder / f"{name}.csv"))
        if obstacle:
            _say(
                f"<em>Not saved, to keep the {html.escape(name)} already there. Set figures_dir to another folder.</em>"
            )
            return
        if folder != self.figures_dir:
            _say(f"<em>Saved apart from other results, in the figures' subfolder {stamp.folder}.</em>")
        for kind, content in (files | {"csv": _csv(numbers, stamp)}).items():
            write_bytes(folder / f"{name}.{kind}", content)


def _as_text(cell: object) -> str:
    if isinstance(cell, float) and cell == cell:
        return format(cell, ",.0f" if abs(cell) >= 1e5 else ".5g")
    return "" if cell is pd.NA or cell != cell else str(cell)


def _csv(numbers: pd.DataFrame | pd.Series | None, stamp: Stamp) -> bytes:
    table = pd.DataFrame(numbers)
    if table.columns.nlevels > 1:
        table.columns = pd.Index([" ".join(map(str, levels)).strip() for levels in table.columns])
    if table.empty:  # a diagram has no numbers, but its stamp still needs a row
        table = table.reindex(range(1))
    counts_rows = table.index.names == [None] and pd.api.types.is_integer_dtype(table.index)
    stamped = table.assign(**dict(zip(stamps.COLUMNS, stamp, strict=True)))
    return stamped.to_csv(index=not counts_rows, float_format="%.6g", lineterminator="\n").encode()


def _folder(figures_dir: str) -> Path:
    """For "auto", where `perfhd reproduce` would write. JupyterLab starts a kernel inside `notebooks/`."""
    if figures_dir != "auto":
        return Path(figures_dir).expanduser().resolve()
    here = Path.cwd()
    home = here.parent if here.name == "notebooks" else here
    return (home if home.name == "reproduction" else home / "reproduction") / "figures"


def _say(text: str, **facts: str) -> None:
    """Show a line of HTML. `perfhd reproduce` reads the facts back from the output's metadata."""
    display(HTML(f"<p>{text}</p>"), metadata={"perfhd": facts} if facts else None)
