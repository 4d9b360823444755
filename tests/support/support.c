#include "tests/support/support.h"

#include <ftw.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/kernels/kernels.h"

static test_path scratch_folder;
static pid_t scratch_owner;

/* So that $WEFT_KERNELS holds in a test's own process, as it does in the programs that it starts.
 */
__attribute__((constructor)) static void select_kernels(void)
{
    wf_error err = {0};
    if (wf_kernel_set_from_environment(&err))
        return;
    fprintf(stderr, "%s\n", err.message);
    exit(EXIT_FAILURE);
}

void test_fail_at(const char *file, int line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vprint_error(format, args);
    va_end(args);
    print_error("\n");
    _fail(file, line);
    abort();
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part))
        test_fail_at(file, line, "\"%s\" is not in \"%s\"", part, text ? text : "(null)");
}

static bool is_close(double got, double want, double rel, double abs)
{
    if (!isfinite(want))
        return isnan(want) ? isnan(got) : got == want;
    return fabs(got - want) <= abs + rel * fabs(want);
}

void check_close(double got, double want, double rel, double abs, const char *file, int line)
{
    if (!is_close(got, want, rel, abs))
        test_fail_at(file, line, "got %.17g, but expected %.17g", got, want);
}

void check_tensors_close(const wf_tensor *got, const wf_tensor *want, double rel, double abs,
                         const char *file, int line)
{
    if (!wf_shape_equal(wf_tensor_shape(got), wf_tensor_shape(want)))
        test_fail_at(file, line, "got the shape %s, but expected %s",
                     wf_shape_text(wf_tensor_shape(got)).text,
                     wf_shape_text(wf_tensor_shape(want)).text);
    for (int64_t i = 0; i < wf_tensor_count(want); i++)
        if (!is_close(wf_tensor_get(got, i), wf_tensor_get(want, i), rel, abs))
            test_fail_at(file, line, "element %" PRId64 " of %s is %.17g, but should be %.17g", i,
                         wf_shape_text(wf_tensor_shape(want)).text, wf_tensor_get(got, i),
                         wf_tensor_get(want, i));
}

static test_path join(const char *folder, const char *name)
{
    test_path path;
    require(snprintf(path.text, sizeof path.text, "%s/%s", folder, name) < PATH_MAX);
    return path;
}

test_path source_path(const char *relative)
{
    return join(WF_SOURCE_ROOT, relative);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

static void remove_scratch_folder(void)
{
    if (getpid() == scratch_owner)
        nftw(scratch_folder.text, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

test_path scratch_path(const char *name)
{
    if (!scratch_owner) {
        const char *parent = getenv("TMPDIR");
        scratch_folder = join(parent ? parent : "/tmp", "weft-test-XXXXXX");
        require(mkdtemp(scratch_folder.text));
        scratch_owner = getpid();
        atexit(remove_scratch_folder);
    }
    return join(scratch_folder.text, name);
}

/* Under the folder that a variable names, or else under a folder of the repository. */
static test_path find_under(const char *variable, const char *fallback, const char *relative)
{
    const char *folder = getenv(variable);
    if (folder && folder[0] == '/')
        return join(folder, relative);
    return join(source_path(folder ? folder : fallback).text, relative);
}

test_path data_path(const char *relative)
{
    const test_path path = find_under("WEFT_DATA", "../shared/data", relative);
    if (access(path.text, R_OK) != 0) {
        print_message("skipped: %s is absent; set WEFT_DATA to the public data\n", relative);
        skip();
    }
    return path;
}

test_path reference_path(const char *relative)
{
    return find_under("WEFT_REFERENCE", "tests/reference", relative);
}

json_t *reference_read(const char *relative)
{
    const test_path path = reference_path(relative);
    json_error_t error;
    json_t *document = json_load_file(path.text, JSON_ALLOW_NUL, &error);
    if (!document)
        test_fail("%s: %s", path.text, error.text);
    return document;
}

double reference_number(const json_t *value)
{
    double number = json_number_value(value);
    require(json_is_number(value) ||
            (json_is_string(value) && wf_parse_real(json_string_value(value), &number)));
    return number;
}

double reference_member(const json_t *object, const char *key)
{
    return reference_number(json_object_get(object, key));
}

static void fill_from_lists(wf_tensor *t, const json_t *lists, int depth, int64_t *filled)
{
    const wf_shape *shape = wf_tensor_shape(t);
    if (depth == shape->rank) {
        wf_element_set(wf_tensor_dtype(t), wf_tensor_edit(t), (*filled)++, reference_number(lists));
        return;
    }
    require((int64_t)json_array_size(lists) == shape->dims[depth].size);
    for (size_t i = 0; i < json_array_size(lists); i++)
        fill_from_lists(t, json_array_get(lists, i), depth + 1, filled);
}

wf_tensor *reference_tensor(const json_t *lists, wf_dtype dtype, const wf_names *names)
{
    require(lists);
    wf_shape shape = {.rank = names ? names->count : 0};
    const json_t *list = lists;
    for (int i = 0; i < shape.rank; i++) {
        shape.dims[i] = (wf_dim){names->names[i], (int64_t)json_array_size(list)};
        list = json_array_get(list, 0);
    }
    wf_error err = {0};
    wf_tensor *t = wf_tensor_new(dtype, &shape, NULL, &err);
    assert_ok(t, err);
    int64_t filled = 0;
    fill_from_lists(t, lists, 0, &filled);
    return t;
}
