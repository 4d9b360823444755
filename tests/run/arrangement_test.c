/* From what the user asks for to a sharding: strategies, their options, and what is refused. */
#include "src/run/arrangement.h"

#include "src/run/teamwork.h"
#include "tests/support/support.h"

static bool choose(const void *subject, const wf_arrangement *asked, const wf_watcher *watcher,
                   wf_sharding *sharding, wf_error *err)
{
    (void)subject;
    (void)watcher;
    return wf_sharding_parse(sharding, asked->mesh, asked->layout, err);
}

static const wf_arranger training = {NULL, "batch", .trains = true, .choose = choose};
static const wf_arranger sampling = {NULL, "chain", .choose = choose};

static void keep_note(void *context, bool warning, const char *text)
{
    wf_text_add(context, "%s%s\n", warning ? "warning: " : "", text);
}

typedef struct {
    wf_phrase result; /* "mesh layout teamwork" */
    wf_error error;
    wf_error notes;
} outcome;

static outcome arrange(const wf_arranger *arranger, wf_arrangement asked, wf_recipe *recipe)
{
    outcome o = {0};
    wf_text notes = {0};
    const wf_watcher watcher = {&notes, .note = keep_note};
    if (wf_arrange_recipe(&asked, arranger, &watcher, recipe, &o.error))
        o.result = wf_format("%s %s %s", recipe->mesh, recipe->layout,
                             recipe->teamwork ? recipe->teamwork : "");
    wf_error_set(&o.notes, WF_OK, "%s", wf_text_string(&notes));
    wf_text_clear(&notes);
    return o;
}

static outcome arrange_new(const wf_arranger *arranger, wf_arrangement asked)
{
    wf_recipe recipe = {0};
    const outcome o = arrange(arranger, asked, &recipe);
    wf_recipe_clear(&recipe);
    return o;
}

typedef struct {
    wf_arrangement asked;
    const char *text;
} example;

static void each_strategy_stands_for_a_mesh_and_a_layout(void **state)
{
    (void)state;
    static const example examples[] = {
        {{.strategy = "off"}, "  strategy=off"},
        {{.strategy = "one_device", .threads = "0"}, "batch:1 batch:batch strategy=one_device"},
        {{.strategy = "default", .cores = 1}, "batch:1 batch:batch strategy=one_device"},
        {{.threads = "3"}, "batch:3 batch:batch strategy=mirrored"},
        {{.strategy = "default", .ranks = 2, .cores = 1},
         "batch:2 batch:batch strategy=multi_worker_mirrored"},
        {{.strategy = "Mirror", .threads = "2", .all_reduce = "hierarchical_copy", .ranks = 3},
         "batch:2 batch:batch strategy=mirrored,all_reduce=hierarchical"},
        {{.strategy = "multi_worker_mirror", .threads = "2", .workers = "3", .ranks = 3},
         "batch:6 batch:batch strategy=multi_worker_mirrored"},
        {{.strategy = "parameter_server", .threads = "2", .packs = "0", .ranks = 2},
         "batch:4 batch:batch strategy=parameter_server,packs=0,updates=owned"},
        {{"a:2", "i:a", .all_reduce = "ring", .packs = "3", .messages = "bfloat16"},
         "a:2 i:a all_reduce=ring,packs=3,messages=bfloat16"},
    };
    for (const example *e = examples; e < examples + WF_COUNT(examples); e++)
        assert_string_equal(arrange_new(&training, e->asked).result.text, e->text);
    assert_string_equal(arrange_new(&sampling, (wf_arrangement){.threads = "2"}).result.text,
                        "chain:2 chain:chain strategy=mirrored");
}

static void without_threads_a_strategy_takes_the_cores_that_it_can_use(void **state)
{
    (void)state;
    static const wf_arranger narrow = {NULL, "batch", .trains = true, .most_devices = 6};
    static const example examples[] = {
        {{.strategy = "mirrored", .cores = 4}, "batch:4 "},
        {{.strategy = "mirrored", .cores = 4, .threads = "0"}, "batch:1 "},
        {{.strategy = "one_device", .cores = 4}, "batch:1 "},
        {{.strategy = "default", .cores = 4}, "batch:4 batch:batch strategy=mirrored"},
        {{.strategy = "mirrored", .ranks = 2, .cores = 8}, "batch:6 "},
        {{.strategy = "multi_worker_mirrored", .ranks = 2, .cores = 2}, "batch:4 "},
        {{.strategy = "parameter_server", .ranks = 2, .cores = 8}, "batch:6 "},
        {{.strategy = "parameter_server", .ranks = 8, .cores = 8}, "batch:8 "},
    };
    for (const example *e = examples; e < examples + WF_COUNT(examples); e++)
        assert_contains(arrange_new(&narrow, e->asked).result.text, e->text);
}

static void mistakes_and_contradictions_are_refused(void **state)
{
    (void)state;
    static const example examples[] = {
        {{.strategy = "nonsense", .threads = "-1"}, "threads (num_gpus) is '-1'"},
        {{.strategy = "mirorred"}, "unknown strategy 'mirorred'; did you mean 'mirrored'?"},
        {{.strategy = "off", .threads = "2"}, "(num_gpus) is 2 and workers is 1"},
        {{.strategy = "one_device", .threads = "2"}, "has one device"},
        {{.strategy = "mirrored", .all_reduce = "ring"}, "takes tree, native (nccl) or hier"},
        {{.threads = "2", .all_reduce = "ring"}, "the strategy mirrored takes"},
        {{.strategy = "multi_worker_mirrored", .all_reduce = "hierarchical_copy"}, "or ring"},
        {{.strategy = "off", .all_reduce = "NCCL"}, "unknown all_reduce 'NCCL'"},
        {{.packs = "-1"}, "packs (num_packs) is '-1'"},
        {{.messages = "float16"}, "'float16'"},
        {{.all_reduce = "nccl", .messages = "bfloat16"}, "no such type"},
        {{.strategy = "tpu"}, "needs a tpu_address"},
        {{.strategy = "tpu", .tpu_address = ""}, "no TPU back end"},
        {{"a:2", .strategy = "mirrored"}, "the mesh 'a:2' is given too"},
        {{.layout = "i:a", .threads = "2"}, "the layout 'i:a' is given too"},
        {{.workers = "4"}, "as one process; drop that option, or start it with: mpirun -n 4"},
        {{.workers = "1", .ranks = 2}, "started as 2 ranks"},
        {{.strategy = "mirrored", .updates = "owned"}, "only parameter_server has owners"},
        {{.strategy = "parameter_server", .updates = "striped"}, "owns its weights"},
        {{.threads = "1000", .ranks = 2}, "1024 devices"},
        {{"0"}, "the mesh is '0'"},
        {{"2", .memory_limit = "2 parsecs"}, "such as 512M"},
    };
    for (const example *e = examples; e < examples + WF_COUNT(examples); e++)
        assert_contains(arrange_new(&training, e->asked).error.message, e->text);
    const outcome o = arrange_new(&sampling, (wf_arrangement){.strategy = "parameter_server"});
    assert_contains(o.error.message, "deal out its chains");
}

static void options_without_effect_get_a_warning(void **state)
{
    (void)state;
    static const example examples[] = {
        {{.strategy = "off", .all_reduce = "ring"}, "warning: all_reduce=ring has no effect"},
        {{"a:1", .packs = "2"}, "warning: packs=2 has no effect, as the run has one device"},
        {{"a:2", .tpu_address = "x"}, "warning: tpu_address=x has no effect"},
        {{"a:2", .memory_limit = "1G"}, "warning: memory_limit=1G has no effect"},
    };
    for (const example *e = examples; e < examples + WF_COUNT(examples); e++)
        assert_contains(arrange_new(&training, e->asked).notes.message, e->text);
    const wf_arrangement packed = {.threads = "2", .packs = "2"};
    assert_contains(arrange_new(&sampling, packed).notes.message, "trains no network");
    assert_null(strstr(arrange_new(&training, packed).notes.message, "warning"));
}

static void a_recipe_keeps_what_is_not_asked_for_until_it_moves(void **state)
{
    (void)state;
    wf_recipe recipe = {0};
    arrange(&training, (wf_arrangement){.threads = "2", .packs = "3"}, &recipe);
    outcome o = arrange(&training, (wf_arrangement){.all_reduce = "nccl"}, &recipe);
    assert_string_equal(o.result.text,
                        "batch:2 batch:batch strategy=mirrored,all_reduce=native,packs=3");
    wf_sharding sharding;
    assert_ok(wf_recipe_sharding(&recipe, &sharding, &o.error), o.error);
    assert_true(sharding.teamwork.local);
    assert_int_equal(sharding.teamwork.packs, 3);

    o = arrange(&training, (wf_arrangement){.all_reduce = "ring"}, &recipe);
    assert_contains(o.error.message, "the strategy mirrored takes");
    o = arrange(&training, (wf_arrangement){"a:3", "batch:a"}, &recipe);
    assert_string_equal(o.result.text, "a:3 batch:a ");
    assert_contains(o.notes.message, "the run had strategy=mirrored");
    wf_recipe_clear(&recipe);
}

static void damaged_teamwork_is_refused(void **state)
{
    (void)state;
    static const char *const texts[] = {"packs", "packs=many", "strategy=none", "colour=red"};
    for (int i = 0; i < WF_COUNT(texts); i++) {
        wf_error err = {0};
        assert_false(wf_teamwork_parse(texts[i], &(wf_teamwork){0}, &err));
        assert_contains(err.message, texts[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_strategy_stands_for_a_mesh_and_a_layout),
        cmocka_unit_test(without_threads_a_strategy_takes_the_cores_that_it_can_use),
        cmocka_unit_test(mistakes_and_contradictions_are_refused),
        cmocka_unit_test(options_without_effect_get_a_warning),
        cmocka_unit_test(a_recipe_keeps_what_is_not_asked_for_until_it_moves),
        cmocka_unit_test(damaged_teamwork_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
