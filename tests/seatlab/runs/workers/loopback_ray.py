"""Two Ray nodes on loopback. Prints their address, and ends them when its input ends.

It needs ENVIRONMENT before Ray is imported, as does every process that connects.
"""

import sys
from unittest import mock

ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # On any system, this makes Ray take 127.0.0.1 for its address instead of probing an outside one.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
NODE = {
    "num_cpus": 1,
    "num_gpus": 0,
    "resources": {"TPU": 0},  # to describe one, Ray would ask a cloud's metadata service
    "node_ip_address": "127.0.0.1",
    "object_store_memory": 80 * 2**20,
}


def main():
    from ray.cluster_utils import Cluster

    # Even with the dashboard and usage statistics off, this server asks clouds' metadata services.
    with mock.patch("ray._private.node.Node.start_api_server"):
        cluster = Cluster()
        try:
            cluster.add_node(**NODE, include_dashboard=False, no_monitor=True)
            cluster.add_node(**NODE)
            print(cluster.address, flush=True)
            sys.stdin.read()
        finally:
            cluster.shutdown()


if __name__ == "__main__":
    main()
