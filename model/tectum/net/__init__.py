"""A user's own network on the ConvNet accelerator. Its front door is `import_network`, `describe`
and `write_run`."""

from typing import TYPE_CHECKING

from tectum.lazy import on_first_use

if TYPE_CHECKING:
    from tectum.net.importing import import_network
    from tectum.net.report import describe
    from tectum.net.running import write_run
else:
    __getattr__ = on_first_use(__name__)

__all__ = ["describe", "import_network", "write_run"]
