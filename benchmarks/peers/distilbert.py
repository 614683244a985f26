"""Labels texts with DistilBERT fine-tuned on SST-2, and prints one line of JSON."""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import torch
import transformers

NAME = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def main() -> None:
    parser = argparse.ArgumentParser(prog="run distilbert")
    parser.add_argument("texts", type=Path, help="a JSON list of batches of strings")
    batches = json.loads(parser.parse_args().texts.read_bytes())
    tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(NAME).eval()

    @torch.inference_mode()
    def label(texts: list[str]) -> list[int]:
        return (
            model(**tokenizer(texts, padding=True, return_tensors="pt"))
            .logits.argmax(1)
            .tolist()
        )

    for batch in batches[:3]:
        label(batch)
    labels, ends = [], [time.perf_counter()]
    for batch in batches:
        labels += label(batch)
        ends.append(time.perf_counter())
    report = {
        "trees_per_second": len(labels) / (ends[-1] - ends[0]),
        "median_ms": 1000 * np.median(np.diff(ends)),
        "p99_ms": 1000 * np.percentile(np.diff(ends), 99),
        "size_mb": sum(weight.nbytes for weight in model.parameters()) / 1e6,
        "positive": labels,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
