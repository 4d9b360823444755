#include "src/nn/sinkhorn.h"

#include <inttypes.h>

#include "src/graph/formulas.h"

static bool check_square(const wf_shape *shape, const char *rows, const char *columns,
                         wf_error *err)
{
    if (wf_same(rows, columns))
        return wf_fail(err, "the rows and the columns are both '%s', but must differ", rows);
    if (!wf_shape_require_all(shape, WF_NAMES(rows, columns), err))
        return false;
    if (wf_shape_size(shape, rows) != wf_shape_size(shape, columns))
        return wf_fail(err, "the logits are %s, but '%s' and '%s' must have one size",
                       wf_shape_text(shape).text, rows, columns);
    return true;
}

wf_value *wf_sinkhorn(wf_graph *g, wf_value *logits, const char *rows, const char *columns,
                      int64_t rounds)
{
    wf_error err = {0};
    if (!logits)
        return NULL;
    if (!check_square(&logits->shape, rows, columns, &err))
        return wf_graph_fail(g, "sinkhorn: %s", err.message);
    if (rounds < 0 || rounds > WF_SINKHORN_MOST_ROUNDS)
        return wf_graph_fail(g, "sinkhorn: found %" PRId64 " rounds, but expected from 0 to %d",
                             rounds, WF_SINKHORN_MOST_ROUNDS);
    for (int64_t i = 0; i < rounds; i++)
        logits = wf_log_softmax(g, wf_log_softmax(g, logits, columns), rows);
    return wf_exp(g, logits);
}
