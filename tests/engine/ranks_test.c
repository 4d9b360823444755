/* Messages between ranks, and how their scopes end. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/names.h"
#include "src/base/system.h"
#include "tests/support/ranks.h"
#include "tests/support/support.h"

enum { LONG = 3000 }; /* bytes of a message that leaves only when it is received */

static void assert_all_fail(test_job *job, rank_work *work, void *context, const char *message)
{
    assert_int_equal(run_job(job, work, context), job->count);
    for (int i = 0; i < job->count; i++) {
        assert_string_equal(job->errors[i].message, job->errors[0].message);
        assert_int_equal(job->errors[i].status, job->errors[0].status);
    }
    assert_contains(job->errors[0].message, message);
}

static unsigned char pattern(int sender, int64_t mark, int64_t i)
{
    return (unsigned char)(sender * 37 + mark * 11 + i % 251);
}

/* Each sends to the next rank. The buffers go at once, so a sanitizer sees any later use. */
static bool pass_round(wf_ranks *ranks, int channel, int64_t mark, int64_t bytes, wf_error *err)
{
    const int count = wf_ranks_count(ranks);
    const int own = wf_ranks_index(ranks);
    const int before = (own + count - 1) % count;
    if (count == 1)
        return true;
    unsigned char *out = malloc((size_t)(2 * bytes + 1));
    for (int64_t i = 0; out && i < bytes; i++)
        out[i] = pattern(own, mark, i);
    bool ok = rank_checks(out, err) &&
              wf_ranks_exchange(ranks, &(wf_message){(own + 1) % count, channel, out, bytes}, 1,
                                &(wf_message){before, channel, out + bytes, bytes}, 1, err);
    for (int64_t i = 0; ok && i < bytes; i++)
        ok = rank_checks(out[bytes + i] == pattern(before, mark, i), err);
    free(out);
    return ok;
}

static bool pass_all_sizes(wf_ranks *ranks, void *context, wf_error *err)
{
    (void)context;
    static const int64_t sizes[] = {0, 1, 299, 300, 301, 600, 100000};
    bool ok = true;
    for (int i = 0; ok && i < WF_COUNT(sizes); i++)
        ok = pass_round(ranks, WF_HOST_CHANNEL, i, sizes[i], err);
    return ok;
}

static void long_messages_are_cut_up_and_arrive_whole(void **state)
{
    (void)state;
    test_job job = {3, .piece_bytes = 300};
    assert_ok(run_job(&job, pass_all_sizes, NULL) == 0, job.errors[0]);
}

typedef struct {
    wf_ranks *ranks;
    int channel;
    bool ok;
    wf_error err;
    pthread_t thread;
} talker;

static void *talk(void *argument)
{
    talker *t = argument;
    for (int turn = 0; t->ok && turn < 20; turn++)
        t->ok = pass_round(t->ranks, t->channel, t->channel + turn, turn % 2 ? LONG : 8, &t->err);
    return NULL;
}

static bool talk_at_once(wf_ranks *ranks, void *context, wf_error *err)
{
    (void)context;
    talker talkers[] = {{ranks, 1, true}, {ranks, 2, true}, {ranks, WF_CHANNELS - 1, true}};
    for (int i = 0; i < WF_COUNT(talkers); i++)
        wf_thread_start(&talkers[i].thread, wf_interrupt_flag(), talk, &talkers[i]);
    bool ok = true;
    for (int i = 0; i < WF_COUNT(talkers); i++) {
        pthread_join(talkers[i].thread, NULL);
        ok = ok && (talkers[i].ok || wf_fail(err, "%s", talkers[i].err.message));
    }
    return ok;
}

static void channels_keep_threads_apart(void **state)
{
    (void)state;
    run_ranks(3, talk_at_once, NULL);
}

static bool share_numbers(wf_ranks *ranks, void *context, wf_error *err)
{
    (void)context;
    const int count = wf_ranks_count(ranks);
    const int own = wf_ranks_index(ranks);
    double merged[MOST_TEST_RANKS + 1] = {[MOST_TEST_RANKS] = 0.1};
    int gathered[MOST_TEST_RANKS] = {0};
    merged[own] = own - 0.3;
    gathered[own] = own + 5;
    bool ok = wf_ranks_merge(ranks, merged, sizeof merged, err) &&
              wf_ranks_gather(ranks, gathered, sizeof *gathered, err) &&
              rank_checks(merged[MOST_TEST_RANKS] == 0.1, err);
    for (int root = 0; ok && root < count; root++) {
        int word = own * 7;
        ok = wf_ranks_broadcast(ranks, root, &word, sizeof word, err) &&
             rank_checks(word == root * 7, err) && rank_checks(merged[root] == root - 0.3, err) &&
             rank_checks(gathered[root] == root + 5, err);
    }
    return ok;
}

static void broadcast_merge_and_gather_reach_every_rank(void **state)
{
    (void)state;
    wf_error err = {0};
    assert_ok(share_numbers(NULL, NULL, &err), err);
    for (int count = 1; count <= 6; count++)
        run_ranks(count, share_numbers, NULL);
}

/* Ranks without an error of their own wait for one that never sends. */
static bool fail_as_told(wf_ranks *ranks, void *context, wf_error *err)
{
    *err = ((const wf_error *)context)[wf_ranks_index(ranks)];
    wf_ranks_begin(ranks);
    return wf_ranks_agree(ranks, err->status == WF_OK && pass_round(ranks, 1, 0, LONG, err), err);
}

static void all_get_one_error_which_names_its_rank_once(void **state)
{
    (void)state;
    const wf_error full = {WF_FAILED, "the disk is full"};
    const wf_error stop = {WF_INTERRUPTED, "interrupted"};
    struct {
        wf_error own[3];
        wf_error agreed;
    } cases[] = {
        {{[1] = full}, {WF_FAILED, "rank 1 (on here): the disk is full"}},
        {{[2] = stop}, {WF_INTERRUPTED, "rank 2 (on here): interrupted"}},
        {{stop, stop, full}, {WF_FAILED, "rank 2 (on here): the disk is full"}},
        {{full, full, full}, full},
        {{full}, full},
    };
    wf_greeting greetings[] = {wf_greeting_here(), wf_greeting_here(), wf_greeting_here()};
    for (int i = 0; i < WF_COUNT(greetings); i++)
        memcpy(greetings[i].host, "here", sizeof "here");
    for (int i = 0; i < WF_COUNT(cases); i++) {
        test_job job = {3, .greetings = greetings};
        assert_all_fail(&job, fail_as_told, cases[i].own, "");
        assert_string_equal(job.errors[0].message, cases[i].agreed.message);
        assert_int_equal(job.errors[0].status, cases[i].agreed.status);
    }
}

/* A seeded script of nested scopes, some among fewer ranks, with messages between them. Ranks fail
 * here and there. After some scopes that failed they go on, as they would to a checkpoint. */
typedef struct {
    wf_ranks *ranks;
    uint64_t seed;
} script;

static int draw(const script *s, int64_t place, int purpose, int choices)
{
    const int64_t key[] = {place, purpose};
    return (int)(wf_hash(key, sizeof key, s->seed) % (uint64_t)choices);
}

static bool play_scope(script *s, int64_t place, int depth, wf_error *err);

static bool play_item(script *s, int64_t place, int depth, wf_error *err)
{
    if (draw(s, place, 0, 30) == wf_ranks_index(s->ranks)) {
        if (draw(s, place, 1, 2))
            wf_ranks_abandon(s->ranks);
        return wf_fail(err, "failed at %d", (int)place);
    }
    if (depth < 3 && draw(s, place, 2, 2))
        return play_scope(s, place, depth + 1, err) || draw(s, place, 3, 2);
    return pass_round(s->ranks, 1, place, draw(s, place, 4, 2) ? LONG : 8, err);
}

static bool play_scope(script *s, int64_t place, int depth, wf_error *err)
{
    const int count = wf_ranks_count(s->ranks);
    const bool narrows = depth > 0 && draw(s, place, 5, 4) == 0;
    if (!wf_ranks_begin_among(s->ranks, narrows ? 1 + draw(s, place, 6, count) : count))
        return true;
    bool ok = true;
    for (int i = 1; ok && i <= 3; i++)
        ok = play_item(s, place * 4 + i, depth, err);
    return wf_ranks_agree(s->ranks, ok, err);
}

/* What a script must give, from one thread: whether the scope fails. A failure that its members
 * pass on from a narrower scope is, to the others, one of the scope around it. */
static bool scope_fails(const script *s, int64_t place, int depth, int count)
{
    if (depth > 0 && draw(s, place, 5, 4) == 0)
        count = 1 + draw(s, place, 6, count);
    for (int64_t item = place * 4 + 1; item <= place * 4 + 3; item++) {
        if (draw(s, item, 0, 30) < count)
            return true;
        if (depth < 3 && draw(s, item, 2, 2) && scope_fails(s, item, depth + 1, count) &&
            !draw(s, item, 3, 2))
            return true;
    }
    return false;
}

static bool play_scripts(wf_ranks *ranks, void *context, wf_error *err)
{
    int *failures = context;
    for (uint64_t seed = 0; seed < 150; seed++) {
        script s = {ranks, seed};
        wf_error why = {0};
        const bool failed = !play_scope(&s, 0, 0, &why);
        if (failed != scope_fails(&s, 0, 0, wf_ranks_count(ranks)) ||
            (failed && !strstr(why.message, "failed at")))
            return wf_fail(err, "seed %d gave '%s'", (int)seed, why.message);
        const uint64_t digest = failed ? wf_hash(why.message, strlen(why.message), 0) : 0;
        if (!wf_ranks_compare(ranks, digest, "their errors", err))
            return false;
        if (wf_ranks_index(ranks) == 0)
            *failures += failed;
    }
    return true;
}

static void failures_anywhere_in_nested_scopes_are_settled(void **state)
{
    (void)state;
    for (int count = 2; count <= 4; count++) {
        int failures = 0;
        run_ranks(count, play_scripts, &failures);
        assert_in_range(failures, 20, 130);
    }
}

typedef enum { OTHER_SIZE, OTHER_CHANNEL, NO_SEND, NO_RECEIVE, NO_LONG_RECEIVE, NO_SCOPE } slip;

static bool make_slip(wf_ranks *ranks, void *context, wf_error *err)
{
    const slip kind = *(slip *)context;
    char data[LONG] = {0};
    const int64_t bytes = kind == NO_LONG_RECEIVE ? LONG : 8;
    if (wf_ranks_index(ranks) == 0)
        return kind == NO_SEND || kind == NO_SCOPE ||
               wf_ranks_exchange(ranks, &(wf_message){1, 1, data, bytes}, 1, NULL, 0, err);
    if (kind == NO_SCOPE) {
        wf_ranks_begin(ranks);
        return wf_ranks_agree(ranks, true, err);
    }
    const wf_message wanted = {0, kind == OTHER_CHANNEL ? 2 : 1, data, kind == OTHER_SIZE ? 4 : 8};
    return kind == NO_RECEIVE || kind == NO_LONG_RECEIVE ||
           wf_ranks_exchange(ranks, NULL, 0, &wanted, 1, err);
}

static void mismatched_calls_are_errors_and_do_not_hang(void **state)
{
    (void)state;
    for (slip kind = OTHER_SIZE; kind <= NO_SCOPE; kind++)
        assert_all_fail(&(test_job){2}, make_slip, &kind, "out of step");
}

static bool compare_indices(wf_ranks *ranks, void *context, wf_error *err)
{
    (void)context;
    return wf_ranks_compare(ranks, wf_ranks_index(ranks) == 2, "their data", err);
}

static void a_rank_that_differs_is_named(void **state)
{
    (void)state;
    assert_all_fail(&(test_job){3}, compare_indices, NULL, ") and rank 0 differ in their data");
}

static wf_greeting greeting(const char *host, size_t first_core, size_t cores)
{
    wf_greeting g = {"1.0", .kernel_sets = {"avx512", "avx2", "plain"}, .host_cores = 8};
    snprintf(g.host, sizeof g.host, "%s", host);
    for (size_t i = first_core; i < first_core + cores; i++)
        CPU_SET(i, &g.allowed);
    return g;
}

static bool check_places(wf_ranks *ranks, void *context, wf_error *err)
{
    const wf_rank_place *want = context;
    bool ok = rank_checks(strcmp(wf_ranks_kernel_set(ranks), "avx2") == 0, err);
    for (int i = 0; ok && i < wf_ranks_count(ranks); i++) {
        const wf_rank_place got = wf_ranks_place(ranks, i);
        ok = rank_checks(memcmp(&got, &want[i], sizeof got) == 0, err);
    }
    const int own = wf_ranks_index(ranks);
    return ok && rank_checks(wf_ranks_occupy(ranks, want[own].cores) == (own >= 4), err) &&
           rank_checks(wf_ranks_occupy(ranks, want[own].cores + 1), err);
}

static void ranks_share_out_cores_and_agree_on_kernels(void **state)
{
    (void)state;
    wf_greeting greetings[] = {greeting("a", 0, 7), greeting("b", 0, 4), greeting("a", 0, 7),
                               greeting("b", 4, 2), greeting("c", 3, 1), greeting("c", 3, 1)};
    strcpy(greetings[3].kernel_sets[0], "neon");
    wf_rank_place places[] = {{"a", 7, 8, 4, 2}, {"b", 4, 8, 4, 2}, {"a", 7, 8, 3, 2},
                              {"b", 2, 8, 2, 2}, {"c", 1, 8, 1, 2}, {"c", 1, 8, 1, 2}};
    test_job job = {WF_COUNT(greetings), .greetings = greetings};
    assert_ok(run_job(&job, check_places, places) == 0, job.errors[0]);
}

static void ranks_of_two_versions_refuse_to_join(void **state)
{
    (void)state;
    wf_greeting greetings[] = {greeting("a", 0, 1), greeting("b", 0, 1)};
    strcpy(greetings[1].version, "1.1");
    assert_all_fail(&(test_job){2, .greetings = greetings}, share_numbers, NULL,
                    "rank 0 (on a) is weft 1.0, but rank 1 (on b) is weft 1.1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_messages_are_cut_up_and_arrive_whole),
        cmocka_unit_test(channels_keep_threads_apart),
        cmocka_unit_test(broadcast_merge_and_gather_reach_every_rank),
        cmocka_unit_test(all_get_one_error_which_names_its_rank_once),
        cmocka_unit_test(failures_anywhere_in_nested_scopes_are_settled),
        cmocka_unit_test(mismatched_calls_are_errors_and_do_not_hang),
        cmocka_unit_test(a_rank_that_differs_is_named),
        cmocka_unit_test(ranks_share_out_cores_and_agree_on_kernels),
        cmocka_unit_test(ranks_of_two_versions_refuse_to_join),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
