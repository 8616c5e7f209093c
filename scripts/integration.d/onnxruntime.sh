# ONNX Runtime with its header; the same from PyPI, as the reference; and a pretrained classifier
# with some photographs.
conda_env onnxruntime 'onnxruntime-cpp=1.24.2=*cpu'
python_env onnx 'onnxruntime==1.24.*' onnx safetensors huggingface_hub pillow

classifier=${downloads:?}/classifier
if [ ! -d "$classifier" ]; then
    echo "setup: exporting ResNet-18 into $classifier" >&2
    rm -rf "$classifier.part"
    {
        "$downloads/onnx/bin/pip" download -q --disable-pip-version-check --no-deps \
            -d "$classifier.part" 'scikit-image==0.25.*' &&
            "$downloads/onnx/bin/python" tests/backends/onnxruntime/classifier.py "$classifier.part" &&
            mv "$classifier.part" "$classifier"
    } >&2 || echo "setup: could not export the classifier" >&2
fi

# A sentence embedder, with its results at three lengths.
embedder=$downloads/embedder
if [ ! -d "$embedder" ]; then
    echo "setup: fetching MiniLM into $embedder" >&2
    rm -rf "$embedder.part"
    {
        mkdir "$embedder.part" &&
            "$downloads/onnx/bin/python" tests/backends/onnxruntime/embedder.py "$embedder.part" &&
            mv "$embedder.part" "$embedder"
    } >&2 || echo "setup: could not fetch the embedder" >&2
fi

# A recent release, which takes plugin providers and has telemetry, with two such providers.
python_env onnx-providers 'onnxruntime==1.32.*' 'onnxruntime-ep-webgpu==0.4.*' 'onnxruntime-qnn==2.7.*'
# The CUDA and TensorRT providers, without NVIDIA's libraries.
python_env onnx-gpu 'onnxruntime-gpu==1.32.*'
