"""Groups the findings of an audit by sample."""

from pathlib import Path


def by_sample(found):
    """For each sample's stem, the codes of its findings."""
    result = {}
    for finding in found["findings"]:
        if name := finding.get("key") or finding.get("path"):
            result.setdefault(Path(name).stem, set()).add(finding["code"])
    return result
