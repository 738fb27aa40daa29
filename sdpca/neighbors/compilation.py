"""Decorators for this folder's Numba code, and the operations that Numba cannot express, in portable LLVM.

Kernels release the GIL and are threaded from Python. That compiles several times faster than
`parallel=True`, survives a fork, and lets Ctrl-C through between tasks.
"""

from collections.abc import Callable
from functools import cache, wraps
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.typing.templates import infer_getattr, make_overload_method_template
from numba.extending import intrinsic, overload, register_jitable

from sdpca_solvers.compiling import njit

Function = TypeVar("Function", bound=Callable[..., Any])
Instance = TypeVar("Instance")

# No fastmath: every search must round a distance the same way. No reference counting: threads would contend
# for the counters of the arrays they share. The price is that compiled code cannot allocate.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
BATCH_SIZE = 32


@cache
def _source_digest(folder: Path) -> bytes:
    """Of a kernel's folder and this one, whose trees and traversals it may use."""
    files = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return sha256(b"".join(map(Path.read_bytes, files))).digest()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    dispatcher = njit(cache=True, nogil=True, **_OPTIONS)(function)
    # Numba checks only a kernel's own file for changes, so it would keep the old code of a rule or bound.
    index = getattr(getattr(dispatcher, "_cache", None), "_cache_file", None)
    if index is not None and hasattr(index, "_source_stamp"):
        index._source_stamp = (
            index._source_stamp,
            _source_digest(Path(function.__code__.co_filename).parent),
        )
    return dispatcher


def inline(function: Function) -> Function:
    """Let kernels call a function, at no cost however many arrays it takes."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def subroutine(function: Function) -> Function:
    """Let kernels call a function that is too large, or too seldom used, to copy into each caller."""
    return register_jitable(**_OPTIONS)(function)


def allocating(function: Function) -> Function:
    """A subroutine that counts references, as Numba's versions of most NumPy functions require."""
    return register_jitable(**_OPTIONS | {"_nrt": True})(function)


def approximate(function: Function) -> Function:
    """A subroutine whose sums may be reordered for speed. It must not decide a result."""
    return register_jitable(fastmath={"reassoc", "contract"}, **_OPTIONS)(function)


def compiled_methods(protocol: type[Instance]) -> type[Instance]:
    """Let kernels call a protocol's methods on any named tuple that defines them.

    The method is chosen from the tuple's class during compilation. Unlike a function passed as an
    argument, a class is the same in every process, so the kernel can be cached.
    """

    def register(name: str) -> None:
        options: dict[str, Any] = {"strict": False, "jit_options": {"forceinline": True, **_OPTIONS}}

        @wraps(getattr(protocol, name))
        def choose(self: Any, *arguments: Any) -> Any:
            return getattr(self.instance_class, name, None)

        overload(choose, **options)(choose)
        template: Any = make_overload_method_template(types.BaseNamedTuple, name, choose, "never", **options)

        # Numba's `overload_method` would hide a field of this name in every named tuple of the process.
        @infer_getattr
        class Method(template):
            def resolve(self, owner: Any, attribute: str) -> Any:
                return None if attribute in owner.fields else super().resolve(owner, attribute)

    for name in vars(protocol):
        if not name.startswith("_"):
            register(name)
    return protocol


@intrinsic
def _new_batch(typing_context: Any, scalar_type: Any) -> Any:
    """A pointer to `BATCH_SIZE` values on the caller's stack, to be subscripted like an array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(scalar_type.dtype), size=BATCH_SIZE)

    return types.CPointer(scalar_type.dtype)(scalar_type), generate


@intrinsic
def _count_below(typing_context: Any, batch: Any, limit: Any) -> Any:
    """How many of a batch of int32 are below a limit. Written as a loop, this does not vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, value = arguments
        vector = ir.VectorType(ir.IntType(32), BATCH_SIZE)
        values = builder.load(builder.bitcast(pointer, vector.as_pointer()), align=4)
        zeros = vector(None)
        limits = builder.shuffle_vector(builder.insert_element(zeros, value, value.type(0)), zeros, zeros)
        return builder.ctpop(
            builder.bitcast(builder.icmp_signed("<", values, limits), ir.IntType(BATCH_SIZE))
        )

    return types.uint32(types.CPointer(types.int32), types.int32), generate


@intrinsic
def _count_bits(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


@intrinsic
def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Ask for an entry to be brought into the cache. It need not exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        # For reading, into every level, as data.
        builder.call(function, [address, word(0), word(3), word(1)])

    return types.void(array, types.int64), generate


# The plain versions serve when NUMBA_DISABLE_JIT is set, as it is for debuggers and coverage.
new_batch = (lambda scalar_type: np.zeros(BATCH_SIZE, scalar_type)) if config.DISABLE_JIT else _new_batch
count_below = (lambda batch, limit: np.count_nonzero(batch < limit)) if config.DISABLE_JIT else _count_below
count_bits = (lambda word: int(word).bit_count()) if config.DISABLE_JIT else _count_bits
prefetch = (lambda array, index: None) if config.DISABLE_JIT else _prefetch
