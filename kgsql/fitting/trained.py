"""The trained model, and its tables. Only numbers are stored, never code."""

import copy
import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional

from kgsql.errors import KgsqlError
from kgsql.features.block import Context, State
from kgsql.features.extractor import FeatureExtractor
from kgsql.graph.arrays import Array
from kgsql.graph.directions import BACKWARD, FORWARD, direct, is_backward
from kgsql.graph.vocabulary import Vocabulary
from kgsql.learning.models import ComplEx, Model
from kgsql.learning.training import new_model
from kgsql.scoring.assumptions import Assumptions
from kgsql.scoring.beliefs import Beliefs
from kgsql.scoring.calibration import Calibrator, Counts
from kgsql.scoring.missing import missing_shares
from kgsql.scoring.network import Network
from kgsql.scoring.reranker import Reranker
from kgsql.scoring.reviews import Corrections
from kgsql.settings import Settings
from kgsql.store.database import Store, read_sql

_NETWORKS = ("network", "inductive")  # Of the reranker, and of the calibrator.
_BY_RELATION = ("frequencies", "retained", "in_whole_graph")  # Of the calibrator.


@dataclass(frozen=True)
class TrainedModel:
    vocabulary: Vocabulary
    model_name: str
    embedding: Model
    adagrad: dict[str, Tensor]  # The optimiser's state, from which `refresh` goes on.
    features: tuple[str, ...]  # The names of the networks' inputs.
    block_states: dict[str, State]
    directions: Array  # The directed relation along which each relation was calibrated.
    reranker: Reranker
    calibrator: Calibrator | None

    def beliefs(
        self, context: Context, assumptions: Assumptions, corrections: Corrections
    ) -> Beliefs:
        """The model at work on a graph."""
        extractor = FeatureExtractor(context, self.block_states)
        if extractor.names != self.features:
            raise KgsqlError(
                "The stored model was trained with other features than this kgsql has. "
                "Renew it with `kgsql train`."
            )
        return dataclasses.replace(self.beliefs_of(extractor, assumptions), corrections=corrections)

    def beliefs_of(self, extractor: FeatureExtractor, assumptions: Assumptions) -> Beliefs:
        missing = missing_shares(self.calibrator, assumptions.missing, assumptions.empty_cells)
        return Beliefs(
            extractor, self.directions, self.reranker, self.calibrator, missing, assumptions.copies
        )

    def write(self, store: Store) -> None:
        model, calibrator = self.embedding, self.calibrator
        directed = model.factors() if isinstance(model, ComplEx) else model.relations
        _write_vectors(store, "entity", self.vocabulary.entities, vector=model.entities)
        vectors = {"vector": directed[FORWARD], "inverse_vector": directed[BACKWARD]}
        _write_vectors(store, "relation", self.vocabulary.relations, **vectors)
        store.run(read_sql("views/embeddings"))
        parts: dict[str, Mapping[str, Tensor | Array]] = {
            "embedding": dict(model.named_parameters()),
            "adagrad": self.adagrad,
            "relations": {"backward": is_backward(self.directions)},
        }
        parts |= {f"block:{name}": state for name, state in self.block_states.items()}
        for scorer, holder in (("reranker", self.reranker), ("calibrator", calibrator)):
            for kind in _NETWORKS:
                if network := getattr(holder, kind, None):
                    parts[f"{scorer}_{kind}"] = network.state_dict()
        if calibrator:
            parts["counts"] = calibrator.counts._asdict()
            parts["by_relation"] = {name: getattr(calibrator, name) for name in _BY_RELATION}
        rows = [
            (f"{part}.{name}", list(tensor.shape), _numbers(tensor).ravel())
            for part, named in parts.items()
            for name, tensor in named.items()
        ]
        store.clear("parameters")
        columns = list(zip(*rows, strict=True))
        store.insert("parameters", pa.table(columns, ["name", "shape", "numbers"]))
        summary: dict[str, object] = {"model": self.model_name, "features": self.features}
        summary |= {"eta": self.reranker.eta, "paper": self.reranker.paper}
        store.set_meta("model", json.dumps(summary | {"own": calibrator and calibrator.own}))

    @staticmethod
    def read(store: Store, device: str) -> "TrainedModel":
        summary = json.loads(store.meta("model") or "{}")
        # One Arrow batch, whose vectors PyTorch can share.
        result = store.connection.sql("FROM kgsql_store.entity_embeddings ORDER BY rowid")
        entities = pl.DataFrame(result.to_arrow_table(batch_size=2**31 - 1))
        relations = store.frame(
            "SELECT relation FROM kgsql_store.relation_embeddings ORDER BY rowid"
        )
        ids = entities["entity"].to_numpy(), relations["relation"].to_numpy()
        parts: dict[str, dict[str, Tensor]] = {}
        for name, shape, numbers in zip(*store.frame("FROM kgsql_store.parameters"), strict=True):
            part, _, key = name.partition(".")
            parts.setdefault(part, {})[key] = numbers.to_torch().view(shape.to_list())
        vectors = torch.from_numpy(entities["vector"].to_numpy(writable=True))
        settings = Settings(model=summary["model"], device=device)
        model = new_model(settings, 0, len(relations), vectors.shape[1])
        model.load_state_dict(parts["embedding"], strict=False)
        model.entities = vectors.to(model.relations.device)
        arrays = {part: {k: t.numpy() for k, t in named.items()} for part, named in parts.items()}

        def networks(scorer: str) -> dict[str, Any]:
            stored = (kind for kind in _NETWORKS if f"{scorer}_{kind}" in parts)
            return {kind: Network.of(parts[f"{scorer}_{kind}"]) for kind in stored}

        calibrator = None
        if counts := arrays.get("counts"):
            others: dict[str, Any] = arrays["by_relation"] | networks("calibrator")
            calibrator = Calibrator(counts=Counts(**counts), own=summary["own"], **others)
        return TrainedModel(
            vocabulary=Vocabulary.from_ids(store, *ids),
            model_name=summary["model"],
            embedding=model,
            adagrad=parts["adagrad"],
            features=tuple(summary["features"]),
            block_states={p.removeprefix("block:"): a for p, a in arrays.items() if ":" in p},
            directions=direct(np.arange(len(relations)), arrays["relations"]["backward"] > 0),
            reranker=Reranker(eta=summary["eta"], paper=summary["paper"], **networks("reranker")),
            calibrator=calibrator,
        )

    def extended(self, store: Store) -> "TrainedModel":
        """With a row, and a vector of zeros, for each entity that has come since training."""
        old, vectors = self.vocabulary, self.embedding.entities
        now = Vocabulary.of(store, derived=False).entities
        entities = np.concatenate([old.entities, now[old.entity_rows(now) < 0]])
        embedding = copy.deepcopy(self.embedding)
        embedding.entities = functional.pad(vectors, (0, 0, 0, len(entities) - len(vectors)))
        vocabulary = Vocabulary.from_ids(store, entities, old.relations)
        return dataclasses.replace(self, vocabulary=vocabulary, embedding=embedding)

    def renumbered(
        self, vocabulary: Vocabulary, directions: Array, settings: Settings
    ) -> "TrainedModel":
        """For a changed graph. New entities and relations start as they would afresh.

        Only those relations take the new `directions`. The blocks' states are left to the caller.
        """
        entities = self.vocabulary.entity_rows(vocabulary.entities)
        relations = self.vocabulary.relation_rows(vocabulary.relations)
        directed = direct(relations[:, None], np.array([False, True])).ravel()
        model = new_model(settings, len(entities), len(relations), self.embedding.entities.shape[1])
        adagrad = {}
        for name, tensor in model.state_dict().items():
            rows = {"entities": entities, "relations": directed}.get(name, np.arange(len(tensor)))
            kept = np.flatnonzero(rows >= 0)
            tensor[kept] = self.embedding.state_dict()[name][rows[kept]]
            adagrad[name] = torch.from_numpy(_carried(_numbers(self.adagrad[name]), rows))

        def moved(scorer: Reranker | Calibrator) -> dict[str, Any]:
            networks = {}
            for kind in _NETWORKS if scorer.network else ():
                state = getattr(scorer, kind).state_dict()
                offsets = torch.from_numpy(_carried(_numbers(state["offsets"]), directed))
                networks[kind] = Network.of(state | {"offsets": offsets})
            return networks

        reranker, calibrator = self.reranker, self.calibrator
        if calibrator:
            counts = Counts(*(_carried(count, relations) for count in calibrator.counts))
            others = moved(calibrator)
            others |= {n: _carried(getattr(calibrator, n), relations) for n in _BY_RELATION}
            calibrator = dataclasses.replace(calibrator, counts=counts, **others)
        backward = np.where(
            relations >= 0, is_backward(self.directions)[relations], is_backward(directions)
        )
        return dataclasses.replace(
            self,
            vocabulary=vocabulary,
            embedding=model,
            adagrad=adagrad,
            directions=direct(np.arange(len(relations)), backward),
            reranker=dataclasses.replace(reranker, **moved(reranker)),
            calibrator=calibrator,
        )


def _carried(old: Array, rows: Array) -> Array:
    """Those rows of `old`, with zeros for a negative one."""
    new = old[rows.clip(min=0)]
    new[rows < 0] = 0
    return new


def _numbers(tensor: Tensor | Array) -> Array:
    return torch.as_tensor(tensor).detach().float().cpu().contiguous().numpy()


def _write_vectors(store: Store, kind: str, ids: Array, **vectors: Tensor) -> None:
    columns = {
        name: pa.FixedSizeListArray.from_arrays(_numbers(tensor).ravel(), tensor.shape[1])
        for name, tensor in vectors.items()
    }
    with store.using(kgsql_vectors=pa.table({kind: ids} | columns)):
        store.run(f"CREATE OR REPLACE TABLE kgsql_store.{kind}_embeddings AS FROM kgsql_vectors")
