import pytest
import yaml

from uav_core.scenario.overrides import Overrides
from uav_core.settings import Settings
from uav_core.settings.flight import Ablation
from uav_core.support.errors import InputError


@pytest.mark.parametrize(("typed", "meant"), [("1", True), ("true", True), ("0", False)])
def test_a_switch_is_a_boolean_or_its_number(typed, meant):
    assert Overrides(assignments=[f"bridge.lockstep={typed}"]).settings().bridge.lockstep is meant


@pytest.mark.parametrize("given", [4, "4", "global", "Global", Ablation.GLOBAL])
def test_a_choice_is_a_name_or_its_number(given):
    settings = Overrides.of({"tracker.ablation": given}).settings()
    assert settings.tracker.ablation is Ablation.GLOBAL
    assert settings.packed()["tracker"]["ablation"] == 4
    written = yaml.safe_load(yaml.safe_dump(settings.model_dump()))
    assert written["tracker"]["ablation"] == "global"
    assert Settings.model_validate(written) == settings


@pytest.mark.parametrize("given", ["globe", 6])
def test_an_unknown_choice_is_refused_with_the_known_ones(given):
    with pytest.raises(InputError, match="one of full, paper, recapture"):
        Overrides.of({"tracker.ablation": given}).settings()
