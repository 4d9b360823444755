/* Running the real program, as a user would. It runs in the test's scratch folder, with no display
 * and no $WEFT_DB, so its store is scratch_path("weft.db") unless it is told otherwise. */
#ifndef WF_TESTS_SUPPORT_PROGRAM_H
#define WF_TESTS_SUPPORT_PROGRAM_H

#include <sys/types.h>

#include "tests/support/support.h"

/* The strings last until the test program ends. */
typedef struct {
    int status; /* the exit status, or minus the signal that ended it */
    const char *out;
    const char *err;
} program_result;

typedef struct {
    const char *input;    /* standard input; empty if NULL */
    const char *variable; /* "NAME=value", added to the environment */
    const char *output;   /* a file to take standard output, which is then not collected */
    const char *terminal; /* a pseudo-terminal to take all three streams */
    /* The path and arguments of a program that starts it; they end in NULL. */
    const char *const *launcher;
} program_options;

typedef struct {
    pid_t pid;
    int number;
} program;

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* weft("runs", "--json") runs it to its end. weft_ok also fails the test unless the status is 0. */
#define weft(...) program_run(NULL, WORDS(__VA_ARGS__))
#define weft_ok(...) check_status(weft(__VA_ARGS__), 0, __FILE__, __LINE__)
#define assert_status(result, status) check_status(result, status, __FILE__, __LINE__)

/* `words` ends in NULL. `options` may be NULL. */
program_result program_run(const program_options *options, const char *const *words);
program program_start(const program_options *options, const char *const *words);
program_result program_wait(program running);

/* Shows standard error if the status is another. Returns `result`. */
program_result check_status(program_result result, int status, const char *file, int line);
/* Standard output as JSON. Returns a new reference. */
json_t *program_json(program_result result);

/* Files of the scratch folder. What is read lasts until the test program ends. */
void scratch_write(const char *name, const char *text);
const char *scratch_read(const char *name);
bool scratch_exists(const char *name);
/* A cmocka fixture that removes weft.db, so that a test starts with no store. */
int remove_store(void **state);

#endif
