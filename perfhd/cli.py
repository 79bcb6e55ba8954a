"""The command line: arguments to calls. Nothing heavy is imported until a command runs."""

import gc
import io
import shlex
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from contextvars import copy_context
from enum import StrEnum
from functools import partial
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import perfhd
from perfhd.core import progress
from perfhd.errors import SPELLING, DataWarning, InputError
from perfhd.models import METHODS, known_method, make_ranker

if TYPE_CHECKING:
    import pandas as pd

    from perfhd.study import Study

COLUMN_OPTIONS = {
    "target": "A result to learn. By default, every column named like an accuracy.",
    "minimize": "A target in which lower is better.",
    "maximize": "A target in which higher is better.",
    "ignore": "A column to leave out, or the word unclear for all that are in doubt.",
    "feature": "A choice that would be taken for an id or a result, or the word unclear for all in doubt.",
    "categorical": "A choice whose numbers are only names.",
}


class Goal(StrEnum):
    best = "best"
    ranking = "ranking"


class Profile(StrEnum):
    quick = "quick"
    full = "full"


Names = list[str] | None
Train = Annotated[Path, Argument(metavar="TRAIN", help="Trained architectures: a table, or the challenge's JSON.")]
TrainOrModel = Annotated[Path, Argument(metavar="TRAIN", help="A table, the challenge's JSON, or a saved model.")]
Output = Annotated[
    Path, Option("--output", "-o", metavar="FILE", help="Where to write; the extension sets the format.")
]
Method = Annotated[str | None, Option(metavar="NAME", help=f"One of {', '.join(METHODS)}. The default is bayes.")]
SpaceFile = Annotated[Path | None, Option(metavar="FILE", help="The search space, as `describe` writes it.")]
Stopped = Annotated[
    str | None, Option(metavar="WHY", help="Why the runs that ended early did: poor, converged or interrupted.")
]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, or a GPU such as cuda.")]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**31 - 1, help="Seeds every random draw.")]
Pool = Annotated[Path | None, Option(metavar="FILE", help="Choose among these, not from the whole space.")]
Limits = Annotated[
    Names, Option("--max", metavar="COST=VALUE", help="An upper limit, as params=80e6. May be repeated.")
]

_shared = partial(Parameter, kind=Parameter.KEYWORD_ONLY, default=None)
_ABOUT_THE_TABLE = [
    *(
        _shared(name, annotation=Annotated[Names, Option(metavar="COLUMN", help=f"{help} May be repeated.")])
        for name, help in COLUMN_OPTIONS.items()
    ),
    _shared("stopped", annotation=Stopped),
    _shared("space", annotation=SpaceFile),
]
_ABOUT_COMPUTING = [_shared("device", annotation=Device, default="auto"), _shared("seed", annotation=Seed, default=0)]

app = typer.Typer(
    help="Rank neural architectures from a few hundred trained ones. Tables: .csv, .tsv, .xlsx, .parquet, .jsonl.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2, with one message, for a mistake in the input."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a Windows console may lack τ, or a user's own letters
    if arguments is None:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that scratch files are removed
    return copy_context().run(_run, arguments)


def _run(arguments: Sequence[str] | None) -> int:
    SPELLING.set(_flag)
    progress.SHOWN.set(True)
    with warnings.catch_warnings():
        warnings.simplefilter("always", DataWarning)
        warnings.showwarning = lambda message, *_, **__: typer.echo(f"Warning: {message}", err=True)
        try:
            app(args=arguments, prog_name="perfhd")
        except SystemExit as stop:
            return int(stop.code or 0)
        except InputError as error:
            typer.echo(f"Error: {error}", err=True)
        except OSError as error:
            typer.echo(f"Error: {error}. Check the path, its permissions and the free space.", err=True)
        except MemoryError:
            typer.echo("Error: there is not enough memory for this input. Use a part of it.", err=True)
    return 2


def _flag(name: str, *values: object) -> str:
    """An option as it is typed here, with each value quoted for a shell."""
    quoted = [shlex.quote(str(value)) for value in values]
    if name == "describe":
        return f"perfhd describe {' '.join(quoted)} -o space.toml"
    return " ".join(f"--{name} {value}" for value in quoted) or f"--{name}"


def _command(*shared: Parameter) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """A command that also takes these options. It finds them in its context."""

    def register(function: Callable[..., None]) -> Callable[..., None]:
        own = signature(function).parameters

        def command(**given: object) -> None:
            function(**{name: given[name] for name in own})

        command.__signature__ = Signature([*own.values(), *shared])  # type: ignore[attr-defined]
        return app.command(function.__name__, help=function.__doc__)(command)

    return register


def _version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"perfhd {perfhd.__version__}")
        raise typer.Exit


@app.callback()
def _main_options(
    version: Annotated[bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    """Only holds --version."""


@_command(*_ABOUT_THE_TABLE, *_ABOUT_COMPUTING)
def rank(
    context: typer.Context,
    train: TrainOrModel,
    candidates: Annotated[Path, Argument(metavar="CANDIDATES", help="A table, or the challenge's JSON.")],
    output: Output,
    method: Method = None,
) -> None:
    """Rank every candidate on each target.

    A table keeps the candidates' rows and columns, and gains TARGET_rank (0 is best) and TARGET_score (higher is
    better). JSON is a submission to the challenge.
    """
    _check_output(context, output, suffixes=None)
    ranked = _study(context, train, method).rank(candidates, output)
    typer.echo(f"Wrote {len(ranked):,} ranked architectures to {output}.")


@_command(*_ABOUT_THE_TABLE, *_ABOUT_COMPUTING)
def evaluate(
    context: typer.Context,
    train: Train,
    method: Annotated[Names, Option(metavar="NAME", help=f"{', '.join(METHODS)}. Repeat it to compare.")] = None,
    top: Annotated[int | None, Option(metavar="K", min=1, help="For precision. By default a tenth of a fold.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Also write the table here.")] = None,
) -> None:
    """Say how far to trust a ranking, by cross-validation."""
    from perfhd.io.writing import write_table

    if output is not None:
        _check_output(context, output)
    names, study = list(map(known_method, method or ["bayes"])), _study(context, train)
    report = study.evaluate({name: make_ranker(name, study.random_state, study.device) for name in names}, top)
    typer.echo(f"\n{report.drop(columns='mostly_noise').to_string(index=False, float_format='{:.3f}'.format)}\n")
    typer.echo(
        f"By {report.attrs['protocol']}. Kendall's tau is 1 for a perfect order and 0 for a random one;\n"
        "low and high bound its 95% interval. Precision is the share of the top held-out picks that belong there."
    )
    if output is not None:
        write_table(output, report)


@_command(*_ABOUT_THE_TABLE, *_ABOUT_COMPUTING)
def fit(
    context: typer.Context,
    train: Train,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write, as model.safetensors.")],
    method: Annotated[str | None, Option(metavar="NAME", help="bayes (the default), record or gram.")] = None,
) -> None:
    """Save a fitted model, to use in place of TRAIN."""
    _check_output(context, output, suffixes=None)
    _study(context, train, method).save(output)
    typer.echo(f"Wrote the model to {output}.")


@_command(*_ABOUT_THE_TABLE, *_ABOUT_COMPUTING)
def search(
    context: typer.Context,
    train: TrainOrModel,
    output: Output,
    candidates: Pool = None,
    top: Annotated[int | None, Option(metavar="K", min=1, help="How many. By default 10, or a whole front.")] = None,
    limits: Limits = None,
    pareto: Annotated[bool, Option("--pareto", help="Give the Pareto front across the targets and costs.")] = False,
    against: Annotated[Names, Option(metavar="COST", help="A cost to trade off. Implies --pareto.")] = None,
    method: Method = None,
) -> None:
    """Find the best architectures within a budget.

    A cost is a column of the candidates, a formula of the space file, a numeric choice such as depth, a ViT's
    built-in params or flops, or a column of TRAIN such as a measured latency, which is predicted for other rows.
    """
    _check_output(context, output)
    budget, study = _budget(limits), _study(context, train, method)
    if pareto or against:
        _deliver(study.pareto(candidates, against=against or list(budget), top=top, budget=budget), output)
    else:
        _deliver(study.search(candidates, top=top or 10, budget=budget), output)


@_command(*_ABOUT_THE_TABLE, *_ABOUT_COMPUTING)
def suggest(
    context: typer.Context,
    train: TrainOrModel,
    output: Output,
    candidates: Pool = None,
    count: Annotated[int, Option(metavar="K", min=1, help="How many.")] = 10,
    goal: Annotated[Goal, Option(help="Find the best architecture, or learn the whole ranking.")] = Goal.best,
    limits: Limits = None,
    against: Annotated[Names, Option(metavar="COST", help="A cost to trade off. May be repeated.")] = None,
) -> None:
    """Choose the architectures to train next.

    With --against, or two or three targets, they are those that promise most for the Pareto front.

    Add them to your table, with their results once you have them, and ask again. With --space, the table may
    have no rows yet.
    """
    _check_output(context, output)
    budget, study = _budget(limits), _study(context, train)
    _deliver(study.suggest(candidates, count=count, goal=goal.value, against=against or (), budget=budget), output)


@_command(*_ABOUT_THE_TABLE)
def describe(
    context: typer.Context,
    train: Train,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write it here, as space.toml.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a space file that is already there.")] = False,
) -> None:
    """Write the space that a table shows, to check and edit.

    Each doubt is a comment. Give the file to any other command with --space.
    """
    from perfhd import io as tables
    from perfhd.core.files import write_bytes

    if output is not None:
        _check_output(context, output, suffixes=(".toml",))
    text = tables.describe(train, space=context.params["space"], **_column_options(context))
    if output is None:
        typer.echo(text, nl=False)
        return
    if output.exists() and output.read_bytes() != text.encode() and not overwrite:
        raise InputError(
            f"{output} is already there, and may hold your edits. Choose another name, or add --overwrite."
        )
    write_bytes(output, text.encode())
    n_doubts = text.count("# DOUBT:")
    typer.echo(f"Wrote the space to {output}." + f" Settle the {n_doubts} line(s) marked DOUBT." * bool(n_doubts))


@_command(*_ABOUT_THE_TABLE, *_ABOUT_COMPUTING)
def explain(
    context: typer.Context,
    train: Train,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The page to write, as report.html.")],
    against: Annotated[Names, Option(metavar="COST", help="A cost to draw a Pareto front against.")] = None,
) -> None:
    """Write a report with pictures, as one page of HTML."""
    _check_output(context, output, suffixes=(".html", ".htm"))
    _study(context, train).explain(output, against or ())
    typer.echo(f"Wrote the report to {output}.")


@app.command()
def reproduce(
    notebooks: Annotated[Names, Argument(metavar="[NOTEBOOK]...", help="Numbers, names or paths; all if none.")] = None,
    profile: Annotated[Profile, Option(help="Minutes, or the papers' settings.")] = Profile.quick,
    out: Annotated[Path | None, Option(metavar="DIR", help="By default ./reproduction.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a full run, or an edited notebook.")] = False,
    device: Device = "auto",
) -> None:
    """Run the notebooks, and redraw their figures."""
    from perfhd.reproduce import NotebookFailed, reproduce

    try:
        reproduce(notebooks or [], profile.value, out, overwrite, device)
    except NotebookFailed as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None


@app.command()
def benchmark(
    parts: Annotated[
        Names, Argument(metavar="[PART]...", help="scorer, shapes, process, methods, bayes; or all.")
    ] = None,
    small: Annotated[bool, Option("--small", help="A much smaller job, to which no target applies.")] = False,
    device: Annotated[str, Option(metavar="NAME", help="cpu, or a GPU such as cuda.")] = "cpu",
) -> None:
    """Time every method on the simulated benchmark.

    It takes some minutes, and needs an idle machine.
    """
    from perfhd.benchmark import report

    found = report.measure(parts or report.PARTS, small, device)
    typer.echo(f"{found.machine}\n\n{found.speeds.to_string(float_format='{:.5g}'.format)}")
    if not found.methods.empty:
        typer.echo(f"\nSeconds:\n{found.methods.to_string(float_format='{:.2f}'.format)}")


def _check_output(context: typer.Context, output: Path, **formats: tuple[str, ...] | None) -> None:
    from perfhd.io.writing import check_output

    check_output(output, *map(context.params.get, ("train", "candidates", "space")), **formats)


def _study(context: typer.Context, train: Path, method: str | None = None) -> "Study":
    """Open TRAIN with the command's column options, and say how it was understood."""
    from perfhd.study import Study

    given = context.params
    study = Study(
        train,
        space=given["space"],
        ranker=method,
        device=given["device"],
        random_state=given["seed"],
        **_column_options(context),
    )
    typer.echo(study.summary)
    gc.freeze()  # or reading a large file sets the collector walking through every imported library, again and again
    return study


def _column_options(context: typer.Context) -> dict[str, Any]:
    return {name: context.params[name] for name in (*COLUMN_OPTIONS, "stopped")}


def _budget(limits: Names) -> dict[str, float]:
    budget: dict[str, float] = {}
    for limit in limits or []:
        name, _, value = map(str.strip, limit.rpartition("="))
        try:
            number = float(value if name else "")
        except ValueError:
            raise InputError(f"Cannot read --max {limit}. Write a cost and a plain number, as params=80e6.") from None
        budget[name] = min(number, budget.get(name, number))
    return budget


def _deliver(answer: "pd.DataFrame", output: Path) -> None:
    from perfhd.io.writing import write_table
    from perfhd.study.answers import preview

    write_table(output, answer)
    written = f"Wrote {len(answer):,} architecture{'s' * (len(answer) != 1)} to {output}."
    typer.echo(f"{answer.attrs['origin']}\n\n{preview(answer)}\n\n{written}")
