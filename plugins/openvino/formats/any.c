/* What is the same for every format. */
#include "formats.h"

#include <errno.h>
#include <sys/stat.h>

const vino_format *vino_format_of(const accel_model_file *file)
{
    const vino_format *formats[] = {&vino_tflite_format, &vino_onnx_format, &vino_ir_format};
    for (size_t i = 0; i < ACCEL_LENGTH_OF(formats); i++)
        if (formats[i]->recognize(vino_bytes_of(file)))
            return formats[i];
    return NULL;
}

bool vino_recognize(const accel_model_file *file)
{
    return vino_format_of(file) != NULL;
}

char *vino_text(const accel_host *host, accel_bytes bytes)
{
    static char nothing[1];
    char *text = host->alloc(host, bytes.size + 1, 1);
    if (text && bytes.size)
        memcpy(text, bytes.start, bytes.size);
    return text ? text : nothing;
}

typedef struct weights_check {
    const accel_host *host;
    const accel_model_file *file;
    accel_status status;
} weights_check;

static void check_weights(void *user, const char *path)
{
    weights_check *c = user;
    struct stat found;
    if (c->status != ACCEL_OK)
        return;
    /* OpenVINO would look for them in the working directory. */
    if (!c->file->path)
        c->status = c->host->fail(c->host, ACCEL_ERROR_BAD_FORMAT,
                                  "its weights are in another file, so load it by its path");
    else if (stat(path, &found) != 0)
        c->status = c->host->fail(c->host, ACCEL_ERROR_IO, "cannot read its weights, %s: %s", path,
                                  strerror(errno));
    else if (!S_ISREG(found.st_mode))
        c->status = c->host->fail(c->host, ACCEL_ERROR_IO,
                                  "cannot read its weights, %s: it is not a regular file", path);
}

accel_status vino_check_file(const accel_host *host, const accel_device_info *info,
                             const accel_model_file *file)
{
    (void)info;
    const vino_format *format = vino_format_of(file);
    weights_check c = {host, file, format->check(host, file)};
    if (c.status == ACCEL_OK && format->visit_weights)
        format->visit_weights(host, file, check_weights, &c);
    return c.status;
}
