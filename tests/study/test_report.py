import re

import numpy as np

from perfhd import Study
from perfhd.cli import main


def test_the_report_is_one_page_in_which_users_text_stays_text(sampled, tmp_path):
    odd = "<script>$x^{$</script>"
    sampled.assign(**{odd: np.resize(["$\\frac$", "<b>"], 40)}).to_csv(tmp_path / "runs.csv", index=False)
    assert (
        main(["explain", str(tmp_path / "runs.csv"), "-o", str(tmp_path / "report.html"), "--against", "latency"]) == 0
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page
    assert [source[:14] for source in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:image/png"] * 4


def test_each_plot_draws_the_studys_own_numbers(sampled):
    study = Study(sampled)
    [progress] = study.plot_progress().axes
    assert progress.lines[0].get_ydata().tolist() == sampled.acc.cummax().tolist()
    [held_out] = study.plot_held_out().axes
    places, results = held_out.collections[0].get_offsets().T
    assert sorted(results) == sorted(sampled.acc) and np.corrcoef(places, results)[0, 1] > 0.6
    [front] = study.plot_pareto("latency").axes
    by_latency = sampled.sort_values("latency")
    assert sorted(front.lines[0].get_ydata()) == sorted(set(by_latency.acc.cummax()))
    [effects] = study.plot_effects().axes
    assert effects.get_yticklabels()[0].get_text().startswith("k_1 = ")
