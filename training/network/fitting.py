"""Fine-tunes the network. Twins stay in one batch, so that what they share cancels out."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from obedience_guard.objections.network.model import Row
from training.network.encoder import Encoder

BATCH = 16
RATE = 7e-5
NEW_RATE = 2e-3  # for the roles and links, which start from nothing
WARM_UP = 0.04
SMOOTHING = 0.02  # some labels are wrong, and some digests leave out what decides them


class Example(NamedTuple):
    rows: list[Row]
    held: bool


Family = Sequence[Example]


def tensors(inputs: Sequence[list[Row]]) -> torch.Tensor:
    """Tokens, roles and links, padded to one length."""
    padded = pad_sequence([torch.tensor(rows) for rows in inputs], batch_first=True)
    return functional.pad(padded, (0, 0, 0, -padded.shape[1] % 4)).permute(2, 0, 1)


def _batches(families: Sequence[Family], rng: random.Random) -> Iterator[list[Family]]:
    """Families of about the same length together."""
    batch: list[Family] = []
    for family in sorted(families, key=lambda each: max(len(e.rows) for e in each) + 6 * rng.random()):
        batch.append(family)
        if sum(map(len, batch)) >= BATCH:
            yield batch
            batch = []


def _loss(network: Encoder, batch: list[Family]) -> torch.Tensor:
    """The error on each example, and on how each held one ranks against its twins."""
    placed = sorted(
        ((e, n) for n, each in enumerate(batch) for e in each), key=lambda pair: len(pair[0].rows)
    )
    half = len(placed) // 2  # the shorter half runs apart, so that less is padding
    parts = filter(None, (placed[:half], placed[half:]))
    odds = torch.cat([network(*tensors([example.rows for example, _ in part])) for part in parts])
    held = torch.tensor([float(example.held) for example, _ in placed])
    family = torch.tensor([number for _, number in placed])
    twins = (family[:, None] == family) & (held[:, None] > held)
    ranking = functional.softplus(odds - odds[:, None])[twins].sum() / max(int(twins.sum()), BATCH // 2)
    targets = held * (1 - 2 * SMOOTHING) + SMOOTHING
    return functional.binary_cross_entropy_with_logits(odds, targets) + ranking / 2


def fit(network: Encoder, families: Sequence[Family], rng: random.Random) -> None:
    """Trains the network in place, in one pass, and prints its progress."""
    batches = list(_batches(families, rng))
    rng.shuffle(batches)
    new = [network.roles.weight, network.links.weight]
    old = [p for p in network.parameters() if p.requires_grad and all(p is not each for each in new)]
    groups = [{"params": old, "lr": RATE}, {"params": new, "lr": NEW_RATE}]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), eps=1e-6, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (WARM_UP * len(batches)), 1, 1.6 * (1 - step / len(batches)))
    )
    recent = 1.0
    for step, batch in enumerate(batches, 1):
        loss = _loss(network, batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_([*old, *new], 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        recent += (loss.item() - recent) / 50
        if step % 50 == 0:
            print(f"step {step:,} of {len(batches):,}: loss {recent:.3f}", flush=True)
