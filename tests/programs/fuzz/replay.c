/* Stands in for libFuzzer: tries each file once, and prints whether it was taken as sound. */
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int main(int argc, char **argv)
{
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        struct stat status;
        REQUIRE(file && fstat(fileno(file), &status) == 0);
        size_t size = (size_t)status.st_size;
        uint8_t *bytes = malloc(size ? size : 1);
        REQUIRE(bytes && fread(bytes, 1, size, file) == size);
        fclose(file);
        printf("%s ", argv[i]);
        fflush(stdout);
        puts(fuzz_one((fuzz_input){bytes, size}) ? "sound" : "refused");
        free(bytes);
    }
    return 0;
}
