"""Running the notebooks, and keeping each with its figures, whole or not at all."""

import hashlib
import tempfile
import time
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from perfhd.core.files import write_bytes
from perfhd.errors import InputError, check_choice
from perfhd.notebook.stamps import PROFILES, Stamp
from perfhd.reproduce import executed, site

NOTEBOOKS = site.SHIPPED / "notebooks"


def reproduce(
    names: list[str],
    profile: str = "quick",
    out: Path | None = None,
    overwrite: bool = False,
    device: str = "auto",
    html: bool = True,
) -> list[Path]:
    """Run the named notebooks, or all, into `out`'s notebooks/, figures/ and html/. Returns the executed notebooks.

    Only `overwrite` lets a quick run replace a full one, or any run replace a notebook that was edited there.
    A simulated result never replaces a real one: it goes to `out`/simulated. Nor does one with a parameter changed
    replace a standard one: it goes to a folder named after the change. Without `html` the site is not built.
    """
    check_choice("profile", profile, PROFILES)
    sources, out = find(names), Path(out or "reproduction").expanduser()
    if not overwrite:
        for source in sources:
            _check_replaceable(source, profile, out)
    try:
        (out / "figures").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {out} ({error.strerror}). Choose another folder with --out.") from error
    written, explained = [], set()
    for number, source in enumerate(sources, start=1):
        print(f"[{number}/{len(sources)}] {source.stem} ({profile})", flush=True)
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as staging:
            notebook = executed.execute(source, {"profile": profile, "figures_dir": staging}, device)
            written.append(_keep(source, notebook, Path(staging), out, overwrite))
        reason = executed.facts(notebook).get("simulated")
        if reason and reason not in explained:
            print(f"      The simulation stands in for the real data. {reason}")
            explained.add(reason)
        print(
            f"      {written[-1]} in {time.perf_counter() - start:.0f} s{', SIMULATED' if reason else ''}", flush=True
        )
    for folder in dict.fromkeys(path.parents[1] for path in written):
        print(f"Figures are in {folder / 'figures'}.", flush=True)
        if html:
            print(f"To read the notebooks and the manual, open {site.build(folder)}")
    return written


def find(names: list[str]) -> list[Path]:
    """The notebooks called `03`, `encodings` or `03_encodings`, or at the paths given. No names means all."""
    shipped = sorted(NOTEBOOKS.glob("[0-9]*.ipynb"))
    known = {alias: path for path in shipped for alias in (path.name, path.stem, *path.stem.split("_", 1))}
    found = []
    for name in names:
        if name.endswith(".ipynb") and Path(name).is_file():
            _read(Path(name))
            found.append(Path(name).resolve())
        elif path := known.get(name) or known.get(name.zfill(2)):
            found.append(path)
        else:
            raise InputError(f"There is no notebook {name!r}. Choose from {', '.join(path.stem for path in shipped)}.")
    return list(dict.fromkeys(found)) or shipped


def _read(path: Path) -> NotebookNode:
    try:
        return nbformat.read(path, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(f"{path} is not a Jupyter notebook. Restore it, or move it away.") from error


def _fingerprint(notebook: NotebookNode) -> str:
    return hashlib.sha256("\0".join(cell.source for cell in notebook.cells).encode()).hexdigest()[:16]


def _check_replaceable(source: Path, profile: str, out: Path) -> None:
    path = out / "notebooks" / source.name
    if not path.is_file():
        return
    old = _read(path)
    _check_not_smaller(path, Stamp(profile, "real"), executed.stamp(old))
    if _fingerprint(old) not in (old.metadata.get("perfhd_fingerprint"), _fingerprint(_read(source))):
        raise InputError(f"{path} has been edited. Choose another folder with --out, or replace it with --overwrite.")


def _check_not_smaller(path: Path, new: Stamp, old: Stamp | None) -> None:
    if new.obstacle(old) == "smaller":
        raise InputError(
            f"{path} was made under the full profile, and this run is smaller. "
            "Choose another folder with --out, or replace it with --overwrite."
        )


def _keep(source: Path, notebook: NotebookNode, staging: Path, out: Path, overwrite: bool) -> Path:
    """Move a finished run into `out`. The notebook goes last, so it is never there without its figures."""
    path, stamp = out / "notebooks" / source.name, executed.stamp(notebook)
    if stamp is None:
        raise InputError(f"{source.name} never calls perfhd.notebook.start(globals()). Add that after its parameters.")
    pairs = {path: (stamp, executed.stamp(_read(path)) if path.is_file() else None)}
    for table in staging.glob("*.csv"):
        target = out / "figures" / table.name
        pairs[target] = Stamp.of_csv(table) or stamp, Stamp.of_csv(target)
    if stamp.changes and out.name != stamp.folder and out.parent.name != stamp.folder:
        return _keep(source, notebook, staging, out / stamp.folder, overwrite)
    if any(new.obstacle(old) == "simulated" for new, old in pairs.values()):
        return _keep(source, notebook, staging, out / "simulated", overwrite)
    if not overwrite:
        _check_replaceable(source, stamp.profile, out)
        for target, (new, old) in pairs.items():
            _check_not_smaller(target, new, old)
    notebook.metadata["perfhd_fingerprint"] = _fingerprint(notebook)
    for file in filter(Path.is_file, staging.rglob("*")):
        write_bytes(out / "figures" / file.relative_to(staging), file.read_bytes())
    write_bytes(path, f"{nbformat.writes(notebook)}\n".encode())
    return path
