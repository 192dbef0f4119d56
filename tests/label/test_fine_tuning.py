import json
import shutil
from dataclasses import replace

from custom_nets.analysis.calibration import OutlineFit
from custom_nets.data.layouts import find_cases
from custom_nets.label import fine_tuning
from custom_nets.networks.bundle import Bundle


def test_worse_weights_are_not_served_and_held_out_labels_stay_held_out(toy, tmp_path, monkeypatch):
    shipped = Bundle.find("skinformer")
    bloated = replace(shipped.info, calibration=replace(shipped.info.calibration, outline=OutlineFit(margin=0.2)))
    worse = shipped.derive(tmp_path / "worse", bloated, shipped.weights.read_bytes(), "")
    monkeypatch.setattr(
        fine_tuning, "run_bundle", lambda _, __, run: shutil.copytree(worse.root, run, dirs_exist_ok=True)
    )
    rounds, cases = fine_tuning.Rounds("skinformer", tmp_path / "rounds"), find_cases(toy)
    for count in (8, 24):
        scores = rounds.train(cases[:count], 1)
        assert (scores["served"], scores["held_out"], rounds.served) == (False, count // 4, shipped)

    first, second = (json.loads(path.read_text())["cases"] for path in sorted(tmp_path.glob("rounds/*/settings.json")))
    held_out = {item["image"] for item in second["test"]}
    assert {item["image"] for item in first["test"]} < held_out
    assert not held_out & {item["image"] for item in first["train"] + first["validation"]}
