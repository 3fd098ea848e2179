"""The queues, on a real Redis."""

import json
import threading
import time

import pytest
import redis

from bot.service import jobs as module
from bot.service.jobs import Job, Jobs
from bot.store.queues import Queues
from bot.store.store import Store
from tests.lab.processes import wait_for


class Recording:
    def __init__(self):
        self.ran, self.told, self.threads = [], [], []

    def run(self, job):
        self.ran.append(job.id)

    def tell(self, job, problem):
        self.told.append(job.id)
        self.threads.append(threading.current_thread())


@pytest.fixture
def queues(redis_server):
    return Queues(Store(redis_server.url).link)


@pytest.fixture
def jobs(queues):
    made = Jobs(queues)
    made.handler = Recording()
    return made


def job(name, **fields):
    return Job(id=name, kind="question", cluster="a", request={}, **fields)


def serve_all(jobs):
    stop = jobs.serve(["a"])
    wait_for(lambda: not jobs.open(["a"]).total())
    stop(0)


def test_a_full_queue_refuses_without_making_its_caller_wait_for_slack(jobs, monkeypatch):
    monkeypatch.setattr(module, "MOST_OPEN", 1)
    jobs.submit(job("first"))
    jobs.submit(job("surplus"))
    serve_all(jobs)
    assert (jobs.handler.ran, jobs.handler.told) == (["first"], ["surplus"])
    assert jobs.handler.threads != [threading.current_thread()]


def test_a_request_that_is_too_old_or_keeps_killing_workers_is_told_and_not_run(jobs, queues):
    for _ in range(module.MOST_TRIES):
        queues.count_try("deadly")
    for each in (job("deadly"), job("old", queued_at=time.time() - 3600), job("plain")):
        jobs.submit(each)
    serve_all(jobs)
    assert (jobs.handler.ran, sorted(jobs.handler.told)) == (["plain"], ["deadly", "old"])


def test_whoever_asks_about_a_cluster_without_a_worker_is_told_and_stays_queued(jobs, monkeypatch):
    monkeypatch.setattr(module, "UNSERVED_SECONDS", 0)
    jobs.submit(job("waiting"))
    assert (wait_for(lambda: jobs.handler.told), jobs.open(["a"]).total()) == (["waiting"], 1)


def test_without_redis_the_process_does_the_work_itself(jobs, redis_server):
    redis_server.crash()
    jobs.accept(job("asked"))
    assert wait_for(lambda: jobs.handler.ran) == ["asked"]


def test_a_request_of_format_1_still_opens(jobs, queues):
    stored = {"version": 1, "id": "stored", "queued_at": time.time(), "kind": "question", "cluster": "a", "request": {}}
    queues.put("a.question", json.dumps(stored))
    serve_all(jobs)
    assert jobs.handler.ran == ["stored"]


def test_a_job_that_comes_again_runs_once(jobs, monkeypatch):
    def lost(*_):
        raise redis.ConnectionError("reset")

    with monkeypatch.context() as patch:
        patch.setattr("bot.store.queues._ring", lost)
        jobs.submit(job("one"))
    wait_for(lambda: jobs.open(["a"]).total())
    jobs.submit(job("one"))
    serve_all(jobs)
    assert jobs.handler.ran == ["one"]


def test_the_asker_is_told_of_a_job_from_a_newer_front(jobs):
    jobs.submit(job("new", version=2))
    serve_all(jobs)
    assert (jobs.handler.ran, len(jobs.handler.told)) == ([], 1)
