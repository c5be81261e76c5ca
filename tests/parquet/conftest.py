"""Lets these tests import pyarrow from the wheel that `./dev arrow` unpacks for the component."""

import sys

from harness import BUILD

sys.path.append(str(BUILD.parent / "arrow"))
