/* Trying what pictures need: codecs, fonts and a display. */
#include <errno.h>
#include <fontconfig/fontconfig.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/media/inventory.h"
#include "src/media/reader.h"
#include "src/media/writer.h"
#include "ui/doctor/trials.h"
#include "ui/plot/fonts.h"
#include "ui/viewer/viewer.h"

/* Codecs */

enum { SIDE = 32, FRAME_BYTES = SIDE * SIDE * 3, GREY = 100, LOSS = 12 };

static bool comes_back(const char *path, wf_error *err)
{
    uint8_t pixels[FRAME_BYTES];
    memset(pixels, GREY, sizeof pixels);
    if (!wf_video_write(&(wf_frames){pixels, 1, SIDE, SIDE, 3}, path, WF_USUAL_FPS, 1, err))
        return false;
    memset(pixels, 0, sizeof pixels);
    wf_video_reader *reader =
        wf_video_reader_open(path, &(wf_read_options){.width = SIDE, .height = SIDE}, err);
    bool ok = reader && wf_video_reader_get(reader, pixels, err);
    wf_video_reader_free(reader);
    for (int i = 0; ok && i < FRAME_BYTES; i++)
        ok = abs(pixels[i] - GREY) <= LOSS || wf_fail(err, "another picture was read back");
    return ok;
}

static bool try_format(const char *folder, const wf_video_format *format, wf_error *err)
{
    wf_text path = {0};
    wf_text_add(&path, "%s/trial%s", folder, format->extension);
    const bool ok = comes_back(wf_text_string(&path), err);
    unlink(wf_text_string(&path));
    wf_text_clear(&path);
    return ok;
}

/* Adds the formats that work to `found`, and a clause for each shortfall to `lacks`. */
static void try_formats(const wf_inventory *ffmpeg, const char *folder, wf_text *found,
                        wf_text *lacks)
{
    for (int i = 0; wf_video_format_at(i); i++) {
        const wf_video_format *format = wf_video_format_at(i);
        wf_error err = {0};
        if (!try_format(folder, format, &err)) {
            wf_text_add(lacks, "; %s fails (%s)", format->extension, err.message);
            continue;
        }
        wf_text_add(found, " %s", format->extension);
        if (!ffmpeg->has_encoder(format->choices[0].encoder))
            wf_text_add(lacks, "; %s has %s in place of %s", format->extension,
                        format->choices[1].encoder, format->choices[0].encoder);
    }
    static const char *const of_phones[] = {"h264", "hevc"};
    for (int i = 0; i < WF_COUNT(of_phones); i++)
        if (!ffmpeg->has_decoder(of_phones[i]))
            wf_text_add(lacks, "; it cannot read %s, which phones record", of_phones[i]);
}

static char *make_folder(wf_error *err)
{
    const char *given = getenv("TMPDIR");
    const char *parent = given && given[0] ? given : "/tmp";
    wf_text pattern = {0};
    wf_text_add(&pattern, "%s/weft-XXXXXX", parent);
    char *folder = wf_text_take(&pattern, err);
    if (!folder || mkdtemp(folder))
        return folder;
    wf_error_set(err, WF_FAILED, "they cannot be tried in '%s': %s; set TMPDIR to another folder",
                 parent, strerror(errno));
    free(folder);
    return NULL;
}

wf_health wf_try_codecs(wf_session *session, wf_text *found, const char **cost)
{
    (void)session;
    wf_error err = {0};
    const wf_inventory *ffmpeg = wf_inventory_load(&err);
    char *folder = ffmpeg ? make_folder(&err) : NULL;
    if (!folder)
        return wf_trial_failed(found, &err, WF_PART_BROKEN);
    wf_text lacks = {0};
    wf_text_add(found, "FFmpeg %s wrote and read back", ffmpeg->version());
    const int64_t before = found->length;
    try_formats(ffmpeg, folder, found, &lacks);
    rmdir(folder);
    free(folder);
    const bool any = found->length > before;
    const bool all = lacks.length == 0;
    wf_text_add(found, "%s%s", any ? "" : " nothing", wf_text_string(&lacks));
    wf_text_clear(&lacks);
    if (!any)
        return WF_PART_BROKEN;
    *cost = "those files cannot be used, or are larger and play in fewer places";
    return all ? WF_PART_OK : WF_PART_MISSING;
}

/* Fonts */

/* The family that stands in for the one that is asked for; empty if there is none. */
static wf_phrase match_font(const char *family)
{
    FcPattern *wanted = FcNameParse((const FcChar8 *)family);
    if (!wanted)
        return (wf_phrase){0};
    FcConfigSubstitute(NULL, wanted, FcMatchPattern);
    FcDefaultSubstitute(wanted);
    FcResult result;
    FcPattern *font = FcFontMatch(NULL, wanted, &result);
    FcChar8 *name = NULL;
    wf_phrase matched = {0};
    if (font && FcPatternGetString(font, FC_FAMILY, 0, &name) == FcResultMatch)
        matched = wf_format("%s", (const char *)name);
    if (font)
        FcPatternDestroy(font);
    FcPatternDestroy(wanted);
    return matched;
}

static bool leaves_ink(bool mono)
{
    uint8_t pixels[SIDE * SIDE] = {0};
    cairo_surface_t *surface =
        cairo_image_surface_create_for_data(pixels, CAIRO_FORMAT_A8, SIDE, SIDE, SIDE);
    cairo_t *cr = cairo_create(surface);
    wf_draw_text(cr, (wf_box){0, 0, SIDE, SIDE}, (wf_pen){.size = 16, .mono = mono}, "W");
    cairo_destroy(cr);
    cairo_surface_destroy(surface);
    int ink = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        ink += pixels[i];
    return ink > 0;
}

wf_health wf_try_fonts(wf_session *session, wf_text *found, const char **cost)
{
    (void)session;
    const wf_phrase plain = match_font(WF_FONT);
    if (!plain.text[0] || !leaves_ink(false) || !leaves_ink(true)) {
        wf_text_add(found, "Fontconfig finds no font that can be drawn with");
        return WF_PART_BROKEN;
    }
    wf_text_add(found, "drew with %s and %s", plain.text, match_font(WF_MONO_FONT).text);
    if (wf_same(plain.text, WF_FONT))
        return WF_PART_OK;
    wf_text_add(found, ", as there is no " WF_FONT);
    *cost = "plots look different, and may lack some symbols";
    return WF_PART_MISSING;
}

/* The display */

wf_health wf_try_display(wf_session *session, wf_text *found, const char **cost)
{
    (void)session;
    (void)cost;
    if (!wf_viewer_has_display()) {
        wf_text_add(found, "neither $DISPLAY nor $WAYLAND_DISPLAY is set");
        return WF_PART_MISSING;
    }
    wf_error err = {0};
    wf_plot plot = {0};
    wf_plot_add_text(&plot, "doctor", "This window closes by itself.");
    const bool opened = wf_viewer_try(&plot, &err);
    wf_plot_clear(&plot);
    if (!opened)
        return wf_trial_failed(found, &err, WF_PART_BROKEN);
    wf_text_add(found, "opened a window");
    return WF_PART_OK;
}
