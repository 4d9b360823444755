/* The ABI as it was released, which built plugins depend on. Only ever add to the end of a list. */
#include "plugins/weft_plugin.h"
#include "tests/support/support.h"

#define AT(member) offsetof(checked, member)
/* Every member is 8 bytes, so their order is the whole layout. */
#define IN_ORDER(...) \
    check_order((const size_t[]){__VA_ARGS__}, sizeof(size_t[]){__VA_ARGS__}, sizeof(checked))

static void check_order(const size_t *offsets, size_t listed, size_t size)
{
    assert_int_equal(listed, size);
    for (size_t i = 0; i < listed / sizeof *offsets; i++)
        assert_int_equal(offsets[i], 8 * i);
}

static void random_keeps_its_layout(void **state)
{
    (void)state;
    typedef weft_random checked;
    IN_ORDER(AT(size), AT(bits), AT(below), AT(uniform), AT(normal));
}

static void graph_keeps_its_layout(void **state)
{
    (void)state;
    typedef weft_graph checked;
    IN_ORDER(AT(size), AT(number), AT(apply));
}

static void input_keeps_its_layout(void **state)
{
    (void)state;
    typedef weft_input checked;
    IN_ORDER(AT(name), AT(domain), AT(example), AT(dims));
}

static void call_keeps_its_layout(void **state)
{
    (void)state;
    typedef weft_call checked;
    IN_ORDER(AT(size), AT(sizes), AT(scratch));
}

static void op_keeps_its_layout(void **state)
{
    (void)state;
    typedef weft_op checked;
    IN_ORDER(AT(size), AT(name), AT(help), AT(example), AT(inputs), AT(result), AT(shape),
             AT(mapped), AT(reduced), AT(whole), AT(kernel), AT(kernel32), AT(scratch),
             AT(function), AT(gradient), AT(slopes));
}

static void distribution_keeps_its_layout(void **state)
{
    (void)state;
    typedef weft_distribution checked;
    IN_ORDER(AT(size), AT(name), AT(help), AT(parameters), AT(support), AT(low), AT(high),
             AT(log_density), AT(log_density_at), AT(slopes), AT(draw), AT(quantile), AT(log_cdf),
             AT(log_survival), AT(mean), AT(variance), AT(mode), AT(entropy));
}

static void outcome_keeps_its_layout(void **state)
{
    (void)state;
    typedef weft_outcome checked;
    IN_ORDER(AT(size), AT(reward), AT(done));
}

static void environment_keeps_its_layout(void **state)
{
    (void)state;
    typedef weft_environment checked;
    IN_ORDER(AT(size), AT(name), AT(help), AT(actions), AT(keys), AT(type), AT(height), AT(width),
             AT(channels), AT(lowest_reward), AT(highest_reward), AT(state_size), AT(reset),
             AT(step), AT(observe), AT(stack), AT(has_noop), AT(fps), AT(legal), AT(draw),
             AT(picture_height), AT(picture_width), AT(write));
}

static void example_keeps_its_layout(void **state)
{
    (void)state;
    typedef weft_example checked;
    IN_ORDER(AT(size), AT(held_out), AT(index), AT(random));
}

static void dataset_keeps_its_layout(void **state)
{
    (void)state;
    typedef weft_dataset checked;
    IN_ORDER(AT(size), AT(name), AT(help), AT(content), AT(version), AT(train_examples),
             AT(held_out_examples), AT(draw), AT(height), AT(width), AT(frames), AT(classes),
             AT(label), AT(write));
}

static void decoded_keeps_its_layout(void **state)
{
    (void)state;
    typedef weft_decoded checked;
    IN_ORDER(AT(size), AT(count), AT(inputs), AT(outputs), AT(targets));
}

static void decode_hook_keeps_its_layout(void **state)
{
    (void)state;
    typedef weft_decode_hook checked;
    IN_ORDER(AT(size), AT(name), AT(help), AT(measure), AT(needs_targets));
}

static void preset_keeps_its_layout(void **state)
{
    (void)state;
    typedef weft_preset checked;
    IN_ORDER(AT(size), AT(name), AT(help), AT(base), AT(settings));
}

static void host_keeps_its_layout(void **state)
{
    (void)state;
    typedef weft_host checked;
    IN_ORDER(AT(size), AT(revision), AT(version), AT(add_environment), AT(add_preset),
             AT(add_dataset), AT(add_decode_hook), AT(add_op), AT(add_distribution));
}

static void plugin_keeps_its_layout(void **state)
{
    (void)state;
    typedef weft_plugin checked;
    IN_ORDER(AT(size), AT(abi), AT(revision), AT(name), AT(version), AT(help), AT(start));
}

static void constants_keep_their_values(void **state)
{
    (void)state;
    const int now[] = {WEFT_ABI,    WEFT_UINT8,    WEFT_INT32,        WEFT_FLOAT32, WEFT_FLOAT64,
                       WEFT_REAL,   WEFT_POSITIVE, WEFT_NON_NEGATIVE, WEFT_UNIT,    WEFT_COUNT,
                       WEFT_BINARY, WEFT_CLIPS,    WEFT_IMAGES,       WEFT_TEXT,    WEFT_PAIRS};
    const int released[] = {1, 1, 2, 3, 4, 0, 1, 2, 3, 4, 5, 1, 2, 3, 4};
    assert_int_equal(sizeof now, sizeof released);
    assert_memory_equal(now, released, sizeof now);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_keeps_its_layout),  cmocka_unit_test(graph_keeps_its_layout),
        cmocka_unit_test(input_keeps_its_layout),   cmocka_unit_test(call_keeps_its_layout),
        cmocka_unit_test(op_keeps_its_layout),      cmocka_unit_test(distribution_keeps_its_layout),
        cmocka_unit_test(outcome_keeps_its_layout), cmocka_unit_test(environment_keeps_its_layout),
        cmocka_unit_test(example_keeps_its_layout), cmocka_unit_test(dataset_keeps_its_layout),
        cmocka_unit_test(decoded_keeps_its_layout), cmocka_unit_test(decode_hook_keeps_its_layout),
        cmocka_unit_test(preset_keeps_its_layout),  cmocka_unit_test(host_keeps_its_layout),
        cmocka_unit_test(plugin_keeps_its_layout),  cmocka_unit_test(constants_keep_their_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
