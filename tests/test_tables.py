import csv
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from perfhd import datasets, ranks, vit
from perfhd.errors import DataWarning, InputError
from perfhd.io import challenge, formats, read_candidates, read_training, write_table
from perfhd.space import Space

N = 30


@pytest.fixture
def clean():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"depth": np.resize([2, 3], N), "width": rng.choice([512, 1024, 2048], N)})
    for layer in (1, 2, 3):
        table[f"op_{layer}"] = rng.choice(["conv", "none", "null"], N)
        table[f"ratio_{layer}"] = rng.choice([3, 3.5, 4], N)
    table.loc[table.depth == 2, ["op_3", "ratio_3"]] = None
    return table.assign(accuracy=rng.normal(80, 2, N).round(2))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="runs.csv"):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


def assert_reads_as(path, clean):
    training, X = read_training(path), clean.drop(columns="accuracy")
    assert replace(training.space, targets={}, unused=()) == Space.learn(training.X)
    np.testing.assert_array_equal(training.runs.values, Space.learn(X).values(X))
    np.testing.assert_array_equal(training.y.to_numpy(), clean[["accuracy"]].to_numpy())


def plain(table, **options):
    return table.to_csv(index=False, **options)


SPELLINGS = {
    "clean": plain,
    "semicolons and decimal commas": lambda t: plain(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: plain(t, decimal=",", quoting=csv.QUOTE_ALL),
    "tabs": lambda t: plain(t, sep="\t"),
    "byte-order mark and CRLF": lambda t: "\ufeff" + plain(t, lineterminator="\r\n"),
    "percentages": lambda t: plain(t.assign(accuracy=t.accuracy.astype(str) + "%")),
    "case and spaces": lambda t: plain(t).upper().replace(",", " , ").replace("_", " "),
    "blank rows": lambda t: plain(t).replace("\n", "\n\n,,,\n", 3),
    "a title": lambda t: "My runs, March\nExported:,yesterday\n\n" + plain(t),
    "3 beside 3.0": lambda t: plain(t).replace("3.0", "3", 5),
    "a saved index": lambda t: t.to_csv(),
    "an index saved twice": lambda t: t.rename_axis("Unnamed: 0").reset_index().to_csv(),
    "a trailing separator": lambda t: plain(t).replace("\n", ",\n"),
    "thousands commas": lambda t: plain(t.assign(width=t.width.map("{:,}".format))),
    "thousands points": lambda t: plain(t, sep=";", decimal=",").replace(";1024;", ";1.024;"),
    "n/a for absent": lambda t: plain(t, na_rep="n/a"),
    "reversed columns": lambda t: plain(t.iloc[:, ::-1]),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_table_as_people_save_it_reads_as_the_clean_one(spelling, clean, saved):
    assert_reads_as(saved(SPELLINGS[spelling](clean)), clean)


@pytest.mark.parametrize("extension", formats.TABLE_SUFFIXES)
def test_every_format_that_is_written_reads_back(extension, clean, tmp_path):
    write_table(tmp_path / f"runs{extension}", clean)
    assert_reads_as(tmp_path / f"runs{extension}", clean)


def test_a_dataframe_and_a_workbook_with_a_title_read_as_the_file(clean, tmp_path):
    assert_reads_as(clean, clean)
    with pd.ExcelWriter(tmp_path / "runs.xlsx") as book:
        clean.to_excel(book, startrow=2, startcol=1)
        book.sheets["Sheet1"]["A1"] = "My runs"
    assert_reads_as(tmp_path / "runs.xlsx", clean)


@pytest.mark.parametrize("word", ["none", "None", "null", "NA", "-"])
def test_words_for_nothing_are_operations_among_names_and_blanks_among_numbers(word, clean, saved):
    X = read_training(saved(clean.assign(op_1=np.resize([word, "conv"], N)).to_csv(index=False, na_rep=word))).X
    assert X.op_1.notna().all()
    assert X.ratio_3.isna().sum() == N // 2


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("id", np.arange(N) % 3),
        ("arch", [f"net-{row}" for row in range(N)]),
        ("seed", np.arange(N) % 2),
        ("val_loss", np.arange(N) % 3),
        ("top5", np.arange(N) % 3),
        ("testAcc", np.arange(N) % 3),
        ("latency, ms", np.arange(N) % 3),
        ("Params (M)", np.arange(N) % 3),
        ("accuracy_low", np.arange(N) % 3),
        ("inference", [f"{row}.5 ms" for row in range(N)]),
    ],
)
def test_ids_results_and_costs_are_left_out_and_named(name, cells, clean, saved):
    training = read_training(saved(clean.assign(**{name: cells})), "accuracy")
    assert list(training.X) == list(clean)[:-1]
    assert repr(name) in training.summary


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, np.resize([0.1, 0.2], N)) for name in ("mem_len", "aux_loss_weight", "init_std", "low_rank")),
        ("Model Name", np.resize(["a", "b"], N)),
        ("lora_rank", np.resize([4, 8], N)),
        ("loss_fn", np.resize(["ce", "focal"], N)),
        ("activation_name", np.resize(["relu", "gelu"], N)),
        ("params_n_layers_head", np.resize([1, 2], N)),
        ("d_state", np.resize([16, 32], N)),
        ("top_k", np.resize([1, 2], N)),
        ("dropout", np.linspace(0, 0.5, N)),
        ("blk[0]:heads", np.resize([1, 2], N)),
        ("卷积", np.resize([1, 2], N)),
    ],
)
def test_choices_with_awkward_names_are_features(name, cells, clean, saved):
    assert name in read_training(saved(clean.assign(**{name: cells})), "accuracy").X


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("flowers", np.linspace(50, 60, N)),
        ("rank", np.resize([4, 8], N)),
        ("latency_batch_1", np.arange(N) % 3),
        ("bits_per_byte", np.linspace(1, 2, N)),
        ("train_steps_per_second", np.linspace(1, 2, N)),
    ],
)
def test_numbers_that_could_be_a_result_or_a_choice_are_asked_about(name, cells, clean, saved):
    path = saved(clean.assign(**{name: cells}))
    with pytest.raises(InputError, match=f"ignore='{name}'"):
        read_training(path)
    assert name not in read_training(path, ignore=name.title()).X
    assert name in read_training(path, feature=name).X


def test_numbered_columns_are_layers_even_if_one_is_called_f1(clean):
    assert {"f1", "f2"} <= set(read_training(clean.assign(f1=clean.depth, f2=clean.width)).X)


def test_a_sibling_of_the_target_is_a_result(clean, saved):
    table = clean.rename(columns={"accuracy": "cifar10"}).assign(cifar100=clean.accuracy - 20)
    assert "cifar100" not in read_training(saved(table), maximize="cifar10").X


@pytest.mark.parametrize(
    "name",
    [
        "rank",
        "val_loss",
        "Top1 Error",
        "latency, ms",
        "acc_rank",
        "value",
        "cross_entropy",
        "logloss",
        "mape",
        "lpips",
        "val_bpb",
    ],
)
def test_a_target_named_like_a_loss_needs_its_direction(name, clean, saved):
    path = saved(clean.rename(columns={"accuracy": name}))
    with pytest.raises(InputError, match="minimize="):
        read_training(path, name)
    with pytest.raises(InputError, match="Which column is the result"):
        read_training(path)
    np.testing.assert_array_equal(read_training(path, minimize=name).y[name], -clean.accuracy)
    np.testing.assert_array_equal(read_training(path, maximize=name).y[name], clean.accuracy)


@pytest.mark.parametrize("column", ["ratio_1", "accuracy"])
@pytest.mark.parametrize("word", ["OOM", "#DIV/0!", "about 3", "1_0"])
def test_a_stray_word_among_numbers_is_refused_by_row(column, word, clean, saved):
    table = clean.astype({column: object})
    table.loc[4, column] = word
    with pytest.raises(InputError, match=f"runs.csv: column '{column}'.* row 6 has '{word}'"):
        read_training(saved(table))


def test_categorical_makes_names_of_a_whole_field(clean, saved):
    X = read_training(saved(plain(clean).replace("3.5", "skip", 2).replace("3.0", "3", 4)), categorical="ratio_1").X
    assert set(X[["ratio_1", "ratio_2"]].to_numpy().ravel()) == {3, 3.5, 4, "skip"}


def test_blank_results_and_repeats_are_kept_and_reported(clean, saved):
    table = pd.concat([clean, clean[:2].assign(accuracy=np.nan)])
    training = read_training(saved(table))
    assert training.y.accuracy.isna().sum() == 2
    assert f"{N + 2} rows, {N} different" in training.summary
    assert "2 blank" in training.summary


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("depth,acc\n", "no rows"),
        ("width,Width ,acc\n1,2,3\n", "'Width' twice"),
        ("width,ratio,acc\n1,2,3\n1,3,5,4\n2,2,2\n", "row 3.* ends at cell 4"),
        ("width,ratio,acc\n1,2,3\n2,2,2\n1,3", "row 4.* ends at cell 2"),
        ('width,acc,note\n1,2,"open\n2,3,x\n', "stray quote"),
        ('width,acc\n"1,024",2\n512,3\n', "row 2 has '1,024'.*decimals or thousands"),
        ("width,acc\n1,81.5%\n2,0.82\n", "mixes percentages with fractions"),
        ("name,width,acc\na,1,2\nb,2,3\nTotal,3,5\n", "row 4 is a summary"),
        ("depth,op_1,op_2,acc\n1,a,,2\n,a,b,3\n2,a,b,4\n", "row 3 has no 'depth'"),
        ("width,latency,acc\n,ms,\n1,2,3\n2,3,4\n", "row 2 has none of"),
        ("name,acc\na,1\nb,2\n", "no column of choices"),
    ],
)
def test_an_ambiguous_or_broken_file_is_refused_with_its_cause(text, message, saved):
    with pytest.raises(InputError, match=f"runs.csv.*{message}"):
        read_training(saved(text))


@pytest.mark.parametrize("name", ["runs.csv", "runs.xlsx", "runs.parquet", "runs.xls"])
def test_a_missing_or_damaged_file_is_named(name, tmp_path):
    with pytest.raises(InputError, match=name):
        read_training(tmp_path / name)
    (tmp_path / name).write_bytes(b"\xff\xfe\x00 not a table")
    with pytest.raises(InputError, match=name):
        read_training(tmp_path / name)


def test_a_misspelt_or_contradictory_option_is_refused(clean):
    with pytest.raises(InputError, match="Did you mean 'accuracy'"):
        read_training(clean, "acuracy")
    with pytest.raises(InputError, match="both a target and ignored"):
        read_training(clean, "accuracy", ignore="accuracy")


def test_limits_stop_the_reading(saved):
    # The unclosed quote would be the error if the reader went on to the end.
    with pytest.raises(InputError, match="more than 20,000 rows"):
        read_training(saved("width,acc\n" + "1,2\n" * 20_100 + '"'))
    with pytest.raises(InputError, match="more than 2,000 columns"):
        read_training(saved("\n".join([",".join(f"c{j}" for j in range(2_001))] * 2)))
    names = pd.DataFrame({"op": [f"op{row}" for row in range(1_001)] * 2, "acc": range(2_002)})
    with pytest.raises(InputError, match="the limit is 1,000"):
        read_training(saved(names), feature="op")


def test_candidates_match_whatever_their_case_spaces_and_order(clean, saved):
    X = clean.drop(columns="accuracy").rename(columns=str.title).replace("conv", "Conv")
    space = Space.learn(X)
    read = read_candidates(saved(SPELLINGS["case and spaces"](clean.iloc[:, ::-1])), space)
    np.testing.assert_array_equal(read.values, space.values(X))


def test_candidates_that_lack_a_column_or_differ_from_training_are_reported(clean, saved):
    space = read_training(clean).space
    with pytest.raises(InputError, match="lacks columns.*'width'"):
        read_candidates(saved(clean.drop(columns="width")), space)
    with pytest.warns(DataWarning, match="never showed: 'cnov'"):
        read_candidates(saved(clean.assign(op_1="cnov")), space)
    with pytest.warns(DataWarning, match="ratio_3 in row 2"):
        read_candidates(saved(clean.assign(depth=3, op_3="conv")), space)


def test_carried_columns_keep_their_text_and_their_numbers(clean, saved):
    table = clean.assign(code="007", run_id="12", gain="-1,5", share="5%")
    kept = read_candidates(saved(plain(table, sep=";", decimal=",")), read_training(clean).space).table()
    assert list(kept) == list(table)
    assert kept.iloc[0][["code", "run_id", "gain", "share", "ratio_1"]].tolist() == [
        *("007", "12", -1.5, "5%"),
        clean.ratio_1[0],
    ]


def test_text_is_never_a_formula_and_negative_numbers_stay_numbers(tmp_path):
    table = pd.DataFrame({"=head": ["=1+1", "@x", "-a", " +b", "-2.5"], "gain": -1.5})
    write_table(tmp_path / "out.csv", table)
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row[0] for row in rows] == ["'=head", "'=1+1", "'@x", "'-a", "' +b", "-2.5"]
    assert rows[1][1] == "-1.5"
    assert formats.read_sheet(tmp_path / "out.csv").names("'=head")[0] == "=1+1"

    write_table(tmp_path / "out.xlsx", table)
    text, gain = openpyxl.load_workbook(tmp_path / "out.xlsx").active.columns
    assert [(cell.value, cell.data_type) for cell in text] == [(cell, "s") for cell in ["=head", *table["=head"]]]
    assert gain[1].value == -1.5


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.text('a,"\n;é ', min_size=1))
@example([0.0], ";\n;")
def test_written_csv_loses_no_digit_and_no_character(tmp_path, numbers, text):
    write_table(tmp_path / "out.csv", pd.DataFrame({"a, b": numbers, "note": f"x{text}"}))
    sheet = formats.read_sheet(tmp_path / "out.csv")
    assert sheet.numbers("a, b").tolist() == numbers
    assert set(sheet.table.note) == {f"x{text}"}


def test_the_challenges_ranks_read_the_same_from_json_and_from_a_table_of_strings(tmp_path, saved):
    X, y = datasets.simulate(40, 0)[:2]
    places = pd.DataFrame(ranks.ranking(y), columns=y.columns)
    challenge.write_submission(tmp_path / "train.json", X, places)
    from_json = read_training(tmp_path / "train.json", "sop_rank")
    from_csv = read_training(saved(places.add_suffix("_rank").assign(arch=vit.encode(X))), minimize="sop_rank")
    assert from_json.space.targets["sop"].ranks
    np.testing.assert_array_equal(from_json.runs.values, from_csv.runs.values)
    np.testing.assert_array_equal(from_json.y, from_csv.y)


@pytest.mark.parametrize("loader", [datasets.load_nasbench201, datasets.load_nasbench_macro])
def test_public_benchmarks_need_no_options(loader, real, saved):
    X, y = real(loader)
    training = read_training(saved(X.join(y.add_prefix("acc_"))))
    assert replace(training.space, targets={}, unused=()) == Space.learn(X)
    assert training.y.shape == y.shape
