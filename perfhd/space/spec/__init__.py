"""What a search may choose: declared by its user or inferred from a table, and described again."""
