#include "src/base/companion.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/install.h" /* made by the build */
#include "src/base/text.h"

/* The path of `name` in the first of the subfolders that holds it. */
static char *search(const char *folder, const char *const *subfolders, int count, const char *name,
                    wf_error *err)
{
    for (int i = 0; i < count; i++) {
        wf_text path = {0};
        wf_text_add(&path, "%s/%s%s", folder, subfolders[i], name);
        if (path.failed || access(wf_text_string(&path), R_OK) == 0)
            return wf_text_take(&path, err);
        wf_text_clear(&path);
    }
    wf_error_set(err, WF_FAILED,
                 "%s, a part of weft, is missing from %s; build or install it again", name, folder);
    return NULL;
}

char *wf_companion_path(const char *name, wf_error *err)
{
    /* The build gives the way to them from where the program is installed. */
    static const char *const subfolders[] = {"", WF_COMPANION_FOLDER "/"};

    const char *chosen = getenv("WEFT_COMPANIONS");
    if (chosen && chosen[0] == '/')
        return search(chosen, subfolders, 1, name, err);
    if (chosen && chosen[0]) {
        wf_error_set(err, WF_FAILED, "WEFT_COMPANIONS is '%s', but must be an absolute path",
                     chosen);
        return NULL;
    }

    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) {
        wf_error_set(err, WF_FAILED,
                     "cannot tell where weft is (%s); set WEFT_COMPANIONS to the folder of %s",
                     strerror(errno), name);
        return NULL;
    }
    char *last_slash = strrchr(program, '/');
    if (last_slash)
        *last_slash = '\0';
    return search(program, subfolders, WF_COUNT(subfolders), name, err);
}

const void *wf_companion_load(const char *name, const char *symbol, wf_error *err)
{
    char *path = wf_companion_path(name, err);
    if (!path)
        return NULL;
    void *module = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    free(path);
    const void *address = module ? dlsym(module, symbol) : NULL;
    if (!address)
        wf_error_set(err, WF_FAILED, "cannot load %s (%s); build or install weft again", name,
                     dlerror());
    return address;
}
