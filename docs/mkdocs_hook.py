"""A MkDocs hook that lays the site out as the checkout is, so the same links work in both."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / name for name in ("README.md", "CHANGELOG.md", "CONTRIBUTING.md")]
PAGES += sorted((ROOT / "docs").rglob("*.md"))
LINK = re.compile(r'(?:\]\(|src=")([^)"#:]+)[)"#]')


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Publish the theme, the pages, and whatever the pages link to."""
    linked = {
        (page.parent / link).resolve()
        for page in PAGES
        for link in LINK.findall(page.read_text("utf-8"))
    }
    paths = (
        path.relative_to(ROOT).as_posix() for path in sorted({*PAGES, *linked}) if path.is_file()
    )
    own = [File(path, str(ROOT), config.site_dir, config.use_directory_urls) for path in paths]
    return Files([*(file for file in files if file.src_dir != config.docs_dir), *own])
