"""The blocks of code in the manual, by name. As a program, it writes each to FOLDER/NAME.inc, for other languages.

A name is PAGE.HEADING.LANGUAGE, such as `views.types.cpp`. The heading under a page's title is `top`, a block without a
language is `text`, and a second block that would have the same name ends in `.2`.
"""

import re
import sys
from collections import Counter
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

PART = re.compile(
    r"^(?P<level>#+) (?P<heading>.*)"
    r"|^ *(?P<fence>`{3,}|~{3,}) *(?P<language>\w*).*\n(?P<fenced>(?:.*\n)*?) *(?P=fence) *$"
    r"|(?<=\n\n)(?P<indented>(?: {4}(?! *(?:```|~~~)).*\n)+)",
    re.MULTILINE,
)


def blocks_of(page, text):
    heading, seen = "top", Counter()
    for part in PART.finditer(text):
        if part["level"]:
            heading = "top" if part["level"] == "#" else "-".join(re.findall(r"\w+", part["heading"].lower()))
            continue
        name = f"{page}.{heading}.{part['language'] or 'text'}"
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}.{seen[name]}", dedent(part["indented"] or part["fenced"])


SAMPLES = dict(block for page in PAGES for block in blocks_of(page.stem, page.read_text("utf8")))


def run_python_sample(name, **assumed):
    """Runs a block with the names that it assumes. Returns all of its variables."""
    exec(compile(SAMPLES[name], name, "exec"), assumed)
    return SimpleNamespace(**assumed)


def write_all(folder):
    """Leaves unchanged files alone, so that an edit to a page's prose compiles nothing."""
    folder.mkdir(parents=True, exist_ok=True)
    wanted = {folder / f"{name}.inc": text for name, text in SAMPLES.items()}
    for path in set(folder.glob("*.inc")) - set(wanted):
        path.unlink()
    for path, text in wanted.items():
        if not path.exists() or path.read_text("utf8") != text:
            path.write_text(text, "utf8")


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
