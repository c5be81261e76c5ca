"""Validation of audio and video, against decoding it and against packing without it."""

import functools
import os
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import av
import numpy as np
import soundfile

from bench.corpora import Corpus
from bench.measure import Run, timed
from bench.results import Results
from bench.testbed import Testbed

CORES = len(os.sched_getaffinity(0))
SECONDS, RATE, VARIANTS = 10, 16_000, 4
# By extension: the audio codec, the video codec, the clips, those of them that the peer decodes,
# and the aim.
KINDS = {
    "wav": ("pcm_s16le", None, 16000, 16000, 3),
    "flac": ("flac", None, 8000, 2000, 3),
    "mp3": ("libmp3lame", None, 16000, 2000, 5),
    "opus": ("libopus", None, 16000, 500, 5),
    "m4a": ("aac", None, 12000, 1000, 5),
    "mp4": ("aac", "libx264", 1000, 40, 5),
    "webm": ("libopus", "libvpx", 1000, 40, 5),
}


def write_clip(path: Path, audio_codec: str, video_codec: str | None, seed: int) -> None:
    """A tone with noise, which compresses as speech does, and a texture that moves."""
    rng = np.random.default_rng(seed)
    times = np.arange(SECONDS * RATE) / RATE
    wave = 3000 * np.sin(times * (900 + 100 * seed)) + rng.normal(0, 60, len(times))
    with av.open(str(path), "w") as clip:
        audio = clip.add_stream(audio_codec, rate=RATE, layout="mono")
        if video_codec:
            video = clip.add_stream(video_codec, rate=30, width=640, height=360, bit_rate=800_000)
            video.options = {"preset": "veryfast", "deadline": "realtime"}
            texture = rng.integers(0, 256, (45, 160, 3), np.uint8).repeat(8, 0).repeat(8, 1)
            for step in range(SECONDS * 30):
                pixels = np.ascontiguousarray(texture[:, 2 * step : 2 * step + 640])
                clip.mux(video.encode(av.VideoFrame.from_ndarray(pixels)))
            clip.mux(video.encode())
        frame = av.AudioFrame.from_ndarray(wave.astype(np.int16)[None], "s16", "mono")
        frame.sample_rate = RATE
        clip.mux([*audio.encode(frame), *audio.encode()])


def decode_with_soundfile(path: Path) -> int:
    return len(soundfile.read(path, dtype="int16")[0])


def decode_with_pyav(path: Path) -> int:
    with av.open(str(path)) as clip:
        return sum(1 for _ in clip.decode())


def decode_all(pool: ProcessPoolExecutor, peer: str, paths: list[Path], clips: int) -> Run:
    """The time is scaled up from `paths` to all clips, which are copies of the same few."""
    decode = decode_with_soundfile if peer == "soundfile" else decode_with_pyav
    start = time.perf_counter()
    assert all(pool.map(decode, paths, chunksize=max(len(paths) // (8 * CORES), 1)))
    return Run((time.perf_counter() - start) * clips / len(paths), 0, 0, "")


def check(testbed: Testbed) -> Run:
    run = timed([testbed.tool("shardcheck"), testbed.corpus.folder, "--json", "--quiet"])
    assert f'"media_files":{testbed.corpus.samples}' in run.stdout.replace(" ", "")
    return run


def make_clips(folder: Path, extension: str, clips: int) -> list[Path]:
    folder.mkdir()
    paths = [folder / f"{number}.{extension}" for number in range(clips)]
    for number, path in enumerate(paths):
        if number < VARIANTS:
            write_clip(path, *KINDS[extension][:2], number)
        else:
            shutil.copy(paths[number % VARIANTS], path)
    return paths


def audio_and_video(results: Results, build: Path, tmpfs: Path, scale: float) -> None:
    results.setup["clips"] = "Ten seconds of 16 kHz mono, and for video 640 x 360 at 30 fps"
    with ProcessPoolExecutor(CORES) as pool:
        for extension, (_, video, clips, decoded, aim) in KINDS.items():
            with tempfile.TemporaryDirectory(prefix="bench-", dir=tmpfs) as scratch:
                folder = Path(scratch) / "clips"
                paths = make_clips(folder, extension, max(int(clips * scale), VARIANTS))
                corpus = Corpus(
                    f"{len(paths):,} {extension} clips",
                    folder,
                    len(paths),
                    len(paths),
                    labelled=False,
                )
                testbed = Testbed(build, corpus, cold=False)
                peer = "PyAV" if video or extension == "m4a" else "soundfile"
                some = paths[: max(int(decoded * scale), VARIANTS)]
                candidates = {
                    "shardcheck": functools.partial(check, testbed),
                    peer: functools.partial(decode_all, pool, peer, some, len(paths)),
                    "pack": testbed.pack,
                    "pack --media trust": functools.partial(testbed.pack, "--media", "trust"),
                }
                targets = {("shardcheck", peer): aim, ("pack", "pack --media trust"): 0.8}
                results.compare(testbed.title, candidates, targets)
