#include "src/data/pictures/images.h"

wf_frames wf_form_image(const wf_form *form)
{
    const int at = wf_form_find(form, "image");
    if (at < 0 || form->fields[at].dtype != WF_UINT8 || form->fields[at].shape.rank != 3)
        return (wf_frames){0};
    const wf_dim *dims = form->fields[at].shape.dims;
    return (wf_frames){NULL, 1, dims[0].size, dims[1].size, dims[2].size};
}

static bool has_label(const wf_form *form)
{
    const int at = wf_form_find(form, "label");
    return at >= 0 && form->fields[at].dtype == WF_INT32 && form->fields[at].shape.rank == 0;
}

static bool check(const wf_dataset *data, const wf_form *form, wf_error *err)
{
    const wf_frames size = wf_form_image(form);
    if (wf_frame_bytes(&size) == 0 || form->count != 1 + has_label(form))
        return wf_fail(err, "images give only pixels and a label, but the model wants something "
                            "else; try the preset mtf_image_transformer_tiny");
    const wf_album *album = &wf_dataset_pictures(data)->album;
    return wf_pictures_check(data, &size, has_label(form) ? WF_HAS_LABEL : 0, err) &&
           (album->size.count != 1 ||
            wf_fail(err, "the data '%s' has one image, but needs another to hold out",
                    data->source));
}

static int64_t count(const wf_dataset *data, const wf_form *form, wf_split split)
{
    (void)form;
    return wf_pictures_count(data->state, split, 1);
}

static void fill(const wf_dataset *data, const wf_form *form, wf_example example,
                 void *const *fields)
{
    const wf_picture_set *set = data->state;
    const int64_t frame = wf_pictures_fill(set, example, 1, fields[wf_form_find(form, "image")]);
    if (has_label(form))
        *(int32_t *)fields[wf_form_find(form, "label")] = wf_album_notes(&set->album, frame).label;
}

static bool recognizes(const char *source)
{
    return wf_pictures_recognize(source, false);
}

const wf_data_kind wf_images_data = {
    .name = "images",
    .content = "images",
    .help = "Images, from a folder with a class in each subfolder, or from IDX or CIFAR files.",
    .state_size = sizeof(wf_picture_set),
    .open = wf_pictures_open,
    .unpack = wf_pictures_unpack,
    .clear = wf_pictures_clear,
    .recognizes = recognizes,
    .describe = wf_pictures_describe,
    .check = check,
    .count = count,
    .fill = fill,
};
