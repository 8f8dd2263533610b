"""What the tests of review, agreement and calibration share."""

import json

from judging import rated, sections


def write_lines(project, name, rows):
    return project.write(name, "".join(json.dumps(row) + "\n" for row in rows))


def labels_of(annotator, scores, **more):
    """One person's labels of the items `question 0`, `question 1`, ..."""
    return [
        {
            "question": f"question {n}",
            "response": f"response {n}",
            "annotator": annotator,
            "score": it,
            **more,
        }
        for n, it in enumerate(scores)
    ]


def read_labels(project, name="annotations.jsonl"):
    file = project.path / name
    return (
        [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()] if file.exists() else []
    )


def number(text):
    return int(text.split()[-1])


def judge_by(provider, rating):
    """Has the mock rate item n with `rating(n)`."""

    def answer(request):
        n = number(sections(request)["question"])
        return rated(rating(n), f"reasoning {n}")

    provider.answer = answer


def write_eval(project, cases=40, scorers="helpfulness", more=""):
    project.eval(f"""
        from evalstand import Rubric
        cases = [Case(f"c{{n}}", f"question {{n}}", f"reference {{n}}") for n in range({cases})]
        task = lambda question: question.replace("question", "response")
        evaluate(name="bot", cases=cases, task=task, scorers=[{scorers}], {more})
    """)


def review(project, *arguments, answers, annotator="ana"):
    lines = "".join(f"{answer}\n" for answer in answers)
    return project.evalstand("review", "--annotator", annotator, *arguments, input=lines)
