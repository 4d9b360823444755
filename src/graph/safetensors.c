#include "src/graph/safetensors.h"

#include <stdlib.h>

#include "src/base/draft.h"
#include "src/base/memory.h"
#include "src/base/text.h"

#define METADATA "__metadata__"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

static const char *const type_names[] = {
    [WF_FLOAT32] = "F32", [WF_FLOAT64] = "F64", [WF_INT32] = "I32", [WF_UINT8] = "U8"};

static bool describe(json_t *header, const wf_named_tensor *item, int64_t start, wf_error *err)
{
    const wf_shape *shape = wf_tensor_shape(item->tensor);
    const int64_t end = start + wf_tensor_bytes(item->tensor);
    json_t *sizes = json_array();
    wf_text names = {0};
    int failures = wf_same(item->name, METADATA);
    for (int i = 0; i < shape->rank; i++) {
        failures |= json_array_append_new(sizes, json_integer(shape->dims[i].size));
        wf_text_add(&names, "%s%s", i > 0 ? "," : "", shape->dims[i].name);
    }
    failures |= json_object_set_new(json_object_get(header, METADATA),
                                    wf_format("dims/%s", item->name).text,
                                    json_string(wf_text_string(&names)));
    failures |= json_object_set_new(
        header, item->name,
        json_pack("{ss so s[II]}", "dtype", type_names[wf_tensor_dtype(item->tensor)], "shape",
                  sizes, "data_offsets", (json_int_t)start, (json_int_t)end));
    wf_text_clear(&names);
    return !failures || wf_fail(err, "the format cannot name a tensor '%s'", item->name);
}

/* The widest elements come first, so that each tensor is aligned with no gaps, which are illegal.
 */
static bool lay_out(const wf_bundle *tensors, json_t *header, wf_span *spans, wf_error *err)
{
    int64_t start = 0;
    for (int64_t width = 8; width >= 1; width /= 2) {
        for (int64_t i = 0; i < tensors->count; i++) {
            const wf_tensor *t = tensors->items[i].tensor;
            if (wf_dtype_size(wf_tensor_dtype(t)) != width)
                continue;
            if (!describe(header, &tensors->items[i], start, err))
                return false;
            *spans++ = (wf_span){wf_tensor_data(t), (size_t)wf_tensor_bytes(t)};
            start += wf_tensor_bytes(t);
        }
    }
    return true;
}

bool wf_safetensors_write(const char *path, const wf_bundle *tensors, const json_t *metadata,
                          wf_error *err)
{
    enum { LENGTH, HEADER, PADDING, TENSORS };
    wf_span *spans = wf_alloc_array(TENSORS + tensors->count, sizeof *spans, err);
    json_t *header =
        json_pack("{so}", METADATA, metadata ? json_deep_copy(metadata) : json_object());
    bool ok = spans && lay_out(tensors, header, spans + TENSORS, err);
    char *text = ok ? json_dumps(header, JSON_COMPACT) : NULL;
    ok = ok && (text || wf_fail(err, "out of memory"));
    if (ok) {
        const uint64_t length = (strlen(text) + 7) / 8 * 8;
        spans[LENGTH] = (wf_span){&length, sizeof length};
        spans[HEADER] = (wf_span){text, strlen(text)};
        spans[PADDING] = (wf_span){"       ", length - strlen(text)};
        ok = wf_write_spans(path, spans, TENSORS + tensors->count, err);
    }
    free(text);
    json_decref(header);
    free(spans);
    return ok;
}
