"""A USB Coral that has two models, and is unplugged."""

import os
from typing import TYPE_CHECKING

from support.images import write
from support.inside import eventually, raises
from support.python import Python
from support.tflite import tflite

if TYPE_CHECKING:  # these are for the functions that @python runs
    import numpy as np

    import libaccel


def test_two_models_on_one_usb_device_both_come_back_when_it_does(devices):
    machine = devices({"type": 1})
    paths = [str(write(machine.directory / f"{n}.tflite", tflite(model_id=n))) for n in (1, 2)]
    unplugged = machine.down_file("coral")

    @Python(machine)(live=True)
    def _():
        frame = np.zeros((2, 2, 3), "uint8")
        with libaccel.load(paths[0], "npu") as one, libaccel.load(paths[1], "npu") as two:
            assert [model.run(frame)[0].max() for model in (one, two)] == [1, 2]
            open(unplugged, "w").close()
            with raises(libaccel.DeviceLostError):
                one.run(frame)
            eventually(lambda: not os.path.lexists("/sys/bus/usb/devices/2-0:1.0/driver"))
            os.remove(unplugged)
            eventually(lambda: one.failures == two.failures == [None])
            assert [model.run(frame)[0].max() for model in (one, two)] == [1, 2]
