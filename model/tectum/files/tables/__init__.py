"""Tables: read as people save or type them, and written so that a spreadsheet can open them.

`dialect` finds a file's layout, and `rows` splits and converts whatever follows its header.
`reading` holds a table of labels whole, `numeric` streams a long one, and `cells` says what a
cell's text means.
"""

from tectum.files.tables.reading import Table, read_table
from tectum.files.tables.writing import Labels, as_dicts, write_table

__all__ = ["Labels", "Table", "as_dicts", "read_table", "write_table"]
