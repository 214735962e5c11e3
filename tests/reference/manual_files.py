"""Mocks under the names of the files that the manual's examples read, in the working folder."""

import shutil
import tempfile
from functools import cache
from pathlib import Path

import h5py
import numpy as np
from astropy.table import Table

import galscale
from reference import images
from reference.dehnen import dehnen

SURVEYS = {
    "sdss": ("mass-sigma", {
        "specObj.fits": "specObj-dr12.fits", "galSpecLine.fits": "galSpecLine-dr8.fits",
        "galSpecExtra.fits": "galSpecExtra-dr8.fits", "photometry.csv": "photometry.csv",
    }),
    "legac": ("mass-sigma", {
        "legaCdr2.fits": "legaCdr2.fits.gz", "UVISTA.csv": "UVISTA_final_v4.1.cat",
        "UVISTA_BC03.csv": "UVISTA_final_BC03_v4.1.fout",
    }),
    "boss": ("luminosity-sigma", {"spAll.fits": "spAll.fits"}),
    "gama-kids": ("collar", {
        "gkvScienceCat.fits": "gkvScienceCatv02.fits", "SersicCat.fits": "SersicCatSDSSv09.fits",
        "StellarMassesGKV.fits": "StellarMassesGKVv24.fits",
        "GaussFitSimple.fits": "GaussFitSimplev05.fits",
    }),
}  # fmt: skip
HIGH_Z = ("belli2014_table2.txt", "belli2017_table2.txt", "vandesande2013_table4.csv")


@cache
def _native(analysis):
    folder = tempfile.TemporaryDirectory()
    n = {"collar": 600, "luminosity-sigma": 3000}.get(analysis)
    galscale.mock(analysis, n=n, native=True, out=Path(folder.name, "all"))
    return folder


def _save(name, columns):
    Path(name).parent.mkdir(exist_ok=True)
    Table(columns).write(name, format="fits" if ".fits" in name else "ascii.csv")


def downloads(survey):
    analysis, names = SURVEYS[survey]
    for ours, theirs in names.items():
        path = Path(_native(analysis).name, "all", survey, f"mock_{ours}")
        Table.read(path).write(theirs) if theirs.endswith(".gz") else shutil.copy(path, theirs)
    return list(names.values())


def high_z(folder="."):
    """All three have the first one's layout."""
    whole = Table.read(Path(_native("mass-sigma").name, "all/high-z/mock_belli2014.csv"))
    for index, name in enumerate(HIGH_Z):
        _save(f"{folder}/{name}", whole[index::3])


def catalogue(survey, out, rng=None):
    """With `rng`, also rest-frame colours and a second estimate of each mass."""
    found = galscale.catalog(survey, downloads(survey)).catalog
    if rng:
        centres = {
            "log_mstar_mendel": found["log_mstar"].values,
            "u_minus_v": 1.9,
            "v_minus_j": 1.2,
        }
        for name, centre in centres.items():
            found[name] = "galaxy", rng.normal(centre, 0.1, found.sizes["galaxy"])
    galscale.write_catalog(found, out)


def galaxies():
    mock = galscale.mock("relation", n=300, mock={"log_y": True, "y_err": 8.7})
    columns = {"mstar": "x", "mstar_err": "x_err", "vdisp": "y", "vdisp_err": "y_err"}
    _save("galaxies.cat", {name: mock[key].values for name, key in columns.items()})
    _save("new.csv", {"mstar": [11.2, 11.5], "mstar_err": [0.1, 0.1]})


def planes(sdss=".", legac="."):
    """The two tables of de Graaff et al. (2021)."""
    rng, n = np.random.default_rng(0), 250
    for name, sigma, z in (
        (f"{sdss}/sdss_fp_selection_magphys_pymorph.fits", "log_sigma_re", (0.05, 0.07)),
        (f"{legac}/legac_fp_selection.fits", "log_sigma_stars", (0.6, 1.0)),
    ):
        speed, density = rng.normal([[2.3], [9.3]], [[0.12], [0.25]], (2, n))
        size = rng.normal(0.5 + 1.1 * (speed - 2.3) - 0.7 * (density - 9.3), 0.06)
        mass_noise, size_noise, speed_noise = rng.normal(0, [[0.06], [0.044], [0.02]], (3, n))
        mass = np.log10(2 * np.pi) + density + 2 * size + mass_noise
        size += size_noise
        columns = {
            sigma: speed + speed_noise, "log_rec_kpc": size, "log_mstar": mass,
            "log_Sigma_star": mass - np.log10(2 * np.pi) - 2 * size,
            "z" if "sdss" in name else "z_spec": rng.uniform(*z, n),
        }  # fmt: skip
        constant = {"e_log_sigma_stars": 0.02, "e_log_Sigma_star": 0.106, "e_log_rec_kpc": 0.044}
        constant |= {"uvj_sfq": 1, "Q/SF": 1, "Tcor": 2.0}
        _save(name, columns | {key: np.full(n, value) for key, value in constant.items()})


def own_tables():
    """A table in its author's names, and masses to join to LEGA-C."""
    rows = {"specObjID": ["a", "b"], "Q/SF": [1, 2], "z": [0.1, 0.1], "MASS": [1e11, 2e11]}
    _save("own.csv", rows | {"vel": [2e5, 3e5], "log_sigma_e": [2.3, 2.5]})
    spectra = Table.read(name := downloads("legac")[0])
    spectra["RAJ2000"] = spectra["DECJ2000"] = place = np.linspace(1, 2, len(spectra))
    spectra.write(name, overwrite=True)
    columns = {"ra": place, "dec": place, "m16": 10 + place, "m84": 10.2 + place}
    _save("my_masses.csv", columns | {"type": ["E"] * len(place)})


def sersic_fits():
    """The table of Sonnenfeld, Wang & Bahcall (2019)."""
    mock = galscale.mock("collar", n=600)
    names = {"mchab": "log_mstar", "mchab_err": "log_mstar_err"}
    names |= {"size_kpc": "re_kpc", "nser": "sersic_n"}
    columns = {name: mock[key].values for name, key in names.items()}
    columns["zd"] = mock["z"].values + 0.28
    _save("cmass/cmass_it3_clean_nosat_nooverlap_mcut11.0.cat", columns)


def deeper_sample():
    mock = galscale.mock("luminosity-sigma", n=600)
    columns = {name: mock[name].values for name in ("sigma", "sigma_err", "re_arcsec")}
    columns |= {"mag_z": mock["mag_i"].values + 0.6, "mag_z_err": mock["mag_i_err"].values}
    _save("deeper.csv", columns | {"z": np.linspace(0.74, 0.76, 600)})


def snapshots():
    galaxy = dehnen(3000)
    merged = np.vstack([galaxy, 2 * dehnen(600, 1)])
    for name, stars in {"initial": galaxy, "remnant": merged, "isolated": galaxy}.items():
        with h5py.File(f"{name}.hdf5", "w") as file:
            file.create_group("Header").attrs["MassTable"] = np.ones(6)
            file["PartType4/Coordinates"] = stars
    Path("runs.csv").write_text("initial,remnant\ninitial.hdf5,remnant.hdf5\n")


def cutout():
    [row], _ = images.sample(Path.cwd(), [4], seed=0)
    for key, suffix in {"image": "", "noise": "_sigma", "psf": "_psf"}.items():
        Path(row[key]).rename(f"G266035{suffix}.fits")
