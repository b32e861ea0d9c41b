import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from tectum.errors import TectumError
from tectum.events.software import SoftwareEngine, SoftwareModel
from tectum.events.software.descriptor import project
from tectum.events.software.estimators import PcaRect, VpcaRect
from tectum.events.software.kd_search import match
from tectum.events.training import train_arrays
from tectum.events.training.codebook import build_kd_tree, used_dimensions
from tectum.exporting import export


def test_backtracking_climbs_from_algorithm_1_to_the_exact_nearest_centre():
    centres, features = np.random.default_rng(0).normal(size=(2, 300, 6)).astype(np.float32)
    tree, nearest = build_kd_tree(centres), cdist(features, centres).argmin(axis=1)
    right = [(match(features, tree, centres, checks) == nearest).mean() for checks in (1, 16, 300)]
    assert right[0] < right[1] < right[2] == 1
    assert match(centres, tree, centres, 1).tolist() == list(range(300))


def test_patches_are_normalised_and_projected():
    random = np.random.default_rng(0)
    patches = random.poisson(1, (20, 25)).astype(np.uint16)
    projection = random.normal(size=(25, 4)).astype(np.float32)
    expected = patches / np.linalg.norm(patches, axis=1, keepdims=True) @ projection
    assert np.allclose(project(patches, projection), expected, atol=1e-5)


def test_the_virtual_pca_drops_the_dimensions_that_no_split_uses():
    features = np.random.default_rng(0).normal(size=(2000, 5)) * [0.01, 1, 0.01, 1, 0.01]
    assert used_dimensions(features.astype(np.float32), 16, 0).tolist() == [1, 3]


@pytest.mark.parametrize("kernel", ["linear", "hellinger"])
def test_running_scores_in_any_chunks_equal_those_of_the_last_histogram(lines, kernel, tmp_path):
    recordings, labels, classes = lines(range(3))
    settings = {"words": 40, "kernel": kernel, "class_window": 200, "grid": 5}
    file = train_arrays(recordings, labels, classes, "pca-rect", settings=settings)
    model = SoftwareModel.from_file(file)
    engine = SoftwareEngine(model)
    for chunk in np.split(recordings[0], [0, 1, 100, 900]):
        engine(chunk)
    histogram = model.pyramid.histogram(recordings[0])
    assert len(histogram) == 14 * 40
    assert np.allclose(engine.scores, histogram @ model.weights, rtol=1e-3)
    with pytest.raises(TectumError, match=r"only in software.*floating point"):
        export(file, tmp_path / "rom")


@pytest.mark.parametrize("kind", [PcaRect, VpcaRect])
def test_the_estimators_work_in_a_grid_search(lines, kind):
    recordings, labels, classes = lines(range(4), events=600)
    names = np.array(classes)[labels]
    search = GridSearchCV(clone(kind(words=30)), {"grid": np.array([3, 11])}, cv=2)
    search.fit(recordings, names)
    unseen, labels, _ = lines([50, 51], events=600)
    assert search.predict(unseen).tolist() == np.array(classes)[labels].tolist()
    assert search.transform(unseen).shape == (6, 14 * 30)
