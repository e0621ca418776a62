"""What `open` does before anything moves: see who is there, and correct their settings."""

from collections.abc import Callable, Sequence

from robotd.devices.servos.framing import Instruction
from robotd.devices.servos.line import MARGIN, WRITE_ATTEMPTS, Line
from robotd.devices.servos.products import BY_NUMBER, Product
from robotd.devices.servos.register import Settings, Values
from robotd.devices.servos.servo import Servo, named
from robotd.devices.servos.tables import RETURN_DELAY_UNIT, Table
from robotd.robot.errors import DeviceError

EEPROM_TIME = 0.02  # s allowed for a write to settle; the makers give no figure
SHARED_ID_ADVICE = "Connect one at a time and give each its own with `robotd servos`."


def identify(line: Line, servos: Sequence[Servo]) -> None:
    """Raises unless each servo answers, alone, and is the model that the robot file says."""
    table, ids = servos[0].table, [servo.id for servo in servos]
    numbers = line.read(table.model_number, ids)
    # At status level 0 a servo answers pings and nothing else.
    if shy := [id for id in ids if id not in numbers and line.command(id, Instruction.PING)[0]]:
        _save(line, table, {id: {table.status_level: table.answers_all} for id in shy})
        numbers |= line.read(table.model_number, shy)
    alike: dict[tuple[int, Product], list[Servo]] = {}
    for servo in servos:
        if numbers.get(servo.id, servo.product.number) != servo.product.number:
            alike.setdefault((numbers[servo.id], servo.product), []).append(servo)
    problems = [_wrong_model(group, *models) for models, group in alike.items()]
    if absent := [servo for servo in servos if servo.id not in numbers]:
        problems.append(explain_silence(line, absent))
    if problems:
        raise DeviceError(" ".join(problems))


def explain_silence(line: Line, servos: Sequence[Servo]) -> str:
    heard = {servo: line.command(servo.id, Instruction.PING) for servo in servos}
    garbled = [servo for servo, (replies, noise) in heard.items() if noise and len(replies) != 1]
    sentences = []
    if garbled:
        sentences.append(
            f"Replies from {named(garbled)} on {line.link.name} collide, so two servos probably "
            f"share an ID. {SHARED_ID_ADVICE}"
        )
    if silent := [servo for servo in servos if servo not in garbled]:
        sentences.append(
            f"No answer from {named(silent)} on {line.link.name} at {line.link.baud} baud. "
            "Check power and cables, then look for other IDs and baud rates with `robotd servos`."
        )
    return " ".join(sentences)


def read_settings(line: Line, servos: Sequence[Servo]) -> None:
    table = servos[0].table
    memories = line.copy(0, table.settings_size, (servo.id for servo in servos))
    if absent := [servo for servo in servos if servo.id not in memories]:
        raise DeviceError(explain_silence(line, absent))
    for servo in servos:
        servo.memory = memories[servo.id]
    line.return_delay = max(map(table.return_delay.decode, memories.values())) * RETURN_DELAY_UNIT


def has_torque(servo: Servo) -> bool:
    return bool(servo.table.torque_enable.decode(servo.memory))


def configure(line: Line, servos: Sequence[Servo], wanted: Callable[[Servo], Values]) -> None:
    """Write what differs until all of it reads back. `wanted` holds what angles depend on."""
    for attempts_left in range(WRITE_ATTEMPTS, -1, -1):
        changes = {servo: values for servo in servos if (values := _changes(servo, wanted(servo)))}
        if not changes:
            return
        if attempts_left:
            _save(line, servos[0].table, {servo.id: values for servo, values in changes.items()})
            read_settings(line, servos)
    servo, values = next(iter(changes.items()))
    raise DeviceError(
        f"{servo} did not take its new {_names(values)}. Switch its power off and on, and retry."
    )


def differences(servo: Servo, needed: Values) -> Values:
    """What is not as it must be, or as it had better be."""
    table = servo.table
    preferred = {table.return_delay: 0, table.status_level: table.answers_all}
    limits = table.min_position.decode(servo.memory), table.max_position.decode(servo.memory)
    if servo.travel_known and not servo.travel_within(*limits):
        preferred |= {table.min_position: 0, table.max_position: table.last_tick}
    return {r: v for r, v in (preferred | needed).items() if r.decode(servo.memory) != v}


def _changes(servo: Servo, needed: Values) -> Values:
    table, changes = servo.table, differences(servo, needed)
    if not has_torque(servo):
        return changes
    # EEPROM is locked, and turning the torque off would drop the robot.
    if locked := {r: v for r, v in changes.items() if r.address < table.ram_start and r in needed}:
        raise DeviceError(
            f"{servo} has torque on, so its {_names(locked)} cannot be corrected. "
            "Support the robot, switch the servos' power off and on, and retry."
        )
    return {r: v for r, v in changes.items() if r.address >= table.ram_start}


def _save(line: Line, table: Table, settings: Settings) -> None:
    lasting = [id for id in settings if any(r.address < table.ram_start for r in settings[id])]
    if lasting and table.save_lock:
        line.apply({id: {table.save_lock: 0} for id in lasting}, (MARGIN,))
    # The lock goes last for every servo, or it could overtake another servo's settings.
    lock = table.save_lock
    line.write({id: {r: v for r, v in settings[id].items() if r is not lock} for id in settings})
    if lasting:
        line.clock.sleep_until(line.clock.now() + EEPROM_TIME)
    if lock:
        line.write({id: {lock: 1} for id in settings})


def _wrong_model(servos: Sequence[Servo], number: int, expected: Product) -> str:
    found = BY_NUMBER.get(number)
    who = f"Each of {named(servos)}" if servos[1:] else named(servos)
    if found is None:
        return (
            f"{who} has the unknown model number {number}, not that of {expected.name}. "
            "Check `driver` and `servo` in the robot file."
        )
    if found.table.driver != expected.table.driver:
        return (
            f"{who} is model {found.name}, which needs the {found.table.driver} driver. "
            "Set the servo to that protocol, and correct the robot file."
        )
    return f"{who} is model {found.name}, not {expected.name}. Correct `servo` in the robot file."


def _names(values: Values) -> str:
    return ", ".join(register.name for register in values)
