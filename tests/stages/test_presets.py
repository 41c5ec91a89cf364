from diarkit.stages.presets import KINDS, load_settings


def test_the_defaults_name_every_setting():
    assert load_settings().keys() == KINDS.keys()
