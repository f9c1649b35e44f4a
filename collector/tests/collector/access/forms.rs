//! What holds for every form, as a browser without scripts meets it.

use hooktrail::base::clock::{self, DAY_US};
use hooktrail::sql;
use hooktrail_tests::{Collector, Engine, on_both_engines};
use reqwest::{Method, Response};

use super::browser::{Browser, header, shown_secret, sign_in_form};
use super::{logged, printed};
use crate::pages::browser::run_script;
use crate::retention::support::{call, change, contains, number};

on_both_engines!(a_form_acts_once_on_any_collector, an_action_says_whom_it_reaches_before_it_acts);

type Fields<'a> = &'a [(&'a str, &'a str)];

fn stamp_in(html: &str) -> String {
    let rest = html.split_once("name=\"_form\" value=\"").expect("a form has a stamp").1;
    rest.split('"').next().unwrap().replace("&#38;", "&")
}

async fn send(browser: &Browser<'_>, stamp: &str, action: &str, fields: Fields<'_>) -> Response {
    browser.post(action, &[&[("_form", stamp)], fields].concat()).await
}

/// Opens the page, and sends one of its forms.
async fn submit(browser: &Browser<'_>, page: &str, action: &str, fields: Fields<'_>) -> Response {
    send(browser, &stamp_in(&browser.text(page).await), action, fields).await
}

async fn admin(collector: &Collector) -> Browser<'_> {
    Browser::sign_in(collector, &[("token", &collector.admin_token)]).await
}

#[tokio::test]
async fn a_refused_form_comes_back_with_its_values_and_the_cause() {
    let config = "[[channel]]\nname = 'phone'\nkind = 'ntfy'\nurl = 'http://127.0.0.1:9'\npersonal = true\n\
                  [[alert]]\nname = 'stops'\non = 'blocked'";
    let collector = Collector::with_config(Engine::Sqlite, config).await;
    collector.device("ana", "laptop").await;
    let token = printed(&collector, "token create --role admin --person ana");
    let browser = Browser::sign_in(&collector, &[("token", &token)]).await;

    let typed = "\"><b>typed";
    #[rustfmt::skip]
    let forms: [(&str, &str, Fields, &str, &str); 7] = [
        ("/access", "/access/tokens", &[("role", "auditor"), ("name", typed), ("expires_in", "soon")], "length of time", "selected>auditor"),
        ("/access", "/access/tokens", &[("role", "admin"), ("name", typed), ("expires_in", "0s")], "would have expired", "selected>admin"),
        ("/access", "/access/accounts", &[("role", "analyst"), ("name", " "), ("person", typed)], "a name is", "selected>analyst"),
        ("/people", "/people/merge", &[("from", typed), ("into", "ana")], "nobody is called", "value=\"ana\""),
        ("/retention", "/retention/holds", &[("kind", "project"), ("name", typed), ("reason", "r")], "no project", "selected>project"),
        ("/alerts?q=state:open", "/alerts/mutes", &[("name", "stops"), ("user", typed), ("for", "7d")], "nobody is called", "\"7d\" selected"),
        ("/alerts/mine", "/alerts/mine", &[("channel", "phone"), ("user", ""), ("address", typed)], "topic", "value=\"phone\""),
    ];
    for (page, action, fields, cause, kept) in forms {
        // The second has no stamp, and is sent by the cookie alone.
        for response in
            [submit(&browser, page, action, fields).await, browser.post(action, fields).await]
        {
            assert_eq!(response.status(), 400, "{action}");
            let html = response.text().await.unwrap();
            let form = html.split("<form").find(|form| form.contains("role=\"alert\""));
            let form = form.unwrap_or_else(|| panic!("{html}")).split("</form>").next().unwrap();

            for part in [action, cause, kept, "value=\"&#34;&#62;&#60;b&#62;typed\""] {
                assert!(form.contains(part), "{part}: {form}");
            }
            assert!(
                !html.contains("<b>typed")
                    && stamp_in(&html).contains(page.split('?').next().unwrap())
            );
        }
    }

    let refused = submit(&browser, "/explore", "/explore/secrets", &[("value", "hunter2")]).await;
    let html = refused.text().await.unwrap();
    assert!(html.contains("role=\"alert\"") && !html.contains("hunter2"), "{html}");
    assert_eq!(logged(&collector, "people.merged").await.len(), 0);
}

async fn a_form_acts_once_on_any_collector(engine: Engine) {
    let collector = Collector::start(engine).await;
    let replica = Collector::on(collector.database.clone(), "", &[]).await;
    let here = admin(&collector).await;
    let there = Browser { collector: &replica, cookie: here.cookie.clone() };
    let stamp = stamp_in(&here.text("/access").await);

    let account = [("role", "member"), ("name", "ana")];
    let clicks =
        [&here, &there, &here].map(|browser| send(browser, &stamp, "/access/accounts", &account));
    let mut passwords = Vec::new();
    for response in futures_util::future::join_all(clicks).await {
        passwords.push(shown_secret(response).await);
    }
    passwords.dedup();
    assert_eq!(passwords.len(), 1);
    Browser::sign_in(&collector, &[("name", "ana"), ("password", &passwords[0])]).await;

    let order = async |browser: &Browser<'_>, stamp: &str, name: &str| {
        send(browser, stamp, "/access/tokens", &[("role", "auditor"), ("name", name)]).await
    };
    let token = shown_secret(order(&here, &stamp, "first").await).await;
    assert_eq!(shown_secret(order(&there, &stamp, "first").await).await, token);
    assert_ne!(shown_secret(order(&here, &stamp, "second").await).await, token);
    // Another browser does not get the secret by knowing the stamp.
    assert_ne!(shown_secret(order(&admin(&collector).await, &stamp, "first").await).await, token);

    let answers = sql!("SELECT answer FROM form_receipts WHERE answer IS NOT NULL");
    let answers = collector.store.read().await.unwrap().column::<Vec<u8>>(answers).await.unwrap();
    assert!(answers.len() == 4 && !contains(&answers.concat(), &token));

    change(&collector, sql!("UPDATE form_receipts SET answered_us = answered_us - ?", DAY_US))
        .await;
    let old_stamp = format!("{}.00./access", clock::now_us() - 8 * DAY_US);
    for (stamp, cause) in [(&stamp, "done before"), (&old_stamp, "days old")] {
        let response = order(&here, stamp, "first").await;
        assert_eq!(response.status(), 409);
        let html = response.text().await.unwrap();
        assert!(html.contains(cause) && !html.contains(&token), "{html}");
    }
    assert_eq!(number(&collector, "SELECT COUNT(*) FROM tokens WHERE role = 'auditor'").await, 3);
}

async fn an_action_says_whom_it_reaches_before_it_acts(engine: Engine) {
    let collector = Collector::start(engine).await;
    let laptop = collector.device("a.lima", "laptop").await;
    laptop.send(&call("s1", "Bash", "make")).await;
    printed(&collector, "user add ana --role member");
    printed(&collector, "token create --role auditor --person ana --name her-script");
    let browser = admin(&collector).await;
    browser
        .post("/retention/holds", &[("kind", "person"), ("name", "a.lima"), ("reason", "r")])
        .await;

    let account = number(&collector, "SELECT token_id FROM accounts").await;
    let hold = number(&collector, "SELECT id FROM holds").await;
    let device = format!("/devices/{}", laptop.id);
    #[rustfmt::skip]
    let actions: [(String, Fields, &[&str], &str); 12] = [
        (format!("/retention/holds/{hold}/release"), &[], &["person a.lima", "covers 1 session"], "hold.released"),
        ("/people/merge".into(), &[("from", "A.Lima"), ("into", "ana")], &["Merge a.lima into ana", "move 1 machine, 1 session"], "people.merged"),
        ("/people/unmerge".into(), &[("person", "a.lima")], &["a.lima out of ana"], "people.unmerged"),
        (format!("{device}/assign"), &[("person", "bo")], &["Nobody is called bo", "a.lima no longer"], "device.assigned"),
        (format!("{device}/disown"), &[], &["bo no longer reads its 1 session"], "device.assigned"),
        (format!("{device}/revoke"), &[], &["Revoke laptop", "enrol again: first enroll"], "device.revoked"),
        (format!("/access/accounts/{account}/password"), &[], &["Reset the password of ana", "her-script"], "account.password_set"),
        (format!("/access/accounts/{account}/role"), &[("role", "admin")], &["from member to admin", "her-script"], "account.role_set"),
        (format!("/access/accounts/{account}/remove"), &[], &["Remove the account ana", "her-script"], "account.removed"),
        ("/access/tokens/2/revoke".into(), &[], &["first enroll", "enroll token 2", "go on sending"], "token.revoked"),
        ("/access/tokens".into(), &[("role", "member"), ("person", "anna")], &["Nobody is called anna"], "token.created"),
        ("/account/sign-out-everywhere".into(), &[], &["signed out of 1 browser"], "sign_in.ended"),
    ];
    for (action, fields, sayings, entry) in actions {
        asks_and_acts_once(&browser, &action, fields, sayings, entry).await;
    }
}

/// `entry` is the audit action that shows that it has acted.
async fn asks_and_acts_once(
    browser: &Browser<'_>,
    action: &str,
    fields: Fields<'_>,
    sayings: &[&str],
    entry: &str,
) {
    let before = logged(browser.collector, entry).await.len();
    let question = submit(browser, "/access", action, fields).await.text().await.unwrap();
    for saying in sayings {
        assert!(question.contains(saying), "{saying}: {question}");
    }
    assert_eq!(logged(browser.collector, entry).await.len(), before, "{action}");

    let confirmed = [&[("_confirmed", "yes")], fields].concat();
    for _click in 0..2 {
        let response = send(browser, &stamp_in(&question), action, &confirmed).await;
        assert!(response.status().as_u16() < 400, "{action}: {response:?}");
    }
    assert_eq!(logged(browser.collector, entry).await.len(), before + 1, "{action}");
}

#[tokio::test]
async fn a_required_hook_is_replaced_or_removed_only_after_a_question() {
    let collector = Collector::start(Engine::Sqlite).await;
    let browser = admin(&collector).await;
    let (action, digest) = ("/guards/required", "ab".repeat(32));

    let pinned = [("name", "guard.sh"), ("matcher", "Bash"), ("digests", digest.as_str())];
    assert_eq!(submit(&browser, "/guards", action, &pinned).await.status(), 303);

    let (unpinned, sayings) =
        ([("name", "guard.sh")], ["1 approved version, for Bash", "any version"]);
    asks_and_acts_once(&browser, action, &unpinned, &sayings, "required_hook.added").await;

    let id = number(&collector, "SELECT id FROM required_hooks").await;
    let (action, sayings) = (format!("{action}/{id}/remove"), ["guard.sh", "every device"]);
    asks_and_acts_once(&browser, &action, &[], &sayings, "required_hook.removed").await;
}

#[tokio::test]
async fn an_exception_is_ended_only_after_a_question() {
    let collector = Collector::start(Engine::Sqlite).await;
    let laptop = collector.device("ana", "laptop").await;
    crate::triage::send(&collector, &laptop, &call("s1", "Bash", crate::triage::PUSH)).await;
    let browser = admin(&collector).await;

    let problem = collector.items("problems", "").await[0]["id"].to_string();
    let order = [("problem_id", problem.as_str()), ("reason", "The release job")];
    assert_eq!(browser.post("/exceptions", &order).await.status(), 303);

    let sayings = ["open again", "stays excepted: 1 finding"];
    asks_and_acts_once(&browser, "/exceptions/1/end", &[], &sayings, "exception.ended").await;
}

#[tokio::test]
async fn a_new_password_is_confirmed_and_a_reset_lifts_the_lock() {
    let collector = Collector::start(Engine::Sqlite).await;
    let output = collector.run(&["user", "add", "ana", "--role", "member"]);
    assert!(contains(&output.stderr, "Nobody was called ana"));
    let first = String::from_utf8(output.stdout).unwrap().trim().to_owned();
    let ana = Browser::sign_in(&collector, &[("name", "ana"), ("password", &first)]).await;
    let (stamp, second) = (stamp_in(&ana.text("/account").await), "twelve or more letters");

    let wrong = [("current", "not the password"), ("new", second)];
    let html = send(&ana, &stamp, "/account/password", &wrong).await.text().await.unwrap();
    assert!(
        html.contains("password is wrong") && !html.contains(second) && !html.contains("not the")
    );

    // The second click arrives after the first has ended its sign-in.
    for _click in 0..2 {
        let right = [("current", first.as_str()), ("new", second)];
        let response = send(&ana, &stamp, "/account/password", &right).await;
        let next = collector.request(Method::GET, header(&response, "location")).send();
        assert!(next.await.unwrap().text().await.unwrap().contains("password has been changed"));
    }

    let attempt = async |password: &str| {
        let form = sign_in_form(&collector, &[("name", "ana"), ("password", password)]);
        form.send().await.unwrap().status().as_u16()
    };
    futures_util::future::join_all((0..10).map(|_| attempt("a guess"))).await;
    assert_eq!(attempt(second).await, 429);
    assert_eq!(attempt(&printed(&collector, "user reset-password ana")).await, 303);
}

#[tokio::test]
#[ignore = "needs Chromium and npm packages; run tests/run"]
async fn forms_about_people_say_what_they_do_in_chromium() {
    let collector = Collector::start(Engine::Sqlite).await;
    collector.device("a.lima", "laptop").await.send(&call("s1", "Bash", "make")).await;
    collector.settle().await;
    let password = printed(&collector, "user add ana --role member");

    let more = [("PASSWORD", password.as_str())];
    run_script("people.test.js", &collector.url, &collector.admin_token, &more).await;
}
