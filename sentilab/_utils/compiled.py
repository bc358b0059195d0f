"""The decorators that compile inner loops with Numba."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, and keep the machine code for later processes where possible.

    Numba keeps it in ``NUMBA_CACHE_DIR``, beside the source, or in the user's cache. If none can be
    written, each process recompiles. A shared temporary directory would be unsafe, since another
    user could write code there that this process would run.
    """
    compile_function = partial(njit, function, nogil=True, error_model="numpy")
    try:
        return compile_function(cache=True)
    except RuntimeError:  # Numba found no writable cache directory
        return compile_function(cache=False)


# For helpers that allocate nothing: Numba then skips the counting of references to their arrays.
inline = njit(error_model="numpy", forceinline=True, _nrt=False)  # type: ignore[call-overload]
