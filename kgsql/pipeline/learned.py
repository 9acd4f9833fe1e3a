"""All that training has learned, and its tables. Only numbers are stored, never code."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from kgsql.inference.calibration import Calibrator, Yardstick
from kgsql.inference.network import Network
from kgsql.inference.ranking import Ranker
from kgsql.learning.models import ComplEx, Model
from kgsql.learning.training import new_model
from kgsql.settings import Settings
from kgsql.store.database import Store, read_sql
from kgsql.store.graph import Array, Numbering, single_chunk


@dataclass(frozen=True)
class Learned:
    numbering: Numbering
    model_name: str
    model: Model
    squares: dict[str, Tensor]  # The optimiser's state, from which `refresh` goes on.
    ranker: Ranker
    calibrator: Calibrator | None

    def write(self, store: Store) -> None:
        model, calibrator = self.model, self.calibrator
        steps = model.factors() if isinstance(model, ComplEx) else model.steps
        _write_vectors(store, "entity", self.numbering.entities, vector=model.entities)
        _write_vectors(
            store,
            "relation",
            self.numbering.relations,
            vector=steps[0::2],
            inverse_vector=steps[1::2],
        )
        store.run(read_sql("views/embeddings"))
        parts: dict[str, Mapping[str, Tensor]] = {}
        parts |= {"model": dict(model.named_parameters()), "squares": self.squares}
        if self.ranker.network:
            parts["ranker"] = self.ranker.network.state_dict()
        if calibrator:
            parts["calibrator"] = calibrator.network.state_dict()
            parts["calibrated"] = {
                "relations": torch.tensor(calibrator.relations),
                "shifts": torch.tensor(calibrator.shifts),
            }
        rows = [
            (f"{part}.{name}", list(tensor.shape), _numbers(tensor).ravel())
            for part, named in parts.items()
            for name, tensor in named.items()
        ]
        store.clear("parameters")
        store.insert(
            "parameters", pa.table(list(zip(*rows, strict=True)), ["name", "shape", "numbers"])
        )
        summary = {"model": self.model_name, "eta": self.ranker.eta, "paper": self.ranker.paper}
        yardstick = calibrator and dataclasses.asdict(calibrator.yardstick)
        store.set_meta("learned", json.dumps(summary | {"yardstick": yardstick}))

    @staticmethod
    def read(store: Store, device: str) -> "Learned":
        summary = json.loads(store.meta("learned") or "{}")
        entities = single_chunk(store, "FROM kgsql_store.entity_embeddings ORDER BY rowid")
        relations = store.frame(
            "SELECT relation FROM kgsql_store.relation_embeddings ORDER BY rowid"
        )
        numbering = Numbering.from_ids(
            store, entities["entity"].to_numpy(), relations["relation"].to_numpy()
        )
        parts: dict[str, dict[str, Tensor]] = {}
        stored = store.frame("FROM kgsql_store.parameters")
        for name, shape, numbers in zip(*stored, strict=True):
            part, _, key = name.partition(".")
            parts.setdefault(part, {})[key] = numbers.to_torch().view(shape.to_list())
        vectors = torch.from_numpy(entities["vector"].to_numpy(writable=True))
        settings = Settings(model=summary["model"], device=device)
        model = new_model(settings, 0, len(relations), vectors.shape[1])
        model.load_state_dict(parts["model"], strict=False)
        model.entities = vectors.to(model.steps.device)
        ranker = Ranker(
            _network(parts["ranker"]) if "ranker" in parts else None,
            summary["eta"],
            summary["paper"],
        )
        calibrator = None
        if summary["yardstick"]:
            calibrated = parts["calibrated"]["relations"].bool().numpy()
            yardstick = Yardstick(**summary["yardstick"])
            shifts = parts["calibrated"]["shifts"].numpy()
            calibrator = Calibrator(_network(parts["calibrator"]), yardstick, calibrated, shifts)
        return Learned(numbering, summary["model"], model, parts["squares"], ranker, calibrator)

    def renumbered(self, numbering: Numbering, settings: Settings) -> "Learned":
        """For a changed graph. Its new entities and relations start as they would afresh."""
        entities = self.numbering.entity_rows(numbering.entities)
        relations = self.numbering.relation_rows(numbering.relations)
        steps = (2 * relations[:, None] + [0, 1]).ravel()
        model = new_model(settings, len(entities), len(relations), self.model.entities.shape[1])
        squares = {}
        for name, tensor in model.state_dict().items():
            rows = {"entities": entities, "steps": steps}.get(name, np.arange(len(tensor)))
            _carry(tensor, self.model.state_dict()[name], rows)
            squares[name] = _carry(
                torch.zeros(len(rows), *self.squares[name].shape[1:]), self.squares[name], rows
            )

        def moved(network: Network) -> Network:
            offsets = network.offsets.detach().transpose(0, 1)
            offsets = _carry(torch.zeros(len(steps), *offsets.shape[1:]), offsets, steps)
            return _network(network.state_dict() | {"offsets": offsets.transpose(0, 1)})

        ranker, calibrator = self.ranker, self.calibrator
        ranker = dataclasses.replace(ranker, network=ranker.network and moved(ranker.network))
        if calibrator:
            calibrated = calibrator.relations[relations] & (relations >= 0)
            calibrator = dataclasses.replace(
                calibrator, network=moved(calibrator.network), relations=calibrated
            )
        return Learned(numbering, self.model_name, model, squares, ranker, calibrator)


def _carry(new: Tensor, old: Tensor, rows: Array) -> Tensor:
    """Fill each row of `new` from that of `old`, unless it is negative."""
    kept = np.flatnonzero(rows >= 0)
    new[kept] = old[rows[kept]]
    return new


def _network(state: dict[str, Tensor]) -> Network:
    network = Network(len(state["centres"]), state["offsets"].shape[1])
    network.load_state_dict(state)
    return network


def _numbers(tensor: Tensor) -> Array:
    return tensor.detach().float().cpu().contiguous().numpy()


def _write_vectors(store: Store, kind: str, ids: Array, **vectors: Tensor) -> None:
    columns = {
        name: pa.FixedSizeListArray.from_arrays(_numbers(tensor).ravel(), tensor.shape[1])
        for name, tensor in vectors.items()
    }
    with store.using(kgsql_vectors=pa.table({kind: ids} | columns)):
        store.run(f"CREATE OR REPLACE TABLE kgsql_store.{kind}_embeddings AS FROM kgsql_vectors")
