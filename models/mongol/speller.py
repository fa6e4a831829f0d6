"""A small BiLSTM that spells an unlisted Cyrillic word, by giving each letter a chunk of traditional ones."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from .letter_alignment import align_letters
from .pairs import Pairs

_ALPHABET = "абвгдеёжзийклмноөпрстуүфхцчшщъыьэюя"
_NAMES_LEARNT = 30_000
_RAREST_CHUNK = 5
_EPOCHS = 5
_BATCH_WORDS = 96
_WIDTH = 128


class Speller(nn.Module):
    """A name is given in capitals: its letters have embeddings of their own, as names are typed differently."""

    def __init__(self, chunks: Sequence[str]) -> None:
        super().__init__()
        self.chunks = list(chunks)
        self.letters = nn.Embedding(len(_ALPHABET), 48)
        self.cases = nn.Embedding(2, 48)
        self.reader = nn.LSTM(48, _WIDTH, batch_first=True, bidirectional=True)
        self.chooser = nn.Sequential(nn.Linear(2 * _WIDTH, 192), nn.ReLU(), nn.Linear(192, len(chunks)))

    def forward(self, words: Sequence[str]) -> Tensor:
        """Scores [word, letter, chunk] for words of one length."""
        letters = torch.tensor([[_ALPHABET.index(letter) for letter in word.lower()] for word in words])
        cases = torch.tensor([[int(word.isupper())] for word in words])
        scores: Tensor = self.chooser(self.reader(self.letters(letters) + self.cases(cases))[0])
        return scores

    @torch.inference_mode()
    def spell(self, words: Sequence[str]) -> dict[str, str]:
        """A word of silent letters alone gets an i, so that no spelling is empty."""
        return {
            word: "".join(self.chunks[chunk] for chunk in chosen).replace("--", "-").strip("-_") or "i"
            for batch in _batches(words)
            for word, chosen in zip(batch, self(batch).argmax(-1).tolist(), strict=True)
        }


def train_speller(pairs: Pairs, seed: int = 0) -> Speller:
    draw = random.Random(seed)
    torch.manual_seed(seed)
    names = draw.sample(list(pairs.names.items()), min(_NAMES_LEARNT, len(pairs.names)))
    examples = [*pairs.words.items(), *((name.upper(), spelled) for name, spelled in names)]
    alignments = align_letters([(word.lower(), spelled) for word, spelled in examples])
    counts = Counter(chunk for chunks in alignments for chunk in chunks or ())
    ids = {chunk: index for index, chunk in enumerate(sorted(c for c in counts if counts[c] >= _RAREST_CHUNK))}
    targets = {
        word: [ids[chunk] for chunk in chunks]
        for (word, _), chunks in zip(examples, alignments, strict=True)
        if chunks and all(chunk in ids for chunk in chunks)
    }

    speller = Speller(list(ids))
    epochs = (list(_batches(draw.sample(list(targets), len(targets)))) for _ in range(_EPOCHS))
    batches = [batch for epoch in epochs for batch in draw.sample(epoch, len(epoch))]
    optimiser = torch.optim.AdamW(speller.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.008, len(batches), pct_start=0.1)
    for batch in batches:
        wanted = torch.tensor([targets[word] for word in batch])
        loss = nn.functional.cross_entropy(speller(batch).flatten(0, 1), wanted.flatten(), reduction="sum")
        optimiser.zero_grad()
        torch.autograd.backward(loss / _BATCH_WORDS)
        optimiser.step()
        schedule.step()
    return speller


def _batches(words: Sequence[str]) -> Iterator[list[str]]:
    by_length = defaultdict(list)
    for word in words:
        by_length[len(word)].append(word)
    for group in by_length.values():
        for start in range(0, len(group), _BATCH_WORDS):
            yield group[start : start + _BATCH_WORDS]
