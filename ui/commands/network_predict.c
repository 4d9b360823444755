/* The commands for a trained network of the user's own: its outputs for the examples of a file. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/base/draft.h"
#include "src/graph/labels.h"
#include "src/graph/safetensors.h"
#include "src/models/apply.h"
#include "src/models/new_data.h"
#include "src/models/train.h"
#include "src/prob/checks.h"
#include "ui/commands/export.h"
#include "ui/commands/model_commands.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"
#include "ui/commands/rows.h"

enum { SHOWN_ROWS = 20, SHOWN_COLUMNS = 10 };

typedef struct {
    wf_loaded_run run;
    wf_predictor predictor;
    wf_bundle weights;
    wf_bundle fields;
    wf_bundle outputs;
    wf_dim examples; /* without a name if the outputs read no data */
} prediction;

/* A table has a row for each example, and a column for each element of its outputs. */

static wf_shape own_shape(const prediction *p, const wf_tensor *t)
{
    const wf_shape *shape = wf_tensor_shape(t);
    return p->examples.name ? wf_shape_without(shape, WF_NAMES(p->examples.name)) : *shape;
}

static double cell(const prediction *p, const wf_tensor *t, int64_t row, int64_t column)
{
    const wf_shape *shape = wf_tensor_shape(t);
    const int64_t stride = p->examples.name ? wf_shape_stride(shape, p->examples.name) : 0;
    if (stride == 0)
        return wf_tensor_get(t, column);
    return wf_tensor_get(t, (column / stride * p->examples.size + row) * stride + column % stride);
}

static bool write_csv(const prediction *p, const char *path, wf_error *err)
{
    const wf_named_tensor *end = p->outputs.items + p->outputs.count;
    const wf_labels *labels = wf_dim_labels(&p->examples);
    wf_text text = {0};
    wf_text_add(&text, "example");
    for (const wf_named_tensor *o = p->outputs.items; o < end; o++) {
        const wf_shape own = own_shape(p, o->tensor);
        for (int64_t i = 0; i < wf_shape_count(&own); i++) {
            wf_text_add(&text, ",");
            wf_text_add_csv(&text, wf_element_name(o->name, &own, i).text);
        }
    }
    for (int64_t row = 0; row < p->examples.size; row++) {
        wf_text_add(&text, "\n");
        wf_text_add_csv(&text,
                        labels ? wf_labels_at(labels, row) : wf_format("%" PRId64, row + 1).text);
        for (const wf_named_tensor *o = p->outputs.items; o < end; o++) {
            const wf_shape own = own_shape(p, o->tensor);
            const int digits = wf_tensor_dtype(o->tensor) == WF_FLOAT32 ? 9 : 17;
            for (int64_t i = 0; i < wf_shape_count(&own); i++)
                wf_text_add(&text, ",%.*g", digits, cell(p, o->tensor, row, i));
        }
    }
    wf_text_add(&text, "\n");
    char *bytes = wf_text_take(&text, err);
    const bool ok = bytes && wf_write_file(path, bytes, strlen(bytes), err);
    free(bytes);
    return ok;
}

/* Nested lists of the elements from `*next` on. NULL without memory. */
static json_t *lists_of(const wf_tensor *t, int dim, int64_t *next)
{
    const wf_shape *shape = wf_tensor_shape(t);
    if (dim == shape->rank)
        return wf_json_number(wf_tensor_get(t, (*next)++));
    json_t *list = json_array();
    for (int64_t i = 0; i < shape->dims[dim].size; i++) {
        if (json_array_append_new(list, lists_of(t, dim + 1, next)) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static json_t *document_of(const prediction *p)
{
    json_t *document = json_object();
    for (int64_t i = 0; i < p->outputs.count; i++) {
        const wf_named_tensor *o = &p->outputs.items[i];
        if (!wf_json_put(document, o->name, lists_of(o->tensor, 0, &(int64_t){0}))) {
            json_decref(document);
            return NULL;
        }
    }
    return document;
}

static bool write_json(const prediction *p, const char *path, wf_error *err)
{
    json_t *document = document_of(p);
    char *text = document ? wf_json_file_text(document, err) : NULL;
    const bool ok = (document || wf_fail(err, "out of memory")) && text &&
                    wf_write_file(path, text, strlen(text), err);
    free(text);
    return ok;
}

static bool write_safetensors(const prediction *p, const char *path, wf_error *err)
{
    return wf_safetensors_write(path, &p->outputs, NULL, err);
}

typedef bool writer(const prediction *p, const char *path, wf_error *err);

static writer *writer_for(const char *path, wf_error *err)
{
    if (wf_ends_with(path, ".csv"))
        return write_csv;
    if (wf_ends_with(path, ".json"))
        return write_json;
    if (wf_ends_with(path, ".safetensors"))
        return write_safetensors;
    wf_error_set(err, WF_BAD_USAGE,
                 "a network's outputs go to a .csv, .json or .safetensors file, not to '%s'", path);
    return NULL;
}

/* Printing. An output over one labelled dimension, as of classes, also names its highest. */

static bool names_highest(const wf_shape *own)
{
    return own->rank == 1 && own->dims[0].size > 1 && wf_dim_labels(own->dims);
}

static void add_titles(const prediction *p, const wf_named_tensor *o, wf_grid *grid)
{
    const wf_shape own = own_shape(p, o->tensor);
    if (names_highest(&own))
        wf_grid_column(grid, wf_format("highest of %s", o->name).text, WF_LEFT);
    for (int64_t i = 0; i < wf_min_i64(wf_shape_count(&own), SHOWN_COLUMNS); i++)
        wf_grid_column(grid, wf_element_name(o->name, &own, i).text, WF_RIGHT);
}

static void add_cells(const prediction *p, const wf_tensor *t, int64_t row, wf_grid *grid)
{
    const wf_shape own = own_shape(p, t);
    if (names_highest(&own)) {
        int64_t highest = 0;
        for (int64_t i = 1; i < own.dims[0].size; i++)
            highest = cell(p, t, row, i) > cell(p, t, row, highest) ? i : highest;
        wf_grid_cell(grid, "%s", wf_position_text(own.dims, highest).text);
    }
    for (int64_t i = 0; i < wf_min_i64(wf_shape_count(&own), SHOWN_COLUMNS); i++)
        wf_grid_cell(grid, "%.5g", cell(p, t, row, i));
}

static bool print_table(const prediction *p, wf_error *err)
{
    const wf_named_tensor *end = p->outputs.items + p->outputs.count;
    bool is_cut = p->examples.size > SHOWN_ROWS;
    wf_grid grid = {0};
    wf_grid_column(&grid, "example", WF_LEFT);
    for (const wf_named_tensor *o = p->outputs.items; o < end; o++) {
        const wf_shape own = own_shape(p, o->tensor);
        is_cut |= wf_shape_count(&own) > SHOWN_COLUMNS;
        add_titles(p, o, &grid);
    }
    for (int64_t row = 0; row < wf_min_i64(p->examples.size, SHOWN_ROWS); row++) {
        wf_grid_cell(&grid, "%s", wf_position_text(&p->examples, row).text);
        for (const wf_named_tensor *o = p->outputs.items; o < end; o++)
            add_cells(p, o->tensor, row, &grid);
    }
    wf_text out = {0};
    wf_grid_finish(&grid, "", &out);
    if (!wf_print(&out, err))
        return false;
    if (is_cut)
        wf_print_note("that is part of the outputs for %s example%s; --to FILE.csv writes all",
                      wf_format_count(p->examples.size).text, p->examples.size == 1 ? "" : "s");
    return true;
}

/* The commands */

static bool read_fields(prediction *p, const wf_recipe *recipe, const char *path,
                        const wf_watcher *watcher, wf_error *err)
{
    const wf_form *form = &p->predictor.form;
    p->examples = (wf_dim){NULL, 1};
    if (form->count == 0)
        return !path || wf_fail_as(err, WF_BAD_USAGE,
                                   "the network's outputs read no data; leave --from out");
    if (!path)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "give the examples with --from; the network reads '%s'%s",
                          form->fields->name, form->count > 1 ? " and more" : "");
    if (!wf_fields_of_file(recipe, form, path, watcher, &p->fields, err))
        return false;
    p->examples = wf_tensor_shape(p->fields.items->tensor)->dims[0];
    return true;
}

static bool compute(wf_session *session, int64_t id, const wf_arguments *arguments, prediction *p,
                    wf_error *err)
{
    const wf_apply_options options = {
        (uint64_t)wf_argument_integer(arguments, "--seed", 0),
        {wf_argument_text(arguments, "--mesh"), wf_argument_text(arguments, "--layout")}};
    return wf_session_load_model(session, id, &p->run, err) &&
           wf_predictor_open(&p->predictor, &p->run.recipe, err) &&
           wf_train_weights(&p->run.recipe, &p->run.checkpoint, &p->weights, err) &&
           read_fields(p, &p->run.recipe, wf_argument_text(arguments, "--from"),
                       wf_terminal_notes(), err) &&
           wf_predictor_run(&p->predictor, &p->weights, &p->fields, &options, &p->outputs, err);
}

static bool check_target(const wf_session *session, const wf_arguments *arguments, const char *to,
                         wf_error *err)
{
    const char *from = wf_argument_text(arguments, "--from");
    return wf_session_check_target(session, to, err) &&
           (!from || !wf_is_same_file(from, to) ||
            wf_fail_as(err, WF_BAD_USAGE, "'%s' has the examples; write to another file", to));
}

static bool predict(wf_session *session, int64_t id, const wf_arguments *arguments, wf_error *err)
{
    const char *to = wf_argument_text(arguments, "--to");
    writer *write = to ? writer_for(to, err) : NULL;
    if ((to && !(write && check_target(session, arguments, to, err))) ||
        !wf_arguments_within(arguments,
                             WF_WORDS("--from", "--to", "--seed", "--json", "--mesh", "--layout"),
                             "a network of your own", err))
        return false;
    prediction p = {0};
    bool ok = compute(session, id, arguments, &p, err) && (!write || write(&p, to, err));
    if (ok && write)
        wf_print_note("wrote %s", to);
    if (ok && wf_argument_given(arguments, "--json"))
        ok = wf_print_json(document_of(&p), err);
    else if (ok && !write)
        ok = print_table(&p, err);
    wf_bundle_clear(&p.outputs);
    wf_bundle_clear(&p.fields);
    wf_bundle_clear(&p.weights);
    wf_predictor_clear(&p.predictor);
    wf_loaded_run_clear(&p.run);
    return ok;
}

static bool check(const wf_recipe *recipe, const wf_predict_request *request, wf_error *err)
{
    prediction p = {0};
    const bool ok = (!request->to || writer_for(request->to, err)) &&
                    wf_predictor_open(&p.predictor, recipe, err) &&
                    read_fields(&p, recipe, request->from, NULL, err);
    wf_bundle_clear(&p.fields);
    wf_predictor_clear(&p.predictor);
    return ok;
}

bool wf_refuse_to_decode_network(const wf_session *session, int64_t id, wf_error *err)
{
    return wf_fail(err,
                   "run %" PRId64 " is a network of your own, so weft cannot know how it writes; "
                   "generate with run:apply(function), or get its outputs with: %s",
                   id, wf_session_advice(session, "predict %" PRId64 " --from FILE", id).text);
}

static bool decode(wf_session *session, int64_t id, const wf_arguments *arguments, wf_error *err)
{
    (void)arguments;
    return wf_refuse_to_decode_network(session, id, err);
}

const wf_model_commands wf_network_commands = {NULL, decode, predict, check};
