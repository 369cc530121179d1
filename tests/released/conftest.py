import pytest

from tests.released import release


@pytest.fixture
def released(tmp_path, monkeypatch):
    """Moves into a user's folder with the release's files, and unpacks more fixtures on request."""
    monkeypatch.chdir(tmp_path)
    release.unpack(tmp_path, "files")
    return lambda *names: release.unpack(tmp_path, *names)


@pytest.fixture(scope="session")
def release_source(tmp_path_factory):
    if not release.has_commit():
        pytest.skip(f"this copy of the source lacks commit {release.COMMIT}")
    folder = tmp_path_factory.mktemp("release")
    release.check_out(folder)
    return folder
