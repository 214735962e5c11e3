"""The HDF5 layout of Gadget, Arepo, GIZMO and SWIFT.

pynbody 2.8 fails on headers whose numbers are stored as arrays of one, takes unstated lengths for
Mpc, and files disc and bulge stars as dark matter. The layout is simple, so h5py reads it directly.
"""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from glob import escape
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from galscale import InputError
from galscale_simulations.snapshots.particles import Particles, Units

CGS = (3.085678e21, 1.989e33, 1e5)
_DATASETS = ("Coordinates", "Masses", "Velocities")
_FILE_UNITS = (
    ("UnitLength_in_cm", "UnitLength_In_CGS", "Unit length in cgs (U_L)"),
    ("UnitMass_in_g", "UnitMass_In_CGS", "Unit mass in cgs (U_M)"),
    ("UnitVelocity_in_cm_per_s", "UnitVelocity_In_CGS"),
)
_TO_CGS = (
    "to_cgs",
    "CGSConversionFactor",
    "Conversion factor to CGS (not including cosmological corrections)",
)
_A_POWER = ("a_scaling", "aexp-scale-exponent", "a-scale exponent")
_H_POWER = ("h_scaling", "h-scale-exponent", "h-scale exponent")
_GADGET_POWERS = ((1, -1), (0, -1), (0.5, 0))
"""Of the scale factor and h."""


def is_gadget_hdf5(path: Path) -> bool:
    if not (path.is_file() and h5py.is_hdf5(path)):
        return False
    with h5py.File(path) as file:
        return "Header" in file


def _number(attributes: Mapping[str, Any], names: tuple[str, ...], default: float = 0) -> float:
    return next((float(np.ravel(attributes[n])[0]) for n in names if n in attributes), default)


def parts_of(path: Path) -> list[Path]:
    """Every file of the snapshot to which this one belongs."""
    with h5py.File(path) as file:
        count = int(_number(file["Header"].attrs, ("NumFilesPerSnapshot",), 1))
    if count <= 1:
        return [path]
    stem = re.sub(r"\.\d+$", "", path.stem)
    found = sorted(path.parent.glob(f"{escape(stem)}.[0-9]*{path.suffix}"))
    if len(found) != count:
        raise InputError(f"{path} is one of {count} files, but {len(found)} were found beside it.")
    return found


def read(path: Path) -> tuple[dict[str, Particles], Units]:
    with ExitStack() as stack:
        files = [stack.enter_context(h5py.File(each)) for each in parts_of(path)]
        groups: dict[str, list[Any]] = {}
        for file in files:
            for name in filter(re.compile(r"PartType\d+").fullmatch, file):
                if "Coordinates" in file[name]:
                    groups.setdefault(name.removeprefix("PartType"), []).append(file[name])
        header = files[0]["Header"].attrs
        types = {
            key: Particles.joined([_particles(group, int(key), header) for group in each])
            for key, each in groups.items()
        }
        last: Any = next((groups[key][0] for key in ("4", *groups) if key in groups), {})
        _unwrap(types, header)
        return types, _units(files[0], last)


def _particles(group: Any, kind: int, header: Mapping[str, Any]) -> Particles:
    positions, masses, velocities = (
        next((group[n].astype(float)[:] for n in names if n in group), None)
        for names in (["Coordinates"], ["Masses", "Mass"], ["Velocities", "Velocity"])
    )
    return Particles.of(
        positions, velocities, header["MassTable"][kind] if masses is None else masses
    )


def _unwrap(types: Mapping[str, Particles], header: Mapping[str, Any]) -> None:
    """Bring together a galaxy that straddles the edge of a periodic box."""
    box, stars = _number(header, ("BoxSize",)), types.get("4")
    if box > 0 and stars and stars.positions.min() >= 0 and stars.positions.max() <= box:
        origin = stars.positions[0].copy()
        if np.ptp(stars.thinned(10_000).positions, axis=0).max() > 0.9 * box:
            for each in types.values():
                each.positions[:] -= box * np.rint((each.positions - origin) / box)


def _units(file: Any, group: Any) -> Units:
    facts: dict[str, Any] = {}
    for name in ("Parameters", "Cosmology", "Units", "Header"):
        facts |= dict(file[name].attrs) if name in file else {}
    a, h = 1 / (1 + _number(facts, ("Redshift",))), _number(facts, ("HubbleParam", "h")) or 1
    found = []
    for name, keys, powers, cgs in zip(_DATASETS, _FILE_UNITS, _GADGET_POWERS, CGS, strict=True):
        own = group[name].attrs if name in group else {}
        unit = _number(own, _TO_CGS) or _number(facts, keys)
        unit *= a ** _number(own, _A_POWER, powers[0]) * h ** _number(own, _H_POWER, powers[1])
        found.append(unit / cgs or None)
    return Units(*found)
