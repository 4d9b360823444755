#include "src/agents/videos.h"
#include "tests/reference/agents_cases.h"

static wf_tensor *frame_of(const json_t *given, const char *key)
{
    return reference_tensor(json_object_get(given, key), WF_UINT8,
                            WF_NAMES("height", "width", "channel"));
}

void error_panels_match(void **state)
{
    (void)state;
    json_t *document = reference_read("agents/error_panel.json");
    const json_t *cases = json_object_get(document, "cases");
    assert_true(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        wf_tensor *simulated = frame_of(json_array_get(cases, i), "simulated");
        wf_tensor *real = frame_of(json_array_get(cases, i), "real");
        wf_tensor *expected = frame_of(json_array_get(cases, i), "expect");
        const int64_t count = wf_tensor_count(expected);
        uint8_t *got = test_malloc((size_t)count);
        wf_error_panel(wf_tensor_data(simulated), wf_tensor_data(real), count, got);
        assert_memory_equal(got, wf_tensor_data(expected), (size_t)count);
        test_free(got);
        wf_tensor_unref(simulated);
        wf_tensor_unref(real);
        wf_tensor_unref(expected);
    }
    json_decref(document);
}
