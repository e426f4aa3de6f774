"""Fit the embedded reader, and write the folder of weights that it loads.

python -m training.reader.fit DATA_FOLDER BASE_FOLDER OUT_FOLDER --steps N

docs/embedded-reader.md gives the commands that made the weights. A GPU is used where there is one.
"""

import argparse
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from onnxruntime.quantization import quant_pre_process, quantize_dynamic
from tokenizers import Tokenizer
from torch import Tensor

from medstress.reading.embedded.passage import PAD, Skimmer, sentences
from medstress.reading.embedded.reader import OUTPUTS
from training.reader import corpus
from training.reader.encoder import Encoder
from training.reader.recombine import Recombiner
from training.reader.skim import fit_skimmer, overlap

BATCH = 16
#: Passages are shorter in fitting than in use, for speed. The encoder knows only relative places.
FITTING_TOKENS = 224
LEARNING_RATE = 1.2e-4
WARMING_STEPS, COOLING_STEPS = 20, 300
#: The share of each label's probability that is spread over the others, against overconfidence.
SMOOTHING = 0.03
POINTING_WEIGHT = 0.3


@dataclass(frozen=True, slots=True)
class Row:
    tokens: list[int]
    #: Its place in `OUTPUTS`.
    output: int
    #: The tokens of the sentence that gives the decision, where that is known.
    pointed: list[slice]


def row_of(example: corpus.Example, skimmer: Skimmer) -> Row:
    passage = skimmer.passage(example.query, sentences(example.reply), FITTING_TOKENS)
    pointed = [place for text, place in passage.places.items() if overlap(text, example.sentence)]
    return Row(passage.tokens, OUTPUTS.index((example.kind, example.label)), pointed)


def batches(source: Recombiner) -> Iterator[list[Row]]:
    """Rows of like length go together, so that little is padding."""
    while True:
        rows = [row_of(source.draw(), source.skimmer) for _ in range(10 * BATCH)]
        rows.sort(key=lambda row: len(row.tokens))
        for start in source.random.sample(range(0, len(rows), BATCH), 10):
            yield rows[start : start + BATCH]


def loss_of(encoder: Encoder, batch: list[Row], device: str) -> Tensor:
    length = -(-max(len(row.tokens) for row in batch) // 8) * 8
    tokens = np.full((len(batch), length), PAD)
    pointed = np.zeros(tokens.shape, dtype=bool)
    for place, row in enumerate(batch):
        tokens[place, : len(row.tokens)] = row.tokens
        for span in row.pointed:
            pointed[place, span] = True
    own = np.array([[kind == OUTPUTS[row.output][0] for kind, _ in OUTPUTS] for row in batch])
    target = SMOOTHING * own / own.sum(1, keepdims=True)
    target[range(len(batch)), [row.output for row in batch]] += 1 - SMOOTHING
    # Where no sentence is marked, attention anywhere is right.
    pointed[~pointed.any(1)] = True

    ids, allowed, wanted, marked = (
        torch.from_numpy(array).to(device, non_blocking=True)
        for array in (tokens, own, target, pointed)
    )
    with torch.autocast(device, torch.bfloat16):
        logits, attention = encoder(ids)
    deciding = -(logits.float().masked_fill(~allowed, -1e4).log_softmax(1) * wanted).sum(1)
    pointing = -attention.float().log_softmax(1).masked_fill(~marked, -1e4).logsumexp(1)
    loss: Tensor = (deciding + POINTING_WEIGHT * pointing).mean()
    return loss


def train(encoder: Encoder, source: Recombiner, steps: int) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    encoder.to(device).train()
    heads = [*encoder.attend.parameters(), *encoder.decide.parameters()]
    groups = [{"params": encoder.layers.parameters()}, {"params": heads, "lr": 8 * LEARNING_RATE}]
    optimizer = torch.optim.AdamW(groups, LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / WARMING_STEPS, (steps - step) / COOLING_STEPS, 1)
    )
    for step, batch in enumerate(islice(batches(source), steps)):
        loss = loss_of(encoder, batch, device)
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(encoder.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        if step % 50 == 0:
            print(f"step {step} of {steps}: loss {loss.item():.3f}", flush=True)
    encoder.cpu().eval()


def export(encoder: torch.nn.Module, path: Path) -> None:
    with TemporaryDirectory() as folder:
        whole = Path(folder) / "encoder.onnx"
        torch.onnx.export(
            encoder,
            (torch.ones((1, 24), dtype=torch.int64),),
            whole,
            input_names=["tokens"],
            output_names=["logits", "attention"],
            dynamic_axes={"tokens": {1: "length"}, "attention": {1: "length"}},
            opset_version=17,
            dynamo=False,
        )
        # Without this, a matrix that is used twice would stay at full width.
        quant_pre_process(whole, whole, skip_symbolic_shape=True)
        # Seven bits, because products of eight overflow on processors without VNNI.
        quantize_dynamic(whole, path, ["MatMul", "Gather"], per_channel=True, reduce_range=True)


def fit(
    *,
    data: Path,
    base: Path,
    out: Path,
    start: Path | None,
    steps: int,
    seed: int,
) -> None:
    torch.manual_seed(seed)
    tokenizer = Tokenizer.from_file(str(base / "tokenizer.json"))
    examples = [example for example in corpus.labelled(data) if not example.held_out]
    parts, plain, drugs = corpus.parts(), corpus.plain_text(data), corpus.drug_names(data)
    skimmer = fit_skimmer(
        examples,
        parts=parts,
        plain=plain,
        tokenize=cache(lambda text: tokenizer.encode(text).ids),
        vocabulary=tokenizer.get_vocab_size(),
    )
    source = Recombiner(examples, parts=parts, plain=plain, drugs=drugs, skimmer=skimmer, seed=seed)

    encoder = Encoder(base)
    if start:
        encoder.load_state_dict(torch.load(start / "state.pt", weights_only=True))
    train(encoder, source, steps)

    out.mkdir(parents=True, exist_ok=True)
    torch.save(encoder.state_dict(), out / "state.pt")
    export(encoder, out / "encoder.onnx")
    shutil.copy(base / "tokenizer.json", out)
    weights = {kind: np.array(row, dtype=np.float16) for kind, row in skimmer.weights.items()}
    np.savez_compressed(out / "skimmer.npz", allow_pickle=False, **weights)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Fit the embedded reader.")
    for name in ("data", "base", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--start", type=Path, help="the folder of an earlier stage")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--seed", type=int, default=0)
    fit(**vars(parser.parse_args()))
