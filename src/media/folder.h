/* Listing a folder of pictures. */
#ifndef WF_MEDIA_FOLDER_H
#define WF_MEDIA_FOLDER_H

#include "src/base/memory.h"

/* By its extension, in either case. A GIF counts as an image. */
bool wf_is_image_name(const char *name);

/* As strcmp, but runs of digits count by their value, so "10.png" follows "9.png". */
int wf_compare_numbered(const char *a, const char *b);

/* Start from {0}, and end with wf_frame_files_clear. */
typedef struct {
    WF_LIST(char *) paths;
    int64_t strays; /* the other entries, hidden ones apart */
} wf_frame_files;

/* Finds the images that lie directly in a folder, in numeric order. Finding none is an error,
 * which does not name the folder. */
bool wf_frame_files_list(wf_frame_files *files, const char *folder, wf_error *err);
void wf_frame_files_clear(wf_frame_files *files);

#endif
