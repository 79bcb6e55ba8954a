"""A space as the rankers see it: columns, their levels and fields, and cells as graphs. It knows only arrays."""
