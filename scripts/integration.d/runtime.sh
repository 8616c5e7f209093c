# A small language model for examples/runtime, what its export.py needs, and the writer of
# llama.cpp's files, for the benchmark.
python_env language-model 'numpy==2.*' safetensors ml_dtypes huggingface_hub gguf

smollm=${downloads:?}/smollm2
if [ ! -d "$smollm" ]; then
    echo "setup: fetching SmolLM2-135M-Instruct into $smollm" >&2
    {
        "$downloads/language-model/bin/hf" download --quiet --local-dir "$smollm.part" \
            HuggingFaceTB/SmolLM2-135M-Instruct config.json model.safetensors &&
            mv "$smollm.part" "$smollm"
    } >&2 || echo "setup: could not fetch the language model" >&2
fi
