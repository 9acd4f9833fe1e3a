"""Find the facts that a knowledge graph is missing, with probabilities and reasons."""

import os
import pkgutil
from typing import TYPE_CHECKING, Any

from kgsql.errors import KgsqlError

if TYPE_CHECKING:
    from kgsql.workbench import Workbench

# In a checkout, `kgsql.cli` and `kgsql.sql` live beside this folder.
__path__ = pkgutil.extend_path(__path__, __name__)
__version__ = "0.2.0"
__all__ = ["KgsqlError", "Workbench"]

# PyTorch's threads otherwise spin so long for each other that a busy machine slows them tenfold.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")


def __getattr__(name: str) -> Any:
    """Import the workbench on first use, so that `kgsql --help` loads no library."""
    if name != "Workbench":
        raise AttributeError(f"module 'kgsql' has no attribute {name!r}")
    from kgsql.workbench import Workbench

    return Workbench
