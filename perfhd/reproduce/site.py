"""The manual, the API reference and the notebooks as one site, which loads nothing from another host."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
from nbformat import v4

from perfhd.core.files import atomic, write_bytes

_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent  # a wheel's, or a checkout's
PAGES = ("README.md", "CHANGELOG.md", "data/README.md", "figures/12_what_is_new.png")
THEME = Path(__file__).with_name("theme")

_STAND_IN = "> **Stored outputs.** This notebook was not run here. What you see is the copy that perfhd ships with."


def build(out: Path) -> Path:
    """Write `out`/html from the notebooks in `out`/notebooks, with the stored ones for the rest. Gives its index."""
    with tempfile.TemporaryDirectory() as name:
        source, built = Path(name) / "source", Path(name) / "html"
        _gather(source, out / "notebooks")
        command = ["-m", "sphinx", "--quiet", "--doctree-dir", str(Path(name) / "doctrees"), str(source), str(built)]
        subprocess.run([sys.executable, *command], check=True)
        for file in filter(Path.is_file, built.rglob("*")):
            write_bytes(out / "html" / file.relative_to(built), file.read_bytes())
    return out / "html" / "index.html"


def _gather(source: Path, executed: Path) -> None:
    """The pages keep the places that they have in the repository, so that the same links serve both."""
    shutil.copytree(THEME, source, ignore=shutil.ignore_patterns("__pycache__"), copy_function=shutil.copyfile)
    for page in [*(SHIPPED / name for name in PAGES), *SHIPPED.glob("docs/*.md")]:
        write_bytes(source / page.relative_to(SHIPPED), page.read_bytes())
    stored, fresh = (
        {path.name: path for path in folder.glob("*.ipynb")} for folder in (SHIPPED / "notebooks", executed)
    )
    for name, path in (stored | fresh).items():
        notebook = nbformat.read(path, as_version=4)
        title = notebook.cells[0]
        title.source = re.sub("^# ", f"# {name.split('_')[0]} · ", title.source)  # the text refers to them by number
        if name not in fresh:
            notebook.cells.insert(1, v4.new_markdown_cell(_STAND_IN))
        with atomic(source / "notebooks" / name) as scratch:
            nbformat.write(notebook, scratch)
