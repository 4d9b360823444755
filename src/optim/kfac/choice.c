/* An option is an export named "kfac/KEY=VALUE/LAYER", whose value means nothing. */
#include "src/optim/kfac/choice.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/graph/build.h"
#include "src/graph/keep.h"
#include "src/graph/op.h"

#define PREFIX "kfac/"

const char *wf_kfac_chosen_layer(const wf_export *e)
{
    const char *slash =
        wf_starts_with(e->name, PREFIX) ? strchr(e->name + strlen(PREFIX), '/') : NULL;
    return slash ? slash + 1 : NULL;
}

static const char *option_of(wf_graph *g, const char *layer, const char *key)
{
    const wf_phrase start = wf_format(PREFIX "%s=", key);
    int count;
    const wf_export *exports = wf_graph_exports(g, &count);
    for (const wf_export *e = exports; e < exports + count; e++) {
        const char *named = wf_kfac_chosen_layer(e);
        if (!named || !wf_same(named, layer) || !wf_starts_with(e->name, start.text))
            continue;
        const char *value = e->name + strlen(start.text);
        char *copy = wf_graph_alloc(g, named - value, 1);
        return copy ? memcpy(copy, value, (size_t)(named - value - 1)) : NULL;
    }
    return NULL;
}

static void set_option(wf_graph *g, const char *layer, const char *key, const char *value)
{
    if (!value)
        return;
    const char *earlier = option_of(g, layer, key);
    if (strchr(value, '/'))
        wf_graph_fail(g, "its %s cannot be '%s'", key, value);
    else if (earlier && !wf_same(earlier, value))
        wf_graph_fail(g, "its %s is %s in one call and %s in another; give one", key, earlier,
                      value);
    else
        wf_graph_export(g, wf_format(PREFIX "%s=%s/%s", key, value, layer).text, wf_scalar(g, 0));
}

void wf_kfac_choose(wf_graph *g, const char *layer, const wf_kfac_choice *choice)
{
    if (choice->num_uses && *choice->num_uses < 1)
        wf_graph_fail(g, "num_uses is %" PRId64 ", but must be 1 or more", *choice->num_uses);
    if (choice->order && !wf_same(choice->order, "time_major") &&
        !wf_same(choice->order, "batch_major"))
        wf_graph_fail(g, "the order is '%s', but must be time_major or batch_major", choice->order);
    set_option(g, layer, "approximation", choice->approximation);
    set_option(g, layer, "uses", choice->uses);
    set_option(g, layer, "order", choice->order);
    if (choice->num_uses)
        set_option(g, layer, "num_uses", wf_format("%" PRId64, *choice->num_uses).text);
}

wf_kfac_choice wf_kfac_chosen(wf_graph *g, const char *layer)
{
    const char *written = option_of(g, layer, "num_uses");
    int64_t *num_uses = written ? wf_graph_alloc(g, 1, sizeof *num_uses) : NULL;
    if (num_uses)
        *num_uses = strtoll(written, NULL, 10);
    return (wf_kfac_choice){
        .approximation = option_of(g, layer, "approximation"),
        .uses = option_of(g, layer, "uses"),
        .num_uses = num_uses,
        .order = option_of(g, layer, "order"),
    };
}
