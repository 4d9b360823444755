#include "src/models/pretrained/span_head.h"

#include <math.h>

#include "src/decode/sample.h"
#include "src/models/pretrained/parts.h"
#include "src/models/pretrained/task_parts.h"

#define EDGE "edge"

/* The edges of a stepwise head. The ends are for the best starts, in their order. */
enum { START, NO_ANSWER, FIRST_END };

/* An input may have fewer positions than that, and then its last stands for the others. */
static wf_value *choose_starts(wf_graph *g, wf_value *starts, int64_t count)
{
    wf_value *padded = wf_pad(g, starts, WF_LENGTH, 0, count, -INFINITY);
    wf_value *best = wf_top_k(g, padded, WF_LENGTH, (wf_dim){EDGE, count});
    wf_value *last = wf_offset(g, wf_size(g, starts, WF_NAMES(WF_LENGTH)), -1);
    return wf_cast(g, wf_minimum(g, best, last), WF_INT32);
}

wf_value *wf_span_scores(const wf_architecture *architecture, const wf_forward *f, wf_value *x,
                         wf_value *allowed, int64_t start_n_top)
{
    const wf_stepwise_span *head = architecture->stepwise;
    if (!head)
        return wf_architecture_head(architecture, f, WF_HEAD_SPAN, x);
    wf_graph *g = f->g;
    wf_value *starts = head->starts(f, x, allowed);
    if (!starts)
        return NULL;
    wf_value *best = choose_starts(g, starts, start_n_top);
    wf_value *ends = wf_move_last(g, head->ends(f, x, best, allowed), EDGE);
    const wf_shape *one = WF_SHAPE(starts->shape.dims[0], starts->shape.dims[1], {EDGE, 1});
    wf_value *both = wf_concat(g, wf_broadcast(g, starts, one),
                               wf_broadcast(g, head->no_answer(f, x, allowed), one), EDGE);
    return wf_concat(g, both, ends, EDGE);
}

static void normalize(float *logits, int64_t count)
{
    const double total = wf_task_log_total(logits, count);
    for (int64_t i = 0; i < count; i++)
        logits[i] = (float)(logits[i] - total);
}

/* Ranks the starts as the graph did, and turns all the logits into log-probabilities. */
static bool read_steps(float *edges, int64_t start_n_top, wf_arena *arena, wf_span_logits *logits,
                       wf_error *err)
{
    const int64_t count = logits->count;
    wf_ranked *best = wf_arena_alloc(arena, start_n_top, sizeof *best, err);
    int32_t *starts = wf_arena_alloc(arena, start_n_top, sizeof *starts, err);
    if (!best || !starts)
        return false;
    for (int64_t i = 0; i < count; i++)
        wf_rank(best, &logits->start_count, start_n_top, (wf_ranked){logits->start[i], i});
    normalize(edges + START * count, count);
    for (int64_t k = 0; k < logits->start_count; k++) {
        starts[k] = (int32_t)best[k].id;
        normalize(edges + (FIRST_END + k) * count, count);
    }
    logits->starts = starts;
    logits->end = edges + FIRST_END * count;
    logits->no_answer = edges[NO_ANSWER * count];
    return true;
}

bool wf_span_logits_read(const float *scores, int64_t count, int64_t start_n_top, wf_arena *arena,
                         wf_span_logits *logits, wf_error *err)
{
    const int64_t width = start_n_top > 0 ? FIRST_END + start_n_top : 2;
    float *edges = wf_arena_alloc(arena, width * count, sizeof *edges, err);
    if (!edges)
        return false;
    for (int64_t i = 0; i < count; i++)
        for (int64_t edge = 0; edge < width; edge++)
            edges[edge * count + i] = scores[i * width + edge];
    *logits = (wf_span_logits){edges, edges + count, count};
    return start_n_top == 0 || read_steps(edges, start_n_top, arena, logits, err);
}
