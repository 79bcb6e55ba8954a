"""A stand-in for a GPU. It computes on the CPU, but refuses what CUDA would: mixed devices, and NumPy on its tensors.

Python imports this file at start-up when its folder is on PYTHONPATH, so it reaches commands and notebooks' kernels.
"""

import threading

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

FLOAT_ONLY = {"matmul", "mm", "addmm", "addmm_", "inner"}


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    device = property(lambda self: torch.device("cuda", 0))
    is_cuda = property(lambda self: True)
    is_cpu = property(lambda self: False)

    def numpy(self, *arguments, **options):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")

    __array__ = numpy


def names_gpu(place):
    return isinstance(place, OnGpu) or (isinstance(place, str | torch.device) and str(place).startswith("cuda"))


def marked(result):
    for tensor in tree_leaves(result):
        if type(tensor) is torch.Tensor:
            tensor.__class__ = OnGpu
    return result


def moved(tensor, arguments, options):
    """`Tensor.to`."""
    places = [it for it in (*arguments, *options.values()) if isinstance(it, str | torch.device | torch.Tensor)]
    to_gpu = names_gpu(places[0] if places else tensor)
    kinds = [getattr(it, "dtype", it) for it in (*arguments, *options.values())]
    dtype = next((kind for kind in kinds if isinstance(kind, torch.dtype)), tensor.dtype)
    result = torch.Tensor.to(tensor, dtype, copy=to_gpu != isinstance(tensor, OnGpu))
    return marked(result) if to_gpu else result


class Rules(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = dict(options or {}), getattr(function, "__name__", "")
        if name == "to":
            return moved(arguments[0], arguments[1:], options)
        if name == "cpu":
            return moved(arguments[0], ["cpu"], {})
        if name == "device":
            return function(*arguments, **options)
        if names_gpu(options.get("device")):
            return marked(function(*arguments, **options | {"device": "cpu"}).clone())
        tensors = [leaf for leaf in tree_leaves((arguments, options)) if isinstance(leaf, torch.Tensor)]
        if not any(isinstance(tensor, OnGpu) for tensor in tensors):
            return function(*arguments, **options)
        checked = tensors[:1] if name in ("__getitem__", "__setitem__") else tensors  # indices may be on the CPU
        if any(tensor.dim() and not isinstance(tensor, OnGpu) for tensor in checked):
            raise RuntimeError(f"Expected all tensors to be on the same device, but found cuda:0 and cpu! ({name})")
        if name in FLOAT_ONLY and not tensors[0].is_floating_point():
            raise RuntimeError("addmm_cuda is not implemented for integers")
        if name == "embedding_bag":
            arguments = [it.as_subclass(torch.Tensor) if isinstance(it, OnGpu) else it for it in arguments]
        return marked(function(*arguments, **options))


def run_under_the_rules(thread, run=threading.Thread.run):
    with Rules():  # a mode belongs to one thread
        run(thread)


torch.cuda.is_available = lambda: True
torch.cuda.get_device_name = lambda device=None: "A stand-in"
torch.cuda._lazy_init = lambda: None
threading.Thread.run = run_under_the_rules
Rules().__enter__()
