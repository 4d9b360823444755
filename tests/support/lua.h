/* Running Lua inside a test, on a store in the scratch folder, which becomes the current one. */
#ifndef WF_TESTS_SUPPORT_LUA_H
#define WF_TESTS_SUPPORT_LUA_H

#include "tests/support/support.h"
#include "ui/lua/state.h"

/* A cmocka fixture. The test's state is the lua_State. */
int open_lua(void **state);
int close_lua(void **state);
#define lua_test(test) cmocka_unit_test_setup_teardown(test, open_lua, close_lua)

/* The code runs without an error. */
#define assert_runs(state, code) check_runs(*(state), code, __FILE__, __LINE__)
/* The expression, as json.encode spells it. */
#define assert_gives(state, expression, json) \
    check_gives(*(state), expression, json, __FILE__, __LINE__)
/* The expression, as the prompt prints it. */
#define assert_shows(state, expression, text) \
    check_shows(*(state), expression, text, __FILE__, __LINE__)
/* The code fails with a message that contains `part`. */
#define assert_refuses(state, code, part) check_refuses(*(state), code, part, __FILE__, __LINE__)

void check_runs(lua_State *L, const char *code, const char *file, int line);
void check_gives(lua_State *L, const char *expression, const char *json, const char *file,
                 int line);
void check_shows(lua_State *L, const char *expression, const char *text, const char *file,
                 int line);
void check_refuses(lua_State *L, const char *code, const char *part, const char *file, int line);

#endif
