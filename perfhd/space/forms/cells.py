"""Cells as graphs: the forms that people store, the one type that they become, and its description by numbers."""

from perfhd.space.forms.edges import EdgeColumns, EdgeString
from perfhd.space.forms.genotype import Genotype, GenotypeCell
from perfhd.space.forms.matrix import MatrixCell
from perfhd.space.model.cells import CUTS, MAX_OPERATIONS, Cell
from perfhd.space.model.graphs import Graphs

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
