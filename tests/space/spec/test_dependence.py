import pandas as pd

from examples import LOGS
from perfhd import Study


def test_picks_are_complete_and_keep_what_every_row_keeps():
    assert Study(LOGS / "unlogged_choice.csv").suggest().lr.notna().all()
    assert Study(LOGS / "divisible.csv").search().eval("embed_dim % heads == 0").all()
    assert (Study(LOGS / "onehot.csv").search(top=9).filter(like="resnet").sum(axis=1) == 1).all()
    table = pd.read_csv(LOGS / "divisible.csv").eval("ffn_dim = 4 * embed_dim")
    assert Study(table).search().eval("ffn_dim == 4 * embed_dim").all()
