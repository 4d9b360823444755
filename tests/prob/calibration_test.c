/* Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman, 2018). If a value
 * is drawn from the prior and data from that value, its rank among correct posterior draws is
 * uniform.
 */
#include <math.h>

#include "tests/prob/fitting.h"

enum { TRIALS = 60, WARMUP = 40, KEPT = 14, THINNING = 3, BINS = 5, GROUPS = 5 };

#define MOST_CHI_SQUARE 18.47 /* passed once in 1000 times, with BINS - 1 degrees of freedom */

static const wf_shape groups = {1, {{"group", GROUPS}}};
static const char *const watched[] = {"mu", "tau", "z"};

/* The factor cancels the Jacobian of tau = exp(u). */
static wf_joint *hierarchy(bool drop_jacobian)
{
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_graph *g = wf_joint_graph(joint);
    wf_value *zero = wf_scalar(g, 0);
    wf_value *one = wf_scalar(g, 1);
    wf_value *mu = declare(joint, "mu", DIST("normal", zero, one));
    wf_value *tau = declare(joint, "tau", DIST("gamma", wf_scalar(g, 2), wf_scalar(g, 4)));
    wf_value *z = declare(joint, "z", spread(DIST("normal", zero, one), &groups, NULL));
    declare(joint, "y", DIST("normal", wf_add(g, mu, wf_mul(g, tau, z)), one));
    wf_error err = {0};
    assert_ok(!drop_jacobian || wf_joint_factor(joint, "slip", wf_neg(g, wf_log(g, tau)), &err),
              err);
    return joint;
}

/* The truth is drawn here, so that the check shares no code with what it checks. Sets the watched
 * values, of which z's is its last element. */
static wf_joint *simulate(uint64_t trial, bool drop_jacobian, double *truth)
{
    wf_random random = wf_random_start((wf_key){trial}, wf_random_site("truth"), 0);
    double y[GROUPS];
    truth[0] = wf_random_normal(&random);
    truth[1] = -log(wf_random_uniform(&random)) / 4;
    truth[1] -= log(wf_random_uniform(&random)) / 4;
    for (int i = 0; i < GROUPS; i++) {
        truth[2] = wf_random_normal(&random);
        y[i] = truth[0] + truth[1] * truth[2] + wf_random_normal(&random);
    }
    wf_bundle data = {0};
    put_reals(&data, "y", &groups, y);
    return observe(hierarchy(drop_jacobian), &data);
}

static int rank_among(const training *t, const char *name, double truth)
{
    const wf_tensor *draws = wf_bundle_get(&t->checkpoint, wf_format("value/%s", name).text);
    const int64_t each = wf_shape_stride(wf_tensor_shape(draws), "draw");
    int rank = 0;
    for (int64_t i = 1; i <= KEPT; i++)
        rank += wf_tensor_get(draws, i * THINNING * each - 1) < truth;
    return rank;
}

/* The largest of the watched values' statistics. */
static double chi_square(bool drop_jacobian)
{
    int counts[WF_COUNT(watched)][BINS] = {0};
    wf_infer_options options =
        on_mesh(brief(1, WARMUP, (int64_t)KEPT * THINNING), "data:2", "group:data");
    for (options.seed = 1; options.seed <= TRIALS; options.seed++) {
        double truth[WF_COUNT(watched)];
        training t = fit(simulate(options.seed, drop_jacobian, truth), options);
        for (int v = 0; v < WF_COUNT(watched); v++)
            counts[v][rank_among(&t, watched[v], truth[v]) * BINS / (KEPT + 1)]++;
        training_clear(&t);
    }
    const double expected = (double)TRIALS / BINS;
    double largest = 0;
    for (int v = 0; v < WF_COUNT(watched); v++) {
        double sum = 0;
        for (int bin = 0; bin < BINS; bin++)
            sum += pow(counts[v][bin] - expected, 2) / expected;
        largest = fmax(largest, sum);
    }
    return largest;
}

static void a_sharded_hierarchy_is_calibrated(void **state)
{
    (void)state;
    assert_true(chi_square(false) < MOST_CHI_SQUARE);
}

static void it_is_not_once_a_jacobian_is_dropped(void **state)
{
    (void)state;
    assert_true(chi_square(true) > MOST_CHI_SQUARE);
}

int main(void)
{
    wf_registry_add_all(wf_run_kinds(), &wf_infer_kind, 1, sizeof wf_infer_kind);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sharded_hierarchy_is_calibrated),
        cmocka_unit_test(it_is_not_once_a_jacobian_is_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
