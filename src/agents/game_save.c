/* The traits of a game as JSON, so that what was recorded needs no plugin. */
#include <pthread.h>
#include <stdlib.h>

#include "src/agents/game.h"
#include "src/base/memory.h"
#include "src/graph/save.h"

/* A new list, or null if there are no strings. */
static json_t *save_strings(const char *const *strings, int count)
{
    json_t *list = strings ? json_array() : json_null();
    for (int i = 0; strings && i < count; i++) {
        if (json_array_append_new(list, json_string(strings[i])) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

json_t *wf_game_traits_save(const wf_game_traits *traits)
{
    return json_pack(
        "{ss si so so sb ss so si si sI sf}", "name", traits->name, "actions", traits->actions,
        "action_names", save_strings(traits->action_names, traits->actions), "action_keys",
        save_strings(traits->action_keys, traits->actions), "has_noop", traits->has_noop, "dtype",
        wf_dtype_name(traits->dtype), "shape", wf_shape_save(&traits->shape), "lowest_reward",
        traits->lowest_reward, "highest_reward", traits->highest_reward, "stack",
        (json_int_t)traits->stack, "fps", traits->fps);
}

/* A list of interned strings that lasts as long as the process. */
typedef struct lasting {
    struct lasting *older;
    int count;
    const char *strings[];
} lasting;

/* Equal lists share one. */
static const char *const *keep_list(const char *const *strings, int count, wf_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static lasting *newest;
    const size_t bytes = (size_t)count * sizeof *strings;
    pthread_mutex_lock(&lock);
    lasting *list = newest;
    while (list && (list->count != count || memcmp(list->strings, strings, bytes) != 0))
        list = list->older;
    if (!list && (list = wf_alloc_array(1, sizeof *list + bytes, err))) {
        list->older = newest;
        list->count = count;
        memcpy(list->strings, strings, bytes);
        newest = list;
    }
    pthread_mutex_unlock(&lock);
    return list ? list->strings : NULL;
}

static bool load_strings(const json_t *list, int count, const char *const **kept, wf_error *err)
{
    if (json_is_null(list))
        return true;
    const char *strings[WF_MAX_ACTIONS];
    for (int i = 0; i < count; i++) {
        const char *string = json_string_value(json_array_get(list, (size_t)i));
        if (!string)
            return wf_fail(err, "action %d lacks a name or a key", i);
        strings[i] = wf_intern(string, err);
        if (!strings[i])
            return false;
    }
    *kept = keep_list(strings, count, err);
    return *kept != NULL;
}

bool wf_game_traits_load(json_t *saved, wf_game_traits *traits, wf_error *err)
{
    *traits = (wf_game_traits){0};
    const char *name = NULL;
    const char *dtype = NULL;
    json_t *names = NULL;
    json_t *keys = NULL;
    json_t *shape = NULL;
    int has_noop = 0;
    json_int_t stack = 0;
    json_error_t fault;
    if (json_unpack_ex(saved, &fault, 0, "{ss si so so sb ss so si si sI sF}", "name", &name,
                       "actions", &traits->actions, "action_names", &names, "action_keys", &keys,
                       "has_noop", &has_noop, "dtype", &dtype, "shape", &shape, "lowest_reward",
                       &traits->lowest_reward, "highest_reward", &traits->highest_reward, "stack",
                       &stack, "fps", &traits->fps) != 0)
        return wf_fail(err, "the game is not described in full: %s", fault.text);
    traits->has_noop = has_noop;
    traits->stack = stack;
    traits->name = wf_intern(name, err);
    return traits->name && wf_dtype_parse(dtype, &traits->dtype, err) &&
           wf_shape_load(shape, &traits->shape, err) && wf_game_traits_check(traits, err) &&
           load_strings(names, traits->actions, &traits->action_names, err) &&
           load_strings(keys, traits->actions, &traits->action_keys, err);
}
