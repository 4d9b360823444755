#include "src/agents/rollouts.h"

#include "src/data/pictures/clips.h"
#include "src/data/pictures/held.h"
#include "storage/check.h"
#include "tests/storage/fixture.h"
#include "tests/support/counting.h"

enum { RECORDS = COUNTING_STEPS + 1 };

/* Step t of the batch takes action t, modulo their number. */
static void record(wf_rollouts *rollouts, wf_env *env, int steps)
{
    wf_error err = {0};
    for (int t = 0; t < steps; t++) {
        int32_t actions[16];
        for (int i = 0; i < WF_COUNT(actions); i++)
            actions[i] = t % wf_env_traits(env)->actions;
        assert_ok(wf_rollouts_before_step(rollouts, env, actions, &err) &&
                      wf_env_step(env, actions, &err) &&
                      wf_rollouts_after_step(rollouts, env, &err) && wf_env_reset_done(env, &err),
                  err);
    }
}

static wf_rollouts *empty_rollouts(const wf_env *env)
{
    wf_error err = {0};
    wf_rollouts *rollouts = wf_rollouts_new(wf_env_traits(env), &err);
    assert_ok(rollouts, err);
    return rollouts;
}

static void add_epoch(wf_rollouts *rollouts, wf_env *env, int steps)
{
    record(rollouts, env, steps);
    wf_error err = {0};
    assert_ok(wf_rollouts_end_epoch(rollouts, true, &err), err);
}

/* One epoch of the counting game. */
static wf_rollouts *counted_rollouts(int64_t games, int steps)
{
    wf_env *env = counting_games((wf_env_options){.games = games});
    wf_rollouts *rollouts = empty_rollouts(env);
    add_epoch(rollouts, env, steps);
    wf_env_free(env);
    return rollouts;
}

static void an_action_explains_the_next_frame_and_reward(void **state)
{
    (void)state;
    wf_rollouts *rollouts = counted_rollouts(2, COUNTING_STEPS);
    assert_int_equal(wf_rollouts_count(rollouts), 2);
    counting_frame frames[RECORDS];
    int32_t actions[RECORDS];
    float rewards[RECORDS];
    float raw[RECORDS];
    bool done[RECORDS];
    const wf_rollout_window whole = wf_rollouts_part(rollouts, 1, WF_ALL_ROLLOUTS);
    require(whole.count == RECORDS);
    wf_rollouts_read(rollouts, whole, (wf_record_arrays){frames, actions, rewards, raw, done});
    for (int t = 0; t < RECORDS; t++) {
        assert_int_equal(frames[t].steps, t);
        assert_int_equal(frames[t].mark, frames[0].mark);
        assert_int_equal(actions[t], t < COUNTING_STEPS ? t % COUNTING_ACTIONS : 0);
        assert_close((double)rewards[t], t > 0 ? actions[t - 1] - 1 : 0, 0, 0);
        assert_close((double)raw[t], 1.3 * (double)rewards[t], 1e-6, 0);
        assert_int_equal(done[t], t == COUNTING_STEPS);
    }
    assert_close(wf_rollouts_totals(rollouts, 0).mean_score, 3, 0, 0);
    wf_rollouts_unref(rollouts);
}

static void unfinished_episodes_are_kept_only_if_asked(void **state)
{
    (void)state;
    wf_env *env = counting_games((wf_env_options){.games = 2});
    wf_rollouts *rollouts = empty_rollouts(env);
    wf_error err = {0};
    record(rollouts, env, 3);
    assert_false(wf_rollouts_end_epoch(rollouts, false, &err));
    assert_contains(err.message, "nothing to keep");
    record(rollouts, env, 12);
    assert_ok(wf_rollouts_end_epoch(rollouts, false, &err), err);
    assert_int_equal(wf_rollouts_count(rollouts), 2);
    assert_int_equal(wf_rollouts_get(rollouts, 1).records, 8);
    assert_false(wf_rollouts_get(rollouts, 1).from_start);

    record(rollouts, env, 2);
    assert_ok(wf_env_reset(env, (int64_t[]){0}, 1, &err), err);
    add_epoch(rollouts, env, 1);
    const int64_t records[] = {3, 2, 4};
    assert_int_equal(wf_rollouts_totals(rollouts, 1).rollouts, WF_COUNT(records));
    for (int i = 0; i < WF_COUNT(records); i++) {
        const wf_rollout rollout = wf_rollouts_get(rollouts, 2 + i);
        assert_true(rollout.epoch == 1 && rollout.records == records[i] && !rollout.finished);
        assert_int_equal(rollout.from_start, i == 1);
    }
    wf_rollouts_unref(rollouts);
    wf_env_free(env);
}

static void each_epoch_is_split_ten_to_one(void **state)
{
    (void)state;
    wf_rollouts *rollouts = counted_rollouts(3, 5 * COUNTING_STEPS);
    int64_t held[15];
    for (int i = 0; i < WF_COUNT(held); i++) {
        const wf_rollout_window train = wf_rollouts_part(rollouts, i, (wf_rollout_choice){0});
        const wf_rollout_window rest =
            wf_rollouts_part(rollouts, i, (wf_rollout_choice){0, WF_SPLIT_EVAL});
        assert_true(train.first == 0 && rest.first == train.count);
        assert_int_equal(train.count + rest.count, RECORDS);
        held[i] = rest.count;
    }
    assert_memory_equal(held, ((int64_t[15]){[13] = 4, [14] = RECORDS}), sizeof held);
    wf_rollouts_unref(rollouts);
}

static void a_random_start_is_a_uniform_rollout_and_then_a_uniform_window(void **state)
{
    (void)state;
    wf_rollouts *rollouts = counted_rollouts(1, COUNTING_STEPS + 8); /* of 11 and 9 records */
    wf_random random = wf_random_start((wf_key){1}, 0, 0);
    wf_rollout_window window;
    wf_error err = {0};
    int counts[2][4] = {0};
    for (int i = 0; i < 4000; i++) {
        assert_ok(wf_rollouts_draw(rollouts, WF_ALL_ROLLOUTS, 8, false, &random, &window, &err),
                  err);
        require(window.count == 8 && window.first < (window.rollout == 0 ? 4 : 2));
        counts[window.rollout][window.first]++;
    }
    for (int first = 0; first < 4; first++) {
        assert_in_range(counts[0][first], 420, 580);
        assert_in_range(counts[1][first % 2], 890, 1110);
    }
    for (int i = 0; i < 20; i++) {
        assert_ok(wf_rollouts_draw(rollouts, WF_ALL_ROLLOUTS, 10, true, &random, &window, &err),
                  err);
        assert_true(window.rollout == 0 && window.first == 0);
    }
    assert_false(wf_rollouts_draw(rollouts, WF_ALL_ROLLOUTS, 12, false, &random, &window, &err));
    assert_contains(err.message, "needs 12 frames in a row, but the longest rollout has 11");
    const wf_rollout_choice held = {WF_ALL_EPOCHS, WF_SPLIT_EVAL};
    assert_false(wf_rollouts_draw(rollouts, held, 2, false, &random, &window, &err));
    assert_contains(err.message, "the longest rollout that is held out has 1");
    wf_rollouts_unref(rollouts);
}

static void frames_come_back_exactly_from_little_memory(void **state)
{
    (void)state;
    enum { STEPS = 30 };
    const char *const names[] = {"catch", "bricks"};
    for (int i = 0; i < WF_COUNT(names); i++) {
        wf_env *env = real_games(names[i], (wf_env_options){.stack = STEPS + 1});
        wf_rollouts *rollouts = empty_rollouts(env);
        add_epoch(rollouts, env, STEPS);
        wf_bundle tensors = {0};
        wf_error err = {0};
        const wf_rollout_window whole = wf_rollouts_part(rollouts, 0, WF_ALL_ROLLOUTS);
        assert_ok(wf_rollouts_tensors(rollouts, whole, &tensors, &err), err);
        const wf_tensor *frames = wf_bundle_get(&tensors, "frames");
        assert_int_equal(whole.count, STEPS + 1);
        assert_memory_equal(wf_tensor_data(frames), wf_env_stack(env, 0),
                            (size_t)wf_tensor_bytes(frames));
        assert_true(wf_rollouts_bytes(rollouts) < wf_tensor_bytes(frames) / 5);
        wf_bundle_clear(&tensors);
        wf_rollouts_unref(rollouts);
        wf_env_free(env);
    }
}

static wf_bundle packed(const wf_rollouts *rollouts)
{
    wf_bundle tensors = {0};
    wf_error err = {0};
    assert_ok(wf_rollouts_pack(rollouts, &tensors, &err), err);
    return tensors;
}

static void assert_holds(const wf_bundle *tensors, const wf_rollouts *want, int64_t epochs)
{
    wf_error err = {0};
    wf_rollouts *got = wf_rollouts_unpack(tensors, &err);
    assert_ok(got, err);
    assert_int_equal(wf_rollouts_epochs(got), epochs);
    wf_bundle again = packed(got);
    wf_bundle before = packed(want);
    for (int64_t i = 0; i < again.count; i++)
        assert_same_tensor(again.items[i].tensor, wf_bundle_get(&before, again.items[i].name));
    wf_bundle_clear(&before);
    wf_bundle_clear(&again);
    wf_rollouts_unref(got);
}

/* Whatever is accepted is also read through, for the sanitizers. */
static bool survives(const wf_bundle *tensors)
{
    wf_error err = {0};
    wf_rollouts *rollouts = wf_rollouts_unpack(tensors, &err);
    for (int64_t i = 0; rollouts && i < wf_rollouts_count(rollouts); i++) {
        wf_bundle read = {0};
        wf_rollouts_tensors(rollouts, wf_rollouts_part(rollouts, i, WF_ALL_ROLLOUTS), &read, &err);
        wf_bundle_clear(&read);
    }
    if (!rollouts)
        assert_contains(err.message, "its rollouts are damaged: ");
    wf_rollouts_unref(rollouts);
    return rollouts != NULL;
}

static void packed_rollouts_come_back_or_are_refused(void **state)
{
    (void)state;
    wf_env *env = real_games("tictactoe", (wf_env_options){0});
    wf_rollouts *rollouts = empty_rollouts(env);
    add_epoch(rollouts, env, 6);
    wf_bundle tensors = packed(rollouts);
    assert_holds(&tensors, rollouts, 1);
    for (int64_t i = 0; i < tensors.count; i++) {
        uint8_t *bytes = wf_tensor_edit(tensors.items[i].tensor);
        const int64_t count = wf_tensor_bytes(tensors.items[i].tensor);
        int64_t refused = 0;
        for (int64_t at = 0; at < 8 * count; at++) {
            bytes[at / 8] ^= (uint8_t)(1 << at % 8);
            refused += !survives(&tensors);
            bytes[at / 8] ^= (uint8_t)(1 << at % 8);
        }
        assert_true(refused > 2 * count);
    }
    wf_bundle_clear(&tensors);
    wf_rollouts_unref(rollouts);
    wf_env_free(env);
}

static void assert_windows(const wf_dataset *data, const wf_form *form, wf_split split,
                           int64_t count)
{
    assert_int_equal(data->kind->count(data, form, split), count);
    for (int64_t i = 0; i < count; i++) {
        counting_frame frames[2];
        int32_t actions[2];
        float rewards[2];
        data->kind->fill(data, form, (wf_example){1, split, i},
                         (void *[]){frames, actions, rewards});
        assert_int_equal(frames[1].steps, frames[0].steps + 1);
        assert_close((double)rewards[1], actions[0] - 1, 0, 0);
    }
}

static void as_data_they_are_clips_with_the_same_split(void **state)
{
    (void)state;
    wf_rollouts *rollouts = counted_rollouts(3, 5 * COUNTING_STEPS);
    wf_error err = {0};
    wf_dataset *data = wf_rollouts_dataset(rollouts, &err);
    assert_ok(data, err);
    const wf_picture_use use = {.take.size = {NULL, 0, 1, 1, 3}, .windows.length = 2};
    wf_lines warnings = {0};
    assert_ok(wf_pictures_load(wf_dataset_pictures(data), &use, &warnings, &err), err);
    const wf_form form = {
        3,
        {{"frames", WF_UINT8, wf_frames_shape(&(wf_frames){NULL, 2, 1, 1, 3})},
         {"actions", WF_INT32, {1, {{"time", 2}}}},
         {"rewards", WF_FLOAT32, {1, {{"time", 2}}}}},
    };
    assert_ok(data->kind->check(data, &form, &err), err);
    assert_windows(data, &form, WF_SPLIT_TRAIN, 13 * COUNTING_STEPS + 6);
    assert_windows(data, &form, WF_SPLIT_EVAL, 3 + COUNTING_STEPS);

    wf_bundle kept = {0};
    assert_ok(wf_pictures_pack(wf_dataset_pictures(data), &use.take, &kept, &err), err);
    assert_holds(&kept, rollouts, 1);
    wf_bundle_clear(&kept);
    wf_lines_clear(&warnings);
    wf_dataset_free(data);
    wf_rollouts_unref(rollouts);
}

/* The store */

static void save_epoch(test_run *run, int64_t step, wf_rollouts *rollouts, wf_env *env)
{
    add_epoch(rollouts, env, 20);
    wf_bundle tensors = packed(rollouts);
    wf_error err = {0};
    const wf_checkpoint checkpoint = {step, wf_bundle_stream(&tensors), WF_KEEP_USUAL};
    assert_ok(run->recorder.checkpoint(run->recorder.context, &checkpoint, &err), err);
    wf_bundle_clear(&tensors);
}

static void assert_checkpoint(wf_store *store, int64_t id, int64_t step, const wf_rollouts *want)
{
    wf_bundle tensors = {0};
    wf_error err = {0};
    assert_ok(wf_store_read_checkpoint(store, id, step, &tensors, &err), err);
    assert_holds(&tensors, want, step);
    wf_bundle_clear(&tensors);
}

static int64_t fork_at(wf_store *store, int64_t parent, int64_t step)
{
    wf_recipe recipe = {0};
    wf_error err = {0};
    wf_recording *recording = wf_recording_fork(store, parent, &err);
    assert_ok(recording && wf_store_read_recipe(store, parent, &recipe, &err), err);
    test_run run = {recording, wf_recording_recorder(recording)};
    assert_ok(run.recorder.begin(run.recorder.context, &recipe, step, &err), err);
    const int64_t id = wf_recording_id(recording);
    assert_ok(run_end(&run, step, WF_OK, &err), err);
    wf_recipe_clear(&recipe);
    return id;
}

static bool accept_recipe(const wf_recipe *recipe, wf_error *err)
{
    (void)recipe;
    (void)err;
    return true;
}

static int64_t count_faults(wf_store *store)
{
    wf_findings findings = {0};
    wf_error err = {0};
    assert_ok(wf_store_check(store, accept_recipe, &findings, &err), err);
    const int64_t count = findings.faults.count;
    wf_findings_clear(&findings);
    return count;
}

static void the_store_keeps_each_epoch_once_for_all_checkpoints(void **state)
{
    wf_store *store = *state;
    wf_env *env = real_games("catch", (wf_env_options){0});
    wf_rollouts *rollouts = empty_rollouts(env);
    test_run run;
    wf_error err = {0};
    assert_ok(run_begin(&run, store, 0, 0, NULL, &err), err);
    for (int step = 1; step <= 5; step++)
        save_epoch(&run, step, rollouts, env);
    assert_ok(run_end(&run, 5, WF_OK, &err), err);
    assert_int_equal(raw_sql("SELECT count(*) FROM tensors WHERE name LIKE 'rollouts/%'"), 6);
    for (int step = 3; step <= 5; step++)
        assert_checkpoint(store, run.id, step, rollouts);
    json_t *media = wf_store_list_media(store, run.id, &err);
    assert_true(media && json_array_size(media) == 0);
    json_decref(media);

    const int64_t fork = fork_at(store, run.id, 4);
    assert_ok(run_begin(&run, store, run.id, 3, NULL, &err) && run_end(&run, 3, WF_OK, &err), err);
    wf_bundle left = {0};
    assert_ok(wf_store_read_rollouts(store, run.id, &left, &err), err);
    assert_holds(&left, rollouts, 3);
    assert_checkpoint(store, fork, 4, rollouts);
    assert_int_equal(count_faults(store), 0);

    raw_sql("PRAGMA foreign_keys = ON; DELETE FROM media WHERE name = 'rollouts/1'");
    assert_int_equal(count_faults(store), 2); /* the checkpoint of each run */
    wf_bundle_clear(&left);
    wf_rollouts_unref(rollouts);
    wf_env_free(env);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_action_explains_the_next_frame_and_reward),
        cmocka_unit_test(unfinished_episodes_are_kept_only_if_asked),
        cmocka_unit_test(each_epoch_is_split_ten_to_one),
        cmocka_unit_test(a_random_start_is_a_uniform_rollout_and_then_a_uniform_window),
        cmocka_unit_test(frames_come_back_exactly_from_little_memory),
        cmocka_unit_test(packed_rollouts_come_back_or_are_refused),
        cmocka_unit_test(as_data_they_are_clips_with_the_same_split),
        store_test(the_store_keeps_each_epoch_once_for_all_checkpoints),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
