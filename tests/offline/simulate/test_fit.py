import yaml
from click.testing import CliRunner

from extender.cli import main
from extender.offline.simulate.fit import EXTENDER_WEIGHT


def test_model_weighs_the_extender_as_the_printed_configuration_does():
    printed = CliRunner().invoke(main, ["scheduler-config", "--url", "http://127.0.0.1:8888"])
    assert yaml.safe_load(printed.stdout)["extenders"][0]["weight"] == EXTENDER_WEIGHT
