"""Names the host's Python and its packages. It imports none of them, which could take long."""

import re
import sys
from importlib import metadata

from step import figure

if __name__ == "__main__":
    figure("Python", f"{sys.version.split()[0]} at {sys.executable}")
    versions = {str(it.metadata["Name"]).lower(): it.version for it in metadata.distributions()}
    for name in ("numpy", "torch", "torchvision"):
        figure(name, f"version {versions[name]}" if name in versions else "not installed")
    dali = [f"{name} {version}" for name, version in versions.items() if "dali" in name]
    figure("DALI", ", ".join(dali) or "not installed")
    for name in sorted(filter(re.compile("nvidia|cuda").search, versions)):
        print(name, versions[name])
