"""How the book's sources are laid out, and how its build is set up."""

import os
from unittest.mock import MagicMock

import pytest

from sentilab.paths import RECORDED_ONLY
from sentilab.report import book


@pytest.mark.parametrize(("platform", "processes"), [("linux", 4), ("darwin", 1), ("win32", 1)])
def test_setup_on_each_platform_forks_only_on_linux(platform, processes, monkeypatch):
    monkeypatch.setenv(RECORDED_ONLY, "")  # so that monkeypatch restores it
    monkeypatch.setattr(book, "sys", MagicMock(platform=platform))
    monkeypatch.setattr(book, "cpu_count", lambda: 8)
    app = MagicMock()
    book.setup(app)
    assert app.parallel == processes


@pytest.mark.skipif(os.name != "posix", reason="needs permission bits")
def test_lay_out_from_read_only_install_creates_writable_files(tmp_path, monkeypatch):
    page = tmp_path / "install/book/page.md"
    page.parent.mkdir(parents=True)
    page.write_text("# Page")
    page.chmod(0o444)
    page.parent.chmod(0o555)
    monkeypatch.setattr(book, "SOURCES", tmp_path / "install")
    book.copy_book_sources(tmp_path / "mine")
    copy = tmp_path / "mine/book/page.md"
    assert copy.read_text() == "# Page"
    assert all(path.stat().st_mode & 0o200 for path in (copy, copy.parent))
