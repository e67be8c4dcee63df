import json

from small_course import RIGHT, Course, contents, run

SHOWN = {
    "backward_in_no_order": {"graphs": "no-topological-order"},
    "backward_never_seeded": {"graphs": "seed-missing"},
    "exp_and_tanh_overwrite_gradients": {"exp": "grad-overwrite", "tanh": "grad-overwrite"},
    "exp_drops_upstream": {"exp": "upstream-dropped"},
    "log_and_sgd_unfinished": {"log": "unfinished-stub", "sgd": "unfinished-stub"},
    "log_drops_upstream": {"log": "upstream-dropped"},
    "mul_uses_own_value": {"mul": "mul-own-value"},
    "number_minus_node_reversed": {"constants": "reflected-operand-order"},
    "pow_overwrites_gradient": {"pow": "grad-overwrite"},
    "sgd_loops_for_ever": {"sgd": "timeout"},
    "sgd_steps_uphill": {"sgd": "update-sign"},
    "tanh_overwrites_gradient": {"tanh": "grad-overwrite"},
    "three_mistakes": {"pow": "grad-overwrite", "tanh": "upstream-dropped", "sgd": "update-sign"},
}


def test_each_demo_submission_shows_what_its_name_says(tmp_path):
    ran = run("demo", "--out", tmp_path)
    assert ran.status == 0 and "Graded 20 submissions. 1 needs review." in ran.out
    assert str(tmp_path / "index.html") in ran.out
    assert ran.out.endswith(f"run: autograder review {tmp_path}\n")
    results = {path.stem: json.loads(path.read_bytes()) for path in tmp_path.glob("results/*")}
    assert results.pop("upload_cut_short")["score"] is None
    failures = {
        student: {
            problem["name"]: problem["mistake"] or problem["status"]
            for problem in result["problems"]
            if problem["status"] != "correct"
        }
        for student, result in results.items()
    }
    assert failures == SHOWN | {student: {} for student in results if student.startswith("right")}

    (tmp_path / "submissions" / "stranger.py").write_text(RIGHT)
    assert "not as the demo made it" in run("demo", "--out", tmp_path).refusal()


def test_the_demo_never_replaces_real_grades(tmp_path):
    course = Course(tmp_path, right=RIGHT)
    course.grade()
    before = contents(course.out)
    assert "real class" in run("demo", "--out", course.out).refusal()
    assert contents(course.out) == before
