"""Executing one notebook with papermill, and tidying it so that two equal runs give the same file."""

import os
import re
import sys
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbconvert.preprocessors import CoalesceStreamsPreprocessor
from nbformat import NotebookNode, from_dict

from perfhd.notebook.stamps import Stamp

_WIDGET = "application/vnd.jupyter.widget-view+json"
_WIDGET_STAND_IN = "*Run this notebook in JupyterLab to move the sliders.*"
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


class NotebookFailed(RuntimeError):
    """A notebook did not run to its end."""


class _ThisPython(AsyncKernelManager):
    """Ignores the registered kernels, where `python3` may be missing or may be another environment."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)


def execute(source: Path, parameters: dict[str, Any], device: str = "auto") -> NotebookNode:
    """The notebook, run to its end by this Python and tidied. Nothing is written."""
    variables = {} if device == "auto" else {"PERFHD_DEVICE": device}

    class Kernel(_ThisPython):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options | {"env": os.environ | variables})

    try:
        notebook = papermill.execute_notebook(
            str(source).replace("{", "{{").replace("}", "}}"),  # papermill takes a path for a template
            None,
            parameters,
            kernel_name="python3",
            language="python",
            kernel_manager_class=Kernel,
            extra_arguments=["--IPKernelApp.log_level=ERROR"],
            progress_bar=sys.stderr.isatty() and {"desc": source.stem, "leave": False},
        )
    except papermill.PapermillExecutionError as error:
        trace = _COLOUR_CODE.sub("", "\n".join(error.traceback))
        raise NotebookFailed(
            f"{source.name} stopped at cell {error.exec_count}, and nothing was kept.\n{trace}"
        ) from None
    except DeadKernelError:
        raise NotebookFailed(f"The kernel died in {source.name}, and nothing was kept. Is memory short?") from None
    if any(output.output_type == "error" for output in _outputs(notebook)):  # papermill lets sys.exit(0) pass
        raise NotebookFailed(f"{source.name} exited before its end, and nothing was kept.")
    return _tidy(notebook)


def facts(notebook: NotebookNode) -> dict[str, str]:
    """What `perfhd.notebook` noted in the outputs: the `profile`, and why the data is `simulated`, if it is."""
    notes = (output.get("metadata", {}).get("perfhd", {}) for output in _outputs(notebook))
    return {name: fact for note in notes for name, fact in note.items()}


def stamp(notebook: NotebookNode) -> Stamp | None:
    """What made the notebook's outputs, if it has any. It counts as real unless the simulation stood in."""
    known = facts(notebook)
    return Stamp(known["profile"], "simulated" if "simulated" in known else "real") if "profile" in known else None


def _outputs(notebook: NotebookNode) -> list[NotebookNode]:
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def _tidy(notebook: NotebookNode) -> NotebookNode:
    """Drop times, paths and widget state. The passed parameters go too, or they would override the next reader's."""
    notebook.cells = [cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", [])]
    for key in ("papermill", "widgets"):
        notebook.metadata.pop(key, None)
    for cell in notebook.cells:
        for key in ("papermill", "execution", *(() if cell.metadata.get("tags") else ("tags",))):
            cell.metadata.pop(key, None)
    for count, cell in enumerate((cell for cell in notebook.cells if cell.cell_type == "code"), start=1):
        for node in (cell, *cell.outputs):
            if "execution_count" in node:
                node.execution_count = count
            if _WIDGET in node.get("data", {}):
                node.data = from_dict({"text/markdown": _WIDGET_STAND_IN})
    return CoalesceStreamsPreprocessor().preprocess(notebook, {})[0]
