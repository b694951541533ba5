"""One module for each output. Every stage that is defined here is found, and run."""

import pkgutil
from importlib import import_module
from inspect import isabstract

from snowmap.build import Stage, StageClass


def all_stages() -> list[StageClass]:
    modules = [
        import_module(found.name) for found in pkgutil.iter_modules(__path__, f"{__name__}.")
    ]
    return [
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Stage) and not isabstract(value)
        if value.__module__ == module.__name__
    ]
