#include "src/models/inspection.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/layers.h"
#include "src/models/saved.h"
#include "src/models/specimen.h"
#include "src/models/train.h"
#include "src/models/tuning/objective.h"
#include "src/run/checkpoint.h"

typedef struct {
    wf_inspection *inspection;
    const wf_inspect_options *options;
    wf_specimen specimen;
    wf_graph *g;                 /* with the specimen's batch */
    WF_LIST(wf_value *) outputs; /* each layer's weights, and after them any experts */
    wf_suggestion known;         /* the names of all the layers of the kind */
} survey;

void wf_inspection_clear(wf_inspection *inspection)
{
    for (int64_t i = 0; i < inspection->layers.count; i++) {
        wf_tensor_unref(inspection->layers.items[i].weights);
        wf_tensor_unref(inspection->layers.items[i].experts);
    }
    free(inspection->layers.items);
    wf_arena_clear(&inspection->arena);
    *inspection = (wf_inspection){0};
}

/* "layer1" is no part of "layer12". */
static bool has_part(const char *name, const char *part)
{
    for (const char *at = strstr(name, part); at && *at; at = strstr(at + 1, part))
        if (!(at > name && isdigit((unsigned char)at[-1])) &&
            !isdigit((unsigned char)at[strlen(part)]))
            return true;
    return false;
}

static bool is_wanted(survey *s, const char *name)
{
    wf_suggestion_offer(&s->known, name);
    return !s->options->layer || has_part(name, s->options->layer);
}

/* As keys, positions have a prefix to their name. */
static bool is_source(const survey *s, const char *positions)
{
    return s->specimen.source_length && wf_ends_with(positions, s->specimen.source_length);
}

static wf_pieces pieces_along(const survey *s, const char *positions)
{
    return is_source(s, positions) ? s->specimen.source : s->specimen.read;
}

/* From [batch, length, k] to [token, choice]. */
static wf_value *by_token(wf_graph *g, wf_value *x, int64_t count)
{
    const wf_names names = wf_shape_names(&x->shape);
    const wf_dim *dims = x->shape.dims;
    x = wf_reshape(g, x, &names,
                   WF_SHAPE({"token", dims[0].size * dims[1].size}, {"choice", dims[2].size}));
    return wf_slice(g, x, "token", 0, count);
}

static bool add_router(survey *s, const wf_export *choices, wf_error *err)
{
    const int length = (int)(strlen(choices->name) - strlen("/choices"));
    const char *name = wf_intern(wf_format("%.*s", length, choices->name).text, err);
    if (!name)
        return false;
    wf_value *gates = wf_graph_exported(s->g, wf_format("%s/gates", name).text);
    const wf_shape *shape = &choices->value->shape;
    if (!gates || shape->rank != 3 || !wf_shape_equal(&gates->shape, shape) || !is_wanted(s, name))
        return true;
    wf_graph *g = s->g;
    const wf_layer_sight layer = {name, pieces_along(s, shape->dims[1].name)};
    wf_value *ids = wf_cast(g, by_token(g, choices->value, layer.tokens.count), WF_FLOAT64);
    wf_value *experts = wf_cast(g, wf_add(g, ids, wf_scalar(g, 1)), WF_INT32);
    wf_value *weights = wf_cast(g, by_token(g, gates, layer.tokens.count), WF_FLOAT64);
    return wf_list_add(&s->inspection->layers, layer, err) &&
           wf_list_add(&s->outputs, weights, err) && wf_list_add(&s->outputs, experts, err);
}

static bool add_routers(survey *s, wf_error *err)
{
    int count = 0;
    const wf_export *exports = wf_graph_exports(s->g, &count);
    for (int i = 0; i < count; i++)
        if (wf_ends_with(exports[i].name, "/choices") && !add_router(s, &exports[i], err))
            return false;
    return true;
}

/* From [batch = 1, heads..., queries, keys] to [head, query, key]. */
static wf_value *by_head(const survey *s, wf_value *x, const wf_layer_sight *layer)
{
    if (!x)
        return NULL;
    wf_graph *g = s->g;
    const wf_names names = wf_shape_names(&x->shape);
    const int64_t queries = x->shape.dims[x->shape.rank - 2].size;
    const int64_t keys = x->shape.dims[x->shape.rank - 1].size;
    const int64_t heads = wf_shape_count(&x->shape) / wf_max_i64(queries * keys, 1);
    if (s->options->head > heads)
        return wf_graph_fail(g, "there is no head %" PRId64 "; give one from 1 to %" PRId64,
                             s->options->head, heads);
    x = wf_reshape(g, x, &names, WF_SHAPE({"head", heads}, {"query", queries}, {"key", keys}));
    if (s->options->head > 0)
        x = wf_slice(g, x, "head", s->options->head - 1, 1);
    x = wf_slice(g, wf_slice(g, x, "query", 0, layer->tokens.count), "key", 0, layer->keys.count);
    return wf_cast(g, x, WF_FLOAT64);
}

/* The op keeps no weights, so they are computed again from its inputs. */
static bool add_attention(survey *s, const wf_node *node, wf_error *err)
{
    wf_attention_spec spec;
    if (!wf_attention_read(node, node->inputs, &spec) || !is_wanted(s, node->scope))
        return true;
    wf_layer_sight layer = {wf_intern(node->scope, err), pieces_along(s, spec.queries),
                            pieces_along(s, spec.keys)};
    if (is_source(s, spec.keys) && !is_source(s, spec.queries))
        layer.tokens = s->specimen.written;
    wf_value *weights =
        by_head(s, wf_attention_weights(s->g, node->inputs[0], node->inputs[1], &spec), &layer);
    return layer.name && wf_list_add(&s->inspection->layers, layer, err) &&
           wf_list_add(&s->outputs, weights, err);
}

static bool add_attentions(survey *s, wf_error *err)
{
    const int count = wf_graph_node_count(s->g);
    for (int id = 0; id < count; id++)
        if (!add_attention(s, wf_graph_node(s->g, id), err))
            return false;
    return true;
}

static bool find_layers(survey *s, wf_error *err)
{
    const bool routing = s->options->what == WF_INSPECT_ROUTING;
    if (!(routing ? add_routers(s, err) : add_attentions(s, err)) || !wf_graph_check(s->g, err))
        return false;
    if (s->outputs.count > 0)
        return true;
    if (s->known.offered > 0)
        return wf_suggestion_fail(&s->known, "layer", err);
    return routing ? wf_fail(err, "this model has no experts; train one with num_experts above 0")
                   : wf_fail(err, "this model has no attention of a kind that can be drawn");
}

static bool compute(survey *s, const wf_bundle *checkpoint, wf_error *err)
{
    const wf_request request = {s->g, s->outputs.items, (int)s->outputs.count};
    wf_tensor **results = wf_alloc_array(s->outputs.count, sizeof *results, err);
    wf_engine *engine = results ? wf_engine_new(NULL, 1, err) : NULL;
    const wf_executable *program = engine ? wf_engine_load(engine, &request, err) : NULL;
    const bool ok = program && wf_checkpoint_restore(engine, wf_bundle_stream(checkpoint), err) &&
                    wf_engine_call(engine, program, &s->specimen.feeds, (wf_key){0}, results, err);
    wf_tensor **next = results;
    for (int64_t i = 0; ok && i < s->inspection->layers.count; i++) {
        wf_layer_sight *layer = &s->inspection->layers.items[i];
        layer->weights = *next++;
        layer->experts = s->options->what == WF_INSPECT_ROUTING ? *next++ : NULL;
    }
    wf_engine_free(engine);
    free(results);
    return ok;
}

static bool count_experts(wf_inspection *inspection, const wf_recipe *recipe, wf_error *err)
{
    wf_config *config = wf_train_config(recipe, err);
    if (!config)
        return false;
    inspection->expert_count = wf_config_integer(config, "num_experts");
    wf_config_free(config);
    return true;
}

/* An encoder's own graph has the inputs of its task, and its last layer only where a head reads it.
 */
static wf_graph *graph_to_inspect(const wf_recipe *recipe, wf_error *err)
{
    wf_config *config = wf_train_config(recipe, err);
    if (!config)
        return NULL;
    const wf_text_objective *objective = wf_objective_of(config);
    wf_graph *g = objective && objective->head != WF_HEAD_NEXT_TOKEN
                      ? wf_tuning_layers(config, err)
                      : wf_saved_graph(recipe, false, err);
    wf_config_free(config);
    return g;
}

bool wf_inspect(wf_inspection *inspection, const wf_recipe *recipe, const wf_bundle *checkpoint,
                const wf_inspect_options *options, wf_error *err)
{
    survey s = {inspection, options, .known.unknown = options->layer ? options->layer : ""};
    wf_graph *saved = graph_to_inspect(recipe, err);
    if (saved &&
        wf_specimen_read(&s.specimen, saved, recipe, checkpoint, options, &inspection->arena, err))
        s.g = wf_graph_resize(saved, WF_SHAPE({WF_BATCH, s.specimen.windows}), err);
    const bool ok = s.g && find_layers(&s, err) && compute(&s, checkpoint, err) &&
                    (options->what != WF_INSPECT_ROUTING || count_experts(inspection, recipe, err));
    wf_graph_free(s.g);
    wf_graph_free(saved);
    wf_bundle_clear(&s.specimen.feeds);
    free(s.outputs.items);
    return ok;
}
