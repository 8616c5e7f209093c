/* Plain llama.cpp, with nothing of accel in it. */
#ifndef GENERATE_H
#define GENERATE_H

#include <llama.h>

/* Prints the likeliest continuation of prompt, and its speed on standard error. */
bool generate(const char *path, struct llama_model_params placement, const char *prompt, int count);

#endif
