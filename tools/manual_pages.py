"""MkDocs hooks that add what docs/ does not hold: the README as the front page, the reference, and linked sources.

The pages link to each other and to files as they lie in the repository, so that they read as plain Markdown. In the
site, a file or folder outside docs/ gets a page under source/ that shows it, and links are turned to that page.
"""

import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element

from markdown import Extension, Markdown
from markdown.treeprocessors import Treeprocessor
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[1]
DOCS, README = ROOT / "docs", ROOT / "README.md"
MODULES = ("restride", "restride.cudnn", "restride.torch", "restride.dask")
LANGUAGES = {".h": "c", ".hpp": "cpp", ".cu": "cuda", ".jl": "julia", ".txt": "text", "": "text"}


def address(path: Path) -> str:
    """Where a path of the repository is in the site."""
    if path == README:
        return "index.md"
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    return f"source/{path.relative_to(ROOT).as_posix()}.md"


class Links(Treeprocessor, Extension):
    """Turns each link of the page `origin` to its target's address, and tells `found` of the target."""

    def __init__(self, found: Callable[[Path], None] = lambda _: None) -> None:
        super().__init__()
        self.origin, self.found = README, found

    def extendMarkdown(self, md: Markdown) -> None:
        md.treeprocessors.register(self, "repository_links", 1)  # Just before MkDocs checks them.

    def run(self, root: Element) -> None:
        for tag, key in (("a", "href"), ("img", "src")):
            for element in root.iter(tag):
                url = urlsplit(element.get(key, ""))
                target = (self.origin.parent / url.path).resolve()
                # A broken link stays as it is, for MkDocs to report.
                if url.path and not url.scheme and target.exists() and target.is_relative_to(ROOT):
                    self.found(target)
                    path = os.path.relpath(DOCS / address(target), (DOCS / address(self.origin)).parent)
                    element.set(key, url._replace(path=path).geturl())


def fenced(text: str, language: str) -> str:
    return f"````{language}\n{text.rstrip()}\n````\n"


def source_page(path: Path) -> str:
    def listing(file: Path) -> str:
        return fenced(file.read_text("utf8"), LANGUAGES.get(file.suffix, file.suffix[1:]))

    title = f"# {path.relative_to(ROOT)}\n\n"
    if path.is_file():
        return title + listing(path)
    return title + "\n".join(f"## {file.name}\n\n{listing(file)}" for file in sorted(path.iterdir()) if file.is_file())


def header_entry(path: Path) -> str:
    """With the types and functions that the header declares at its top level."""
    text = (ROOT / "include" / path).read_text("utf8")
    text = re.sub(r"namespace detail \{.*?// namespace detail|//[^\n]*|\brequires\b", "", text, flags=re.DOTALL)
    found = re.findall(r"^(?:class|struct) (?:RESTRIDE_API )?(\w+)[^;\n]*\{|^[\w\[].*? (\w+)\(", text, re.MULTILINE)
    names = ", ".join(dict.fromkeys(f"`{kind or function}`" for kind, function in found))
    return f"- [`{path}`](../../include/{path}){names and ': '}{names}\n"


def header_list() -> str:
    headers = sorted(path.relative_to(ROOT / "include") for path in (ROOT / "include/restride").rglob("*.h*"))
    groups = {
        "C++": [path for path in headers if path.suffix == ".hpp" and path.parent.name == "restride"],
        "cuDNN in C++": [path for path in headers if path.suffix == ".hpp" and path.parent.name != "restride"],
        "C": [path for path in headers if path.suffix != ".hpp"],
    }
    return "".join(f"\n## {title}\n\n" + "".join(map(header_entry, paths)) for title, paths in groups.items())


def program_help() -> str:
    def help_of(*command: str) -> str:
        return subprocess.check_output([os.environ["RESTRIDE_PROGRAM"], *command, "--help"], text=True)

    overview = help_of()
    commands = re.findall(r"^  (\w+)", re.split("(?i)subcommands:\n", overview)[-1].partition("\n\n")[0], re.MULTILINE)
    if not commands:
        raise ValueError("`restride --help` lists no subcommands")
    sections = (f"\n## restride {command}\n\n{fenced(help_of(command), 'text')}" for command in commands)
    return "\n" + fenced(overview, "text") + "".join(sections)


LINKS = Links()


def on_config(config: MkDocsConfig) -> None:
    config.markdown_extensions.append(LINKS)


def on_files(files: Files, config: MkDocsConfig) -> None:
    def add(name: str, text: str) -> None:
        files.append(File.generated(config, name, content=text))

    add("index.md", README.read_text("utf8"))
    for module in MODULES:
        add(f"reference/{module}.md", f"# {module}\n\n::: {module}\n")
    for name, text in {
        "reference/python.md": "\n" + "".join(f"- [`{module}`]({module}.md)\n" for module in MODULES),
        "reference/cpp.md": header_list(),
        "reference/program.md": program_help(),
    }.items():
        files.src_uris[name].content_string += text

    targets: set[Path] = set()
    finder = Links(targets.add)
    reader = Markdown(extensions=["tables", "pymdownx.superfences", finder])
    for file in files.documentation_pages():
        finder.origin = origin_of(file)
        reader.reset().convert(file.content_string)
    for path in sorted(targets):
        if address(path).startswith("source/"):
            add(address(path), source_page(path))


def origin_of(file: File) -> Path:
    return README if file.src_uri == "index.md" else DOCS / file.src_uri


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> None:
    LINKS.origin = origin_of(page.file)
