"""Public benchmarks from outside the two papers. data/README.md has their credits."""

import json
import re
from typing import Any, Literal

import pandas as pd

from perfhd.datasets.fetch import Source, fetch
from perfhd.errors import check_choice

_NASGRAPH = "Zhenhan-Huang/NASGraph-Public", "1f8fd621c60a48728fcc890818b6b94eee62e4dc"
_OOD_VIT = "vovantuan1999a/OoD-ViT-NAS", "037c8e0aeb053759cbbdd82c9bdab2dfb424aaa2"
NASBENCH201 = {
    task: Source.on_github(*_NASGRAPH, f"data/nasbench201_{name}.csv", sha256)
    for task, name, sha256 in [
        ("cifar10", "cifar10", "c82e70b5ffb0dba0f09d88ecc8df5a6d3ce8da8a99ad223285104f4537314033"),
        ("cifar100", "cifar100", "87a42005d7005fdb5e4a938ed83dd306d907523f23e70af907dfd276dd5fe35d"),
        ("imagenet16", "ImageNet16-120", "f5225573584977b283f473b0ded7fe51ae599a67063b3bd02b18de36b29fcd6b"),
    ]
}
NASBENCH201_CIFAR10_TEST = Source.on_github(
    "aoiang/few-shot-NAS",
    "ec366c1c5ca23fe4e9bdd1ec869753739b196ed5",
    "Few-Shot_NasBench201/supernet_info/nasbench201",
    "31d66fbfd64850150141ed403360bd92684443f684db1976a7b63db55f1d4f85",
)
NASBENCH_MACRO = Source.on_github(
    "xiusu/NAS-Bench-Macro",
    "61a2bfc2ca0dce04d0997e6cf498047c27d6acf2",
    "data/nas-bench-macro_cifar10.json",
    "686dee8363cc21cca8c1f321ad5749454f2d9b9ca5972682e137e539bc522297",
)
AUTOFORMER = {
    size: Source.on_github(*_OOD_VIT, f"architecture_infors/1k_Vit_Architecture_from_AutoFM_{size}.json", sha256)
    for size, sha256 in [
        ("small", "d70fb30822848d71ce88efcff071973dce7f2256bc1a5eb663fcc138ca6ee789"),
        ("base", "b7ab49e1411c890f4372a50552c98b7589e75e66b4b42274738a1e07e2cc03ff"),
    ]
}

EDGES = ["op_0to1", "op_0to2", "op_1to2", "op_0to3", "op_1to3", "op_2to3"]
_OPERATION = re.compile(r"[a-z]\w+")


def load_nasbench201() -> tuple[pd.DataFrame, pd.DataFrame]:
    """15,625 cells of six operations, with validation and test accuracy (%) on three data sets."""

    def cells(strings: Any) -> pd.MultiIndex:
        return pd.MultiIndex.from_tuples([tuple(_OPERATION.findall(string)) for string in strings], names=EDGES)

    results: dict[str, pd.Series] = {}
    for task, source in NASBENCH201.items():
        table = pd.read_csv(fetch(source))
        table.index = cells(table["arch str"])
        results |= {f"{task}_valid": table["validation accuracy"], f"{task}_test": table["test accuracy"]}
    # The export's CIFAR-10 test accuracy is for networks trained on half the data. This is the usual one.
    usual = json.loads(fetch(NASBENCH201_CIFAR10_TEST).read_bytes())
    results["cifar10_test"] = pd.Series(usual.values(), index=cells(usual))
    y = pd.DataFrame(results, index=table.index)
    return y.index.to_frame(index=False), y.reset_index(drop=True)


def load_nasbench_macro(with_costs: bool = False) -> tuple[pd.DataFrame, ...]:
    """3,969 networks of eight blocks and their CIFAR-10 accuracy (%); on request also their `params` and `flops`.

    The file has 6,561 keys. Within layers 4-5 and 7-8, an identity before a block is the same network as an identity
    after it, with a copy of its label. Only the second form is kept, or labels would leak into the test rows.
    """
    entries = json.loads(fetch(NASBENCH_MACRO).read_bytes())
    keys = sorted(key for key in entries if not any(key[i] == "0" != key[i + 1] for i in (3, 6)))
    blocks = {"1": "mb3_k3", "2": "mb6_k5"}
    X = pd.DataFrame(
        {
            f"layer_{layer}": [
                blocks.get(key[layer - 1], "downsample_1x1" if layer in (1, 3, 6) else None) for key in keys
            ]
            for layer in range(1, 9)
        }
    )
    table = pd.DataFrame([entries[key] for key in keys])
    return (X, table["mean_acc"].to_frame("cifar10"), table[["params", "flops"]])[: 2 + with_costs]


def load_autoformer(size: Literal["small", "base"] = "small", with_costs: bool = False) -> tuple[pd.DataFrame, ...]:
    """1,001 ViTs and their ImageNet accuracy (%); on request also their `params` and `flops`, as plain counts."""
    check_choice("size", size, tuple(AUTOFORMER))
    entries = list(json.loads(fetch(AUTOFORMER[size]).read_bytes()).values())

    def describe(net: dict[str, Any]) -> dict[str, float]:
        row = {"depth": net["layer_num"], "embed_dim": net["embed_dim"][0]}
        for layer, (heads, ratio) in enumerate(zip(net["num_heads"], net["mlp_ratio"], strict=True), 1):
            row |= {f"heads_{layer}": heads, f"mlp_ratio_{layer}": ratio}
        return row

    X = pd.DataFrame([describe(entry["net_setting"]) for entry in entries])
    y = pd.DataFrame({"imagenet": [round(entry["performance"]["Imagenet"]["clean"], 4) for entry in entries]})
    return (X, y, pd.DataFrame(entries)[["params", "flops"]] * 1e6)[: 2 + with_costs]
