"""Where labelling keeps its own files, and how a file is replaced safely."""

import os
import shutil
from pathlib import Path

from snowmap.incremental.state import write_durably


def state_folder(labels: Path) -> Path:
    """The hidden folder beside the labels. It holds no pictures."""
    return labels.with_name(f".{labels.name}.snowmap")


def replace_file(path: Path, content: bytes) -> None:
    """Replace a file whole. After a kill or on a full disk, the old one is still there."""
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        write_durably(temporary, content)
        if path.exists():
            shutil.copymode(path, temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
