/* Prints the PCI address of each device that a HIP library counts, in its order. It shares nothing
 * with the backend, so that tests can hold the two against each other.
 * Usage: hip-list LIBRARY */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    void *hip = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!hip) {
        fprintf(stderr, "hip-list: %s\n", argc == 2 ? dlerror() : "name one library");
        return 2;
    }
    int (*get_count)(int *);
    int (*get_address)(char *, int, int);
    *(void **)&get_count = dlsym(hip, "hipGetDeviceCount");
    *(void **)&get_address = dlsym(hip, "hipDeviceGetPCIBusId");

    int count = 0;
    get_count(&count);
    for (int device = 0; device < count; device++) {
        char address[32];
        puts(get_address(address, sizeof address, device) == 0 ? address : "error");
    }
    fflush(stdout);
    _exit(0); /* the runtime's exit handlers wait for a kernel that is not there */
}
