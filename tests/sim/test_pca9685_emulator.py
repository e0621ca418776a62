"""The emulator, as Adafruit's library and the datasheet's rules see it."""

import json
from types import SimpleNamespace

import adafruit_pca9685
import pytest

from robotd.sim.emulators.pca9685 import EmulatedPca9685
from robotd.sim.simulated_ports import SimulatedPorts
from robotd.sim.wires import I2cWire
from tests.devices.pwm_rig import shafts, wait
from tests.sim.adafruit_buses import AdafruitI2c


@pytest.fixture
def chip():
    return EmulatedPca9685(shafts())


@pytest.fixture
def ports(chip):
    return SimulatedPorts({"i2c": I2cWire({0x40: chip})})


@pytest.fixture
def client(ports, monkeypatch):
    monkeypatch.setattr(adafruit_pca9685, "time", SimpleNamespace(sleep=lambda s: wait(ports, s)))
    return adafruit_pca9685.PCA9685(AdafruitI2c(ports, "i2c"))


@pytest.mark.parametrize("rate", [50, 60, 333])
def test_adafruits_library_sets_the_rate_and_each_channel(chip, ports, client, rate):
    client.frequency = rate
    asked = [600 + 100 * channel for channel in range(16)]
    for channel, pulse in enumerate(asked):
        client.channels[channel].duty_cycle = round(pulse / 1e6 * client.frequency * 0x10000)
    wait(ports, 0.025)
    assert client.frequency == pytest.approx(rate, rel=0.02)
    assert chip.pulses == pytest.approx(asked, abs=5)
    assert chip.servos.shafts[9][1].goal == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("steady", [0, 0xFFFF])
def test_full_off_and_full_on_are_no_pulses(chip, ports, client, steady):
    client.frequency = 50
    client.channels[0].duty_cycle = 5000
    client.channels[0].duty_cycle = steady
    wait(ports, 0.025)
    assert client.channels[0].duty_cycle == steady
    assert not any(chip.pulses)


def test_the_prescale_is_writable_only_in_sleep(client):
    client.prescale_reg = 121
    assert client.prescale_reg == 30


def test_a_write_past_the_last_channel_lands_in_mode1(ports, client):
    client.frequency = 50
    ports.i2c("i2c").transfer(0x40, bytes((0x45, 0x10, 0x31)))
    assert client.mode1_reg == 0x31


def test_sleep_cuts_a_pulse_and_the_outputs_wait_for_a_restart(chip, ports, client):
    client.frequency = 50
    client.channels[0].duty_cycle = 0xFF00
    wait(ports, 0.025)
    client.mode1_reg = 0x30
    client.mode1_reg = 0x20
    wait(ports, 0.025)
    assert (chip.cut_pulses, chip.pulses[0], client.mode1_reg) == (1, None, 0xA0)
    client.mode1_reg = 0xA0
    wait(ports, 0.025)
    assert chip.pulses[0]


def test_the_reference_writes_give_a_pulse_and_end_it(chip, ports, client, shared):
    client.frequency = 50
    writes = json.loads((shared / "vectors/pca9685.json").read_text())["writes"]
    for write, pulse in zip(writes, [pytest.approx(307 * 4.88), None], strict=True):
        ports.i2c("i2c").transfer(0x40, bytes.fromhex(write["hex"]))
        wait(ports, 0.025)
        assert chip.pulses[0] == pulse
