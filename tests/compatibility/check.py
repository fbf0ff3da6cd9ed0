"""check.py RELEASE BUILD: fails if the build breaks anything that the release promised."""

import json
import sys

from answers import breaks
from release import Release


def main() -> int:
    release = Release(*sys.argv[1:])
    answers = json.loads(release.answers.read_text())
    broken = 0
    for name, call in release.calls.items():
        answer, errors = release.answer(call)
        problems = list(breaks(answers[call.get("same_as", name)], answer, call.get("grows", ())))
        print(f"{name}: {'BROKEN' if problems else 'ok'}")
        if problems:
            broken += 1
            print(call["run"], *(f"  {problem[:300]}" for problem in problems), errors, sep="\n")
    return 1 if broken else 0


sys.exit(main())
