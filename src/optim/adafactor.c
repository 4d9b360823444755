/* Adafactor (Shazeer and Stern 2018). It is built from basic ops on whole variables, so its means
 * are global however a weight is split. */
#include "src/optim/stepping.h"

#define LEAST_SQUARE 1e-30
#define LEAST_SCALE 1e-3

typedef struct {
    double beta1;
    double beta2;
    double memory_exponent; /* 0 to forget as Adam does, by beta2 */
    double threshold;       /* 0 for none */
    bool factored;
    bool scaled;
} options;

static options read_options(const wf_config *config)
{
    return (options){
        .beta1 = wf_config_real(config, "adafactor_beta1"),
        .beta2 = wf_config_real(config, "adafactor_beta2"),
        .memory_exponent = wf_config_is(config, "adafactor_decay_type", "pow")
                               ? wf_config_real(config, "adafactor_memory_exponent")
                               : 0,
        .threshold = wf_config_real(config, "adafactor_clipping_threshold"),
        .factored = wf_config_boolean(config, "adafactor_factored"),
        .scaled = wf_config_boolean(config, "adafactor_parameter_scale"),
    };
}

/* The share of the newest square in the mean square. It is 1 at the first step. */
static wf_value *newest_share(const wf_stepping *s, const options *o)
{
    if (o->memory_exponent > 0)
        return wf_pow(s->g, s->step, wf_step_number(s, -o->memory_exponent));
    return wf_div(s->g, wf_step_number(s, 1 - o->beta2), wf_step_correction(s, o->beta2));
}

static wf_value *moving_average(const wf_stepping *s, const char *kind, const wf_value *weight,
                                wf_value *x, wf_value *share)
{
    if (!x)
        return NULL;
    wf_value *average = wf_step_slot(s, kind, weight, &x->shape);
    wf_value *kept = wf_step_times(s, average, wf_sub(s->g, wf_step_number(s, 1), share));
    return wf_step_assign(s, average, wf_add(s->g, kept, wf_step_times(s, x, share)));
}

/* The position of the largest dimension but `skipped`; the first of equals. */
static int largest_dim(const wf_shape *shape, int skipped)
{
    int best = -1;
    for (int i = 0; i < shape->rank; i++)
        if (i != skipped && (best < 0 || shape->dims[i].size > shape->dims[best].size))
            best = i;
    return best;
}

/* Names the rows and the columns of a weight, unless it is left whole. */
static bool choose_factors(const wf_config *config, const wf_shape *shape, const char *names[2])
{
    if (shape->rank < 2)
        return false;
    int rows = shape->rank - 2;
    int columns = shape->rank - 1;
    if (wf_config_is(config, "adafactor_factor_dims", "largest")) {
        rows = largest_dim(shape, -1);
        columns = largest_dim(shape, rows);
        if (shape->dims[columns].size < wf_config_integer(config, "adafactor_least_factor"))
            return false;
    }
    names[0] = shape->dims[rows].name;
    names[1] = shape->dims[columns].name;
    return true;
}

/* The gradient over the root of its mean square. */
static wf_value *normalize(const wf_stepping *s, const options *o, const wf_value *weight,
                           wf_value *gradient)
{
    wf_graph *g = s->g;
    wf_value *share = newest_share(s, o);
    wf_value *square = wf_square(g, gradient);
    const char *dims[2];
    if (!o->factored || !choose_factors(s->config, &weight->shape, dims)) {
        square = moving_average(s, "square", weight, wf_offset(g, square, LEAST_SQUARE), share);
        return wf_div(g, gradient, wf_sqrt(g, square));
    }
    wf_value *rows = wf_offset(g, wf_mean(g, square, WF_NAMES(dims[1])), LEAST_SQUARE);
    wf_value *columns = wf_offset(g, wf_mean(g, square, WF_NAMES(dims[0])), LEAST_SQUARE);
    rows = moving_average(s, "row_square", weight, rows, share);
    columns = moving_average(s, "column_square", weight, columns, share);
    /* The roots are taken apart, as a product of the squares would underflow in float32. */
    wf_value *by_row = wf_div(g, wf_sqrt(g, wf_mean(g, rows, WF_NAMES(dims[0]))), wf_sqrt(g, rows));
    wf_value *by_column = wf_div(g, wf_scalar_like(g, columns, 1), wf_sqrt(g, columns));
    return wf_mul(g, wf_mul(g, gradient, by_row), by_column);
}

static wf_value *root_mean_square(wf_graph *g, wf_value *x)
{
    wf_value *sum = wf_cast(g, wf_dot(g, x, x, NULL), WF_FLOAT64);
    return x ? wf_sqrt(g, wf_scale(g, sum, 1 / (double)wf_shape_count(&x->shape))) : NULL;
}

void wf_step_adafactor(const wf_stepping *s, wf_value *weight, wf_value *gradient, double decay)
{
    wf_graph *g = s->g;
    const options o = read_options(s->config);
    wf_value *one = wf_step_number(s, 1);
    wf_value *direction = normalize(s, &o, weight, wf_step_times(s, gradient, s->clipping));
    wf_value *rate = s->rate;
    if (o.threshold > 0) {
        wf_value *excess = wf_scale(g, root_mean_square(g, direction), 1 / o.threshold);
        rate = wf_div(g, rate, wf_maximum(g, excess, one));
    }
    if (o.scaled)
        rate = wf_mul(g, rate,
                      wf_maximum(g, root_mean_square(g, weight), wf_step_number(s, LEAST_SCALE)));
    wf_value *move = wf_step_times(s, direction, rate);
    if (o.beta1 > 0)
        move = moving_average(s, "move", weight, move, wf_step_number(s, 1 - o.beta1));
    if (decay > 0)
        move = wf_add(g, move,
                      wf_step_times(s, wf_shared(g, weight, wf_value_name(weight)),
                                    wf_scale(g, s->rate, decay)));
    wf_step_assign(s, weight, wf_sub(g, weight, move));
}
