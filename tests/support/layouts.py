"""Builds folder layouts in miniature from patterns such as `{train,val}/{1..3}.jpg`."""

import io
import re
import wave

from harness import report, write_tree
from images import tiny


def silence():
    out = io.BytesIO()
    with wave.open(out, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(800))
    return out.getvalue()


CONTENTS = {"jpg": tiny("JPEG"), "jpeg": tiny("JPEG"), "png": tiny("PNG"), "wav": silence()}


def expand(patterns):
    """The names that a shell makes of these words."""
    names = []
    for word in patterns.split():
        if not (braces := re.search(r"\{([^{}]*)\}", word)):
            names.append(word)
            continue
        first, dots, last = braces[1].partition("..")
        for choice in range(int(first), int(last) + 1) if dots else braces[1].split(","):
            names += expand(f"{word[: braces.start()]}{choice}{word[braces.end() :]}")
    return list(dict.fromkeys(names))


def content_of(name):
    """Sound media, or else the file's own name, as JSON where that is needed."""
    extension = name.rpartition(".")[2].lower()
    return CONTENTS.get(extension, (f'"{name}"' if extension == "json" else name).encode())


def write_layout(folder, patterns, texts=None):
    files = {name: content_of(name) for name in expand(patterns)}
    return write_tree(folder, files | {name: text.encode() for name, text in (texts or {}).items()})


def pack_in(folder, arguments, **options):
    """Packs into `ds`, with paths that are relative to the folder."""
    words = [name for word in arguments.split() for name in expand(word)]
    return report("shardpack", "pack", *words, "-o", "ds", cwd=folder, **options)


def warnings_of(result):
    """The first message of each code, less those on the names that Hugging Face knows."""
    return {
        finding["code"]: f"{finding.get('path', '')}: {finding['message']}"
        for finding in reversed(result["findings"])
        if finding["severity"] != "note" and not finding["code"].startswith("reader_")
    }
