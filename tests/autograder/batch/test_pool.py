from concurrent.futures import ThreadPoolExecutor

from autograder.batch.pool import Pool


def test_every_task_is_done_once_and_only_a_few_are_held_at_a_time():
    taken, done = [], []
    tasks = (taken.append(n) or n for n in range(200))
    with ThreadPoolExecutor(2) as threads:
        for task, outcome in Pool(lambda n: threads.submit(str, n), lambda: 2).finish(tasks):
            assert len(taken) - len(done) <= 5 and outcome == str(task)
            done.append(task)
    assert sorted(done) == list(range(200))
