"""Prompts from their arrival to their end. A thread of its own makes and checks their motion, in order."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from queue import SimpleQueue

from teleop.control.prompts import LONGEST_PROMPT, Outcome, State, one_line
from teleop.errors import TeleopError
from teleop.human.clip import Clip
from teleop.sources.clip import Admit
from teleop.sources.text.protocol import Generator

MOST_WAITING = 8  # with the one that plays
_PAST_SHOWN = 4


@dataclass(eq=False)
class Job:
    prompt: str
    outcome: Outcome
    clip: Clip | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)


class PromptQueue:
    """`tell` gets each change, and all the recent outcomes. Any thread may call any method."""

    def __init__(self, generator: Generator, admit: Admit, tell: Callable[[Outcome, list[Outcome]], None]) -> None:
        self._generator, self._admit, self._tell = generator, admit, tell
        self._lock, self._count = threading.RLock(), 0
        self._waiting, self._past = deque[Job](), deque[Outcome](maxlen=_PAST_SHOWN)
        self._closed = ""  # why it takes no prompts
        self._unmade = SimpleQueue[Job | None]()
        self._maker = threading.Thread(target=self._make_all, daemon=True)
        self._maker.start()

    def __len__(self) -> int:
        return len(self._waiting)

    def submit(self, prompt: str) -> None:
        with self._lock:
            if job := self._enter(prompt):
                self._unmade.put(job)

    def submit_and_wait(self, prompt: str) -> None:
        """For the launch's own prompt, whose refusal is an error."""
        if reason := _unfit(prompt):
            raise TeleopError(reason)
        if job := self._enter(prompt):
            self._make(job)

    def start_next(self) -> Job | None:
        with self._lock:
            job = self._waiting[0] if self._waiting else None
            if job is None or job.outcome.state != "queued":
                return None
            self._mark(job, "playing")
            return job

    def finish(self, job: Job) -> None:
        self._mark(job, "done")

    def drop_all(self, reason: str) -> None:
        with self._lock:
            for job in list(self._waiting):
                self._mark(job, "dropped", reason)

    def close(self, reason: str) -> None:
        """Refuse new prompts, giving the reason; or take them again, with none."""
        with self._lock:
            self._closed = reason

    def shut_down(self) -> None:
        """Ends a generator that is still running."""
        with self._lock:
            self.close("The launch has ended.")
            self.drop_all(self._closed)
        self._unmade.put(None)
        self._maker.join(1.0)

    def _enter(self, prompt: str) -> Job | None:
        with self._lock:
            self._count += 1
            job = Job(prompt, Outcome(self._count, one_line(prompt), "preparing"))
            full = f"The queue is full: it holds {MOST_WAITING}." if len(self._waiting) >= MOST_WAITING else ""
            reason = self._closed or full or _unfit(prompt)
            self._waiting.append(job)
            self._mark(job, "refused" if reason else "preparing", reason)
            return None if reason else job

    def _make_all(self) -> None:
        while job := self._unmade.get():
            try:
                if not job.cancelled.is_set():
                    self._make(job)
            except Exception as error:  # or every later prompt would wait for ever
                self._mark(job, "refused", str(error) if isinstance(error, TeleopError | OSError) else repr(error))

    def _make(self, job: Job) -> None:
        motion = self._generator.generate(job.prompt, job.cancelled)
        self._admit(motion.clip, f"“{job.outcome.text}”")
        job.clip = motion.clip
        self._mark(job, "queued", motion.words)

    def _mark(self, job: Job, state: State, detail: str = "") -> None:
        with self._lock:
            if job.cancelled.is_set():
                return
            job.outcome = replace(job.outcome, state=state, detail=one_line(detail, 2000) or job.outcome.detail)
            if state in ("done", "refused", "dropped"):
                job.cancelled.set()
                self._waiting.remove(job)
                self._past.append(job.outcome)
            recent = [*self._past, *(each.outcome for each in self._waiting)]
            self._tell(job.outcome, sorted(recent, key=lambda outcome: outcome.number))


def _unfit(prompt: str) -> str:
    if len(prompt) > LONGEST_PROMPT:
        return f"A prompt may have {LONGEST_PROMPT} characters, and this one has more."
    if not any(letter.isalnum() for letter in prompt):
        return "The prompt names no motion."
    return "" if "".join(prompt.split()).isprintable() else "The prompt holds characters that cannot be printed."
