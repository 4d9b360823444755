/* Inference over ranks that are threads of this process. */
#include "src/run/crew.h"
#include "tests/prob/fitting.h"
#include "tests/support/ranks.h"

static const wf_shape grid = {2, {{"i", 5}, {"j", 2}}};

/* A split of j cuts only the data, and one of i cuts a latent variable too. The counts are
 * impossible unless w is above `least`. */
static wf_joint *model(double least)
{
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_graph *g = wf_joint_graph(joint);
    wf_value *one = wf_scalar(g, 1);
    wf_value *w = declare(joint, "w", DIST("normal", one, one));
    wf_value *x = declare(joint, "x", spread(DIST("normal", w, one), WF_SHAPE({"i", 5}), NULL));
    declare(joint, "y", spread(DIST("normal", x, one), &grid, NULL));
    declare(joint, "k", DIST("poisson", wf_offset(g, w, -least)));
    wf_bundle data = {0};
    put_reals(&data, "y", &grid, (double[]){1.2, -0.4, 2.5, 0.3, 1.9, 0.1, 0.7, -1, 3, 2});
    put_reals(&data, "k", WF_SCALAR, (double[]){9});
    return observe(joint, &data);
}

typedef struct {
    training t; /* first, so that its hook can find the rest */
    test_job job;
    bool done;
} scene;

static bool lead_or_follow(wf_ranks *ranks, void *context, wf_error *err)
{
    scene *s = context;
    if (wf_ranks_index(ranks) > 0)
        return wf_follow(ranks, NULL, NULL, err);
    s->t.ranks = ranks;
    s->done = training_resume(&s->t, s->t.recipe.steps);
    s->t.ranks = NULL;
    wf_dismiss_followers(ranks);
    return true;
}

static void prepare(scene *s, wf_joint *joint, wf_infer_options options)
{
    *s = (scene){.t.interrupt_at = NEVER};
    assert_ok(wf_infer_recipe(joint, &options, NULL, &s->t.recipe, &s->t.error), s->t.error);
    wf_joint_free(joint);
}

static bool play(scene *s, int ranks)
{
    s->job = (test_job){ranks};
    assert_int_equal(run_job(&s->job, lead_or_follow, s), 0);
    return s->done;
}

static void check_same_bits(wf_infer_options options, int ranks)
{
    training alone = fit(model(-9), options);
    scene s;
    prepare(&s, model(-9), options);
    assert_ok(play(&s, ranks), s.t.error);
    assert_int_equal(s.t.points.count, alone.points.count);
    for (int64_t i = 0; i < alone.points.count; i++)
        assert_close(s.t.points.items[i].value, alone.points.items[i].value, 0, 0);
    assert_contains(wf_text_string(&s.t.notes), wf_text_string(&alone.notes));
    assert_same_run(s.t, &alone, 0);
    training_clear(&alone);
}

static void chains_have_the_same_bits_wherever_their_teams_lie(void **state)
{
    (void)state;
    static const struct {
        const char *mesh;
        const char *layout;
        int ranks;
    } cases[] = {
        {"c:2", NULL, 2},          /* one team has two chains */
        {"c:4", NULL, 4},          /* one rank has none */
        {"c:2;a:2", "i:a", 3},     /* one team is cut */
        {"a:2", "j:a", 2},         /* every device has the whole vector */
        {"a:2;b:2", "j:a;i:b", 2}, /* rank 1 has only copies of latent values */
    };
    for (int i = 0; i < WF_COUNT(cases); i++)
        check_same_bits(on_mesh(brief(3, 5, 4), cases[i].mesh, cases[i].layout), cases[i].ranks);
}

static void approximations_have_the_same_bits_on_ranks(void **state)
{
    (void)state;
    check_same_bits(on_mesh(by("map", 8, 5), "a:2", "i:a"), 2);
    wf_infer_options advi = on_mesh(by("advi", 12, 5), "a:3", "i:a");
    check_same_bits(advi, 2);
    advi.batch_size = 1;
    advi.batch_dim = "j";
    check_same_bits(advi, 3);
}

static bool signal_rank_1(training *t, const char *what, int64_t step, wf_error *err)
{
    (void)what;
    (void)step;
    (void)err;
    ((scene *)t)->job.interrupts[1] = true;
    return true;
}

/* The first block has 4 steps, so the stop comes during warm-up, and then after it. */
static void a_run_that_a_follower_stops_resumes_on_other_ranks_to_the_bit(void **state)
{
    (void)state;
    for (int warmup = 6; warmup > 0; warmup -= 4) {
        const wf_infer_options options = on_mesh(brief(3, warmup, 5), "c:2;a:2", "i:a");
        training unbroken = fit(model(-9), options);
        scene s;
        prepare(&s, model(-9), options);
        s.t.trouble = signal_rank_1;
        assert_false(play(&s, 2));
        assert_int_equal(s.t.error.status, WF_INTERRUPTED);
        assert_int_equal(s.t.checkpoint_step, 4);
        s.t.trouble = NULL;
        assert_ok(play(&s, 3), s.t.error);
        assert_same_run(s.t, &unbroken, 0);
        training_clear(&unbroken);
    }
}

static void a_chain_that_cannot_start_is_explained_as_in_one_process(void **state)
{
    (void)state;
    const wf_infer_options options = on_mesh(brief(2, 5, 4), "a:2", "i:a");
    training alone = {0};
    assert_false(try_fit(&alone, model(9), options));
    assert_contains(alone.error.message, "poisson: rate is -");
    scene s;
    prepare(&s, model(9), options);
    assert_false(play(&s, 2));
    assert_string_equal(s.t.error.message, alone.error.message);
    assert_false(s.t.begun);
    training_clear(&s.t);
    training_clear(&alone);
}

int main(void)
{
    wf_registry_add_all(wf_run_kinds(), &wf_infer_kind, 1, sizeof wf_infer_kind);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chains_have_the_same_bits_wherever_their_teams_lie),
        cmocka_unit_test(approximations_have_the_same_bits_on_ranks),
        cmocka_unit_test(a_run_that_a_follower_stops_resumes_on_other_ranks_to_the_bit),
        cmocka_unit_test(a_chain_that_cannot_start_is_explained_as_in_one_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
