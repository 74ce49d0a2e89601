"""These tests have a process of their own, as a plugin changes where every later model runs."""

import os

import anabranch as ab
import pytest


@pytest.fixture(scope="session", autouse=True)
def plugins():
    """The real one has XLA_CPU:0 and XLA_CPU:1, and the fake one GPU:0."""
    ab.load_pjrt_plugin("xla-cpu-pjrt", cpu_device_count=2)
    return ab.load_pjrt_plugin(os.environ["FAKE_PLUGIN"])
