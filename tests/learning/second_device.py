"""A second device for machines with no GPU. It computes on the CPU, and is as strict as CUDA.

Its tensors say that they are on `meta`. An operation that mixes them with the CPU's fails, unless
CUDA allows it: a copy, a CPU scalar, or CPU indices into a tensor on the device.
"""

from collections import Counter

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = torch.device("meta")
INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}


class Elsewhere(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, content):
        content = content.resolve_conj()
        layout = content.shape, content.stride(), content.storage_offset()
        self = cls._make_wrapper_subclass(cls, *layout, dtype=content.dtype, device=DEVICE)
        self.content = content
        return self

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        raise AssertionError("The tensor has outlived its SecondDevice.")

    def tolist(self):
        return self.cpu().tolist()

    def __deepcopy__(self, memo):
        twin = self.detach().clone().requires_grad_(self.requires_grad)
        twin._is_param = getattr(self, "_is_param", False)
        return twin

    def __repr__(self):
        return f"Elsewhere({self.content})"


class SecondDevice(TorchDispatchMode):
    """`uploads` counts the copies from the CPU, by operation."""

    def __init__(self):
        super().__init__()
        self.uploads, self.literals = Counter(), _Literals()

    def __enter__(self):
        self.literals.__enter__()
        return super().__enter__()

    def __exit__(self, *error):
        super().__exit__(*error)
        self.literals.__exit__(*error)

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), operation.overloadpacket.__name__
        tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        there = any(isinstance(x, Elsewhere) for x in tensors)
        here = [x for x in tensors if not isinstance(x, Elsewhere) and x.dim()]
        if there and here and name != "copy_":
            indices = args[1] if name in INDEXING and isinstance(args[0], Elsewhere) else ()
            if not all(any(x is index for index in indices) for x in here):
                raise RuntimeError(f"{operation} mixes two devices")
        if kwargs.get("device"):
            there, kwargs["device"] = kwargs["device"] == DEVICE, torch.device("cpu")
        if there and here:
            self.uploads[name] += 1
        contents, kwargs = tree_map_only(Elsewhere, lambda x: x.content, (args, kwargs))
        result = operation(*contents, **kwargs)
        if result is not None and name.endswith("_"):
            return args[0]
        return tree_map_only(torch.Tensor, Elsewhere, result) if there else result


class _Literals(TorchFunctionMode):
    """PyTorch would drop the numbers of a literal that is made on `meta`."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == DEVICE:
            return function(*args, **kwargs | {"device": None}).to(DEVICE)
        if function is torch.Tensor.__setitem__ and isinstance(args[2], int | float):
            args = *args[:2], torch.tensor(args[2], dtype=args[0].dtype).to(args[0].device)
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
            indices = tree_map_only(np.ndarray, torch.tensor, args[1])
            args = args[0], indices, *args[2:]
        return function(*args, **kwargs)
