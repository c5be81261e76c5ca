"""pack(): the Python form of `shardpack pack`."""

from __future__ import annotations

from typing import Any, Literal, NoReturn

from ._arguments import AnyPath, text
from ._flags import Fraction, Names, Pairs, Paths, Size, flags_of, given_options
from ._jobs import path_arguments, run_job, warn_of_writing
from ._progress import shows_progress

PACK = ("shardpack", "pack")


def pack(
    sources: Paths,
    output: AnyPath,
    *,
    labels: Literal["dirs", "none"] | None = None,
    classes: AnyPath | None = None,
    class_order: Literal["bytes", "natural"] | None = None,
    split: str | None = None,
    splits: Literal["dirs", "none"] | None = None,
    split_column: str | None = None,
    split_list: Pairs | None = None,
    val: Fraction | None = None,
    include: Names | None = None,
    exclude: Names | None = None,
    files_from: AnyPath | None = None,
    require: Names | None = None,
    dedup: bool = False,
    max_skipped: int | str | None = None,
    layout: Literal["yolo", "voc", "coco", "cityscapes", "librispeech"] | None = None,
    pair_folder: Names | Pairs | None = None,
    suffix: Names | Pairs | None = None,
    field: Pairs | None = None,
    compound: Names | None = None,
    same_stem: Literal["pair", "separate"] | None = None,
    archives: Literal["open", "keep"] | None = None,
    strip: int | None = None,
    zip_encoding: str | None = None,
    max_expansion: int | None = None,
    table: Paths | None = None,
    folder_table: Names | None = None,
    coco: Paths | None = None,
    path_column: str | None = None,
    column: Pairs | None = None,
    repeated_rows: Literal["skip", "first", "all"] | None = None,
    separator: Literal["comma", "semicolon", "tab", "bar", "space"] | None = None,
    quotes: Literal["csv", "text"] | None = None,
    encoding: str | None = None,
    images: Literal["check", "trust", "fix", "encode"] | None = None,
    resize: int | None = None,
    max_side: int | None = None,
    quality: int | None = None,
    image_field: str | None = None,
    background: str | None = None,
    orient: bool | None = None,
    allow_misaligned: bool = False,
    min_side: int | None = None,
    max_aspect: float | None = None,
    max_pixels: int | None = None,
    media: Literal["check", "trust"] | None = None,
    min_duration: float | str | None = None,
    max_duration: float | str | None = None,
    shards: int | None = None,
    shard_size: Size | None = None,
    ranks: int | None = None,
    workers: int | None = None,
    even: bool = False,
    order: Literal["shuffle", "name"] | None = None,
    seed: int | None = None,
    to: Literal["webdataset", "tfrecord", "mds", "parquet"] | None = None,
    compress: Literal["none", "zstd", "gzip"] | None = None,
    level: int | None = None,
    raw: Names | None = None,
    overwrite: bool = False,
    resume: bool = False,
    dry_run: bool = False,
    strict: bool = False,
    scratch: AnyPath | None = None,
    threads: int | None = None,
    io: Literal["auto", "uring", "threads"] | None = None,
    memory: Size | None = None,
    progress: bool | None = None,
    quiet: bool = False,
    **options: NoReturn,
) -> dict[str, Any]:
    """Packs folders, archives or files into a new dataset, as `shardpack pack` does.

    Files with the same name and different extensions, such as `a.jpg` and `a.txt`, form one
    sample. Each file is a field of that sample. Keyword arguments are the tool's flags:
    `shard_size="1G"` is `--shard-size 1G`. None selects the tool's default.

    Example:
        >>> result = shardpack.pack("photos", "ds", labels="dirs", val="10%", resize=256)

    Args:
        sources: The folders, archives or files to pack. They are never modified.
        output: The folder of the new dataset.
        labels: "dirs" uses each file's first folder as its class, stored in the field `cls`.
        classes: A file that lists the classes, one per line. Its order sets their numbers.
        class_order: "natural" numbers class 2 before class 10. Default: "bytes".
        split: The name of the split. Default: "train".
        splits: "dirs" uses each file's first folder as its split, as in `train/` and `val/`.
        split_column: The table column that gives each sample's split.
        split_list: For each split, a file that lists its samples, such as {"val": "val.txt"}.
        val: The fraction of the training samples to move to the split "val", as 0.1 or "10%".
        include: Pack only files that match one of these glob patterns.
        exclude: Leave out files and folders that match one of these glob patterns.
        files_from: A file that lists the files to pack.
        require: Skip samples that do not have all of these fields, such as ["jpg", "txt"].
        dedup: Keep only one sample of each group of exact duplicates.
        max_skipped: Fail if more samples than this are skipped, as 50 or "2%". Default: 100 or
            1%, whichever is larger.
        layout: Pack a dataset that is arranged like this one, with its splits and class names.
        pair_folder: Folder names to ignore when pairing files, each with a field for its files or
            "", such as {"images": "", "masks": "mask"}.
        suffix: The same for endings of base names, such as {"_seg": "mask"}.
        field: The field name for the files of a source, such as {"masks": "mask"}.
        compound: Multi-part extensions to treat as one field, such as "seg.png".
        same_stem: Whether `a.jpg` and `a.png` are one sample ("pair") or two ("separate").
        archives: Whether to "open" archives found inside a source, or "keep" them as files.
        strip: How many leading folders to remove from the paths in a source archive.
        zip_encoding: The encoding of file names in old zip files, such as "gbk".
        max_expansion: Let inputs expand to at most this many times their size. Default: 100.
        table: Files with labels or captions, such as CSV, TSV, JSON or JSON Lines.
        folder_table: Patterns for tables in the sources, each for the files in its own folder.
        coco: COCO annotation files. Each image gets its annotations in the field `json`.
        path_column: The table column that contains the file paths. Default: detected.
        column: Table columns to store as fields, such as {"caption": "txt"}. Other columns go to
            the field `json`.
        repeated_rows: What to do with a file that has several different rows. Default: "skip".
        separator: The character between table cells. Default: detected.
        quotes: Whether quotes in a table enclose cells ("csv", the default) or are plain "text".
        encoding: The text encoding of tables, such as "shift_jis". Default: detected.
        images: "check" validates images and skips bad ones (the default). "trust" does not look
            at them. "fix" also repairs images that trouble common loaders. "encode" makes JPEGs.
        resize: Shrink images so that the shorter side is at most this many pixels.
        max_side: Shrink images so that the longer side is at most this many pixels.
        quality: The quality of rewritten JPEGs, 1 to 100. Default: 90, or 95 with images="fix".
        image_field: Which image to rewrite or filter by, if a sample has several.
        background: The colour that replaces transparency. Default: "white".
        orient: False keeps the EXIF orientation as a tag. By default, rewritten images are rotated.
        allow_misaligned: Leave masks and boxes unchanged when their image is resized or rotated.
        min_side: Skip images with a side shorter than this many pixels.
        max_aspect: Skip images whose longer side is more than this many times the shorter one.
        max_pixels: Treat images with more pixels than this as bad. Default: 268435456.
        media: "check" validates audio and video and skips damaged files, and "trust" does not. By
            default they are checked if images are.
        min_duration: Skip audio and video that is shorter than this many seconds.
        max_duration: Skip audio and video that is longer than this many seconds.
        shards: The number of shards. Use this or `shard_size`.
        shard_size: The target shard size, such as "1G". Default: "256M", with the number of shards
            rounded up to a multiple of 8.
        ranks: The number of training processes. The number of shards becomes a multiple of
            `ranks * workers`.
        workers: The number of data loader workers in each training process.
        even: Drop a few samples so that all training shards have the same number of samples.
        order: Store the samples shuffled (the default), or sorted by name.
        seed: The seed for the shuffle. Default: 0.
        to: The shard format. Default: "webdataset".
        compress: The shard compression. It helps with text and arrays, but not with JPEGs.
        level: The compression level. Default: 3 for zstd, 6 for gzip.
        raw: Fields to store as bytes, not as numbers or text, in formats that have typed columns.
        overwrite: Replace the dataset in `output`, once the new one is complete.
        resume: Continue an interrupted run in `output`, if there is one.
        dry_run: Only return the plan and suggested options. Write nothing to `output`.
        strict: Fail at the first warning, and leave `output` unchanged.
        scratch: The folder for temporary files. Default: inside `output`.
        threads: The number of CPU threads. Default: all CPUs that this process may use.
        io: The I/O engine. Default: "auto".
        memory: The memory budget, such as "2G". Default: "1G", or half of the cgroup's memory
            limit if that is less.
        progress: Whether to draw a progress bar on sys.stderr. Default: only on a terminal or in
            a Jupyter notebook.
        quiet: True has the same effect as progress=False. Warnings are still issued.
        **options: Other spellings of the tool's flags, such as `no_orient=True`. Type checkers
            reject these, so that they can catch misspelled arguments.

    Returns:
        The tool's JSON result as a dict, with keys such as "samples", "shards", "skipped",
        "fields", "classes" and "findings".

    Raises:
        UsageError: An argument is wrong, or `output` is not empty.
        DataError: The data cannot be packed, for example because too many samples are bad.
        Error: An I/O error occurred.

    Warns:
        DataWarning: Once for each kind of problem that the tool reports, and if samples were
            skipped.
    """
    given = given_options(pack, locals())
    folder = text("output", output)
    flags = flags_of("pack", PACK, given) | {"output": [f"--output={folder}"]}
    paths = path_arguments("sources", sources)
    report = run_job(PACK, paths, flags, shows_progress(progress, quiet))
    warn_of_writing(report, folder)
    return report
