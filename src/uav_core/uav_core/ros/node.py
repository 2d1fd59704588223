"""What every node shares: raw topics, parameters, and the loop that runs them."""

import argparse
import gc
import importlib
import inspect
import json
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from operator import attrgetter
from typing import Any, ClassVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from uav_core.messages.topics import Topic
from uav_core.settings import Settings
from uav_core.support import interrupts
from uav_core.support.cores import collect_garbage_rarely
from uav_core.support.errors import BAD_INPUT_STATUS, InputError, message_of

_WAKE_S = 0.1  # how soon a signal is noticed
_LAGGING_NICENESS = 5
_ONE_ARGUMENT = inspect.signature(lambda data: None)


def _message_class(topic: Topic) -> Any:
    module, _, name = topic.type.rpartition("/")
    return getattr(importlib.import_module(module.replace("/", ".")), name)


def _qos(topic: Topic) -> QoSProfile:
    durability = DurabilityPolicy.TRANSIENT_LOCAL if topic.is_latched else DurabilityPolicy.VOLATILE
    reliability = ReliabilityPolicy.RELIABLE if topic.is_reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=topic.depth, durability=durability, reliability=reliability)


class SuiteNode(Node):
    """A node that publishes and receives the bytes of `uav_core.messages.codec`."""

    shown_sections: ClassVar[tuple[str, ...]] = ()  # of the settings
    own_parameters: ClassVar[dict[str, tuple[Any, str]]] = {}  # each with its default and meaning
    role: ClassVar[str] = ""  # its usual name
    can_lag: ClassVar[bool] = False  # no step waits for it

    def __init__(self, name: str, parameters: dict[str, Any] | None = None, **options: Any) -> None:
        overrides = [Parameter(key, value=value) for key, value in (parameters or {}).items()]
        super().__init__(name, parameter_overrides=overrides, **options)
        self.is_done = self.is_own_process = False
        self.failure: Exception | None = None
        self.given = {key: self._declare(key, *own) for key, own in self.own_parameters.items()}

    @classmethod
    def main(cls, prepare: Callable[[], object] = lambda: None) -> None:
        """Run the node as an executable. `prepare` runs before it is made, and may raise."""
        own = (f"  {name}:={json.dumps(d)}  {m}" for name, (d, m) in cls.own_parameters.items())
        argparse.ArgumentParser(
            usage="%(prog)s [--ros-args -p NAME:=VALUE ...]",
            description=inspect.cleandoc(cls.__doc__ or ""),
            epilog="\n".join([f"parameters:{'' if cls.own_parameters else ' none'}", *own]),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        ).parse_known_args()

        def make() -> SuiteNode:
            prepare()
            return cls(cls.role)

        run_as_process(make, can_lag=cls.can_lag)

    def every(self, period_s: float, callback: Callable[[], None]) -> Any:
        """Start a timer, whose callback is `guarded`."""
        return self.create_timer(period_s, lambda: self.guarded(callback)())

    def guarded(self, callback: Callable[..., None]) -> Callable[..., None]:
        """Wrap a callback, so that its exception ends the run and is not only logged."""

        def call(*arguments: Any) -> None:
            try:
                callback(*arguments)
            except Exception as error:
                self.failure, self.is_done = self.failure or error, True

        return call

    def advertise(self, topic: Topic) -> Any:
        """Create a publisher on a topic, with the topic's QoS. It takes CDR bytes."""
        return self.create_publisher(_message_class(topic), topic.name, _qos(topic))

    def listen(self, topic: Topic, callback: Callable[[bytes], None]) -> Any:
        """Subscribe to a topic. The callback gets each message as CDR bytes, and is `guarded`."""
        call = self.guarded(callback)
        # rclpy would hand one that takes two arguments the message's details too.
        call.__signature__ = _ONE_ARGUMENT  # type: ignore[attr-defined]
        return self.create_subscription(
            _message_class(topic), topic.name, call, _qos(topic), raw=True
        )

    def _declare(self, name: str, default: Any, meaning: Any, is_fixed: bool = False) -> Any:
        descriptor = ParameterDescriptor(description=meaning, read_only=True)
        return self.declare_parameter(name, default, descriptor, ignore_override=is_fixed).value

    def show_settings(self, settings: Settings) -> None:
        """Declare the node's settings. They are read-only: a mission decides its whole flight."""
        values = settings.as_written()
        for name in self.shown_sections:
            for key, field in type(getattr(settings, name)).model_fields.items():
                self._declare(f"{name}.{key}", values[f"{name}.{key}"], field.description, True)

    def close(self) -> None:
        """Finish the node's work, such as open files and threads, before it is destroyed."""


_has_ended = attrgetter("is_done")


def run_nodes(
    makers: Sequence[Callable[[], SuiteNode]],
    arguments: list[str] | None = None,
    domain_id: int | None = None,
) -> None:
    """Run nodes in this process until one is done. A signal raises `interrupts.Interrupted`."""
    with interrupts.deferred(), ExitStack() as cleanup:
        rclpy.init(
            args=arguments or [],
            domain_id=domain_id,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        cleanup.callback(rclpy.try_shutdown)
        executor, nodes = EventsExecutor(), []
        for make in makers:
            nodes.append(node := make())
            cleanup.callback(node.destroy_node)
            cleanup.callback(node.close)
            executor.add_node(node)
        cleanup.callback(executor.shutdown)
        while not any(map(_has_ended, nodes)):
            interrupts.check()
            executor.spin_once(timeout_sec=_WAKE_S)
        for node in nodes:
            if node.failure:
                raise node.failure


def run_as_process(make: Callable[[], SuiteNode], *, can_lag: bool = False) -> None:
    """Run one node as this process's whole job. With `can_lag`, it gets a lower priority."""
    interrupts.exit_on_signal(0)
    collect_garbage_rarely()

    def make_alone() -> SuiteNode:
        node = make()
        node.is_own_process = True
        os.nice(_LAGGING_NICENESS if can_lag else 0)
        return node

    try:
        run_nodes([make_alone], sys.argv)
    except interrupts.Interrupted:
        interrupts.ignore()  # a launch may pass on the Ctrl-C that the node has had already
    except (InputError, OSError) as error:
        print(f"uav: {message_of(error)}", file=sys.stderr)
        sys.exit(BAD_INPUT_STATUS)
    finally:
        gc.freeze()  # collecting numba's objects would keep a launch waiting for seconds
