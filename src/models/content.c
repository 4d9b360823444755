#include "src/models/content.h"

#include <assert.h>

static const wf_content *const contents[] = {
    &wf_text_content, &wf_pairs_content, &wf_clips_content, &wf_images_content, &wf_tensors_content,
};

const wf_content *wf_content_named(const char *name)
{
    int i = 0;
    while (i + 1 < WF_COUNT(contents) && !wf_same(contents[i]->name, name))
        i++;
    assert(wf_same(contents[i]->name, name));
    return contents[i];
}

const wf_content *wf_family_content(const wf_family *family)
{
    return family->own_content ? family->own_content : wf_content_named(family->content);
}

const wf_content *wf_content_of(const wf_config *config)
{
    const wf_family *family = wf_config_preset(config)->family;
    const bool pairs = family->reads_pairs && family->reads_pairs(config);
    return pairs ? &wf_pairs_content : wf_family_content(family);
}

bool wf_setting_is_given(const wf_config *config, const char *name)
{
    wf_error absent;
    const int index = wf_config_find(config, name, &absent);
    return index >= 0 && (wf_config_named(config, index) || wf_config_changed(config, index));
}
