"""What a sampler sees of a model: its free parameters, their priors and a checked likelihood."""

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from galscale.arrays import Floats
from galscale.errors import InputError, LikelihoodError, suggestion
from galscale.interfaces import PopulationModel
from galscale.priors import Fixed, Prior

# The split of a batch does not depend on the number of threads, so neither do the results.
BLOCK = 128
_GALAXIES_WORTH_THREADS = 1000


def resolve_priors(model: PopulationModel, chosen: Mapping[str, Prior]) -> dict[str, Prior]:
    """The model's default priors, with the user's choices in their place."""
    priors = dict(model.priors)
    for name, prior in chosen.items():
        if name not in priors:
            raise InputError(f"priors.{name}: no such parameter. {suggestion(name, priors)}")
        try:
            priors[name] = prior.within(*model.support.get(name, (-math.inf, math.inf)))
        except InputError as error:
            raise InputError(f"priors.{name}: {error}") from None
    if all(isinstance(prior, Fixed) for prior in priors.values()):
        raise InputError("priors: every parameter is fixed, so there is nothing to fit")
    return priors


class Target:
    """A posterior over the free parameters. Points are rows, in the order of `names`."""

    def __init__(
        self, model: PopulationModel, priors: Mapping[str, Prior] | None = None, threads: int = 1
    ) -> None:
        self.model = model
        self.priors = resolve_priors(model, priors or {})
        self.names = [name for name, prior in self.priors.items() if not isinstance(prior, Fixed)]
        self.dimension = len(self.names)
        reported = [i for i, name in enumerate(self.names) if name not in model.nuisance]
        self.primary = reported or list(range(self.dimension))
        """Positions of the parameters to which the ESS target applies."""
        self.calls = 0
        self._free = [list(self.priors).index(name) for name in self.names]
        self._threads = threads if model.data.sizes["galaxy"] >= _GALAXIES_WORTH_THREADS else 1

    def from_normal(self, z: Floats) -> Floats:
        columns = [self.priors[name].from_normal(z[..., i]) for i, name in enumerate(self.names)]
        return np.stack(columns, axis=-1)

    def to_normal(self, values: Floats) -> Floats:
        columns = [self.priors[name].to_normal(values[..., i]) for i, name in enumerate(self.names)]
        return np.stack(columns, axis=-1)

    def from_unit(self, unit: Floats) -> Floats:
        columns = [self.priors[name].from_unit(unit[..., i]) for i, name in enumerate(self.names)]
        return np.stack(columns, axis=-1)

    def with_fixed(self, values: Floats) -> Floats:
        """Whole parameter vectors, as the model takes them."""
        theta = np.tile(
            [float(prior.bounds[0]) for prior in self.priors.values()], (len(values), 1)
        )
        theta[:, self._free] = values
        return theta

    def guesses(self) -> Floats | None:
        """The model's guesses in normal coordinates, moved inside the priors if need be."""
        guesses = self.model.guesses()
        return None if guesses is None else self.to_normal(guesses[:, self._free]).clip(-5, 5)

    def log_likelihood(self, values: Floats) -> Floats:
        """Minus infinity where the model does not allow the values."""
        theta = self.with_fixed(values)
        result = np.full(len(theta), -math.inf)
        if (allowed := self.model.allowed(theta)).any():
            result[allowed] = self._evaluate(theta[allowed])
        self.calls += len(theta)
        return result

    def allowed_share(self, rng: np.random.Generator) -> tuple[float, float]:
        """ln of the prior's share that the model allows, and the error on that."""
        allowed: list[bool] = []
        while len(allowed) < 20_000 or (sum(allowed) < 5000 and len(allowed) < 2_000_000):
            z = rng.normal(size=(4000 + len(allowed), self.dimension))
            allowed += self.model.allowed(self.with_fixed(self.from_normal(z))).tolist()
            if all(allowed):
                return 0.0, 0.0
        count = max(sum(allowed), 1)
        return math.log(count / len(allowed)), math.sqrt(1 / count - 1 / len(allowed))

    def _evaluate(self, theta: Floats) -> Floats:
        blocks = [theta[start : start + BLOCK] for start in range(0, len(theta), BLOCK)]
        if self._threads > 1 and len(blocks) > 1:
            with ThreadPoolExecutor(self._threads) as pool:
                result = np.concatenate(list(pool.map(self.model.log_likelihood, blocks)))
        else:
            result = np.concatenate([self.model.log_likelihood(block) for block in blocks])
        if not (valid := result < math.inf).all():
            raise self._not_a_number(theta[np.argmin(valid)])
        return result

    def log_posterior(self, z: Floats) -> Floats:
        """ln(likelihood x prior) in normal coordinates; its integral is `allowed_share` x Z."""
        log_prior = -0.5 * (np.square(z).sum(axis=1) + self.dimension * math.log(2 * math.pi))
        return np.asarray(self.log_likelihood(self.from_normal(z)) + log_prior)

    def _not_a_number(self, theta: Floats) -> LikelihoodError:
        each = self.model.pointwise(theta[None])[0]
        where = ", ".join(f"{name} = {v:.6g}" for name, v in zip(self.priors, theta, strict=True))
        bad = np.flatnonzero(~(each < math.inf))
        if not len(bad):
            return LikelihoodError(f"The total likelihood is not a number at {where}.")
        data = self.model.data
        row = data["row"].values[bad[0]] if "row" in data else bad[0] + 1
        name = str(data["id"].values[bad[0]]) if "id" in data else f"in row {row}"
        others = f" (and {len(bad) - 1} more)" if len(bad) > 1 else ""
        value = "NaN" if np.isnan(each[bad[0]]) else "infinite"
        return LikelihoodError(f"The likelihood of galaxy {name}{others} is {value} at {where}.")
