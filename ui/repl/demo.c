/* The demonstration: three examples, each shown and then run. */
#include "src/base/system.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"
#include "ui/commands/wrap.h"
#include "ui/lua/assets.h"
#include "ui/repl/script.h"

static const struct {
    const char *title;
    const char *example;
} parts[] = {
    {"Experts", "experts"},
    {"A joint model", "eight_schools"},
    {"Video", "moving_shapes"},
};

static const struct {
    const char *command;
    const char *why;
} next_steps[] = {
    {"runs", "all three are in the store"},
    {"show shapes", "the video's run"},
    {"decode tales --prompt 'Long ago'", "another tale"},
    {"train moe_tiny --data FILE.txt", "learn a text of your own"},
    {"plan moe_tiny --mesh data:2 --layout 'batch:data;experts:data'", "see it sharded"},
};

static bool run_part(wf_session *session, int index, const char *steps, wf_error *err)
{
    const wf_phrase name = wf_format("%s.lua", parts[index].example);
    const wf_lua_chunk chunk = {
        .name = name.text,
        .code = wf_asset(parts[index].example),
        .arguments = &steps,
        .argument_count = steps != NULL,
    };
    wf_text out = {0};
    wf_text_add(&out, "%s== %d of %d: %s ==\n", index ? "\n" : "", index + 1, WF_COUNT(parts),
                parts[index].title);
    wf_text_add_indented(&out, chunk.code);
    wf_text_add(&out, "\n\n");
    return wf_print(&out, err) && wf_script_run(session, &chunk, err);
}

static bool advise(const wf_session *session, double seconds, wf_error *err)
{
    wf_text out = {0};
    wf_text_add(
        &out,
        "\nThat took %s. In weft-demo.mp4, the frames that the network was given have blue\n"
        "borders, and its predictions red ones, beside the truth.\n\nWhat to try next:\n",
        wf_format_seconds(seconds).text);
    for (int i = 0; i < WF_COUNT(next_steps); i++)
        wf_text_add(&out, "  # %s\n  %s\n", next_steps[i].why,
                    wf_session_advice(session, "%s", next_steps[i].command).text);
    if (!session->at_prompt)
        wf_text_add(&out, "  # the prompt, where all the code above can be pasted\n  weft\n");
    return wf_print(&out, err);
}

static bool demo(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const double start = wf_seconds();
    for (int i = 0; i < WF_COUNT(parts); i++) {
        if (!run_part(session, i, wf_argument_text(arguments, "--steps"), err))
            return false;
    }
    return advise(session, wf_seconds() - start, err);
}

const wf_command wf_command_demo = {
    .name = "demo",
    .help = "train experts on text, sample a joint model, and predict video",
    .details =
        "It needs no files, display or network. It adds three runs to the store, and writes\n"
        "weft-demo.mp4.",
    .parameters = {{"--steps", WF_ARG_POSITIVE, "N", "the steps or draws of each of the three"}},
    .run = demo,
};
