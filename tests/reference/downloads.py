"""Small mock files in each survey's own layout. Row 0 is a good galaxy; the rest differ from it."""

import numpy as np
from astropy.table import Table


def table(good, changes, **columns):
    rows = [good | change for change in changes]
    return Table({name: [row[name] for row in rows] for name in good} | columns)


def write(folder, name, content):
    content.write(folder / name)
    return folder / name


def spec_obj_id(plate, mjd, fiber, run2d=26):
    return str((plate << 50) + (fiber << 38) + ((mjd - 50_000) << 24) + (run2d << 10))


def sdss(folder):
    """Fibres 1 to 3 pass. specObj and the MPA-JHU files are in different orders."""
    good = {
        "PLATE": 9000, "MJD": 52000, "PLUG_RA": 150.0, "PLUG_DEC": 2.0, "Z": np.float32(0.1),
        "CLASS": "GALAXY", "ZWARNING": 0, "VDISP": 200.0, "VDISP_ERR": 10.0, "SPECPRIMARY": 0,
        "SPECLEGACY": 1, "LEGACY_TARGET1": 64,
    }  # fmt: skip
    changes = [
        {}, {"Z": np.float32(0.2)}, {"ZWARNING": 16, "LEGACY_TARGET1": 256},
        {"LEGACY_TARGET1": 32}, {"SPECLEGACY": 0}, {"CLASS": "QSO   "}, {"ZWARNING": 4},
        {"VDISP_ERR": -3.0}, {"VDISP": 850.0}, {"VDISP": 0.0}, {"Z": np.float32(0.04)},
        {"Z": np.float32(0.21)}, {}, {}, {}, {},
    ]  # fmt: skip
    fibers = list(range(1, 17))
    ids = [spec_obj_id(9000, 52000, fiber) for fiber in fibers]
    objects = [str(1237652943176138868 + fiber) for fiber in fibers]
    spectra = table(
        good, changes, FIBERID=fibers, SPECOBJID=[f"{i:>22}" for i in ids], BESTOBJID=objects
    )
    older = [" " * 19, " " * 19] + [spec_obj_id(9000, 52000, f, run2d=5) for f in fibers[-2::-1]]
    line = {
        "OII_3726_FLUX": 10.0,
        "OII_3726_CONT": 10.0,
        "OII_3729_FLUX": 20.0,
        "OII_3729_CONT": 10.0,
    }
    lines = table(line, [{}, {}, {"OII_3729_FLUX": 90.0}] + [{}] * 14, SPECOBJID=older)
    mass = {"LGM_TOT_P16": 10.9, "LGM_TOT_P50": 11.0, "LGM_TOT_P84": 11.1}
    masses = table(mass, [{}] * 15 + [dict.fromkeys(mass, -9999.0), {}], SPECOBJID=older)
    light = {13: "17.9,0.05", 14: "-9999,0.05", 2: "17.8,0.05"}
    rows = [f"{objects[f - 1]},{light.get(f, '17.0,0.1')},6.0,0.25" for f in fibers]
    header = "#Table1\nobjID,petroMag_r,extinction_r,deVRad_r,deVAB_r\n"
    (folder / "photo.csv").write_text(header + "\n".join(rows))
    named = {"specObj-dr12.fits": spectra, "galSpecLine.fits": lines, "galSpecExtra.fits": masses}
    return [folder / "photo.csv", *(write(folder, name, each) for name, each in named.items())]


def legac(folder, release="DR2"):
    """Galaxies 1 to 3 pass: 2 has no [OII], and 3 has two spectra."""
    sign, use, flag = (1, {"f_use": 1}, "f_ppxf") if release == "DR2" else (-1, {}, "FLAG_SPEC")
    primary, error = ("f_primary", "_err") if use else ("FLAG_PRIMARY", "_ERR")
    error = f"SIGMA_STARS_PRIME{error}"
    good = {
        "RAJ2000": 150.0, "DECJ2000": 2.0, "z": 0.8, "SIGMA_STARS_PRIME": 200.0, error: 12.0,
        "OII_3727_EW": sign * -2.0, primary: 1, flag: 0, "Tcor": 4.0, "SN": 20.0, **use,
    }  # fmt: skip
    changes = [
        {}, {"OII_3727_EW": np.nan, "Tcor": 10.0}, {"SIGMA_STARS_PRIME": 150.0, "SN": 5.0},
        {"SIGMA_STARS_PRIME": 250.0}, {"OII_3727_EW": sign * -30.0, "SN": 9.0},
        {"OII_3727_EW": np.nan}, {primary: 0}, {flag: 1}, {error: np.nan}, {error: 4.7e12},
        {"SIGMA_STARS_PRIME": 1000.0}, {"Tcor": -99.0}, {},
    ]  # fmt: skip
    spectra = table(good, changes, OBJECT=[1, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 10, 11])
    fluxes = "".join(f"{i} 150.0 {50 if i == 11 else 100} 1\n" for i in range(1, 13))
    (folder / "UVISTA_final_v4.1.cat").write_text("# id ra Ks_tot USE\n" + fluxes)
    fits = "".join(f"  {i} 0.8 {'-1 -1' if i == 2 else '11.2 1.3'}\n" for i in range(1, 13))
    comments = "# FAST version: 0.9b\n# Library: Bruzual & Charlot (2003)\n# IMF: Chabrier\n"
    (folder / "UVISTA_final_BC03_v4.1.fout").write_text(f"{comments}#  id  z  lmass  chi2\n{fits}")
    return [write(folder, f"legac{release}.fits.gz", spectra), *folder.glob("UVISTA*")]


def nanomaggies(g, r, i, z=18.9):
    return 10 ** (-0.4 * (np.array([23, g, r, i, z]) + 0.1 - 22.5))  # with 0.1 of extinction


def boss(folder):
    """Fibres 1 to 3 pass: 2 has sigma = 0, and 3 has no curve."""
    model = nanomaggies(22.0, 20.4, 19.4)
    good = {
        "PLATE": 4055, "MJD": 55359, "PLUG_RA": 150.0, "PLUG_DEC": 2.0, "Z": 2.1, "Z_NOQSO": 0.55,
        "ZWARNING_NOQSO": 0, "CLASS": "GALAXY", "CLASS_NOQSO": "GALAXY", "SPECPRIMARY": 1,
        "BOSS_TARGET1": 2**60 + 2, "CHUNK": "boss7", "VDISP": 220.0, "VDISP_ERR": 30.0,
        "VDISP_LNL": -1000 - 0.5 * ((25 * np.arange(35) - 225) / 30) ** 2, "MODELFLUX": model,
        "CMODELFLUX": nanomaggies(22.0, 20.4, 19.3), "CMODELFLUX_IVAR": np.full(5, 4.0),
        "FIBER2FLUX": model / 5, "PSFFLUX": model / 3, "EXTINCTION": np.full(5, 0.1),
    }  # fmt: skip
    none = {"VDISP_LNL": np.zeros(35)}
    changes = [
        {}, {"VDISP": 0.0, "VDISP_ERR": -1.0}, none, {"BOSS_TARGET1": 2**60 + 1},
        {"SPECPRIMARY": 0}, {"CHUNK": "boss2"}, {"ZWARNING_NOQSO": 4}, {"CLASS_NOQSO": "STAR"},
        {"FIBER2FLUX": model / 8}, {"MODELFLUX": nanomaggies(22.0, 20.1, 19.4)},
        {"MODELFLUX": nanomaggies(22.0, 20.22, 19.4), "CMODELFLUX": nanomaggies(22, 20.4, 19.7)},
        {"CMODELFLUX": nanomaggies(22.0, 20.4, 17.0)}, {"CMODELFLUX": -model}, {"PSFFLUX": model},
        {"VDISP": 0.0, "VDISP_ERR": -4.0, **none},
        {"CLASS": "QSO", "VDISP": 0.0, "VDISP_ERR": 0.0, **none},
    ]  # fmt: skip
    return [write(folder, "spAll.fits", table(good, changes, FIBERID=range(1, 17)))]


def gama(folder):
    """The first two pass."""
    good = {
        "RAcen": 135.0, "Deccen": 0.0, "Z": 0.2, "NQ": 4, "flux_rt": 10 ** (-0.4 * (19 - 8.9)),
        "uberclass": 1, "SC": 8, "duplicate": 0, "mask": False, "starmask": False,
    }  # fmt: skip
    changes = [
        {}, {"RAcen": 180.0, "Deccen": -2.5, "SC": 6}, {"Deccen": -2.5},
        {"RAcen": 345.0, "Deccen": -32.0},
        {"NQ": 2}, {"flux_rt": 4.9e-5}, {"duplicate": 1}, {"starmask": True}, {"Z": -9.999},
        {}, {}, {}, {},
    ]  # fmt: skip
    uber, cata = 135000000000000001 + np.arange(13), np.arange(1, 14)
    mass = {"logmstar": 11.0, "dellogmstar": 0.12, "Z": 0.9}
    sersic = {
        "GALRE_r": 2.0,
        "GALREERR_r": 0.2,
        "GALELLIP_r": 0.36,
        "GALINDEX_r": 4.0,
        "GALMAG_r": 18.75,
    }
    line = {"D4000N": 1.8, "IS_BEST": True}
    lines = [{}] * 9 + [
        {"D4000N": 1.5},
        {"D4000N": -99999.0},
        {},
        {},
        {"D4000N": 1.1, "IS_BEST": False},
    ]
    named = {
        "gkvScienceCatv02.fits": table(good, changes, uberID=uber, CATAID=cata),
        "StellarMassesGKVv24.fits": table(mass, [{}] * 12, uberID=uber[:12][::-1]),
        "GaussFitSimplev05.fits": table(line, lines, CATAID=[*cata, 1]),
        "SersicCat.fits": table(sersic, [{}] * 11 + [{"GALINDEX_r": 20.0}, {}], CATAID=cata),
    }
    return [write(folder, name, each) for name, each in named.items()]
