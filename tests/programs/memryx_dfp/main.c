/* Prints what the DFP reader makes of each file on standard input, which is a 64-bit length and
 * that many bytes. Each lies just before an unmapped page, so a read past its end is a crash. */
#include "dfp.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
    ROOM = 1 << 20
};

static void print_ports(const memryx_port *ports, size_t count)
{
    for (const memryx_port *p = ports; p < ports + count; p++) {
        printf("|%" PRId64 " format %" PRId64 " %" PRId64 "x%" PRId64 "x%" PRId64 "x%" PRId64,
               p->number, p->format, p->height, p->width, p->depth, p->channels);
        for (mxpack_list list = p->dummies; list.count > 0;)
            printf(" %" PRId64, mxpack_number(mxpack_next(&list)));
    }
}

int main(void)
{
    uint8_t *pages = mmap(NULL, (size_t)2 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages, ROOM, PROT_READ | PROT_WRITE) != 0)
        return 1;
    for (uint64_t bytes; fread(&bytes, sizeof bytes, 1, stdin) == 1;) {
        if (bytes > ROOM || fread(pages + ROOM - bytes, 1, bytes, stdin) != bytes)
            return 1;
        memryx_dfp dfp;
        if (memryx_dfp_read(pages + ROOM - bytes, bytes, &dfp) != ACCEL_OK ||
            memryx_dfp_fit(&dfp, ACCEL_UNKNOWN) != ACCEL_OK) {
            printf("refused: %s\n", dfp.problem);
            continue;
        }
        printf("%s for %" PRId64, dfp.has_program ? "program" : "description", dfp.chip_count);
        print_ports(dfp.inputs, dfp.input_count);
        print_ports(dfp.outputs, dfp.output_count);
        putchar('\n');
    }
    return 0;
}
