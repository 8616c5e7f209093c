"""PyTorch's device strings, reserve beside a framework, and the ranks that Lightning starts."""

import ctypes.util
import json
import os
import sys
from typing import TYPE_CHECKING

import pytest

from support.amd import AmdMachine
from support.inside import raises
from support.intel import A750, B580, METEOR_LAKE, Intel
from support.jobs import ACCEL_RUN
from support.machine import WITHOUT_NETWORK, run
from support.nvidia import A100, add_cards
from support.paths import require
from support.python import LIGHTNING_PYTHON, TORCH_PYTHON, Python, variables

if TYPE_CHECKING:  # these are for the functions that @python runs
    import libaccel


def test_torch_device_needs_a_pytorch_built_for_the_card(machine, python):
    add_cards(machine, [A100])
    AmdMachine(machine).gpu("0000:03:00.0")

    @python()
    def _():
        from types import SimpleNamespace

        def names(**version):
            sys.modules["torch"] = SimpleNamespace(version=SimpleNamespace(**version))
            for backend in ("cuda", "hip", "cpu"):
                try:
                    yield libaccel.acquire(backend, lease="none").torch_device
                except libaccel.UnsupportedError as error:
                    yield error.message.split("built for ")[1].split(",")[0]

        assert list(names(cuda="13.0", hip=None)) == ["cuda:0", "CUDA", "cpu"]
        assert list(names(cuda=None, hip="6.4")) == ["ROCm", "cuda:0", "cpu"]
        assert list(names(cuda=None, hip=None, xpu="2025")) == ["XPU", "XPU", "cpu"]
        assert list(names(cuda=None, hip=None)) == ["the CPU alone"] * 2 + ["cpu"]


@pytest.mark.integration
def test_real_pytorch_for_the_cpu_is_given_no_gpu(machine):
    add_cards(machine, [A100])

    @Python(machine, TORCH_PYTHON)(live=True)
    def _():
        import gc

        with raises(libaccel.UnsupportedError, "the CPU alone.*needs CUDA"):
            _ = libaccel.acquire("gpu", open=False).torch_device
        gc.collect()  # importing PyTorch leaves the caller's frames in a cycle
        assert not libaccel.scan()[0].holders
        assert "torch" in sys.modules and len(libaccel.reserve("gpu")) == 1


def test_intels_gpus_have_pytorchs_number_or_none(machine, python):
    intel = Intel(machine)
    for model in B580, A750, METEOR_LAKE:
        intel.gpu(model)
    intel.install()

    @python({"ACCEL_BACKENDS": "level_zero"})
    def _():
        with raises(libaccel.UnsupportedError, "is not known"):  # a root cannot be probed
            _ = libaccel.acquire("03:00.0").torch_device

    intel.simulate()

    @python({"ACCEL_BACKENDS": "level_zero"}, live=True)
    def _():
        assert libaccel.acquire("03:00.0", lease="none", open=False).torch_device == "xpu:0"
        for other in ("04:00.0", "00:02.0"):
            with raises(libaccel.UnsupportedError, "does not list"):
                _ = libaccel.acquire(other, open=False).torch_device
        assert libaccel.reserve("04:00.0")[0].torch_device == "xpu:0"


@pytest.mark.integration
def test_amds_real_runtime_starts_on_its_first_call(machine, python):
    library = ctypes.util.find_library("amdhip64")
    require(library, "libamdhip64")
    amd = AmdMachine(machine)
    amd.gpu("0000:03:00.0")
    amd.gpu("0000:04:00.0")
    amd.fake_kernel()

    @python({"ACCEL_BACKENDS": "hip"}, live=True)
    def _():
        from ctypes import CDLL, byref, c_int

        hip, count = CDLL(library), c_int()
        reserved = libaccel.reserve("04:00.0")
        assert hip.hipGetDeviceCount(byref(count)) == 0 and count.value == 1
        for name in reserved.variables():
            os.environ.pop(name, None)
        assert reserved[0].torch_device == "cuda:0"
        with raises(libaccel.TooLateError, "libamdhip64"):
            libaccel.acquire_set("03:00.0", open=False).set_masks()


def test_a_started_driver_has_the_last_word_on_numbers(machine, python):
    add_cards(machine, [A100] * 3)

    @python({"CUDA_VISIBLE_DEVICES": "2,1"}, live=True)
    def _():
        import ctypes

        assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
        del os.environ["CUDA_VISIBLE_DEVICES"]
        assert libaccel.acquire("group=2", open=False).torch_device == "cuda:0"
        with raises(libaccel.UnsupportedError, "masks that hide"):
            _ = libaccel.acquire("group=0", open=False).torch_device


def test_a_name_that_was_given_out_keeps_its_lease(machine, python):
    add_cards(machine, [A100] * 4)

    @python()
    def _():
        import gc

        def leased():
            gc.collect()
            return [len(device.holders) for device in libaccel.scan()[:4]]

        assert libaccel.acquire("cuda:0", lease="exclusive").torch_device == "cuda:0"
        assert libaccel.acquire_set("cuda:1", lease="exclusive")[0].index == 1
        assert libaccel.acquire_set("cuda:2", lease="exclusive").environment()
        with libaccel.acquire("cuda:3", lease="exclusive") as device:
            assert device.torch_device == "cuda:3"
        assert leased() == [1, 1, 1, 0]
        with raises(libaccel.TooLateError, "would come to mean another device"):
            libaccel.reserve("gpu")
        assert leased() == [1, 1, 1, 0]


def test_reserve_works_while_a_runtime_is_loaded_but_not_started(machine, python):
    add_cards(machine, [A100] * 3)

    @python(live=True)
    def _():
        import ctypes
        from functools import cache
        from types import SimpleNamespace

        cuda, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
        counted = cache(lambda: os.environ.get("CUDA_VISIBLE_DEVICES", "0,1,2").count(",") + 1)
        torch_cuda = SimpleNamespace(is_initialized=lambda: False, device_count=counted)
        sys.modules["torch"] = SimpleNamespace(cuda=torch_cuda)
        assert counted() == 3
        libaccel.reserve("gpu", 2)
        assert cuda.cuInit(0) == cuda.cuDeviceGetCount(ctypes.byref(count)) == 0
        assert count.value == counted() == 2


@pytest.mark.parametrize("culprit", ["PyTorch", "libcuda", "libamdhip64", "accel"])
def test_masks_that_come_too_late_change_nothing(machine, python, culprit):
    add_cards(machine, [A100] * 2)
    amd = AmdMachine(machine)
    amd.gpu("0000:03:00.0")
    amd.simulate()

    @python(live=True)
    def _():
        import ctypes
        from types import SimpleNamespace

        if culprit == "PyTorch":
            sys.modules["torch"] = SimpleNamespace(xpu=SimpleNamespace(is_initialized=lambda: True))
        elif culprit == "libcuda":
            ctypes.CDLL("libcuda.so.1").cuInit(0)
        elif culprit == "libamdhip64":
            os.open("/dev/kfd", os.O_RDWR)
            os.open("/dev/dri/renderD128", os.O_RDWR)
        else:
            libaccel.acquire("hip").close()
        before = dict(os.environ)
        with raises(
            libaccel.TooLateError, f"too late.*{culprit.replace('accel', 'hip')}"
        ) as caught:
            libaccel.reserve("gpu")
        assert "accel-run" in caught[0].remedy and os.environ == before
        assert not any(device.holders for device in libaccel.scan())


def test_masks_can_be_numbers(machine, python):
    add_cards(machine, [A100] * 3)

    @python(live=True)
    def _():
        gpus = libaccel.reserve("cuda:2,0", numbers=True)
        assert os.environ["CUDA_VISIBLE_DEVICES"] == "2,0"
        assert os.environ["CUDA_DEVICE_ORDER"] == "PCI_BUS_ID"
        assert [gpu.torch_device for gpu in gpus] == ["cuda:0", "cuda:1"]
        assert gpus.variables()["CUDA_VISIBLE_DEVICES"].startswith("GPU-")


# Every rank stays until all have their devices.
RANKS = """
import os, subprocess, sys, libaccel
gpus = libaccel.reserve(sys.argv[1], int(sys.argv[2]))
print(*(gpu.info.group_id for gpu in gpus), os.environ["CUDA_VISIBLE_DEVICES"], flush=True)
if os.environ.get("IS_COPY"):
    sys.exit(sys.stdin.read() or None)
profile = os.environ["SIM_DIR"] + "/nvidia.profile"
full = open(profile).read().replace("\\nused=50", "\\nused=78000")
assert "78000" in full
open(profile, "w").write(full)
copies = []
for rank in range(1, 4):
    env = os.environ | {"IS_COPY": "1"} | ({"LOCAL_RANK": str(rank)} if rank > 1 else {})
    copies.append(subprocess.Popen([sys.executable, *sys.argv], env=env, stdin=-1, stdout=-1))
    print(copies[-1].stdout.readline().decode(), end="", flush=True)
sys.exit(any([copy.communicate() and copy.returncode for copy in copies]))
"""


@pytest.mark.parametrize(("selector", "count"), [("gpu idle", 4), ("gpu free>=8G else cpu", 1)])
def test_ranks_adopt_their_parents_devices_at_once(machine, python, selector, count):
    add_cards(machine, [A100] * 5)
    (script := machine.directory / "train.py").write_text(RANKS)
    lines = python.run(script, selector, count, live=True).stdout.splitlines()
    assert lines == [lines[0]] * 4 and lines[0].count("GPU-") == count


def test_a_child_with_another_request_takes_its_own_share(machine, python):
    add_cards(machine, [A100] * 3)
    child = "import libaccel as a; print(a.reserve('gpu')[0].info.group_id, flush=True); input()"

    @python()
    def _():
        import subprocess

        libaccel.reserve("cuda:1,2")
        children, groups = [], []
        for rank in "01":
            env = os.environ | {"LOCAL_RANK": rank}
            command = [sys.executable, "-c", child]
            children.append(subprocess.Popen(command, env=env, stdin=-1, stdout=-1))
            groups.append(int(children[-1].stdout.readline()))
        assert groups == [1, 2]
        assert [process.communicate(b"\n") and process.returncode for process in children] == [0, 0]


def test_sibling_ranks_can_each_reserve_all_that_their_job_has(machine):
    add_cards(machine, [A100] * 3)
    rank = "import libaccel; print(len(libaccel.reserve('gpu', 2)), flush=True)"
    pipeline = '"$0" -c "$1; __import__(\'time\').sleep(3)" | { read n; echo $n; "$0" -c "$1"; }'
    settings = [f"{name}={value}" for name, value in variables().items()]
    command = [ACCEL_RUN, "-n", 2, "--", "env", *settings, "LOCAL_RANK=0", "sh", "-c", pipeline]
    assert machine.run_live([*command, sys.executable, rank]).stdout == "2\n2\n"


LIGHTNING = """
import json, os, sys, lightning, torch, libaccel
gpus = libaccel.reserve("gpu idle free>=8G else cpu", count=4)

class Net(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(2, 1)

    def training_step(self, batch):
        ranks = self.all_gather(torch.tensor(self.global_rank)).tolist()  # all are running now
        seen = [ranks, [gpu.info.uuid for gpu in gpus], os.environ["CUDA_VISIBLE_DEVICES"]]
        with open(f"rank{self.global_rank}.json", "w") as file:
            json.dump(seen, file)
        return self.layer(batch).sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)

if __name__ == "__main__":
    trainer = lightning.Trainer(
        accelerator="cpu", devices=len(gpus), strategy=sys.argv[1], max_steps=1, barebones=True
    )
    trainer.fit(Net(), torch.utils.data.DataLoader(torch.ones(4, 2)))
"""


@pytest.mark.integration
@pytest.mark.parametrize("strategy", ["ddp", "ddp_spawn"])
def test_real_lightning_with_four_ranks(machine, strategy):
    """The cards are simulated, so the ranks train on the CPU."""
    uuids = [card.uuid for card in add_cards(machine, [A100] * 5)]
    (machine.directory / "train.py").write_text(LIGHTNING)
    python = Python(machine, LIGHTNING_PYTHON)
    enter = machine.live_prefix(variables() | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": 1})
    command = [*WITHOUT_NETWORK, *enter, python.interpreter, "train.py", strategy]
    run(command, cwd=machine.directory, timeout=560)
    seen = [json.loads((machine.directory / f"rank{n}.json").read_text()) for n in range(4)]
    assert seen == [[[0, 1, 2, 3], uuids[:4], ",".join(uuids[:4])]] * 4
