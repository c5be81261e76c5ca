"""What a Loader's `transform` and `collate` are given, and what comes of their results."""

import io
import multiprocessing
import os
import random
import shutil
import threading
import time
import traceback
import wave

import numpy
import pytest
from PIL import Image

import shardpack
from harness import damage, pack, samples, write_tree
from shardpack import Loader, RandomResizedCrop, TransformError

# From Python 3.12, a fork warns if the process has threads.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
LARGE = 20_000  # so many numbers in each sample are passed in shared memory


def number_of(sample):
    return int(sample["txt"].split()[1])


def draw(sample):
    return {"draws": numpy.array([random.random(), numpy.random.random()])}


def draws_by_key(*loaders):
    return {
        key: tuple(draws)
        for loader in loaders
        for batch in loader
        for key, draws in zip(batch["__key__"], batch["draws"], strict=True)
    }


def first_batch(dataset, transform, **options):
    """The batch, and the numbers of its samples."""
    batch = next(iter(Loader(dataset, 6, transform=transform, **options)))
    return batch, [int(key.rpartition("s")[2]) for key in batch["__key__"]]


def assert_same(batches, expected):
    for batch, other in zip(batches, expected, strict=True):
        assert batch.keys() == other.keys()
        for name, value in other.items():
            assert type(batch[name]) is type(value)
            if isinstance(value, list):
                assert batch[name] == value
            else:
                numpy.testing.assert_array_equal(batch[name], value, strict=True)


@pytest.mark.parametrize(
    ("decode", "remainder"),
    [(None, "pad"), (RandomResizedCrop(8), "drop"), (RandomResizedCrop(96, flip=True), "keep")],
)
def test_a_transform_that_changes_nothing_gives_the_plain_batches(photos, decode, remainder):
    options = {"decode": decode, "remainder": remainder, "threads": 3}
    plain = Loader(photos, 3, **options)
    loader = Loader(photos, 3, transform=lambda sample: sample, **options)
    for _ in range(2):
        assert_same(list(loader), list(plain))
    for name in ("batches", "samples", "bytes_read", "padded", "dropped"):
        assert getattr(loader.stats(), name) == getattr(plain.stats(), name)


def test_buckets_keep_their_sizes_and_a_mix_its_dataset_numbers(photos, tmp_path):
    other = shutil.copytree(photos, tmp_path / "other")
    for sources, decode in [(photos, shardpack.Buckets(128)), ({photos: 3, other: 1}, None)]:
        options = {"decode": decode, "remainder": "pad"}
        loader = Loader(sources, 3, transform=lambda sample: sample, **options)
        assert_same(list(loader), list(Loader(sources, 3, **options)))


@pytest.mark.parametrize(
    "options",
    [
        {"decode": shardpack.FullSize()},
        {"decode": RandomResizedCrop(64), "dtype": "float16", "channels_first": True},
    ],
)
def test_other_forms_of_pixels_pass_through(photos, options):
    loader = Loader(photos, 5, transform=lambda sample: sample, **options)
    for batch, plain in zip(loader, Loader(photos, 5, **options), strict=True):
        assert type(batch["image"]) is type(plain["image"])
        for image, expected in zip(batch["image"], plain["image"], strict=True):
            numpy.testing.assert_array_equal(image, expected, strict=True)


def test_a_sample_has_a_writable_image_and_an_int_label(photos):
    def invert(sample):
        assert (type(sample["cls"]), type(sample["__key__"])) == (int, str)
        assert sample["__repeat__"] is False
        sample["image"] ^= 255
        return sample

    options = {"decode": RandomResizedCrop(96)}
    expected = [batch | {"image": ~batch["image"]} for batch in Loader(photos, 8, **options)]
    assert_same(Loader(photos, 8, transform=invert, **options), expected)


def test_all_workers_run_at_once(dataset):
    barrier, waited = multiprocessing.get_context("fork").Barrier(3), []

    def meet(sample):
        if not waited:
            waited.append(barrier.wait(30))
        return {"process": os.getpid()}

    loader = Loader(dataset, 5, transform=meet, threads=3)
    assert len({int(it) for batch in loader for it in batch["process"]} - {os.getpid()}) == 3


def test_each_loop_sees_the_programs_current_state(dataset):
    settings = {}
    loader = Loader(dataset, 25, transform=lambda sample: settings)
    for strength in range(3):
        settings["strength"] = strength
        assert {it for batch in loader for it in batch["strength"]} == {strength}


def test_a_transform_can_use_the_queues_of_multiprocessing(dataset):
    queue = multiprocessing.get_context("fork").Queue()
    queue.put("starts this process's sending thread")
    queue.get()
    list(Loader(dataset, 7, transform=lambda sample: queue.put(sample["__key__"]) or {}))
    assert {queue.get(timeout=30) for _ in range(50)} == set(samples(dataset))


def test_random_numbers_depend_only_on_the_sample_the_seed_and_the_epoch(dataset):
    def loader(size=4, **options):
        return Loader(dataset, size, transform=draw, **options)

    first = loader(threads=1)
    expected = draws_by_key(first)
    assert draws_by_key(loader(7, threads=3, shuffle=False)) == expected
    assert draws_by_key(*(loader(rank=rank, world_size=3) for rank in range(3))) == expected
    runs = [expected, draws_by_key(first), draws_by_key(loader(seed=1))]
    assert len({it for run in runs for draws in run.values() for it in draws}) == 3 * 50 * 2


def test_resuming_is_exact(dataset):
    expected = list(Loader(dataset, 4, transform=draw))
    stopped, resumed = (Loader(dataset, 4, transform=draw, threads=n) for n in (3, 2))
    batches = [batch for _, batch in zip(range(5), stopped, strict=False)]
    resumed.load_state_dict(stopped.state_dict())
    assert_same([*batches, *resumed], expected)


def test_resuming_at_other_sizes_gives_each_sample_the_same_numbers(dataset):
    stopped = Loader(dataset, 4, transform=draw)
    seen = [batch for _, batch in zip(range(5), stopped, strict=False)]
    ranks = [Loader(dataset, 3, transform=draw, rank=rank, world_size=2) for rank in range(2)]
    for loader in ranks:
        loader.load_state_dict(stopped.state_dict())
    assert draws_by_key(seen, *ranks) == draws_by_key(Loader(dataset, 4, transform=draw))


def loop_and_draw(dataset):
    random.seed(1)
    numpy.random.seed(1)
    loader = Loader(dataset, 4, transform=draw)
    batches = list(loader)
    assert loader.stats().wait_seconds_by_stage["transform"] > 0
    return batches, random.random(), numpy.random.random()


def test_a_daemon_gets_the_same_batches_and_no_process_loses_its_random_state(dataset):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        in_daemon = pool.apply(loop_and_draw, [dataset])
    here = loop_and_draw(dataset)
    assert_same(in_daemon[0], here[0])
    untouched = (random.Random(1).random(), numpy.random.RandomState(1).random())
    assert in_daemon[1:] == here[1:] == untouched


@pytest.mark.parametrize("size", [0, 3, LARGE])
@pytest.mark.parametrize("dtype", ["float16", "bool", "datetime64[s]"])
def test_arrays_of_one_shape_are_stacked(dataset, size, dtype):
    def make(number):
        return (numpy.arange(2 * size) % 7 * number).astype(dtype).reshape(size, 2).T

    batch, numbers = first_batch(dataset, lambda sample: {"x": make(number_of(sample))})
    assert (batch["x"].shape, batch["x"].dtype) == ((6, 2, size), dtype)
    assert (batch["x"] == numpy.stack([make(number) for number in numbers])).all()
    assert batch["x"].flags.writeable


def test_each_type_is_collated_as_documented(dataset):
    def transform(sample):
        n = number_of(sample)
        numbers = {"int": n, "float": n / 2, "bool": n > 20, "scalar": numpy.float32(n)}
        lists = {"str": str(n), "bytes": bytes(n), "list": [n], "tuple": (n,), "none": None}
        lists |= {"hash": 2**63 + n, "optional": n if n % 2 else None}
        image = Image.new("RGB", (3, 2), (n, 0, 0))
        return numbers | {"nested": {"lists": lists, "image": image, "point": numpy.array(n)}}

    batch, numbers = first_batch(dataset, transform)
    expected = [transform({"txt": b"caption %d" % n}) for n in numbers]
    dtypes = {"int": "int64", "float": "float64", "bool": "bool", "scalar": "float32"}
    for name, dtype in dtypes.items():
        assert (batch[name].dtype, batch[name].tolist()) == (dtype, [it[name] for it in expected])
    for name in expected[0]["nested"]["lists"]:
        column = batch["nested"]["lists"][name]
        assert (type(column), column) == (list, [it["nested"]["lists"][name] for it in expected])
    assert batch["nested"]["image"].shape == (6, 2, 3, 3)
    assert batch["nested"]["image"][:, 1, 2, 0].tolist() == numbers
    assert batch["nested"]["point"].tolist() == numbers


@pytest.mark.parametrize("size", [3, LARGE])
@pytest.mark.parametrize("odd_one", [0, 1, 5])
def test_values_that_differ_in_shape_or_type_are_a_list(dataset, size, odd_one):
    odd_key = first_batch(dataset, draw)[0]["__key__"][odd_one]

    def transform(sample):
        n, is_odd = number_of(sample), sample["__key__"] == odd_key
        row = numpy.frombuffer(numpy.full(size, n).tobytes(), int)  # read-only
        return {
            "shape": row[is_odd:],
            "dtype": row.astype("float32") if is_odd else row,
            "none": None if is_odd else row,
            "names": {"other" if is_odd else "row": row},
        }

    batch, numbers = first_batch(dataset, transform)
    for i, (key, n) in enumerate(zip(batch["__key__"], numbers, strict=True)):
        for name, value in transform({"__key__": key, "txt": b"caption %d" % n}).items():
            assert type(batch[name]) is list
            numpy.testing.assert_equal(batch[name][i], value)
    assert all(row.flags.writeable for row in batch["shape"])
    assert [row.dtype == "float32" for row in batch["dtype"]] == [i == odd_one for i in range(6)]


def test_a_value_that_changes_its_type_between_batches_causes_a_warning(dataset):
    def ragged(sample):
        return {"x": numpy.zeros(number_of(sample))}

    with pytest.warns(shardpack.DataWarning, match=r"batch\['x'\] was a list .* collate=") as seen:
        *_, last = Loader(dataset, 7, transform=ragged)
    assert [it.message.code for it in seen if it.category is shardpack.DataWarning] == [
        "batch_type_changed"
    ]
    assert last["x"].shape[0] == 1


@pytest.mark.parametrize("is_ragged", [False, True])
def test_a_transform_may_reuse_its_output_array(dataset, is_ragged):
    output = numpy.zeros(LARGE)

    def fill(sample):
        output[:] = number_of(sample)
        return {"x": output[is_ragged * number_of(sample) :]}

    batch, numbers = first_batch(dataset, fill)
    assert [row[0] for row in batch["x"]] == numbers


def test_the_loaders_own_entries_survive_and_can_be_changed(photos):
    options = {"decode": RandomResizedCrop(8, flip=True), "remainder": "pad"}
    loader = Loader(
        photos, 7, transform=lambda it: {"__flipped__": not it["__flipped__"]}, **options
    )
    expected = [
        {name: batch[name] for name in ("__key__", "__repeat__", "__crop__")}
        | {"__flipped__": ~batch["__flipped__"]}
        for batch in Loader(photos, 7, **options)
    ]
    assert_same(loader, expected)


def test_text_can_be_tokenised_and_padded_by_collate(dataset):
    def tokenise(sample):
        return {"ids": list(sample["txt"])}

    def pad(samples):
        ids = numpy.zeros((len(samples), max(len(it["ids"]) for it in samples)), "int32")
        for row, sample in zip(ids, samples, strict=True):
            row[: len(sample["ids"])] = sample["ids"]
        return {
            "__key__": [it["__key__"] for it in samples],
            "ids": ids,
            "noise": numpy.random.random(),
        }

    texts, noise = {}, []
    for threads in (1, 3):
        for batch in Loader(dataset, 7, transform=tokenise, collate=pad, threads=threads):
            assert batch.keys() == {"__key__", "__repeat__", "ids", "noise"}
            noise.append(batch["noise"])
            for key, row in zip(batch["__key__"], batch["ids"].tolist(), strict=True):
                texts[key] = bytes(row).rstrip(b"\0")
    assert texts == {key: sample["txt"] for key, sample in samples(dataset).items()}
    assert noise[:8] == noise[8:]


@pytest.mark.parametrize("copies_keys", [False, True])
def test_the_loaders_entries_follow_the_keys_that_collate_returns(dataset, copies_keys):
    def sort(samples):
        rows = sorted(samples, key=lambda it: (number_of(it), copies_keys or -it["__repeat__"]))
        keys = [it["__key__"].encode().decode() if copies_keys else it["__key__"] for it in rows]
        return {
            "__key__": keys,
            "n": tuple(map(number_of, rows)),
            "own": [it["__repeat__"] for it in rows],
        }

    (batch,) = Loader(dataset, 64, collate=sort, remainder="pad")
    assert batch["n"] == tuple(sorted(batch["n"]))
    assert batch["__repeat__"].tolist() == batch["own"]
    assert sum(batch["own"]) == 14


def test_audio_can_be_decoded_and_cropped(tmp_path):
    files = {}
    for n in range(12):
        with wave.open(content := io.BytesIO(), "wb") as file:
            file.setparams((1, 2, 16000, 0, "NONE", ""))
            file.writeframes(numpy.arange(17000 + 900 * n, dtype="<i2").tobytes())
        files[f"{n}.wav"] = content.getvalue()
    pack(write_tree(tmp_path / "clips", files), tmp_path / "ds")

    def decode(sample):
        with wave.open(io.BytesIO(sample["wav"])) as file:
            whole = numpy.frombuffer(file.readframes(file.getnframes()), "<i2")
        start = random.randrange(len(whole) - 16000)
        return {"whole": whole, "second": whole[start : start + 16000], "start": start}

    batches = list(Loader(tmp_path / "ds", 4, transform=decode))
    assert len(batches) == 3
    for batch in batches:
        assert (batch["second"] == batch["start"][:, None] + numpy.arange(16000)).all()
        for key, whole in zip(batch["__key__"], batch["whole"], strict=True):
            assert whole.tolist() == list(range(17000 + 900 * int(key)))


class TwoPartError(Exception):
    """Pickle cannot restore this."""

    def __init__(self, first, second):
        super().__init__(f"{first} {second}")


@pytest.mark.parametrize(
    ("raised", "cause"),
    [
        (KeyError("bad luck"), KeyError),
        (StopIteration("bad luck"), StopIteration),
        (ConnectionError("bad luck"), ConnectionError),
        (TwoPartError("bad", "luck"), RuntimeError),
    ],
)
def test_an_exception_arrives_at_its_step_with_its_key_cause_and_traceback(dataset, raised, cause):
    key = list(Loader(dataset, 4))[5]["__key__"][2]

    def unlucky_function(sample):
        if sample["__key__"] == key:
            raise raised
        return sample

    loader = Loader(dataset, 4, transform=unlucky_function, threads=3)
    with pytest.raises(TransformError, match=f"'{key}': {type(raised).__name__}: .?bad") as caught:
        list(loader)
    assert (caught.value.key, type(caught.value.__cause__)) == (key, cause)
    assert "in unlucky_function\n    raise raised" in "".join(
        traceback.format_exception(caught.value)
    )
    assert loader.state_dict()["step"] == 5


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"transform": lambda it: None}, "returned None for sample 'c.*return sample"),
        ({"transform": lambda it: (1, 2)}, "type tuple for sample 'c.*Return a dict"),
        ({"transform": lambda it: {it["__key__"]: 1}}, "only one of the samples"),
        ({"transform": lambda it: {"x": threading.Lock()}}, "cannot be sent.*lock"),
        ({"collate": lambda it: it}, "collate returned a value of type list"),
        ({"collate": lambda it: {"n": len(it)}}, 'collate returned no "__key__"'),
        ({"collate": lambda it: {"__key__": [s["__key__"] for s in it[1:]]}}, "keep each of them"),
        ({"collate": lambda it: 1 / 0}, "collate failed on the batch .* ZeroDivisionError"),
    ],
)
def test_a_wrong_result_is_refused(dataset, options, told):
    with pytest.raises(TransformError, match=told):
        list(Loader(dataset, 4, **options))


@pytest.mark.parametrize("name", ["transform", "collate"])
def test_only_a_function_is_accepted(dataset, name):
    with pytest.raises(shardpack.UsageError, match=f"{name} must be a function"):
        Loader(dataset, 4, **{name: [draw]})


def test_a_corrupt_sample_is_raised_or_replaced_as_without_a_transform(dataset):
    shard = damage(dataset, b"caption 17")
    with pytest.raises(shardpack.DataError) as caught:
        list(Loader(dataset, 4, transform=draw))
    assert (caught.value.shard, caught.value.key) == (shard.name, "c2/s17")

    loader = Loader(dataset, 4, transform=draw, on_corrupt="replace")
    with pytest.warns(shardpack.DataWarning, match="was replaced"):
        assert sum(batch["__repeat__"].sum() for batch in loader) == 1
    assert (loader.stats().replaced, [it.key for it in loader.stats().errors]) == (1, ["c2/s17"])


def test_stats_count_the_wait_for_the_transform(dataset):
    loader = Loader(dataset, 10, transform=lambda it: time.sleep(0.01) or {}, threads=1)
    list(loader)
    stats = loader.stats()
    assert stats.wait_seconds_by_stage["transform"] > 0.2
    assert sum(stats.wait_seconds_by_stage.values()) == pytest.approx(stats.wait_seconds)
