"""A Griffe extension for the compiled modules, whose docstrings come from the build and signatures from .pyi files."""

import types
from typing import Any

import griffe


class CompiledSignatures(griffe.Extension):
    def __init__(self) -> None:
        self.declared: dict[str, griffe.Function] = {}
        self.compiled: list[griffe.Function] = []

    def on_function_instance(self, *, func: griffe.Function, agent: object, **_: object) -> None:
        if isinstance(agent, griffe.Inspector):
            self.compiled.append(func)
        else:
            self.declared[func.path] = func

    def on_class_members(self, *, node: Any, cls: griffe.Class, agent: object, **_: object) -> None:  # noqa: ANN401
        """Leaves out what every class has."""
        if isinstance(agent, griffe.Inspector):
            for name, value in vars(node.obj).items():
                if name in {"__doc__", "__module__", "__new__"} or isinstance(value, types.WrapperDescriptorType):
                    cls.members.pop(name, None)

    def on_package(self, **_: object) -> None:
        for function in self.compiled:
            function.labels.discard("method descriptor")
            if declared := self.declared.get(function.path):
                function.parameters = declared.parameters
                # nanobind starts each docstring with the signature.
                if function.docstring and function.docstring.value.startswith(f"{function.name}("):
                    function.docstring.value = function.docstring.value.partition("\n\n")[2]
