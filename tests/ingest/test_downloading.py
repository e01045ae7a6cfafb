import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from tests.readers.test_datasets import LATEST, MILLION, folder_of, zip_of


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A folder that a local server offers in place of GroupLens's."""
    served = folder_of(tmp_path / "served", {"ml-latest-small.zip": zip_of(LATEST)})
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    monkeypatch.setenv("REELGRAPH_MOVIELENS_URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("REELGRAPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("REELGRAPH_DB", raising=False)
    monkeypatch.chdir(tmp_path)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield served
    server.shutdown()
    server.server_close()


def test_a_name_is_downloaded_once_and_its_terms_are_shown(mirror, cli):
    for db in ("first.db", "second.db"):
        run = cli("import", "ml-latest-small", "--db", db)
        assert "Ratings: 2 added" in run.out
        assert "forbid commercial use" in run.err
        (mirror / "ml-latest-small.zip").unlink(missing_ok=True)


def test_a_path_of_that_name_comes_first(mirror, cli, tmp_path):
    folder_of(tmp_path / "ml-latest-small", MILLION)
    assert "ratings.dat" in cli("import", "ml-latest-small").out
    assert not (tmp_path / "cache").exists()


def test_a_failed_download_is_not_kept(mirror, cli, tmp_path):
    assert "the server answered 404" in cli("import", "ml-1m").err
    (mirror / "ml-1m.zip").write_text("<p>Sign in to this network</p>")
    assert "is not a zip" in cli("import", "ml-1m").err
    assert not (tmp_path / "reelgraph.db").exists()
    (mirror / "ml-1m.zip").write_bytes(zip_of(MILLION))
    assert cli("import", "ml-1m").code == 0
