"""Google's GoogleSQL front end, ZetaSQL, as the WebAssembly module in the `zetasql` package.

The package's own client compiles the module in every process (25 s) and copies memory a byte at a time, so the
module is driven directly.
"""

import ctypes
import fcntl
import threading
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import wasmtime
from google._upb._message import SetAllowOversizeProtos
from zetasql.wasi import get_wasm_path
from zetasql.wasi._pb2.zetasql.local_service import local_service_pb2 as messages

CACHE = Path(__file__).parents[3] / ".cache" / "zetasql"

_lock = threading.Lock()
SetAllowOversizeProtos(True)  # A resolved query nests deeper than the 100 levels that protobuf reads by default.


class RefusedError(Exception):
    """GoogleSQL, as BigQuery offers it, does not allow this text."""


def _compiled(engine: wasmtime.Engine) -> wasmtime.Module:
    path = CACHE / f"zetasql-{version('zetasql')}-wasmtime-{version('wasmtime')}.cwasm"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "compile.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            return wasmtime.Module.deserialize_file(engine, str(path))
        except wasmtime.WasmtimeError:  # Missing, cut short, or compiled for another processor.
            module = wasmtime.Module.from_file(engine, get_wasm_path())
            path.unlink(missing_ok=True)
            path.write_bytes(module.serialize())
            return module


@cache
def _instance():
    config = wasmtime.Config()
    config.shared_memory = True
    engine = wasmtime.Engine(config)
    wasi = wasmtime.WasiConfig()
    wasi.inherit_stderr()
    wasi.preopen_dir(str(files("tzdata") / "zoneinfo"), "/usr/share/zoneinfo")
    store = wasmtime.Store(engine)
    store.set_wasi(wasi)
    linker = wasmtime.Linker(engine)
    linker.define_wasi()
    exports = linker.instantiate(store, _compiled(engine)).exports(store)
    exports["_initialize"](store)
    return store, exports, ctypes.addressof(exports["memory"].data_ptr().contents)


def call(method: str, request, response_type=None):
    """Call a method of ZetaSQL's local service. Raises RefusedError with its message."""
    data = request.SerializeToString()
    with _lock:
        store, exports, memory = _instance()
        # Four bytes for the size of the response, then the request.
        buffer = exports["wasm_malloc"](store, 4 + len(data))
        ctypes.memmove(memory + buffer + 4, data, len(data))
        answer = exports[f"ZetaSqlLocalService_{method}"](store, buffer + 4, len(data), buffer)
        size = ctypes.c_uint32.from_address(memory + buffer).value
        exports["wasm_free"](store, buffer)
        if not answer:
            start, size = exports["wasm_get_last_error"](store), exports["wasm_get_last_error_size"](store)
            raise RefusedError(ctypes.string_at(memory + start, size).decode().partition("Message: ")[2])
        response = ctypes.string_at(memory + answer, size)
        exports["wasm_free"](store, answer)
    return (response_type or getattr(messages, f"{method}Response")).FromString(response)
