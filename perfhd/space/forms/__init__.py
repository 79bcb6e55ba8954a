"""The forms that people write architectures in: text, lists, dictionaries and cells, to plain columns and back."""
