#include "generate.h"

#include <stdio.h>
#include <string.h>
#include <sys/sysinfo.h>

enum {
    MAX_PROMPT_TOKENS = 512
};

static bool continue_prompt(struct llama_context *context, const struct llama_vocab *vocabulary,
                            const char *prompt, int count)
{
    llama_token tokens[MAX_PROMPT_TOKENS];
    int length = llama_tokenize(vocabulary, prompt, (int)strlen(prompt), tokens, MAX_PROMPT_TOKENS,
                                true, false);
    if (length <= 0 || llama_decode(context, llama_batch_get_one(tokens, length)) != 0)
        return false;
    struct llama_sampler *greedy = llama_sampler_init_greedy();
    int64_t start_us = ggml_time_us();
    int made = 0;
    bool is_fine = true;
    for (; is_fine && made < count; made++) {
        llama_token token = llama_sampler_sample(greedy, context, -1);
        if (llama_vocab_is_eog(vocabulary, token))
            break;
        char piece[256];
        int bytes = llama_token_to_piece(vocabulary, token, piece, sizeof piece, 0, false);
        printf("%.*s", bytes > 0 ? bytes : 0, piece);
        fflush(stdout);
        is_fine = llama_decode(context, llama_batch_get_one(&token, 1)) == 0;
    }
    putchar('\n');
    fprintf(stderr, "%d tokens, %.1f a second\n", made,
            made * 1e6 / (double)(ggml_time_us() - start_us));
    llama_sampler_free(greedy);
    return is_fine;
}

bool generate(const char *path, struct llama_model_params placement, const char *prompt, int count)
{
    struct llama_context_params settings = llama_context_default_params();
    settings.n_ctx = (uint32_t)(MAX_PROMPT_TOKENS + count);
    settings.n_threads = settings.n_threads_batch = (get_nprocs() + 1) / 2;
    struct llama_model *model = llama_model_load_from_file(path, placement);
    struct llama_context *context = model ? llama_init_from_model(model, settings) : NULL;
    bool is_fine = context && continue_prompt(context, llama_model_get_vocab(model), prompt, count);
    llama_free(context);
    llama_model_free(model);
    return is_fine;
}
