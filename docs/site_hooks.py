"""MkDocs hooks that bring the README and the example reports into the site.

In the repository they lie outside docs/, and links are written for the repository.
"""

from pathlib import Path

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]

# Without this, the reference would show an attribute that some fits lack as a method.
griffe.stdlib_decorators["ldastats.models.attributes.optional_property"] = {"property"}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the README as the first page, the changes, and the reports with their pictures."""
    files.append(File.generated(config, "index.md", abs_src_path=str(ROOT / "README.md")))
    files.append(File.generated(config, "CHANGELOG.md", abs_src_path=str(ROOT / "CHANGELOG.md")))
    for path in sorted((ROOT / "reports").rglob("*")):
        # A report's Markdown becomes the page that would have the name of its HTML.
        if path.is_file() and path.suffix != ".html":
            name = path.relative_to(ROOT).as_posix()
            files.append(File.generated(config, name, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    """Point the links that enter or leave docs/ at the same pages in the site."""
    if page.file.src_uri in ("index.md", "CHANGELOG.md"):
        return markdown.replace("](docs/", "](")
    return markdown.replace("](../reports/", "](reports/").replace("](../README.md", "](index.md")
