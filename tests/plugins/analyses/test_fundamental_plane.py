"""The worked example of docs/fundamental-plane.md, beside a plain maximum-likelihood fit."""

import numpy as np
import pytest
from astropy.table import Table
from scipy.optimize import minimize
from scipy.special import log_ndtr

import galscale

SURVEYS = {
    "sdss": ("sdss/sdss_fp_selection_magphys_pymorph.fits", "Q/SF", "log_sigma_re"),
    "legac": ("legac/legac_fp_selection.fits", "uvj_sfq", "log_sigma_stars"),
}
CORRELATION = np.array([[1, 0, 0], [0, 1, -0.73], [0, -0.73, 1]])
MASS = np.array([0, 1, 2])


def gaussian_plane(values, errors):
    """Intercept, slopes and scatter of a trivariate normal, cut in observed mass."""
    noise, lower = CORRELATION * errors[:, :, None] * errors[:, None], np.tril_indices(3)

    def population(theta):
        root = np.zeros((3, 3))
        root[lower] = theta[3:]
        return theta[:3], root @ root.T

    def cost(theta):
        mean, covariance = population(theta)
        total, miss = covariance + noise, values - mean
        squares = (miss * np.linalg.solve(total, miss[..., None])[..., 0]).sum(axis=1)
        kept = log_ndtr((mean @ MASS + np.log10(2 * np.pi) - 10.5) / np.sqrt(total @ MASS @ MASS))
        return np.mean((squares + np.linalg.slogdet(total)[1]) / 2 + kept)

    start = [*values.mean(axis=0), *np.linalg.cholesky(np.cov(values.T))[lower]]
    mean, covariance = population(minimize(cost, start).x)
    slopes = np.linalg.solve(covariance[:2, :2], covariance[:2, 2])
    scatter = np.sqrt(covariance[2, 2] - slopes @ covariance[:2, 2])
    return [mean[2] + slopes @ ([2.3, 9.3] - mean[:2]), *slopes, scatter]


@pytest.mark.parametrize("survey", [pytest.param("sdss", marks=pytest.mark.slow), "legac"])
def test_the_mass_plane(real_data, survey):
    file, flag, sigma = SURVEYS[survey]
    table, names = Table.read(real_data(file)), [sigma, "log_Sigma_star", "log_rec_kpc"]
    table = table[table[flag] == 1]
    errors = [f"e_{name}" for name in names] if survey == "legac" else [0.02, 0.09, 0.044]
    result = galscale.fit(
        real_data(file),
        **{"x": names[:2], "y": names[2], "x_err": errors[:2], "y_err": errors[2]},
        corr="log_Sigma_star,log_rec_kpc=-0.73",
        where=[f"{flag} == 1", "log_mstar >= 10.5"],
        **{"pivot": [2.3, 9.3], "ess": 1000, "progress": False},
    )
    sds = [table[each] if survey == "legac" else np.full(len(table), each) for each in errors]
    expected = gaussian_plane(np.array([table[name] for name in names]).T, np.array(sds).T)
    for found, value in zip(result.parameters.values(), expected, strict=True):
        assert found.median == pytest.approx(value, abs=2 * found.sd)
