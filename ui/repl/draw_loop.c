/* `decode --interactive` on a model of images: each line is a class to draw or a picture to
 * complete, or changes the options. */
#include "ui/commands/drawing.h"
#include "ui/repl/answer.h"

typedef struct {
    wf_drawing *drawing;
    bool reads_pictures; /* or else classes */
} loop;

static bool choose_input(loop *l, const char *type, wf_error *err)
{
    if (!wf_same(type, "image") && !wf_same(type, "label"))
        return wf_fail(err, "this model's types of input are image and label, not '%.60s'", type);
    if (wf_same(type, "label") && l->drawing->classes.count == 0)
        return wf_fail(err, "this model knows no classes, so its only type of input is image");
    l->reads_pictures = wf_same(type, "image");
    return true;
}

/* An empty string drops them all. */
static bool change_options(wf_config *options, const char *overrides, wf_error *err)
{
    for (int i = 0; !*overrides && i < wf_drawing_settings.count; i++)
        wf_config_reset(options, wf_drawing_settings.rows[i].name);
    return wf_config_set(options, overrides, err);
}

/* What is given of a picture waits for the next picture. */
static bool draw(const loop *l, const char *line, wf_error *err)
{
    wf_drawing *d = l->drawing;
    wf_config *kept = d->options;
    wf_config *options = wf_config_copy(kept, err);
    if (!options)
        return false;
    d->options = options;
    d->from = *line && l->reads_pictures ? line : NULL;
    if (!d->from)
        wf_config_reset(options, "given");
    const bool ok = (!*line || d->from || wf_config_assign(options, "class", line, err)) &&
                    wf_drawing_draw(d, err) && wf_drawing_deliver(d, true, err);
    d->from = NULL;
    d->options = kept;
    wf_config_free(options);
    return ok;
}

static bool carry_out(loop *l, const char *line, wf_error *err)
{
    if (*line == ':')
        return change_options(l->drawing->options, line + 1, err);
    if (wf_starts_with(line, "ns="))
        return wf_config_assign(l->drawing->options, "outputs", line + 3, err);
    if (wf_starts_with(line, "dl="))
        return wf_fail(err, "an image has its own length; :given=0.25 keeps less of a picture");
    return wf_starts_with(line, "it=") ? choose_input(l, line + 3, err) : draw(l, line, err);
}

/* Whatever goes wrong, as with a file that is not there, ends only its line. */
static bool obey(void *context, const char *line, wf_error *err)
{
    const bool ok = carry_out(context, line, err);
    if (!ok && err->status == WF_FAILED)
        err->status = WF_BAD_USAGE;
    return ok;
}

bool wf_draw_interactively(wf_drawing *d, wf_error *err)
{
    loop l = {d, d->classes.count == 0};
    const wf_phrase hint =
        wf_format("type %s, or nothing for samples; :seed=1,outputs=4 sets options, q leaves",
                  l.reads_pictures ? "the path of a picture to complete"
                                   : "a class (it=image takes pictures instead)");
    return wf_answer_each_line(&(wf_answerer){hint.text, obey, &l}, err);
}
