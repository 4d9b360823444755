#include "src/data/text.h"

#include <inttypes.h>

#include "src/base/memory.h"

enum { HELD_OUT_PARTS = 10 };

typedef struct {
    const uint8_t *bytes;
    int64_t count;
} passage;

static passage passage_of(const wf_dataset *data, wf_split split)
{
    const uint8_t *bytes = wf_tensor_data(data->bytes);
    const int64_t count = wf_tensor_count(data->bytes);
    const int64_t held_out = count / HELD_OUT_PARTS;
    if (split == WF_SPLIT_TRAIN)
        return (passage){bytes, count - held_out};
    return (passage){bytes + count - held_out, held_out};
}

static int64_t window_length(const wf_form *form)
{
    return form->fields[0].shape.dims[0].size;
}

static bool is_window(const wf_form *form, const char *name)
{
    const int index = wf_form_find(form, name);
    if (index < 0)
        return false;
    const wf_field *field = &form->fields[index];
    return field->dtype == WF_INT32 && field->shape.rank == 1 && window_length(form) > 0 &&
           field->shape.dims[0].size == window_length(form);
}

static bool check(const wf_dataset *data, const wf_form *form, wf_error *err)
{
    static const uint8_t gzip[] = {0x1f, 0x8b, 0x08};
    if (form->count != 2 || !is_window(form, "tokens") || !is_window(form, "targets"))
        return wf_fail(err, "a text gives only tokens and their targets, but the model wants "
                            "something else; try the preset moe_tiny");
    const int64_t size = wf_tensor_count(data->bytes);
    if (size >= WF_COUNT(gzip) && memcmp(wf_tensor_data(data->bytes), gzip, sizeof gzip) == 0)
        return wf_fail(err, "the data '%s' is compressed; unpack it with gunzip first",
                       data->source);
    const int64_t needed = HELD_OUT_PARTS * (window_length(form) + 1);
    if (size < needed)
        return wf_fail(err,
                       "the data '%s' has %s bytes, but needs %s for its held-out tenth to fill a "
                       "window of %" PRId64 "; give more text, or lower the setting length",
                       data->source, wf_format_count(size).text, wf_format_count(needed).text,
                       window_length(form));
    return true;
}

static int64_t count(const wf_dataset *data, const wf_form *form, wf_split split)
{
    const int64_t windows = (passage_of(data, split).count - 1) / window_length(form);
    return split == WF_SPLIT_TRAIN ? windows - 1 : windows; /* leaves room to shift the cuts */
}

static int64_t window_start(const wf_dataset *data, const wf_form *form, wf_example example)
{
    const int64_t length = window_length(form);
    const int64_t windows = count(data, form, example.split);
    const int64_t start = wf_example_item(example, windows) * length;
    if (example.split == WF_SPLIT_EVAL)
        return start;
    const int64_t shifts = passage_of(data, example.split).count - windows * length;
    wf_random random =
        wf_random_start(wf_example_epoch(example, windows), wf_random_site("text/shift"), 0);
    return start + wf_random_below(&random, shifts);
}

static void fill(const wf_dataset *data, const wf_form *form, wf_example example,
                 void *const *fields)
{
    const uint8_t *window =
        passage_of(data, example.split).bytes + window_start(data, form, example);
    int32_t *tokens = fields[wf_form_find(form, "tokens")];
    int32_t *targets = fields[wf_form_find(form, "targets")];
    for (int64_t i = 0; i < window_length(form); i++) {
        tokens[i] = window[i];
        targets[i] = window[i + 1];
    }
}

const wf_data_kind wf_text_data = {
    .name = "text",
    .content = "text",
    .help = "A text file, read as bytes. Its last tenth is held out.",
    .check = check,
    .count = count,
    .fill = fill,
};
