"""A wall clock that is set while jobs run and wait."""

import json

from ledger import Ledger, order
from world import Options, Queue, World, eventually, require

YEAR = 365 * 86400


def set_clock(seconds: int, restart: bool) -> None:
    with World(gpus=1, faults=True) as world:
        ledger = Ledger(Queue(world))
        ledger.add([order(0.5), order(), order()], "--stagger", "0.2s", "--time", "1h")
        eventually(lambda: world.lines("begun"), "the first job has begun")

        other = Queue(world, "other")
        other.do("add", "--cpu", "--retries", "forever", "test", "-e", "mended")

        def rests() -> bool:
            job = json.loads(other.do("show", "--json", "1"))
            return bool(job["attempts"] >= 3 and job["state"] == "queued")

        eventually(rests, "the failing job waits for its next attempt")
        if restart:
            other.do("daemon", "stop")
        world.steer("clock", str(seconds))
        (world.root / "mended").touch()
        ledger.add([order()])
        require(other.drain()[0]["state"] == "succeeded", "the retry did not succeed")
        for view in "status", "ls", "events":
            ledger.queue.do(view)
        ledger.settle()


def wrong_clock(_: Options) -> str:
    set_clock(-YEAR, restart=False)
    set_clock(-YEAR, restart=True)
    set_clock(YEAR, restart=False)
    return "a year back and a year on, under time limits, staggered starts and retries"
