"""The command line: arguments to calls. Nothing heavy is imported until a command runs."""

import gc
import warnings
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import perfhd
from perfhd.errors import DataWarning, InputError
from perfhd.models import METHODS, make_ranker

if TYPE_CHECKING:
    import pandas as pd

    from perfhd.study import Study

COLUMN_OPTIONS = ("target", "minimize", "maximize", "ignore", "feature", "categorical")
SHOWN_ROWS = 10


class Goal(StrEnum):
    best = "best"
    ranking = "ranking"


class Profile(StrEnum):
    quick = "quick"
    full = "full"


def _columns(help: str) -> Any:
    return Option(metavar="COLUMN", help=f"{help} May be repeated.")


Names = list[str] | None
Train = Annotated[Path, Argument(metavar="TRAIN", help="Trained architectures: a table, or the challenge's JSON.")]
TrainOrModel = Annotated[Path, Argument(metavar="TRAIN", help="A table, the challenge's JSON, or a saved model.")]
Output = Annotated[
    Path, Option("--output", "-o", metavar="FILE", help="Where to write; the extension sets the format.")
]
Method = Annotated[str | None, Option(metavar="NAME", help=f"One of {', '.join(METHODS)}. The default is bayes.")]
Target = Annotated[Names, _columns("A result to learn. By default, every column named like an accuracy.")]
Minimize = Annotated[Names, _columns("A target in which lower is better.")]
Maximize = Annotated[Names, _columns("A target in which higher is better, despite its name.")]
Ignore = Annotated[Names, _columns("A column to leave out.")]
Feature = Annotated[Names, _columns("A choice that would otherwise be taken for an id or a result.")]
Categorical = Annotated[Names, _columns("A choice whose numbers are only names.")]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**31 - 1, help="Seeds every random draw.")]
Pool = Annotated[Path | None, Option(metavar="FILE", help="Choose among these, not from the whole space.")]
Limits = Annotated[
    Names, Option("--max", metavar="COST=VALUE", help="An upper limit, as params=80e6. May be repeated.")
]

app = typer.Typer(
    help="Rank neural architectures from a few hundred trained ones. Tables are .csv, .tsv, .xlsx or .parquet.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2, with one message, for a mistake in the input."""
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
    return 2


def _version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"perfhd {perfhd.__version__}")
        raise typer.Exit


@app.callback()
def _main_options(
    version: Annotated[bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    """Only holds --version."""


@app.command()
def rank(
    context: typer.Context,
    train: TrainOrModel,
    candidates: Annotated[Path, Argument(metavar="CANDIDATES", help="A table, or the challenge's JSON.")],
    output: Output,
    method: Method = None,
    target: Target = None,
    minimize: Minimize = None,
    maximize: Maximize = None,
    ignore: Ignore = None,
    feature: Feature = None,
    categorical: Categorical = None,
    seed: Seed = 0,
) -> None:
    """Rank every candidate on each target.

    A table keeps the candidates' rows and columns, and gains TARGET_rank (0 is best) and TARGET_score (higher is
    better). JSON is a submission to the challenge.
    """
    ranked = _study(context, train, method).rank(candidates, output)
    typer.echo(f"Wrote {len(ranked):,} ranked architectures to {output}.")


@app.command()
def evaluate(
    context: typer.Context,
    train: Train,
    method: Annotated[Names, Option(metavar="NAME", help=f"{', '.join(METHODS)}. Repeat it to compare.")] = None,
    top: Annotated[int | None, Option(metavar="K", min=1, help="For precision. By default a tenth of a fold.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Also write the table here.")] = None,
    target: Target = None,
    minimize: Minimize = None,
    maximize: Maximize = None,
    ignore: Ignore = None,
    feature: Feature = None,
    categorical: Categorical = None,
    seed: Seed = 0,
) -> None:
    """Say how far to trust a ranking, by cross-validation."""
    from perfhd.io.writing import check_output, write_table

    if output is not None:
        check_output(output, train)
    rankers = {name.lower(): make_ranker(name, seed) for name in method or ["bayes"]}
    report = _study(context, train).evaluate(rankers, top)
    typer.echo(f"\n{report.drop(columns='mostly_noise').to_string(index=False, float_format='{:.3f}'.format)}\n")
    typer.echo(
        f"By {report.attrs['protocol']}. Kendall's tau is 1 for a perfect order and 0 for a random one;\n"
        "low and high bound its 95% interval. Precision is the share of the top held-out picks that belong there."
    )
    if output is not None:
        write_table(output, report)


@app.command()
def fit(
    context: typer.Context,
    train: Train,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write, as model.safetensors.")],
    method: Annotated[str | None, Option(metavar="NAME", help="bayes (the default), record or gram.")] = None,
    target: Target = None,
    minimize: Minimize = None,
    maximize: Maximize = None,
    ignore: Ignore = None,
    feature: Feature = None,
    categorical: Categorical = None,
    seed: Seed = 0,
) -> None:
    """Save a fitted model, to use in place of TRAIN."""
    _study(context, train, method).save(output)
    typer.echo(f"Wrote the model to {output}.")


@app.command()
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
    target: Target = None,
    minimize: Minimize = None,
    maximize: Maximize = None,
    ignore: Ignore = None,
    feature: Feature = None,
    categorical: Categorical = None,
    seed: Seed = 0,
) -> None:
    """Find the best architectures within a budget.

    A cost is a column of the candidates, a numeric choice such as depth, or a ViT's built-in params or flops.
    """
    from perfhd.io.writing import check_output

    check_output(output, train, candidates)
    budget, study = _budget(limits), _study(context, train, method)
    if pareto or against:
        _deliver(study.pareto(candidates, against=against or list(budget), top=top, budget=budget), output)
    else:
        _deliver(study.search(candidates, top=top or 10, budget=budget), output)


@app.command()
def suggest(
    context: typer.Context,
    train: TrainOrModel,
    output: Output,
    candidates: Pool = None,
    count: Annotated[int, Option(metavar="K", min=1, help="How many.")] = 10,
    goal: Annotated[Goal, Option(help="Find the best architecture, or learn the whole ranking.")] = Goal.best,
    limits: Limits = None,
    target: Target = None,
    minimize: Minimize = None,
    maximize: Maximize = None,
    ignore: Ignore = None,
    feature: Feature = None,
    categorical: Categorical = None,
    seed: Seed = 0,
) -> None:
    """Choose the architectures to train next.

    Add them to your table, with their results once you have them, and ask again.
    """
    from perfhd.io.writing import check_output

    check_output(output, train, candidates)
    budget = _budget(limits)
    _deliver(_study(context, train).suggest(candidates, count=count, goal=goal.value, budget=budget), output)


@app.command()
def reproduce(
    notebooks: Annotated[Names, Argument(metavar="[NOTEBOOK]...", help="Numbers, names or paths; all if none.")] = None,
    profile: Annotated[Profile, Option(help="Minutes, or the papers' settings.")] = Profile.quick,
    out: Annotated[Path | None, Option(metavar="DIR", help="By default ./reproduction.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a full run, or an edited notebook.")] = False,
) -> None:
    """Run the notebooks, and redraw their figures."""
    from perfhd.reproduce import NotebookFailed, reproduce

    try:
        reproduce(notebooks or [], profile.value, out, overwrite)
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


def _study(context: typer.Context, train: Path, method: str | None = None) -> "Study":
    """Open TRAIN with the command's column options, and say how it was understood."""
    from perfhd.study import Study

    seed = context.params["seed"]
    ranker = None if method is None else make_ranker(method, seed)
    study = Study(train, ranker=ranker, random_state=seed, **{name: context.params[name] for name in COLUMN_OPTIONS})
    typer.echo(study.summary)
    gc.freeze()  # or reading a large file sets the collector walking through every imported library, again and again
    return study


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

    write_table(output, answer)
    shown = answer.head(SHOWN_ROWS).to_string(index=False, max_cols=12, na_rep="", float_format="{:.5g}".format)
    typer.echo(f"{answer.attrs['origin']}\n\n{shown}\n\nWrote {len(answer):,} architectures to {output}.")
