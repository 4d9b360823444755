/* The commands `routing` and `attention`. */
#include "ui/commands/output.h"
#include "ui/commands/present.h"
#include "ui/commands/rows.h"
#include "ui/commands/sights.h"
#include "ui/viewer/viewer.h"

/* These give a new reference, or NULL without memory. */

/* Takes over both. */
static json_t *appended(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static json_t *pieces_json(wf_pieces pieces)
{
    json_t *list = json_array();
    for (int64_t i = 0; i < pieces.count; i++)
        list = appended(list, wf_json_text(pieces.items[i], (int64_t)strlen(pieces.items[i])));
    return list;
}

/* Lists in lists, for the dimensions from `dim` on. `next` counts the elements. */
static json_t *values_json(const wf_tensor *values, int dim, int64_t *next)
{
    const wf_shape *shape = wf_tensor_shape(values);
    if (dim == shape->rank) {
        const double value = wf_tensor_get(values, (*next)++);
        return wf_tensor_dtype(values) == WF_INT32 ? json_integer((json_int_t)value)
                                                   : wf_json_number(value);
    }
    json_t *list = json_array();
    for (int64_t i = 0; i < shape->dims[dim].size; i++)
        list = appended(list, values_json(values, dim + 1, next));
    return list;
}

static json_t *layer_json(const wf_layer_sight *layer)
{
    json_t *name = wf_json_optional(layer->name);
    json_t *tokens = pieces_json(layer->tokens);
    json_t *weights = values_json(layer->weights, 0, &(int64_t){0});
    if (layer->experts)
        return json_pack("{so so so so}", "name", name, "tokens", tokens, "experts",
                         values_json(layer->experts, 0, &(int64_t){0}), "gates", weights);
    return json_pack("{so so so so}", "name", name, "queries", tokens, "keys",
                     pieces_json(layer->keys), "weights", weights);
}

static bool print_json(const wf_inspection *inspection, wf_error *err)
{
    json_t *list = json_array();
    for (int64_t i = 0; i < inspection->layers.count; i++)
        list = appended(list, layer_json(&inspection->layers.items[i]));
    return wf_print_json(list, err);
}

static bool draw(const wf_session *session, const wf_sight *sight, wf_destination where,
                 wf_error *err)
{
    wf_plot plot = {0};
    wf_plot_add_sight(&plot, sight);
    const bool ok = wf_present(&plot, where, "add --to FILE.png or FILE.svg", err);
    wf_plot_clear(&plot);
    if (ok && where.to)
        wf_print_note("wrote %s", where.to);
    if (ok && !session->at_prompt)
        wf_viewer_wait();
    return ok;
}

static bool inspect(wf_session *session, const wf_arguments *arguments, wf_inspect_options options,
                    wf_error *err)
{
    const wf_destination where = {wf_argument_text(arguments, "--to"),
                                  wf_argument_given(arguments, "--terminal")};
    const bool json = wf_argument_given(arguments, "--json");
    if (json + where.terminal + (where.to != NULL) > 1)
        return wf_fail_as(err, WF_BAD_USAGE, "give only one of --to, --terminal and --json");
    options.text = wf_argument_text(arguments, "TEXT");
    options.target = wf_argument_text(arguments, "--target");
    options.layer = wf_argument_text(arguments, "--layer");
    wf_sight sight = {options};
    int64_t id = 0;
    const bool ok = wf_argument_run(session, arguments, &id, err) &&
                    wf_session_inspect(session, id, &sight, err) &&
                    (json ? print_json(&sight.inspection, err) : draw(session, &sight, where, err));
    wf_inspection_clear(&sight.inspection);
    return ok;
}

static bool routing(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    return inspect(session, arguments, (wf_inspect_options){WF_INSPECT_ROUTING}, err);
}

static bool attention(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const wf_inspect_options options = {WF_INSPECT_ATTENTION,
                                        .head = wf_argument_integer(arguments, "--head", 0)};
    return inspect(session, arguments, options, err);
}

/* clang-format off */
#define SUBJECT \
    WF_PARAMETER_RUN, \
    {"TEXT", WF_ARG_TEXT, NULL, "what the model reads; by default, some held-out data"}, \
    {"--target", WF_ARG_TEXT, "TEXT", "its translation; by default, the model's own"}, \
    {"--layer", WF_ARG_TEXT, "NAME", "only the layers with this in their names: layer1, encoder"}
#define DESTINATION \
    {"--to", WF_ARG_PATH, "FILE", "write a .png or .svg instead"}, \
    {"--terminal", WF_ARG_SWITCH, NULL, "draw in the terminal even with a display"}, \
    WF_PARAMETER_JSON
/* clang-format on */

const wf_command wf_command_routing = {
    .name = "routing",
    .help = "colour a text by the expert that each token goes to",
    .details = "A token has the colour of the expert with its highest gate, and is dark if none\n"
               "took it. Under it are its other experts and their gates. For how routing changed\n"
               "during training, use `plot RUN routing`.",
    .example = "routing last 'To be, or not to be' --layer layer1",
    .parameters = {SUBJECT, DESTINATION},
    .run = routing,
};

const wf_command wf_command_attention = {
    .name = "attention",
    .help = "draw what each head of a transformer attends to in a text",
    .details = "Each row is a token, and shows how it shares its attention among the columns. In\n"
               "attention to the source of a translation, a row is the token about to be written.",
    .example = "attention last 'To be, or not to be' --layer layer1 --head 2",
    .parameters = {SUBJECT,
                   {"--head", WF_ARG_POSITIVE, "N", "only this head, counting from 1"},
                   DESTINATION},
    .run = attention,
};
