"""Features and arrays as bytes."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping

import numpy as np

from spamfilter.features.groups import GROUPS, Features
from spamfilter.learners.clues import TopFeatures
from spamfilter.learners.protocol import Arrays


def pack_features(features: Features) -> bytes:
    """A line of JSON with each group's name, version and size, and then the slots.

    The gaps between sorted slots are small, so they compress well when taken byte by byte.
    """
    layout = [(name, GROUPS[name].version, len(slots)) for name, slots in features.items()]
    gaps = np.concatenate(list(features.values())).astype("<u4", copy=False)
    gaps[1:] = gaps[1:] - gaps[:-1]
    planes = gaps.view(np.uint8).reshape(-1, 4).T.tobytes()
    return json.dumps(layout, separators=(",", ":")).encode() + b"\n" + _compressed(planes)


def _compressed(planes: bytes) -> bytes:
    # Hashes do not repeat, so a search for repeats would only take time.
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    return compressor.compress(planes) + compressor.flush()


def unpack_features(packed: bytes, *, also_earlier: bool = False) -> Features:
    """Raises `ValueError` if they are damaged.

    Only the groups whose versions are current; `also_earlier` those whose hashes mean the same.
    """
    layout, _, compressed = packed.partition(b"\n")
    try:
        planes = np.frombuffer(zlib.decompress(compressed), dtype=np.uint8).reshape(4, -1)
        slots = np.frombuffer(planes.T.tobytes(), dtype="<u4").cumsum(dtype=np.uint32)
        features, names, start = {}, set(), 0
        for name, version, size in json.loads(layout):
            if (_has_same_hashes if also_earlier else _is_current)(name, version):
                features[name] = slots[start : start + size]
            names.add(name)
            start += size
    except (zlib.error, TypeError) as error:
        raise ValueError(str(error)) from error
    # The line has no checksum. A later release may add a group, but only damage renames one.
    if start != len(slots) or (names - GROUPS.keys() and GROUPS.keys() - names):
        raise ValueError("the features do not fit their layout")
    return features


def outdated_groups(packed: bytes) -> set[str]:
    """Those that a message lacks, or has in an earlier version.

    None if a later release stored it, or two hosts would undo each other's work without end.
    """
    try:
        stored = {name: version for name, version, _ in json.loads(packed.partition(b"\n")[0])}
        if any(name not in GROUPS or stored[name] > GROUPS[name].version for name in stored):
            return set()
    except (ValueError, TypeError):
        return set()  # `db check` names it
    return {name for name in GROUPS if not _is_current(name, stored.get(name, 0))}


def _is_current(name: str, version: int) -> bool:
    return name in GROUPS and GROUPS[name].version == version


def _has_same_hashes(name: str, version: int) -> bool:
    return name in GROUPS and GROUPS[name].hashing <= version <= GROUPS[name].version


def pack_leading(leading: Mapping[str, TopFeatures]) -> bytes:
    """A line with each group's name, version and size, and then each one's slots and weights."""
    layout = [
        f"{name}/{GROUPS[name].version}/{len(group.slots)}" for name, group in leading.items()
    ]
    pieces = [" ".join(layout).encode() + b"\n"]
    for slots, weights in leading.values():
        pieces += [slots.astype("<u4", copy=False).tobytes(), weights.astype("<f4").tobytes()]
    return b"".join(pieces)


def unpack_leading(packed: bytes) -> dict[str, TopFeatures]:
    """Without the groups whose hashes have changed since."""
    layout, _, data = packed.partition(b"\n")
    leading, start = {}, 0
    for name, version, written_size in (word.split("/") for word in layout.decode().split()):
        size = int(written_size)
        slots = np.frombuffer(data, "<u4", size, start)
        if _has_same_hashes(name, int(version)):
            leading[name] = TopFeatures(
                slots, np.frombuffer(data, "<f4", size, start + slots.nbytes)
            )
        start += 2 * slots.nbytes
    return leading


def pack_arrays(arrays: Arrays) -> bytes:
    """NumPy's .npz, holding for each array its values other than zero, and the gaps between."""
    sparse = {}
    for name, array in arrays.items():
        places = np.flatnonzero(array)
        sparse[f"{name}.gaps"] = np.diff(places, prepend=0).astype("<u4")
        sparse[f"{name}.values"] = array.reshape(-1)[places]
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **sparse)
    return buffer.getvalue()


def unpack_arrays(packed: bytes, into: Arrays) -> None:
    """Raises `ValueError` if they are damaged, and then changes nothing."""
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            # Each is read whole, so that its checksum is tested before NumPy believes its header.
            sparse = {
                (name, part): np.load(io.BytesIO(archive.read(f"{name}.{part}.npy")))
                for name in into
                for part in ("gaps", "values")
            }
    except Exception as error:  # zipfile has a dozen kinds, by the field that is wrong
        raise ValueError(str(error)) from error
    for name, array in into.items():
        array.fill(0)
        array.reshape(-1)[sparse[name, "gaps"].cumsum()] = sparse[name, "values"]
