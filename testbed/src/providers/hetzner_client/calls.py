"""Makes each of Leeboard's calls with Hetzner's own client. The arguments are the stand-in's URL and its token."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from hcloud import APIException, Client
from hcloud.actions import BoundAction
from hcloud.locations import Location
from hcloud.server_types import ServerType
from hcloud.servers import BoundServer, CreateServerResponse, ServerCreatePublicNetwork
from hcloud.ssh_keys import SSHKey

OWNER = {"leeboard.dev/node-scaler": "python"}


@contextmanager
def refused(code: str) -> Iterator[None]:
    try:
        yield
    except APIException as error:
        assert error.code == code, error.code
    else:
        raise AssertionError(f"there was no {code}")


def read_server_types(client: Client) -> None:
    by_name = {server_type.name: server_type for server_type in client.server_types.get_all()}
    ccx23 = by_name["ccx23"]
    assert (ccx23.cores, ccx23.memory, ccx23.disk, ccx23.architecture) == (4, 16, 160, "x86")
    assert (ccx23.cpu_type, by_name["cpx31"].cpu_type) == ("dedicated", "shared")
    stock = {one.location.name: one.available for one in ccx23.locations or []}
    assert stock == {"nbg1": True, "fsn1": False, "hel1": True}, stock
    prices = {price["location"]: float(price["price_monthly"]["net"]) for price in ccx23.prices or []}
    assert prices == {"nbg1": 24.49}, prices


def order(client: Client, name: str, server_type: str, location: str) -> CreateServerResponse:
    # The client sends the page size in place of `status`, so that filter is applied here.
    images = client.images.get_all(label_selector="role=worker", architecture=["x86"], sort=["created:desc"])
    images = [image for image in images if image.status == "available"]
    assert [image.id for image in images] == [102, 101], images
    (network,) = client.networks.get_all(name="cluster")
    (firewall,) = client.firewalls.get_all(name="workers")
    return client.servers.create(
        name=name,
        server_type=ServerType(name=server_type),
        location=Location(name=location),
        image=images[0],
        networks=[network],
        firewalls=[firewall],
        placement_group=client.placement_groups.get_all(label_selector="role=worker")[0],
        ssh_keys=[SSHKey(name="admin")],
        public_net=ServerCreatePublicNetwork(enable_ipv4=False, enable_ipv6=True),
        labels=OWNER,
        user_data="#cloud-config\n",
    )


def follow(client: Client, actions: list[BoundAction]) -> None:
    for action in actions:
        action.wait_until_finished()
    # The client has no method for several actions at once.
    reply = client.request(method="GET", url="/actions", params={"id": [action.id for action in actions]})
    assert [BoundAction(client.actions, one).status for one in reply["actions"]] == ["success"] * len(actions)


def buy(client: Client) -> BoundServer:
    created = order(client, "first", "ccx23", "nbg1")
    follow(client, [created.action, *created.next_actions])

    with refused("uniqueness_error"):
        order(client, "first", "cpx31", "nbg1")
    with refused("resource_unavailable"):
        order(client, "second", "cpx31", "fsn1")
    with refused("resource_limit_exceeded"):
        order(client, "second", "ccx13", "nbg1")
    with refused("invalid_input"):
        order(client, "second", "unknown", "nbg1")

    (server,) = client.servers.get_all(label_selector="leeboard.dev/node-scaler=python")
    assert (server.id, server.name, server.status) == (created.server.id, "first", "running")
    assert server.created is not None and server.created.tzinfo is not None
    assert server.protection is not None and not server.protection["delete"]
    assert client.placement_groups.get_by_id(500).servers == [server.id]
    return server


def label_and_delete(client: Client, server: BoundServer) -> None:
    assert server.id is not None
    labels = {**OWNER, "leeboard.dev/joined": "true"}
    server.update(labels=labels)
    assert client.servers.get_by_id(server.id).labels == labels

    server.delete().wait_until_finished()
    with refused("not_found"):
        client.servers.get_by_id(server.id)


def main(endpoint: str, token: str) -> None:
    assert urlsplit(endpoint).hostname == "127.0.0.1", "this is for the stand-in only"
    client = Client(token=token, api_endpoint=endpoint, api_endpoint_hetzner=endpoint, poll_interval=0.1, timeout=30)
    read_server_types(client)
    label_and_delete(client, buy(client))


if __name__ == "__main__":
    main(*sys.argv[1:])
