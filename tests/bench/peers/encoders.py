"""Times a pretrained encoder in the transformers library, on every core.

usage: encoders.py load|single|classify|answer|tune PEER MODEL DATA COUNT

It does what ../encoders.lua does, on COUNT examples of DATA, and prints the seconds for
each. PEER is transformers, which takes batches as they come, or sorted, which groups them by
length. Either pads a batch only to its longest. Imports are not timed.
"""
import csv
import json
import os
import random
import statistics
import sys
import time
from typing import Any, Callable, Iterator

import torch
import transformers
from transformers import (AutoModelForPreTraining, AutoModelForQuestionAnswering,
                          AutoModelForSequenceClassification, AutoTokenizer)

BATCH = 32
WINDOW_BATCH = 8  # has less padding than 32
RUN = 8
GROUP = 50 * BATCH  # what the library's own group_by_length sorts at a time
OPTIONS = {"attn_implementation": "sdpa", "local_files_only": True}

Example = dict[str, Any]


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def read_sentences(path: str) -> list[dict[str, str]]:
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def read_questions(path: str, count: int) -> list[tuple[str, str]]:
    """Neighbours share a passage, so it takes runs of them from all over the file."""
    with open(path, encoding="utf-8") as file:
        articles = json.load(file)["data"]
    pairs = [(question["question"], passage["context"]) for article in articles
             for passage in article["paragraphs"] for question in passage["qas"]]
    return [pairs[i // RUN * (len(pairs) // (count // RUN)) + i % RUN] for i in range(count)]


def by_length(examples: list[Example]) -> list[Example]:
    return sorted(examples, key=lambda example: -len(example["input_ids"]))


def cut(examples: list[Example], size: int) -> list[list[Example]]:
    return [examples[first:first + size] for first in range(0, len(examples), size)]


class Task:
    def __init__(self, model: str, data: str, count: int, grouped: bool):
        self.name = model
        self.data = data
        self.count = count
        self.grouped = grouped
        self.tokenizer = AutoTokenizer.from_pretrained(model, local_files_only=True)

    def padded(self, ids: list[list[int]], size: int) -> Iterator[Example]:
        examples = [{"input_ids": row} for row in ids]
        for batch in cut(by_length(examples) if self.grouped else examples, size):
            yield self.tokenizer.pad(batch, return_tensors="pt")

    def sentences(self) -> list[str]:
        return [row["sentence"] for row in read_sentences(self.data)[:self.count]]

    @torch.inference_mode()
    def load(self) -> float:
        """The library maps the file and reads it later, so both sides also run one text."""
        def work() -> None:
            tokenizer = AutoTokenizer.from_pretrained(self.name, local_files_only=True)
            model = AutoModelForPreTraining.from_pretrained(self.name, **OPTIONS)
            model(**tokenizer("Paris is the [MASK] of France.", return_tensors="pt"))

        return seconds_of(work)

    @torch.inference_mode()
    def single(self) -> float:
        model = AutoModelForSequenceClassification.from_pretrained(self.name, **OPTIONS)

        def work(texts: list[str]) -> None:
            for text in texts:
                model(**self.tokenizer(text, return_tensors="pt")).logits.softmax(-1)

        texts = self.sentences()
        work(texts[:1])
        return seconds_of(lambda: work(texts)) / len(texts)

    @torch.inference_mode()
    def classify(self) -> float:
        model = AutoModelForSequenceClassification.from_pretrained(self.name, **OPTIONS)

        def work(texts: list[str]) -> None:
            for batch in self.padded(self.tokenizer(texts)["input_ids"], BATCH):
                model(**batch).logits.softmax(-1)

        texts = self.sentences()
        work(texts[:1])
        return seconds_of(lambda: work(texts)) / len(texts)

    @torch.inference_mode()
    def answer(self) -> float:
        """Stops at the logits, where weft also searches for the best answers."""
        model = AutoModelForQuestionAnswering.from_pretrained(self.name, **OPTIONS)

        def work(pairs: list[tuple[str, str]]) -> None:
            windows = self.tokenizer(*map(list, zip(*pairs)), max_length=384, stride=128,
                                     truncation="only_second", return_overflowing_tokens=True)
            for batch in self.padded(windows["input_ids"], WINDOW_BATCH):
                model(**batch)

        pairs = read_questions(self.data, self.count)
        work(pairs[:1])
        return seconds_of(lambda: work(pairs)) / len(pairs)

    def training_batches(self) -> list[list[Example]]:
        examples = [{"input_ids": self.tokenizer(row["sentence"])["input_ids"],
                     "labels": int(row["label"])}
                    for row in read_sentences(self.data)[:self.count]]
        random.shuffle(examples)
        if self.grouped:
            examples = [one for group in cut(examples, GROUP) for one in by_length(group)]
        batches = [batch for batch in cut(examples, BATCH) if len(batch) == BATCH]
        random.shuffle(batches)
        return batches

    def tune(self) -> float:
        """One epoch: the mean after the first step, as weft gives it."""
        model = AutoModelForSequenceClassification.from_pretrained(self.name, **OPTIONS).train()
        optimizer = torch.optim.AdamW(model.parameters(), 5e-5, fused=True)

        def step(batch: list[Example]) -> None:
            optimizer.zero_grad()
            model(**self.tokenizer.pad(batch, return_tensors="pt")).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1, foreach=True)
            optimizer.step()

        batches = self.training_batches()
        step(batches[0])
        return statistics.mean(seconds_of(lambda: step(batch)) for batch in batches[1:]) / BATCH


def main(arguments: list[str]) -> None:
    tasks = {"load": Task.load, "single": Task.single, "classify": Task.classify,
             "answer": Task.answer, "tune": Task.tune}
    if (len(arguments) != 5 or arguments[0] not in tasks
            or arguments[1] not in ("transformers", "sorted")):
        sys.exit(__doc__)
    name, peer, model, data, count = arguments
    random.seed(1)
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print("seconds:", tasks[name](Task(model, data, int(count), peer == "sorted")))


if __name__ == "__main__":
    main(sys.argv[1:])
