/* The state of an environment as tensors: each of its arrays is uint8 [game, byte]. */
#include <inttypes.h>

#include "src/agents/env_parts.h"

bool wf_env_save(const wf_env *env, const char *prefix, wf_bundle *tensors, wf_error *err)
{
    bool ok = true;
    for (int i = 0; ok && i < WF_ENV_ARRAYS; i++) {
        const wf_env_array *array = &env->arrays[i];
        const wf_shape *shape = WF_SHAPE({"game", env->options.games}, {"byte", array->size});
        wf_tensor *t = wf_tensor_new(WF_UINT8, shape, array->items, err);
        ok = t && wf_bundle_put(tensors, wf_format("%s%s", prefix, array->name).text, t, err);
        wf_tensor_unref(t);
    }
    return ok;
}

static bool is_count(int64_t value)
{
    return value >= 0 && value <= WF_MAX_ELEMENTS;
}

/* Whether the values that weft itself counts with are in their range. */
static bool is_sound(const wf_env *env, const wf_env_array *array, const void *saved)
{
    bool sound = true;
    for (int64_t game = 0; sound && game < env->options.games; game++) {
        if (array->items == env->status)
            sound = ((const uint8_t *)saved)[game] <= WF_GAME_CUT;
        else if (array->items == env->steps)
            sound = is_count(((const int64_t *)saved)[game]);
        else if (array->items == env->clocks)
            sound = is_count(((const wf_env_clock *)saved)[game].episodes);
    }
    return sound;
}

static const void *find_saved(const wf_env *env, const wf_env_array *array, const char *prefix,
                              const wf_bundle *tensors, wf_error *err)
{
    const wf_phrase name = wf_format("%s%s", prefix, array->name);
    const wf_tensor *t = wf_bundle_get(tensors, name.text);
    const wf_shape *shape = WF_SHAPE({"game", env->options.games}, {"byte", array->size});
    if (!t)
        wf_error_set(err, WF_FAILED, "the saved games lack '%s'", name.text);
    else if (wf_tensor_dtype(t) != WF_UINT8 || !wf_shape_equal(wf_tensor_shape(t), shape))
        wf_error_set(err, WF_FAILED,
                     "the saved '%s' is %s %s, but this environment needs uint8 %s; it must have "
                     "the game, the number of games and the stack that it was saved with",
                     name.text, wf_dtype_name(wf_tensor_dtype(t)),
                     wf_shape_text(wf_tensor_shape(t)).text, wf_shape_text(shape).text);
    else if (!is_sound(env, array, wf_tensor_data(t)))
        wf_error_set(err, WF_FAILED, "the saved '%s' is damaged", name.text);
    else
        return wf_tensor_data(t);
    return NULL;
}

bool wf_env_restore(wf_env *env, const char *prefix, const wf_bundle *tensors, wf_error *err)
{
    const void *saved[WF_ENV_ARRAYS];
    for (int i = 0; i < WF_ENV_ARRAYS; i++) {
        saved[i] = find_saved(env, &env->arrays[i], prefix, tensors, err);
        if (!saved[i])
            return false;
    }
    for (int i = 0; i < WF_ENV_ARRAYS; i++)
        memcpy(env->arrays[i].items, saved[i], (size_t)(env->options.games * env->arrays[i].size));
    for (int64_t game = 0; game < env->options.games; game++)
        wf_env_find_legal(env, game);
    return true;
}
