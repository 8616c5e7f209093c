"""Loading PTX, cubins and fatbins. Those that need nvcc are skipped without a toolkit."""

import shutil
import struct
import subprocess
from functools import cache

import pytest

from support.nvidia import A100, OLD_DRIVER, add_cards, load
from support.paths import BUILD

HEAD = ".version 7.0\n.target sm_75\n.address_size 64\n"
PTX = f"""// Not this one: .entry odd(.param .u8 a)
{HEAD}
.visible .entry odd_too(.param .u8 a) {{ ret; }}
.visible .entry odd(
    .param .u8 a, .param .u16 b, /* .param .u32 gone, */ .param .f64 c,
    .param .align 4 .b8 d[12], .param .u64 .ptr .global .align 16 e
) .maxntid 256, 1, 1
{{ ret; }}
"""
ODD = ["ok", "256", "166912", "5", "1", "2", "8", "12", "8"]
SOURCE = """
struct three { int a, b, c; };
struct large { char bytes[5000]; };
extern "C" __global__ void __launch_bounds__(256) odd(char, short, double, three, float *) {}
extern "C" __global__ void wide(int, large) {}
extern "C" __global__ void none() {}
"""
DRIVERS = pytest.mark.parametrize("driver", [{}, OLD_DRIVER], ids=["asked", "read"])


def toolkit(name):
    path = shutil.which(name) or shutil.which(name, path="/usr/local/cuda/bin")
    if not path:
        pytest.skip(f"needs the CUDA toolkit's {name}")
    return path


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nvcc")
    (folder / "k.cu").write_text(SOURCE)

    @cache
    def nvcc(*options, source="k.cu"):
        subprocess.run([toolkit("nvcc"), *options, source, "-o", "out"], cwd=folder, check=True)
        return (folder / "out").read_bytes()

    (folder / "k.ptx").write_bytes(nvcc("-ptx", "-arch=sm_75"))
    return lambda *options: nvcc(*options, source="k.ptx")


def load_all(machine, images, kernel="odd"):
    for number, image in enumerate(images):
        (machine.directory / str(number)).write_bytes(image)
    results = load(machine, "cuda", *((number, kernel) for number in range(len(images))))[1:]
    assert len(results) == len(images)
    return results


@DRIVERS
def test_ptx_tells_its_parameters_however_it_was_saved(machine, driver):
    add_cards(machine, [A100], **driver)
    plain = PTX.encode()
    images = [plain, b"\xef\xbb\xbf" + plain.replace(b"\n", b"\r\n"), plain + b"\0"]
    assert load_all(machine, images) == [ODD] * 3
    assert ("cuFuncGetParamInfo" in machine.calls()) == (not driver)


@DRIVERS
def test_the_longest_list_of_parameters(machine, driver):
    add_cards(machine, [A100], **driver)
    lists = [", ".join(f".param .b{8 << i % 4} p{i}" for i in range(n)) for n in (128, 129)]
    images = [f"{HEAD}.visible .entry odd({words}) {{ ret; }}".encode() for words in lists]
    longest, longer = load_all(machine, images)
    assert longest[3:] == ["128"] + ["1", "2", "4", "8"] * 32
    assert longer[0] == "unsupported" and "129 arguments" in longer[1]


def test_a_kernels_own_shared_memory_counts(machine):
    add_cards(machine, [A100])
    image = f"{HEAD}.visible .entry odd() {{ .shared .align 4 .b8 own[1024]; ret; }}"
    assert load_all(machine, [image.encode()]) == [["ok", "1024", str(162 * 1024), "0"]]


@pytest.mark.parametrize(
    ("image", "status", "words"),
    [
        (PTX[:-4], "bad-format", "Parsing error"),
        (PTX.replace("sm_75", "sm_90"), "incompatible", "sm_80"),
        (PTX.replace("7.0", "12.0"), "incompatible", "Unsupported .version"),
        (PTX.replace("odd(", "even("), "not-found", 'extern "C"'),
        ("kernel void odd(void) {}", "bad-format", "not a cubin"),
    ],
)
def test_bad_ptx_is_explained(machine, image, status, words):
    add_cards(machine, [A100])
    failure, success = load_all(machine, [image.encode(), PTX.encode()])
    assert failure[0] == status and words in failure[1]
    assert success == ODD


def test_foreign_bytes_never_reach_the_driver(machine):
    add_cards(machine, [A100])
    wrapper = struct.pack("<IIQQ", 0x466243B1, 1, 0xDEAD0000, 0)  # it holds a fatbin's address
    images = [wrapper, (BUILD / "tests" / "cuda-load").read_bytes(), b"\x7fELF", b"\xef\xbb\xbf"]
    assert {result[0] for result in load_all(machine, images)} == {"bad-format"}
    assert "cuModuleLoadDataEx" not in machine.calls()


@DRIVERS
def test_compiled_images_tell_their_parameters(machine, compiled, driver):
    add_cards(machine, [A100], **driver)
    images = [compiled("-cubin", "-arch=sm_80"), compiled("-fatbin", "-arch=sm_80")]
    assert load_all(machine, images) == [ODD] * 2
    assert [result[3:] for result in load_all(machine, images, "wide")] == [["2", "4", "5000"]] * 2
    assert [result[3:] for result in load_all(machine, images, "none")] == [["0"]] * 2


def test_a_compressed_fatbin_does_not_tell_an_old_driver(machine, compiled):
    add_cards(machine, [A100], **OLD_DRIVER)
    image = compiled("-fatbin", "-arch=sm_80", "-Xfatbin=-compress-all")
    assert load_all(machine, [image])[0][3:] == ["-1"]


@pytest.mark.parametrize("error", [None, 300])
def test_code_for_another_card_is_incompatible(machine, compiled, error):
    add_cards(machine, [A100])
    images = [compiled("-cubin", "-arch=sm_90")]
    if error:
        machine.plant("cuModuleLoadDataEx", f"error {error}")
    else:
        images.append(compiled("-fatbin", "-arch=sm_90"))
    for status, message in load_all(machine, images):
        assert status == "incompatible" and "sm_80" in message


@pytest.mark.parametrize("kind", ["-cubin", "-fatbin"])
def test_a_truncated_image_never_reaches_the_driver(machine, compiled, kind):
    add_cards(machine, [A100])
    image = compiled(kind, "-arch=sm_80")
    cuts = [*range(1, 130, 7), *range(130, len(image), 397), len(image) - 1]
    assert {result[0] for result in load_all(machine, [image[:n] for n in cuts])} == {"bad-format"}
    assert "cuModuleLoadDataEx" not in machine.calls()


def test_ptxas_compiles_the_test_kernels(machine):
    add_cards(machine, [A100])
    assert load(machine, "cuda", ("-", "accel_test_empty"))[1][0] == "ok"
    command = [toolkit("nvcc"), "-fatbin", "-arch=all-major", "-Xptxas=-Werror", "test.ptx"]
    subprocess.run(command, cwd=machine.directory, check=True)


def test_saxpy_runs_from_nvccs_fatbin(machine):
    toolkit("nvcc")
    add_cards(machine, [A100], driver="580.142", cuda=13000)
    machine.run_live([BUILD / "examples" / "saxpy", "cuda"])
    assert "cuLaunchKernel" in machine.calls()


def test_the_interop_example_is_built():
    toolkit("nvcc")
    assert (BUILD / "examples" / "cuda_interop").is_file()
