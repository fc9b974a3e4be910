"""numba's compiler, without the work that it would repeat.

numba optimises each function by itself and then with those that it calls, makes machine code for
it, and does all that again in each caller. It also types each operation anew wherever it stands.
A third of a cold start would go in such repeats.

This overrides private methods. Should numba rename one, it only compiles more slowly.
"""

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.types import Type
from numba.core.typing import Context, Signature

_OBJECTS_BETWEEN_COLLECTIONS = 30_000  # At Python's 700, numba's objects are scanned too often.
_STACK_SLOTS = 1 << 16


class _OptimisedOnce(JITCodeLibrary):  # type: ignore[misc]
    """Code that is optimised only as a whole. Earlier passes serve to prune reference counts."""

    def _optimize_functions(self, module: binding.ModuleRef) -> None:
        module.data_layout = self._final_module.data_layout


class _Draft(_OptimisedOnce):
    """Code that only its callers optimise, and turn into machine code."""

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()  # What callers link with.
        _set_linkage(self._shared_module, binding.Linkage.linkonce_odr)
        _set_linkage(self._final_module, binding.Linkage.available_externally)


def _set_linkage(module: binding.ModuleRef, linkage: binding.Linkage) -> None:
    for function in module.functions:
        if not function.is_declaration:
            function.linkage = linkage


class _RememberedTyping:
    """A typing context that resolves each call once."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._signatures: dict[object, Signature | None] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(
        self, func: object, args: Sequence[Type], kws: Mapping[str, Type]
    ) -> Signature | None:
        call = func, tuple(args), tuple(dict(kws).items())
        if call not in self._signatures:
            self._signatures[call] = self._context.resolve_function_type(func, args, kws)
        return self._signatures[call]


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS if thresholds[0] else 0)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


class KernelPipeline(Compiler):  # type: ignore[misc]
    """For any kernel."""

    library: ClassVar[type[JITCodeLibrary]] = JITCodeLibrary

    def compile_extra(self, func: Callable[..., Any]) -> CompileResult:
        """What numba calls for each signature of a function."""
        self.state.typingctx = _RememberedTyping(self.state.typingctx)
        self.state.library = self.library(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        with _collecting_seldom():
            return super().compile_extra(func)

    # CPython maps its stack in pieces of 16 kB, and unmaps each on leaving it, which numba's deep
    # calls do a hundred thousand times. After a large frame, the piece has room for them all.
    compile_extra.__code__ = compile_extra.__code__.replace(co_stacksize=_STACK_SLOTS)


class InPlacePipeline(KernelPipeline):
    """For a kernel that counts no references."""

    library = _OptimisedOnce


class PhasePipeline(KernelPipeline):
    """For a function that only kernels call."""

    library = _Draft
