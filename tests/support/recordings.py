"""Audio and video for tests: small WAVs, and clips from FFmpeg's own encoders and muxers."""

import io
import random
import wave

import av
import numpy as np


def wav(data_bytes=100, seed=0, rate=8000):
    out = io.BytesIO()
    with wave.open(out, "wb") as writer:
        writer.setparams((1, 2, rate, 0, "NONE", ""))
        writer.writeframes(random.Random(seed).randbytes(data_bytes))
    return out.getvalue()


def encode(path, audio=None, video=None, rate=16000, layout="mono", seconds=2, **muxer):
    """Writes noise with these codecs. The video has 24 frames a second, of 96 x 64 pixels."""
    rng = np.random.default_rng(0)
    with av.open(str(path), "w", options=muxer) as clip:
        sound = audio and clip.add_stream(audio, rate=rate, layout=layout)
        if video:
            stream = clip.add_stream(video, rate=24, width=96, height=64)
            stream.gop_size = 12
            for _ in range(24 * seconds):
                pixels = rng.integers(0, 256, (64, 96, 3), np.uint8)
                clip.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
            clip.mux(stream.encode())
        if sound:
            values = rng.normal(0, 2000, (1, rate * seconds * sound.layout.nb_channels))
            frame = av.AudioFrame.from_ndarray(values.astype(np.int16), "s16", layout)
            frame.sample_rate = rate
            clip.mux([*sound.encode(frame), *sound.encode()])
    return path.read_bytes()
