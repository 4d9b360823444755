#include "src/prob/stan_csv.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/graph/labels.h"
#include "src/prob/draws.h"

/* Columns */

/* Readers take a dot for an index, a colon for a tuple, and two last underscores for the sampler.
 */
static wf_phrase stan_name(const char *name)
{
    wf_phrase result = wf_format("%s", name);
    for (char *c = result.text; *c; c++)
        if (strchr(".,:# ", *c))
            *c = '_';
    for (size_t n = strlen(result.text); n > 2 && wf_same(result.text + n - 2, "__"); n--)
        result.text[n - 1] = '\0';
    return result;
}

static wf_shape own_shape(const wf_tensor *t)
{
    return wf_shape_without(wf_tensor_shape(t), WF_NAMES("chain", "draw"));
}

/* Stan's order has the first index moving fastest: b.1.1, b.2.1, b.1.2. */
static bool add_elements(const wf_named_tensor *value, wf_columns *columns, wf_error *err)
{
    const wf_shape shape = own_shape(value->tensor);
    const int64_t count = wf_shape_count(&shape);
    for (int64_t i = 0; i < count; i++) {
        wf_column column = {stan_name(value->name), wf_tensor_data(value->tensor), count};
        int64_t rest = i;
        for (const wf_dim *dim = shape.dims; dim < shape.dims + shape.rank; dim++) {
            column.name = wf_format("%s.%" PRId64, column.name.text, rest % dim->size + 1);
            column.data += rest % dim->size * wf_shape_stride(&shape, dim->name);
            rest /= dim->size;
        }
        if (!wf_list_add(columns, column, err))
            return false;
    }
    return true;
}

static bool check_names(const wf_bundle *values, wf_error *err)
{
    for (int64_t i = 0; i < values->count; i++) {
        const wf_phrase name = stan_name(values->items[i].name);
        for (int64_t j = 0; j < i; j++)
            if (wf_same(name.text, stan_name(values->items[j].name).text))
                return wf_fail(err, "'%s' and '%s' would both be '%s' in Stan's form; rename one",
                               values->items[j].name, values->items[i].name, name.text);
    }
    return true;
}

static bool list_columns(const wf_draws *draws, wf_columns *columns, wf_error *err)
{
    wf_draws sampler = *draws;
    sampler.values = (wf_bundle){0};
    bool ok = check_names(&draws->values, err) && wf_draws_columns(&sampler, true, columns, err);
    for (int64_t i = 0; ok && i < draws->values.count; i++)
        ok = add_elements(&draws->values.items[i], columns, err);
    return ok;
}

/* The file. Its readers insist on these comments. What a run does not record is nan. */

static bool is_sampled(const wf_draws *draws)
{
    return draws->fit.kind == WF_FIT_SAMPLED;
}

/* Stan's name for draws that no Markov chain made is "fixed_param". */
static const char *algorithm_of(const wf_draws *draws)
{
    return is_sampled(draws) ? "hmc" : "fixed_param";
}

static void add_settings(const wf_draws *draws, int64_t chain, int64_t warmup, wf_text *text)
{
    wf_text_add(text,
                "# written by weft %s\n"
                "# model = weft\n"
                "# method = sample\n"
                "#   sample\n"
                "#     num_samples = %" PRId64 "\n"
                "#     num_warmup = %" PRId64 "\n"
                "#     save_warmup = 0\n"
                "#     thin = 1\n"
                "#     algorithm = %s\n",
                wf_version(), draws->draws, warmup, algorithm_of(draws));
    if (is_sampled(draws))
        wf_text_add(text,
                    "#       engine = nuts\n"
                    "#         max_depth = %d\n"
                    "#       metric = diag_e\n",
                    draws->max_depth);
    else
        wf_text_add(text, "# approximation = %s\n",
                    draws->fit.kind == WF_FIT_MODE ? "laplace" : "meanfield");
    wf_text_add(text, "# id = %" PRId64 "\n", chain + 1);
}

static void add_adaptation(const wf_draws *draws, int64_t chain, wf_text *text)
{
    wf_text_add(text,
                "# Adaptation terminated\n"
                "# Step size = %s\n"
                "# Diagonal elements of inverse mass matrix:\n"
                "# nan\n",
                wf_format_real(wf_draws_figure(draws, WF_STEP_SIZE)[chain * draws->draws]).text);
}

static const char timing[] = "# \n"
                             "#  Elapsed Time: nan seconds (Warm-up)\n"
                             "#                nan seconds (Sampling)\n"
                             "#                nan seconds (Total)\n"
                             "# \n";

static bool add_draws(const wf_draws *draws, int64_t chain, const wf_columns *columns,
                      wf_text *text, wf_error *err)
{
    for (int64_t t = chain * draws->draws; t < (chain + 1) * draws->draws; t++) {
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        for (int64_t i = 0; i < columns->count; i++) {
            const wf_column *column = &columns->items[i];
            char cell[32];
            const int length =
                snprintf(cell, sizeof cell, "%.17g%c", column->data[t * column->stride],
                         i + 1 < columns->count ? ',' : '\n');
            wf_text_add_bytes(text, cell, length);
        }
    }
    return true;
}

char *wf_draws_stan_csv(const wf_draws *draws, int64_t chain, int64_t warmup, wf_error *err)
{
    wf_columns columns = {0};
    wf_text text = {0};
    bool ok = list_columns(draws, &columns, err);
    add_settings(draws, chain, warmup, &text);
    for (int64_t i = 0; i < columns.count; i++)
        wf_text_add(&text, "%s%c", columns.items[i].name.text, i + 1 < columns.count ? ',' : '\n');
    if (is_sampled(draws))
        add_adaptation(draws, chain, &text);
    ok = ok && add_draws(draws, chain, &columns, &text, err);
    wf_text_add(&text, "%s", timing);
    free(columns.items);
    char *csv = ok ? wf_text_take(&text, err) : NULL;
    wf_text_clear(&text);
    return csv;
}

json_t *wf_draws_stan_config(const wf_draws *draws, int64_t chain, int64_t warmup, const char *file,
                             wf_error *err)
{
    json_t *config = json_pack("{ss ss ss ss sI s{ss} s{ss s{ss sI sI si}}}", "model_name", "weft",
                               "stan_major_version", "0", "stan_minor_version", "0",
                               "stan_patch_version", "0", "id", (json_int_t)chain + 1, "output",
                               "file", file, "method", "value", "sample", "sample", "algorithm",
                               algorithm_of(draws), "num_samples", (json_int_t)draws->draws,
                               "num_warmup", (json_int_t)warmup, "max_depth", draws->max_depth);
    if (!config)
        wf_error_set(err, WF_FAILED, "the file's name is not UTF-8, or memory ran out");
    return config;
}

/* Dimensions. Jansson's functions take over a new reference even when they fail. */

static json_t *coordinates_of(const wf_dim *dim)
{
    json_t *list = json_array();
    int failures = 0;
    for (int64_t i = 0; i < dim->size; i++)
        failures |= json_array_append_new(list, wf_dim_labels(dim)
                                                    ? json_string(wf_labels_at(dim->labels, i))
                                                    : json_integer(i + 1));
    if (!failures)
        return list;
    json_decref(list);
    return NULL;
}

/* To ArviZ a name has one set of coordinates, and cannot also be a variable's. So a slice of
 * `county` becomes `county_2`. */
static int add_dim(const wf_draws *draws, const wf_dim *dim, json_t *names, json_t *coords)
{
    json_t *own = coordinates_of(dim);
    wf_phrase name = wf_format("%.200s", dim->name);
    for (int n = 2; own; n++) {
        const json_t *known = json_object_get(coords, name.text);
        if (!wf_bundle_get(&draws->values, name.text) && (!known || json_equal(known, own)))
            break;
        name = wf_format("%.200s_%d", dim->name, n);
    }
    return json_object_set_new(coords, name.text, own) |
           json_array_append_new(names, json_string(name.text));
}

json_t *wf_draws_stan_dims(const wf_draws *draws, wf_error *err)
{
    json_t *dims = json_object();
    json_t *coords = json_object();
    int failures = 0;
    for (int64_t i = 0; i < draws->values.count; i++) {
        const wf_shape shape = own_shape(draws->values.items[i].tensor);
        if (shape.rank == 0 || wf_shape_count(&shape) == 0)
            continue;
        json_t *names = json_array();
        for (int d = 0; d < shape.rank; d++)
            failures |= add_dim(draws, &shape.dims[d], names, coords);
        failures |= json_object_set_new(dims, stan_name(draws->values.items[i].name).text, names);
    }
    json_t *object = json_pack("{soso}", "dims", dims, "coords", coords);
    if (object && !failures)
        return object;
    json_decref(object);
    wf_error_set(err, WF_FAILED, "out of memory for the draws' dimensions");
    return NULL;
}
