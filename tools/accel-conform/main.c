/* accel-conform: checks plugins and devices against the rules of the plugin guide. */
#include "conform.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

const rule *const rules_for_plugins[] = {discovery_rules, handover_rules, NULL};
const rule *const rules_for_model_plugins[] = {discovery_rules, handover_rules, model_set_rules,
                                               NULL};
const rule *const rules_for_devices[] = {device_rules, memory_rules,  queue_rules, kernel_rules,
                                         image_rules,  runtime_rules, list_rules,  NULL};
const rule *const rules_for_models[] = {device_rules, model_rules, NULL};

/* A scan that crashes or hangs here does so again under the first rule, which reports it. */
static int survey_apart(const conform_options *options, survey *out)
{
    pid_t child = fork();
    if (child == 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
        alarm((unsigned)options->timeout_s);
        out->exit_status = take_survey(options, out);
        _exit(EXIT_SUCCESS);
    }
    waitpid(child, NULL, 0);
    return out->exit_status;
}

static size_t count_of(const results *group, outcome which)
{
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++)
        count += group->items[i].outcome == which;
    return count;
}

static const rule *const *rules_for(const subject *s)
{
    if (!s->target)
        return s->options->model ? rules_for_model_plugins : rules_for_plugins;
    return s->options->model || s->target->is_npu ? rules_for_models : rules_for_devices;
}

int main(int argc, char **argv)
{
    tool_start("accel-conform");
    conform_options options = conform_parse_options(argc, argv);
    survey *found = shared_alloc(sizeof *found);
    int status = survey_apart(&options, found);
    if (status == EXIT_USAGE)
        return tool_finish(status);

    size_t count = status ? 0 : options.root ? 1 : 1 + found->target_count;
    const results **groups = tool_alloc(count, sizeof *groups);
    bool passed = true;
    size_t checked = 0;
    for (size_t i = 0; i < count; i++) {
        subject s = {
            .options = &options, .survey = found, .target = i ? &found->targets[i - 1] : NULL};
        tool_progress("checking %s (%zu of %zu)", i ? s.target->label : "discovery", i + 1, count);
        groups[i] = run_rules(&s, rules_for(&s));
        tool_progress_end();
        passed &= !count_of(groups[i], FAILED);
        checked += count_of(groups[i], PASSED);
        if (!options.json && groups[i]->count)
            print_results(groups[i], options.verbose);
    }
    if (passed && (!found->entry_count || !checked)) {
        tool_note("nothing was tested: there is no such device here; --root takes a snapshot of "
                  "a machine that has one");
        passed = false;
    }
    if (options.json)
        print_json(groups, count, passed);
    return tool_finish(passed ? EXIT_SUCCESS : EXIT_FAILURE);
}
