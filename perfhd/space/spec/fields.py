"""Which columns are the same choice at several layers, and which are the genes of a cell."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from perfhd.space import names
from perfhd.space.forms.edges import EdgeColumns
from perfhd.space.forms.packing import PackedCell
from perfhd.space.model import Column, Kind
from perfhd.space.model.cells import Part


def arrange(
    kinds: Mapping[str, Kind | None], packed: Collection[PackedCell], widen: bool
) -> tuple[dict[str, Column], list[EdgeColumns | PackedCell]]:
    """Bare columns by name, the genes of the packed cells among them, and all the cells.

    kinds: None for a column that shows nothing. widen: whether a layer of whole numbers beside floats holds floats.
    """
    genes = {name for cell in packed for name in cell.genes}
    edges = EdgeColumns.among(name for name, kind in kinds.items() if kind in (Kind.NAME, None) and name not in genes)
    cells: list[EdgeColumns | PackedCell] = [*packed, *edges]
    columns = {}
    for cell in cells:
        for name, gene in cell.genes.items():
            kind = Kind.NAME if gene.part is Part.OPERATION else Kind.INT
            columns[name] = Column(name, f"{cell.name}:{gene.part}", (), kind)

    by_pattern = defaultdict(list)
    for name in sorted(kinds.keys() - columns.keys()):
        by_pattern[names.pattern(name)].append(name)
        columns[name] = Column(name, name, (), kinds[name] or Kind.FLOAT)
    for pattern, siblings in by_pattern.items():
        layers = _alike({name: kinds[name] for name in siblings})
        shown = {kinds[name] for name in layers}
        widest = next((kind for kind in Kind if kind in shown), Kind.FLOAT)
        if len(layers) > 1 and names.position(layers[0]):
            for name in layers:
                columns[name] = Column(name, pattern, names.position(name), widest if widen else kinds[name] or widest)
    return columns, cells


def known(name: str) -> Column:
    """A column that is measured beforehand."""
    return Column(name, name, (), Kind.FLOAT, known=True, early=names.is_early_result(name))


def _alike(kinds: Mapping[str, Kind | None]) -> list[str]:
    """The columns that hold what the first does: names, numbers or switches. Only those can be one field."""
    sorts = {name: Kind.FLOAT if kind is Kind.INT else kind for name, kind in kinds.items()}
    first = next(filter(None, sorts.values()), None)
    return [name for name, sort in sorts.items() if sort in (first, None)]
