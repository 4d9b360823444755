/* Which approximation each block gets: the default, what the graph carries, or what a setting says.
 * A rule that names a layer must suit it. One that covers several passes by those that it does not
 * suit, but must suit one of them. */
#include <fnmatch.h>

#include "src/graph/op.h"
#include "src/optim/kfac/reading.h"

typedef struct {
    wf_graph *g;
    wf_block *blocks;
    const wf_layer *layers;
    int count;
    int64_t widest;
} chooser;

void wf_block_sides(const wf_block *block, int64_t *inputs, int64_t *outputs)
{
    const wf_shape *shape = block->weight ? &block->weight->shape : &block->bias->shape;
    const wf_shape one = wf_shape_without(shape, &block->batch);
    const wf_shape after = wf_shape_without(&one, &block->inputs);
    *outputs = wf_shape_count(&after);
    if (block->kind == WF_BLOCK_CONVOLUTION)
        *outputs = one.dims[3].size;
    else if (block->kind == WF_BLOCK_TRANSPOSED)
        *outputs /= wf_max_i64(one.dims[3].size, 1);
    *inputs = wf_shape_count(&one) / wf_max_i64(*outputs, 1);
}

static bool is_series(const char *approximation)
{
    return wf_starts_with(approximation, "kron_series");
}

/* A matrix too wide to invert often is cut to its diagonal, unless it is of a series. */
static void cut_wide_factors(wf_block *block, int64_t widest)
{
    if (!wf_block_offers(block, block->options.approximation))
        return;
    int64_t inputs;
    int64_t outputs;
    wf_block_sides(block, &inputs, &outputs);
    const char *approximation = wf_block_approximation(block);
    const int64_t parts = (block->weight != NULL) + (block->bias != NULL);
    if (wf_same(approximation, "full") && !block->options.approximation && parts * outputs > widest)
        block->options.approximation = "diagonal";
    if (!wf_starts_with(approximation, "kron") || is_series(approximation))
        return;
    block->options.diagonal_inputs |= inputs > widest && block->kind != WF_BLOCK_EMBEDDING;
    block->options.diagonal_outputs |= outputs > widest;
}

/* Time is a dimension, or else the calls, each of which has one row for an example. */
static bool has_time(const wf_layer *layer)
{
    for (int i = 0; !layer->rows.along && i < layer->rows.use_count; i++) {
        const wf_shape rows = wf_layer_rows(layer, &layer->sites[i]);
        if (wf_shape_without(&rows, &layer->rows.examples).rank > 0)
            return false;
    }
    return true;
}

/* Reads "NAME", which "+diagonal_inputs" and "+diagonal_outputs" may follow. */
static bool read_approximation(const char *text, wf_block_options *options, wf_error *err)
{
    const size_t length = strcspn(text, "+");
    options->approximation = wf_intern(wf_format("%.*s", (int)length, text).text, err);
    options->diagonal_inputs = options->diagonal_outputs = false;
    for (text += length; *text; text += 1 + strcspn(text + 1, "+")) {
        const wf_phrase cut = wf_format("%.*s", (int)strcspn(text + 1, "+"), text + 1);
        if (wf_same(cut.text, "diagonal_inputs"))
            options->diagonal_inputs = true;
        else if (wf_same(cut.text, "diagonal_outputs"))
            options->diagonal_outputs = true;
        else
            return wf_fail(err, "found '+%s', but expected +diagonal_inputs or +diagonal_outputs",
                           cut.text);
    }
    return options->approximation != NULL;
}

/* Leaves the block as it is if the approximation does not suit it. */
static bool try_approximation(const chooser *c, int index, const char *text, wf_error *err)
{
    wf_block block = c->blocks[index];
    if (!read_approximation(text, &block.options, err)) {
        wf_error_prefix(err, "layer '%s'", block.name);
        return false;
    }
    cut_wide_factors(&block, c->widest);
    if (!wf_block_check(&block, err))
        return false;
    const wf_layer *layer = &c->layers[index];
    if (is_series(block.options.approximation) && !has_time(layer)) {
        const wf_shape rows = wf_layer_rows(layer, layer->sites);
        return wf_fail(err,
                       "layer '%s': %s needs to know which of its rows %s is time; name that "
                       "dimension as the layer's uses, or take kron_indep",
                       block.name, block.options.approximation, wf_shape_text(&rows).text);
    }
    c->blocks[index] = block;
    return true;
}

/* Whether a layer matches a pattern, or is a part of one that does. */
static bool is_under(const char *pattern, const char *layer)
{
    return fnmatch(pattern, layer, 0) == 0 ||
           fnmatch(wf_format("%s/*", pattern).text, layer, 0) == 0;
}

/* Returns whether it covers any layer. */
static bool apply_rule(const chooser *c, const char *pattern, const char *approximation)
{
    wf_error first = {0};
    int covered = 0;
    int suited = 0;
    for (int i = 0; i < c->count; i++) {
        wf_error err;
        if (!is_under(pattern, c->blocks[i].name))
            continue;
        if (try_approximation(c, i, approximation, &err))
            suited++;
        else if (wf_same(pattern, c->blocks[i].name))
            wf_graph_reject(c->g, &err);
        else if (covered == 0)
            first = err;
        covered++;
    }
    if (covered > 0 && suited == 0)
        wf_graph_reject(c->g, &first);
    return covered > 0;
}

/* A bias with a block of its own has its layer's approximation only if that suits it. */
static void apply_graph_rules(const chooser *c)
{
    for (int i = 0; i < c->count; i++) {
        const char *approximation = wf_block_choice(c->g, &c->blocks[i]).approximation;
        wf_error err;
        if (approximation && !try_approximation(c, i, approximation, &err) &&
            (!wf_ends_with(c->blocks[i].name, "/bias") ||
             wf_kfac_chosen(c->g, c->blocks[i].name).approximation))
            wf_graph_reject(c->g, &err);
    }
}

static void apply_written_rule(const chooser *c, wf_phrase rule)
{
    char *colon = strrchr(rule.text, ':');
    if (!colon) {
        wf_graph_fail(c->g,
                      "K-FAC's approximations have '%s', but expected LAYER:APPROXIMATION, as in "
                      "'*:%s'",
                      rule.text, rule.text);
        return;
    }
    *colon = '\0';
    if (apply_rule(c, rule.text, colon + 1))
        return;
    wf_suggestion suggestion = {.unknown = rule.text};
    wf_error err;
    for (int i = 0; i < c->count; i++)
        wf_suggestion_offer(&suggestion, c->blocks[i].name);
    wf_suggestion_fail(&suggestion, "layer", &err);
    wf_graph_fail(c->g, "K-FAC's approximations: %s", err.message);
}

static void apply_written_rules(const chooser *c, const char *text)
{
    while (*(text += strspn(text, " "))) {
        const size_t length = strcspn(text, " ");
        apply_written_rule(c, wf_format("%.*s", (int)length, text));
        text += length;
    }
}

void wf_choose_approximations(wf_graph *g, wf_block *blocks, const wf_layer *layers, int count,
                              const wf_kfac_find_options *options)
{
    const int64_t widest = options->widest_factor;
    const chooser c = {g, blocks, layers, count, widest > 0 ? widest : WF_KFAC_WIDEST_FACTOR};
    for (int i = 0; i < count; i++) {
        blocks[i].options = options->blocks;
        cut_wide_factors(&blocks[i], c.widest);
    }
    apply_graph_rules(&c);
    apply_written_rules(&c, options->approximations ? options->approximations : "");
    wf_error err;
    for (int i = 0; i < count; i++)
        if (!wf_block_check(&blocks[i], &err))
            wf_graph_reject(g, &err);
}
