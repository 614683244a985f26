"""A small language model that writes more texts like those of the training splits."""

import random
from collections.abc import Mapping, Sequence

import torch
import transformers

WRITER = "distilbert/distilgpt2"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
EPOCHS, BATCH_SIZE, LEARNING_RATE = 3, 64, 1e-4
MOST_TOKENS, TEXTS_AT_ONCE = 64, 8192
FEWEST_TEXTS = 6000  # A smaller kind of text is repeated, or the writer would not learn its style.


class Writer:
    """Learns to go on from the name of a kind of text with a text of that kind."""

    def __init__(self, texts: Mapping[str, Sequence[str]], name: str = WRITER) -> None:
        transformers.set_seed(0)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self._network = transformers.AutoModelForCausalLM.from_pretrained(name).to(DEVICE)
        self._end, lines = self._tokenizer.eos_token_id, []
        for kind, examples in texts.items():
            repeats = -(-FEWEST_TEXTS // len(examples))
            lines += [f"{kind}: {text}" for text in examples] * repeats
        self._fit([[*ids, self._end][:MOST_TOKENS] for ids in self._tokenizer(lines)["input_ids"]])

    def _fit(self, lines: list[list[int]]) -> None:
        network, starts = self._network.train(), range(0, len(lines), BATCH_SIZE)
        optimizer = torch.optim.AdamW(network.parameters(), LEARNING_RATE, fused=True)
        steps = EPOCHS * len(starts)
        schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 20, steps)
        for _ in range(EPOCHS):
            random.shuffle(lines)
            for start in starts:
                rows = [torch.tensor(line) for line in lines[start : start + BATCH_SIZE]]
                labels = torch.nn.utils.rnn.pad_sequence(rows, True, -100).to(DEVICE)
                with torch.autocast(DEVICE, torch.bfloat16):
                    loss = network(input_ids=labels.clamp(min=0), labels=labels).loss
                loss.backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
        network.eval().bfloat16()

    def write(self, kind: str, count: int) -> list[str]:
        """At most `count` texts, since repeats and those that do not end are dropped."""
        prompt, texts = self._tokenizer(f"{kind}:")["input_ids"], []
        for start in range(0, count, TEXTS_AT_ONCE):
            prompts = torch.tensor([prompt] * min(TEXTS_AT_ONCE, count - start), device=DEVICE)
            written = self._network.generate(
                prompts,
                attention_mask=torch.ones_like(prompts),
                do_sample=True,
                top_k=1000,
                max_length=MOST_TOKENS,
                pad_token_id=self._end,
            )
            ended = [ids[len(prompt) :] for ids in written.tolist() if ids[-1] == self._end]
            texts += self._tokenizer.batch_decode(ended, skip_special_tokens=True)
        return list(dict.fromkeys(" ".join(text.split()) for text in texts if text.strip()))
