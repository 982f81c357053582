"""An owner manages the account's keys, within the operator's limits."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from pagemeter.accounts import authentication, delegation
from pagemeter.accounts.delegation import KEYS_PER_DAY_MAX, MAKERS_MAX, UNREVOKED_KEYS_MAX
from pagemeter.accounts.rotation import OLD_SECRETS_MAX
from pagemeter.billing.audit import audit
from tests.billing.test_budgets import WAITING
from tests.fixtures.pdf import build_pdf
from tests.support.postgres import sql
from tests.support.scripted import scripted
from tests.support.servers import eventually, in_transaction, problem

PAGE = build_pdf(pages=1)
FORBIDDEN, CONFLICT, UNAUTHORIZED = (403, "forbidden"), (409, "conflict"), (401, "unauthorized")


@pytest.fixture(scope="module")
def admin(server):
    return server.admin()


@pytest.fixture
def owner(server):
    return server.account(concurrency=64)


@pytest.fixture
def from_operator(server, admin, owner):
    return partial(server.key_from, admin, f"/admin/accounts/{owner.name}/keys")


@pytest.fixture
def change(server):
    return partial(sql, server.settings["database_url"], unguarded=True)


@pytest.fixture
def rotate(server):
    def rotate(client, key_id, **body):
        answer = client.post(f"/keys/{key_id}/rotate", json=body).raise_for_status()
        return server.client(answer.json()["api_key"])

    return rotate


def shown(client):
    return client.get(f"/keys/{client.id}").raise_for_status().json()


def audit_faults(server):
    report = in_transaction(server.settings["database_url"], lambda tx: audit(tx, timedelta(1)))
    return "\n".join(report.faults)


def patch(client, key, **changes):
    return client.patch(f"/keys/{key.id}", json=changes)


def test_the_default_roles_and_a_promotion(server, admin, owner, from_operator):
    member, made = from_operator(), server.key_from(owner, name="CI")
    listed = owner.get("/keys").json()["keys"]
    assert [(key["id"], key["role"], key["created_by"]) for key in listed] == [
        (owner.id, "owner", None),
        (member.id, "member", None),
        (made.id, "restricted", owner.id),
    ]
    assert listed[2] == admin.get(f"/admin/keys/{made.id}").json()
    admin.patch(f"/admin/keys/{member.id}", json={"role": "owner"}).raise_for_status()
    page = member.get("/keys", params={"limit": 1, "cursor": owner.id}).json()
    assert ([key["id"] for key in page["keys"]], page["next"]) == ([member.id], member.id)


def test_an_admin_key_takes_no_role_and_cannot_extend_itself(server, admin):
    brief = server.key_from(admin, "/admin/keys", expires_at="2900-01-01")
    assert admin.get(f"/admin/keys/{brief.id}").json()["role"] is None
    assert admin.post("/admin/keys", json={"role": "owner"}).status_code == 400
    for changes in ({"role": "owner"}, {"expires_at": None}, {"expires_at": "2901-01-01"}):
        assert brief.patch(f"/admin/keys/{brief.id}", json=changes).status_code == 400


def test_other_accounts_keys_and_admin_keys_do_not_exist(owner, client, admin):
    for path in (f"/keys/{client.id}", f"/keys/{admin.id}"):
        answers = owner.get(path), owner.patch(path), owner.post(f"{path}/rotate")
        answers += (owner.delete(f"{path}/old-secrets"),)
        assert {problem(a) for a in (*answers, owner.delete(path))} == {(404, "not_found")}
    assert owner.get("/keys", params={"cursor": client.id}).status_code == 404


def test_keys_made_with_a_limited_key_share_its_budget(server, from_operator, threads):
    limited = from_operator(role="owner", budget="35", budget_period="month")
    second = server.key_from(limited, role="owner", budget="1000", budget_period="day")
    clients = [limited, second, server.key_from(second), server.key_from(limited, role="member")]
    assert clients[2].ocr(build_pdf(pages=3, count=2)).json()["refunded"]
    clients[2].ocr(scripted(build_pdf(pages=2), unread=[2])).raise_for_status()
    answers = threads.map(lambda client: client.ocr(PAGE).status_code, clients * 4)
    assert Counter(answers) == {200: 4, 402: 12}
    assert {shown(client)["budget_left"] for client in clients} == {"2.5"}
    second.delete(f"/keys/{limited.id}").raise_for_status()
    assert problem(server.key_from(second).ocr(PAGE)) == (402, "key_budget_exceeded")
    assert limited.id not in audit_faults(server)


def test_a_shared_budget_starts_again_with_its_period(server, from_operator, change, gate):
    limited = from_operator(role="owner", budget="6.5", budget_period="day")
    made = server.key_from(limited)
    job = made.submit(scripted(PAGE, gate=str(gate)))
    assert limited.ocr(PAGE).status_code == 402
    day = "interval '1 day'"
    change(f"UPDATE api_keys SET spent_since = spent_since - {day} WHERE id = $1", limited.id)
    change(f"UPDATE charges SET created_at = created_at - {day} WHERE id = $1", job)
    assert made.ocr(PAGE).status_code == 200
    made.delete(f"/jobs/{job}").raise_for_status()
    assert shown(limited)["budget_left"] == "0"
    # Other tests audit this database.
    change(f"UPDATE charges SET created_at = created_at + {day} WHERE id = $1", job)


def test_limits_that_come_later_bind_the_keys_already_made(server, admin, owner):
    made = server.key_from(server.key_from(owner, role="owner"))
    made.ocr(PAGE).raise_for_status()
    limits = {"budget": "10", "expires_at": "2900-01-01"}
    admin.patch(f"/admin/keys/{owner.id}", json=limits).raise_for_status()
    assert problem(made.ocr(PAGE)) == (402, "key_budget_exceeded")
    assert shown(made)["expires_at"] == "2900-01-01T00:00:00Z"
    admin.patch(f"/admin/keys/{owner.id}", json=dict.fromkeys(limits)).raise_for_status()
    assert patch(owner, made, expires_at=None).json()["budget_left"] is None


def test_an_owners_own_budget_covers_only_that_key(server, owner):
    patch(owner, owner, budget="0").raise_for_status()
    assert [c.ocr(PAGE).status_code for c in (owner, server.key_from(owner))] == [402, 200]
    assert patch(owner, owner, budget=None).json()["budget"] is None


def test_an_owner_may_lower_the_operators_limits_but_not_raise_them(owner, from_operator):
    key = from_operator(role="owner", budget="10", expires_at="2900-01-01")
    raised = [{"budget": "10.001"}, {"budget": None}]
    raised += [{"expires_at": "2900-01-02"}, {"expires_at": None}]
    for client in (owner, key):
        assert patch(client, key, budget="5", expires_at="2800-01-01").json()["budget"] == "5"
        assert [problem(patch(client, key, **changes)) for changes in raised] == [FORBIDDEN] * 4
        assert patch(client, key, budget="10", expires_at="2900-01-01").is_success
        assert patch(client, key, budget_period="day").status_code == 400


def test_no_key_outlasts_the_operators_expiry(server, from_operator):
    second = server.key_from(from_operator(role="owner", expires_at="2900-01-01"), role="owner")
    assert shown(server.key_from(second))["expires_at"] == "2900-01-01T00:00:00Z"
    assert problem(second.post("/keys", json={"expires_at": "2900-01-02"})) == FORBIDDEN
    assert problem(patch(second, second, expires_at=None)) == FORBIDDEN


@pytest.mark.parametrize("limit", [{"budget": "10"}, {"expires_at": "2900-01-01"}])
def test_a_limited_owner_rotates_only_keys_with_its_limits(
    server, owner, from_operator, rotate, limit
):
    limited = from_operator(role="owner", **limit)
    second = server.key_from(limited, role="owner")
    for client in (limited, second):
        for other in (owner, server.key_from(owner), from_operator(**limit)):
            assert problem(client.post(f"/keys/{other.id}/rotate")) == FORBIDDEN
    assert rotate(rotate(second, limited.id), second.id).ocr(PAGE).is_success


@pytest.mark.parametrize("limit", [{"budget": "10"}, {"expires_at": "2900-01-01"}])
def test_a_limited_owner_loosens_only_keys_with_its_limits(server, owner, from_operator, limit):
    limited = from_operator(role="owner", **limit)
    tight = {"budget": "1", "expires_at": "2800-01-01"}
    looser = [{"budget": None}, {"budget": "2"}, {"role": "owner"}]
    looser += [{"expires_at": None}, {"expires_at": "2801-01-01"}]
    other = server.key_from(owner, **tight)
    for client in (limited, server.key_from(limited, role="owner")):
        assert {problem(patch(client, other, **changes)) for changes in looser} == {FORBIDDEN}
        assert patch(client, other, **tight, name="renamed", role="member").is_success
    assert patch(limited, other, budget="0", expires_at="2700-01-01").is_success
    assert patch(limited, server.key_from(limited, **tight), budget=None, role="owner").is_success


@pytest.mark.parametrize("revokes_first", [True, False])
def test_a_key_with_a_limited_keys_name_shares_its_limits(
    server, admin, owner, from_operator, revokes_first
):
    capped = from_operator(name="CI", budget="13", expires_at="2900-01-01")
    capped.ocr(PAGE).raise_for_status()
    if revokes_first:
        owner.delete(f"/keys/{capped.id}").raise_for_status()
    made = server.key_from(owner, name="CI")
    expected = {"limited_by": [capped.id], "created_by": owner.id, "budget_left": "6.5"}
    assert shown(made).items() >= (expected | {"expires_at": "2900-01-01T00:00:00Z"}).items()
    assert [made.ocr(build_pdf(pages)).status_code for pages in (2, 1)] == [402, 200]
    assert shown(server.key_from(owner, name="CI"))["budget_left"] == "0"
    assert shown(server.key_from(owner, name="Shop"))["budget_left"] is None
    admin.patch(f"/admin/keys/{capped.id}", json={"budget": None}).raise_for_status()
    assert shown(made)["budget_left"] is None
    from_operator(name="CI")
    assert shown(server.key_from(owner, name="CI"))["limited_by"] == []


def test_a_key_with_its_makers_name_is_counted_once(server, from_operator):
    limited = from_operator(name="Team", role="owner", budget="13")
    server.key_from(limited, name="Team").ocr(PAGE).raise_for_status()
    assert shown(limited)["budget_left"] == "6.5"
    assert limited.id not in audit_faults(server)


def test_an_expiry_that_has_passed_is_not_renewed_by_a_new_key(owner, from_operator, change):
    trial = from_operator(name="Trial", expires_at="2900-01-01")
    change("UPDATE api_keys SET operator_expires_at = now() WHERE id = $1", trial.id)
    refused = owner.post("/keys", json={"name": "Trial"})
    assert (problem(refused), trial.id in refused.json()["detail"]) == (FORBIDDEN, True)


def test_the_operators_replacement_keeps_inherited_limits(
    server, admin, owner, client, from_operator
):
    limited = from_operator(role="owner", budget="6.5", expires_at="2900-01-01")
    old = server.key_from(limited)
    new = from_operator(replaces=old.id, budget="100")
    from_operator(replaces=old.id, name="CI")
    assert shown(server.key_from(owner, name="CI"))["limited_by"] == [limited.id]
    expected = {"limited_by": [limited.id], "created_by": None, "operator_budget": "100"}
    assert shown(new).items() >= (expected | {"expires_at": "2900-01-01T00:00:00Z"}).items()
    assert new.ocr(PAGE).is_success
    assert problem(limited.ocr(PAGE)) == (402, "key_budget_exceeded")
    elsewhere = admin.post(f"/admin/accounts/{client.name}/keys", json={"replaces": old.id})
    assert problem(elsewhere) == (404, "not_found")


def test_a_grace_is_ended_only_by_a_secret_that_stays(server, owner, rotate):
    rotate(owner, owner.id, grace_seconds=60)  # Its answer is lost.
    assert problem(owner.delete(f"/keys/{owner.id}/old-secrets")) == CONFLICT
    new = rotate(owner, owner.id, grace_seconds=60)
    new.delete(f"/keys/{owner.id}/old-secrets").raise_for_status()
    assert [client.get("/balance").status_code for client in (owner, new)] == [401, 200]


def test_rotation_keeps_the_key_and_ends_its_secret(server, owner, rotate):
    old, once = server.key_from(owner, name="CI", budget="10"), {"Idempotency-Key": "k"}
    paid, before = old.ocr(PAGE, once).json(), shown(old)
    file_id = old.post("/v1/files", files={"file": PAGE}).json()["id"]
    url = old.get(f"/v1/files/{file_id}/url").json()["url"]
    new = rotate(owner, old.id)
    assert problem(old.get("/balance")) == UNAUTHORIZED
    assert server.client().get(url).status_code == 404
    assert shown(new) | {"rotated_at": None} == before
    assert new.ocr(PAGE, once).json() == paid
    assert new.get(f"/v1/files/{file_id}").is_success
    assert problem(new.ocr(PAGE)) == (402, "key_budget_exceeded")


def test_an_old_secret_works_until_its_grace_ends(server, owner, rotate, change):
    first = server.key_from(owner, budget="13")
    file_id = first.post("/v1/files", files={"file": PAGE}).json()["id"]
    url = first.get(f"/v1/files/{file_id}/url").json()["url"]
    second, third = (rotate(owner, first.id, grace_seconds=s) for s in (7200, 3600))
    assert [c.ocr(PAGE).status_code for c in (first, second, third)] == [200, 200, 402]
    assert server.client().get(url).is_success
    change("UPDATE rotated_keys SET ends_at = ends_at - interval '1 h' WHERE key_id = $1", first.id)
    for client in (first, second):
        assert client.get("/balance").json()["detail"] == "This API key has expired."
    assert server.client().get(url).status_code == 404
    assert third.get("/balance").is_success


@pytest.mark.parametrize("route", ["DELETE /keys/{}", "POST /keys/{}/rotate"])
def test_a_grace_can_be_cut_short(server, owner, rotate, route):
    old = server.key_from(owner)
    for _ in range(OLD_SECRETS_MAX):
        rotate(owner, old.id, grace_seconds=3600)
    assert problem(owner.post(f"/keys/{old.id}/rotate", json={"grace_seconds": 1})) == CONFLICT
    owner.request(*route.format(old.id).split()).raise_for_status()
    assert problem(old.get("/balance")) == UNAUTHORIZED


@pytest.mark.parametrize(("path", "body"), [("/ocr", PAGE), ("/keys", b'{"role": "owner"}')])
def test_a_slow_request_does_not_outlive_its_secret(server, owner, rotate, path, body):
    leaked = server.key_from(owner, role="owner")

    def slowly():
        yield body[:10]
        eventually(lambda: owner.get(f"/keys/{leaked.id}").json()["last_used_at"])
        rotate(owner, leaked.id)
        yield body[10:]

    assert problem(leaked.post(path, content=slowly())) == UNAUTHORIZED


def test_a_key_that_expires_during_an_upload_is_told_so(server, owner, change):
    key = server.key_from(owner)

    def slowly():
        yield PAGE[:10]
        eventually(lambda: owner.get(f"/keys/{key.id}").json()["last_used_at"])
        change("UPDATE api_keys SET expires_at = now() WHERE id = $1", key.id)
        yield PAGE[10:]

    assert key.ocr(slowly()).json()["detail"] == "This API key has expired."
    assert problem(owner.post(f"/keys/{key.id}/rotate")) == CONFLICT


def test_the_last_owner_is_removed_only_by_force(server, owner):
    soon = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    server.key_from(owner, role="owner", expires_at=soon)
    assert problem(owner.delete(f"/keys/{owner.id}")) == CONFLICT
    assert problem(patch(owner, owner, role="member")) == CONFLICT
    assert problem(patch(owner, owner, expires_at=soon)) == CONFLICT
    assert (shown(owner)["role"], shown(owner)["expires_at"]) == ("owner", None)
    assert owner.delete(f"/keys/{owner.id}", params={"force": True}).json()["revoked_at"]


def test_an_owner_that_expires_sooner_does_not_take_over(server, owner):
    second = server.key_from(owner, role="owner", expires_at="2800-01-01")
    assert problem(second.delete(f"/keys/{owner.id}")) == CONFLICT
    assert problem(patch(owner, owner, role="member")) == CONFLICT
    patch(owner, owner, expires_at="2800-01-01").raise_for_status()
    assert second.delete(f"/keys/{owner.id}").is_success


@pytest.mark.parametrize(
    ("first", "second", "refusal"),
    [("a", "b", CONFLICT), ("b", "a", UNAUTHORIZED)],
    ids=["each revokes itself", "each revokes the other"],
)
def test_two_owners_cannot_both_go_at_once(server, owner, threads, first, second, refusal):
    dsn, owners = server.settings["database_url"], {"a": owner}
    owners["b"] = server.key_from(owner, role="owner")

    async def revoke_slowly(tx):
        caller = await authentication.authenticate(tx, owner.key, 0)
        caller = await delegation.lock_as(tx, caller, owner.key)
        await delegation.revoke(tx, caller, owners[first].id, force=False)
        answer = threads.submit(owners["b"].delete, f"/keys/{owners[second].id}")
        eventually(lambda: answer.done() or sql(dsn, WAITING))
        return answer

    assert problem(in_transaction(dsn, revoke_slowly).result()) == refusal


def test_the_number_of_keys_is_bounded(owner, change, threads):
    def add(count, revoked_at):
        change(
            f"""INSERT INTO api_keys (id, hash, account_id, is_admin, revoked_at)
            SELECT 'pm_' || left(md5(random()::text), 10), uuid_send(gen_random_uuid()),
                   account_id, false, {revoked_at}
            FROM api_keys, generate_series(1, {count}) WHERE id = $1""",
            owner.id,
        )

    add(UNREVOKED_KEYS_MAX - 2, "NULL")
    answers = list(threads.map(owner.post, ["/keys"] * 6))
    assert Counter(answer.status_code for answer in answers) == {201: 1, 409: 5}
    [made] = [answer.json() for answer in answers if answer.is_success]
    owner.delete(f"/keys/{made['id']}").raise_for_status()
    add(KEYS_PER_DAY_MAX - UNREVOKED_KEYS_MAX, "now()")
    assert owner.post("/keys").json()["detail"].endswith("keys in a day.")
    # Other tests list every key.
    change("DELETE FROM api_keys WHERE length(hash) = 16")


def test_a_chain_of_makers_is_bounded(owner, change):
    chain = "UPDATE api_keys SET makers = array_fill(id, ARRAY[$2::int]) WHERE id = $1"
    change(chain, owner.id, MAKERS_MAX)
    assert problem(owner.post("/keys")) == CONFLICT
