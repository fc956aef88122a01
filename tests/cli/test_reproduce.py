"""The whole command is too slow for the suite, so these run its parts, and its simulations on cheap policies."""

import numpy as np

import jaxbandit as jb
from jaxbandit.cli.paper import regrets, rewards, runs


def test_the_papers_examples(tmp_path):
    lines = list(rewards.examples(runs.Runs(tmp_path, quick=True)))
    text = "\n".join(lines)
    assert "1, 50, 123, 233, 398, 645, 1016, 1572." in text and "19, 20" in text
    assert "0.500, 0.255, 0.191, 0.190, 0.197, 0.200, 0.198: not unimodal" in text
    for line, best, adjacent in zip(lines[3:6], (3, 3, 5), ("5.5e-03", "1.3e-03", "2.8e-05"), strict=True):
        assert f"{best} [{best}]" in line and adjacent in line
    assert (tmp_path / "appendix-a4.pdf").exists()


def test_a_figure_labels_fewer_seeds_and_measures_growth(tmp_path, monkeypatch):
    policies = {"Greedy-Grid, phased": jb.FixedArm(0), "Greedy-Grid, KL band": jb.FixedArm(17)}
    monkeypatch.setattr(regrets, "BILLION_POLICIES", policies)
    monkeypatch.setitem(runs.SIZES, "billion", [runs.Size(10**9, 3)])
    monkeypatch.setitem(runs.SIZES, "billion-ucb1", [runs.Size(1000, 4)])
    lines = list(regrets.billion(runs.Runs(tmp_path, quick=False)))
    assert lines[3].split()[2] == "3" and "266,631," in lines[3] and lines[3].endswith("1.00")
    assert "is not below UCB1 at round 1,000" in lines[-2] and "KL band is below UCB1 from round 1 " in lines[-1]
    assert list(jb.load(tmp_path / "billion.npz")) == list(policies) and (tmp_path / "billion.png").exists()


def test_overtaking_is_the_last_crossing():
    def result(*regret):
        return jb.Result(np.array([1, 10, 100, 1000]), np.array([regret]), None, 1000, "rounds")

    results = {"a": result(0, 3, 3, 3), "b": result(1, 2, 4, 8)}
    assert "from round 100 " in regrets.overtaking(results, "a", "b")
    assert "2.67 times as high" in regrets.overtaking(results, "b", "a")
