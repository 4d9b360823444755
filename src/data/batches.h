/* The batches of one split. Examples of like length share a bucket, whose batches all have the same
 * sizes; data of one length has one bucket. A batch is a pure function of the seed and its index,
 * and knows nothing of any mesh. */
#ifndef WF_DATA_BATCHES_H
#define WF_DATA_BATCHES_H

#include "src/data/dataset.h"

enum { WF_MAX_BUCKETS = 8 };

/* What a batch may hold, over the whole mesh. */
typedef struct {
    int64_t examples; /* the setting batch_size */
    int64_t tokens; /* batch_tokens: if above 0 it decides, and counts the longer side's padding */
} wf_batch_size;

/* The most examples of a form that a batch holds. */
int64_t wf_batch_rows(const wf_form *form, wf_batch_size size);

typedef struct {
    int64_t rows;
    wf_form form;     /* the model's, with this bucket's lengths */
    wf_shape sizes;   /* WF_BATCH and each dimension of the fields: what to resize the graph to */
    int64_t examples; /* in one pass */
} wf_bucket;

typedef struct {
    int bucket;
    int64_t count;    /* its first rows that are examples. The others are all padding, or, in data
                       * without padding, repeats that end a pass over held-out data. */
    wf_example first; /* among the bucket's */
} wf_batch;

/* Any thread may read it. */
typedef struct wf_batch_plan wf_batch_plan;

/* `form` is that of the model's graph, whose lengths are the most that an example may have. The
 * data must outlive the plan. */
wf_batch_plan *wf_batch_plan_new(const wf_dataset *data, const wf_form *form, wf_split split,
                                 wf_batch_size size, wf_error *err);
/* Accepts NULL. */
void wf_batch_plan_free(wf_batch_plan *plan);
/* From now on a pass over held-out data is a fair sample of at most so many examples. The buckets
 * keep their sizes. */
void wf_batch_plan_limit(wf_batch_plan *plan, int64_t examples);
/* What the user should be told, such as how many examples were too long; or NULL. */
const char *wf_batch_plan_warning(const wf_batch_plan *plan);

int wf_batch_plan_bucket_count(const wf_batch_plan *plan);
const wf_bucket *wf_batch_plan_bucket(const wf_batch_plan *plan, int bucket);
/* The batches in one pass, which has each example once. */
int64_t wf_batch_plan_count(const wf_batch_plan *plan);
/* From 0. Training goes on without end, each epoch in a new order; held-out batches stop at the
 * count, and ignore the seed. */
wf_batch wf_batch_plan_at(const wf_batch_plan *plan, uint64_t seed, int64_t index);
/* Writes one row of a batch, in its bucket's form, to fields[i]. */
void wf_batch_plan_fill(const wf_batch_plan *plan, const wf_batch *batch, int64_t row,
                        void *const *fields);
/* Adds all its rows to `feeds`, as a tensor for each field. */
bool wf_batch_plan_feeds(const wf_batch_plan *plan, const wf_batch *batch, wf_bundle *feeds,
                         wf_error *err);

#endif
