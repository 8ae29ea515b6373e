"""A token that is revoked through one node of a fleet, while it works through another."""

import json

from fleet_fixture import COLLECTION, Fleet, eventually
from services import call


def test_a_revocation_through_another_node_ends_the_tokens_uploads(tmp_path):
    with Fleet(tmp_path) as fleet:
        fleet.launch("a", "b", "c")
        a, b, c = fleet
        a.load([{"id": "kept"}])
        token = a.ask("POST", "/v1/tokens", {"collections": ["default"]})

        def send(node, method, path, body=None):
            headers = {"Authorization": f"Bearer {token['token']}"}
            status, _, answer = call(node.listen_port, method, path, body, headers)
            return status, json.loads(answer)

        status, opened = send(b, "POST", f"{COLLECTION}/uploads")
        assert status == 200, opened
        upload = f"{COLLECTION}/uploads/{opened['upload']}"
        assert send(b, "PUT", f"{upload}/1", '{"id": "uploaded"}')[0] == 200
        a.ask("PUT", f"{upload}/2", {"id": "by the admin"})

        c.ask("DELETE", f"/v1/tokens/{token['id']}")
        for node in fleet:
            assert send(node, "POST", f"{upload}/commit", "{}")[0] == 401
            assert send(node, "POST", f"{COLLECTION}/write", '{"delete": ["kept"]}')[0] == 401
        eventually(lambda: a.request("PUT", f"{upload}/2", {"id": "by the admin"})[0] == 404)
        assert [hit["id"] for hit in b.search()["hits"]] == ["kept"]
