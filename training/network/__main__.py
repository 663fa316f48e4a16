"""Trains the network for one round, and writes it into the package.

    python -m training.network [WRITER... --recall SHARE]

A round is one pass over the examples, at about 700 a minute on two cores. It goes on from the last round,
which is kept in `build/`. Naming writers favours their families: only a share of the rest is recalled.
Run `python -m training.network.blend` after the last round.
"""

import argparse
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import torch

from obedience_guard.objections.network.digest import Digest
from obedience_guard.objections.network.model import encoded, splitter
from training.network.encoder import Encoder
from training.network.examples import all_cases, families, family_of, is_kept
from training.network.export import export
from training.network.fitting import Example, fit
from training.network.vocabulary import small_tokenizer

LAST_ROUND = Path(__file__).parents[2] / "build" / "network.pt"


def untrained(labelled: Sequence[Sequence[tuple[Digest, bool]]]) -> tuple[Encoder, str]:
    """The base model and its tokenizer's JSON, with the tokens that these families need."""
    uses = Counter(
        text
        for family in labelled
        for text in {word.text for shown, _ in family for part in shown for word in part}
    )
    tokenizer_json, vocabulary = small_tokenizer(text for text, count in uses.items() if count > 1)
    torch.manual_seed(0)
    return Encoder(vocabulary), tokenizer_json


def after_last_round() -> tuple[Encoder, str]:
    weights, tokenizer_json = torch.load(LAST_ROUND)
    network = Encoder(range(len(weights["words.weight"])))
    network.load_state_dict(weights)
    return network, tokenizer_json


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("writers", nargs="*")
    parser.add_argument("--recall", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    def is_wanted(writer: str, family: str) -> bool:
        chance = random.Random(f"{options.seed} {writer} {family}").random()
        return writer in options.writers or chance < options.recall

    labelled = families(case for case in all_cases() if not is_kept(case) and is_wanted(*family_of(case)))
    network, tokenizer_json = after_last_round() if LAST_ROUND.exists() else untrained(labelled)
    split = splitter(tokenizer_json)
    examples = [[Example(encoded(shown, split), held) for shown, held in family] for family in labelled]
    print(f"{sum(map(len, examples)):,} examples in {len(examples):,} families", flush=True)
    fit(network, examples, random.Random(options.seed))
    LAST_ROUND.parent.mkdir(exist_ok=True)
    torch.save((network.state_dict(), tokenizer_json), LAST_ROUND)
    export(network, tokenizer_json)


if __name__ == "__main__":
    main()
