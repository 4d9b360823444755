#include "ui/lua/frames.h"

#include "ui/commands/frames.h"
#include "ui/commands/output.h"
#include "ui/lua/showing.h"
#include "ui/lua/video.h"

enum { RUN = 1, CLIP, OPTIONS };

bool wf_lua_predicts_frames(lua_State *L, int64_t id)
{
    return wf_model_commands_of(wf_lua_session(L), id) == &wf_frame_commands;
}

static int64_t check_start(lua_State *L, int index)
{
    if (!index)
        return 0;
    if (lua_type(L, index) == LUA_TSTRING && wf_same(lua_tostring(L, index), "end"))
        return WF_FORECAST_AT_END;
    if (lua_type(L, index) != LUA_TNUMBER || wf_lua_check_integer(L, index) < 1)
        wf_lua_fail(L, "start must be a frame's number from 1, or \"end\"");
    return wf_lua_check_integer(L, index) - 1;
}

static wf_frames_job read_job(lua_State *L)
{
    wf_frames_job job = {{.frames = WF_FORECAST_FRAMES, .decodes = 1},
                         .remedy = "add the option to = \"FILE.mp4\""};
    int start = 0;
    int size = 0;
    int fps = 0;
    int64_t seed = WF_FORECAST_SEED;
    bool seeded = false;
    const wf_lua_option options[] = {
        {"start", WF_LUA_ANY, &start},
        {"frames", WF_LUA_POSITIVE, &job.options.frames},
        {"outputs", WF_LUA_POSITIVE, &job.options.decodes},
        {"temperature", WF_LUA_REAL, &job.options.temperature},
        {"seed", WF_LUA_WHOLE, &seed, &seeded},
        {"to", WF_LUA_STRING, &job.to},
        {"size", WF_LUA_ANY, &size},
        {"fps", WF_LUA_ANY, &fps},
        {"bare", WF_LUA_BOOLEAN, &job.bare},
        {"show", WF_LUA_BOOLEAN, &job.show},
        {"mesh", WF_LUA_STRING, &job.options.mesh},
        {"layout", WF_LUA_STRING, &job.options.layout},
    };
    wf_lua_read_options(L, OPTIONS, options, WF_COUNT(options));
    if (seeded && job.options.temperature == 0)
        wf_print_note("warning: seed has no effect unless temperature is above 0");
    job.options.start = check_start(L, start);
    job.options.seed = (uint64_t)seed;
    job.shape = wf_lua_picture_shape(L, size, fps);
    job.keep = !job.bare;
    return job;
}

static void release_job(void *memory)
{
    wf_frames_job_clear(memory);
}

/* Adds the clips to the table on top of the stack. */
static void add_clips(lua_State *L, const wf_frames_job *job)
{
    const wf_forecast_facts *facts = wf_forecast_facts_of(job->forecast);
    lua_createtable(L, (int)facts->decodes, 0);
    for (int64_t i = 0; i < facts->decodes; i++) {
        wf_lua_push_clip(L, job->outputs[i], facts->fps);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "outputs");
    if (job->truth) {
        wf_lua_push_clip(L, job->truth, facts->fps);
        lua_setfield(L, -2, "truth");
    }
}

int wf_lua_predict_frames(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, RUN);
    const char *from = lua_type(L, CLIP) == LUA_TSTRING ? wf_lua_check_string(L, CLIP) : NULL;
    wf_clip *clip = from ? NULL : wf_lua_check_clip(L, CLIP);
    const wf_frames_job asked = read_job(L);
    wf_text *text = wf_lua_hold_text(L);
    wf_frames_job *job = wf_lua_hold(L, sizeof *job, release_job);
    *job = asked;
    job->from = from;
    job->clip = clip ? wf_clip_ref(clip) : NULL;
    wf_error err = {0};
    if (!wf_session_continue_clip(wf_lua_session(L), id, job, &err))
        wf_lua_raise(L, &err);
    wf_frames_job_describe(job, text);
    if (job->keep)
        wf_lua_push_clip(L, job->outputs[0], wf_forecast_facts_of(job->forecast)->fps);
    else
        lua_pushnil(L);
    wf_lua_push_json(L, job->report);
    wf_lua_print_as(L, text);
    if (job->keep)
        add_clips(L, job);
    return 2;
}
