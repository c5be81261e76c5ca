"""Keeps the native code that pins batches from calling CUDA while PyTorch captures a graph."""

import sys

from . import _native


def note_capture() -> None:
    """Call it before asking for a batch. Only PyTorch knows which stream it is capturing."""
    cuda = sys.modules.get("torch.cuda")
    # PyTorch does not count as initialised in a forked child, which may not call CUDA.
    is_capturing = cuda is not None and cuda.is_initialized() and cuda.is_current_stream_capturing()
    _native.set_thread_is_capturing(bool(is_capturing))
