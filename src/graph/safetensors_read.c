/* Reading safetensors. The header is checked whole, and the data is read as it is asked for. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/memory.h"
#include "src/base/names.h"
#include "src/base/system.h"
#include "src/graph/safetensors.h"

enum { LONGEST_HEADER = 100 * 1000 * 1000 }; /* by the format's own rule */

struct wf_safetensors {
    int descriptor;
    int64_t data;   /* where that starts in the file */
    json_t *header; /* owns the strings */
    WF_LIST(wf_safetensor) tensors;
};

static float from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static float from_half(uint16_t half)
{
    const uint32_t exponent = half >> 10 & 31;
    const uint32_t fraction = half & 1023;
    const float size =
        exponent == 0 ? (float)fraction * 0x1p-24F
                      : from_bits((exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13);
    return half >> 15 ? -size : size;
}

static void convert_f16(const void *from, int64_t count, float *to)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = from_half(((const uint16_t *)from)[i]);
}

static void convert_bf16(const void *from, int64_t count, float *to)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = from_bits((uint32_t)((const uint16_t *)from)[i] << 16);
}

static void convert_f64(const void *from, int64_t count, float *to)
{
    wf_elements_convert(count, WF_FLOAT32, to, WF_FLOAT64, from);
}

typedef struct {
    const char *name;
    int64_t bytes;
    void (*convert)(const void *from, int64_t count, float *to);
} element_type;

static const element_type *type_named(const char *name)
{
    static const element_type types[] = {
        {"F32", 4},
        {"F16", 2, convert_f16},
        {"BF16", 2, convert_bf16},
        {"F64", 8, convert_f64},
        {"I64", 8},
        {"U64", 8},
        {"I32", 4},
        {"U32", 4},
        {"I16", 2},
        {"U16", 2},
        {"I8", 1},
        {"U8", 1},
        {"BOOL", 1},
        {"F8_E4M3", 1},
        {"F8_E5M2", 1},
    };
    for (int i = 0; i < WF_COUNT(types); i++)
        if (wf_same(types[i].name, name))
            return &types[i];
    return NULL;
}

static bool read_at(const wf_safetensors *file, int64_t offset, int64_t bytes, void *to,
                    wf_error *err)
{
    for (int64_t done = 0; done < bytes;) {
        const ssize_t got =
            pread(file->descriptor, (char *)to + done, (size_t)(bytes - done), offset + done);
        if (got == 0)
            return wf_fail(err, "the file is cut off after %" PRId64 " bytes", offset + done);
        if (got < 0 && errno != EINTR)
            return wf_fail(err, "%s", strerror(errno));
        done += wf_max_i64(got, 0);
    }
    return true;
}

/* By a file's first 8 bytes, which are no length of a header. */
static bool explain_start(const char *start, wf_error *err)
{
    if (memcmp(start, "version ", 8) == 0)
        return wf_fail(err, "it is a Git LFS pointer, not the weights; run `git lfs pull`");
    if (memcmp(start, "PK\3\4", 4) == 0 || memcmp(start, "\x80\2", 2) == 0)
        return wf_fail(err, "it is a pickle, which can run any code as it is read, and not "
                            "safetensors; convert it with a program that you trust with it");
    return wf_fail(err, "it is not safetensors: it does not start with the length of a header");
}

static bool read_header(wf_safetensors *file, wf_error *err)
{
    uint64_t length;
    if (!read_at(file, 0, sizeof length, &length, err))
        return false;
    if (length > LONGEST_HEADER)
        return explain_start((const char *)&length, err);
    file->data = (int64_t)(sizeof length + length);
    char *text = wf_alloc_array((int64_t)length, 1, err);
    json_error_t problem;
    const bool ok = text && read_at(file, sizeof length, (int64_t)length, text, err);
    file->header = ok ? json_loadb(text, length, JSON_REJECT_DUPLICATES, &problem) : NULL;
    free(text);
    return ok && (json_is_object(file->header) ||
                  wf_fail(err, "its header is damaged: %s",
                          file->header ? "it is no JSON object" : problem.text));
}

/* Returns the number of elements, or -1. */
static int64_t read_shape(const json_t *sizes, wf_safetensor *t)
{
    if (!json_is_array(sizes) || json_array_size(sizes) > WF_MAX_RANK)
        return -1;
    int64_t count = 1;
    for (t->rank = 0; t->rank < (int)json_array_size(sizes); t->rank++) {
        const json_t *item = json_array_get(sizes, (size_t)t->rank);
        const int64_t size = json_is_integer(item) ? json_integer_value(item) : -1;
        if (size < 0 || (size > 0 && count > WF_MAX_ELEMENTS / size))
            return -1;
        t->shape[t->rank] = size;
        count *= size;
    }
    return count;
}

static bool add_tensor(wf_safetensors *file, const char *name, json_t *entry, wf_error *err)
{
    wf_safetensor t = {name};
    json_t *sizes = NULL;
    json_int_t begin = -1;
    json_int_t end = -1;
    const bool whole = json_unpack(entry, "{ss so s[II!]}", "dtype", &t.dtype, "shape", &sizes,
                                   "data_offsets", &begin, &end) == 0;
    const int64_t count = whole ? read_shape(sizes, &t) : -1;
    if (count < 0 || begin < 0 || end < begin)
        return wf_fail(err, "the tensor '%s' has no valid dtype, shape and data_offsets", name);
    const element_type *type = type_named(t.dtype);
    if (!type)
        return wf_fail(err, "the tensor '%s' has the unknown dtype '%s'", name, t.dtype);
    t.begin = begin;
    t.end = end;
    if (t.end - t.begin != count * type->bytes)
        return wf_fail(
            err, "the tensor '%s' has %" PRId64 " bytes, but its shape and dtype need %" PRId64,
            name, t.end - t.begin, count * type->bytes);
    return wf_list_add(&file->tensors, t, err);
}

static int by_place(const void *left, const void *right)
{
    const wf_safetensor *a = left;
    const wf_safetensor *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static bool check_places(wf_safetensors *file, int64_t size, wf_error *err)
{
    wf_safetensor *tensors = file->tensors.items;
    const int64_t count = file->tensors.count;
    if (count > 0)
        qsort(tensors, (size_t)count, sizeof *tensors, by_place);
    for (int64_t i = 0; i < count; i++) {
        if (i > 0 && tensors[i].begin < tensors[i - 1].end)
            return wf_fail(err, "the tensors '%s' and '%s' overlap", tensors[i - 1].name,
                           tensors[i].name);
        if (tensors[i].end > size - file->data)
            return wf_fail(err,
                           "the file is cut off in the tensor '%s': it has %s bytes of data, and "
                           "its header lists %s; copy or download it again",
                           tensors[i].name, wf_format_count(size - file->data).text,
                           wf_format_count(tensors[count - 1].end).text);
    }
    return true;
}

static bool read_contents(wf_safetensors *file, wf_error *err)
{
    struct stat status;
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return wf_fail(err, "%s", strerror(errno));
    if (!read_header(file, err))
        return false;
    const char *name;
    json_t *entry;
    json_object_foreach(file->header, name,
                        entry) if (!wf_same(name, "__metadata__") &&
                                   !add_tensor(file, name, entry, err)) return false;
    return check_places(file, status.st_size, err);
}

wf_safetensors *wf_safetensors_open(const char *path, wf_error *err)
{
    wf_safetensors *file = wf_alloc_array(1, sizeof *file, err);
    if (!file)
        return NULL;
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* A pipe fails at once. */
    if (read_contents(file, err))
        return file;
    wf_safetensors_close(file);
    return NULL;
}

void wf_safetensors_close(wf_safetensors *file)
{
    if (!file)
        return;
    if (file->descriptor >= 0)
        close(file->descriptor);
    json_decref(file->header);
    free(file->tensors.items);
    free(file);
}

const wf_safetensor *wf_safetensors_find(const wf_safetensors *file, const char *name)
{
    for (int64_t i = 0; i < file->tensors.count; i++)
        if (wf_same(file->tensors.items[i].name, name))
            return &file->tensors.items[i];
    return NULL;
}

bool wf_safetensors_read(const wf_safetensors *file, const wf_safetensor *tensor, int64_t first,
                         int64_t count, float *to, wf_error *err)
{
    const element_type *type = type_named(tensor->dtype);
    const int64_t offset = file->data + tensor->begin + first * type->bytes;
    assert(first >= 0 && (first + count) * type->bytes <= tensor->end - tensor->begin);
    if (wf_same(type->name, "F32"))
        return read_at(file, offset, count * type->bytes, to, err);
    if (!type->convert)
        return wf_fail(err, "the tensor '%s' is %s, but a weight must be F16, BF16, F32 or F64",
                       tensor->name, tensor->dtype);
    void *stored = wf_alloc_aligned(count * type->bytes, err);
    const bool ok = stored && read_at(file, offset, count * type->bytes, stored, err);
    if (ok)
        type->convert(stored, count, to);
    free(stored);
    return ok;
}

bool wf_safetensors_hash(const wf_safetensors *file, uint64_t *hash, wf_error *err)
{
    enum { PIECE = 1 << 18 };
    int64_t size = file->data;
    for (int64_t i = 0; i < file->tensors.count; i++)
        size = wf_max_i64(size, file->data + file->tensors.items[i].end);
    void *piece = wf_alloc_aligned(PIECE, err);
    bool ok = piece != NULL;
    for (int64_t done = 0; ok && done < size; done += PIECE) {
        const int64_t bytes = wf_min_i64(PIECE, size - done);
        ok = wf_interrupt_requested() ? wf_fail_as(err, WF_INTERRUPTED, "interrupted")
                                      : read_at(file, done, bytes, piece, err);
        if (ok)
            *hash = wf_hash(piece, (size_t)bytes, *hash);
    }
    free(piece);
    return ok;
}
