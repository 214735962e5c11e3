"""One peer's fits for photometry.py. Prints seconds, n, circularised R_e and magnitude for each."""

import json
import sys
import time

import numpy as np
from astropy.io import fits

SCALE = 0.2


def start(image):
    """Flux, and a radius in pixels, both from the image itself."""
    y, x = np.indices(image.shape) - 50
    radius, light = np.hypot(x, y), image - np.median(image)
    within = np.array([light[radius < r].sum() for r in range(1, 35)])
    return within[-1], 1.0 + np.argmax(within > within[-1] / 2)


def galsim(image, noise, psf):
    import galsim
    from scipy.optimize import least_squares

    star = galsim.InterpolatedImage(galsim.Image(psf), scale=1)
    quick = galsim.GSParams(folding_threshold=0.02)

    def residuals(p):
        flux, re, n, g1, g2, x, y, sky = p
        galaxy = galsim.Sersic(n, half_light_radius=re, flux=flux).shear(g1=g1, g2=g2).shift(x, y)
        seen = galsim.Convolve(galaxy, star, gsparams=quick)
        model = seen.drawImage(nx=101, ny=101, scale=1, method="no_pixel", dtype=float).array
        return ((model + sky - image) / noise).ravel()

    bounds = [0, 0.5, 0.5, -0.6, -0.6, -5, -5, -9], [np.inf, 40, 6.19, 0.6, 0.6, 5, 5, 9]
    first = [*start(image), 2.5, 0.01, 0.01, 0.1, 0.1, 0.1]
    flux, re, n, *_ = least_squares(
        residuals, first, bounds=bounds, x_scale="jac", diff_step=1e-3, ftol=1e-6
    ).x
    return n, re, flux


def petrofit(image, noise, psf):
    from astropy.modeling import models
    from petrofit.modeling import PSFConvolvedModel2D, fit_model
    from scipy.special import gamma, gammaincinv

    flux, re = start(image)
    bounds = {"amplitude": (0, None), "r_eff": (0.5, 60), "n": (0.3, 10), "ellip": (0, 0.9)}
    galaxy = models.Sersic2D(flux / (15 * re**2), re, 2.5, 50, 50, 0.2, 0.3, bounds=bounds)
    model = PSFConvolvedModel2D(galaxy + models.Const2D(0.1), psf=psf, oversample=(50, 50, 10, 9))
    model.fixed["psf_pa"] = True
    found = fit_model(image, model, weights=1 / noise, acc=1e-6)[0]
    amplitude, major, n, _, _, ellipticity = found.parameters[:6]
    b, re = gammaincinv(2 * n, 0.5), major * np.sqrt(1 - ellipticity)
    return n, re, 2 * np.pi * n * amplitude * re**2 * np.exp(b) * gamma(2 * n) / b ** (2 * n)


def pysersic(image, noise, psf):
    import jax
    from pysersic import FitSingle
    from pysersic.priors import SourceProperties

    prior = SourceProperties(image).generate_prior("sersic", sky_type="flat")
    fitter = FitSingle(data=image, rms=noise, psf=psf, prior=prior)
    found = fitter.find_MAP(rkey=jax.random.PRNGKey(0))
    return found["n"], found["r_eff"] * np.sqrt(1 - found["ellip"]), found["flux"]


if __name__ == "__main__":
    results = []
    for row in json.loads(sys.argv[2]):
        begun = time.process_time()
        image, noise, psf = (fits.getdata(row[k]).astype(float) for k in ("image", "noise", "psf"))
        unit = np.median(noise)
        n, re, flux = map(
            float, globals()[sys.argv[1]](image / unit, noise / unit, psf / psf.sum())
        )
        results.append([time.process_time() - begun, n, re * SCALE, -2.5 * np.log10(flux * unit)])
    print(json.dumps(results))
