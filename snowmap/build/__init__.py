"""What is up to date, the store, and running tasks. Nothing here knows about snow."""

from snowmap.build.builder import Builder
from snowmap.build.outputs import Output, Outputs
from snowmap.build.scratch import Scratch, Staged
from snowmap.build.stage import Batch, Kind, Made, Outcome, Stage, Target
from snowmap.build.state import File, Key
from snowmap.build.tasks import Runner, Task
from snowmap.build.wiring import StageClass, Wiring

# fmt: off
__all__ = [
    "Batch", "Builder", "File", "Key", "Kind", "Made", "Outcome", "Output", "Outputs", "Runner",
    "Scratch", "Stage", "StageClass", "Staged", "Target", "Task", "Wiring",
]
