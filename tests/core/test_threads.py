import os
import threading

import pytest

from gazerig.core.threads import in_threads


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)


def test_jobs_run_side_by_side_and_results_keep_their_order():
    second_is_done = threading.Event()

    def job(item, tell):
        if item == 0:
            assert second_is_done.wait(10)
        second_is_done.set()
        return item * item

    assert list(in_threads(job, range(20))) == [item * item for item in range(20)]


def test_all_that_jobs_tell_is_heard_in_the_callers_thread():
    heard = []
    list(
        in_threads(
            lambda item, tell: tell(item), range(50), lambda news: heard.append((news, threading.get_ident()))
        )
    )
    assert sorted(heard) == [(item, threading.get_ident()) for item in range(50)]


def test_ctrl_c_ends_jobs_that_would_never_end():
    def endless(item, tell):
        while True:
            tell(item)

    def interrupt(news):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(in_threads(endless, range(9), interrupt))
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("gazerig-analysis")]


def test_the_first_failure_in_order_is_the_one_raised():
    def job(item, tell):
        if item >= 3:
            raise ValueError(item)

    with pytest.raises(ValueError, match="3"):
        list(in_threads(job, range(9)))
