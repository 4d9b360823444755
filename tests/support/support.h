/* What every test includes: cmocka, a few more assertions, and where files are. */
#ifndef WF_TESTS_SUPPORT_H
#define WF_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <jansson.h>
#include <limits.h>

#include "src/graph/tensor.h"

/* Fails the test. Unlike cmocka's own assertions, static analysis knows that it does not return. */
_Noreturn void test_fail_at(const char *file, int line, const char *format, ...) WF_PRINTF(3, 4);

#define test_fail(...) test_fail_at(__FILE__, __LINE__, __VA_ARGS__)
/* For a condition that the rest of the test relies on. */
#define require(condition) ((condition) ? (void)0 : test_fail("%s", #condition))
/* For a call that takes `err`: shows the message if it gives false or NULL. */
#define assert_ok(result, err) ((result) ? (void)0 : test_fail("%s", (err).message))
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
/* |got - want| <= abs + rel |want|. Infinities and NaN must match. */
#define assert_close(got, want, rel, abs) check_close(got, want, rel, abs, __FILE__, __LINE__)
/* The same for each element; the shapes must be equal. */
#define assert_tensors_close(got, want, rel, abs) \
    check_tensors_close(got, want, rel, abs, __FILE__, __LINE__)

void check_contains(const char *text, const char *part, const char *file, int line);
void check_close(double got, double want, double rel, double abs, const char *file, int line);
void check_tensors_close(const wf_tensor *got, const wf_tensor *want, double rel, double abs,
                         const char *file, int line);

/* A long series of like cases takes every so many. ThreadSanitizer is ten times slower, and looks
 * for races, which one case shows as well as its neighbours. The other builds run them all. */
#ifdef __SANITIZE_THREAD__
enum { TEST_STRIDE = 4 };
#else
enum { TEST_STRIDE = 1 };
#endif

typedef struct {
    char text[PATH_MAX];
} test_path;

/* A file of the repository. */
test_path source_path(const char *relative);
/* A file in a folder of this process's own, which is removed when it ends. */
test_path scratch_path(const char *name);
/* A file of the public data under $WEFT_DATA. Skips the test, saying so, if it is absent. */
test_path data_path(const char *relative);

/* A file such as "moe/cv_squared.json" under $WEFT_REFERENCE. */
test_path reference_path(const char *relative);
/* Reads one. Returns a new reference. */
json_t *reference_read(const char *relative);
/* A number, or one of the strings "inf", "-inf" and "nan". */
double reference_number(const json_t *value);
/* The same, of an object's member. */
double reference_member(const json_t *object, const char *key);
/* Nested lists as a tensor; the sizes come from the lists. NULL names read a plain number. */
wf_tensor *reference_tensor(const json_t *lists, wf_dtype dtype, const wf_names *names);

#endif
