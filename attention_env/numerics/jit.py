"""Kinds of compiled function, and how Numba builds each.

| Decorator | Called from | Compiled |
|---|---|---|
| `entry_kernel` | Python | on the first call, and cached on disk |
| `lazy_kernel` | kernels | when a run first reaches it, and cached on disk: only its users wait for it |
| `kernel`, `inline_kernel` | kernels | as part of the caller |

Only the `allocating_` kinds and lazy kernels may make arrays. The others pass them about without counting references.
Called from Python, all but an entry kernel are plain Python.
"""

from collections.abc import Callable
from functools import cache, partial
from inspect import get_annotations
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, register_jitable
from numba.np.arrayobj import populate_array

from attention_env.numerics.kernel_cache import KernelCache
from attention_env.numerics.records import Array

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "nopython": True,
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"arcp", "contract", "nnan", "nsz"},  # all but those that mistreat infinity or reorder sums
    "no_cfunc_wrapper": True,
    "forceinline": False,  # or a kernel would inherit it from its caller
}
_RETURN_TYPES = {None: types.none, bool: types.boolean, int: types.int64, float: types.float64}
_lazy_dispatchers: dict[Any, Any] = {}
_machine_code: dict[Any, Any] = {}


def kernel(function: Function) -> Function:
    return _subroutine(function)


def inline_kernel(function: Function) -> Function:
    """A kernel so small or so hot that the call would cost more than the work."""
    return _subroutine(function, forceinline=True)


def allocating_kernel(function: Function) -> Function:
    """It is inlined, so that counts of references cancel out."""
    return _subroutine(function, forceinline=True, _nrt=True)


def pasted_kernel(function: Function) -> Function:
    """Pasted into its caller before compiling, so that it can return a tuple of records, or see constant arguments."""
    return cast(Function, register_jitable(**_OPTIONS | {"_nrt": True}, inline="always")(function))


def entry_kernel(function: Function) -> Function:
    """It releases the GIL."""
    return cast(Function, _dispatcher(function, nogil=True))


def allocating_entry_kernel(function: Function) -> Function:
    return cast(Function, _dispatcher(function, nogil=True, _nrt=True))


def lazy_kernel(function: Function) -> Function:
    """For what only some scenarios use. Its annotation must return None, bool, int or float.

    The caller holds a pointer to it, which is null until the first call asks Python for the machine code.
    """
    returns = _RETURN_TYPES[get_annotations(function)["return"]]
    _lazy_dispatchers[function] = _dispatcher(function, _nrt=True, no_cpython_wrapper=True)

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convention, null = context.call_conv, cgutils.voidptr_t(None)
        pointer = cgutils.add_global_variable(builder.module, null.type, f"address of {function.__name__}")
        pointer.linkage, pointer.initializer = "internal", null
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(pointer))):
            python = context.get_python_api(builder)
            gil = python.gil_ensure()
            load = python.unserialize(python.serialize_object(partial(_address, function, signature)))
            address = python.call_function_objargs(load, ())
            with builder.if_then(cgutils.is_null(builder, address)):  # such as Ctrl-C while compiling
                python.gil_release(gil)
                convention.return_exc(builder)
            builder.store(python.long_as_voidptr(address), pointer)
            python.gil_release(gil)
        code_type = ir.PointerType(convention.get_function_type(returns, signature.args))
        code = builder.bitcast(builder.load(pointer), code_type)
        status, result = convention.call_function(builder, code, returns, signature.args, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return _register(function, lambda arguments: returns(*arguments), call)


def specialised(function: Function, *arguments: Any) -> Function:
    """The machine code of an entry kernel that always takes arguments of these types, without a dispatch's checks."""
    if numba.config.DISABLE_JIT:
        return function
    if function not in _machine_code:
        _machine_code[function] = cast(Any, function).compile(tuple(map(numba.typeof, arguments)))
    return cast(Function, _machine_code[function])


def _dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)  # random numbers overflow by design
    dispatcher = numba.jit(**_OPTIONS | options)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def _address(function: Callable[..., Any], signature: Any) -> int:
    dispatcher = _lazy_dispatchers[function]
    dispatcher.compile(signature)
    compiled = dispatcher.overloads[signature.args]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


class _UnoptimisedLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Numba would optimise a function, and make machine code of it, anew at each level of its callers."""

    def _optimize_final_module(self) -> None: ...

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _subroutine(function: Function, **options: Any) -> Function:
    @cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags = cpu_target.options.parse_as_flags(compiler.Flags(), _OPTIONS | options | {"no_cpython_wrapper": True})
        flags.no_compile = True
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _UnoptimisedLibrary(target.codegen(), function.__name__)
        return compiler.compile_extra(typing, target, function, arguments, None, flags, {}, library=library)

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callee = compiled(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, arguments)

    return _register(function, lambda arguments: compiled(arguments).signature, call)


def _register(function: Function, signature_for: Callable[[Any], Any], call: Callable[..., Any]) -> Function:
    """Tell Numba the type of a call to `function`, whose arguments must be positional, and how to make that call."""

    class Typing(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return signature_for(tuple(map(types.unliteral, arguments)))

    infer_global(function, types.Function(Typing))
    lower_builtin(function, types.VarArg(types.Any))(call)
    return function


def as_records(values: Array, dtype: np.dtype[Any]) -> Any:
    """The memory of a contiguous array, as one row of `dtype`. In a kernel, `view` takes half a second to compile."""
    return values.reshape(-1).view(dtype)


def _call_as_records(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    values = context.make_array(signature.args[0])(context, builder, arguments[0])
    records = context.make_array(signature.return_type)(context, builder)
    size = context.get_constant(types.intp, context.get_abi_sizeof(records.data.type.pointee))
    count = builder.udiv(builder.mul(values.nitems, values.itemsize), size)
    populate_array(records, builder.bitcast(values.data, records.data.type), [count], [size], size, meminfo=None)
    return records._getvalue()


_register(as_records, lambda arguments: types.Array(arguments[1].dtype, 1, "C")(*arguments), _call_as_records)
