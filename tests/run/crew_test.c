/* Training on ranks that are threads: rank 0 leads, and whatever befalls one befalls all. */
#include <stdio.h>
#include <sys/stat.h>

#include "src/base/system.h"
#include "src/media/writer.h"
#include "src/run/control.h"
#include "src/run/crew.h"
#include "src/run/relay.h"
#include "src/run/shelf.h"
#include "tests/support/graphs.h"
#include "tests/support/plugins.h"
#include "tests/support/program.h"
#include "tests/support/ranks.h"
#include "tests/support/training.h"

#define TINY "num_layers=1,hidden_size=16,d_ff=8,num_experts=4,eval_examples=8,"
#define EXPERTS                                          \
    {                                                    \
        .mesh = "a:2;b:2", .layout = "batch:a;experts:b" \
    }

enum { STEPS = 6, TROUBLED_STEP = 3 };

typedef struct scene {
    training t; /* first, so that its hook can find the rest */
    test_job job;
    void (*lead)(struct scene *s); /* on rank 0, with no assertions */
    bool done;
    wf_error first_error; /* of a lead that tries twice */
    int64_t first_checkpoint;
    const char *trouble; /* what the recorder refuses, once */
    int signalled;       /* the rank that is interrupted */
} scene;

static void go_on(scene *s)
{
    s->done = training_resume(&s->t, s->t.recipe.steps);
}

static bool lead_or_follow(wf_ranks *ranks, void *context, wf_error *err)
{
    scene *s = context;
    if (wf_ranks_index(ranks) > 0)
        return wf_follow(ranks, NULL, NULL, err);
    s->t.ranks = ranks;
    (s->lead ? s->lead : go_on)(s);
    s->t.ranks = NULL;
    wf_dismiss_followers(ranks);
    return true;
}

static void play(scene *s, int ranks)
{
    s->job.count = ranks;
    assert_int_equal(run_job(&s->job, lead_or_follow, s), 0);
}

static void prepare(scene *s, wf_config *config, const char *data, wf_arrangement where)
{
    const wf_train_options options = {.steps = STEPS, .where = where};
    assert_ok(training_prepare(&s->t, config, data, options), s->t.error);
    wf_config_free(config);
}

static void prepare_experts(scene *s, const char *settings)
{
    prepare(s, small_config(wf_format(TINY "%s", settings).text), NULL, (wf_arrangement)EXPERTS);
}

static void train_experts_alone(scene *s, const char *settings)
{
    prepare_experts(s, settings);
    go_on(s);
    assert_ok(s->done, s->t.error);
}

static uint64_t digest_of(const training *t)
{
    wf_error err = {0};
    uint64_t digest = 0;
    assert_ok(wf_stream_digest(wf_bundle_stream(&t->checkpoint), &digest, &err), err);
    return digest;
}

static void assert_same_state(const scene *got, const scene *want)
{
    assert_ok(got->done, got->t.error);
    assert_int_equal(got->t.checkpoint_step, want->t.checkpoint_step);
    assert_true(want->t.checkpoint.count > 0 && digest_of(&got->t) == digest_of(&want->t));
}

static void assert_same_run(const scene *got, const scene *want)
{
    assert_same_state(got, want);
    assert_int_equal(got->t.points.count, want->t.points.count);
    for (int64_t i = 0; i < want->t.points.count; i++)
        assert_close(got->t.points.items[i].value, want->t.points.items[i].value, 0, 0);
    assert_true(want->t.media_digest != 0 && got->t.media_digest == want->t.media_digest);
}

static test_path write_pairs(void)
{
    const test_path path = scratch_path("pairs.tsv");
    FILE *file = fopen(path.text, "w");
    require(file);
    for (int i = 0; i < 100; i++)
        fprintf(file, "%d sheep\t%d Schafe\n", i, i);
    require(fclose(file) == 0);
    return path;
}

static test_path write_pictures(void)
{
    const test_path folder = scratch_path("pictures");
    require(mkdir(folder.text, 0700) == 0);
    for (int i = 0; i < 20; i++) {
        uint8_t pixels[4 * 4];
        for (int at = 0; at < WF_COUNT(pixels); at++)
            pixels[at] = (uint8_t)(i * at);
        const test_path path = scratch_path(wf_format("pictures/%d.png", i).text);
        wf_error err = {0};
        assert_ok(
            wf_video_write(&(wf_frames){pixels, 1, 4, 4, 1}, path.text, WF_USUAL_FPS, 1, &err),
            err);
    }
    return folder;
}

static void every_family_records_the_same_bits_and_media_on_ranks(void **state)
{
    (void)state;
    static const char images[] =
        "img_len=4,num_layers=1,hidden_size=8,d_kv=4,d_ff=8,block_length=4,neighborhood=1,"
        "unconditional=true,mixture_components=2,max_display_outputs=2,batch_size=4,eval_examples="
        "4";
    const test_path pairs = write_pairs();
    const test_path pictures = write_pictures();
    const struct {
        const char *preset;
        const char *settings;
        const char *data;
        wf_arrangement where;
        int ranks;
    } cases[] = {
        {"moe_tiny", TINY "length=12,batch_size=4", NULL, EXPERTS, 3},
        {"translate_tiny",
         "num_layers=1,hidden_size=16,d_ff=8,vocab_size=300,batch_tokens=64,eval_examples=4",
         pairs.text,
         {.mesh = "a:2;b:2", .layout = "batch:a;d_ff:b"},
         2},
        {"image_transformer_fashion",
         images,
         pictures.text,
         {.mesh = "a:2", .layout = "batch:a"},
         2},
        {"image_transformer_fashion",
         images,
         pictures.text,
         {.mesh = "a:2", .layout = "length:a"},
         2},
        {"next_frame_tiny",
         "frame_height=8,frame_width=8,hidden_size=8,batch_size=2,eval_examples=2",
         "moving_shapes",
         {.mesh = "a:2", .layout = "batch:a"},
         2},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        scene runs[2] = {0};
        for (int j = 0; j < WF_COUNT(runs); j++)
            prepare(&runs[j], preset_config(cases[i].preset, cases[i].settings), cases[i].data,
                    cases[i].where);
        go_on(&runs[0]);
        play(&runs[1], cases[i].ranks);
        assert_same_run(&runs[1], &runs[0]);
        training_clear(&runs[0].t);
        training_clear(&runs[1].t);
    }
}

static void run_goes_on_from_its_checkpoint_on_any_number_of_ranks(void **state)
{
    (void)state;
    scene whole = {0};
    scene parts = {0};
    train_experts_alone(&whole, "");
    prepare_experts(&parts, "");
    const int counts[] = {4, 1, 2};
    for (int i = 0; i < WF_COUNT(counts); i++) {
        parts.t.recipe.steps = 2 * (int64_t)(i + 1);
        play(&parts, counts[i]);
    }
    assert_same_state(&parts, &whole);
    training_clear(&whole.t);
    training_clear(&parts.t);
}

static bool relay_from_shelf(wf_ranks *ranks, void *context, wf_error *err)
{
    wf_bundle *bundles = context; /* the original, then each rank's copy */
    const int index = wf_ranks_index(ranks);
    wf_shelf shelf = {0};
    const wf_relay relay = {ranks, wf_shelf_stream(&shelf)};
    const bool ok =
        (index > 0 || wf_shelf_put(&shelf, wf_bundle_stream(bundles), err)) &&
        wf_stream_send(wf_relay_stream(&relay), wf_bundle_sink(&bundles[1 + index]), err);
    wf_shelf_clear(&shelf);
    return ok;
}

static void tensors_of_any_size_go_from_a_shelf_to_every_rank(void **state)
{
    (void)state;
    const int64_t sizes[] = {3, 0, WF_SPOOL_HELD / 4 + 5, 1};
    wf_bundle bundles[3] = {0};
    for (int i = 0; i < WF_COUNT(sizes); i++) {
        wf_error err = {0};
        const wf_phrase name = wf_format("tensor%d", i);
        wf_tensor *t = seeded_tensor(WF_FLOAT32, WF_SHAPE({"i", sizes[i]}), name.text);
        assert_ok(wf_bundle_put(bundles, name.text, t, &err), err);
        wf_tensor_unref(t);
    }
    run_ranks(2, relay_from_shelf, bundles);
    for (int rank = 0; rank < 2; rank++) {
        require(bundles[1 + rank].count == WF_COUNT(sizes));
        for (int i = 0; i < WF_COUNT(sizes); i++)
            assert_tensors_close(bundles[1 + rank].items[i].tensor, bundles->items[i].tensor, 0, 0);
    }
    for (int i = 0; i < WF_COUNT(bundles); i++)
        wf_bundle_clear(&bundles[i]);
}

/* Mishaps */

static bool make_trouble(training *t, const char *what, int64_t step, wf_error *err)
{
    scene *s = (scene *)t;
    if (step != TROUBLED_STEP || !s->trouble || !wf_same(what, s->trouble))
        return true;
    s->trouble = NULL;
    if (s->signalled < 0)
        return wf_fail(err, "the disk is full");
    s->job.interrupts[s->signalled] = true;
    return true;
}

static void try_twice(scene *s)
{
    go_on(s);
    s->first_error = s->t.error;
    s->first_checkpoint = s->t.checkpoint_step;
    if (s->signalled >= 0)
        s->job.interrupts[s->signalled] = false;
    go_on(s);
}

static void mishap_on_one_rank_ends_the_run_and_leaves_the_ranks_usable(void **state)
{
    (void)state;
    static const char settings[] = "eval_every=3,checkpoint_every=1";
    const struct {
        const char *trouble;
        int signalled;
        int64_t kept;
        const char *message;
    } cases[] = {
        {"metric", -1, 2, "the disk is full; the state after step 2 is kept"},
        {"media", -1, 3, "the disk is full; the state after step 3 is kept"},
        {"checkpoint", -1, 2, "cannot checkpoint step 3: the disk is full"},
        {"metric", 0, 3, "interrupted; the state after step 3 is kept"},
        {"metric", 1, 3, "interrupted; the state after step 3 is kept"},
    };
    scene whole = {0};
    train_experts_alone(&whole, settings);
    for (int i = 0; i < WF_COUNT(cases); i++) {
        scene s = {.t.trouble = make_trouble,
                   .lead = try_twice,
                   .trouble = cases[i].trouble,
                   .signalled = cases[i].signalled};
        prepare_experts(&s, settings);
        play(&s, 2);
        assert_contains(s.first_error.message, cases[i].message);
        assert_int_equal(s.first_error.status, s.signalled < 0 ? WF_FAILED : WF_INTERRUPTED);
        assert_int_equal(s.first_checkpoint, cases[i].kept);
        assert_same_state(&s, &whole);
        training_clear(&s.t);
    }
    training_clear(&whole.t);
}

static void ranks_stop_together_at_a_time_limit_and_when_evaluations_stall(void **state)
{
    (void)state;
    const struct {
        const char *settings;
        const char *note;
    } cases[] = {
        {"time_limit=1e-9", "the time limit"},
        {"eval_every=1,early_stopping=1,early_stopping_delta=100", "stopping early"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        scene alone = {0};
        scene spread = {0};
        train_experts_alone(&alone, cases[i].settings);
        prepare_experts(&spread, cases[i].settings);
        play(&spread, 2);
        assert_true(spread.t.end_step < STEPS);
        assert_contains(wf_text_string(&spread.t.notes), cases[i].note);
        assert_same_run(&spread, &alone);
        training_clear(&alone.t);
        training_clear(&spread.t);
    }
}

/* Each rank executes a recipe of its own, in which rank 1 finds other data. */
typedef struct {
    scene scene;
    char *other_data;
} two_machines;

static bool execute_on_own_disk(wf_ranks *ranks, void *context, wf_error *err)
{
    two_machines *m = context;
    wf_recipe recipe = m->scene.t.recipe;
    wf_recorder recorder = wf_null_recorder(NULL);
    if (wf_ranks_index(ranks) == 1)
        recipe.data = m->other_data;
    wf_run run = {&recipe, .recorder = &recorder, .ranks = ranks};
    const bool done = wf_run_execute(&run, err);
    if (wf_ranks_index(ranks) == 0)
        m->scene.t.begun = run.begun;
    return done;
}

static void rank_without_the_same_data_is_named_before_anything_is_recorded(void **state)
{
    (void)state;
    scratch_write("ours.txt", sample_text());
    scratch_write("theirs.txt", sample_text() + 1);
    const struct {
        const char *name;
        const char *message;
    } cases[] = {
        {"theirs.txt", "theirs.txt' is not the same as on rank 0"},
        {"absent.txt", "there is no data at"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        test_path other = scratch_path(cases[i].name);
        two_machines m = {.scene.job.count = 2, .other_data = other.text};
        prepare(&m.scene, small_config(TINY), scratch_path("ours.txt").text,
                (wf_arrangement)EXPERTS);
        assert_int_equal(run_job(&m.scene.job, execute_on_own_disk, &m), 2);
        const char *message = m.scene.job.errors[0].message;
        assert_true(wf_starts_with(message, "rank 1 (on "));
        assert_contains(message, cases[i].message);
        assert_contains(message, "at that path on every machine");
        assert_false(m.scene.t.begun);
        training_clear(&m.scene.t);
    }
}

/* Steering */

typedef struct {
    scene scene;
    wf_bundle states[2]; /* at two pauses, with a change of settings between them */
    int64_t steps[2];
    json_t *changes;
} steering;

static bool allow_change(void *context, const json_t *changes, wf_error *err)
{
    (void)context;
    (void)changes;
    (void)err;
    return true;
}

static bool allow_pause(void *context, int64_t step, bool paused, wf_error *err)
{
    (void)context;
    (void)step;
    (void)paused;
    (void)err;
    return true;
}

static void ignore_end(void *context)
{
    (void)context;
}

static bool pause_and_copy(wf_control *control, steering *s, int turn, wf_error *err)
{
    return wf_control_pause(control, true, err) &&
           wf_control_copy_state(control, &s->states[turn], &s->steps[turn], err);
}

static void steer(scene *stage)
{
    steering *s = (steering *)stage;
    wf_error *err = &stage->t.error;
    wf_recorder recorder = wf_null_recorder(NULL);
    recorder.change = allow_change;
    recorder.pause = allow_pause;
    wf_run run = {&stage->t.recipe, .recorder = &recorder, .ranks = stage->t.ranks};
    wf_control *control = wf_control_start(&run, ignore_end, NULL, err);
    json_t *asked = json_string("learning_rate=0.05");
    if (control && pause_and_copy(control, s, 0, err))
        s->changes = wf_control_change(control, asked, err);
    json_decref(asked);
    stage->done =
        s->changes && wf_control_pause(control, false, err) && pause_and_copy(control, s, 1, err);
    if (control)
        wf_control_finish(control, &stage->first_error);
}

static void change_to_a_paused_run_reaches_every_rank(void **state)
{
    (void)state;
    steering s = {.scene.lead = steer};
    prepare_experts(&s.scene, "");
    s.scene.t.recipe.steps = INT32_MAX;
    play(&s.scene, 2);
    assert_ok(s.scene.done, s.scene.t.error);
    assert_int_equal(s.scene.first_error.status, WF_INTERRUPTED);
    assert_true(s.steps[1] > s.steps[0]);

    scene alone = {0};
    prepare_experts(&alone, "");
    alone.t.recipe.changes = s.changes;
    alone.t.recipe.steps = s.steps[1];
    go_on(&alone);
    s.scene.t.checkpoint = s.states[1];
    s.scene.t.checkpoint_step = s.steps[1];
    assert_same_state(&s.scene, &alone);
    wf_bundle_clear(&s.states[0]);
    training_clear(&s.scene.t);
    training_clear(&alone.t);
}

/* Notes */

static void user_hears_of_idle_ranks_and_of_pinned_ones(void **state)
{
    (void)state;
    wf_greeting greetings[3];
    for (int i = 0; i < WF_COUNT(greetings); i++) {
        greetings[i] = wf_greeting_here();
        snprintf(greetings[i].host, sizeof greetings[i].host, "node%d", i);
        greetings[i].host_cores = 8;
        CPU_ZERO(&greetings[i].allowed);
        for (size_t core = 0; core < (i == 1 ? 1 : 8); core++)
            CPU_SET(core, &greetings[i].allowed);
    }
    const struct {
        const char *mesh;
        const char *notes;
    } cases[] = {
        {"a:1", "warning: the mesh has 1 device, so 2 of the 3 ranks are idle; give a mesh of 3 "
                "devices or more, or start fewer ranks\n"},
        {"a:2", "2 devices on 2 ranks, 1 to a rank, on 2 hosts\n"
                "warning: the mesh has 2 devices, so 1 of the 3 ranks is idle; give a mesh of 3 "
                "devices or more, or start fewer ranks\n"},
        {"a:6", "6 devices on 3 ranks, 2 to a rank, on 3 hosts\n"
                "warning: rank 1 (on node1) has 2 devices, but is pinned to 1 of the host's 8 "
                "cores; give mpirun --bind-to none or --map-by slot:PE=2, or srun "
                "--cpus-per-task=2\n"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        scene s = {.job.greetings = greetings};
        prepare(&s, small_config(TINY), NULL,
                (wf_arrangement){.mesh = cases[i].mesh, .layout = "batch:a"});
        wf_text_clear(&s.t.notes);
        s.t.recipe.steps = 1;
        play(&s, WF_COUNT(greetings));
        assert_ok(s.done, s.t.error);
        assert_contains(wf_text_string(&s.t.notes), cases[i].notes);
        training_clear(&s.t);
    }
}

static int set_up(void **state)
{
    (void)state;
    wf_registry_add_all(wf_run_kinds(), &wf_train_kind, 1, sizeof wf_train_kind);
    return 0;
}

int main(void)
{
    load_bundled_plugins();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_family_records_the_same_bits_and_media_on_ranks),
        cmocka_unit_test(run_goes_on_from_its_checkpoint_on_any_number_of_ranks),
        cmocka_unit_test(tensors_of_any_size_go_from_a_shelf_to_every_rank),
        cmocka_unit_test(mishap_on_one_rank_ends_the_run_and_leaves_the_ranks_usable),
        cmocka_unit_test(ranks_stop_together_at_a_time_limit_and_when_evaluations_stall),
        cmocka_unit_test(rank_without_the_same_data_is_named_before_anything_is_recorded),
        cmocka_unit_test(change_to_a_paused_run_reaches_every_rank),
        cmocka_unit_test(user_hears_of_idle_ranks_and_of_pinned_ones),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
