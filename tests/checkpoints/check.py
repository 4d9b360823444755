"""Compares weft with the transformers library on published checkpoints, which it downloads.

It prints each figure, and exits with 1 if any is out of bounds. `./dev checkpoints` runs it.
"""
import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Sequence, TypeVar

import numpy
import torch
import transformers
from huggingface_hub import snapshot_download
from transformers import (AutoModelForCausalLM, AutoModelForMaskedLM,
                          AutoModelForQuestionAnswering, AutoModelForSequenceClassification,
                          AutoTokenizer)
from transformers.data.metrics import squad_metrics
from transformers.data.processors import squad

BERT = "google-bert/bert-base-uncased"
GPT2 = "distilbert/distilgpt2"
PLAIN = "distilbert/distilbert-base-uncased"
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SQUAD = "distilbert/distilbert-base-cased-distilled-squad"

LOGIT_TOLERANCE = 1e-3
SCORE_TOLERANCE = 0.3

TEXTS = [
    "Paris is the [MASK] of France.",
    "a",
    "Don't panic: it's 3.14159, isn't it?  Write to no-one@example.org (or call +1-555-0100)!",
    "Naïve café owners in Zürich sell smørrebrød, straße maps and ﬁne wine.",
    "東京は日本の首都です。 Москва и 서울 too 🙂🚀",
    "def f(x):\n\treturn x**2  # squared\r\n\n   trailing spaces   ",
    "Antidisestablishmentarianism and pneumonoultramicroscopicsilicovolcanoconiosis<|endoftext|>",
    "The loom stood by the window, and all day the shuttle went to and fro. " * 9,
]

Item = TypeVar("Item")


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` items, from all over the sequence."""
    count = min(count, len(items))
    return [items[i * len(items) // count] for i in range(count)]


def download(name: str) -> str:
    snapshot_download(name, allow_patterns=["*.json", "*.txt", "model.safetensors"],
                      ignore_patterns=["*/*"])
    return name


class Check:
    """The program under test, and what has been found so far."""

    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.failures = 0

    def report(self, passed: bool, text: str) -> None:
        print(f"{'ok    ' if passed else 'FAILED'}  {text}", flush=True)
        self.failures += not passed

    def weft(self, *arguments: object) -> None:
        subprocess.run([self.options.weft, *map(str, arguments)], check=True, text=True,
                       capture_output=True,
                       env={**os.environ, "WEFT_DB": str(self.scratch / "weft.db")})

    def ask(self, job: str, model: str, **request: object) -> Any:
        """Runs a job of ask.lua."""
        asked, replied = self.scratch / "request.json", self.scratch / "reply.json"
        asked.write_text(json.dumps({"job": job, "model": model, **request}))
        self.weft("run", Path(__file__).with_name("ask.lua"), asked, replied)
        return json.loads(replied.read_text(encoding="utf-8"))

    def compare_scores(self, title: str, ours: float, theirs: float) -> None:
        self.report(abs(ours - theirs) <= SCORE_TOLERANCE,
                    f"{title}: weft {ours:.2f}, transformers {theirs:.2f}")


# Ids and logits

def logits_of(model: Any, ids: list[int]) -> torch.Tensor:
    """Flat, in the order of weft's dimensions."""
    output = model(torch.tensor([ids]))
    if "start_logits" in output:
        return torch.stack([output.start_logits, output.end_logits], dim=-1).flatten()
    return output.logits.flatten()


def compare_logits(check: Check, title: str, ours: str, theirs: str, model: Any) -> None:
    """weft reads the model `ours`. The peer has `model`, and the tokenizer of `theirs`."""
    file = check.scratch / "logits.f32"
    our_ids = check.ask("logits", ours, texts=TEXTS, to=str(file))
    their_ids = AutoTokenizer.from_pretrained(theirs)(TEXTS).input_ids
    wrong = [text for text, a, b in zip(TEXTS, our_ids, their_ids) if a != b]
    check.report(not wrong, f"{title}: {sum(map(len, their_ids))} token ids of {len(TEXTS)} texts"
                 + (f" differ for {wrong}" if wrong else " are the same"))
    if wrong:
        return
    their_logits = torch.cat([logits_of(model, ids) for ids in their_ids]).numpy()
    gap = numpy.abs(numpy.fromfile(file, dtype="<f4") - their_logits).max()
    check.report(gap <= LOGIT_TOLERANCE,
                 f"{title}: {their_logits.size:,} logits differ by at most {gap:.1e}")


def check_bert(check: Check) -> None:
    compare_logits(check, BERT, download(BERT), BERT, AutoModelForMaskedLM.from_pretrained(BERT))


def check_gpt2(check: Check) -> None:
    compare_logits(check, GPT2, download(GPT2), GPT2, AutoModelForCausalLM.from_pretrained(GPT2))


# Scores

def read_sentences(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def peer_classes(texts: list[str]) -> list[int]:
    tokenizer = AutoTokenizer.from_pretrained(SST2)
    model = AutoModelForSequenceClassification.from_pretrained(SST2)
    classes = [0] * len(texts)
    order = torch.tensor([len(ids) for ids in tokenizer(texts).input_ids]).argsort()
    for batch in order.split(32):
        inputs = tokenizer([texts[i] for i in batch], padding=True, return_tensors="pt")
        for i, best in zip(batch, model(**inputs).logits.argmax(dim=-1)):
            classes[i] = int(best)
    return classes


def check_sst2(check: Check) -> None:
    rows = spread(read_sentences(check.options.data / "sst2/dev.tsv"), check.options.sentences)
    texts = [row["sentence"] for row in rows]
    ours, theirs = check.ask("classes", download(SST2), texts=texts), peer_classes(texts)

    def accuracy(classes: list[int]) -> float:
        return 100 * sum(c == int(row["label"]) for c, row in zip(classes, rows)) / len(rows)

    differing = sum(a != b for a, b in zip(ours, theirs))
    check.compare_scores(f"SST-2, accuracy on {len(rows)} sentences, {differing} classed otherwise",
                         accuracy(ours), accuracy(theirs))


def peer_answers(questions: list[squad.SquadExample]) -> dict[str, str]:
    """By the library's own windows and search, at the published settings."""
    tokenizer = transformers.BertTokenizerLegacy.from_pretrained(SQUAD)
    model = AutoModelForQuestionAnswering.from_pretrained(SQUAD)
    windows = squad.squad_convert_examples_to_features(
        questions, tokenizer, max_seq_length=384, doc_stride=128, max_query_length=64,
        is_training=False, padding_strategy="do_not_pad", tqdm_enabled=False)
    results = []
    for window in windows:
        output = model(torch.tensor([window.input_ids]))
        results.append(squad.SquadResult(window.unique_id, output.start_logits[0].tolist(),
                                         output.end_logits[0].tolist()))
    return squad_metrics.compute_predictions_logits(
        questions, windows, results, n_best_size=20, max_answer_length=30, do_lower_case=False,
        output_prediction_file=None, output_nbest_file=None, output_null_log_odds_file=None,
        verbose_logging=False, version_2_with_negative=False, null_score_diff_threshold=0.0,
        tokenizer=tokenizer)


def check_squad(check: Check) -> None:
    every = squad.SquadV1Processor().get_dev_examples(str(check.options.data / "squad"),
                                                      "dev-v1.1-half.json")
    questions = spread(every, check.options.questions)
    given = check.ask("answers", download(SQUAD), questions=[q.question_text for q in questions],
                      passages=[q.context_text for q in questions])
    ours, theirs = dict(zip((q.qas_id for q in questions), given)), peer_answers(questions)
    differing = sum(ours[key] != theirs[key] for key in ours)
    our_scores, their_scores = (squad_metrics.squad_evaluate(questions, a) for a in (ours, theirs))
    for title, key in ("exact match", "exact"), ("F1", "f1"):
        check.compare_scores(
            f"SQuAD, {title} on {len(questions)} questions, {differing} answered otherwise",
            our_scores[key], their_scores[key])


# Folders that weft writes

def compare_folder(check: Check, title: str, folder: Path, source: str, loader: Any) -> None:
    """The peer reads the folder, and weft the model `source`."""
    model, found = loader.from_pretrained(folder, output_loading_info=True)
    faults = {kind: sorted(names) for kind, names in found.items() if names}
    check.report(not faults, f"{title}: transformers finds {faults or 'each weight, and no other'}")
    compare_logits(check, title, source, str(folder), model)


def check_export(check: Check) -> None:
    for name, loader in ((SST2, AutoModelForSequenceClassification),
                         (SQUAD, AutoModelForQuestionAnswering), (GPT2, AutoModelForCausalLM)):
        folder = check.scratch / Path(name).name
        check.ask("save", download(name), to=str(folder))
        compare_folder(check, f"{folder.name}, saved", folder, name, loader)
    questions, folder = check.scratch / "questions.json", check.scratch / "tuned"
    questions.write_text(json.dumps({"data": [{"paragraphs": [
        {"context": text, "qas": [{"id": i, "question": "How does it begin?",
                                   "answers": [{"text": text.split()[0], "answer_start": 0}]}]}
        for i, text in enumerate(TEXTS)]}]}))
    check.weft("train", "answer", "--init-checkpoint", download(PLAIN), "--data", questions,
               "--steps", 3, "--hparams", "batch_size=2", "--mode", "train")
    check.weft("train", "answer", "--mode", "export_only", "--to", folder)
    compare_folder(check, "a fine-tuned run, by export_only", folder, "last",
                   AutoModelForQuestionAnswering)


PARTS: dict[str, Callable[[Check], None]] = {
    "bert": check_bert, "gpt2": check_gpt2, "sst2": check_sst2, "squad": check_squad,
    "export": check_export,
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev checkpoints", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; or else all")
    parser.add_argument("--weft", default="build/weft", help="the program")
    parser.add_argument("--data", type=Path, default=os.environ.get("WEFT_DATA", "../shared/data"),
                        help="the folder that has sst2/ and squad/; by default $WEFT_DATA")
    parser.add_argument("--sentences", type=positive, default=sys.maxsize, help="of SST-2 (all)")
    parser.add_argument("--questions", type=positive, default=500, help="of SQuAD (500)")
    options = parser.parse_args()
    options.parts = options.parts or list(PARTS)
    for part in options.parts:
        if part not in PARTS:
            parser.error(f"there is no part '{part}'; there are {', '.join(PARTS)}")
        if part in ("sst2", "squad") and not (options.data / part).is_dir():
            parser.error(f"'{options.data}' has no folder {part}; set WEFT_DATA")
    return options


def main() -> int:
    options = read_options()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_grad_enabled(False)
    print(f"transformers {transformers.__version__}, PyTorch {torch.__version__}", flush=True)
    failures = 0
    for part in options.parts:
        with tempfile.TemporaryDirectory(prefix="weft-checkpoints-") as scratch:
            check = Check(options, Path(scratch))
            try:
                PARTS[part](check)
            except subprocess.CalledProcessError as error:
                check.report(False, f"{part}: weft ended with {error.returncode}: {error.stderr}")
            failures += check.failures
    print(f"{failures} failed" if failures else "all passed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
