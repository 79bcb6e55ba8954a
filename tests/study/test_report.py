import re

import numpy as np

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
