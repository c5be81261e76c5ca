"""Adds to a wheel the licence of each Debian library that auditwheel has put into it.

Usage: wheel_notices.py WHEEL. The wheel is replaced.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def package_of(bundled: str) -> str:
    """auditwheel puts a hash into each library's name."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", bundled)
    search = ["dpkg-query", "--search", f"*/lib/*/{name}"]
    return subprocess.check_output(search, text=True).partition(":")[0]


def main() -> None:
    wheel = Path(sys.argv[1])
    tool = [sys.executable, "-m", "wheel"]
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.check_output([*tool, "unpack", "--dest", scratch, str(wheel)])
        (root,) = Path(scratch).iterdir()
        (licences,) = root.glob("*.dist-info/licenses")
        for library in root.glob("*.libs/*"):
            package = package_of(library.name)
            shutil.copyfile(f"/usr/share/doc/{package}/copyright", licences / f"{package}.txt")
        # Those files refer to the common licences' texts there.
        shutil.copytree("/usr/share/common-licenses", licences / "common-licenses")
        subprocess.check_output([*tool, "pack", "--dest-dir", str(wheel.parent), str(root)])


if __name__ == "__main__":
    main()
