# NVIDIA's compiler unless a toolkit has it, its own lister of fatbins, and a wheel that is known to
# fail on Ampere. The wheel is only read, never installed.
[ -x "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc" ] || conda_env nvcc 'cuda-nvcc=13.*'
conda_env cuobjdump 'cuda-cuobjdump=13.*'

if [ ! -d "${downloads:?}/faiss-gpu" ]; then
    packages python3-pip ca-certificates
    echo "setup: downloading faiss-gpu 1.7.2 into $downloads/faiss-gpu" >&2
    { python3 -m pip download -q --disable-pip-version-check --no-deps --only-binary :all: \
        --python-version 3.10 --platform manylinux2014_x86_64 -d "$downloads/faiss-gpu.part" \
        faiss-gpu==1.7.2 && mv "$downloads/faiss-gpu.part" "$downloads/faiss-gpu"; } >&2 ||
        echo "setup: could not fetch faiss-gpu 1.7.2" >&2
fi
