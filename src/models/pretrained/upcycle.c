#include "src/models/pretrained/upcycle.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/models/content.h"
#include "src/models/expert_layers.h"
#include "src/models/pretrained/parts.h"

#define EXPERTS "/experts/"
#define MODEL_TYPE "weft_experts"

/* Settings */

wf_config *wf_upcycling_new(wf_error *err)
{
    static const wf_setting rows[] = {WF_SETTING_LAYER_PATTERN};
    static const wf_settings own = {"layers", rows, WF_COUNT(rows)};
    static const wf_settings *const tables[] = {&wf_expert_settings, &own};
    return wf_config_new("upcycle", tables, WF_COUNT(tables), NULL, err);
}

static bool check_function(const wf_config *config, wf_error *err)
{
    static const char *const changing[] = {"expert_layers", "residual_centroids", "gate_scale",
                                           "eval_capacity_factor"};
    for (int i = 0; i < WF_COUNT(changing); i++)
        if (wf_config_changed(config, wf_config_find(config, changing[i], err)))
            return wf_fail(err,
                           "with %s, the experts would not start out as the layer that they "
                           "replace; leave it out",
                           changing[i]);
    return !(wf_config_router(config)->traits & WF_ROUTER_THRESHOLDS) ||
           wf_fail(err,
                   "router=%s leaves some tokens with no expert, so the experts would not start "
                   "out as the layer that they replace; choose another, such as mixtral",
                   wf_config_router(config)->name);
}

bool wf_upcycling_check(const wf_config *config, int64_t layers, wf_error *err)
{
    return !wf_has_experts(config) ||
           (wf_expert_settings_check(config, err) && wf_layer_pattern_fits(config, layers, err) &&
            check_function(config, err));
}

void wf_upcycling_describe(const wf_config *config, int64_t layers, wf_text *text)
{
    const wf_router_spec spec = wf_config_router_spec(config, false, true);
    int64_t count = 0;
    for (int64_t layer = 0; layer < layers; layer++)
        count += wf_layer_has_experts(config, layer);
    wf_text_add(text,
                "  %" PRId64 " experts in %" PRId64 " of the layers, %" PRId64
                " for each token, router %s\n",
                spec.experts, count, spec.k, wf_config_router(config)->name);
}

bool wf_upcycling_adopt(const wf_config *from, wf_config *to, wf_error *err)
{
    bool ok = true;
    for (int i = 0; ok && from && i < wf_config_count(from); i++) {
        const char *name = wf_config_setting(from, i)->name;
        if (wf_config_changed(from, i) && !wf_setting_is_given(to, name))
            ok = wf_config_assign(to, name, wf_config_text(from, i).text, err);
    }
    return ok;
}

/* Layers */

wf_value *wf_upcycled_block(const wf_forward *f, const char *name, wf_value *x,
                            const wf_feed_forward_spec *block)
{
    const int64_t layer = strtoll(name + strlen("layer"), NULL, 10);
    if (!f->experts || !wf_layer_has_experts(f->experts->config, layer))
        return wf_nn_feed_forward(f->g, name, x, NULL, block);
    if (!x)
        return NULL;
    const bool picked = wf_shape_find(&x->shape, WF_LENGTH) < 0;
    /* As in a causal stack, what a text gives must not depend on its batch or its padding. */
    const wf_expert_site site = {
        .length = picked ? "pick" : WF_LENGTH,
        .causal = true,
        .real = f->mask && !picked ? wf_cast(f->g, f->mask, wf_graph_real(f->g)) : NULL,
        .block = *block,
        .averages = true,
        .repeats = block->site != NULL,
    };
    return wf_expert_layer(f->experts, wf_format("layer%" PRId64 "/experts", layer).text, x, &site);
}

wf_upcycled wf_upcycled_origin(const char *variable, wf_phrase *dense)
{
    const char *mark = strstr(variable, EXPERTS);
    if (!mark)
        return WF_UPCYCLED_NOT;
    const char *part = mark + strlen(EXPERTS);
    if (!wf_starts_with(part, "up/") && !wf_starts_with(part, "down/"))
        return WF_UPCYCLED_NEW;
    *dense = wf_format("%.*s/feed_forward/%s", (int)(mark - variable), variable, part);
    return WF_UPCYCLED_COPY;
}

/* Config files */

/* All that have an effect, so that the file does not depend on what is usual. */
bool wf_upcycling_write(const wf_config *config, json_t *file, wf_error *err)
{
    if (!config || !wf_has_experts(config))
        return true;
    wf_config *own = wf_upcycling_new(err);
    if (!own)
        return false;
    json_t *settings = json_object();
    int failures = 0;
    for (int i = 0; i < wf_config_count(own); i++) {
        const char *name = wf_config_setting(own, i)->name;
        const int index = wf_config_find(config, name, err);
        if (wf_config_has_effect(config, index))
            failures |= json_object_set_new(settings, name, wf_config_value(config, index));
    }
    wf_config_free(own);
    failures |= json_object_set_new(file, "experts", settings);
    failures |= json_object_set(file, "dense_model_type", json_object_get(file, "model_type"));
    failures |= json_object_set_new(file, "model_type", json_string(MODEL_TYPE));
    return !failures || wf_fail(err, "out of memory");
}

bool wf_upcycling_read(json_t *file, wf_config **config, wf_error *err)
{
    const char *type = json_string_value(json_object_get(file, "model_type"));
    if (!type || !wf_same(type, MODEL_TYPE))
        return true;
    json_t *dense = json_object_get(file, "dense_model_type");
    const json_t *settings = json_object_get(file, "experts");
    if (!json_is_string(dense) || !json_is_object(settings))
        return wf_fail(err, "the model_type " MODEL_TYPE " needs dense_model_type and experts");
    *config = wf_upcycling_new(err);
    if (!*config || !wf_config_load(*config, settings, err))
        return false;
    if (json_object_set(file, "model_type", dense) != 0)
        return wf_fail(err, "out of memory");
    json_object_del(file, "dense_model_type");
    json_object_del(file, "experts");
    return true;
}
