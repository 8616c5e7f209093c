/* plain MODEL PROMPT IGNORED TOKENS: the llama.cpp example on the CPU, without accel. Its suite
 * builds it. */
#include "../../examples/llama/generate.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    llama_backend_init();
    ggml_backend_load_all();
    struct llama_model_params placement = llama_model_default_params();
    placement.devices = (ggml_backend_dev_t[]){NULL};
    return argc != 5 || !generate(argv[1], placement, argv[2], (int)strtol(argv[4], NULL, 10));
}
