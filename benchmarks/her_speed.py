"""Questions a second through HER's network: `python -m benchmarks.her_speed [--device cuda]`.

Needs only torch and numpy. Each batch is packed, sent to the device, scored and fetched.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray

from askwho.models.rankers.her.network import EMBEDDING, Batch, Network, choose_device, make_batch

# The ranker's sizes, which can't be imported without numba.
WIDTH, VECTOR, VOCABULARY = 70, 32, 8192
CANDIDATES, SENTENCES, WORDS = 200, 10, 12

Questions = tuple[list[NDArray[np.uint8]], list[NDArray[np.float32]], NDArray[np.int32], list[int]]


def random_network() -> Network:
    """One in which every part affects the scores about as much as after training."""
    network, random = Network(WIDTH, VECTOR, seed=0), np.random.default_rng(0)
    weights = network.weights()
    weights["text.embedding"] = np.zeros((VOCABULARY, EMBEDDING), np.float32)
    for name, spread in {
        "text.embedding": 1,
        "dense.head.weight": 0.3,
        "meeting.weight": 0.1,
    }.items():
        weights[name] = random.normal(0, spread, weights[name].shape).astype(np.float32)
    weights["dense.centre"] += 128
    network.adopt(weights)
    return network


def questions(count: int, sentences: int = SENTENCES) -> Questions:
    """Random ones, as `make_batch` takes them."""
    random = np.random.default_rng(count)
    features = random.integers(80, 176, (count, CANDIDATES, WIDTH + VECTOR), np.uint8)
    offsets = random.normal(0, 1, (count, CANDIDATES)).astype(np.float32)
    words = random.integers(1, VOCABULARY, (count * sentences, WORDS), np.int32)
    return list(features), list(offsets), words, [sentences] * count


def rate(score: Callable[[Batch], torch.Tensor], asked: Questions, device: torch.device) -> float:
    """The best of five runs of a fifth of a second."""
    best = 0.0
    for _ in range(5):
        start, done = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < 0.2:
            done += len(score(make_batch(*asked, device)).cpu())
        best = max(best, done / elapsed)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    device = choose_device(parser.parse_args().device)
    torch.set_num_threads(1)
    network = random_network().to(device)

    @torch.inference_mode()
    def eager(batch: Batch) -> torch.Tensor:
        return network.forward(batch).softmax(1)

    print(f"Questions a second on {device}, {CANDIDATES} candidates each\n")
    print("| Sentences | Batch | Served | Eager fp32 |\n|--:|--:|--:|--:|")
    for sentences in (1, SENTENCES):
        for count in (1, 32, 1024):
            asked = questions(count, sentences)
            served, plain = (rate(score, asked, device) for score in (network.infer, eager))
            print(f"| {sentences} | {count} | {served:,.0f} | {plain:,.0f} |")


if __name__ == "__main__":
    main()
