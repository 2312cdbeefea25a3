"""libfftd as ctypes sees it. A test compares everything here with fftd.h."""

import ctypes
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t, c_void_p
from ctypes import c_uint32 as u32
from ctypes import c_uint64 as u64
from pathlib import Path
from typing import Any

import fftd_programs

MAX_RANK = 8
MAX_AXES = 3
MAX_LEVELS = 16
MAX_OPERANDS = 16
MAX_STEPS = 128
INVALID = 1
UNREACHABLE = 11
TIMEOUT = 13
FOREVER = -1
NO_RECONNECT = -2
NO_WAIT = 2
FLUSH = 4
NO_OUTCOME = 16
PRIORITIES = {"normal": 0, "high": 1, "low": 2}
REDUCTIONS = {"sum": 1, "mean": 2, "max": 3, "min": 4}
DTYPES = {
    "f32": 1, "f64": 2, "cf32": 3, "cf64": 4, "i8": 5, "u8": 6, "i16": 7, "u16": 8, "f16": 9,
    "ci8": 10, "cu8": 11, "ci16": 12, "cu16": 13, "cf16": 14,
    "u1": 15, "i2": 16, "u2": 17, "i4": 18, "u4": 19,
    "cu1": 20, "ci2": 21, "cu2": 22, "ci4": 23, "cu4": 24,
}  # fmt: skip

_BUNDLED = Path(fftd_programs.PREFIX, "lib")


def _members(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Spec(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        *_members(u32, "transform dtype norm rank"),
        ("shape", u64 * MAX_RANK),
        ("axis_count", u32),
        ("axes", c_int32 * MAX_AXES),
        ("lengths", u64 * MAX_AXES),
        *_members(c_double, "offset gain"),
        *_members(u64, "frame hop taps"),
        ("pad", u64 * 2),
        *_members(u32, "remove_mean window"),
        ("window_parameter", c_double),
        ("weights", c_void_p),
        *_members(u32, "ifftshift mode"),
        ("filter", c_void_p),
        *_members(u32, "filter_dtype filter_rank"),
        ("filter_shape", u64 * (MAX_AXES + 1)),
        *_members(u32, "whiten form"),
        ("group", u64),
        *_members(u32, "reduce one_sided"),
        ("scale", c_double),
        *_members(u64 * MAX_AXES, "first_bin bins"),
        *_members(u32, "fftshift peak type orthogonalize"),
        *_members(u64, "packet header"),
        ("levels", c_double * MAX_LEVELS),
        *_members(u32, "level_count msb_first"),
        ("tuning", c_void_p),
        ("tunings", u64),
        *_members(u32, "correct_phase keep_grid"),
        ("channel_axis", u64),
        *_members(u32, "paired cross filter_domain across_bank"),
        *_members(u64, "block decimate overlap_add average peaks"),
        ("threshold", c_double),
    )


class Layout(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        *_members(u64, "input_bytes output_bytes"),
        *_members(u32, "dtype rank"),
        ("shape", u64 * MAX_RANK),
    )


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        *_members(c_char_p, "address name"),
        *_members(c_int64, "reconnect_ms poll_us"),
        ("token_file", c_char_p),
        *_members(u64, "connections copy_threads"),
    )


class Job(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        *_members(c_void_p, "input output"),
        *_members(u64, "rows flags"),
        *_members(c_void_p, "context filter"),
        *_members(u64, "priority deadline_us"),
        *_members(c_void_p, "device_input device_output device_filter tuning"),
    )


class Operand(ctypes.Structure):
    _fields_ = (("array", c_void_p), *_members(c_double, "real imag"), ("dtype", u64))


class Step(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("output", c_void_p),
        ("spec", POINTER(Spec)),
        *_members(c_void_p, "input filter"),
        ("expression", c_char_p),
        ("operands", POINTER(Operand)),
        *_members(u32, "operand_count reduce"),
        ("axes", c_int32 * MAX_RANK),
        ("axis_count", u64),
    )


class Steps(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("steps", POINTER(Step)),
        *_members(u64, "count repeats flags"),
        ("context", c_void_p),
        ("priority", u64),
    )


class StreamOptions(ctypes.Structure):
    _fields_ = (("size", c_size_t), *_members(u64, "first flags"))


class Piece(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("input", c_void_p),
        ("count", u64),
        ("output", c_void_p),
        *_members(u64, "lost flags"),
        ("context", c_void_p),
        ("priority", u64),
        *_members(c_void_p, "filter tuning"),
    )


class Outcome(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("id", u64),
        ("context", c_void_p),
        *_members(u64, "queue_ns plan_ns upload_ns compute_ns download_ns output_bytes"),
        *_members(u64, "first count frames interrupted gap_first gap_count"),
    )


_made = POINTER(c_void_p)
# The result, then the arguments.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "fftd_version": (c_char_p,),
    "fftd_last_error": (c_char_p,),
    "fftd_error_name": (c_char_p, c_int),
    "fftd_spec_parse": (c_int, c_char_p, POINTER(Spec)),
    "fftd_spec_layout": (c_int, POINTER(Spec), POINTER(Layout)),
    "fftd_connect_with": (c_int, POINTER(Options), _made),
    "fftd_close": (None, c_void_p),
    "fftd_alloc": (c_int, c_void_p, c_size_t, _made),
    "fftd_free": (c_int, c_void_p, c_void_p),
    "fftd_keep": (c_int, c_void_p, c_void_p),
    "fftd_array_create_with": (c_int, c_void_p, u32, u32, POINTER(u64), c_void_p, u64, _made),
    "fftd_array_ready": (c_int, c_void_p, c_int),
    "fftd_array_destroy": (None, c_void_p),
    "fftd_plan_create": (c_int, c_void_p, POINTER(Spec), _made),
    "fftd_plan_destroy": (None, c_void_p),
    "fftd_submit": (c_int, c_void_p, POINTER(Job), POINTER(u64)),
    "fftd_stream_open_with": (c_int, c_void_p, POINTER(Spec), POINTER(StreamOptions), _made),
    "fftd_stream_close": (None, c_void_p),
    "fftd_stream_bytes": (c_int, c_void_p, u64, POINTER(u64)),
    "fftd_stream_push": (c_int, c_void_p, POINTER(Piece), POINTER(u64)),
    "fftd_stream_rest": (c_int, c_void_p, c_void_p, POINTER(Outcome)),
    "fftd_device_create": (c_int, c_void_p, u32, u32, POINTER(u64), _made),
    "fftd_device_view": (c_int, c_void_p, c_int64, u32, POINTER(u64), POINTER(c_int64), _made),
    "fftd_device_destroy": (None, c_void_p),
    "fftd_submit_copy": (c_int, c_void_p, POINTER(Job), POINTER(u64)),
    "fftd_submit_steps": (c_int, c_void_p, POINTER(Steps), POINTER(u64)),
    "fftd_cancel": (c_int, c_void_p, u64),
    "fftd_status": (c_int, c_void_p, _made),
}
_LIBC_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "dladdr": (c_int, c_void_p, c_void_p),
    "free": (None, c_void_p),
    "memcmp": (c_int, c_void_p, c_void_p, c_size_t),
    "mmap": (c_void_p, c_void_p, c_size_t, c_int, c_int, c_int, ctypes.c_long),
    "mremap": (c_void_p, c_void_p, c_size_t, c_size_t, c_int, c_void_p),
    "madvise": (c_int, c_void_p, c_size_t, c_int),
    "munmap": (c_int, c_void_p, c_size_t),
}


def _load(path: str | None, functions: dict[str, tuple[Any, ...]]) -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(path, use_errno=path is None)
        for name, (result, *arguments) in functions.items():
            function = getattr(library, name)
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError) as cause:
        raise ImportError(
            f"cannot use libfftd: {cause}. Install this package with pip, which includes the "
            "library, or set FFTD_LIBRARY to the path of a libfftd.so of the same version."
        ) from None
    return library


def extension_path() -> Path:
    """The extension that pip installed, else the one that was built with the loaded library."""
    found = (c_char_p * 4)()  # a Dl_info, which starts with the file's name
    libc.dladdr(lib.fftd_version, found)
    for folder in (_BUNDLED, Path(os.fsdecode(found[0] or b"")).resolve().parent):
        if (path := folder / "fftd/_core.abi3.so").exists():
            return path
    raise ImportError(
        f"fftd's compiled extension is missing: there is no {path}. Install this package with pip, "
        "or build libfftd where Python's headers are installed."
    )


def _library_path() -> str:
    bundled = _BUNDLED / "libfftd.so.0"
    return os.environ.get("FFTD_LIBRARY") or (str(bundled) if bundled.exists() else "libfftd.so.0")


# CDLL releases the GIL during each call.
lib = _load(_library_path(), FUNCTIONS)
libc = _load(None, _LIBC_FUNCTIONS)
