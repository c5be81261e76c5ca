import argparse
import itertools
import os
import tempfile
from pathlib import Path

from bench.audit_races import auditing, searching
from bench.conversion_races import adopting, compressing, converting
from bench.corpora import load_photographs, make_photos, make_small
from bench.image_races import decoding, resizing, validating
from bench.input_races import annotating, joining, unarchiving
from bench.loader_races import cropping, loading
from bench.measure import Table, can_drop_caches
from bench.races import packing, reading
from bench.scale_races import delaying, planning, scaling, serial_share
from bench.stage import Stage

ALL = [packing, joining, unarchiving, annotating, reading, decoding, validating, resizing]
ALL += [converting, adopting, compressing, loading, cropping, auditing, serial_share]
RACES = {race.__name__: race for race in ALL}
OWN_CORPUS = {race.__name__: race for race in [scaling, planning, delaying, searching]}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("photographs", nargs="?", type=Path, help="a folder of JPEGs")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "--disk", type=Path, help="a folder on the disk to measure, with 35 GB free"
    )
    parser.add_argument(
        "--tmpfs", type=Path, default=Path("/dev/shm"), help="one in memory, with 8"
    )
    parser.add_argument("--race", choices=RACES | OWN_CORPUS, action="append", help="only these")
    parser.add_argument("--corpus", choices=["photos", "small"], help="only this corpus")
    parser.add_argument("--storage", choices=["disk", "tmpfs"], help="only this storage")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="of the corpora's sizes")
    return parser.parse_args()


def main():
    args = parse_arguments()
    photographs = load_photographs(args.photographs, args.build)
    table = Table(args.rounds)
    corpora = [args.corpus] if args.corpus else ["photos", "small"]
    storages = [args.storage] if args.storage else ["disk", "tmpfs"]
    chosen = args.race or [*RACES, *OWN_CORPUS]
    races = [RACES[name] for name in chosen if name in RACES]
    for name, storage in itertools.product(corpora, storages) if races else []:
        parent = args.tmpfs if storage == "tmpfs" else args.disk or args.build
        with tempfile.TemporaryDirectory(prefix="bench-", dir=parent) as scratch:
            folder = Path(scratch) / name
            if name == "photos":
                corpus = make_photos(folder, int(20_000 * args.scale), photographs)
            else:
                corpus = make_small(folder, int(200_000 * args.scale))
            for race in races:
                race(table, Stage(args.build, corpus, cold=storage == "disk"))
    for name in filter(OWN_CORPUS.get, chosen):
        with tempfile.TemporaryDirectory(prefix="bench-", dir=args.disk or args.build) as scratch:
            OWN_CORPUS[name](table, args.build, Path(scratch), args.scale)

    kind = "real" if args.photographs else "made-up"
    print(f"\n{len(os.sched_getaffinity(0))} CPUs, {len(photographs)} {kind} photographs.")
    print(f"Medians of {args.rounds} rounds; a ratio is the peer's time over ours.")
    if not can_drop_caches():
        print("Without root only file contents could be made cold, not folders and inodes.")
    print()
    table.show()


main()
