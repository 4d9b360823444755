/* What the automatic metric makes of a window of draws, from two elements that are correlated. */
#include <math.h>

#include "src/prob/metric.h"
#include "tests/support/support.h"

#define CORRELATION 0.99

enum { SIZE = 2, MOST_DRAWS = 256 };

typedef struct {
    int64_t draws;
    double spread; /* of the draws, in the posterior's deviations */
    double bend;   /* of the ridge: 0 for a normal posterior */
} window_spec;

/* With standard normal z: u0 = z0 and u1 = CORRELATION z0 + width (z1 + bend (z0^2 - 1)). */
static void draw_point(const window_spec *spec, int64_t index, double *u, double *gradient)
{
    const double width = sqrt(1 - CORRELATION * CORRELATION);
    double z[SIZE];
    wf_noise((wf_key){1, (uint64_t)index}, 0, NULL, SIZE, z);
    z[0] *= spec->spread;
    z[1] *= spec->spread;
    u[0] = z[0];
    u[1] = CORRELATION * z[0] + width * (z[1] + spec->bend * (z[0] * z[0] - 1));
    gradient[0] = -z[0] + z[1] * (CORRELATION / width + 2 * spec->bend * z[0]);
    gradient[1] = -z[1] / width;
}

/* Returns the rank. If that is above 0, `column` is the first of the inverse metric. */
static int64_t learn(wf_metric_kind kind, window_spec spec, double column[SIZE])
{
    const wf_density density = {.size = SIZE,
                                .counted = SIZE,
                                .positions = (const int64_t[]){0, 1},
                                .whole_size = SIZE,
                                .work = 1000,
                                .kernels = wf_kernel_set_active()->float64};
    double ring[MOST_DRAWS][2][SIZE];
    for (int64_t i = 0; i < spec.draws; i++)
        draw_point(&spec, i, ring[i][0], ring[i][1]);
    wf_error err = {0};
    wf_arena memory = {0};
    wf_metric_learner *learner =
        wf_metric_learner_new(&density, kind, (wf_metric_room){MOST_DRAWS, SIZE}, &memory, &err);
    assert_non_null(learner);
    wf_metric metric = {0, (double[SIZE]){1, 1}, (double[SIZE * SIZE]){0}, (double[SIZE]){0}};
    assert_true(
        wf_metric_learn(learner, &(wf_metric_window){ring[0][0], 0, spec.draws}, &metric, &err));
    assert_true(wf_metric_apply(&metric, &density, (const double[]){1, 0}, column, &err));
    wf_arena_clear(&memory);
    return metric.rank;
}

static void a_normal_posterior_gives_its_covariance_from_few_draws(void **state)
{
    (void)state;
    double column[SIZE];
    assert_int_equal(learn(WF_METRIC_AUTO, (window_spec){20, 1, 0}, column), SIZE);
    assert_true(fabs(column[0] - 1) < 1e-3);
    assert_true(fabs(column[1] - CORRELATION) < 1e-3);
}

static void a_chain_that_is_still_falling_teaches_no_direction(void **state)
{
    (void)state;
    double column[SIZE];
    const window_spec far_out = {100, 1000, 0};
    assert_int_equal(learn(WF_METRIC_AUTO, far_out, column), 0);
    assert_int_equal(learn(WF_METRIC_LOW_RANK, far_out, column), SIZE);
}

static void a_strongly_curved_ridge_keeps_the_diagonal(void **state)
{
    (void)state;
    double column[SIZE];
    assert_int_equal(learn(WF_METRIC_AUTO, (window_spec){MOST_DRAWS, 1, 0.2}, column), SIZE);
    assert_int_equal(learn(WF_METRIC_AUTO, (window_spec){MOST_DRAWS, 1, 2}, column), 0);
    assert_int_equal(learn(WF_METRIC_LOW_RANK, (window_spec){MOST_DRAWS, 1, 2}, column), SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_normal_posterior_gives_its_covariance_from_few_draws),
        cmocka_unit_test(a_chain_that_is_still_falling_teaches_no_direction),
        cmocka_unit_test(a_strongly_curved_ridge_keeps_the_diagonal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
