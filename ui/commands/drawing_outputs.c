/* Where drawn images go: to a presentation, or each to a file of its own. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/media/grid.h"
#include "src/media/writer.h"
#include "ui/commands/drawing.h"
#include "ui/commands/export.h"
#include "ui/commands/output.h"
#include "ui/commands/present.h"

/* A longer row of one class or picture goes on in the next. */
enum { WIDEST = 16 };

static bool names_folder(const char *to)
{
    return *to && (to[strlen(to) - 1] == '/' || wf_path_is_folder(to));
}

static bool goes_to_folder(const wf_drawing *d)
{
    return d->to && names_folder(d->to);
}

bool wf_drawing_check_format(const char *to, wf_error *err)
{
    return names_folder(to) || wf_figure_can_export(to) ||
           wf_fail_as(err, WF_BAD_USAGE,
                      "cannot write a grid to '%s'; end the name in .png or .svg, or in / for "
                      "a folder of the images themselves",
                      to);
}

bool wf_drawing_check_targets(const wf_drawing *d, wf_error *err)
{
    if (!d->to || goes_to_folder(d))
        return !wf_config_boolean(d->options, "bare") ||
               wf_fail_as(err, WF_BAD_USAGE, "bare has no effect without a file to write to");
    if (d->from && wf_is_same_file(d->from, d->to))
        return wf_fail(err, "'%s' is being read; write to another file", d->to);
    if (wf_config_boolean(d->options, "bare") && !wf_video_format_of(d->to, err))
        return false;
    if (!wf_config_boolean(d->options, "bare") && !wf_drawing_check_format(d->to, err))
        return false;
    return wf_session_check_target(d->session, d->to, err);
}

static bool save_each(const wf_drawing *d, const wf_frames *images, wf_error *err)
{
    const char *folder = goes_to_folder(d) ? d->to : ".";
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    const char *extension = wf_config_boolean(d->options, "save_images") ? "jpg" : "png";
    const wf_phrase name = wf_path_stem(d->run.recipe.data);
    bool ok = wf_path_make_folder(folder, err);
    for (int64_t i = 0; ok && i < images->count; i++) {
        const wf_frames image = wf_frames_slice(images, i, 1);
        wf_text text = {0};
        wf_text_add(&text, "%s%s%.128s_prediction_%" PRId64 ".%s", folder, slash, name.text, i,
                    extension);
        char *path = wf_text_take(&text, err);
        ok = path && wf_video_write(&image, path, WF_USUAL_FPS, 1, err);
        if (ok && i == images->count - 1)
            wf_print_note("wrote %s%s", path,
                          i ? wf_format(" and the %s before it", wf_format_count(i).text).text
                            : "");
        free(path);
    }
    return ok;
}

/* Rows break only where no row of the grid would then have two classes. */
static int64_t grid_columns(const wf_drawing *d, const wf_frames *images)
{
    if (d->columns == images->count)
        return wf_min_i64(d->columns, WIDEST);
    int64_t columns = wf_min_i64(d->columns, WIDEST);
    while (d->columns % columns != 0)
        columns--;
    return 2 * columns >= WIDEST ? columns : d->columns;
}

static bool present_grid(const wf_drawing *d, const char *name, const wf_image_grid *grid,
                         wf_destination where, wf_error *err)
{
    wf_media media = {name, d->run.step, WF_MEDIA_IMAGE};
    media.data = wf_image_grid_draw(grid, err);
    media.details = media.data ? wf_image_grid_details(grid, err) : NULL;
    const wf_phrase title = wf_format("%s, run %" PRId64 ", step %s", d->run.recipe.model, d->id,
                                      wf_format_count(d->run.step).text);
    const wf_exhibit exhibit = {title.text, &media, 1,
                                d->guessed ? "the classes are the model's guesses" : NULL};
    const bool ok = media.details && wf_present_exhibit_at(&exhibit, where, d->remedy, err);
    json_decref(media.details);
    wf_tensor_unref(media.data);
    return ok;
}

static const char *kind_of(const wf_drawing *d)
{
    return d->starts ? "completions" : "samples";
}

static bool write_bare(wf_image_grid grid, const char *to, wf_error *err)
{
    grid.border_percent = 0;
    wf_tensor *picture = wf_image_grid_draw(&grid, err);
    wf_frames pixels;
    const bool ok = picture && wf_frames_of(picture, &pixels, err) &&
                    wf_video_write(&pixels, to, WF_USUAL_FPS, 0, err);
    wf_tensor_unref(picture);
    return ok;
}

static bool send_grid(const wf_drawing *d, const wf_image_grid *grid, const char *to, wf_error *err)
{
    if (to && wf_config_boolean(d->options, "bare"))
        return write_bare(*grid, to, err);
    return present_grid(d, kind_of(d), grid, (wf_destination){to}, err);
}

static bool present(const wf_drawing *d, const wf_frames *images, const char *to, wf_error *err)
{
    const char **labels = wf_alloc_array(images->count, sizeof *labels, err);
    const wf_image_grid grid = {*images, grid_columns(d, images), d->given_rows,
                                wf_config_real(d->config, "border_percent"),
                                d->classes.count > 0 ? labels : NULL};
    for (int64_t i = 0; labels && grid.labels && i < images->count; i += grid.columns)
        labels[i / grid.columns] = d->classes.items[d->labels.items[i / d->columns]];
    const bool ok = labels && send_grid(d, &grid, to, err);
    free(labels);
    return ok;
}

bool wf_drawing_deliver(const wf_drawing *d, bool show, wf_error *err)
{
    const bool saves = goes_to_folder(d) || wf_config_boolean(d->options, "save_images");
    const char *file = goes_to_folder(d) ? NULL : d->to;
    wf_frames images;
    if (!wf_frames_of(d->images, &images, err) || (file && !present(d, &images, file, err)))
        return false;
    if (file)
        wf_print_note("wrote %s", file);
    if (saves && !save_each(d, &images, err))
        return false;
    show = (show && !d->to) || wf_config_boolean(d->options, "display_decoded_images");
    return !show || present(d, &images, NULL, err);
}
