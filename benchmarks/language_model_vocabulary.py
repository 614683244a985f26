"""The CPU time of a language model's training step, and of scoring, as its vocabulary grows.

python benchmarks/language_model_vocabulary.py
"""

import random
import time
from collections import Counter

import keras

import keras_treenlp as tn
from keras_treenlp.data.vocabulary import make_embedding
from keras_treenlp.models.language_model import LanguageModel

SIZES, STEPS, WORDS = (10_000, 200_000), 20, 16


def measure(size: int) -> None:
    recipe = tn.Recipe(task="pretrain", objective="language_model", seed=0)
    embedding = make_embedding(Counter(f"w{n}" for n in range(size)), recipe.embedding_dim + 1)
    model, generator = LanguageModel(embedding, recipe), random.Random(0)
    texts = [
        " ".join(f"w{int(size ** generator.random())}" for _ in range(WORDS))  # Zipf's law
        for _ in range(STEPS * recipe.batch_size)
    ]
    ends = []
    clock = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: ends.append(time.process_time())
    )
    model.compile()
    model.fit(texts, epochs=1, callbacks=[clock], verbose=0)
    model.score(texts[:1])
    start = time.process_time()
    model.score(texts[:100])
    step, text = (ends[-1] - ends[0]) / (len(ends) - 1), (time.process_time() - start) / 100
    print(f"{size:,} words: {1000 * step:.0f} ms per step, {1000 * text:.1f} ms to score a text")


if __name__ == "__main__":
    for size in SIZES:
        measure(size)
