#include "src/media/folder.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "src/base/text.h"

#define DIGITS "0123456789"

bool wf_is_image_name(const char *name)
{
    static const char *const extensions[] = {".png", ".jpg",  ".jpeg", ".jfif", ".gif",
                                             ".bmp", ".webp", ".tif",  ".tiff", ".tga",
                                             ".pbm", ".pgm",  ".ppm",  ".pnm",  ".pam"};
    const char *extension = strrchr(name, '.');
    for (int i = 0; extension && i < WF_COUNT(extensions); i++)
        if (strcasecmp(extension, extensions[i]) == 0)
            return true;
    return false;
}

/* Compares the numbers at which both stand, of any length, and moves past them. */
static int compare_numbers(const char **a, const char **b)
{
    const char *x = *a + strspn(*a, "0");
    const char *y = *b + strspn(*b, "0");
    const size_t x_length = strspn(x, DIGITS);
    const size_t y_length = strspn(y, DIGITS);
    *a = x + x_length;
    *b = y + y_length;
    if (x_length != y_length)
        return x_length < y_length ? -1 : 1;
    return strncmp(x, y, x_length);
}

/* strverscmp would take "010" for a fraction, and put it before "9". */
int wf_compare_numbered(const char *a, const char *b)
{
    const char *x = a;
    const char *y = b;
    int order = 0;
    while (order == 0 && *x && *y) {
        if (isdigit((unsigned char)*x) && isdigit((unsigned char)*y))
            order = compare_numbers(&x, &y);
        else
            order = (unsigned char)*x++ - (unsigned char)*y++;
    }
    if (order == 0)
        order = (unsigned char)*x - (unsigned char)*y;
    return order ? order : strcmp(a, b);
}

static int compare_paths(const void *a, const void *b)
{
    return wf_compare_numbered(*(char *const *)a, *(char *const *)b);
}

static bool add_entry(wf_frame_files *files, const char *folder, const char *name, wf_error *err)
{
    wf_text text = {0};
    wf_text_add(&text, "%s/%s", folder, name);
    char *path = wf_text_take(&text, err);
    if (!path)
        return false;
    struct stat status;
    const bool is_frame =
        wf_is_image_name(name) && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    if (is_frame && wf_list_add(&files->paths, path, err))
        return true;
    free(path);
    files->strays++;
    return !is_frame;
}

bool wf_frame_files_list(wf_frame_files *files, const char *folder, wf_error *err)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return wf_fail(err, "%s", strerror(errno));
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(entries));)
        ok = entry->d_name[0] == '.' || add_entry(files, folder, entry->d_name, err);
    closedir(entries);
    if (!ok)
        return false;
    if (files->paths.count == 0)
        return wf_fail(err, "the folder holds no images; name a video, or a folder of frames such "
                            "as 1.png, 2.png");
    qsort(files->paths.items, (size_t)files->paths.count, sizeof(char *), compare_paths);
    return true;
}

void wf_frame_files_clear(wf_frame_files *files)
{
    for (int64_t i = 0; i < files->paths.count; i++)
        free(files->paths.items[i]);
    free(files->paths.items);
    *files = (wf_frame_files){0};
}
