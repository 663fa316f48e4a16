"""The network: DeBERTa's layers, with inputs for who said each word and how it relates to the call.

It gives the same results as the `transformers` model that it starts from, at about half the cost on short
texts, since it works out only the relative positions that a text can have.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForSequenceClassification
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

from obedience_guard.objections.network.digest import LINKS, ROLES
from obedience_guard.objections.network.model import TOKENS

BASE = "cross-encoder/nli-deberta-v3-xsmall"
REVISION = "a150876415327c80daeff35ca6f68f5ed8cf5c24"
FROZEN = 3  # the lowest layers are left as they are, which saves a fifth of the time
HEADS, HEAD_SIZE = 6, 64
SCALE = (3 * HEAD_SIZE) ** -0.5


def _by_head(states: Tensor) -> Tensor:
    return states.reshape(states.shape[0], -1, HEADS, HEAD_SIZE).transpose(1, 2)


def _by_distance(scores: Tensor) -> Tensor:
    """Turns a score for each word and distance into one for each pair of words, by shifting the rows."""
    batch, _, length, width = scores.shape
    shifted = scores.flatten(2)[:, :, length - 1 : length - 1 + length * (width - 1)]
    return shifted.reshape(batch, HEADS, length, width - 1)[..., :length]


class Encoder(nn.Module):
    """Gives the log-odds that a call should be held. `vocabulary` lists the base model's tokens to keep."""

    def __init__(self, vocabulary: Sequence[int]) -> None:
        super().__init__()
        base = AutoModelForSequenceClassification.from_pretrained(BASE, revision=REVISION).float()
        embeddings, encoder = base.deberta.embeddings, base.deberta.encoder
        self.words = nn.Embedding.from_pretrained(
            embeddings.word_embeddings.weight[list(vocabulary)].detach()
        )
        self.norm, self.layers, self.pooler = embeddings.LayerNorm, encoder.layer, base.pooler.dense
        self.norm.requires_grad_(False)
        self.layers[:FROZEN].requires_grad_(False)
        buckets = make_log_bucket_position(torch.arange(-TOKENS, TOKENS + 1), 256, 512).long() + 256
        self.register_buffer("distances", encoder.get_rel_embedding()[buckets].detach())
        size = self.words.embedding_dim
        self.roles, self.links = nn.Embedding(len(ROLES), size), nn.Embedding(len(LINKS), size)
        nn.init.zeros_(self.roles.weight)
        nn.init.zeros_(self.links.weight)
        # It starts from how much the conversation contradicts the call.
        self.head, contradiction = nn.Linear(size, 1), torch.tensor([[1.0, -0.5, -0.5]]) / 4
        self.head.weight.data = (contradiction @ base.classifier.weight).detach()
        self.head.bias.data.zero_()

    def _positions(self, project: nn.Module, distances: Tensor, near: slice) -> Tensor:
        if torch.onnx.is_in_onnx_export():  # in this order, the runtime projects them only once
            return _by_head(project(distances[None])).transpose(2, 3)[..., near]
        return _by_head(project(distances[None, near])).transpose(2, 3)

    def forward(self, tokens: Tensor, roles: Tensor, links: Tensor) -> Tensor:
        states, length = self.norm(self.words(tokens)), tokens.shape[1]
        padding = (tokens == 0)[:, None, None, :] * -1e4
        near, backward = slice(TOKENS - length + 1, TOKENS + length + 1), self.distances.flip(0)
        for number, layer in enumerate(self.layers):
            if number == FROZEN:
                states = states + self.roles(roles) + self.links(links)
            attention, output = layer.attention.self, layer.attention.output
            queries = _by_head(attention.query_proj(states)) * SCALE
            keys, values = _by_head(attention.key_proj(states)), _by_head(attention.value_proj(states))
            position_keys = self._positions(attention.key_proj, backward, near)
            position_queries = self._positions(attention.query_proj, self.distances, near) * SCALE
            scores = queries @ keys.transpose(2, 3) + padding
            scores = scores + _by_distance(queries @ position_keys)
            scores = scores + _by_distance(keys @ position_queries).transpose(2, 3)
            read = (scores.softmax(-1) @ values).transpose(1, 2).flatten(2)
            if number == len(self.layers) - 1:  # only the first token is used from here on
                read, states = read[:, :1], states[:, :1]
            states = output.LayerNorm(states + output.dense(read))
            wide = functional.gelu(layer.intermediate.dense(states))
            states = layer.output.LayerNorm(states + layer.output.dense(wide))
        return self.head(functional.gelu(self.pooler(states[:, 0])))[:, 0]
