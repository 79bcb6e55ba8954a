import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from perfhd.errors import InputError
from perfhd.io import formats, read_training, write_table
from perfhd.space import Space

N = 30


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


@pytest.mark.parametrize("column", ["ratio_1", "accuracy"])
@pytest.mark.parametrize("word", ["OOM", "#DIV/0!", "about 3", "1_0"])
def test_a_stray_word_among_numbers_is_refused_by_row(column, word, clean, saved):
    table = clean.astype({column: object})
    table.loc[4, column] = word
    with pytest.raises(InputError, match=f"runs.csv: column '{column}'.* row 6 has '{word}'"):
        read_training(saved(table))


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


def test_limits_stop_the_reading(saved):
    # The unclosed quote would be the error if the reader went on to the end.
    with pytest.raises(InputError, match="more than 20,000 rows"):
        read_training(saved("width,acc\n" + "1,2\n" * 20_100 + '"'))
    with pytest.raises(InputError, match="more than 2,000 columns"):
        read_training(saved("\n".join([",".join(f"c{j}" for j in range(2_001))] * 2)))
    names = pd.DataFrame({"op": [f"op{row}" for row in range(1_001)] * 2, "acc": range(2_002)})
    with pytest.raises(InputError, match="the limit is 1,000"):
        read_training(saved(names), feature="op")
