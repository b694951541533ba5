"""What is up to date, the store, and running tasks. Nothing here knows about snow."""

from snowmap.incremental.builder import Builder
from snowmap.incremental.outputs import Output, Outputs
from snowmap.incremental.scratch import Scratch, Staged
from snowmap.incremental.state import File, Key
from snowmap.incremental.targets import Batch, Kind, Made, Target
from snowmap.incremental.tasks import Runner, Task

# fmt: off
__all__ = [
    "Batch", "Builder", "File", "Key", "Kind", "Made", "Output", "Outputs", "Runner", "Scratch",
    "Staged", "Target", "Task",
]
