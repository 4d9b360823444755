/* The limit that control groups, as of a container or a batch job, put on a process's memory. */
#ifndef WF_BASE_QUOTA_H
#define WF_BASE_QUOTA_H

#include <stdint.h>

/* The lowest limit, in bytes, of the groups that the file `membership` lists (/proc/self/cgroup)
 * and of those above them, in the tree at `root` (/sys/fs/cgroup). INT64_MAX if there is none. */
int64_t wf_memory_quota(const char *membership, const char *root);

#endif
