"""One rule for every clip that fails in simulation: a simulated robot warns and plays it, and hardware refuses it.

The rehearsal runs in a process of its own at the lowest priority, which keeps MuJoCo's time and memory out of the
source's.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from queue import SimpleQueue

from teleop.errors import TeleopError
from teleop.human.clip import Clip

SOURCE_READY = "teleop source: ready"  # on hardware, the launch starts the other nodes when the source says this
_PR_SET_PDEATHSIG = 1


class ClipCheck:
    def __init__(self, model: str, rig: str, say: Callable[[str], None], *, hardware: bool, keep: bool = False) -> None:
        self._model, self._rig, self._say, self._hardware, self._keep = model, rig, say, hardware, keep
        self._jobs = SimpleQueue[tuple[Clip, Future[str]]]()
        self._worker: tuple[subprocess.Popen[bytes], Connection] | None = None
        threading.Thread(target=self._serve, daemon=True).start()  # the worker dies with the thread that started it

    def admit(self, clip: Clip, name: str) -> None:
        """A sources.clip.Admit. In simulation it returns at once; on hardware it waits for the verdict."""
        verdict = Future[str]()
        self._jobs.put((clip, verdict))
        if not self._hardware:
            verdict.add_done_callback(lambda _: self._warn(name, verdict))
            return
        self._say(f"Checking {name} ({clip.seconds:.0f} s) in simulation.")
        if failure := verdict.result():
            raise TeleopError(f"{name} is refused, since it fails in simulation: {failure} robot:=sim shows it.")

    def _warn(self, name: str, verdict: Future[str]) -> None:
        with suppress(TeleopError):  # an unfit model, which the policy node reports
            if failure := verdict.result():
                self._say(f"Warning: {name} fails its check, and hardware would refuse it: {failure}")

    def _serve(self) -> None:
        while True:
            if self._keep and self._worker is None:
                self._worker = self._start()
            clip, verdict = self._jobs.get()
            answer = self._ask(clip)
            if isinstance(answer, TeleopError):
                verdict.set_exception(answer)
            else:
                verdict.set_result(answer)

    def _ask(self, clip: Clip) -> str | TeleopError:
        if self._worker is None or self._worker[0].poll() is not None:
            self._worker = self._start()
        process, line = self._worker
        try:
            line.send(clip)
            return line.recv()
        except (EOFError, OSError):
            return f"the check itself died (exit status {process.wait()})."
        finally:
            if not self._keep:
                process.kill()
                process.wait()

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        ours, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-m", __name__, str(theirs.fileno()), self._model, self._rig]
            # In a group of its own, so that Ctrl-C does not look like a failed check.
            return subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], process_group=0
            ), ours


def _work(line: Connection, model: Path, rig: str) -> None:
    from teleop.control.network import Network
    from teleop.control.warm_up import warm_up_policy
    from teleop.evaluation.feasibility import check_clip
    from teleop.human.warm_up import warm_up_tracker
    from teleop.robot.simulation import Simulation

    try:
        network, simulation = Network(model), Simulation()
    except TeleopError as error:
        line.recv()
        line.send(error)
        return
    warm_up_policy(network)
    warm_up_tracker()
    ctypes.CDLL(None).malloc_trim(0)
    while True:
        line.send(str(check_clip(line.recv(), network, rig, simulation) or ""))


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    os.nice(19)
    with suppress(EOFError, ConnectionError):
        _work(Connection(int(sys.argv[1])), Path(sys.argv[2]), sys.argv[3])
