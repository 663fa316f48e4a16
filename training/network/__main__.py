"""Trains the network into the package: `python -m training.network`. It takes about an hour on two cores.

Run `python -m training.network.blend` afterwards.
"""

from collections import Counter

import torch

from obedience_guard.objections.network.model import encoded, splitter
from training.network.encoder import Encoder
from training.network.examples import all_cases, families, is_kept
from training.network.export import export
from training.network.fitting import Example, fit
from training.network.vocabulary import small_tokenizer


def main() -> None:
    labelled = families(case for case in all_cases() if not is_kept(case))
    uses = Counter(
        text
        for family in labelled
        for text in {word.text for shown, _ in family for part in shown for word in part}
    )
    tokenizer_json, vocabulary = small_tokenizer(text for text, count in uses.items() if count > 1)
    split = splitter(tokenizer_json)
    examples = [[Example(encoded(shown, split), held) for shown, held in family] for family in labelled]
    print(f"{sum(map(len, examples)):,} examples in {len(examples):,} families", flush=True)
    torch.manual_seed(0)
    network = Encoder(vocabulary)
    fit(network, examples)
    export(network, tokenizer_json)


if __name__ == "__main__":
    main()
