import pytest
from nvidia import dali


@pytest.mark.parametrize("with_index", [False, True])
def test_dali_gets_every_byte(packed, with_index):
    folder, expected = packed
    shards = sorted(folder.glob("train-*.tar"))
    indexes = [str(folder / ".shardpack" / f"{shard.stem}.dali") for shard in shards]

    @dali.pipeline_def(batch_size=1, num_threads=1, device_id=None)
    def read():
        outputs = dali.fn.readers.webdataset(
            paths=list(map(str, shards)),
            index_paths=indexes if with_index else [],
            ext=["jpg", "txt", "cls"],
            missing_component_behavior="error",
            name="reader",
        )
        return tuple(outputs)

    pipeline = read()
    pipeline.build()
    found = []
    for _ in range(pipeline.epoch_size("reader")):
        image, caption, label = (batch.at(0).tobytes() for batch in pipeline.run())
        found.append((image, caption.decode(), int(label)))
    assert sorted(found) == expected["train"]
