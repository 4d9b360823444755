#include "src/models/pretrained/architecture.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/models/pretrained/upcycle.h"

enum { MOST_LAYERS = 1024 };

static const wf_architecture *const architectures[] = {&wf_bert, &wf_distilbert, &wf_gpt2,
                                                       &wf_xlnet};

const char *wf_head_name(wf_head head)
{
    static const char *const names[WF_HEAD_COUNT] = {
        [WF_HEAD_HIDDEN] = "hidden",
        [WF_HEAD_POOLED] = "pooled",
        [WF_HEAD_NEXT_SENTENCE] = "next_sentence",
        [WF_HEAD_MASKED_LM] = "masked_lm",
        [WF_HEAD_NEXT_TOKEN] = "next_token",
        [WF_HEAD_NO_ANSWER] = "no_answer",
        [WF_HEAD_SPAN] = "span",
        [WF_HEAD_CLASSIFIER] = "classifier",
    };
    return names[head];
}

bool wf_head_named(const char *name, wf_head *head, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = name};
    for (*head = WF_HEAD_HIDDEN; *head < WF_HEAD_COUNT; ++*head) {
        if (wf_same(wf_head_name(*head), name))
            return true;
        wf_suggestion_offer(&suggestion, wf_head_name(*head));
    }
    return wf_suggestion_fail(&suggestion, "head", err);
}

wf_value *wf_architecture_head(const wf_architecture *architecture, const wf_forward *f,
                               wf_head head, wf_value *x)
{
    if (head == WF_HEAD_HIDDEN)
        return x;
    if (!architecture->heads[head])
        return wf_graph_fail(f->g, "%s has no head '%s'", architecture->title, wf_head_name(head));
    wf_graph_scope(f->g, wf_head_name(head));
    return architecture->heads[head](f, x);
}

/* Config files */

/* Under Hugging Face's names, where "gelu" is not the tanh form that it is in weft's settings. */
static bool read_activation(const char *name, wf_model_sizes *sizes)
{
    if (wf_same(name, "gelu"))
        sizes->activation = wf_exact_gelu;
    else if (wf_same(name, "gelu_new") || wf_same(name, "gelu_pytorch_tanh"))
        sizes->activation = wf_gelu;
    else
        sizes->activation = wf_same(name, "relu") ? wf_relu : NULL;
    return sizes->activation != NULL;
}

static bool is_spelled(const json_t *value, const char *text)
{
    json_t *spelled = json_loads(text, JSON_DECODE_ANY, NULL);
    const bool same = json_equal(value, spelled);
    json_decref(spelled);
    return same;
}

/* Returns what was expected instead, or NULL. */
static const char *take_value(const wf_model_key *key, const json_t *value, const json_t *usual,
                              wf_model_sizes *sizes)
{
    void *member = (char *)sizes + key->member;
    const int64_t whole = json_is_integer(value) ? json_integer_value(value) : -1;
    const double real = json_is_number(value) ? json_number_value(value) : -1;
    switch (key->kind) {
    case WF_KEY_COUNT:
        *(int64_t *)member = whole;
        return whole >= 1 && whole <= INT32_MAX ? NULL : "a whole number from 1 to 2147483647";
    case WF_KEY_LIMIT:
        *(int64_t *)member = wf_max_i64(whole, 0);
        return json_is_integer(value) && whole <= INT32_MAX ? NULL : "a whole number";
    case WF_KEY_EITHER:
        *(bool *)member = is_spelled(value, key->other);
        return *(bool *)member || json_equal(value, usual) ? NULL : key->usual;
    case WF_KEY_FRACTION:
        *(double *)member = real;
        return real >= 0 && real < 1 ? NULL : "a number from 0 and below 1";
    case WF_KEY_ACTIVATION:
        return json_is_string(value) && read_activation(json_string_value(value), sizes)
                   ? NULL
                   : "\"gelu\", \"gelu_new\", \"gelu_pytorch_tanh\" or \"relu\"";
    default:
        return json_equal(value, usual) ? NULL : key->usual;
    }
}

static bool read_key(const json_t *config, const wf_model_key *key, wf_model_sizes *sizes,
                     wf_error *err)
{
    json_t *usual = key->usual ? json_loads(key->usual, JSON_DECODE_ANY, NULL) : NULL;
    const json_t *given = json_object_get(config, key->name);
    const json_t *value = given && !json_is_null(given) ? given : usual;
    const char *expected = value ? take_value(key, value, usual, sizes) : NULL;
    if (expected) {
        char *found = json_dumps(value, JSON_ENCODE_ANY);
        wf_error_set(err, WF_FAILED, "%s is %.80s, but weft supports only %s", key->name,
                     found ? found : "something else", expected);
        if (key->other)
            wf_error_append(err, " or %s", key->other);
        free(found);
    }
    json_decref(usual);
    return !expected;
}

/* Google's files for BERT are the only ones that name no type. */
static const wf_architecture *find_architecture(const json_t *config, wf_error *err)
{
    const char *type = json_string_value(json_object_get(config, "model_type"));
    if (!type && json_object_get(config, "type_vocab_size"))
        return &wf_bert;
    for (int i = 0; type && i < WF_COUNT(architectures); i++)
        if (wf_same(architectures[i]->name, type))
            return architectures[i];
    if (type)
        wf_error_set(err, WF_FAILED, "the architecture '%.80s' is not supported", type);
    else
        wf_error_set(err, WF_FAILED, "it has no model_type to name its architecture");
    for (int i = 0; i < WF_COUNT(architectures); i++)
        wf_error_append(err, "%s%s", i == 0 ? "; weft has " : ", ", architectures[i]->name);
    return NULL;
}

static bool check_sizes(const wf_model_sizes *sizes, wf_error *err)
{
    if (sizes->depth == 0 && sizes->width % sizes->heads != 0)
        return wf_fail(err, "its %" PRId64 " attention heads do not divide its width of %" PRId64,
                       sizes->heads, sizes->width);
    return sizes->layers <= MOST_LAYERS ||
           wf_fail(err, "it has %" PRId64 " layers, and the limit is %d", sizes->layers,
                   MOST_LAYERS);
}

const wf_architecture *wf_architecture_read(const json_t *config, wf_model_sizes *sizes,
                                            wf_error *err)
{
    const wf_architecture *architecture = find_architecture(config, err);
    if (!architecture)
        return NULL;
    *sizes = architecture->unstated;
    sizes->heads = 1;
    for (const wf_model_key *key = architecture->keys; key->name; key++)
        if (!read_key(config, key, sizes, err))
            return NULL;
    if (sizes->d_ff == 0)
        sizes->d_ff = 4 * sizes->width;
    return check_sizes(sizes, err) ? architecture : NULL;
}

/* Names of tensors */

wf_phrase wf_numbered_name(const char *pattern, int64_t number)
{
    const char *mark = strchr(pattern, '#');
    return mark ? wf_format("%.*s%" PRId64 "%s", (int)(mark - pattern), pattern, number, mark + 1)
                : wf_format("%s", pattern);
}

static void measure(const wf_shape *shape, wf_stored_place *place)
{
    const wf_stored_layer *layer = place->layer;
    const bool is_matrix = wf_ends_with(place->name.text, ".weight") && shape->rank > 1;
    const int inputs = layer->inputs > 0 ? layer->inputs : 1;
    place->rank = is_matrix ? 2 : 1;
    place->rows = 1;
    for (int d = 0; is_matrix && d < inputs; d++)
        place->rows *= shape->dims[d].size;
    place->columns = wf_shape_count(shape) / place->rows;
    place->transposed = is_matrix && layer->kind == WF_STORED_LINEAR;
    const int64_t across = place->columns * (layer->parts > 0 ? layer->parts : 1);
    place->shape[0] = is_matrix && !place->transposed ? place->rows : across;
    place->shape[1] = place->transposed ? place->rows : across;
}

static wf_stored_place bare_place(const wf_stored_layer *layer, int64_t number,
                                  const wf_shape *shape)
{
    wf_stored_place place = {layer, wf_numbered_name(layer->stored, number), .rows = 1,
                             .columns = wf_shape_count(shape)};
    while (place.rank < layer->ones)
        place.shape[place.rank++] = 1;
    for (int d = 0; d < shape->rank && place.rank < WF_COUNT(place.shape); d++)
        place.shape[place.rank++] = shape->dims[d].size;
    return place;
}

static bool find_place(const wf_architecture *architecture, const char *variable,
                       const wf_shape *shape, wf_stored_place *place)
{
    const char *slash = strrchr(variable, '/');
    if (!slash)
        return false;
    const int64_t number = strtoll(variable + strcspn(variable, "0123456789"), NULL, 10);
    const wf_phrase owner = wf_format("%.*s", (int)(slash - variable), variable);
    for (const wf_stored_layer *layer = architecture->names; layer->layer; layer++) {
        if (!wf_same(wf_numbered_name(layer->layer, number).text, owner.text))
            continue;
        if (layer->kind == WF_STORED_BARE) {
            *place = bare_place(layer, number, shape);
            return true;
        }
        const bool is_scale = layer->kind == WF_STORED_NORM && wf_same(slash, "/scale");
        *place = (wf_stored_place){layer,
                                   wf_format("%s.%s", wf_numbered_name(layer->stored, number).text,
                                             is_scale ? "weight" : slash + 1)};
        measure(shape, place);
        return true;
    }
    return false;
}

/* It keeps its own name, with dots. */
static void place_as_it_is(const char *variable, const wf_shape *shape, wf_stored_place *place)
{
    static const wf_stored_layer own = {.outside = true};
    *place = (wf_stored_place){&own, wf_format("%s", variable)};
    for (char *slash = place->name.text; (slash = strchr(slash, '/'));)
        *slash = '.';
    measure(shape, place);
}

/* Experts lie in the tensor of the layer that they replace. So a reader that expects that layer
 * finds a wrong shape, and cannot take it for missing and draw another. */
bool wf_architecture_place(const wf_architecture *architecture, const char *variable,
                           const wf_shape *shape, wf_stored_place *place)
{
    wf_phrase dense;
    const wf_upcycled origin = wf_upcycled_origin(variable, &dense);
    if (origin == WF_UPCYCLED_NOT)
        return find_place(architecture, variable, shape, place);
    if (origin == WF_UPCYCLED_NEW) {
        place_as_it_is(variable, shape, place);
        return true;
    }
    const wf_shape each = wf_shape_without(shape, WF_NAMES(shape->dims[0].name));
    if (!find_place(architecture, dense.text, &each, place))
        return false;
    place->experts = shape->dims[0].size;
    return true;
}
