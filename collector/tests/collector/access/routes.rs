//! Every route with every role, against a table that is kept apart from the code on purpose.

use hooktrail::identity::Role::{
    self, Admin, Analyst, Auditor, Device, Enroll, Ingest, Member, Metrics,
};
use hooktrail_tests::{Collector, Engine};
use reqwest::RequestBuilder;

use super::browser::{Browser, header};
use super::printed;

/// `None` is anybody, with or without a token.
#[rustfmt::skip]
const EXPECTED: &[(Option<&[Role]>, &[&str])] = &[
    (None, &[
        "GET /healthz", "GET /readyz", "GET /assets/{name}", "GET /sign-in", "POST /sign-in",
        "GET /sign-in/oidc", "GET /sign-in/oidc/callback", "POST /sign-out",
        "GET /api/v1/openapi.json", "GET /install.sh", "GET /install.ps1", "GET /shims/{name}",
    ]),
    (Some(&[Enroll]), &["POST /api/v1/enroll"]),
    (Some(&[Device]), &["POST /api/v1/batches", "POST /api/v1/check-in", "POST /api/v1/claim"]),
    (Some(&[Ingest]), &["POST /api/v1/hooks/{agent}", "POST /v1/logs"]),
    (Some(&[Metrics, Auditor, Analyst, Admin]), &["GET /metrics", "GET /api/v1/checkpoint"]),
    (Some(&[Member, Auditor, Analyst, Admin]), &[
        "GET /", "GET /calls", "GET /calls/{id}", "GET /blocks", "GET /blocks/turns",
        "GET /sessions", "GET /sessions/{id}", "GET /hooks", "GET /hooks/detail", "GET /hooks/runs",
        "GET /findings", "GET /alerts", "GET /alerts/mine", "POST /alerts/mine",
        "GET /api/v1/notifications",
        "GET /permission-prompts", "GET /api/v1/permission-prompts",
        "GET /explore", "POST /explore/secrets", "GET /explore/secrets/{fingerprint}",
        "POST /api/v1/fingerprints",
        "GET /problems", "GET /problems/{id}", "POST /problems/{id}/comments",
        "GET /api/v1/problems", "GET /api/v1/problems/{id}", "GET /api/v1/problems/{id}/history",
        "GET /api/v1/problems/counts", "POST /api/v1/problems/{id}/comments",
        "GET /inventory", "GET /inventory/changes", "GET /inventory/files",
        "GET /guards", "GET /guards/required",
        "GET /api/v1/inventory", "GET /api/v1/inventory/{id}", "GET /api/v1/inventory/counts",
        "GET /api/v1/inventory-changes", "GET /api/v1/inventory-changes/{id}", "GET /api/v1/inventory-changes/counts",
        "GET /api/v1/inventory-files", "GET /api/v1/inventory-files/{id}", "GET /api/v1/inventory-files/counts",
        "GET /api/v1/guards", "GET /api/v1/guards/{id}", "GET /api/v1/guards/counts",
        "GET /api/v1/required-hook-checks", "GET /api/v1/required-hook-checks/{id}", "GET /api/v1/required-hook-checks/counts",
        "GET /usage", "GET /api/v1/usage",
        "GET /devices", "GET /devices/{id}",
        "GET /account", "POST /account/password", "POST /account/sign-out-everywhere",
        "POST /account/claim-code",
        "GET /api/v1/events", "GET /api/v1/events/{id}",
        "GET /api/v1/tool-calls", "GET /api/v1/tool-calls/{id}",
        "GET /api/v1/hook-runs", "GET /api/v1/hook-runs/{id}",
        "GET /api/v1/sessions", "GET /api/v1/sessions/{id}",
        "GET /api/v1/devices", "GET /api/v1/devices/{id}",
        "GET /api/v1/alerts", "GET /api/v1/alerts/{id}",
        "GET /api/v1/findings", "GET /api/v1/findings/{id}", "GET /api/v1/health",
        "GET /api/v1/events/counts", "GET /api/v1/tool-calls/counts",
        "GET /api/v1/hook-runs/counts", "GET /api/v1/sessions/counts",
        "GET /api/v1/devices/counts", "GET /api/v1/alerts/counts", "GET /api/v1/findings/counts",
    ]),
    (Some(&[Auditor, Analyst, Admin]), &[
        "GET /verify", "POST /verify", "GET /api/v1/verifications",
        "GET /audit", "GET /retention", "GET /exports", "GET /sessions/{id}/evidence",
        "GET /api/v1/records", "GET /api/v1/records/{id}", "GET /api/v1/evidence",
        "GET /coverage", "GET /api/v1/coverage", "GET /api/v1/coverage/{id}",
        "GET /api/v1/coverage/counts", "GET /api/v1/roster",
        "GET /exceptions", "GET /api/v1/exceptions", "GET /api/v1/exceptions/{id}",
        "GET /api/v1/required-hooks", "GET /api/v1/required-hooks/{id}", "GET /api/v1/required-hooks/counts",
        "GET /api/v1/audit", "GET /api/v1/audit/{id}",
        "GET /rules", "GET /rules/detail", "GET /rules/try", "POST /rules/try",
        "GET /api/v1/records/counts", "GET /api/v1/audit/counts", "GET /api/v1/exceptions/counts",
        "GET /api/v1/exports", "GET /api/v1/alerts/mutes", "GET /api/v1/findings/mutes",
        "GET /api/v1/alerts/channels",
    ]),
    (Some(&[Admin]), &[
        "GET /access", "POST /access/tokens", "POST /access/tokens/{id}/revoke",
        "POST /access/accounts", "POST /access/accounts/{id}/role",
        "POST /access/accounts/{id}/password", "POST /access/accounts/{id}/remove",
        "POST /devices/{id}/revoke", "POST /devices/{id}/assign", "POST /devices/{id}/disown",
        "GET /coverage/roster", "POST /coverage/roster", "POST /coverage/roster/preview",
        "POST /coverage/roster/clear", "POST /api/v1/roster",
        "GET /people", "POST /people/accept", "POST /people/merge", "POST /people/unmerge",
        "POST /guards/required", "POST /guards/required/{id}/remove",
        "POST /api/v1/required-hooks", "POST /api/v1/required-hooks/{id}/remove",
        "POST /retention/holds", "POST /retention/holds/{id}/release",
    ]),
    (Some(&[Analyst, Admin]), &[
        "POST /problems/triage", "POST /exceptions", "POST /exceptions/{id}/end",
        "POST /api/v1/problems/triage", "POST /api/v1/exceptions", "POST /api/v1/exceptions/{id}/end",
        "POST /devices/acknowledge", "POST /devices/{id}/acknowledge",
        "POST /api/v1/devices/{id}/acknowledge",
        "POST /alerts/{id}/acknowledge", "POST /alerts/mutes",
        "POST /alerts/channels/test", "POST /alerts/channels/retry",
        "POST /findings/{id}/acknowledge", "POST /findings/mutes",
        "POST /api/v1/alerts/{id}/acknowledge", "POST /api/v1/alerts/mutes",
        "POST /api/v1/findings/{id}/acknowledge", "POST /api/v1/findings/mutes",
    ]),
];

#[derive(Debug, PartialEq)]
enum Answer {
    /// The handler ran, whatever it made of an empty request.
    LetIn,
    AskedToSignIn,
    Forbidden,
}

async fn answer(request: RequestBuilder) -> Answer {
    let response = request.send().await.unwrap();
    assert!(!response.status().is_server_error(), "{response:?}");
    assert_eq!(header(&response, "x-content-type-options"), "nosniff", "{response:?}");
    assert!(header(&response, "content-security-policy").contains("default-src 'none'"));
    match response.status().as_u16() {
        401 => Answer::AskedToSignIn,
        403 => Answer::Forbidden,
        303 if header(&response, "location").starts_with("/sign-in?next=") => Answer::AskedToSignIn,
        _ => Answer::LetIn,
    }
}

/// The route's path with `value` for each of its parameters.
pub(super) fn filled(path: &str, value: &str) -> String {
    let steps = path.split('/').map(|step| if step.starts_with('{') { value } else { step });
    steps.collect::<Vec<_>>().join("/")
}

#[tokio::test]
async fn every_route_lets_in_its_roles_and_no_other() {
    let collector = Collector::start(Engine::Sqlite).await;
    let mut tokens = Vec::new();
    for role in Role::ALL {
        let token = match role {
            Device => collector.device("ana", "laptop").await.token,
            Member | Auditor | Analyst | Admin => {
                printed(&collector, &format!("token create --role {role} --person ana"))
            }
            _ => collector.token(role.as_str()),
        };
        tokens.push((role, token));
    }
    for route in hooktrail::app::routes().0 {
        let name = format!("{} {}", route.method, route.path);
        let row = EXPECTED.iter().find(|(_, routes)| routes.contains(&name.as_str()));
        let (allowed, _) = row.unwrap_or_else(|| panic!("say in EXPECTED who may use {name}"));
        let path = filled(route.path, "999999");
        let request = || collector.request(route.method.clone(), &path);

        let stranger = if allowed.is_some() { Answer::AskedToSignIn } else { Answer::LetIn };
        assert_eq!(answer(request()).await, stranger, "{name} with nothing");
        assert_eq!(answer(request().bearer_auth("guess")).await, stranger, "{name} with a guess");
        for (role, token) in &tokens {
            let may = allowed.is_none_or(|roles| roles.contains(role));
            let expected = if may { Answer::LetIn } else { Answer::Forbidden };
            assert_eq!(answer(request().bearer_auth(token)).await, expected, "{name} as {role}");
            if !Role::PEOPLE.contains(role) {
                continue;
            }
            let browser = Browser::sign_in(&collector, &[("token", token)]).await;
            let from =
                |site| browser.request(route.method.clone(), &path).header("sec-fetch-site", site);
            if !route.method.is_safe() {
                assert_eq!(answer(from("same-site")).await, Answer::Forbidden, "{name}, forged");
            }
            assert_eq!(answer(from("same-origin")).await, expected, "{name} in {role}'s browser");
        }
    }
}
