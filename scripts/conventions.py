"""Checks the conventions of the C++ code that neither the compiler nor clang-tidy can.

Usage: conventions.py FILE..., with paths relative to the project's root.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

PRODUCT = ("formats/", "lib/", "python/", "tools/")
# The job-level public headers are for the jobs, and for the pipeline that they share.
BELOW_JOBS = re.compile(r"formats/|lib/(?!include/|jobs/|pipeline/)")
JOB_HEADER = re.compile(r"#include <shard/(audit|check|cluster|convert|edit|pack|replay)\.h>")
DEFINITION = re.compile(
    r"^( *)(?:class|struct|enum class|enum|union) ([\w:]+)(?: final)? [:{]", re.M
)
GENERIC_NESTED_NAMES = {"Options", "State"}


def type_names(path: str, text: str) -> Iterator[str]:
    """In the product a name has one meaning. In tests, it must only not clash when linked."""
    for definition in DEFINITION.finditer(text):
        indent, name = definition.groups()
        if path.startswith(PRODUCT):
            if (short := name.rpartition("::")[2]) not in GENERIC_NESTED_NAMES:
                yield short
        elif not indent:
            before = text[: definition.start()]
            if before.count("\nnamespace {") == before.count("\n}  // namespace\n"):
                yield name


def faults(paths: list[str]) -> Iterator[str]:
    files_by_type = defaultdict(set)
    for path in paths:
        text = Path(path).read_text()
        if not text.startswith("// "):
            yield f"{path}: its first line must be a comment that says what the file is for"
        if BELOW_JOBS.match(path) and (header := JOB_HEADER.search(text)):
            yield f"{path}: only jobs may `{header[0]}`; take a smaller header, or own options"
        for name in type_names(path, text):
            files_by_type[name].add(path)
    for name, files in files_by_type.items():
        if len(files) > 1:
            yield f"{name} is defined in {' and '.join(sorted(files))}; rename one"


if __name__ == "__main__":
    sys.exit("\n".join(faults(sys.argv[1:])) or None)
