/* The kinds of file that weft writes. */
#include <strings.h>

#include "src/media/inventory.h"
#include "src/media/series.h"
#include "src/media/writer.h"

#define MPEG4 "mpeg4", "", {"qmin", "qmax"}, 22, -3
#define JPEG "mjpeg", "", {"qmin", "qmax"}, 22, -3

/* clang-format off */
static const wf_video_format formats[] = {
    {".mp4", "mp4", "movflags=+faststart", WF_PIXELS_YUV420,
     {{"libx264", "preset=veryfast", {"crf"}, 44, 9}, {MPEG4}}},
    {".webm", "webm", "", WF_PIXELS_YUV420,
     {{"libvpx-vp9", "b=0:cpu-used=5:row-mt=1", {"crf"}, 60, 10},
      {"libvpx", "b=20M:cpu-used=5", {"crf"}, 34, 4}}},
    {".avi", "avi", "", WF_PIXELS_YUV420, {{MPEG4}}},
    {".mkv", "matroska", "", WF_PIXELS_BGR0, {{"ffv1", ""}}},
    {".gif", "gif", "", WF_PIXELS_INDEXED, {{"gif", ""}}},
    {".png", NULL, NULL, WF_PIXELS_AS_GIVEN, {{"png", "pred=sub"}}},
    {".jpg", NULL, NULL, WF_PIXELS_YUV444, {{JPEG}}},
};
/* clang-format on */

const wf_video_format *wf_video_format_at(int index)
{
    return index < WF_COUNT(formats) ? &formats[index] : NULL;
}

static const wf_video_format *find(const char *extension)
{
    if (strcasecmp(extension, ".jpeg") == 0)
        extension = ".jpg";
    for (int i = 0; i < WF_COUNT(formats); i++)
        if (strcasecmp(extension, formats[i].extension) == 0)
            return &formats[i];
    return NULL;
}

const wf_video_format *wf_video_format_of(const char *path, wf_error *err)
{
    const char *extension = strrchr(path, '.');
    const wf_video_format *format = extension ? find(extension) : NULL;
    if (format)
        return format;
    if (wf_series_names_folder(path))
        return find(WF_SERIES_EXTENSION);
    wf_error_set(err, WF_FAILED, "cannot tell a picture format from the name '%s'; end it in",
                 path);
    for (int i = 0; i < WF_COUNT(formats); i++)
        wf_error_append(err, " %s,", formats[i].extension);
    wf_error_append(err, " or in / for a folder of frames");
    return NULL;
}
