import socket

import pytest
from dask_cluster import dask_cluster
from small_course import (
    RIGHT,
    WRONG,
    Course,
    finish,
    linux_only,
    published,
    slow,
    start,
    wait_until,
)

pytest.importorskip("distributed")
pytestmark = linux_only


@pytest.fixture
def cluster(tmp_path):
    with dask_cluster(tmp_path / "cluster") as started:
        yield started


@pytest.mark.parametrize(
    ("scheme", "settings", "cause"),
    [
        ("tls", {}, "needs TLS certificates, and Dask has none"),
        ("tls", {"tls.ca-file": "absent.pem", "tls.client.cert": "absent.pem"}, "cannot be read"),
        ("tls", {"tls.ca-file": __file__, "tls.client.cert": __file__}, "cannot be read"),
        ("tcp", {"require-encryption": True}, "encryption required"),
    ],
)
def test_encryption_that_is_not_set_up_is_refused_with_its_cause(tmp_path, scheme, settings, cause):
    import dask.config

    settings = {f"distributed.comm.{name}": value for name, value in settings.items()}
    with socket.create_server(("127.0.0.1", 0)) as server, dask.config.set(settings):
        address = f"{scheme}://127.0.0.1:{server.getsockname()[1]}"
        assert cause in Course(tmp_path, right=RIGHT).attempt("--scheduler", address).refusal()


def test_a_cluster_that_loses_a_worker_gives_the_files_of_a_local_run(cluster, tmp_path):
    address, _, workers = cluster
    port = address.rpartition(":")[2]
    call = f"__import__('socket').socket().connect(('127.0.0.1', {port})) or x * x"
    work = {f"slow{n}": slow(0.15) for n in range(8)}
    course = Course(tmp_path, caller=RIGHT.replace("x * x", call), wrong=WRONG, **work)
    course.hand_in("broken.ipynb", "{")

    process = start(*course.arguments("--seed", "1", "--scheduler", address))
    wait_until(lambda: len(list(course.out.glob("results/*"))) >= 3)
    workers[0].kill()
    assert not (course.out / "grades.csv").exists()
    ran = finish(process)
    assert (ran.status, ran.err) == (0, "") and "Graded 11 submissions." in ran.out
    assert "PermissionError" in course.result("caller")["problems"][0]["failure"]["detail"]

    on_the_cluster = published(course.out)
    course.out = tmp_path / "local"
    course.grade("--seed", "1")
    assert published(course.out) == on_the_cluster
