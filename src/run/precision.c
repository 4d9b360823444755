#include "src/run/precision.h"

#include "src/kernels/kernels.h"

const char *wf_precision_asked(const wf_recipe *recipe)
{
    return json_string_value(json_object_get(recipe->config, "precision"));
}

const char *wf_precision_used(const char *asked, const char *kernels)
{
    const bool lacking =
        asked && wf_same(asked, "bfloat16") && !wf_kernel_set_has_bfloat16(kernels);
    return lacking ? "float32" : asked;
}

bool wf_warn_of_precision(const wf_watcher *watcher, const char *asked)
{
    const wf_kernel_set *active = wf_kernel_set_active();
    const wf_kernel_set *fastest = wf_kernel_sets()[0];
    if (!asked || wf_same(wf_precision_used(asked, active->name), asked))
        return false;
    if (fastest->bfloat16)
        wf_watcher_note(watcher, true,
                        "the %s kernels have no bfloat16, so products are in float32; "
                        "WEFT_KERNELS=%s has it",
                        active->name, fastest->name);
    else
        wf_watcher_note(watcher, true,
                        "this CPU has no bfloat16 instructions (AVX-512 BF16), so products are in "
                        "float32");
    return true;
}
