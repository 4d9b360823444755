/* A distribution whose density and moments are formulas, and whose draws are plain C. The skew
 * normal (Azzalini, 1985) has the density 2 phi(z) Phi(shape z) / scale, z = (x - loc) / scale. */
#include <math.h>
#include <weft_plugin.h>

#define TWO_OVER_PI 0.63661977236758134308

enum { LOC, SCALE, SHAPE };

static weft_value *times(weft_graph *g, double factor, weft_value *x)
{
    return weft_binary(g, "mul", g->number(g, factor), x);
}

static weft_value *log_density(weft_graph *g, weft_value *const *in)
{
    weft_value *const *p = in + 1;
    weft_value *z = weft_binary(g, "div", weft_binary(g, "sub", in[0], p[LOC]), p[SCALE]);
    weft_value *bell = times(g, -0.5, weft_unary(g, "square", z));
    weft_value *skew = weft_unary(g, "log_normal_cdf", weft_binary(g, "mul", p[SHAPE], z));
    weft_value *width = weft_unary(g, "log", times(g, 1 / sqrt(TWO_OVER_PI), p[SCALE]));
    return weft_binary(g, "sub", weft_binary(g, "add", bell, skew), width);
}

/* A half normal and a normal, mixed by the shape. */
static double draw(const double *p, weft_random *random)
{
    const double half = fabs(random->normal(random));
    const double z = (p[SHAPE] * half + random->normal(random)) / hypot(1, p[SHAPE]);
    return p[LOC] + p[SCALE] * z;
}

/* How far the mean is from loc: scale sqrt(2 / pi) shape / sqrt(1 + shape^2). */
static weft_value *shift(weft_graph *g, weft_value *const *p)
{
    weft_value *delta = weft_unary(g, "sin", weft_unary(g, "atan", p[SHAPE]));
    return weft_binary(g, "mul", p[SCALE], times(g, sqrt(TWO_OVER_PI), delta));
}

static weft_value *mean(weft_graph *g, weft_value *const *p)
{
    return weft_binary(g, "add", p[LOC], shift(g, p));
}

static weft_value *variance(weft_graph *g, weft_value *const *p)
{
    weft_value *about_loc = weft_unary(g, "square", p[SCALE]);
    return weft_binary(g, "sub", about_loc, weft_unary(g, "square", shift(g, p)));
}

static const weft_input parameters[] = {
    {.name = "loc", .domain = WEFT_REAL, .example = 1},
    {.name = "scale", .domain = WEFT_POSITIVE, .example = 2},
    {.name = "shape", .domain = WEFT_REAL, .example = 3},
    {0},
};

static const weft_distribution skew_normal = {
    .size = sizeof skew_normal,
    .name = "skew_normal",
    .help =
        "A normal with a longer right tail if shape is above 0, and a longer left one if below.",
    .parameters = parameters,
    .support = WEFT_REAL,
    .log_density = log_density,
    .draw = draw,
    .mean = mean,
    .variance = variance,
};

static const char *start(weft_host *host)
{
    host->add_distribution(host, &skew_normal);
    return NULL;
}

WEFT_PLUGIN("skew_normal", "1.0", "The skew normal distribution.", start);
