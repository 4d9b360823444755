/* What the loader takes and what it refuses. */
#include <elf.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/agents/agent_family.h"
#include "src/agents/game.h"
#include "src/decode/hooks.h"
#include "src/models/family.h"
#include "src/plugins/adapter.h"
#include "src/plugins/load.h"
#include "tests/plugins/built.h"
#include "tests/support/plugins.h"
#include "tests/support/program.h"

static int count_everything(void)
{
    return wf_plugin_count() + wf_games()->count + wf_presets()->count + wf_data_kinds()->count +
           wf_decode_hooks()->count;
}

static void refuse_file(const char *path, const char *reason)
{
    const int before = count_everything();
    wf_error err = {0};
    assert_false(wf_plugin_load(path, &err));
    assert_contains(err.message, path);
    assert_contains(err.message, reason);
    assert_int_equal(count_everything(), before);
}

static void faulty_plugins_leave_nothing_behind(void **state)
{
    (void)state;
    refuse_file(BUILT("alien"), "built for version 2 of the plugin ABI");
    refuse_file(BUILT("newer"), "'faulty' needs revision 999");
    refuse_file(BUILT("nameless"), "lacks the symbol weft_plugin_entry");
    refuse_file(BUILT("unlinked"), "undefined symbol: function_of_no_library");
    refuse_file(BUILT("failing"), "'faulty' could not start: the moon is down");
    refuse_file(BUILT("clashing"), "the preset 'bench_moe': the name is taken by a built-in");
}

static void files_that_are_no_whole_library_are_refused(void **state)
{
    (void)state;
    scratch_write("text.so", "int main(void) { return 0; }\n");
    scratch_write("empty.so", "");
    require(mkfifo(scratch_path("pipe.so").text, 0600) == 0);
    require(mkdir(scratch_path("bare").text, 0700) == 0);
    refuse_file(scratch_path("text.so").text, "not a shared library");
    refuse_file(scratch_path("empty.so").text, "not a shared library");
    refuse_file(scratch_path("pipe.so").text, "not a shared library");
    refuse_file(scratch_path("absent.so").text, "No such file");
    refuse_file(scratch_path("bare").text, "has no plugin");
    refuse_file("libm.so.6", "No such file"); /* The dynamic linker would have found it. */

    struct stat whole;
    require(stat(BUILT("early"), &whole) == 0);
    for (size_t bytes = SELFMAG; bytes < (size_t)whole.st_size; bytes += bytes / 2)
        refuse_file(copy_file(BUILT("early"), "cut.so", bytes).text, "cut off");

    const test_path foreign = copy_file(BUILT("early"), "foreign.so", SIZE_MAX);
    FILE *file = fopen(foreign.text, "r+b");
    require(file && fseek(file, offsetof(Elf64_Ehdr, e_machine), SEEK_SET) == 0);
    require(fwrite(&(uint16_t){EM_RISCV}, sizeof(uint16_t), 1, file) == 1 && fclose(file) == 0);
    refuse_file(foreign.text, "built for another CPU");
}

static void plugin_with_shorter_structs_loads_and_plays(void **state)
{
    (void)state;
    wf_error err = {0};
    assert_ok(wf_plugin_load(BUILT("early"), &err), err);
    const wf_game *game = wf_game_find("early", &err);
    require(game && !game->legal && !game->draw && !game->write && game->traits.stack == 0);
    uint8_t bytes[2] = {0};
    wf_random random = wf_random_start((wf_key){0}, 0, 0);
    game->reset(game, &bytes[0], &random);
    assert_false(game->step(game, &bytes[0], 1, &random).done);
    game->observe(game, &bytes[0], &bytes[1]);
    assert_int_equal(bytes[1], 8);
}

static void only_the_same_bytes_load_twice(void **state)
{
    (void)state;
    wf_error err = {0};
    const test_path path = copy_file(BUILT("sample"), "é 100%:a.so", SIZE_MAX);
    assert_ok(wf_plugin_load(path.text, &err), err);
    const int before = count_everything();
    assert_ok(wf_plugin_load(path.text, &err) && wf_plugin_load(BUILT("sample"), &err), err);
    assert_int_equal(count_everything(), before);
    refuse_file(BUILT("sample_2"), "the name 'sample' is taken by the plugin");
    require(unlink(path.text) == 0);
    refuse_file(copy_file(BUILT("sample_2"), "é 100%:a.so", SIZE_MAX).text, "has changed since");
}

/* Rows, from a plugin that is a part of this program */

static struct {
    const weft_environment *environment;
    const weft_dataset *dataset;
    const weft_decode_hook *hook;
    const weft_preset *presets[2];
} offered;

static const char *offer(weft_host *host)
{
    if (offered.environment)
        host->add_environment(host, offered.environment);
    if (offered.dataset)
        host->add_dataset(host, offered.dataset);
    if (offered.hook)
        host->add_decode_hook(host, offered.hook);
    for (int i = 0; i < 2 && offered.presets[i]; i++)
        host->add_preset(host, offered.presets[i]);
    return NULL;
}

/* Starts it, and registers nothing. A NULL reason stands for success. */
static void check_offer(const char *reason)
{
    const weft_plugin entry = {sizeof entry, WEFT_ABI, 1, "inner", "1", "Here.", offer};
    wf_plugin plugin = {0};
    wf_error err = {0};
    const bool started = wf_plugin_start(&plugin, &entry, &err);
    free(plugin.rows.items);
    wf_arena_clear(&plugin.memory);
    memset(&offered, 0, sizeof offered);
    assert_ok(started || reason, err);
    if (reason)
        assert_contains(started ? "it started" : err.message, reason);
}

#define PRESET(...) (&(const weft_preset){sizeof(weft_preset), __VA_ARGS__})

static void invalid_presets_and_hooks_are_refused(void **state)
{
    (void)state;
    const struct {
        const weft_preset *row;
        const char *reason;
    } cases[] = {
        {PRESET(NULL, "A.", "moe_tiny", "dropout=0"), "a new preset: its name is missing"},
        {PRESET("My own", "A.", "moe_tiny", "dropout=0"), "must be a lower-case letter"},
        {PRESET("mine", "A\x1b[2J", "moe_tiny", "dropout=0"), "its help must be one line"},
        {PRESET("mine", "A.", "moe_tiyn", "dropout=0"), "did you mean 'moe_tiny'"},
        {PRESET("mine", "A.", "moe_tiny", "dropuot=0"), "did you mean 'dropout'"},
        {PRESET("mine", "A.", "moe_tiny", "num_heads=7"), "num_heads"},
        {PRESET("network", "A.", "moe_tiny", "dropout=0"), "is taken by a built-in"},
        {&(const weft_preset){.name = "mine"}, "its size is 0"},
        {&(const weft_preset){sizeof(weft_preset *), "mine"}, "the sizeof of the struct"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        offered.presets[0] = cases[i].row;
        check_offer(cases[i].reason);
    }
    offered.presets[0] = offered.presets[1] = PRESET("mine", "A.", "moe_tiny", "dropout=0");
    check_offer("is taken by this plugin's own preset");
    offered.hook = &(const weft_decode_hook){sizeof(weft_decode_hook), "mine", "A."};
    check_offer("the hook 'mine': it lacks the function measure");
}

static void invalid_games_and_data_sets_are_refused(void **state)
{
    (void)state;
    wf_error err = {0};
    weft_environment good = *(const weft_environment *)wf_game_find("catch", &err)->context;
    offered.environment = &good;
    check_offer("is taken by the environment of the plugin 'catch'");
    good.name = "mine";
    weft_environment keyed = good;
    keyed.keys = (const char *const[]){"", "Left", "right"};
    offered.environment = &keyed;
    check_offer("it has the key 'Left', but a key is");
    keyed.keys = (const char *const[]){"a", "", "a"};
    offered.environment = &keyed;
    check_offer("two of its actions have the key 'a'");
    weft_environment games[] = {good, good, good, good, good};
    games[0].name = "moving_shapes";
    games[1].step = NULL;
    games[2].actions = NULL;
    games[3].type = 0;
    games[4].width = -1;
    const char *const reasons[] = {"taken by the data set", "lacks one of the functions",
                                   "number of actions is 0", "its type is 0", "its width is -1"};
    for (int i = 0; i < WF_COUNT(games); i++) {
        offered.environment = &games[i];
        check_offer(reasons[i]);
    }
    weft_dataset data = {sizeof data, "mine", "A."};
    offered.dataset = &data;
    check_offer("its content is 0");
    data.content = WEFT_TEXT;
    offered.dataset = &data;
    check_offer("its train_examples is 0");
    data.train_examples = data.held_out_examples = 1;
    offered.dataset = &data;
    check_offer("needs the function write");
}

static void longer_struct_is_taken_unless_it_sets_what_is_unknown(void **state)
{
    (void)state;
    struct {
        weft_preset known;
        int64_t later;
    } row = {{sizeof row, "mine", "A.", "moe_tiny", "dropout=0"}, 0};
    offered.presets[0] = &row.known;
    check_offer(NULL);
    row.later = 1;
    offered.presets[0] = &row.known;
    check_offer("the preset 'mine': it sets members that weft");
}

int main(void)
{
    wf_agent_add_presets(wf_presets());
    load_bundled_plugins();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faulty_plugins_leave_nothing_behind),
        cmocka_unit_test(files_that_are_no_whole_library_are_refused),
        cmocka_unit_test(plugin_with_shorter_structs_loads_and_plays),
        cmocka_unit_test(only_the_same_bytes_load_twice),
        cmocka_unit_test(invalid_presets_and_hooks_are_refused),
        cmocka_unit_test(invalid_games_and_data_sets_are_refused),
        cmocka_unit_test(longer_struct_is_taken_unless_it_sets_what_is_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
