#include "tests/reference/encoders_cases.h"
#include "tests/support/support.h"

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bert_gives_its_states_logits_and_gradients),
        cmocka_unit_test(distilbert_gives_its_classes_and_spans),
        cmocka_unit_test(adamw_and_the_schedules_match_whole_and_split),
        cmocka_unit_test(windows_targets_and_best_answers_match),
        cmocka_unit_test(exact_match_and_f1_match),
        cmocka_unit_test(gpt2_gives_its_states_logits_and_greedy_tokens),
        cmocka_unit_test(xlnet_gives_its_streams_memory_and_spans),
        cmocka_unit_test(permutation_masks_match),
        cmocka_unit_test(wordpiece_gives_the_tokens_and_offsets),
        cmocka_unit_test(wordpiece_gives_them_in_the_published_vocabulary),
        cmocka_unit_test(bpe_gives_the_tokens_and_the_text_back),
        cmocka_unit_test(effect_estimators_match),
        cmocka_unit_test(causal_losses_match_whole_and_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
