import operator
import os
import subprocess
import sys
from functools import partial

import psutil
import pytest

from teleop.batch import Failure, run_all
from teleop.errors import TeleopError


def test_results_keep_their_order_and_a_failure_its_place():
    results = run_all(int, ["1", "x", "3"], jobs=1)
    assert results[::2] == [1, 3] and "ValueError" in results[1].message
    assert run_all(int, []) == []


def test_a_process_that_dies_loses_one_item():
    results = run_all(operator.call, [os.getpid, partial(os._exit, 1), partial(int, "x"), os.getpid], jobs=2)
    assert [isinstance(result, Failure) for result in results] == [False, True, True, False]
    assert "died" in results[1].message and os.getpid() not in results


def test_no_jobs_is_refused():
    with pytest.raises(TeleopError, match="at least 1"):
        run_all(int, ["1"], jobs=0)


def test_workers_end_with_a_killed_parent():
    job = "import os, time; os.write(1, b'%d\\n' % os.getpid()); time.sleep(300)"
    program = f"from teleop.batch import run_all; run_all(exec, [{job!r}] * 2, jobs=2)"
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        parent.kill()
        try:
            assert parent.communicate(timeout=30)[0] == b""  # the pipe stays open while a worker lives
        except subprocess.TimeoutExpired:
            for worker in workers:
                worker.kill()
            raise
