"""Mock cut-outs at the depth and seeing of KiDS, drawn by GalSim."""

from functools import cache

import galsim
import numpy as np
from astropy.cosmology import FlatLambdaCDM
from astropy.io import fits
from scipy import optimize, signal, special

SCALE, SKY_SD, GAIN, Z = 0.2, 2.5e-12, 2.6e13, 0.27
"""The noise is that of the KiDS r band, whose zero point is 0."""
APERTURE = 600 / FlatLambdaCDM(70, 0.3).kpc_proper_per_arcmin(Z).value
PSF = galsim.Moffat(3, fwhm=0.7, trunc=2.4).shear(g1=0.02)
EXACT = galsim.GSParams(folding_threshold=5e-4, maximum_fft_size=16384)


def star(psf=PSF, size=25):
    return psf.drawImage(nx=size, ny=size, scale=SCALE, dtype=float).array


def drawn(n, re, q=1.0, angle=0.0, mag=0.0, offset=(0, 0), size=101, psf=PSF, params=None):
    """`re` is circularised, in arcsec."""

    def image(galaxy, blur, side=size):
        galaxy = galaxy.shear(q=q, beta=angle * galsim.degrees) * 10 ** (-0.4 * mag)
        options = {"nx": side, "ny": side, "scale": SCALE, "offset": offset, "dtype": float}
        if blur:
            return galsim.Convolve(galaxy, blur).drawImage(**options).array
        return galaxy.drawImage(**options, method="no_pixel").array

    if n <= 6.2:
        return image(galsim.Sersic(n, half_light_radius=re, gsparams=params), psf)
    parts = [galsim.Gaussian(sigma=sd * re, flux=flux) for sd, flux in gaussians(n)]
    narrow, wide = (
        [each for each in parts if (each.sigma < 1) == small] for small in (True, False)
    )
    smooth = signal.fftconvolve(image(galsim.Sum(wide), None, size + 24), star(psf), "valid")
    return image(galsim.Sum(narrow), psf) + smooth


@cache
def gaussians(n):
    """GalSim's own Sersic stops at n = 6.2. These sum to one to 1e-4, out to 60 R_e."""
    b, r, sds = (
        special.gammaincinv(2 * n, 0.5),
        np.geomspace(1e-5, 60, 600),
        np.geomspace(1e-6, 200, 60),
    )
    profile = b ** (2 * n) / (n * special.gamma(2 * n)) * np.exp(-b * r ** (1 / n))
    design = np.exp(-0.5 * (r[:, None] / sds) ** 2) / sds**2 / profile[:, None]
    scale = design.max(axis=0)
    fluxes = optimize.nnls(design / scale, np.ones(len(r)), maxiter=10_000)[0] / scale
    assert np.abs(design @ fluxes - 1)[r > 1e-4].max() < 1e-4
    return [(sd, flux) for sd, flux in zip(sds, fluxes, strict=True) if flux and sd > r[0]]


def collar(n, re, mag):
    """The magnitude within 10 kpc, and gamma10 by differences."""
    b = special.gammaincinv(2 * n, 0.5)
    shares = special.gammainc(2 * n, b * (APERTURE / re * np.exp([-1e-4, 0, 1e-4])) ** (1 / n))
    return mag - 2.5 * np.log10(shares[1]), 2 - np.log(shares[2] / shares[0]) / 2e-4


def random_galaxy(n, rng):
    shape = {
        "re": 10 ** rng.uniform(-0.1, 0.35),
        "q": rng.uniform(0.4, 1),
        "angle": rng.uniform(-90, 90),
    }
    return {"n": n, **shape, "mag": rng.uniform(18, 19.65), "offset": tuple(rng.uniform(-1, 1, 2))}


def listed(folder, name, image, rng, psf=None, sky=1e-12, **more):
    """Writes the image with noise, and returns its row of the table."""
    noise = np.sqrt(SKY_SD**2 + image.clip(0) / GAIN)
    planes = {"image": rng.normal(image + sky, noise), "noise": noise}
    planes["psf"] = star() if psf is None else psf
    row = {"id": name, "pixel_scale": SCALE, "zero_point": 0, "z": Z}
    for key, pixels in planes.items():
        row[key] = str(folder / f"{name}_{more.get('band', '')}{key}.fits")
        fits.writeto(row[key], pixels.astype(np.float32), overwrite=True)
    return row | more


def sample(folder, indices, seed):
    """The rows of a table of random galaxies, and their true `collar`s."""
    rng = np.random.default_rng(seed)
    galaxies = [random_galaxy(n, rng) for n in indices]
    rows = [listed(folder, f"g{i}", drawn(**each), rng) for i, each in enumerate(galaxies)]
    return rows, np.transpose([collar(each["n"], each["re"], each["mag"]) for each in galaxies])


def misses(found, truth):
    """Of the light within 10 kpc, as a share, and of gamma10; and then their errors."""
    light = 10 ** (0.4 * (truth[0] - found["mag_r_10kpc"].values)) - 1
    errors = found["mag_r_10kpc_err"].values / 1.0857, found["gamma10_err"].values
    return np.array([light, found["gamma10"].values - truth[1]]), np.array(errors)
