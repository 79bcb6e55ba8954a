"""Cells as graphs: the forms that people store, the one type that they become, and its description by numbers."""

from perfhd.space.cells.cell import CUTS, MAX_OPERATIONS, Cell
from perfhd.space.cells.edges import EdgeColumns, EdgeString
from perfhd.space.cells.genotype import Genotype, GenotypeCell
from perfhd.space.cells.graphs import Graphs
from perfhd.space.cells.matrix import MatrixCell

FORMS: dict[str, type[Cell]] = {form.form: form for form in (EdgeColumns, EdgeString, MatrixCell, GenotypeCell)}

__all__ = [
    "CUTS",
    "FORMS",
    "MAX_OPERATIONS",
    "Cell",
    "EdgeColumns",
    "EdgeString",
    "Genotype",
    "GenotypeCell",
    "Graphs",
    "MatrixCell",
]
