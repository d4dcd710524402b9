"""One node of a Ray cluster that stays on 127.0.0.1, for trying `tidqn sweep --ray` on one machine.

    python loopback_node.py                  # the head; it prints its address
    python loopback_node.py --join ADDRESS   # one more node

`ray start` cannot do this. In Ray 2.61 its head asks cloud metadata addresses where it is and sends one
report, even with the dashboard and usage statistics off. Both come from the dashboard's process, which this
script never starts. It uses Ray's private classes, so check it again when you upgrade Ray.
"""

import argparse
import os
import signal

# Ray reads these as it is imported, here and in each process that the node starts.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # On any system: no search for this machine's address.

from ray._private.accelerators import get_all_accelerator_resource_names
from ray._private.node import Node
from ray._private.parameter import RayParams


class NodeWithoutDashboard(Node):
    def start_api_server(self, **_):
        self._webui_url = None


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--join", metavar="ADDRESS", help="The head's address.")
    parser.add_argument("--cpus", type=int, default=1)
    parser.add_argument("--gpus", type=int, default=0)
    arguments = parser.parse_args()
    parameters = RayParams(
        gcs_address=arguments.join,
        node_ip_address="127.0.0.1",
        num_cpus=arguments.cpus,
        num_gpus=arguments.gpus,
        # Ray looks for no accelerator whose number is given, and so asks for no TPU metadata.
        resources=dict.fromkeys(set(get_all_accelerator_resource_names()) - {"GPU"}, 0),
        object_store_memory=300_000_000,
        node_manager_port=0,
        min_worker_port=0,
        max_worker_port=0,
        dashboard_agent_listen_port=0,
        include_dashboard=False,
        include_log_monitor=False,
        no_monitor=True,
    )
    node = NodeWithoutDashboard(parameters, head=arguments.join is None)
    print(node.gcs_address, flush=True)
    signal.pause()


if __name__ == "__main__":
    main()
