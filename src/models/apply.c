#include "src/models/apply.h"

#include <stdlib.h>

#include "src/base/system.h"
#include "src/data/batches.h"
#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/labels.h"
#include "src/models/arrange.h"
#include "src/models/head_start.h"
#include "src/models/programs.h"
#include "src/models/saved.h"
#include "src/models/traced.h"

/* A batch of predictions is that of training, or this if it is more. Fewer than ROWS_FOR_A_DEVICE
 * are not worth a thread. */
enum { LEAST_ROWS = 256, ROWS_FOR_A_DEVICE = 64 };

wf_graph *wf_outputs_graph(const wf_graph *traced, wf_error *err)
{
    wf_copy copy = {.from = traced, .to = wf_graph_new(wf_graph_real(traced), err)};
    if (!copy.to)
        return NULL;
    int count;
    const wf_export *exports = wf_graph_exports(traced, &count);
    for (const wf_export *e = exports; e < exports + count; e++) {
        if (!wf_starts_with(e->name, WF_OUTPUT_PREFIX))
            continue;
        wf_value *value;
        wf_copy_values(&copy, &e->value, 1, &value);
        wf_graph_export(copy.to, e->name + strlen(WF_OUTPUT_PREFIX), value);
    }
    wf_copy_finish(&copy);
    if (wf_graph_check(copy.to, err))
        return copy.to;
    wf_graph_free(copy.to);
    return NULL;
}

bool wf_check_traced(const wf_recipe *recipe, wf_error *err)
{
    return wf_recipe_is_traced(recipe) ||
           wf_fail(err, "this needs the run of a network from nn.model, but this one is of %s",
                   recipe->model ? recipe->model : recipe->kind);
}

/* Computing */

typedef struct {
    const wf_fields *fields;
    uint64_t seed;
    wf_engine *engine;
    int count;           /* of outputs */
    wf_value **values;   /* of the graph that is loaded */
    wf_tensor **parts;   /* of one batch */
    wf_tensor **results; /* of all */
} application;

static bool give_weights(wf_engine *engine, const wf_graph *g, const wf_bundle *weights,
                         wf_error *err)
{
    wf_value_list variables = {0};
    bool ok = wf_model_variables(g, false, &variables, err);
    for (int64_t i = 0; ok && i < variables.count; i++) {
        wf_tensor *t = wf_weight_among(variables.items[i], weights, err);
        ok = t && wf_engine_set(engine, wf_value_name(variables.items[i]), t, err);
        wf_tensor_unref(t);
    }
    free(variables.items);
    return ok;
}

static bool open_application(application *a, const wf_graph *g, int64_t rows,
                             const wf_apply_options *options, wf_error *err)
{
    wf_sharding sharding;
    wf_arrangement where = {options->where.mesh, options->where.layout};
    wf_graph_exports(g, &a->count);
    a->seed = options->seed;
    a->values = wf_alloc_array(a->count, sizeof *a->values, err);
    a->parts = wf_alloc_array(a->count, sizeof *a->parts, err);
    a->results = wf_alloc_array(a->count, sizeof *a->results, err);
    if (a->values && a->parts && a->results &&
        wf_arrange_batch(&sharding, &where, wf_max_i64(rows / ROWS_FOR_A_DEVICE, 1), NULL, err))
        a->engine = wf_engine_new(&sharding, 1, err);
    return a->engine != NULL;
}

static void close_application(application *a)
{
    for (int i = 0; a->results && i < a->count; i++)
        wf_tensor_unref(a->results[i]);
    free(a->results);
    free(a->parts);
    free(a->values);
    wf_engine_free(a->engine);
}

/* The shape of an output for all the examples, which have their own name again. */
static wf_shape whole_shape(const wf_shape *part, wf_dim examples)
{
    const int at = wf_shape_find(part, WF_BATCH);
    if (at < 0 || examples.size == 0)
        return *part;
    if (!examples.name)
        return wf_shape_without(part, WF_NAMES(WF_BATCH));
    wf_shape whole = *part;
    whole.dims[at] = examples;
    if (wf_shape_find(part, examples.name) >= 0)
        whole.dims[at].name = WF_BATCH;
    return whole;
}

/* Copies the output of the batch that begins at the example `first` into its place. */
static bool place_part(const application *a, int output, int64_t first, wf_error *err)
{
    const wf_tensor *part = a->parts[output];
    const wf_shape *shape = wf_tensor_shape(part);
    const wf_dtype dtype = wf_tensor_dtype(part);
    const wf_shape whole = whole_shape(shape, a->fields->examples);
    if (!a->results[output])
        a->results[output] = wf_tensor_new(dtype, &whole, NULL, err);
    if (!a->results[output])
        return false;
    const bool is_part = wf_shape_count(&whole) > wf_tensor_count(part);
    const int64_t row = wf_shape_stride(shape, WF_BATCH) * wf_dtype_size(dtype);
    const int64_t run = is_part ? row * wf_shape_size(shape, WF_BATCH) : wf_tensor_bytes(part);
    char *to = (char *)wf_tensor_edit(a->results[output]) + (is_part ? first * row : 0);
    const char *from = wf_tensor_data(part);
    for (int64_t i = 0; i * run < wf_tensor_bytes(part); i++)
        memcpy(to + i * row * a->fields->examples.size, from + i * run, (size_t)run);
    return true;
}

static bool cut_batch(const wf_fields *fields, int64_t first, int64_t rows, wf_bundle *feeds,
                      wf_error *err)
{
    bool ok = true;
    for (int64_t i = 0; ok && i < fields->tensors.count; i++) {
        const wf_named_tensor *field = &fields->tensors.items[i];
        wf_tensor *t = rows == fields->examples.size
                           ? wf_tensor_ref(field->tensor)
                           : wf_field_rows(field->tensor, NULL, first, rows, err);
        ok = t && wf_bundle_put(feeds, field->name, t, err);
        wf_tensor_unref(t);
    }
    return ok;
}

static bool compute_batch(const application *a, const wf_executable *program, int64_t first,
                          int64_t rows, wf_error *err)
{
    wf_bundle feeds = {0};
    const bool called = cut_batch(a->fields, first, rows, &feeds, err) &&
                        wf_engine_call(a->engine, program, &feeds,
                                       (wf_key){a->seed, (uint64_t)first}, a->parts, err);
    wf_bundle_clear(&feeds);
    bool ok = called;
    for (int i = 0; called && i < a->count; i++) {
        ok = ok && place_part(a, i, first, err);
        wf_tensor_unref(a->parts[i]);
    }
    return ok;
}

/* A new program of all the exports. `sized` may be NULL. */
static wf_executable *load(const application *a, const wf_graph *sized, wf_error *err)
{
    if (!sized)
        return NULL;
    int count;
    const wf_export *exports = wf_graph_exports(sized, &count);
    for (int i = 0; i < count; i++)
        a->values[i] = exports[i].value;
    const wf_request request = {.graph = sized, .outputs = a->values, .output_count = count};
    return wf_engine_load(a->engine, &request, err);
}

/* Computes `batches` of `rows` examples each, from the example `first` on. */
static bool compute(const application *a, const wf_graph *g, int64_t first, int64_t rows,
                    int64_t batches, wf_error *err)
{
    wf_graph *sized = wf_graph_resize(g, rows > 0 ? WF_SHAPE({WF_BATCH, rows}) : WF_SCALAR, err);
    wf_executable *program = load(a, sized, err);
    bool ok = program != NULL;
    for (int64_t i = 0; ok && i < batches; i++)
        ok = compute_batch(a, program, first + i * rows, rows, err);
    wf_executable_free(program);
    wf_graph_free(sized);
    return ok;
}

static bool hand_over(const application *a, const wf_graph *g, wf_bundle *outputs, wf_error *err)
{
    int count;
    const wf_export *exports = wf_graph_exports(g, &count);
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = wf_bundle_put(outputs, exports[i].name, a->results[i], err);
    return ok;
}

/* In batches of `rows`, and one of the rest. With no fields, `rows` is 0. */
static bool apply(const wf_graph *g, const wf_bundle *weights, const wf_fields *fields,
                  int64_t rows, const wf_apply_options *options, wf_bundle *outputs, wf_error *err)
{
    const int64_t batches = rows > 0 ? fields->examples.size / rows : 1;
    const int64_t rest = fields->examples.size - batches * rows;
    application a = {fields};
    const bool ok = open_application(&a, g, rows, options, err) &&
                    give_weights(a.engine, g, weights, err) &&
                    compute(&a, g, 0, rows, batches, err) &&
                    (rest == 0 || compute(&a, g, batches * rows, rest, 1, err)) &&
                    hand_over(&a, g, outputs, err);
    close_application(&a);
    return ok;
}

/* Rows of unlike lengths */

static bool compute_rows(const application *a, const wf_executable *program,
                         const wf_batch_plan *plan, const wf_batch *batch, const char *field,
                         wf_error *err)
{
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    wf_bundle feeds = {0};
    wf_tensor *rows =
        wf_batch_plan_feeds(plan, batch, &feeds, err) ? wf_bundle_get(&feeds, field) : NULL;
    const bool ok =
        rows && wf_engine_call(a->engine, program, &feeds, (wf_key){a->seed}, a->parts, err);
    for (int i = 0; ok && i < a->count; i++) {
        double *to = wf_tensor_edit(a->results[i]);
        for (int64_t j = 0; j < batch->count; j++)
            to[(int64_t)wf_tensor_get(rows, j)] = wf_tensor_get(a->parts[i], j);
        wf_tensor_unref(a->parts[i]);
    }
    wf_bundle_clear(&feeds);
    return ok;
}

static bool compute_bucket(const application *a, const wf_graph *g, const wf_batch_plan *plan,
                           int bucket, const char *field, wf_error *err)
{
    wf_graph *sized = wf_graph_resize(g, &wf_batch_plan_bucket(plan, bucket)->sizes, err);
    wf_executable *program = load(a, sized, err);
    bool ok = program != NULL;
    for (int64_t i = 0; ok && i < wf_batch_plan_count(plan); i++) {
        const wf_batch batch = wf_batch_plan_at(plan, 0, i);
        ok = batch.bucket != bucket || compute_rows(a, program, plan, &batch, field, err);
    }
    wf_executable_free(program);
    wf_graph_free(sized);
    return ok;
}

static wf_batch_plan *plan_rows(const wf_graph *g, const wf_rows_asked *asked, wf_error *err)
{
    wf_form form;
    if (!wf_form_of_graph(g, &form, &(int64_t){0}, err))
        return NULL;
    if (form.count == WF_MAX_FIELDS) {
        wf_error_set(err, WF_FAILED, "the model reads too many fields");
        return NULL;
    }
    form.fields[form.count++] = (wf_field){asked->field, WF_FLOAT64};
    return wf_batch_plan_new(asked->data, &form, WF_SPLIT_EVAL, (wf_batch_size){asked->batch_size},
                             err);
}

bool wf_apply_rows(const wf_graph *g, const wf_bundle *weights, const wf_rows_asked *asked,
                   const wf_apply_options *options, wf_bundle *outputs, wf_error *err)
{
    application a = {0};
    wf_batch_plan *plan = plan_rows(g, asked, err);
    const int64_t work = wf_min_i64(asked->rows.size, asked->batch_size * ROWS_FOR_A_DEVICE);
    bool ok = plan && open_application(&a, g, work, options, err) &&
              give_weights(a.engine, g, weights, err);
    for (int i = 0; ok && i < a.count; i++) {
        a.results[i] = wf_tensor_new(WF_FLOAT64, WF_SHAPE(asked->rows), NULL, err);
        ok = a.results[i] != NULL;
    }
    for (int i = 0; ok && i < wf_batch_plan_bucket_count(plan); i++)
        ok = compute_bucket(&a, g, plan, i, asked->field, err);
    ok = ok && hand_over(&a, g, outputs, err);
    close_application(&a);
    wf_batch_plan_free(plan);
    return ok;
}

/* A run's own outputs */

bool wf_predictor_open(wf_predictor *predictor, const wf_recipe *recipe, wf_error *err)
{
    wf_graph *traced = wf_check_traced(recipe, err) ? wf_saved_graph(recipe, false, err) : NULL;
    predictor->graph = traced ? wf_outputs_graph(traced, err) : NULL;
    wf_graph_free(traced);
    if (!predictor->graph)
        return false;
    int count;
    wf_graph_exports(predictor->graph, &count);
    if (count == 0)
        return wf_fail(err, "the network has no outputs; name some in its function with "
                            "nn.output(name, x), or compute them with run:apply(function, data)");
    if (!wf_form_of_graph(predictor->graph, &predictor->form, &predictor->batch, &(wf_error){0}))
        predictor->form.count = 0;
    return wf_traced_levels(recipe, &predictor->form, err);
}

void wf_predictor_clear(wf_predictor *predictor)
{
    wf_graph_free(predictor->graph);
    predictor->graph = NULL;
}

/* An output without the batch may sum over it, and must then see all the examples. */
static int64_t rows_at_once(const wf_predictor *predictor, int64_t examples)
{
    int count;
    const wf_export *exports = wf_graph_exports(predictor->graph, &count);
    for (int i = 0; i < count; i++)
        if (wf_shape_find(&exports[i].value->shape, WF_BATCH) < 0)
            return examples;
    return wf_min_i64(examples, wf_max_i64(predictor->batch, LEAST_ROWS));
}

static bool check_complete(const wf_fields *fields, wf_error *err)
{
    for (int64_t i = 0; i < fields->tensors.count; i++) {
        const wf_named_tensor *field = &fields->tensors.items[i];
        const int64_t gap = wf_field_first_gap(field->tensor);
        if (gap >= 0)
            return wf_fail(err,
                           "the field '%s' is missing or infinite in the example %s; leave that "
                           "out, or fill it in",
                           field->name, wf_position_text(&fields->examples, gap).text);
    }
    return true;
}

bool wf_predictor_run(const wf_predictor *predictor, const wf_bundle *weights,
                      const wf_bundle *given, const wf_apply_options *options, wf_bundle *outputs,
                      wf_error *err)
{
    wf_fields fields = {0};
    const bool ok = wf_fields_match(&fields, given, &predictor->form, err) &&
                    check_complete(&fields, err) &&
                    apply(predictor->graph, weights, &fields,
                          rows_at_once(predictor, fields.examples.size), options, outputs, err);
    wf_fields_clear(&fields);
    return ok;
}

/* A new function */

/* The one dimension that a field has beyond those that the network read, or NULL. */
static const char *examples_beyond(const wf_form *read, const wf_bundle *given)
{
    for (const wf_field *field = read->fields; field < read->fields + read->count; field++) {
        const wf_tensor *t = wf_bundle_get(given, field->name);
        const wf_shape extra = t ? wf_shape_minus(wf_tensor_shape(t), &field->shape) : *WF_SCALAR;
        if (extra.rank == 1)
            return extra.dims[0].name;
    }
    return NULL;
}

/* Gives categoricals the class values that the network has learned. Numbers stay numbers. */
static bool recode(wf_fields *fields, const wf_recipe *recipe, wf_form *form, wf_error *err)
{
    if (!wf_form_of_fields(&fields->tensors, form, err) || !wf_traced_levels(recipe, form, err))
        return false;
    for (int i = 0; i < form->count; i++)
        if (form->fields[i].levels.name)
            form->fields[i].dtype = WF_INT32;
    wf_fields recoded = {0};
    const bool ok = wf_fields_match(&recoded, &fields->tensors, form, err);
    wf_bundle_clear(&fields->tensors);
    fields->tensors = recoded.tensors;
    return ok;
}

bool wf_apply_gather(wf_fields *fields, const wf_recipe *recipe, const wf_bundle *given,
                     const char *examples, wf_error *err)
{
    wf_graph *g = wf_check_traced(recipe, err) ? wf_saved_graph(recipe, false, err) : NULL;
    wf_form form;
    int64_t rows;
    const bool ok =
        g && wf_form_of_graph(g, &form, &rows, err) &&
        wf_fields_gather(fields, given, examples ? examples : examples_beyond(&form, given),
                         wf_graph_real(g), err) &&
        recode(fields, recipe, &form, err);
    wf_graph_free(g);
    return ok;
}

bool wf_apply_graph(const wf_graph *g, const wf_bundle *weights, const wf_fields *fields,
                    const wf_apply_options *options, wf_bundle *outputs, wf_error *err)
{
    return apply(g, weights, fields, fields->examples.size, options, outputs, err);
}
