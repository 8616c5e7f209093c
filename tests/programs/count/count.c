/* Prints what accel_count says of the selector in its one argument. */
#include <accel/accel.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    accel_context *context = NULL;
    size_t count = 0;
    accel_status status = accel_context_create(NULL, &context);
    if (status == ACCEL_OK)
        status = accel_count(context, argc > 1 ? argv[1] : NULL, &count);
    if (status == ACCEL_OK)
        printf("%zu\n", count);
    else
        fprintf(stderr, "%s\n", accel_last_error());
    accel_context_release(context);
    return status != ACCEL_OK;
}
