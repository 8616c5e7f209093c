import random
import struct

import pytest

from support.dfp import BF16, GBF80, IN, OUT, Port, counted, dfp, folded
from support.machine import run
from support.paths import BUILD, shared

HPOC = Port("scores", GBF80, (2, 3, 1, 5), dummies=(1, 2, 7))
FOLDED = IN._replace(keys=folded([1, 3, 4], ("reshape", [-1, 2, 2]), ("transpose", [1, 2, 0])))
both_versions = pytest.mark.parametrize("version", [5, 6])


@pytest.fixture
def read(tmp_path):
    def read_all(files):
        path = tmp_path / "files"
        path.write_bytes(b"".join(counted("Q", file) for file in files))
        with path.open() as stream:
            return run([BUILD / "tests" / "memryx_dfp"], stdin=stream).stdout.splitlines()

    return read_all


@both_versions
def test_active_ports_are_read(read, version):
    assert read([dfp([None, IN], [HPOC, OUT, None], version, chips=2)]) == [
        "program for 2|1 format 5 2x2x1x3|0 format 0 2x3x1x5 1 2 7|1 format 5 1x1x1x12"
    ]


def test_files_that_mxaccl_was_seen_to_accept(read):
    old, new = read([shared(f"models/synthetic_v{n}.dfp").read_bytes() for n in (5, 6)])
    assert old == "description for 2|0 format 4 28x28x1x1|0 format 6 1x1x1x10"
    assert new.startswith("description for 4|0 format 5 224x224x1x3|0 format 0 1x1x1x1000 ")


@both_versions
def test_no_part_of_a_file_passes_for_the_whole(read, version):
    whole = dfp(outputs=[HPOC], version=version)
    verdicts = read([whole[:length] for length in range(1, len(whole))])
    # Version 5 can end after its description.
    assert sum("cut short" not in verdict for verdict in verdicts) == (version == 5)
    assert not any(verdict.startswith("program") for verdict in verdicts)


@both_versions
def test_damage_never_leads_outside_the_file(read, version):
    rng = random.Random(version)
    whole = dfp([FOLDED], [HPOC, None], version=version)
    places = [i for i in range(len(whole)) if any(whole[max(i - 4, 0) : i + 2])]
    files = [bytearray(whole) for _ in range(3000)]
    for file in files:
        for place in rng.sample(places, rng.randint(1, 3)):
            file[place] = rng.choice([0, 1, 2, 0x41, 0x7F, 0x80, 0xFF, rng.randrange(256)])
    verdicts = read(files)
    assert len(verdicts) == len(files)
    assert {"refused:", "program"} <= {verdict.split()[0] for verdict in verdicts}


def test_a_file_from_memryxs_own_encoder(read):
    (verdict,) = read([shared("models/vendor_encoded.dfp").read_bytes()])
    assert verdict.startswith("program for 4|0 format 5 8x8x1x3|0 format 6 3x3x1x5 1 2 3 4 5 6 7|")


def test_each_fault_is_named(read):
    nested = [0]
    for _ in range(100):
        nested = [nested]
    many = HPOC._replace(dummies=tuple(range(256)))
    cases = {
        b"\x01HEF" + bytes(60): "not a DFP",
        struct.pack("<Q", 4) + bytes(60): "version 4",
        dfp(version=7): "version 7",
        dfp(generation=3, version=5): "another chip",
        dfp(chips=5): "needs 5 chips",
        dfp(chips=0): "no chip",
        dfp([None]): "no input",
        dfp([IN, IN._replace(number=0)]): "input port 0 is listed twice",
        dfp([IN] * 33): "outside 0 to 31",
        dfp([IN._replace(shape=(2, 0, 1, 3))]): "no valid shape",
        dfp([IN._replace(shape=(65535,) * 4)]): "more than 16,777,216",
        dfp([IN._replace(format=3)]): "unknown frame format",
        dfp([IN._replace(range=(0, 255))]): "range conversion",
        dfp(outputs=[HPOC._replace(dummies=(2, 1))]): "dummy channels that do not match",
        dfp(outputs=[HPOC._replace(dummies=(6,))]): "dummy channels that do not match",
        dfp(outputs=[HPOC._replace(format=BF16)]): "only as GBF80 or float32",
        dfp(outputs=[many]): "more than 255",
        dfp(outputs=[OUT._replace(shape=(1, 1, 1, 65537))]): "above 65,535",
        dfp([IN._replace(keys=folded([1, 13]))]): "do not fit its shape",
        dfp([IN._replace(keys=folded([12], ("reshape", [-1, -1])))]): "do not fit its shape",
        dfp([IN._replace(keys=folded([3, 4], ("transpose", [0, 0])))]): "do not fit its shape",
        dfp([IN._replace(keys=folded([3, 4], ("transpose", [0])))]): "do not fit its shape",
        dfp([IN._replace(keys=folded([3, 4], ("flip", [1, 0])))]): "do not fit its shape",
        dfp(outputs=[OUT._replace(keys=folded([12], remove=[3]))]): "do not fit its shape",
        dfp([IN._replace(keys=folded([1] * 8 + [12]))]): "more than 8 dimensions",
        dfp(outputs=[OUT, None, OUT]): "numbered with a gap",
        dfp(num_inports=2): '"inport_info"',
        dfp(sim_meta="none"): '"intgen"',
        dfp().replace(b"mpu_id", b"mpu_ID"): '"mpu_id"',
        dfp(hw_dfp=struct.pack("<QI", 9, 1 << 30)): "in its weights",
        dfp(notes=nested): "damaged",
    }
    for words, verdict in zip(cases.values(), read(cases), strict=True):
        assert verdict.startswith("refused") and words in verdict
