#include "src/models/footprint.h"

#include <inttypes.h>
#include <math.h>

#include "src/graph/build.h"
#include "src/models/programs.h"
#include "src/models/text_settings.h"

/* In bytes, as reals since they are only estimates. */
typedef struct {
    const wf_config *config;
    double available;
    double weights; /* on all the devices */
    double state;
    double working;
    double one_copy; /* of the weights */
} footprint;

static double bytes_of_weights(const wf_graph *g)
{
    double bytes = 0;
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_value *x = wf_graph_node(g, id)->outputs;
        if (wf_value_is_trainable(x))
            bytes += (double)wf_shape_count(&x->shape) * (double)wf_dtype_size(x->dtype);
    }
    return bytes;
}

/* What no batch is small enough to save: the variables, and a gradient for each weight. */
static double fixed_bytes(const footprint *f)
{
    return 2 * f->weights + f->state;
}

/* Accumulating keeps the step what it was, at the price of one more copy of the gradients. */
static void advise_on_batch(const footprint *f, wf_error *err)
{
    const wf_batch_size size = wf_config_batch_size(f->config);
    const int64_t now = size.tokens > 0 ? size.tokens : size.examples;
    const int64_t batches = wf_batches_in_step(f->config);
    const double room = f->available - fixed_bytes(f) - (batches == 1 ? f->weights : 0);
    const double parts = exp2(fmax(ceil(log2(f->working / fmax(room, 1))), 1));
    if (parts * f->weights / f->one_copy <= (double)now) /* Each copy needs an example. */
        wf_error_append(err,
                        "; take each step in parts, with %s=%" PRId64 ",accumulate_steps=%" PRId64,
                        size.tokens > 0 ? "batch_tokens" : "batch_size", now / (int64_t)parts,
                        batches * (int64_t)parts);
    else if (fixed_bytes(f) < f->available)
        wf_error_append(err, "; make the batch smaller, and each example too, as by its length");
}

static void advise(const footprint *f, wf_error *err)
{
    const double copies = f->weights / f->one_copy;
    advise_on_batch(f, err);
    if (copies > 1.25 && fixed_bytes(f) > f->available / 4)
        wf_error_append(
            err,
            "; the devices hold %.2g copies of the weights, so use a smaller mesh, or a "
            "layout that splits them",
            copies);
    if (!wf_config_is(f->config, "optimizer", "adafactor") && f->state > f->available / 8)
        wf_error_append(err, "; optimizer=adafactor keeps far less state");
    if (wf_config_is(f->config, "precision", "float64"))
        wf_error_append(err, "; precision=float32 takes half");
    if (2 * f->one_copy > f->available / 2)
        wf_error_append(err,
                        "; make the model narrower or shallower, as one copy of its weights and "
                        "their gradients takes %s",
                        wf_format_bytes((int64_t)fmin(2 * f->one_copy, 0x1p62)).text);
}

bool wf_check_footprint(const wf_memory_need *need, int64_t available, const wf_graph *g,
                        const wf_config *config, wf_error *err)
{
    if (wf_memory_total(need) <= available)
        return true;
    wf_error_set(err, WF_FAILED,
                 "training needs %s of memory (weights %s, optimizer and other state %s, working "
                 "memory %s), but there is %s",
                 wf_format_bytes(wf_memory_total(need)).text, wf_format_bytes(need->weights).text,
                 wf_format_bytes(need->state).text, wf_format_bytes(need->working).text,
                 wf_format_bytes(available).text);
    advise(&(footprint){config, (double)available, (double)need->weights, (double)need->state,
                        (double)need->working, bytes_of_weights(g)},
           err);
    return false;
}
