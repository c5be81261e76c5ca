"""Loads the package on fakes of CUDA and nvJPEG, and plays the program that takes its batches.

A process can have only one build of the native module, so import this before shardpack.
"""

import ctypes
import importlib.util
import sys
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_void_p

import numpy

from harness import BUILD

MODULE = BUILD / "tests/python/fake_gpu/libfake_native.so"
LEGACY_STREAM = 1
DLPACK_CPU, DLPACK_UINT, DLPACK_BFLOAT = 1, 1, 4
SIGNATURES = {
    "reset": (None, c_int, c_int, c_bool, c_char_p),
    "complaints": (c_char_p,),
    "live_resources": (c_size_t,),
    "device_bytes": (c_size_t,),
    "forbid_slow_waits": (None, c_bool),
    "select_device": (None, c_int),
    "create_stream": (c_size_t,),
    "finish_stream": (None, c_size_t),
    "set_stuck": (None, c_size_t, c_bool),
    "begin_capture": (None, c_size_t),
    "end_capture": (c_bool, c_size_t),
    "queue_read": (c_size_t, c_size_t, c_void_p, c_size_t),
    "was_read": (c_bool, c_size_t, c_char_p, c_size_t),
}

spec = importlib.util.spec_from_file_location("shardpack._native", MODULE)
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])


class Controls:
    """Has each function of controls.cpp, without its prefix."""

    def __init__(self):
        library = ctypes.CDLL(str(MODULE))
        for name, (result, *arguments) in SIGNATURES.items():
            function = library[f"fake_{name}"]
            function.restype, function.argtypes = result, arguments
            setattr(self, name, function)

    def set_up(self, driver=13000, devices=1, has_units=True, failing=""):
        self.reset(driver, devices, has_units, failing.encode())


gpu = Controls()


class VersionedTensor(ctypes.Structure):
    """The start of DLPack's DLManagedTensorVersioned."""

    _fields_ = [
        ("version", ctypes.c_uint32 * 2),
        ("context", c_void_p),
        ("deleter", c_void_p),
        ("flags", ctypes.c_uint64),
        ("data", c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("type_code", ctypes.c_uint8),
    ]


def tensor_in(capsule):
    pointer_of = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    return VersionedTensor.from_address(pointer_of(capsule, b"dltensor_versioned"))


class AsHostMemory:
    """The fake GPU's memory is the host's, so NumPy can take a capsule that says so.

    An array's capsules share one description, so its later ones say so too.
    """

    def __init__(self, array, stream):
        self.array, self.stream = array, stream

    def __dlpack_device__(self):
        return DLPACK_CPU, 0

    def __dlpack__(self, **_):
        capsule = self.array.__dlpack__(stream=self.stream, max_version=(1, 0))
        tensor = tensor_in(capsule)
        tensor.device[:] = DLPACK_CPU, 0
        if tensor.type_code == DLPACK_BFLOAT:
            tensor.type_code = DLPACK_UINT
        return capsule


def shared(array, stream=LEGACY_STREAM):
    """Does what torch.from_dlpack() does while `stream` is current. bfloat16 becomes uint16."""
    return numpy.from_dlpack(AsHostMemory(array, stream))
