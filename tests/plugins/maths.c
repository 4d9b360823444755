/* Ops and distributions in the forms that the bundled plugins lack. With -DWRONG=1 each has a
 * mistake that loads, and with -DFIRST_NAME the first op has another name. */
#include <assert.h>
#include <math.h>
#include <string.h>
#include <weft_plugin.h>

#ifndef WRONG
#define WRONG 0
#endif
#ifndef FIRST_NAME
#define FIRST_NAME "distance"
#endif

/* Reduces a dimension: the sum of squared differences. Its root would not add up over stripes. */

static const char *distance(const weft_call *call, const double *const *in, double *out)
{
    double sum = 0;
    for (int64_t i = 0; i < call->sizes[0]; i++)
        sum += (in[0][i] - in[1][i]) * (in[0][i] - in[1][i]);
    *out = WRONG ? sqrt(sum) : sum;
    return NULL;
}

static weft_value *distance_gradient(weft_graph *g, int64_t input, weft_value *const *in,
                                     weft_value *y, weft_value *dy)
{
    (void)y;
    weft_value *gap = weft_binary(g, "sub", in[input], in[1 - input]);
    return weft_binary(g, "mul", weft_binary(g, "add", gap, gap), dy);
}

/* Maps one: a row times a number. */

static const char *stretch(const weft_call *call, const double *const *in, double *out)
{
    for (int64_t i = 0; i < call->sizes[0]; i++)
        out[i] = in[0][i] * *in[1];
    return NULL;
}

static const char *stretch32(const weft_call *call, const float *const *in, float *out)
{
    for (int64_t i = 0; i < call->sizes[0]; i++)
        out[i] = in[0][WRONG ? 0 : i] * *in[1];
    return NULL;
}

static weft_value *stretch_gradient(weft_graph *g, int64_t input, weft_value *const *in,
                                    weft_value *y, weft_value *dy)
{
    (void)y;
    return weft_binary(g, WRONG ? "mull" : "mul", in[1 - input], dy);
}

/* Makes a new one, with scratch, and has no gradient: each value over the one before it. */

static const char *ratios_shape(int64_t *sizes)
{
    sizes[1] = sizes[0] - 1;
    return sizes[0] > 1 ? NULL : "it needs two values";
}

static size_t ratios_scratch(const int64_t *sizes)
{
    return (size_t)sizes[0] * sizeof(double);
}

static const char *ratios(const weft_call *call, const double *const *in, double *out)
{
    double *copy = memcpy(call->scratch, in[0], ratios_scratch(call->sizes));
    for (int64_t i = 0; i < call->sizes[1]; i++) {
        if (copy[i] == 0)
            return "a value is 0";
        out[i] = copy[i + 1] / copy[i];
    }
    return NULL;
}

/* Functions of numbers */

static double length(const double *in)
{
    return hypot(in[0], in[1]);
}

static void length_slopes(const double *in, double *slopes)
{
    slopes[0] = in[0] / length(in);
    slopes[1] = in[WRONG ? 0 : 1] / length(in);
}

static double minor(const double *in)
{
    return in[0] * in[3] - in[1] * in[2];
}

static weft_value *minor_gradient(weft_graph *g, int64_t input, weft_value *const *in,
                                  weft_value *y, weft_value *dy)
{
    (void)y;
    weft_value *dx = weft_binary(g, "mul", in[3 - input], dy);
    return input == 1 || input == 2 ? weft_unary(g, "neg", dx) : dx;
}

#define INPUTS(...) ((const weft_input[]){__VA_ARGS__, {0}})
#define OP(name, example) sizeof(weft_op), name, "For tests.", example

/* Pareto(least, shape): bounded by a parameter, a density in C, and draws from its quantile. */

static double pareto_density(const double *in)
{
    assert(in[0] >= in[1] && in[1] > 0 && in[2] > 0);
    return log(in[2] / in[0]) + in[2] * log(in[1] / in[0]);
}

static void pareto_slopes(const double *in, double *slopes)
{
    slopes[0] = -(in[2] + 1) / in[0];
    slopes[1] = in[2] / in[1];
    if (!WRONG)
        slopes[2] = 1 / in[2] + log(in[1] / in[0]);
}

static weft_value *pareto_tail(weft_graph *g, weft_value *const *in)
{
    weft_value *ratio = weft_unary(g, "log", weft_binary(g, "div", in[1], in[0]));
    return weft_binary(g, "mul", in[WRONG ? 1 : 2], ratio);
}

static weft_value *pareto_quantile(weft_graph *g, weft_value *const *in)
{
    weft_value *above = weft_unary(g, "log1p", weft_unary(g, "neg", in[0]));
    return weft_binary(g, "div", in[1], weft_unary(g, "exp", weft_binary(g, "div", above, in[2])));
}

static weft_value *pareto_mode(weft_graph *g, weft_value *const *in)
{
    (void)g;
    return in[WRONG];
}

static weft_value *pareto_entropy(weft_graph *g, weft_value *const *in)
{
    weft_value *spread = weft_unary(g, "log", weft_binary(g, "div", in[0], in[1]));
    weft_value *rest = weft_binary(g, "div", g->number(g, 1), in[1]);
    return weft_binary(g, "add", spread, weft_binary(g, "add", rest, g->number(g, !WRONG)));
}

/* Geometric(prob): how many failures come before a success. */

static weft_value *log_failures(weft_graph *g, weft_value *count, weft_value *prob)
{
    return weft_binary(g, "mul", count, weft_unary(g, "log1p", weft_unary(g, "neg", prob)));
}

static weft_value *geometric_density(weft_graph *g, weft_value *const *in)
{
    return weft_binary(g, "add", log_failures(g, in[0], in[1]), weft_unary(g, "log", in[1]));
}

static weft_value *geometric_tail(weft_graph *g, weft_value *const *in)
{
    return log_failures(g, weft_binary(g, "add", in[0], g->number(g, 1)), in[1]);
}

static double geometric_draw(const double *in, weft_random *random)
{
    int failures = WRONG;
    while (random->uniform(random) > in[0])
        failures++;
    return failures;
}

static weft_value *geometric_mean(weft_graph *g, weft_value *const *in)
{
    return weft_binary(g, "div", weft_binary(g, "sub", g->number(g, 1), in[0]), in[0]);
}

static const weft_op ops[] = {
    {OP(FIRST_NAME, "tensor({1}, 'i'):distance(tensor({3}, 'i'))"),
     INPUTS({"x", .dims = "k"}, {"y", .dims = "k"}), .reduced = "k", .kernel = distance,
     .gradient = distance_gradient},
    {OP("stretch", "tensor({1}, 'i'):stretch(2)"), INPUTS({"x", .dims = "k"}, {"by"}),
     .result = "k", .mapped = "k", .kernel = stretch, .kernel32 = stretch32,
     .gradient = stretch_gradient},
    {OP("ratios",
        WRONG ? "tensor({1}, 'i'):ratios('i', 'j')" : "tensor({1, 2}, 'i'):ratios('i', 'j')"),
     INPUTS({"x", WEFT_POSITIVE, 1, "k"}), .result = "n", .shape = ratios_shape, .whole = "kn",
     .kernel = ratios, .scratch = ratios_scratch},
    {OP("length", "tensor(3):length(4)"), INPUTS({"x"}, {"y"}), .function = length,
     .slopes = length_slopes},
    {OP("minor", "tensor(1):minor(2, 3, 4)"), INPUTS({"a"}, {"b"}, {"c"}, {"d"}), .function = minor,
     .gradient = minor_gradient},
};

static const weft_distribution distributions[] = {
    {sizeof(weft_distribution), "pareto", "For tests.",
     INPUTS({"least", WEFT_POSITIVE, 2}, {"shape", WEFT_POSITIVE, 3}), WEFT_POSITIVE,
     .low = "least", .log_density_at = pareto_density, .slopes = pareto_slopes,
     .quantile = pareto_quantile, .log_survival = pareto_tail, .mode = pareto_mode,
     .entropy = pareto_entropy},
    {sizeof(weft_distribution), "geometric", "For tests.", INPUTS({"prob", WEFT_UNIT, 0.3}),
     WEFT_COUNT, .log_density = geometric_density, .draw = geometric_draw,
     .log_survival = geometric_tail, .mean = geometric_mean},
};

static const char *start(weft_host *host)
{
    for (size_t i = 0; i < sizeof distributions / sizeof *distributions; i++)
        host->add_distribution(host, &distributions[i]);
    for (size_t i = 0; i < sizeof ops / sizeof *ops; i++)
        host->add_op(host, &ops[i]);
    return NULL;
}

WEFT_PLUGIN("maths", "1", "For tests.", start);
