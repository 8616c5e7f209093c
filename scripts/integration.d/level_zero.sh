# A current Level Zero loader, and Intel's own GPU driver.
conda_env level-zero 'level-zero=1.33'

# Debian 12 ships the driver with an OpenCL ICD, which every OpenCL program would then load, and
# which cannot run under a sanitizer. So it is unpacked and not installed.
intel_driver=${downloads:?}/intel-gpu-driver
if [ ! -d "$intel_driver" ] && command -v apt-get >/dev/null; then
    echo "setup: unpacking intel-opencl-icd into $intel_driver" >&2
    mkdir -p "$intel_driver.part/lists/partial"
    (
        cd "$intel_driver.part" &&
            set -- -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" &&
            apt-get "$@" update && apt-get "$@" download intel-opencl-icd libigdgmm12 &&
            dpkg -x intel-opencl-icd_*.deb files && dpkg -x libigdgmm12_*.deb files &&
            mv files "$intel_driver"
    ) >&2 || echo "setup: could not fetch Intel's GPU driver" >&2
    rm -rf "$intel_driver.part"
fi
