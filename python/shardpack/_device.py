"""DeviceArray: part of a batch in a GPU's memory, and the Loader's arguments that ask for it."""

import numbers
import re
from typing import Any, NoReturn

from . import _native
from ._arguments import is_bool
from ._errors import UsageError

DLPACK_CUDA = 2
LEGACY_STREAM = 1
CURRENT_DEVICE = -1


class DeviceArray:
    """An array in a GPU's memory, as a Loader with `device=` returns it.

    Pass it to `torch.from_dlpack`, or to that function of CuPy or JAX, which shares the memory. The
    Loader reuses the memory only when the array and all that share it are gone, and the GPU has
    finished the work that was queued by then.

    Attributes:
        shape: The size of each dimension.
        dtype: The name of the values' type, such as "bfloat16".
    """

    def __init__(self, memory: _native.DeviceMemory, shape: tuple[int, ...], dtype: str) -> None:
        self._memory, self.shape, self.dtype = memory, shape, dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        device = f"cuda:{self._memory.device}"
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype!r}, device={device!r})"

    def record_stream(self, stream: Any) -> None:
        """Makes the Loader also wait for this stream before it reuses the memory.

        The stream that is current during `from_dlpack` is recorded already. PyTorch's own
        `Tensor.record_stream` has no effect on memory that PyTorch did not allocate.

        Args:
            stream: A stream of PyTorch or CuPy, or a `cudaStream_t` as an integer. It must outlive
                the Loader.
        """
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
        is_number = isinstance(handle, numbers.Integral) and not is_bool(handle)
        if not is_number or not 0 <= int(handle) < 1 << 64:
            raise UsageError(f"stream must be a CUDA stream or its handle, not {stream!r}")
        self._memory.add_stream(int(handle))

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._memory.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError(
                f"{self!r} can be shared but not copied. Call from_dlpack() without copy= and "
                "device=, and then copy its result"
            )
        # The values are complete, so the stream need not wait. -1 means that none is named.
        self.record_stream(LEGACY_STREAM if stream in (None, -1) else stream)
        return self._memory.array.__dlpack__(max_version=max_version)

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(f"{self!r} is on a GPU. Use torch.from_dlpack(array).cpu() to read it")

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{self!r} cannot be pickled or copied. Use torch.from_dlpack(array) first")


def device_settings(device: object, gpu_decode: object, **host_only: object) -> dict[str, Any]:
    """`host_only` are the arguments whose functions need the pixels on the CPU."""
    number, share = _device_number(device), _gpu_share(gpu_decode)
    if number is None and share is not None:
        raise UsageError('gpu_decode requires device="cuda"')
    for name, value in host_only.items():
        if number is not None and value is not None:
            raise UsageError(
                f"{name} works on NumPy arrays, so it cannot be combined with device=. Omit device "
                f"and move each batch to the GPU, or omit {name} and change the batch on the GPU"
            )
    return {"device": number, "gpu_share": share}


def _device_number(device: object) -> int | None:
    if device is None or str(device) == "cpu":
        return None
    name = f"cuda:{device}" if isinstance(device, numbers.Integral) else str(device)
    if not (found := re.fullmatch(r"cuda(?::([0-9]{1,4}))?", name)):
        raise UsageError(
            f'device must be "cuda", "cuda:N", a number, a torch.device or "cpu", not {device!r}'
        )
    return int(found[1] or CURRENT_DEVICE)


def _gpu_share(share: object) -> float | None:
    if isinstance(share, str) and share == "auto":
        return None
    if not isinstance(share, numbers.Real) or is_bool(share) or not 0 <= float(share) <= 1:
        raise UsageError(
            f'gpu_decode must be "auto" or the share of the JPEGs, from 0 to 1, not {share!r}'
        )
    return float(share)
