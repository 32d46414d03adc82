"""kill -9 at random instants, while two busy queues share four GPUs."""

import json
import os
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import List, Optional

from ledger import Ledger, Order, order
from world import Options, Process, Queue, World, proc_words, require, send

ROLES = {"_daemon": "daemons", "_supervise": "supervisors", "_sample": "samplers"}
KINDS = [*ROLES.values(), "clients"]
BACKLOG = 6


def random_order(dice: random.Random) -> Order:
    return order(dice.choice([0, 0.02, 0.1, 0.4]), dice.choice([0, 0, 0, 3]), dice.random() < 0.3)


def keep_submitting(ledger: Ledger, dice: random.Random, over: threading.Event) -> None:
    while not over.is_set():
        status = ledger.queue.attempt("status", "--json")
        require(status.returncode <= 0, status)
        if status.returncode == 0 and json.loads(status.stdout)["counts"]["queued"] < BACKLOG:
            orders = [random_order(dice) for _ in range(dice.choice([1, 1, 4]))]
            options = dice.choice([[], [], [], ["-g", "2"], ["--cpu"]])
            require(ledger.add(orders, *options) <= 0, f"refused: {orders}")
        else:
            over.wait(0.05)


def keep_running(ledger: Ledger, dice: random.Random, over: threading.Event) -> None:
    while not over.is_set():
        ledger.run(random_order(dice))


def keep_cancelling(ledger: Ledger, dice: random.Random, over: threading.Event) -> None:
    """These never end by themselves, so a cancel that gets lost leaves the queue stuck."""
    while not over.is_set():
        endless = order(3600)
        status = ledger.add([endless], "--name", endless.label, "--priority", "1")
        require(status <= 0, ledger.complaint)
        over.wait(dice.uniform(0, 0.4))
        ledger.cancel(endless)


def kind_of(process: Process) -> Optional[str]:
    if len(process.argv) < 2 or process.argv[0] != "gslot":
        return None
    return ROLES.get(process.argv[1], "clients")


def stat_of(pid: int) -> List[str]:
    """The fields after the name: state, parent and so on."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return ["Z", "0"]


def supervised_jobs(pid: int) -> List[int]:
    with suppress(OSError):
        files = [Path(os.readlink(fd)) for fd in Path(f"/proc/{pid}/fd").iterdir()]
        return [int(file.name.split("-")[0]) for file in files if file.suffix == ".journal"]
    return []


def strike(victim: Process, ledger: Ledger) -> bool:
    """Freezes it first, to learn whose supervisor it is at the instant of its death."""
    if not send(victim.pid, signal.SIGSTOP):
        return False
    while stat_of(victim.pid)[0] not in "TZX":
        time.sleep(0.001)
    # Between fork and exec, a job still looks like its supervisor.
    is_job = proc_words(int(stat_of(victim.pid)[1]), "cmdline") == victim.argv
    if is_job or proc_words(victim.pid, "cmdline") != victim.argv:
        send(victim.pid, signal.SIGCONT)
        return False
    if kind_of(victim) == "supervisors":
        ledger.orphaned.update(supervised_jobs(victim.pid))
    return send(victim.pid, signal.SIGKILL)


def random_kills(options: Options) -> str:
    dice = options.random
    plan = KINDS * (250 if options.full else 40)
    dice.shuffle(plan)
    over = threading.Event()
    with ThreadPoolExecutor(6) as pool, World(gpus=4) as world:
        ledgers = {str(each.home): Ledger(each) for each in (Queue(world, "a"), Queue(world, "b"))}
        users = [pool.submit(work, ledger, random.Random(dice.random()), over)
                 for ledger in ledgers.values()
                 for work in (keep_submitting, keep_running, keep_cancelling)]
        try:
            for kind in plan:
                time.sleep(dice.uniform(0, 0.1))
                choice = dice.random()
                while not any(user.done() for user in users):
                    victims = [each for each in world.processes() if kind_of(each) == kind]
                    victim = victims[int(choice * len(victims))] if victims else None
                    if victim and strike(victim, ledgers[victim.home]):
                        break
        finally:
            over.set()
        for user in users:
            user.result()
        jobs = [job for ledger in ledgers.values() for job in ledger.settle()]
    killed = ", ".join(f"{count} {kind}" for kind, count in sorted(Counter(plan).items()))
    lost = sum(job["reason"] == "lost" for job in jobs)
    return f"killed {killed}; {len(jobs)} jobs, {lost} of them `lost` with their own supervisor"
