#include "src/base/quota.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "src/base/memory.h"
#include "src/base/text.h"

/* A file that is absent, or says "max", sets no limit. */
static int64_t read_limit(const char *tree, const char *group, const char *name)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s/%s", tree, group, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return INT64_MAX;
    char line[32] = "";
    if (fgets(line, sizeof line, file))
        line[strcspn(line, "\n")] = '\0';
    fclose(file);
    int64_t bytes = 0;
    return wf_parse_integer(line, &bytes) && bytes > 0 ? bytes : INT64_MAX;
}

/* In a container the tree may begin at the group itself, so the root is read too. */
static int64_t lowest_above(const char *tree, char *group, const char *name)
{
    int64_t lowest = read_limit(tree, group, name);
    for (char *slash = strrchr(group, '/'); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        lowest = wf_min_i64(lowest, read_limit(tree, group, name));
    }
    return lowest;
}

/* "0::/group" in version 2, and "4:memory:/group" in version 1. */
static int64_t limit_of_line(char *line, const char *root)
{
    char *controllers = strchr(line, ':');
    char *group = controllers ? strchr(controllers + 1, ':') : NULL;
    if (!group)
        return INT64_MAX;
    *group++ = '\0';
    group[strcspn(group, "\n")] = '\0';
    if (!controllers[1])
        return lowest_above(root, group, "memory.max");
    if (strstr(controllers, "memory"))
        return lowest_above(wf_format("%s/memory", root).text, group, "memory.limit_in_bytes");
    return INT64_MAX;
}

int64_t wf_memory_quota(const char *membership, const char *root)
{
    FILE *file = fopen(membership, "re");
    if (!file)
        return INT64_MAX;
    int64_t lowest = INT64_MAX;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file))
        lowest = wf_min_i64(lowest, limit_of_line(line, root));
    fclose(file);
    return lowest;
}
