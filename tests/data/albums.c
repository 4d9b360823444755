#include "tests/data/albums.h"

#include <stdlib.h>

#include "src/media/png.h"
#include "tests/support/pictures.h"

void write_flat_png(const char *name, wf_frames size, int value)
{
    wf_error err = {0};
    wf_tensor *pixels = flat_clip(size, value, 0);
    const wf_frames frame = frames_of(pixels);
    uint8_t *png = wf_alloc_array(wf_png_bound(&size), 1, &err);
    int64_t count = 0;
    assert_ok(png && wf_png_encode(&frame, png, &count, &err), err);
    corpus_write_bytes(name, png, count);
    free(png);
    wf_tensor_unref(pixels);
}

wf_error load_pictures(wf_dataset *data, const wf_picture_use *use)
{
    wf_error err = {0};
    wf_lines warnings = {0};
    assert_ok(wf_pictures_load(wf_dataset_pictures(data), use, &warnings, &err), err);
    wf_error all = {0};
    for (int64_t i = 0; i < warnings.count; i++)
        wf_error_append(&all, "%s\n", warnings.items[i]);
    wf_lines_clear(&warnings);
    return all;
}

wf_error description_of(const char *source, const char *content)
{
    wf_error said = {0};
    wf_text text = {0};
    wf_dataset *data = wf_dataset_open(source, content, &said);
    if (data && wf_dataset_describe(data, &text, &said))
        wf_error_set(&said, WF_OK, "%s", wf_text_string(&text));
    wf_text_clear(&text);
    wf_dataset_free(data);
    return said;
}
