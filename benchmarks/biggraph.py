"""Print the facts a second at which PyTorch-BigGraph trains ComplEx, in its quickest epoch.

python benchmarks/biggraph.py FOLDER DIM NEGATIVES BATCH EPOCHS      (needs the `bench` extra)

It has a process to itself, because its settings fail to parse once PyKEEN is imported.
"""
# ruff: noqa: E402

import logging
import re
import sys
import tempfile
from contextlib import redirect_stdout
from logging.handlers import BufferingHandler
from pathlib import Path
from types import SimpleNamespace

import click
import torch
from harness import FOLDER, read_split

# It reads its own version through pkg_resources, which setuptools no longer has.
sys.modules.setdefault("pkg_resources", SimpleNamespace(resource_string=lambda *_: b"1.0.0"))

from torchbiggraph.config import parse_config
from torchbiggraph.converters.import_from_tsv import convert_input_data
from torchbiggraph.train import train


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.argument("sizes", type=int, nargs=4)
def main(folder, sizes):
    facts, (dim, negatives, batch, epochs) = read_split(folder, "train"), sizes
    with tempfile.TemporaryDirectory() as scratch:
        source, edges = Path(scratch, "train.tsv"), [f"{scratch}/edges"]
        facts.write_csv(source, separator="\t", include_header=False, quote_style="never")
        relation = {"name": "any", "lhs": "all", "rhs": "all", "operator": "complex_diagonal"}
        config = parse_config(
            {"entity_path": scratch, "edge_paths": edges, "checkpoint_path": f"{scratch}/model"}
            | {"entities": {"all": {"num_partitions": 1}}, "relations": [relation]}
            | {"dynamic_relations": True, "global_emb": False, "comparator": "dot"}
            | {"dimension": 2 * dim, "loss_fn": "softmax", "lr": 0.1, "batch_size": batch}
            | {"num_uniform_negs": negatives, "num_batch_negs": 0, "num_epochs": epochs}
            | {"workers": torch.get_num_threads(), "hogwild_delay": 0.0, "eval_fraction": 0.0}
        )
        with redirect_stdout(None):
            convert_input_data(
                config.entities, config.relations, scratch, edges, [source], 0, 2, 1,
                dynamic_relations=True,
            )  # fmt: skip
        logger, records = logging.getLogger("torchbiggraph"), BufferingHandler(10**6)
        logger.setLevel(logging.INFO)
        logger.addHandler(records)
        train(config)
    text = "\n".join(record.getMessage() for record in records.buffer)
    seconds = re.findall(r"Processed \d+ edges in ([\d.]+) s", text)
    click.echo(len(facts) / min(map(float, seconds)))


if __name__ == "__main__":
    main()
