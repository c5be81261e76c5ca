"""check(): the Python form of `shardcheck`."""

from __future__ import annotations

from typing import Any, Literal, NoReturn

from ._arguments import AnyPath
from ._flags import Fraction, Names, Paths, Size, flags_of, given_options
from ._jobs import path_arguments, run_job, warn_of_findings
from ._progress import shows_progress

CHECK = ("shardcheck",)


def check(
    inputs: Paths,
    *,
    quick: bool = False,
    images: bool = False,
    media: bool = False,
    reader: Names | None = None,
    part: str | None = None,
    max_pixels: int | None = None,
    report: AnyPath | None = None,
    duplicates: Literal["exact", "near"] | None = None,
    against: Paths | None = None,
    duplicate_keys: AnyPath | None = None,
    near_bits: int | None = None,
    quality: bool = False,
    min_sharpness: float | None = None,
    min_brightness: float | None = None,
    min_contrast: float | None = None,
    annotations: bool = False,
    classes: int | AnyPath | None = None,
    max_imbalance: float | None = None,
    by: Names | None = None,
    seconds_field: str | None = None,
    verdicts: AnyPath | None = None,
    review_keys: AnyPath | None = None,
    margin: Fraction | None = None,
    sample: int | None = None,
    confidence: Fraction | None = None,
    seed: int | None = None,
    strict: bool = False,
    threads: int | None = None,
    io: Literal["auto", "uring", "threads"] | None = None,
    memory: Size | None = None,
    progress: bool | None = None,
    quiet: bool = False,
    **options: NoReturn,
) -> dict[str, Any]:
    """Verifies a dataset, shards or loose files, and can audit them, as `shardcheck` does.

    Damaged data does not raise an exception. Always look at `result["ok"]`. Keyword arguments are
    the tool's flags: `near_bits=8` is `--near-bits 8`. None selects the tool's default.

    Example:
        >>> result = shardpack.check("ds", images=True, duplicates="near")
        >>> assert result["ok"], result["findings"]

    Args:
        inputs: A dataset, shards of any format (paths, globs or brace patterns), or loose files.
        quick: Compare only sizes and counts, without reading the samples.
        images: Also validate the images, audio and video inside shards.
        media: Also validate the audio and video inside shards.
        reader: Report where these readers would lose data: "webdataset", "hf", "dali", "wids" or
            "all".
        part: Check one part of the shards. "3/8" checks every 8th shard, starting at number 3.
        max_pixels: Treat images with more pixels than this as bad. Default: 268435456.
        report: Write an HTML report with charts and thumbnails to this file.
        duplicates: "exact" finds identical samples. "near" also finds images that were re-encoded,
            resized or mirrored.
        against: Other data, such as a test set. Samples that also occur there are errors.
        duplicate_keys: Write the duplicates' keys to this file, for `shardpack remove --keys`.
        near_bits: How many of 128 hash bits may differ between near duplicates. Default: 16.
        quality: Report blurry, dark and blank images.
        min_sharpness: An image with a lower score (0 to 1) is blurry. Default: 0.35.
        min_brightness: An image with a lower score (0 to 1) is dark. Default: 0.15.
        min_contrast: An image with a lower score (0 to 1) is blank. Default: 0.01.
        annotations: Check class labels, captions, JSON and bounding boxes.
        classes: The number of classes, or a file that lists them. Default: the dataset's own list.
        max_imbalance: Warn if the largest class is more than this many times the size of the
            smallest. Default: 10.
        by: Break the results down by these: "cls", "split", a field, or a key in a JSON field.
        seconds_field: The field that gives the time spent labelling. Default: "lead_time".
        verdicts: A table of reviewed samples, with a key and a verdict ("ok" or "error") per row.
        review_keys: Write the samples to review in each group to this CSV file.
        margin: The margin of error that a review should reach, as 0.05 or "5%" (the default).
        sample: Check only this many random samples, and estimate the error rate from them.
        confidence: The confidence level of all intervals, as 0.95 or "95%" (the default).
        seed: The seed for `sample` and `review_keys`. Default: 0.
        strict: Make `result["ok"]` false for warnings as well as for errors.
        threads: The number of CPU threads. Default: all CPUs that this process may use.
        io: The I/O engine. Default: "auto".
        memory: The memory budget, such as "2G". Default: "1G", or half of the cgroup's memory
            limit if that is less.
        progress: Whether to draw a progress bar on sys.stderr. Default: only on a terminal or in
            a Jupyter notebook.
        quiet: True has the same effect as progress=False. Warnings are still issued.
        **options: Other spellings of the tool's flags. Type checkers reject these, so that they
            can catch misspelled arguments.

    Returns:
        The tool's JSON result as a dict. "ok" is false if the check found an error, and "findings"
        lists the errors, warnings and notes.

    Raises:
        UsageError: An argument is wrong.
        Error: The check could not run, for example because an input cannot be read.

    Warns:
        DataWarning: Once for each kind of warning that the tool reports.
    """
    given = given_options(check, locals())
    paths = path_arguments("inputs", inputs)
    result = run_job(CHECK, paths, flags_of("check", CHECK, given), shows_progress(progress, quiet))
    warn_of_findings(result, {"warning"})
    return result
