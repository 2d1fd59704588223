"""What the tests over DDS share."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from benchmarks.fleet import node_command
from support import environment, started, wait_until
from uav_sim.ros.node_table import NodeSpec, discovery_environment


def executable(package, name):
    from ament_index_python.packages import get_package_prefix

    return Path(get_package_prefix(package), "lib", package, name)


@contextmanager
def client(domain_id):
    """Be a user's own node, with the generated message classes."""
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.qos import DurabilityPolicy, QoSProfile

    os.environ.update(discovery_environment())
    context = rclpy.Context()
    context.init(domain_id=domain_id)
    node, executor = (
        rclpy.create_node("user", context=context),
        SingleThreadedExecutor(context=context),
    )
    executor.add_node(node)

    def until(condition):
        wait_until(condition, lambda: executor.spin_once(timeout_sec=0.05))

    def call(kind, name, /, **fields):
        service = node.create_client(kind, name)
        until(service.service_is_ready)
        answer = service.call_async(kind.Request(**fields))
        until(answer.done)
        return answer.result()

    def collect(kind, name, is_latched=True):
        messages, qos = [], QoSProfile(depth=10)
        qos.durability = (
            DurabilityPolicy.TRANSIENT_LOCAL if is_latched else DurabilityPolicy.VOLATILE
        )
        node.create_subscription(kind, name, lambda message: messages.append(message), qos)
        return messages

    try:
        yield SimpleNamespace(node=node, until=until, call=call, collect=collect)
    finally:
        executor.shutdown()
        node.destroy_node()
        context.shutdown()


class Processes:
    """The node table of a launch, without `ros2 launch`."""

    def __init__(self, stack, folder, domain_id, scenario, **arguments):
        self._stack, self._folder, self.running = stack, folder, {}
        self.variables = {"ROS_DOMAIN_ID": str(domain_id), **discovery_environment()}
        given = dict.fromkeys(["controller", "seed", "config", "set", "without"], "") | {
            "scenario": str(scenario),
            "out": str(folder / "r"),
            "rate": "0",
            "shield": "true",
            "paused": "true",
            "live": "false",
            "exit_when_done": "false",
        }
        self.preflight = [executable("uav_sim", "preflight"), json.dumps(given | arguments)]
        answer = subprocess.check_output(self.preflight, env=environment(**self.variables))
        self.table = {fields["name"]: NodeSpec(**fields) for fields in json.loads(answer)}

    def start(self, *names):
        for name in names:
            command = node_command(self.table[name])
            log = self._folder / f"{name}{'-again' * (name in self.running)}.log"
            self.running[name] = self._stack.enter_context(started(command, log, **self.variables))
