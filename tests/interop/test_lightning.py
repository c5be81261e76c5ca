"""A bare Loader under Lightning's Trainer. Run as a program, this file trains on two ranks."""

import json
import sys
from pathlib import Path

import lightning
import pytest
import pytorch_lightning
import torch
from launch import free_port, run_python
from lightning.pytorch.callbacks import ModelCheckpoint
from torchdata.stateful_dataloader import StatefulDataLoader

from shardpack import DataWarning, Loader, Resize, UsageError

pytestmark = pytest.mark.filterwarnings("ignore:::lightning", "error:the checkpoint's run stopped")
SAMPLES = 37  # in the split "train"


def make_loader(folder, batch_size=8, **options):
    options = {"decode": Resize(4), "fields": ["cls"], "tensors": True} | options
    return Loader(folder, batch_size, split="train", **options)


def epochs_of(folder, count, batch_size=8, limit=None, **options):
    loader = make_loader(folder, batch_size, **options)
    return [batch["__key__"] for _ in range(count) for batch in list(loader)[:limit]]


def joined(batches):
    return [key for keys in batches for key in keys]


def mean_label(triples):
    return pytest.approx(sum(label for *_, label in triples) / len(triples))


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(48, 1)
        self.trained, self.validated_after = [], []

    def training_step(self, batch):
        self.trained.append(batch["__key__"])
        loss = self.layer(batch["image"].flatten(1).to(self.dtype) / 255).square().mean()
        self.log("train_label", batch["cls"].float().mean(), on_epoch=True, sync_dist=True)
        return loss

    def validation_step(self, batch):
        self.log("label", batch["cls"].float().mean(), sync_dist=True)

    def on_validation_end(self):
        if not self.trainer.sanity_checking:
            self.validated_after.append(len(self.trained))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)


def make_trainer(callbacks=(), **options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    saving = {"callbacks": list(callbacks), "enable_checkpointing": bool(callbacks)}
    return lightning.Trainer(accelerator="cpu", **quiet, **saving, **options)


def fit(train, val=None, checkpoint=None, **options):
    model = Recorder()
    make_trainer(**options).fit(model, train, val, ckpt_path=checkpoint)
    return model


def saver(folder, **when):
    return ModelCheckpoint(folder, "{step}", save_top_k=-1, auto_insert_metric_name=False, **when)


@pytest.mark.filterwarnings("error:Trying to infer")
@pytest.mark.parametrize("precision", ["32-true", "64-true"])
def test_log_weighs_each_batch_by_its_size(packed, precision):
    folder, expected = packed
    model, trainer = Recorder(), make_trainer(max_epochs=2, precision=precision)
    train = make_loader(folder)
    trainer.fit(model, train, make_loader(folder, shuffle=False))
    assert model.trained == epochs_of(folder, 2)
    assert trainer.callback_metrics["train_label_epoch"].item() == mean_label(expected["train"])
    assert trainer.callback_metrics["label"].item() == mean_label(expected["train"])


@pytest.mark.filterwarnings("error:Trying to infer")
def test_arrays_stay_numpy_by_default_as_released(packed):
    class Converting(Recorder):
        def validation_step(self, batch):
            self.log("label", torch.from_numpy(batch["cls"]).float().mean())

    loader = Loader(packed[0], 8, split="train", decode=Resize(4))
    (metrics,) = make_trainer().validate(Converting(), loader, verbose=False)
    assert metrics["label"] == mean_label(packed[1]["train"])


def test_batches_arrive_on_the_device(packed):
    class OnMeta(Recorder):
        def transfer_batch_to_device(self, batch, device, number):
            return super().transfer_batch_to_device(batch, torch.device("meta"), number)

        def validation_step(self, batch):
            self.trained.append((batch["image"].device.type, type(batch["txt"][0])))

    model, loader = OnMeta(), Loader(packed[0], 3, split="val", decode=Resize(4), tensors=True)
    make_trainer().validate(model, loader, verbose=False)
    assert model.trained == [("meta", bytes)] * 2


def test_loaders_that_are_made_for_each_epoch_follow_the_trainer(packed):
    class Reloading(Recorder):
        def train_dataloader(self):
            return make_loader(packed[0])

    model = Reloading()
    make_trainer(max_epochs=3, reload_dataloaders_every_n_epochs=1).fit(model)
    assert model.trained == epochs_of(packed[0], 3)


def test_a_hook_that_sets_the_epoch_does_no_harm(packed, tmp_path):
    class Setting(Recorder):
        def on_train_epoch_start(self):
            self.trainer.train_dataloader.set_epoch(self.current_epoch)

    fit(make_loader(packed[0]), max_epochs=1, callbacks=[saver(tmp_path)])
    model = Setting()
    make_trainer(max_epochs=3).fit(model, make_loader(packed[0]), ckpt_path=tmp_path / "5.ckpt")
    assert model.trained == epochs_of(packed[0], 3)[5:]


def with_float_pixels(sample):
    return sample | {"image": sample["image"] / 1, "extra": {"cls": sample["cls"]}}


def test_a_transform_runs_under_the_other_package_name_too(packed):
    class Predictor(pytorch_lightning.LightningModule):
        def predict_step(self, batch):
            return batch["extra"]["cls"]

    loader = make_loader(packed[0], transform=with_float_pixels)
    trainer = pytorch_lightning.Trainer(accelerator="cpu", logger=False, enable_progress_bar=False)
    labels = torch.cat(trainer.predict(Predictor(), loader)).tolist()
    assert sorted(labels) == sorted(label for *_, label in packed[1]["train"])


def test_overfitting_repeats_the_first_batches(packed):
    model = fit(make_loader(packed[0]), max_epochs=3, overfit_batches=2)
    assert model.trained == epochs_of(packed[0], 1, limit=2) * 3


@pytest.mark.parametrize("limit", [None, 3])
@pytest.mark.parametrize("end", ["max_epochs", "max_steps"])
@pytest.mark.parametrize(
    ("when", "validates"),
    [
        ({"every_n_train_steps": 1}, False),
        ({"every_n_train_steps": 1}, True),
        ({"save_on_train_epoch_end": True}, False),
        ({"save_on_train_epoch_end": True}, True),
        ({"save_on_train_epoch_end": False}, True),
    ],
    ids=str,
)
def test_every_checkpoint_resumes_at_the_exact_sample(
    packed, tmp_path, when, end, limit, validates
):
    folder = packed[0]
    expected = epochs_of(folder, 3, limit=limit)
    options = {end: 3 if end == "max_epochs" else len(expected), "limit_train_batches": limit}
    val = make_loader(folder, 20, shuffle=False) if validates else None
    used = make_loader(folder)
    assert fit(used, val, callbacks=[saver(tmp_path, **when)], **options).trained == expected
    checkpoints = sorted(tmp_path.glob("*.ckpt"))
    assert len(checkpoints) >= 3
    for number, checkpoint in enumerate(checkpoints):
        train = used if number % 2 else make_loader(folder)
        assert fit(train, val, checkpoint, **options).trained == expected[int(checkpoint.stem) :]


def test_a_checkpoint_of_a_validation_within_the_epoch_resumes(packed, tmp_path):
    def run(checkpoint=None, **options):
        loaders = make_loader(packed[0]), make_loader(packed[0], 40)
        return fit(*loaders, checkpoint, max_epochs=2, val_check_interval=2, **options).trained

    expected = run(callbacks=[saver(tmp_path)])
    for done in (2, 4, 7, 9):
        assert run(tmp_path / f"{done}.ckpt") == expected[done:]


@pytest.mark.parametrize("steps", [3, 5, 7])
def test_a_run_that_max_steps_ended_can_be_extended(packed, tmp_path, steps):
    fit(make_loader(packed[0]), max_steps=steps, callbacks=[saver(tmp_path)])
    model = fit(make_loader(packed[0]), None, tmp_path / f"{steps}.ckpt", max_steps=15)
    assert model.trained == epochs_of(packed[0], 3)[steps:]


def test_an_epoch_that_lightning_does_not_continue_is_warned_of(packed, tmp_path):
    class Stopping(Recorder):
        def on_train_batch_end(self, *_):
            self.trainer.should_stop = self.global_step == 2

    make_trainer([saver(tmp_path)], max_epochs=2).fit(Stopping(), make_loader(packed[0]))
    with pytest.warns(DataWarning, match="stopped within epoch 0"):
        model = fit(make_loader(packed[0]), None, tmp_path / "2.ckpt", max_epochs=2)
    assert model.trained == epochs_of(packed[0], 2)[5:]


def test_fabric_saves_and_loads_a_loader(packed, tmp_path):
    fabric = lightning.Fabric(accelerator="cpu")
    saved, resumed = (make_loader(packed[0]) for _ in range(2))
    first = fabric.to_device(next(iter(saved)))
    fabric.save(tmp_path / "state", {"loader": saved})
    fabric.load(tmp_path / "state", {"loader": resumed})
    assert [batch["__key__"] for batch in [first, *resumed]] == epochs_of(packed[0], 1)


@pytest.mark.parametrize(("before", "after"), [(3, 10), (10, 3)])
def test_another_batch_size_finishes_the_epoch_and_validates(packed, tmp_path, before, after):
    folder, callbacks = packed[0], [saver(tmp_path, every_n_train_steps=1)]
    first = fit(make_loader(folder, before), max_epochs=1, callbacks=callbacks).trained
    second = epochs_of(folder, 2, after)[len(make_loader(folder, after)) :]
    for done in range(1, len(first) + 1):
        loaders = make_loader(folder, after), make_loader(folder, 40)
        model = fit(*loaders, tmp_path / f"{done}.ckpt", max_epochs=2)
        rest = len(model.trained) - len(second)
        assert sorted(joined(model.trained[:rest])) == sorted(joined(first[done:]))
        assert model.trained[rest:] == second
        assert set(model.validated_after) - {0} == {rest, len(model.trained)} - {0}


def test_another_size_is_refused_if_lightning_would_miscount(packed, tmp_path):
    def wrapped(batch_size):
        return StatefulDataLoader(make_loader(packed[0], batch_size), None)

    fit(wrapped(3), max_epochs=1, callbacks=[saver(tmp_path, every_n_train_steps=5)])
    resumed = fit(wrapped(3), None, tmp_path / "5.ckpt", max_epochs=1)
    assert resumed.trained == epochs_of(packed[0], 1, 3)[5:]
    with pytest.raises(RuntimeError) as caught:  # Lightning's teardown fails in turn
        fit(wrapped(10), None, tmp_path / "5.ckpt", max_epochs=1)
    assert isinstance(caught.value.__context__, UsageError)
    assert "only training loader" in str(caught.value.__context__)


class Reporter(Recorder):
    def on_train_end(self):
        report = {"trained": self.trained, "label": self.trainer.callback_metrics["label"].item()}
        Path(f"rank{self.global_rank}.json").write_text(json.dumps(report))


def train_two_ranks(folder, strategy, checkpoint=None):
    train, val = make_loader(folder, 4), make_loader(folder, 4, shuffle=False)
    callbacks = [saver("two", every_n_train_steps=1)]
    trainer = make_trainer(callbacks, devices=2, strategy=strategy, max_epochs=2)
    if strategy == "ddp":  # an early Loader must get its ranks through a DataLoader too
        val = torch.utils.data.DataLoader(val, batch_size=None, num_workers=2)
    trainer.fit(Reporter(), train, val, ckpt_path=checkpoint)


def run_two_ranks(work, *arguments):
    run_python(__file__, *arguments, folder=work, MASTER_ADDR="127.0.0.1", MASTER_PORT=free_port())
    return [json.loads((work / f"rank{rank}.json").read_text()) for rank in range(2)]


def test_early_loaders_take_two_ranks_and_resume_on_one(packed, tmp_path):
    folder, expected = packed
    reports = run_two_ranks(tmp_path, folder, "ddp")
    for rank, report in enumerate(reports):
        assert report["trained"] == epochs_of(folder, 2, 4, rank=rank, world_size=2)
        assert report["label"] == mean_label(expected["train"])
    rest = fit(make_loader(folder, 4), None, tmp_path / "two/2.ckpt", max_epochs=1).trained
    seen = joined(reports[0]["trained"][:2] + reports[1]["trained"][:2] + rest)
    assert len(seen) == len(set(seen)) == SAMPLES


def test_one_rank_resumes_on_two_spawned_ones(packed, tmp_path):
    folder, callbacks = packed[0], [saver(tmp_path, every_n_train_steps=6)]
    first = fit(make_loader(folder, 4), max_epochs=1, callbacks=callbacks).trained[:6]
    reports = run_two_ranks(tmp_path, folder, "ddp_spawn", "6.ckpt")
    seen = joined(first + reports[0]["trained"][:-5] + reports[1]["trained"][:-5])
    assert len(seen) == len(set(seen)) == SAMPLES
    assert [report["label"] for report in reports] == [mean_label(packed[1]["train"])] * 2
    assert reports[1]["trained"][-5:] == epochs_of(folder, 2, 4, rank=1, world_size=2)[5:]


if __name__ == "__main__":
    train_two_ranks(*sys.argv[1:])
