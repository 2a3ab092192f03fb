"""Calls the C++ library. One build of it needs no torch, and the other, which is a wheel of its own, also trains."""

import builtins
import ctypes
import functools
import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from detr_cpp._errors import Error
from detr_cpp._resources import in_package, resources

PathLike = str | os.PathLike[str]

_Listener = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p)


class NeedsLibtorchError(Error):
    """From the library that has none."""


def _log(message: bytes) -> int:
    import logging

    level, text = json.loads(message)
    logging.getLogger("detr_cpp").log(logging.DEBUG + 10 * level, "%s", text)
    return 0


_LOG = _Listener(_log)


def path(name: PathLike | None) -> list[int]:
    return list(os.fsencode(name or ""))


def _plain(value: Any) -> Any:
    """Of NumPy's and torch's numbers and arrays."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"expected a number, a text or a list, found {type(value).__name__}.")
    return value.tolist()


def _hears_ctrl_c() -> bool:
    return threading.current_thread() is threading.main_thread() and callable(signal.getsignal(signal.SIGINT))


class Library:
    """Calls release the GIL."""

    def __init__(self, file: Path, has_libtorch: bool) -> None:
        self._has_libtorch = has_libtorch
        self._call = ctypes.CDLL(str(file)).detr_call
        self._call.argtypes, self._call.restype = [ctypes.c_char_p, ctypes.c_char_p, _Listener], ctypes.c_char_p
        found = {name: path(place) for name, place in resources().items()}
        self.call("set_up", resources=found, log=ctypes.cast(_LOG, ctypes.c_void_p).value)

    def call(self, name: str, listen: Callable[[Any], object] = bool, /, **request: object) -> Any:
        """`listen` gets what the library says meanwhile, in any thread. Its exception ends the call, and is raised."""
        raised: list[BaseException] = []

        def hear(event: bytes) -> int:
            try:
                return int(bool(listen(json.loads(event))))
            except BaseException as error:
                raised.append(error)
                return -1

        try:
            text = json.dumps(request, default=_plain, allow_nan=False)
        except ValueError:
            raise Error(f"{name}: expected finite numbers, found NaN or infinity.") from None
        reply = json.loads(self._call(name.encode(), text.encode(), _Listener(hear)))
        if reply["ctrl_c"]:
            signal.raise_signal(signal.SIGINT)
        if raised:
            raise raised.pop()
        if kind := reply.get("failure"):
            raise (globals().get(kind) or getattr(builtins, kind))(reply["message"])
        return reply["result"]

    def work(self, name: str, listen: Callable[[Any], object] = bool, /, **request: object) -> Any:
        """A call that may be long: it has torch's threads if torch is there, and in the main thread Ctrl-C ends it."""
        if not self._has_libtorch and hasattr(torch := sys.modules.get("torch"), "get_num_threads") and torch:
            request["threads"] = torch.get_num_threads()
        return self.call(name, listen, hears_ctrl_c=_hears_ctrl_c(), **request)


@functools.cache
def light() -> Library:
    return Library(Path(__file__).with_name("libdetr.so"), has_libtorch=False)


@functools.cache
def whole() -> Library:
    """If it is not installed, the other stands in, and says what to install."""
    file = in_package("detr_cpp_train", "libdetr_train.so")
    if file is None:
        return light()
    import torch  # its libraries are ours

    if not torch.__version__.startswith("2.10."):
        raise Error(f"training needs torch 2.10, and this is {torch.__version__}.\nInstall detr-cpp[train] again.")
    return Library(file, has_libtorch=True)


def library_for(model: PathLike, device: str) -> Library:
    try:
        light().call("require_runnable", model=path(model), device=device)
    except NeedsLibtorchError:
        return whole()
    return light()
