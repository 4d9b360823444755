/* The tests of the topic encoders, which are in several files. */
#ifndef WF_TESTS_REFERENCE_ENCODERS_CASES_H
#define WF_TESTS_REFERENCE_ENCODERS_CASES_H

/* encoders_answers.c */
void windows_targets_and_best_answers_match(void **state);
void exact_match_and_f1_match(void **state);

/* encoders_models.c */
void bert_gives_its_states_logits_and_gradients(void **state);
void distilbert_gives_its_classes_and_spans(void **state);
void gpt2_gives_its_states_logits_and_greedy_tokens(void **state);

/* encoders_xlnet.c */
void xlnet_gives_its_streams_memory_and_spans(void **state);
void permutation_masks_match(void **state);

/* encoders_effects.c */
void effect_estimators_match(void **state);
void causal_losses_match_whole_and_split(void **state);

/* encoders_optimizer.c */
void adamw_and_the_schedules_match_whole_and_split(void **state);

/* encoders_tokens.c */
void wordpiece_gives_the_tokens_and_offsets(void **state);
void wordpiece_gives_them_in_the_published_vocabulary(void **state);
void bpe_gives_the_tokens_and_the_text_back(void **state);

#endif
