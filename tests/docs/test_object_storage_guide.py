"""Runs the commands of the guide to object storage, and the Kubernetes sample's, against mocks."""

import re

from harness import ROOT, read_tree, report, run
from hub_mock import REPOSITORY, HubMock
from stores import photos

GUIDE = (ROOT / "docs/guides/object-storage.md").read_text()


def run_lines(lines, s3, **options):
    for line in lines:
        line = re.sub(r"s3://(raw|data)/", rf"{s3.url}/\1/", line).replace("60s", "200ms")
        result = run(
            *line.replace("datasets/OWNER/NAME", REPOSITORY).split(), expect=None, **options
        )
        # A short benchmark is inconclusive.
        assert result.returncode in ((0, 3) if "shardbench" in line else (0,)), result.stderr


def test_the_guide(s3, use, dataset, tmp_path):
    s3.put_tree("raw/photos", photos(16))
    with HubMock() as hub:
        hub.commit(read_tree(dataset))
        use(s3, HF_ENDPOINT=hub.address)
        for block in re.findall(r"```sh\n(.*?)```", GUIDE, re.S):
            if "-o s3://" in block:
                s3.objects = {key: it for key, it in s3.objects.items() if key.startswith("raw/")}
            run_lines(block.splitlines(), s3, cwd=tmp_path)
    assert report("shardcheck", f"{s3.url}/data/ds")["samples"] == 16
    assert report("shardcheck", tmp_path / "from-hub")["samples"] == 24


def test_the_kubernetes_job(s3):
    s3.put_tree("raw/photos", photos(16))
    text = (ROOT / "samples/kubernetes/pack.yaml").read_text()
    plan, finish = re.findall(r"^#   (shardpack .*)", text, re.M)
    command = re.sub(r'[",]', "", re.search(r"command: \[(.*)\]", text)[1])
    pods = range(int(re.search(r"completions: (\d+)", text)[1]))
    run_lines([plan, *(command.replace("$(PART)", str(pod)) for pod in pods), finish], s3)
    assert report("shardcheck", f"{s3.url}/data/ds")["samples"] == 16
