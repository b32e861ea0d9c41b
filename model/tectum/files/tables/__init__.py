"""Tables: read as people save or type them, and written so that a spreadsheet can open them."""

from tectum.files.tables.reading import Table, read_table
from tectum.files.tables.writing import Labels, write_table

__all__ = ["Labels", "Table", "read_table", "write_table"]
