"""Events in NumPy archives and HDF5, as other programs write them; EVT 2.1; cutting by time."""

import h5py
import numpy as np
import pytest

from tectum.errors import TectumError
from tectum.events.outputs.convert import cut_by_time
from tectum.events.recording import open_recording

ROWS = [(10, 1, 3, 1), (20, 2, 4, 0), (30, 2, 5, 0), (45, 7, 4, 1), (60, 0, 0, 1)]
TABLE = np.array(ROWS)
T, X, Y, P = TABLE.T


@pytest.mark.parametrize(
    "arrays",
    [
        {"t": T, "x": X, "y": Y, "p": P, "label": 3},
        {"timestamps": T / 1e6, "xs": X, "ys": Y, "ps": 2 * P - 1},
        {"events": TABLE, "other": T},
        {"events": TABLE.T},
        {"arr_0": np.asfortranarray(TABLE)},
        {"event_data": np.rec.fromarrays([X, Y, T, P], names="x,y,t,p")},
    ],
)
def test_npz(tmp_path, arrays):
    np.savez(tmp_path / "a.npz", **arrays)
    assert open_recording(tmp_path / "a.npz").read().tolist() == ROWS


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"t": T, "x": X[1:], "y": Y, "p": P}, "differ in length"),
        ({"frames": T, "labels": T}, "frames.npy, labels.npy"),
        ({"events": np.array([{}], object)}, "pickled"),
    ],
)
def test_an_npz_of_something_else_is_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(TectumError, match=message):
        open_recording(tmp_path / "a.npz").read()


@pytest.mark.parametrize(
    ("arrays", "attributes"),
    [
        (
            {"events/xs": X, "events/ys": Y, "events/ts": T / 1e6, "events/ps": P > 0},
            {"sensor_resolution": [5, 7], "width": 8, "height": 6},
        ),
        ({"CD/events": np.rec.fromarrays([X, Y, P, T], names="x,y,p,t")}, {"geometry": "8x6"}),
        (
            {
                f"prophesee/left/{k}": v
                for k, v in zip(
                    ["t", "x", "y", "p", "calib/resolution"], [T, X, Y, P, [8, 6]], strict=True
                )
            },
            {},
        ),
        (
            {f"events_{k}": v[:, None] for k, v in zip("txyp", TABLE.T, strict=True)},
            {"width": 8, "height": 6},
        ),
        ({"events": TABLE.T}, {"geometry": np.bytes_("8x6")}),
    ],
)
def test_hdf5_with_its_sensor(tmp_path, arrays, attributes):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(arrays)
        file.attrs.update(attributes)
    recording = open_recording(tmp_path / "a.h5")
    assert (recording.sensor, recording.read().tolist()) == ((8, 6), ROWS)


@pytest.mark.parametrize("is_legacy", [False, True])
def test_evt21_masks_with_no_stated_order(tmp_path, is_legacy):
    halves = np.array(
        [[0, 8 << 28 | 1], [1 << 31 | 0b101, 1 << 28 | 5 << 22 | 32 << 11 | 7]], "<u4"
    )
    (tmp_path / "a.raw").write_bytes(
        b"% evt 2.1\n% end\n" + halves[:, :: -1 if is_legacy else 1].tobytes()
    )
    assert open_recording(tmp_path / "a.raw").read().tolist() == [
        (69, x, 7, 1) for x in (32, 34, 63)
    ]


def test_cutting_by_time(tmp_path):
    np.save(tmp_path / "a.npy", TABLE)

    def times(**cut):
        return np.concatenate([*cut_by_time(open_recording(tmp_path / "a.npy"), **cut)])[
            "t_us"
        ].tolist()

    assert times(start_us=20, end_us=45) == times(start_s=1e-5, end_s=35e-6) == [20, 30]
    with pytest.raises(TectumError, match="from 10 to 60 us"):
        times(start_s=1)
