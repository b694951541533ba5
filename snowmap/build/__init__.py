"""What is up to date, the store, and running tasks. Nothing here knows about snow."""

from snowmap.build.builder import Builder
from snowmap.build.outputs import Output, Outputs
from snowmap.build.scratch import Scratch, Staged
from snowmap.build.state import File, Key
from snowmap.build.targets import Batch, Kind, Made, Target
from snowmap.build.tasks import Runner, Task

# fmt: off
__all__ = [
    "Batch", "Builder", "File", "Key", "Kind", "Made", "Output", "Outputs", "Runner", "Scratch",
    "Staged", "Target", "Task",
]
