import logging
import os

import pytest
from hypothesis import settings

from custom_nets import Segmenter
from custom_nets.data.synthetic import synthesize
from tests.support import MODELS, TINY, config, run_bundle

os.environ.setdefault("OMP_NUM_THREADS", "1")  # The tests run side by side.
settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory, worker_id):
    """One fresh cache for all the workers, which is not the user's."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "cache"
    os.environ["DERMSEG_CACHE"] = str(folder)
    return folder


@pytest.fixture(autouse=True)
def _restore_logging():
    """A bundle's logging.conf points the root logger at a test's captured output."""
    yield
    logging.root.handlers[:] = [
        handler for handler in logging.root.handlers if type(handler) is not logging.StreamHandler
    ]


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    synthesize(folder, 24, size=(96, 128))
    return folder


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory, toy):
    folder = tmp_path_factory.mktemp("run")
    settings = TINY | {"max_epochs": 25, "validation_fraction": 0.42}
    run_bundle("training", config("skinformer", "train.yaml"), dataset_dir=toy, output_dir=folder, **settings)
    return folder


@pytest.fixture(scope="session", params=MODELS)
def model(request):
    return request.param


@pytest.fixture(scope="session")
def segmenter():
    return Segmenter("skinformer")
