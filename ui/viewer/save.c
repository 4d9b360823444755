#include "ui/viewer/save.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { LONGEST_STEM = 60 };

/* A title may come from a store, so only its letters and digits are kept, joined by dashes. */
static wf_phrase stem_of(const char *title)
{
    wf_phrase stem = {"weft"};
    size_t length = strlen(stem.text);
    bool parted = true;
    for (const unsigned char *c = (const unsigned char *)title; *c && length < LONGEST_STEM; c++) {
        const bool kept = *c < 0x80 && (isalnum(*c) || *c == '_');
        if (kept && parted)
            stem.text[length++] = '-';
        if (kept)
            stem.text[length++] = (char)*c;
        parted = !kept && !(*c == ',' && isdigit(c[1])); /* "1,000" is one word. */
    }
    return stem;
}

/* Making an empty file takes the name, even against another window that saves at the same time. */
static char *take_name(const char *folder, const char *stem, const char *extension, wf_error *err)
{
    for (int number = 1;; number++) {
        wf_text name = {0};
        wf_text_add(&name, "%s/%s%s%s", wf_same(folder, "/") ? "" : folder, stem,
                    number > 1 ? wf_format("-%d", number).text : "", extension);
        char *path = wf_text_take(&name, err);
        if (!path)
            return NULL;
        const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file >= 0) {
            close(file);
            return path;
        }
        const int cause = errno;
        free(path);
        if (cause != EEXIST) {
            wf_error_set(err, WF_FAILED,
                         "cannot save in %s: %s; start weft in a folder that can be written",
                         folder, strerror(cause));
            return NULL;
        }
    }
}

char *wf_figure_save(const wf_figure *figure, const wf_viewpoint *view, const char *title,
                     const char *extension, wf_error *err)
{
    char *folder = getcwd(NULL, 0);
    if (!folder) {
        wf_error_set(err, WF_FAILED, "cannot save in the current folder: %s", strerror(errno));
        return NULL;
    }
    char *path = take_name(folder, stem_of(title).text, extension, err);
    free(folder);
    if (!path || wf_figure_export(figure, view, path, err))
        return path;
    unlink(path);
    free(path);
    return NULL;
}
