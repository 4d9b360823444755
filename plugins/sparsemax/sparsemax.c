/* An op with a kernel, a sharding rule and a gradient. Sparsemax (Martins and Astudillo, 2016) is
 * the point of the simplex nearest to x: like softmax, but small shares are exactly 0. */
#include <math.h>
#include <weft_plugin.h>

/* The result is max(x - t, 0), for the t that makes it sum to 1. Each pass finds the t that would
 * do so for the elements above the last one, until no more drop out. All is relative to the
 * largest element, so large inputs lose no digits. A NaN or +inf makes the whole row NaN. */
#define SPARSEMAX_KERNEL(name, real)                                                  \
    static const char *name(const weft_call *call, const real *const *in, real(*out)) \
    {                                                                                 \
        const real *x = in[0];                                                        \
        const int64_t n = call->sizes[0];                                             \
        double top = x[0];                                                            \
        for (int64_t i = 1; i < n; i++)                                               \
            top = x[i] > top || isnan(x[i]) ? x[i] : top;                             \
        double t = -1;                                                                \
        for (int64_t before = n + 1; isfinite(top);) {                                \
            double sum = 0;                                                           \
            int64_t kept = 0;                                                         \
            for (int64_t i = 0; i < n; i++) {                                         \
                sum += x[i] - top > t ? x[i] - top : 0;                               \
                kept += x[i] - top > t;                                               \
            }                                                                         \
            t = (sum - 1) / (double)kept;                                             \
            if (kept >= before)                                                       \
                break;                                                                \
            before = kept;                                                            \
        }                                                                             \
        for (int64_t i = 0; i < n; i++)                                               \
            out[i] = (real)(isfinite(top) ? fmax(x[i] - top - t, 0) : NAN);           \
        return NULL;                                                                  \
    }

SPARSEMAX_KERNEL(kernel, double)
SPARSEMAX_KERNEL(kernel32, float)

/* dy less its mean, over the elements that have a share; and 0 for the others. */
static weft_value *gradient(weft_graph *g, int64_t input, weft_value *const *in, weft_value *y,
                            weft_value *dy)
{
    (void)input;
    (void)in;
    weft_value *kept = weft_binary(g, "gt", y, g->number(g, 0));
    weft_value *sum = weft_along(g, "sum", weft_binary(g, "mul", kept, dy), "k");
    weft_value *mean = weft_binary(g, "div", sum, weft_along(g, "sum", kept, "k"));
    return weft_binary(g, "mul", kept, weft_binary(g, "sub", dy, mean));
}

static const weft_input inputs[] = {{.name = "x", .dims = "k"}, {0}};

static const weft_op sparsemax = {
    .size = sizeof sparsemax,
    .name = "sparsemax",
    .help =
        "Shares that sum to 1 along a dimension, as from softmax, but small ones are exactly 0.",
    .example = "tensor({1, 0.8, -2}, 'class'):sparsemax('class')",
    .inputs = inputs,
    .result = "k",
    .whole = "k",
    .kernel = kernel,
    .kernel32 = kernel32,
    .gradient = gradient,
};

static const char *start(weft_host *host)
{
    host->add_op(host, &sparsemax);
    return NULL;
}

WEFT_PLUGIN("sparsemax", "1.0", "The op sparsemax.", start);
