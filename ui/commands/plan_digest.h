/* A plan (src/engine/plan.h) with what repeats folded together, for its text and its picture. */
#ifndef WF_UI_COMMANDS_PLAN_DIGEST_H
#define WF_UI_COMMANDS_PLAN_DIGEST_H

#include <jansson.h>

#include "src/base/text.h"

/* Each returns a new array, in the order of first appearance. */

/* The distinct members of the tensors' "split". */
json_t *wf_plan_splits(const json_t *plan);
/* [{"name", "shape", "split", "times"}]. Tensors that differ only by a number in their names are
 * one, with a star for it. State that mirrors a weight is left out, and counted in `mirrors`. */
json_t *wf_plan_tensors(const json_t *plan, int *mirrors);
/* [{"coordinates", "weights", "numbers"}], with a row for each owner. */
json_t *wf_plan_owners(const json_t *plan);
/* [{"name": what is sent, "how": "all-reduce over data", "why", "sent_bytes", "bound", "times"}] */
json_t *wf_plan_collectives(const json_t *plan);

/* A stretch of a dimension, counted from 0 and without its end. */
typedef struct {
    int64_t start;
    int64_t end;
    int64_t size; /* of the whole */
} wf_stripe;

int64_t wf_plan_stripe_count(const json_t *split);
wf_stripe wf_plan_stripe(const json_t *split, int64_t index);
/* The index of the stripe that a device holds. */
int64_t wf_plan_stripe_of(const json_t *split, const json_t *device);
/* The split of one of a tensor's dimensions, or NULL. */
const json_t *wf_plan_split_of(const json_t *tensor, const char *dim);

wf_phrase wf_format_stripe(wf_stripe stripe);          /* "9-16", counting from 1 */
wf_phrase wf_format_place(const json_t *device);       /* "data=0 model=1" */
wf_phrase wf_format_sending(const json_t *collective); /* "up to 1.5 MiB" */
wf_phrase wf_format_flops(double flops);               /* "559 MFLOP" */

#endif
