/* Runs a model of tests/plugins/shapely on values: once rightly, and then with each mistake. */
#include <accel/accel.h>
#include <inttypes.h>
#include <stdio.h>

static void run(accel_model *model, accel_value first, accel_value second, size_t count)
{
    accel_value outputs[4];
    if (accel_model_run_values(model, (accel_value[]){first, second}, count, outputs, 4,
                               ACCEL_FOREVER) != ACCEL_OK) {
        puts(accel_last_error());
        return;
    }
    for (size_t i = 0; i < 4; i++) {
        printf("%s %s", outputs[i].name, outputs[i].rank ? "" : "scalar");
        for (uint32_t at = 0; at < outputs[i].rank; at++)
            printf("%s%" PRId64, at ? "x" : "", outputs[i].shape[at]);
        printf(" %zu%s", outputs[i].bytes, i < 3 ? ", " : "\n");
    }
    accel_value_release(outputs, 4);
}

#define WITH(value, change) (changed = (value), changed.change, changed)

int main(int count, char **arguments)
{
    accel_context *context = NULL;
    accel_model *model = NULL;
    if (count != 2 || accel_context_create(NULL, &context) != ACCEL_OK ||
        accel_model_acquire(context, arguments[1], NULL, 1, NULL, NULL, &model) != ACCEL_OK) {
        fprintf(stderr, "%s\n", accel_last_error());
        return 1;
    }
    const float numbers[] = {1, -1, 2, 3, 0, 4};
    const int64_t one = 1;
    const accel_value x = {.name = "x", .data = numbers, .bytes = 24, .rank = 2, .shape = {2, 3}};
    const accel_value y = {.name = "y", .data = &one, .bytes = 8, .type = ACCEL_TYPE_INT64};
    accel_value changed;
    run(model, y, x, 2);
    run(model, y, WITH(x, name = "X"), 2);
    run(model, y, y, 2);
    run(model, y, WITH(x, name = NULL), 2);
    run(model, y, x, 1);
    run(model, y, WITH(x, shape[1] = 2), 2);
    run(model, y, WITH(x, rank = 1), 2);
    run(model, y, WITH(x, shape[0] = -2), 2);
    run(model, y, WITH(x, type = ACCEL_TYPE_INT32), 2);
    run(model, y, WITH(x, shape[0] = 1), 2);
    run(model, y, WITH(x, data = NULL), 2);
    accel_model_release(model);
    accel_context_release(context);
    return 0;
}
