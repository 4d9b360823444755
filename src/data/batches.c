#include "src/data/batches.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/system.h"
#include "src/data/buckets.h"
#include "src/data/spool.h"

/* Rows come in multiples of this where little is lost by it, so that devices get equal shares. */
enum { EVEN_ROWS = 4 };

typedef struct {
    wf_bucket bucket;
    wf_spool items;  /* int64: its examples' places in the split, if their lengths vary */
    int64_t used;    /* of its examples, in a pass */
    int64_t batches; /* in a pass */
} group;

struct wf_batch_plan {
    const wf_dataset *data;
    wf_split split;
    int count;
    group groups[WF_MAX_BUCKETS];
    wf_error warning;
};

static wf_lengths lengths_of(const wf_form *form)
{
    return (wf_lengths){wf_form_sequence(form, "source"), wf_form_sequence(form, "tokens")};
}

int64_t wf_batch_rows(const wf_form *form, wf_batch_size size)
{
    const wf_lengths lengths = lengths_of(form);
    const int64_t longer = wf_max_i64(lengths.source, lengths.target);
    return size.tokens > 0 && longer > 0 ? wf_max_i64(size.tokens / longer, 1) : size.examples;
}

/* No more than spreading the examples evenly over their batches needs. */
static int64_t fitted_rows(const wf_bucket *bucket, wf_batch_size size)
{
    int64_t most = wf_batch_rows(&bucket->form, size);
    if (size.tokens > 0 && most >= (int64_t)4 * EVEN_ROWS)
        most -= most % EVEN_ROWS;
    const int64_t needed = wf_divide_up(bucket->examples, wf_divide_up(bucket->examples, most));
    return wf_min_i64(most, wf_divide_up(needed, EVEN_ROWS) * EVEN_ROWS);
}

static void list_sizes(wf_bucket *bucket)
{
    wf_shape *sizes = &bucket->sizes;
    *sizes = (wf_shape){1, {{WF_BATCH, bucket->rows}}};
    for (int i = 0; i < bucket->form.count; i++) {
        const wf_shape *shape = &bucket->form.fields[i].shape;
        for (int j = 0; j < shape->rank && sizes->rank < WF_MAX_RANK; j++)
            if (wf_shape_find(sizes, shape->dims[j].name) < 0)
                sizes->dims[sizes->rank++] = shape->dims[j];
    }
}

/* Resizes the dimension of a sequence, in every field that has it. */
static void set_length(wf_form *form, const char *sequence, int64_t length)
{
    if (wf_form_sequence(form, sequence) == 0)
        return;
    const char *dim = form->fields[wf_form_find(form, sequence)].shape.dims[0].name;
    for (wf_field *field = form->fields; field < form->fields + form->count; field++) {
        const int at = wf_shape_find(&field->shape, dim);
        if (at >= 0)
            field->shape.dims[at].size = length;
    }
}

static wf_form narrowed(const wf_form *form, wf_lengths bound)
{
    wf_form narrow = *form;
    set_length(&narrow, "source", bound.source);
    set_length(&narrow, "tokens", bound.target);
    return narrow;
}

/* Goes through the lengths of a split's items. Start from {plan, count}. */
typedef struct {
    const wf_batch_plan *plan;
    int64_t count;
    wf_lengths held[WF_MEASURED_AT_ONCE];
} ruler;

/* Items must come in order. Fails on an interrupt. */
static bool measure(ruler *r, int64_t item, wf_lengths *lengths, wf_error *err)
{
    const wf_dataset *data = r->plan->data;
    if (item % WF_MEASURED_AT_ONCE == 0) {
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        data->kind->measure(data, r->plan->split, item,
                            (int)wf_min_i64(r->count - item, WF_MEASURED_AT_ONCE), r->held);
    }
    *lengths = r->held[item % WF_MEASURED_AT_ONCE];
    return true;
}

/* Tells of the examples that are too long, and fails if all are. */
static bool report_misfits(wf_batch_plan *plan, int64_t misfits, int64_t count, wf_lengths limit,
                           wf_lengths longest, wf_error *err)
{
    if (misfits == 0)
        return true;
    const bool training = plan->split == WF_SPLIT_TRAIN;
    wf_error_set(misfits == count ? err : &plan->warning, WF_FAILED,
                 "%s of the %s %s pairs are left out of %s, as the model takes %" PRId64
                 " tokens of source and %" PRId64 " of target; length=%" PRId64 " would keep all",
                 wf_format_count(misfits).text, wf_format_count(count).text,
                 training ? "training" : "held-out", training ? "training" : "eval/loss",
                 limit.source, limit.target, wf_max_i64(longest.source, longest.target));
    return misfits < count;
}

static bool take_census(wf_batch_plan *plan, wf_census *census, int64_t count, wf_lengths limit,
                        wf_error *err)
{
    wf_lengths longest = {0};
    int64_t misfits = 0;
    ruler r = {plan, count};
    for (int64_t item = 0; item < count; item++) {
        wf_lengths lengths;
        if (!measure(&r, item, &lengths, err))
            return false;
        longest.source = wf_max_i64(longest.source, lengths.source);
        longest.target = wf_max_i64(longest.target, lengths.target);
        if (wf_lengths_fit(lengths, limit))
            wf_census_add(census, lengths);
        else
            misfits++;
    }
    return report_misfits(plan, misfits, count, limit, longest, err);
}

/* Each example goes to the first bound that holds it. */
static bool deal(wf_batch_plan *plan, int64_t count, const wf_lengths *bounds, int bound_count,
                 wf_error *err)
{
    ruler r = {plan, count};
    for (int64_t item = 0; item < count; item++) {
        wf_lengths lengths;
        if (!measure(&r, item, &lengths, err))
            return false;
        int i = 0;
        while (i < bound_count && !wf_lengths_fit(lengths, bounds[i]))
            i++;
        if (i < bound_count && !wf_spool_add(&plan->groups[i].items, &item, sizeof item, err))
            return false;
    }
    return true;
}

static bool group_by_length(wf_batch_plan *plan, const wf_form *form, wf_batch_size size,
                            wf_error *err)
{
    const int64_t count = plan->data->kind->count(plan->data, form, plan->split);
    /* A bucket should fill a batch or two. */
    const int64_t most =
        wf_min_i64(WF_MAX_BUCKETS, 1 + count / wf_max_i64(wf_batch_rows(form, size), 64));
    wf_lengths bounds[WF_MAX_BUCKETS];
    wf_census *census = wf_census_new(lengths_of(form), err);
    const int bound_count = census && take_census(plan, census, count, lengths_of(form), err)
                                ? wf_census_bounds(census, (int)most, bounds, err)
                                : -1;
    free(census);
    if (bound_count < 0 || !deal(plan, count, bounds, bound_count, err))
        return false;
    for (int i = 0; i < bound_count; i++) {
        group g = plan->groups[i];
        if (g.items.size == 0)
            continue;
        g.bucket.form = narrowed(form, bounds[i]);
        g.bucket.examples = g.items.size / (int64_t)sizeof(int64_t);
        g.bucket.rows = fitted_rows(&g.bucket, size);
        plan->groups[i] = (group){0};
        plan->groups[plan->count++] = g;
    }
    return true;
}

wf_batch_plan *wf_batch_plan_new(const wf_dataset *data, const wf_form *form, wf_split split,
                                 wf_batch_size size, wf_error *err)
{
    const bool usable = data->kind->check(data, form, err) &&
                        (data->kind->count(data, form, split) > 0 ||
                         wf_fail(err, "the data '%s' has no examples in its %s split", data->source,
                                 wf_split_name(split)));
    wf_batch_plan *plan = usable ? wf_alloc_array(1, sizeof *plan, err) : NULL;
    if (!plan)
        return NULL;
    plan->data = data;
    plan->split = split;
    if (!data->kind->measure) {
        plan->groups[plan->count++].bucket = (wf_bucket){
            .rows = wf_batch_rows(form, size),
            .form = *form,
            .examples = data->kind->count(data, form, split),
        };
    } else if (!group_by_length(plan, form, size, err)) {
        wf_batch_plan_free(plan);
        return NULL;
    }
    for (int i = 0; i < plan->count; i++)
        list_sizes(&plan->groups[i].bucket);
    wf_batch_plan_limit(plan, INT64_MAX);
    return plan;
}

void wf_batch_plan_free(wf_batch_plan *plan)
{
    for (int i = 0; plan && i < WF_MAX_BUCKETS; i++)
        wf_spool_clear(&plan->groups[i].items);
    free(plan);
}

/* Each bucket gives its share. */
void wf_batch_plan_limit(wf_batch_plan *plan, int64_t examples)
{
    int64_t left = 0;
    for (int i = 0; i < plan->count; i++)
        left += plan->groups[i].bucket.examples;
    int64_t wanted = wf_min_i64(examples, left);
    for (group *g = plan->groups; g < plan->groups + plan->count; g++) {
        const double share = (double)wanted / (double)left * (double)g->bucket.examples;
        g->used = wf_min_i64((int64_t)(share + 0.5), wanted);
        g->batches = wf_divide_up(g->used, g->bucket.rows);
        wanted -= g->used;
        left -= g->bucket.examples;
    }
}

const char *wf_batch_plan_warning(const wf_batch_plan *plan)
{
    return plan->warning.status == WF_OK ? NULL : plan->warning.message;
}

int wf_batch_plan_bucket_count(const wf_batch_plan *plan)
{
    return plan->count;
}

const wf_bucket *wf_batch_plan_bucket(const wf_batch_plan *plan, int bucket)
{
    return &plan->groups[bucket].bucket;
}

int64_t wf_batch_plan_count(const wf_batch_plan *plan)
{
    int64_t count = 0;
    for (int i = 0; i < plan->count; i++)
        count += plan->groups[i].batches;
    return count;
}

/* The examples of a bucket are spread evenly over its batches, so that no step learns from few. */
static wf_batch training_batch(const wf_batch_plan *plan, int bucket, int64_t position,
                               wf_key epoch)
{
    const group *g = &plan->groups[bucket];
    const int64_t least = g->used / g->batches;
    const int64_t fuller = g->used % g->batches;
    const int64_t first =
        (int64_t)epoch.step * g->bucket.examples + position * least + wf_min_i64(position, fuller);
    const uint64_t seed = wf_key_fold((wf_key){epoch.seed}, (uint64_t)bucket).seed;
    return (wf_batch){bucket, least + (position < fuller), {seed, WF_SPLIT_TRAIN, first}};
}

wf_batch wf_batch_plan_at(const wf_batch_plan *plan, uint64_t seed, int64_t index)
{
    const bool training = plan->split == WF_SPLIT_TRAIN;
    const group *g = plan->groups;
    if (training && !plan->data->kind->measure) /* a batch may span two epochs */
        return (wf_batch){0, g->bucket.rows, {seed, WF_SPLIT_TRAIN, index * g->bucket.rows}};
    const int64_t count = wf_batch_plan_count(plan);
    assert(count > 0);
    const wf_example turn = {seed, plan->split, index};
    int64_t position = training ? wf_example_item(turn, count) : index % count;
    for (; position >= g->batches; g++)
        position -= g->batches;
    const int bucket = (int)(g - plan->groups);
    if (training)
        return training_batch(plan, bucket, position, wf_example_epoch(turn, count));
    const int64_t first = position * g->bucket.rows;
    return (wf_batch){bucket, wf_min_i64(g->bucket.rows, g->used - first), {0, plan->split, first}};
}

void wf_batch_plan_fill(const wf_batch_plan *plan, const wf_batch *batch, int64_t row,
                        void *const *fields)
{
    const group *g = &plan->groups[batch->bucket];
    const wf_form *form = &g->bucket.form;
    wf_example example = batch->first;
    example.index += row;
    if (!plan->data->kind->measure) {
        plan->data->kind->fill(plan->data, form, example, fields);
    } else if (row < batch->count) {
        const int64_t member = wf_example_item(example, g->bucket.examples);
        wf_spool_read(&g->items, member * (int64_t)sizeof member, sizeof member, &example.index);
        plan->data->kind->fill(plan->data, form, example, fields);
    } else {
        for (int i = 0; i < form->count; i++)
            memset(fields[i], 0, (size_t)wf_field_bytes(&form->fields[i]));
    }
}

bool wf_batch_plan_feeds(const wf_batch_plan *plan, const wf_batch *batch, wf_bundle *feeds,
                         wf_error *err)
{
    const wf_bucket *bucket = wf_batch_plan_bucket(plan, batch->bucket);
    const wf_form *form = &bucket->form;
    void *fields[WF_MAX_FIELDS] = {0};
    for (int i = 0; i < form->count; i++) {
        fields[i] = wf_field_batch(&form->fields[i], bucket->rows, feeds, err);
        if (!fields[i])
            return false;
    }
    for (int64_t row = 0; row < bucket->rows; row++) {
        wf_batch_plan_fill(plan, batch, row, fields);
        for (int i = 0; i < form->count; i++)
            fields[i] = (char *)fields[i] + wf_field_bytes(&form->fields[i]);
    }
    return true;
}
