/* Falls into libmemx's traps, to show that the simulator has them, and ends in a crash. Another
 * process holds the lock of module 1. Usage: memx_traps LIBRARY DFP BAD_DFP */
#include "memx_sim.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>

#define MEMX(name) (__extension__(__typeof__(&memx_##name)) dlsym(library, "memx_" #name))

static const char *read_file(const char *path, char *buffer, size_t capacity)
{
    FILE *file = fopen(path, "re");
    size_t bytes = file ? fread(buffer, 1, capacity, file) : 0;
    if (file)
        fclose(file);
    return bytes ? buffer : NULL;
}

int main(int argc, char **argv)
{
    static char dfp[1 << 14];
    void *library = argc == 4 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library)
        return 2;
    setvbuf(stdout, NULL, _IONBF, 0);
    MEMX(unlock)(0);
    printf("standard input is %s\n", fcntl(0, F_GETFD) < 0 ? "closed" : "open");
    printf("trylock %#x\n", MEMX(trylock)(1));
    remove("/var/lock/memx_group01_lock");
    printf("trylock once free %#x\n", MEMX(trylock)(1));

    MEMX(trylock)(0);
    MEMX(open)(0, 0, 31);
    printf("same id again %#x\n", MEMX(open)(0, 0, 31));
    MEMX(config_mpu_group)(0, 0);
    for (int file = 3; file >= 2; file--)
        printf("download %#x\n",
               MEMX(download_model)(0, read_file(argv[file], dfp, sizeof dfp), 0, 0x83));
    printf("frame %#x\n", MEMX(stream_ifmap)(0, 0, dfp, 1));
    int32_t ignored;
    MEMX(get_ifmap_size)(1, 0, &ignored, &ignored, &ignored, &ignored, &ignored);
    return 0;
}
