from tests.support.model_forms import model_paths  # noqa: F401 (a fixture)
