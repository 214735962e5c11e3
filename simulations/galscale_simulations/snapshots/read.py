"""Any snapshot or particle table, as stars and other matter."""

import os
import warnings
from collections.abc import Collection
from contextlib import chdir
from glob import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from galscale import (
    InputError,
    find_column,
    number_column,
    read_catalog,
    require_column,
    text_column,
)
from galscale_simulations.snapshots import gadget_hdf5
from galscale_simulations.snapshots.particles import Particles, Snapshot, Units

_TABLES = (".fits", ".fit", ".parquet", ".nc", ".vot", ".gz")
_BINARY_FAMILIES = {"gas": [0], "dm": [1, 5], "star": [2, 3, 4]}
_HDF5_FAMILIES = {"dm": [1, 2, 3], "star": [4]}
_MASS, _TYPE = ("mass", "masses", "m"), ("type", "ptype", "parttype", "particle_type", "family")
_NEMO = (b"\x92\x09", b"\x09\x92", b"\x92\x0b", b"\x0b\x92")


def files_of(source: str | os.PathLike[str]) -> list[Path]:
    """Those of a snapshot that is named by one of its files, their stem or their folder."""
    path = Path(source).expanduser()
    if path.is_dir():
        found = sorted(each for each in path.rglob("*") if each.is_file())
        gadget = list(filter(gadget_hdf5.is_gadget_hdf5, found))
        if not found or (gadget and len(gadget_hdf5.parts_of(gadget[0])) != len(gadget)):
            raise InputError(f"{path} does not hold just one snapshot. Name a file.")
        return gadget or found
    if path.exists() and not path.suffix[1:].isdigit():
        return gadget_hdf5.parts_of(path) if gadget_hdf5.is_gadget_hdf5(path) else [path]
    stem = path.stem if path.exists() else path.name
    if not (found := sorted(path.parent.glob(f"{escape(stem)}.[0-9]*"))):
        raise InputError(f"{path} does not exist.")
    return [path] if path.exists() and found[0].suffix != ".0" else found


def read_snapshot(source: Any, stars: Collection[str] = ()) -> Snapshot:
    """From a path, a pynbody snapshot, `Particles`, or a table with x, y and z."""
    if isinstance(source, Snapshot):
        return source
    if isinstance(source, Particles):
        return Snapshot.of("the particles", {"star": source}, Units())
    if hasattr(source, "families"):
        return Snapshot.of("the snapshot", *_from_pynbody(source), stars)
    if not isinstance(source, str | os.PathLike):
        return Snapshot.of("the table", _from_table(source), Units(), stars)
    path = Path(source).expanduser()
    try:
        return Snapshot.of(str(source), *_from_file(path), stars)
    except InputError:
        raise
    except Exception as error:  # each format fails in its own way
        raise InputError(
            f"{path} cannot be read as a snapshot: {str(error).rstrip('.')}."
        ) from error


def _from_file(path: Path) -> tuple[dict[str, Particles], Units]:
    first = files_of(path)[0]
    if gadget_hdf5.is_gadget_hdf5(first):
        return gadget_hdf5.read(first)
    with first.open("rb") as file:
        start = file.read(1024)
    if start.startswith(_NEMO):
        raise InputError(
            f"{path} is a NEMO snapshot, which pynbody cannot read. Convert it to Gadget, or to a "
            "table with the columns x, y, z, vx, vy, vz and mass."
        )
    if path.is_file() and (path.suffix.lower() in _TABLES or b"\0" not in start):
        return _from_table(path), Units()
    whole = (first.with_suffix("") if first.suffix == ".0" else path).resolve()
    # pynbody obeys any config.ini in the working folder.
    with TemporaryDirectory() as empty, chdir(empty):
        import pynbody
    with warnings.catch_warnings(action="ignore"):
        return _from_pynbody(pynbody.load(str(whole)))


def _from_pynbody(snapshot: Any) -> tuple[dict[str, Particles], Units]:
    kind, types = type(snapshot.ancestor).__name__, dict[str, Particles]()
    for family in snapshot.families():
        part = snapshot[family]
        moving = "vel" in {*part.keys(), *part.loadable_keys()}
        types[family.name] = Particles.of(
            part["pos"], part["vel"] if moving else None, part["mass"]
        )
    if kind == "GadgetSnap":  # which has no units
        return _by_type(types, snapshot.ancestor.header.npart, _BINARY_FAMILIES), Units()
    if "HDF" in kind:
        types = _by_type(types, snapshot.properties.get("NumPart_Total", ()), _HDF5_FAMILIES)
    if "HDF" in kind or (kind == "TipsySnap" and "dKpcUnit" not in snapshot.ancestor._paramfile):
        return types, Units()  # pynbody may have made them up
    return types, Units(
        *(_unit(snapshot, *each) for each in (("pos", "kpc"), ("mass", "Msol"), ("vel", "km s^-1")))
    )


def _by_type(
    families: dict[str, Particles], counts: Any, members: dict[str, list[int]]
) -> dict[str, Particles]:
    """Split each whole family into the Gadget types that pynbody has put in it."""
    types: dict[str, Particles] = {}
    for family, particles in families.items():
        kinds = [each for each in members.get(family, ()) if each < len(counts)]
        ends = np.cumsum([0, *(int(counts[each]) for each in kinds)])
        pieces = {str(k): particles[a:b] for k, a, b in zip(kinds, ends, ends[1:], strict=False)}
        types |= pieces if ends[-1] == len(particles) else {family: particles}
    return types


def _unit(snapshot: Any, array: str, wanted: str) -> float | None:
    from pynbody.units import UnitsException

    try:
        return float(snapshot[array].units.ratio(wanted, **snapshot.conversion_context()))
    except (UnitsException, KeyError):
        return None


def _from_table(source: Any) -> dict[str, Particles]:
    table = read_catalog(source, ["x", "y", "z", "vx", "vy", "vz", *_MASS, *_TYPE])

    def vectors(*names: str) -> Any:
        return np.column_stack([number_column(table, require_column(table, n)) for n in names])

    mass, kind = (
        next(filter(None, (find_column(table, n) for n in ns)), None) for ns in (_MASS, _TYPE)
    )
    particles = Particles.of(
        vectors("x", "y", "z"),
        vectors("vx", "vy", "vz") if find_column(table, "vx") else None,
        number_column(table, mass) if mass else 1.0,
    )
    if not kind:
        return {"star": particles}
    labels = np.strings.lower(text_column(table, kind))
    return {str(label): particles[labels == label] for label in np.unique(labels)}
