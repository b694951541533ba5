"""Give each stage the values that its constructor names, and no others."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar, get_args, get_origin

from snowmap.build.builder import Builder
from snowmap.build.outputs import Outputs
from snowmap.build.stage import Stage

T = TypeVar("T")
StageClass = type[Stage[Any]]


class Wiring:
    """Makes one value of each type, from the types of its parameters.

    `Outputs[Facts]` are those of the stage that stores such facts, which is first passed to
    `update`. `Callable[[], T]` is for a value that may not be needed.
    """

    def __init__(
        self,
        builder: Builder,
        stages: Iterable[StageClass],
        given: Iterable[object],
        providers: Mapping[type, Callable[..., object]],
        update: Callable[[StageClass], None],
    ) -> None:
        self._builder, self._providers, self._update = builder, providers, update
        self._stages = {stage.kind.facts: stage for stage in stages}
        self._values: dict[type, Any] = {type(value): value for value in given}
        self._updated: set[StageClass] = set()

    def get(self, wanted: type[T]) -> T:
        if wanted not in self._values:
            make = self._providers.get(wanted, wanted)
            parameters = inspect.signature(make, eval_str=True).parameters.values()
            self._values[wanted] = make(*(self._argument(p.annotation) for p in parameters))
        return self._values[wanted]  # type: ignore[no-any-return]

    def update(self, stage: StageClass) -> Outputs[Any]:
        """A stage that asks for its own outputs gets them as they are."""
        if stage not in self._updated:
            self._updated.add(stage)
            self._update(stage)
        return self._builder.outputs(stage.kind)

    def _argument(self, annotation: Any) -> Any:
        if get_origin(annotation) is Outputs:
            return self.update(self._stages[get_args(annotation)[0]])
        if get_origin(annotation) is Callable:
            return partial(self._argument, get_args(annotation)[1])
        return self.get(annotation)
