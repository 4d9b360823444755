/* A plugin's decode hook as a wf_decode_hook. */
#include <math.h>

#include "src/base/names.h"
#include "src/decode/hooks.h"
#include "src/plugins/adapter.h"

static bool measure(const wf_predictions *p, double *value, wf_error *err)
{
    const weft_decode_hook *hook = p->context;
    const weft_decoded decoded = {sizeof decoded, p->count, p->inputs, p->outputs, p->targets};
    *value = NAN;
    const char *failure = hook->measure(&decoded, value);
    return !failure || wf_fail(err, "the hook %s failed: %.500s", hook->name, failure);
}

bool wf_adapt_decode_hook(wf_plugin *plugin, const weft_decode_hook *given, wf_error *err)
{
    const char *name = given->name;
    if (wf_same(name, "inputs") || wf_same(name, "outputs") || wf_same(name, "targets"))
        return wf_fail(err, "the name is taken by a part of decode's report; choose another");
    if (!given->measure)
        return wf_fail(err, "it lacks the function measure");
    const wf_decode_hook hook = {name, given->help, given->needs_targets != 0, .measure = measure,
                                 .context = given};
    const void *row = wf_arena_copy(&plugin->memory, &hook, 1, sizeof hook, err);
    return row && wf_plugin_list_row(plugin, wf_decode_hooks(), row, given->help, err);
}
