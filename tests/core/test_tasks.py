import os

import numpy as np
import pytest
import xarray as xr

import galscale
from galscale import Cuts, InputError, LikelihoodError, LowerLimit, TaskRunner, Weight
from galscale.testing import GaussianMean
from reference.tasks import failure, random_number


def values(results, key="value"):
    return {name: result[key].item() for name, result in results.items()}


def test_numbers_depend_on_seed_and_name_alone():
    tasks = dict.fromkeys(["a", "b/c", "d"], random_number)
    with TaskRunner(seed=3, jobs=2) as runner:
        first, second = runner.run(tasks), runner.run(tasks)
    workers = {*values(first, "pid").values(), *values(second, "pid").values()}
    assert len(workers) <= 2
    assert os.getpid() not in workers
    assert values(first) == values(TaskRunner(seed=3, jobs=1).run(dict(reversed(tasks.items()))))
    assert (
        len({*values(first).values(), *values(TaskRunner(seed=4, jobs=1).run(tasks)).values()}) == 6
    )


def test_finished_tasks_survive_a_failure(tmp_path):
    with pytest.raises(ValueError, match="this task fails"):
        TaskRunner(jobs=1, folder=tmp_path).run({"a": random_number, "b": failure})
    resumed = TaskRunner(jobs=1, folder=tmp_path).run({"a": failure, "b": random_number})
    assert values(resumed) == values(TaskRunner(jobs=1).run(dict.fromkeys("ab", random_number)))


def test_a_nan_likelihood_names_the_galaxy_and_parameters():
    model = GaussianMean()
    model.data = model.data.assign(id=("galaxy", [f"NGC {i}" for i in range(25)]))
    model.data["value"][7] = np.nan
    with pytest.raises(LikelihoodError, match=r"galaxy NGC 7 is NaN at a = 0\.5, b = 2\."):
        galscale.Target(model).log_likelihood(np.array([[0.5, 2]]))


def uniform_recipe(*terms):
    def population(n, rng):
        return xr.Dataset({"x": ("galaxy", rng.random(n))})

    def noise(true, rng):
        return true.assign(w=xr.where(true["x"] > 0.75, 1.0, 4.0))

    return galscale.MockRecipe(population, noise, Cuts(*terms), size=10)


def test_the_mock_loop_applies_limits_and_targeting():
    recipe = uniform_recipe(LowerLimit("x", 0.5), Weight("w"))
    x = galscale.draw_mock(recipe, 10_000, np.random.default_rng(0))["x"].values
    assert len(x) == 10_000
    assert x.min() >= 0.5
    assert np.mean(x > 0.75) == pytest.approx(0.8, abs=0.016)


def test_the_mock_loop_gives_up_on_an_empty_selection():
    with pytest.raises(InputError, match="kept 0"):
        galscale.draw_mock(uniform_recipe(LowerLimit("x", 2)), 10, np.random.default_rng(0))
