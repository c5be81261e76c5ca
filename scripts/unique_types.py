"""Fails if two files define a type of one qualified name.

The linker would keep one of their inline functions for both, and no compiler warns of it. This
relies on clang-format's layout, in which a namespace's members start at the margin.

Usage: unique_types.py FILE...
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

NAMESPACE = re.compile(r"namespace ([\w:]*) ?\{$")
DEFINITION = re.compile(r"(?:class|struct|enum class|enum|union) ([\w:]+)(?: final)? [:{]")


def shared_types(path: Path) -> Iterator[str]:
    namespaces: list[str] = []
    for line in path.read_text().splitlines():
        if opened := NAMESPACE.match(line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif (defined := DEFINITION.match(line)) and all(namespaces):
            yield "::".join([*namespaces, defined[1]])


def main() -> int:
    files = defaultdict(set)
    for path in sys.argv[1:]:
        for name in shared_types(Path(path)):
            files[name].add(path)
    clashes = {name: paths for name, paths in files.items() if len(paths) > 1}
    for name, paths in clashes.items():
        print(f"{name} is defined in {' and '.join(sorted(paths))}; rename one", file=sys.stderr)
    return 1 if clashes else 0


if __name__ == "__main__":
    sys.exit(main())
