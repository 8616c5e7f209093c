#include "check/misfit.h"

#include "base/error.h"
#include "base/text.h"

void ax_explain_misfit(accel_context *context, const accel_device_info *device, const void *bytes,
                       size_t size_bytes)
{
    bool told = ax_contains_folded(accel_last_error(), "built for"); /* by the plugin */
    ax_text text = {0};
    ax_text_printf(&text, "%s", accel_last_error());
    accel_contents *contents = NULL;
    accel_check *check = NULL;
    const accel_judgement *j = NULL;
    if (accel_contents_read_memory(context, bytes, size_bytes, NULL, &contents) == ACCEL_OK &&
        accel_check_devices(contents, &device, 1, 0, &check) == ACCEL_OK)
        j = accel_check_judgement(check, 0);
    if (j && j->file->problem)
        ax_text_printf(&text, "\n%s", j->file->problem);
    else if (j && j->file->built_for && !told)
        ax_text_printf(&text, "\nIt was built for %s.", j->file->built_for);
    if (j && j->verdict == ACCEL_VERDICT_NO)
        ax_text_printf(&text, "%s%s%s%s", told ? "\n" : " ", j->reason, j->remedy ? " " : "",
                       j->remedy ? j->remedy : "");
    if (!text.failed)
        ax_set_error("%s", ax_text_string(&text));
    ax_text_free(&text);
    accel_check_release(check);
    accel_contents_release(contents);
}
